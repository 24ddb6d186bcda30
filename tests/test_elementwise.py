import operator

import numpy as np
import pytest

import spx

from support import (
    DTYPES,
    FLOATS,
    FORMATS,
    INTEGERS,
    REALS,
    check,
    fetch,
    last_bits,
    meaning,
    messy,
    property_test,
    put,
)

NUMBERS = [dtype for dtype in DTYPES if dtype.kind != "b"]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.gt, operator.le, operator.ge]


def broadcastable(draw):
    shape = draw.shape((2, 2, 1, 3))
    if draw.flag():
        return shape, shape
    stretched = [tuple(draw.one_of([length, 1]) for length in shape) for _ in range(2)]
    return (stretched[0], stretched[1][draw.integer(0, len(shape) - 1) :])[:: draw.one_of([1, -1])]


def stored(A):
    return meaning(A.with_data(put(np.ones(A.nnz, bool))))


@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.fmax, np.hypot])
@property_test
def test_two_sparse_operands(draw, ufunc):
    dtypes = {np.subtract: NUMBERS, np.hypot: FLOATS}.get(ufunc, DTYPES if draw.flag() else REALS)
    special = dtypes is not DTYPES and dtypes is not NUMBERS
    (A, D), (B, E) = (draw.sparse(shape, dtypes, special=special) for shape in broadcastable(draw))
    result = ufunc(A, B)
    assert spx.issparse(result)
    check(result, ufunc(D, E), rtol=last_bits() if ufunc is np.hypot else 0)


@pytest.mark.parametrize("compare", COMPARISONS)
@property_test
def test_comparisons(draw, compare):
    (A, D), (B, E) = (draw.sparse(shape, REALS, special=True) for shape in broadcastable(draw))
    scalar = draw.one_of([0, 2, -1, 1.5, np.nan, 300, np.float32(1)])
    check(compare(A, B), compare(D, E))
    check(compare(A, put(E)), compare(D, E))
    check(compare(put(D), B), compare(D, E))
    check(compare(A, scalar), compare(D, scalar))


@pytest.mark.parametrize("function", [operator.add, operator.sub, np.maximum, np.minimum])
@property_test
def test_sparse_with_dense_gives_dense(draw, function):
    shapes, dtypes = broadcastable(draw), draw.one_of([NUMBERS, FLOATS])
    (A, D), X = draw.sparse(shapes[0], dtypes, special=dtypes is FLOATS), draw.dense(shapes[1], REALS)
    assert type(function(A, put(X))) is type(A.data)
    check(function(A, put(X)), function(D, X))
    check(function(put(X), A), function(X, D))


@pytest.mark.parametrize("name", ["add", "subtract"])
@property_test
def test_out_and_accumulate(draw, name):
    A, D = draw.sparse(draw.shape((2, 1, 3)), "dfi")
    X, accumulate, step = put(np.array(draw.dense(D.shape, "d"))), draw.flag(), draw.one_of([1, -1])
    out = X if draw.flag() else put(np.array(draw.dense(D.shape, "dD")))
    expected = getattr(np, name)(*(D, fetch(X))[::step]) + accumulate * fetch(out)
    assert getattr(spx, name)(*(A, X)[::step], out=out, accumulate=accumulate) is out
    check(out, expected)


@property_test
def test_multiplying_and_dividing_by_dense_keeps_unstored_zeros(draw):
    shapes = broadcastable(draw)
    (A, D), X = draw.sparse(shapes[0], REALS, special=True), draw.dense(shapes[1], REALS, special=True)
    check(A * put(X), np.where(stored(A), D * X, (D * X).dtype.type(0)))
    check(put(X) * A, np.where(stored(A), D * X, (D * X).dtype.type(0)))
    check(A / put(X), np.where(stored(A), D / X, 0), dtype=False, rtol=1e-3)


@property_test
def test_scalars(draw):
    A, D = draw.sparse(draw.shape((2, 1, 3)), REALS, special=True)
    scalar = draw.one_of([2, 0, 0.5, -4.0, np.inf, np.float32(2), np.int8(4)])
    check(A * scalar, np.where(stored(A), D * scalar, (D * scalar).dtype.type(0)), rtol=1e-6)
    check(A / scalar, np.where(stored(A), D / scalar, 0), dtype=False, rtol=1e-3)
    check(A.maximum(scalar), np.maximum(D, scalar))
    check(A.minimum(scalar), np.minimum(D, scalar))


