"""BSR, DIA, DOK and LIL keep the rules of meaning, whether a call runs on spx's kernels or on scipy's code."""

import itertools
import operator

import numpy as np
import pytest
import scipy.sparse

import spx

from support import DTYPES as ALL_DTYPES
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


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_lists_become_csr(dtype):
    A = spx.lil_array(D := dense(dtype))
    A[0, 0] = D[0, 0] = 1  # stored as one of NumPy's scalars, where the others are Python's
    check(A.tocsr(), D)
    assert A.tocsr().indices.dtype == np.int32 and spx.lil_array((1, 2**31)).tocsr().indices.dtype == np.int64


@pytest.mark.parametrize(
    ("columns", "values", "message"),
    [
        ([1], [1.0] * 100_000, "row 1 lists 1 columns and 100000 values"),
        ([0, 2], [], "row 1 lists 2 columns and 0 values"),
        ([2**32], [1.0], "row 1 has index 4294967296"),
        ([-1], [1.0], "row 1 has index -1"),
    ],
)
def test_damaged_lists_are_refused(columns, values, message):
    A = spx.lil_array(np.eye(3))
    A.rows[1], A.data[1] = columns, values
    for call in (A.tocsr, A.tocoo, A.transpose, A.sum):
        with pytest.raises(ValueError, match=message):
            call()
    A.rows = np.tile(A.rows, 1000)
    with pytest.raises(ValueError, match="3 lists each, not 3000 and 3"):
        A.tocsr()


def test_a_listed_value_must_fit_the_dtype():
    A = spx.lil_array(np.eye(2, dtype=np.int8))
    A.data[1][0] = 300
    with pytest.raises(OverflowError, match="300 is out of bounds for int8"):
        A.tocsr()


@pytest.mark.parametrize("far", [np.int32(2**31 - 1), np.int32(-(2**31)), np.int64(2**32), np.int64(-(2**63))])
def test_a_diagonal_far_outside_holds_nothing(far):
    A, identity = spx.dia_array((np.ones((2, 2000)), [0, 1]), shape=(2000, 2000)), spx.eye_array(2000)
    A.offsets = np.array([0, far], far.dtype)
    check(A @ np.arange(2000.0), np.arange(2000.0))
    for B in (A.tocsr(), A @ A, identity @ A, A.T):
        assert (identity != B).nnz == 0
    assert A.offsets[1] == far


def test_damaged_diagonals_are_refused():
    with pytest.raises(ValueError, match="fit int32"):
        spx.dia_array((np.ones(3), np.array([2**32])), shape=(3, 3))
    A = spx.eye_array(3)
    A.data = np.ones((1000, 3))
    for call in (A.tocsr, A.toarray, A.sum, lambda: A @ np.ones(3), lambda: spx.eye_array(3) @ A):
        with pytest.raises(ValueError, match="does not fit offsets"):
            call()


def test_the_flags_of_damaged_blocks():
    A = spx.bsr_array(np.eye(3))
    A.indptr[1] = -(10**8)
    with pytest.raises(ValueError, match="indptr"):
        assert A.has_sorted_indices


def ragged_diagonals(rng, m, n, offsets):
    """Diagonals that may lie outside the array, stop short of its edge or run past it."""
    data = rng.integers(1, 9, (len(offsets), rng.integers(10))).astype(rng.choice(list("bld")))
    layers = [np.eye(m, n, k, data.dtype) * np.pad(row, (0, n))[:n] for k, row in zip(offsets, data, strict=True)]
    return spx.dia_array((data, offsets), shape=(m, n)), sum(layers, np.zeros((m, n), data.dtype))


def test_diagonals_of_any_length():
    rng = np.random.default_rng(0)
    for _ in range(300):
        m, n = rng.integers(1, 7, 2)
        choices = [rng.permutation(np.arange(-4, 4))[: rng.integers(4)] for _ in range(2)]
        (A, D), (B, E) = (ragged_diagonals(rng, m, n, choices[k]) for k in rng.integers(2, size=2))
        for call in (operator.add, operator.sub, operator.mul, lambda A, B: A @ B.T):
            check(result := call(A, B), call(D, E))
            assert result.format == "dia"
        A.resize(m + 2, n + 2)
        check(A, np.pad(D, (0, 2)))


def test_duplicate_blocks_add_up_before_a_cast():
    A = spx.bsr_array((np.int8([100, 100, 1, -1]).reshape(4, 1, 1), [0, 0, 1, 1], [0, 4]))
    check(spx.bsr_array(A, dtype=float), [[-56.0, 0]])


def test_assigning_three_sparse_dimensions_to_dok():
    A, D, value = spx.dok_array((4, 4)), np.zeros((4, 4)), np.arange(8.0).reshape(2, 1, 4)
    A[[[0], [2]], ::-1], D[[[0], [2]], ::-1] = spx.coo_array(value), value
    check(A, D)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", ["dok", "lil"])
def test_cells_are_read_and_written_as_in_scipy(format, dtype):
    rng = np.random.default_rng(0)
    A, B = (getattr(sp, f"{format}_array")((4, 5), dtype=dtype) for sp in (spx, scipy.sparse))
    for step in range(100):
        key = tuple((int, np.int32, np.int64)[step % 3](k) for k in rng.integers(-2, 4, 2))
        A[key] = B[key] = (int, float, np.float32, np.array, bool)[step % 5](rng.integers(3) * 1.5)
        assert repr(A[key[::-1]]) == repr(B[key[::-1]])
    contents = (lambda X: list(X.items())) if format == "dok" else (lambda X: (X.rows.tolist(), X.data.tolist()))
    assert repr(contents(A)) == repr(contents(B))
    for axis in None, 0, 1:
        check(A.sum(axis), B.toarray().sum(axis))
    with pytest.raises(IndexError):
        A[4, 0] = 1


def test_a_dictionary_with_other_keys_and_values():
    A = spx.dok_array(np.eye(2))
    A.setdefault((0, 1), 3)  # an int among the floats
    check(A.tocoo(), [[1.0, 3], [0, 1]])
    A.setdefault((2, 0), 1.0)
    with pytest.raises(ValueError, match=r"key \(2, 0\) is out of range"):
        A.tocsr()


@pytest.mark.parametrize("format", FORMATS)
def test_a_ufunc_applies_with_or_without_a_method(format):
    check(np.sqrt(spx.asarray(np.diag([4.0, 9]), format=format)), np.diag([2.0, 3]))
