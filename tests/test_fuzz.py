"""Damaged input is refused or harmless, and never crashes the process. SPX_EXAMPLES asks for more rounds."""

import collections
import contextlib
import io
import os
import tokenize
import zipfile
import zlib

import numpy as np
import pytest

import spx

from operations import BATCHED, applicable
from support import FORMATS, Place, buffers, check, fetch, in_blocks, messy, put, threaded

pytestmark = pytest.mark.filterwarnings("ignore")
WILD = [-1, 6, 7, 16, 40, 900, 901, 2**30, -(2**31), 2**31 - 1]
REFUSALS = ValueError, IndexError, TypeError, NotImplementedError, OverflowError
BAD_ARCHIVES = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, tokenize.TokenError, SyntaxError


@pytest.fixture
def attempt(record_property):
    """Make a call that may be refused. Some of a test's calls must be, and some must not."""
    outcomes = collections.Counter()

    def attempt(refusals, function, *arguments, **options):
        try:
            result = function(*arguments, **options)
        except refusals:
            result = None
        outcomes[result is None] += 1
        return result

    yield attempt
    record_property("cases", outcomes.total())
    assert len(outcomes) == 2


def rounds():
    for seed in range(int(os.environ.get("SPX_EXAMPLES", Place.examples * 3 // 2))):
        rng = np.random.default_rng(seed)
        with threaded(rng.integers(1, 4), rng.choice([8 << 20, 64])):
            yield rng


def sound(format, rng):
    return messy(format, rng.choice(["d", "f", "l", "?"]), *((6, 15), (40, 900))[rng.integers(2)], rng.integers(99))


def harmed(buffer, rng):
    """A buffer edited or replaced as a careless user might."""
    new, harm = np.array(fetch(buffer), ndmin=1), rng.integers(12)
    if harm >= 7 and new.dtype.kind == "i" and new.size:
        new.flat[rng.integers(new.size, size=rng.integers(1, 3))] = rng.choice(WILD)
        return new
    return [new[:-1], new[::-1], np.tile(new, 2), new[None], new.astype(float), new.astype(">i8"), new[:0]][harm % 7]


def use(A):
    """What a constructor lets through must be whole."""
    if max(A.shape) < 1000:
        check(A.tocoo().toarray(), A.toarray(), rtol=1e-5)


@pytest.mark.device
@pytest.mark.parametrize("format", FORMATS)
def test_operations_on_damaged_buffers(format, attempt):
    for rng in rounds():
        A, place = sound(format, rng).to_device(Place.device), rng.integers(3)
        new = put(harmed(buffers(A)[place], rng))
        if format == "coo" and place:
            A.coords = (new, A.coords[1]) if place == 1 else (A.coords[0], new)
        else:
            setattr(A, ("data", "indices", "indptr")[place], new)
        for name, operation in applicable(A).items():
            if (name != "kron" or len(A.data) < 100) and (name not in ("A - A", "-A") or A.dtype != bool):
                attempt(ValueError, operation, spx, A)


IN_FORMAT = [
    lambda A, B: A @ np.ones(A.shape[1]), lambda A, B: np.ones((3, A.shape[0])) @ A, lambda A, B: (A @ B.T, B @ A.T),
    lambda A, B: (A - B, B * A), lambda A, B: (A * 2).toarray(), lambda A, B: A * np.ones(A.shape[1]),
    lambda A, B: A.T.tocoo(), lambda A, B: A.tocsr().tobsr((2, 3)), lambda A, B: A.tobsr((3, 2)),
    lambda A, B: (A.sum(0), A.sum(1)), lambda A, B: A.copy().sum(), lambda A, B: abs(A.copy()), lambda A, B: A.todia(),
    lambda A, B: A.tobsr().diagonal(1), lambda A, B: A.tobsr(copy=True).eliminate_zeros(),
]  # fmt: skip


@pytest.mark.parametrize("format", ["bsr", "dia"])
def test_operations_on_damaged_blocks_and_diagonals(format, attempt):
    for rng in rounds():
        blocksize = rng.integers(1, 4, 2)
        A, B = (in_blocks(rng, 6, 6, blocksize, rng.choice(["d", "l"])).asformat(format) for _ in range(2))
        name = rng.choice(A._form.buffers)
        setattr(A, name, harmed(getattr(A, name), rng))
        for operation in IN_FORMAT:
            attempt(ValueError, operation, A, B)


@pytest.mark.device
def test_operations_on_damaged_batches(attempt):
    for rng in rounds():
        A = spx.bcoo_array.stack([messy("coo", seed=seed) for seed in rng.integers(99, size=3)]).to_device(Place.device)
        A, name = A.coalesce() if rng.integers(2) else A, rng.choice(["data", "indices"])
        setattr(A, name, put(harmed(getattr(A, name), rng)))
        for operation in BATCHED.values():
            attempt(ValueError, operation, A)


@pytest.mark.parametrize("format", [*FORMATS, "bsr", "dia", "bcoo"])
def test_constructors_and_files_with_damaged_fields(format, attempt):
    for rng in rounds():
        A = sound("coo", rng)
        A = spx.bcoo_array(A) if format == "bcoo" else A.asformat(format)
        spx.save_npz(stream := io.BytesIO(), A, compressed=False)
        whole = dict(np.load(io.BytesIO(stream.getvalue())))
        names = [name for name in ("data", "row", "col", "indices", "indptr", "offsets") if name in whole]
        for name in [*names, "shape"]:
            fields = whole | {name: harmed(whole[name], rng)}
            data, *indices = (fields[name] for name in names)
            given = (data, indices) if format == "coo" else (data, *indices)
            np.savez(stream := io.BytesIO(), **fields)
            built = attempt(REFUSALS, type(A), given, shape=tuple(fields["shape"]))
            for B in built, attempt(REFUSALS + BAD_ARCHIVES, spx.load_npz, io.BytesIO(stream.getvalue())):
                if B is not None:
                    use(B)


@pytest.mark.parametrize("compressed", [False, True])
def test_files_with_damaged_bytes(compressed, attempt):
    for rng in rounds():
        A = sound(rng.choice(FORMATS), rng)
        spx.save_npz(stream := io.BytesIO(), A, compressed)
        for _ in range(10):
            content = np.frombuffer(stream.getvalue(), np.uint8).copy()
            content[rng.integers(len(content))] = rng.integers(256)
            content = content[: rng.integers(len(content))] if rng.random() < 0.1 else content
            if (B := attempt(REFUSALS + BAD_ARCHIVES, spx.load_npz, io.BytesIO(content.tobytes()))) is not None:
                check(B, A.toarray())


@pytest.mark.device
@pytest.mark.parametrize("format", FORMATS)
def test_an_index_out_of_range_is_refused_or_harmless(format):
    """Harmless: the operation never reads that index, or hands it on to a result that refuses it."""
    A = messy(format).to_device(Place.device)
    buffers(A)[1][4] = 77
    for name in ["A @ x", "A @ X", "X @ A", "A @ A", "A + A.T", "A + X", "toarray", "max columns", "hstack", "A > c"]:
        with pytest.raises(ValueError, match="77"):
            applicable(A)[name](spx, A)
    with contextlib.suppress(ValueError):
        check(A.sum(), A.data.sum())
