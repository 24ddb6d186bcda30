"""Claims that hold for every operation, in every format."""

import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import spx

from operations import applicable
from support import FORMATS, buffers, check, from_entries, meaning, threaded

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]


def messy(format, dtype=float, n=6, count=15, seed=0):
    rng = np.random.default_rng(seed)
    return from_entries(format, (n, n), rng.integers(0, n, (2, count)), rng.integers(0, 4, count).astype(dtype))


def as_dense(result):
    return meaning(result) if spx.issparse(result) else result


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_results_are_like_scipys(format, dtype, kind):
    A = getattr(spx, f"{format}_{kind}")(messy(format, dtype))
    A.sum_duplicates()
    for name, operation in applicable(A, beyond_scipy=False).items():
        ours, theirs = operation(spx, A), operation(scipy.sparse, A.to_scipy(copy=True))
        assert (name, type(ours).__name__) == (name, type(theirs).__name__) or np.ndim(ours) == 0
        if spx.issparse(theirs):
            widened = format == "coo" and name.endswith("= c")  # by scipy's assignment, needlessly
            assert (name, buffers(ours)[1].dtype) == (name, buffers(theirs)[1].dtype) or widened
            theirs = theirs.toarray()
        check(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", FORMATS)
def test_scipys_compiled_routines_are_never_called(format, kind, monkeypatch):
    def refuse(*args):
        raise AssertionError("scipy's compiled code was called")

    compiled = {id(value) for value in vars(scipy.sparse._sparsetools).values() if callable(value)}
    for module in [module for name, module in sys.modules.items() if name.startswith("scipy.sparse._")]:
        for name in [name for name, value in vars(module).items() if id(value) in compiled]:
            monkeypatch.setattr(module, name, refuse)
    A = getattr(spx, f"{format}_{kind}")(messy(format))
    with pytest.raises(AssertionError, match="compiled"):
        A.to_scipy() @ np.ones(6)
    for operation in applicable(A).values():
        operation(spx, A)


class Tagged:
    tag = None

    def __sparse_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


class TaggedCSR(Tagged, spx.csr_array): ...


class TaggedCSC(Tagged, spx.csc_array, sibling=TaggedCSR): ...


class TaggedCOO(Tagged, spx.coo_array, sibling=TaggedCSR): ...


@pytest.mark.parametrize("cls", [TaggedCSR, TaggedCSC, TaggedCOO])
def test_a_subclass_and_its_attribute_survive(cls):
    A = cls(messy("coo"))
    A.tag = "kept"
    for name, operation in applicable(A).items():
        if spx.issparse(result := operation(spx, A)) and not name.startswith("from "):
            assert (name, isinstance(result, Tagged), result.tag) == (name, True, "kept")


def test_a_subclass_without_siblings_keeps_its_own_format():
    class Lonely(spx.csr_array): ...

    A = Lonely(np.eye(2))
    assert (type(A + A), type(A.T), type(spx.csr_array(A).T.T)) == (Lonely, spx.csc_array, spx.csr_array)
    with pytest.raises(TypeError, match="sibling"):
        type("Odd", (spx.csc_array,), {}, sibling=spx.csr_array)


def damaged(format, rng):
    """An array, and then one of its buffers edited or replaced as a careless user might."""
    A = messy(format, rng.choice(["d", "f", "l", "?"]), *((6, 15), (40, 900))[rng.integers(2)], rng.integers(99))
    place, wild = rng.integers(3), rng.choice([-1, 6, 7, 16, 40, 900, 901, 2**30, -(2**31), 2**31 - 1])
    new, harm = buffers(A)[place].copy(), rng.integers(8)
    if harm < 4 and place:
        new[rng.integers(len(new), size=rng.integers(1, 3))] = wild
    else:
        new = [new[:-1], new[::-1], np.tile(new, 2), new[None], new.astype(float), new.astype(">i8"), new[:0]][harm % 7]
    if format == "coo" and place:
        A.coords = (new, A.coords[1]) if place == 1 else (A.coords[0], new)
    else:
        setattr(A, ("data", "indices", "indptr")[place], new)
    return A


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_buffers_never_crash(format):
    refused, rounds = 0, int(os.environ.get("SPX_EXAMPLES", 150))
    for seed in range(rounds):
        rng = np.random.default_rng(seed)
        A = damaged(format, rng)
        with threaded(rng.integers(1, 4), rng.choice([8 << 20, 64])):
            for name, operation in applicable(A).items():
                try:
                    operation(spx, A) if name != "kron" or len(A.data) < 100 else None
                except (ValueError, IndexError, TypeError, NotImplementedError):
                    refused += 1
    assert refused > rounds


@pytest.mark.parametrize("format", FORMATS)
def test_an_index_out_of_range_is_refused_or_harmless(format):
    """Harmless: the operation never reads that index, or hands it on to a result that refuses it."""
    A = messy(format)
    buffers(A)[1][4] = 77
    for name in ["A @ x", "A @ X", "X @ A", "A @ A", "A + A.T", "A + X", "toarray", "max columns", "hstack", "A > c"]:
        with pytest.raises(ValueError, match="77"):
            applicable(A)[name](spx, A)
    with contextlib.suppress(ValueError):
        check(A.sum(), A.data.sum())


@pytest.mark.parametrize("format", FORMATS)
def test_eight_threads_read_one_array(format):
    A = messy(format, n=20, count=300)
    calls = list(applicable(A).values())
    expected = [as_dense(operation(spx, A)) for operation in calls]
    with threaded(2), ThreadPoolExecutor(8) as pool:
        for result, wanted in zip(pool.map(lambda f: f(spx, A), calls * 4), expected * 4, strict=True):
            check(result, wanted, rtol=1e-12)
