import math

import numpy as np
import pytest

import spx

from support import DTYPES, FLOATS, FORMATS, REALS, check, property_test, put, threaded


def draw_axis(draw, ndim):
    some = tuple(draw.rng.permutation(ndim)[: draw.integer(1, ndim)].tolist())
    return draw.one_of([*range(-1, ndim), None, some])


@pytest.mark.parametrize("name", ["sum", "mean"])
@property_test
def test_sums_and_means(draw, name):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3), least=name == "mean"), special=True)
    options = {"axis": draw_axis(draw, A.ndim), "keepdims": draw.flag()}
    check(getattr(A, name)(**options), getattr(D, name)(**options), rtol=1e-6 * (name == "mean"))
    check(getattr(np, name)(A, **options), getattr(D, name)(**options), rtol=1e-6 * (name == "mean"))


@property_test
def test_dtype_out_exclude_and_accumulate(draw):
    (A, D), axis = draw.sparse(dtypes=REALS), draw.one_of([0, 1])
    dtype, accumulate = draw.one_of("dD" if D.dtype == np.uint32 else "dflbD"), draw.flag()
    check(A.sum(axis, dtype), D.sum(axis, dtype))
    out = np.array(draw.dense((D.shape[axis],), [dtype]))
    expected, out = D.sum(1 - axis, dtype) + accumulate * out, put(out)
    assert A.sum(axis, dtype, out, exclude=True, accumulate=accumulate) is out
    check(out, expected)


@pytest.mark.parametrize("name", ["max", "min", "nanmax", "nanmin"])
@pytest.mark.filterwarnings("ignore:All-NaN")
@property_test
def test_extremes(draw, name):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3), least=1), special=True)
    options = {"axis": draw_axis(draw, A.ndim), "keepdims": draw.flag()}
    check(getattr(A, name)(**options), getattr(np, name)(D, **options))


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@property_test
def test_positions_of_extremes(draw, name):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3), least=1), special=True)
    axis = draw.one_of([*range(A.ndim), None])
    check(getattr(A, name)(axis), getattr(D, name)(axis))


@property_test
def test_counts_and_diagonals(draw):
    (A, D), axis, k = draw.sparse(dtypes=DTYPES, special=True), draw.one_of([0, 1, None]), draw.integer(-8, 8)
    check(A.count_nonzero(axis), np.count_nonzero(D, axis))
    check(A.diagonal(k), D.diagonal(k))
    check(A.trace(k), D.trace(k))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize("scratch", [8 << 20, 8])
@pytest.mark.parametrize("width", [1, 2, 64])
def test_long_sums_are_accurate(format, dtype, scratch, width):
    D = np.full((600_000 // width, width), 0.1, dtype)
    exact, eps = math.fsum(D[:, 0].tolist()), np.finfo(dtype).eps
    with threaded(3, scratch):
        A, B = spx.asarray(D, format=format), spx.asarray(D.T, format=format)
        for total in (A.sum(axis=0), B.sum(axis=1), A.sum() / width, A.mean(axis=0) * len(D)):
            assert abs(total - exact).max() <= 16 * eps * exact


def test_an_empty_axis():
    A = spx.csr_array((0, 3))
    with pytest.raises(ValueError, match="zero-size"):
        A.max(axis=0)
    with pytest.warns(RuntimeWarning):
        assert np.isnan(A.mean(axis=0)).all()


@pytest.mark.device
@pytest.mark.parametrize("format", FORMATS)
def test_extremes_of_entries_cut_into_pieces(format, monkeypatch):
    monkeypatch.setattr("spx._ops.core.convert.PIECES", 2)
    D = np.random.default_rng(0).integers(-3, 4, (80, 90)).astype(float)
    for value in (3, 9, -9, np.nan):
        D[70, 5] = value
        A = spx.asarray(put(D), format=format)
        for name in ("max", "min", "argmax", "argmin"):
            check(getattr(A, name)(), getattr(D, name)())
        check(spx.linalg.norm(A), np.linalg.norm(D), rtol=1e-14)
