"""Awkward arrays for property tests, and the check of a result against dense NumPy."""

import contextlib
import inspect
import math
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

import spx
from spx._kernels import move, to_host
from spx._kernels.cpu.runtime import threads as team

ROOT = Path(__file__).parents[1]
FORMATS = ["csr", "csc", "coo"]
INTEGERS = [np.dtype(code) for code in "bBhHiIlL"]
FLOATS = [np.dtype(code) for code in "dfg"]
COMPLEXES = [np.dtype(code) for code in "DFG"]
REALS = [*FLOATS, *INTEGERS, np.dtype(bool)]
DTYPES = [*REALS, *COMPLEXES]
# Large enough to span several of the kernels' blocks, lanes and slabs.
LARGE_SHAPES = [(70, 90), (2, 5000), (3000, 3), (1, 700), (600, 1), (300, 40)]
# One of each family: every other dtype means more kernels to compile.
DEVICE_DTYPES = [np.dtype(code) for code in "?lfdD"]
SETTINGS = settings(
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
    phases=[Phase.generate],  # the seed fills the arrays, so shrinking would gain little
)


class Place:
    """Where the property tests put their operands: "cpu", or "cuda" whether real or emulated."""

    device = "cpu"
    examples = 100


def use_device(name):
    Place.device, Place.examples = ("cpu", 100) if name == "cpu" else ("cuda", 25 if name == "emulated" else 100)


def last_bits():
    """The tolerance for functions such as hypot, which CUDA rounds in its own way."""
    return 0 if Place.device == "cpu" else 3e-7


def put(x):
    """A dense operand on the device under test, in the same layout where that is contiguous."""
    return move(x, Place.device) if isinstance(x, np.ndarray) else x


def fetch(x):
    if isinstance(x, tuple | list):
        return type(x)(map(fetch, x))
    return x.to_device("cpu") if is_sparse(x) else to_host(x)


@contextlib.contextmanager
def threaded(count, scratch=8 << 20):
    """Send even the smallest job to `count` threads."""
    earlier = team.set_thresholds(1, scratch)
    spx.set_num_threads(count)
    try:
        yield
    finally:
        spx.set_num_threads(None)
        team.set_thresholds(*earlier)


def buffers(A):
    return (A.data, *A.coords) if A.format == "coo" else (A.data, A.indices, A.indptr)


def from_entries(format, shape, coords, values, index_dtype=np.int32):
    """An array that stores these entries as they come, duplicates and all."""
    coords = [np.asarray(indices, index_dtype) for indices in coords]
    if format == "coo":
        return spx.coo_array((values, coords), shape=shape)
    if len(shape) == 1:
        return spx.csr_array((values, coords[0], np.array([0, len(values)], index_dtype)), shape=shape)
    major = int(format == "csc")
    order = np.argsort(coords[major], kind="stable")
    indptr = np.searchsorted(coords[major][order], np.arange(shape[major] + 1)).astype(index_dtype)
    return getattr(spx, f"{format}_array")((values[order], coords[1 - major][order], indptr), shape=shape)


def messy(format, dtype=float, n=6, count=15, seed=0):
    """A square array with duplicates and stored zeros, in no order."""
    rng = np.random.default_rng(seed)
    return from_entries(format, (n, n), rng.integers(0, n, (2, count)), rng.integers(0, 4, count).astype(dtype))


def in_blocks(rng, m, n, blocksize, dtype=float):
    """A BSR array of m x n blocks, with duplicates and blocks of zeros, in no order, with either index width."""
    count, index_dtype = rng.integers(2 * m * n), rng.choice([np.int32, np.int64])
    pattern = from_entries("csr", (m, n), rng.integers(0, (m, n), (count, 2)).T, np.ones(count), index_dtype)
    data = rng.integers(0, 4, (count, *blocksize)) * (rng.random((count, 1, 1)) < 0.8)
    return spx.bsr_array((data.astype(dtype), pattern.indices, pattern.indptr), (m * blocksize[0], n * blocksize[1]))