@property_test
def test_scaling_in_place(draw):
    A, D = draw.sparse(dtypes=FLOATS, writable=True)
    same, pattern, scalar = A, stored(A), draw.one_of([2, -0.5, np.inf])
    A *= scalar
    A /= 4
    assert A is same
    check(A, np.where(pattern, D * scalar / 4, 0))


@property_test
def test_dividing_by_sparse(draw):
    (A, D), (B, E) = (draw.sparse(shape, "dl", special=True) for shape in broadcastable(draw))
    check(A / B, D / E)


@property_test
def test_powers(draw):
    A, D = draw.sparse(dtypes=NUMBERS)
    exponent = draw.one_of([2, 3, 0.5, 1, -1.0])
    if A.dtype.kind != "c" or exponent > 0:
        check(A**exponent, D**exponent, dtype=exponent != 0.5, rtol=1e-3)
    (B, E), (C, F) = draw.sparse(D.shape, FLOATS), draw.sparse(D.shape, FLOATS)
    check(np.power(B, C), E**F, rtol=1e-6)
    check(np.power(B, put(abs(F) + 1)), E ** (abs(F) + 1), rtol=1e-6)


@pytest.mark.parametrize("ufunc", [np.abs, np.negative, np.sign, np.sqrt, np.expm1, np.square, np.isnan, np.conj])
@property_test
def test_ufuncs_that_keep_zero(draw, ufunc):
    A, D = draw.sparse(draw.shape((2, 1, 3)), [*FLOATS, *INTEGERS[2:], "D"])
    assert spx.issparse(ufunc(A))
    check(ufunc(A), ufunc(D), rtol=1e-6)


@property_test
def test_parts_and_casts(draw):
    (A, D), dtype = draw.sparse(draw.shape((2, 1, 3))), draw.one_of("?ldfD")
    check(A.real, D.real)
    check(A.imag, D.imag)
    check(A.astype(dtype), D.astype(dtype))


def test_densifying_warns_at_the_callers_line():
    with pytest.warns(spx.SparseEfficiencyWarning, match="cos") as caught:
        check(np.cos(spx.csr_array([[0.0, 1]])), np.cos([[0.0, 1]]))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("format", FORMATS)
def test_floating_point_errors_are_reported_as_numpy_does(format, threads):
    A = spx.asarray(np.full((40, 40), 1e308), format=format)
    with np.errstate(all="raise"):
        for overflow in (lambda: A * 10, lambda: A * np.full(40, 10)):
            with pytest.raises(FloatingPointError, match="overflow"):
                overflow()


def test_negative_integer_powers_are_refused(threads):
    A = spx.csr_array([[2, 0], [0, 3]])
    for power in (lambda: A**-1, lambda: np.power(A, -A)):
        with pytest.raises(ValueError, match="negative integer powers"), pytest.warns(spx.SparseEfficiencyWarning):
            power()


def test_augmented_dense_operand_is_written_in_place():
    X = same = np.ones((2, 2))
    X += spx.eye_array(2, format="csr")
    assert X is same
    check(X, [[2.0, 1], [1, 2]])


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("special", [0.0, np.inf])
@pytest.mark.parametrize("dtypes", ["dd", "f?", "Db"])
def test_a_large_unsorted_factor_is_masked_by_a_small_one(format, special, dtypes, threads):
    large, small = messy(format, dtypes[0], n=300, count=20_000), messy(format, dtypes[1], n=300, count=900, seed=1)
    large.data[5] += special
    with np.errstate(invalid="ignore"):
        expected = meaning(large) * meaning(small)
        check(large.multiply(small), expected), check(small.multiply(large), expected)
    large.indices[:] = 300
    with pytest.raises(ValueError, match="indices must be"):
        large.multiply(small)


@pytest.mark.parametrize("dtype", "dfqD")
@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.multiply, np.not_equal])
def test_regular_patterns_that_interleave(ufunc, dtype, threads):
    """Their rows repeat, so they take the textbook merge, which must also notice any disorder."""
    rng, n = np.random.default_rng(0), 700
    A, B = (
        spx.dia_array((rng.integers(1, 3, (4, n)).astype(dtype), offsets), shape=(n, n)).tocsr()
        for offsets in ([-9, -1, 0, 4], [-7, 0, 2, 4])
    )
    C = ufunc(A, B)
    check(C, ufunc(meaning(A), meaning(B)))
    assert C.data.all()
    for place, column in (1001, A.indices[1000]), (2001, 0):  # a duplicate or an unsorted row
        A.indices[place] = column
        check(ufunc(A, B), ufunc(meaning(A), meaning(B)))
    B.indices[B.indptr[300] - 1] = n
    with pytest.raises(ValueError, match="indices must be"):
        ufunc(A, B)
