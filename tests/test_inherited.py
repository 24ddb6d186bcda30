"""BSR, DIA, DOK and LIL run mostly on scipy's code, and must keep the rules of meaning all the same."""

import itertools
import operator

import numpy as np
import pytest

import spx

from support import check

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::scipy.sparse.SparseEfficiencyWarning")
FORMATS, DTYPES = ["bsr", "dia", "dok", "lil"], "?bBlfdD"


def dense(dtype, seed=0):
    """Integers that overflow one byte when doubled."""
    rng = np.random.default_rng(seed)
    return (rng.integers(-128, 128, (6, 6)) * (rng.random((6, 6)) < 0.4)).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", FORMATS)
def test_arithmetic_is_numpys(format, dtype):
    D, E = dense(dtype), np.triu(dense(dtype, 1))
    if D.dtype.kind == "f":
        D[4, 0], E[0, 5] = np.inf, np.nan
    A, B = spx.asarray(D, format=format), spx.asarray(E, format=format)
    for call in (operator.add, operator.mul, np.maximum):
        check(call(A, B), call(D, E))
    for scalar in (2, 0.5, np.int16(300)):
        check(A * scalar, D * scalar)
        assert (A * scalar).format == (A / scalar).format == format
        np.testing.assert_allclose((A / scalar).toarray(), D / scalar, rtol=1e-6)


@pytest.mark.parametrize("format", FORMATS)
def test_division_by_zero(format):
    check(spx.asarray(np.diag([1.0, -2]), format=format) / 0, np.diag([np.inf, -np.inf]))


@pytest.mark.parametrize("format", FORMATS)
def test_two_dtypes(format):
    for first, second in itertools.permutations(DTYPES, 2):
        D, E = dense(first), np.triu(dense(second, 1))
        A, B = spx.asarray(D, format=format), spx.asarray(E, format=format)
        for call in (operator.add, operator.sub, operator.mul, operator.matmul):
            check(call(A, B), call(D, E))
            check(call(B, A), call(E, D))
        check(A.astype(second), D.astype(second))


@pytest.mark.parametrize("call", [operator.imul, operator.itruediv])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", FORMATS)
def test_scaling_in_place_truncates_nothing(format, dtype, call):
    A = spx.asarray(D := dense(dtype), format=format)
    for scalar in (2, 0.5, np.float64(4), 1j):
        try:
            call(D, scalar)
        except TypeError:
            if format in ("bsr", "dia"):
                with pytest.raises(TypeError, match="Cannot cast"):
                    call(A, scalar)
                check(A, D)
                continue
            D = D * scalar if call is operator.imul else D / scalar
        assert call(A, scalar) is A
        check(A, D, dtype=D.dtype == dtype)


@pytest.mark.parametrize("convert", [np.asarray, spx.asarray])
def test_adding_to_lil_truncates_nothing(convert):
    A = same = spx.asarray(D := dense("i"), format="lil")
    A += convert(dense("l", 1))
    check(A, D := (D + dense("l", 1)).astype("i"))
    A -= convert(dense("d", 2) / 4)
    with pytest.raises(ValueError, match="shape"):
        A += convert(np.ones((2, 6, 6)))
    check(A, D - dense("d", 2) / 4)
    assert A is same


@pytest.mark.parametrize("dtype", "?bB")
@pytest.mark.parametrize("format", ["bsr", "dia"])
def test_float32_stands_in_for_float16(format, dtype):
    A = spx.asarray(D := dense(dtype), format=format)
    check(A.sqrt(), np.sqrt(D, dtype=np.float32))
    check(round(A), round(spx.asarray(D)).toarray())
    assert A.sqrt().format == format


def test_duplicate_blocks_add_up_before_they_meet_infinity():
    A = spx.bsr_array(([[[2.0]], [[-1.0]]], [0, 0], [0, 2]))
    A *= np.inf
    check(A, [[np.inf]])