class Draw:
    """Hypothesis picks the kind of each input, and a seeded generator fills it in.

    Values are small integers, so that sums are exact in any order.
    """

    def __init__(self, data):
        self.data, self.watched = data, []
        self.rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))

    def one_of(self, choices):
        return self.data.draw(st.sampled_from(list(choices)))

    def dtype(self, dtypes):
        dtypes = [np.dtype(dtype) for dtype in dtypes]
        return self.one_of([t for t in dtypes if Place.device == "cpu" or t in DEVICE_DTYPES] or dtypes)

    def flag(self):
        return self.data.draw(st.booleans())

    def integer(self, least, greatest):
        return int(self.rng.integers(least, greatest + 1))

    def shape(self, ndims=(2,), least=0):
        ndim = self.one_of(ndims)
        if ndim <= 2 and self.integer(0, 3) == 0:
            shape = self.one_of(LARGE_SHAPES)
            return shape if ndim == 2 else (max(shape),)
        return tuple(max(self.one_of([3, 5, 1, 2, 7, 4, 0]), int(least)) for _ in range(ndim))

    def values(self, shape, dtype, special=False):
        dtype = np.dtype(dtype)
        values = self.rng.integers(0 if dtype == np.uint64 else -3, 6, shape).astype(dtype)
        if dtype.kind == "c":
            values += 1j * self.rng.integers(-2, 3, shape)
        if special and dtype.kind == "f":
            odd = self.rng.choice([np.nan, np.inf, -np.inf], shape)
            values = np.where(self.rng.random(shape) < 0.1, odd, values).astype(dtype)
        if special and dtype.kind in "iu" and dtype.itemsize < 8:
            values = np.where(self.rng.random(shape) < 0.2, np.iinfo(dtype).max, values).astype(dtype)
        return np.asarray(values)

    def dense(self, shape, dtypes=DTYPES, special=False):
        """A dense operand in C order, Fortran order or strided."""
        X, layout = self.values(shape, self.dtype(dtypes), special), self.one_of("CFS")
        if layout == "S" and X.ndim:
            X = np.repeat(X, 2, axis=-1)[::-1, ..., ::2] if X.ndim > 1 else np.repeat(X, 2)[::2]
        X = np.array(X, order="F") if layout == "F" else X
        X.flags.writeable = False
        self.watched.append((X, X.copy()))
        return X

    def sparse(self, shape=None, dtypes=DTYPES, formats=FORMATS, special=False, writable=False):
        """A sparse array, and the dense one that it means."""
        shape, dtype = self.shape() if shape is None else shape, self.dtype(dtypes)
        format = self.one_of(f for f in formats if f == "coo" or len(shape) == 2 or (f, len(shape)) == ("csr", 1))
        flat = np.flatnonzero(self.rng.random(math.prod(shape)) < self.one_of([0.4, 0.05, 1.0, 0.0]))
        if self.flag():
            flat = np.sort(np.concatenate([flat, self.rng.choice(flat, len(flat) // 2)]))
        if self.flag():
            self.rng.shuffle(flat)
        values, coords = self.values(len(flat), dtype, special and self.flag()), np.unravel_index(flat, shape)
        dense = np.zeros(shape, dtype)
        np.add.at(dense, coords, values)
        A = from_entries(format, shape, coords, values, self.one_of([np.int32, np.int64]))
        for buffer in () if writable else buffers(A):
            buffer.flags.writeable = False
        A = A.to_device(Place.device)
        self.watched += [(buffer, fetch(buffer).copy()) for buffer in (() if writable else buffers(A))]
        note(f"{A!r}\n{buffers(A)}")
        return A, dense

    def batched(self, shape, dtypes="dfl?bD", layout=None):
        """A BCOO array with duplicates, padding that holds values, and broadcast batch axes; and what it means."""
        n_batch = layout[0] if layout else self.integer(0, len(shape))
        n_dense = layout[1] if layout else self.integer(0, len(shape) - n_batch) * self.integer(0, 1)
        batch, sparse, dense = shape[:n_batch], shape[n_batch : len(shape) - n_dense], shape[len(shape) - n_dense :]
        nse, own = self.one_of([4, 9, 1, 0]), [[n if self.integer(0, 2) else 1 for n in batch] for _ in range(2)]
        indices = self.rng.integers(0, np.array(sparse, int) + 1 + self.flag(), (*own[0], nse, len(sparse)))
        data = self.values((*own[1], nse, *dense), self.dtype(dtypes))
        A = spx.bcoo_array((data, indices.astype(self.one_of([np.int32, np.int64]))), shape=shape)
        A = A.to_device(Place.device)
        A = A.coalesce() if self.integer(0, 3) == 0 else A
        self.watched += [(buffer, fetch(buffer).copy()) for buffer in (A.data, A.indices)]
        note(f"{A!r}\n{A.data.shape} {A.indices.tolist()}")
        return A, meaning(A)


def property_test(test):
    """Call `test(draw, ...)` on 1, 2, 3 and 16 threads, and check that it leaves its inputs alone.

    SPX_EXAMPLES in the environment asks for a longer, unseeded search.
    """

    def search(**parameters):
        @seed(None if "SPX_EXAMPLES" in os.environ else test.__name__)
        @settings(SETTINGS, max_examples=int(os.environ.get("SPX_EXAMPLES", Place.examples)))
        @given(st.data())
        def example(data):
            draw = Draw(data)
            team = threaded(draw.one_of([1, 2, 3, 16]), draw.one_of([8 << 20, 64]))
            with team, np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore", spx.SparseEfficiencyWarning)
                warnings.simplefilter("ignore", np.exceptions.ComplexWarning)
                test(draw, **parameters)
            for buffer, before in draw.watched:
                np.testing.assert_array_equal(fetch(buffer), before)

        example()

    search.__signature__ = inspect.Signature(list(inspect.signature(test).parameters.values())[1:])
    search.__name__ = test.__name__
    return pytest.mark.device(search)


def is_sparse(x):
    return spx.issparse(x) or isinstance(x, spx.bcoo_array)


def batched_meaning(A):
    batch, sparse = A.shape[: A.n_batch], A.shape[A.n_batch :][: A.n_sparse]
    data = np.broadcast_to(A.data, (*batch, A.nse, *A.shape[A.ndim - A.n_dense :]))
    indices, dense = np.broadcast_to(A.indices, (*batch, A.nse, A.n_sparse)), np.zeros(A.shape, A.dtype)
    assert (indices >= 0).all()
    for b in np.ndindex(batch):
        live = [
            (tuple(index), block) for index, block in zip(indices[b], data[b], strict=True) if (index < sparse).all()
        ]
        cells = [index for index, _ in live]
        assert not A.indices_sorted or cells == sorted(cells)
        assert not A.unique_indices or len(set(cells)) == len(cells)
        for index, block in live:
            dense[b + index] += block
    return dense


def meaning(A):
    """The dense array that A stands for, found without spx's kernels. Its flags must be true."""
    A = fetch(A)
    assert any(cls.__module__.startswith("spx") for cls in type(A).__mro__)
    if A.format == "bcoo":
        return batched_meaning(A)
    if A.format not in FORMATS:
        return A.to_scipy(copy=True).toarray()
    assert len({buffer.dtype for buffer in buffers(A)[1:]}) == 1
    if A.format == "coo":
        coords = A.coords
    else:
        assert (A.indptr[0], A.indptr[-1]) == (0, len(A.indices))
        coords = np.repeat(np.arange(len(A.indptr) - 1), np.diff(A.indptr)), A.indices
        coords = coords[::-1] if A.format == "csc" else coords[-A.ndim :]
    flat = np.ravel_multi_index(coords, A.shape) if A.nnz else np.zeros(0, int)
    if A.format == "coo":
        assert not A.indices_sorted or (np.diff(flat) >= 0).all()
        assert not A.unique_indices or len(np.unique(flat)) == len(flat)
    dense = np.zeros(math.prod(A.shape), A.dtype)
    np.add.at(dense, flat, A.data)
    return dense.reshape(A.shape)


def check(result, expected, *, dtype=True, rtol=0.0):
    actual, expected = meaning(result) if is_sparse(result) else np.asarray(fetch(result)), np.asarray(fetch(expected))
    assert actual.shape == expected.shape
    if dtype:
        assert actual.dtype == (np.float32 if expected.dtype == np.float16 else expected.dtype)
    if rtol:
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=rtol)
    else:
        np.testing.assert_array_equal(actual, expected)


def run_python(*arguments, check=True, **environment):
    """Run a script, given as a path or as text, in a process of its own."""
    if isinstance(arguments[0], str) and "\n" in arguments[0]:
        arguments = "-c", textwrap.dedent(arguments[0]), *arguments[1:]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")} | environment
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, env=environment)
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def run_capped(script, megabytes=1000, **environment):
    """Run a script that may map only so much more than the imports did. It may call `cap` to change that."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's memory accounting")
    preamble = f"""
        import resource, numpy as np, pytest, spx
        def cap(megabytes):
            mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (mapped + (megabytes << 20), resource.RLIM_INFINITY))
        spx.set_num_threads(2)
        cap({megabytes})
    """
    run_python(preamble + script, **environment)
