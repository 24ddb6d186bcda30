"""A function has one value, traced or not: the same numbers, dtype and format, at extremes too."""

import operator
import warnings

import numpy as np
import pytest
import scipy.special

import spx
from spx.autodiff import check_grads, grad, jacrev, jvp, logsumexp, softmax, vjp, vmap

from differentiable import FORMATS, N, pattern
from support import check, from_entries

X = np.random.default_rng(0).uniform(0.5, 2, (N, N))
ROW = np.float32([2, 0, -1, np.inf])


def in_place(change):
    def operation(A, B):
        A = A.copy()
        change(A)
        return A

    return operation


def method(name, *args, **options):
    return lambda A, B: operator.methodcaller(name, *args, **options)(A)


OPERATIONS = {
    **{
        f"{name} {options}": method(name, **options)
        for name in ("sum", "mean", "var", "std", "max", "min", "nanmax", "argmax", "any", "count_nonzero")
        for options in ({}, {"axis": 0}, {"axis": -1})
    },
    **{f"var {ddof}": method("var", 0, ddof=ddof) for ddof in (1, N, N + 1)},
    **{
        f"normalize {norm} {axis}": lambda A, B, x=(norm, axis): spx.normalize(A, *x)
        for norm in ("l1", "l2", "max")
        for axis in (0, 1)
    },
    **{
        f"group {how}": lambda A, B, how=how: spx.group_reduce(A, [3, -1, 0, 3], how)
        for how in ("sum", "mean", "count")
    },
    **{
        f.__name__: lambda A, B, f=f: f(A)
        for f in (
            np.sqrt,
            np.tanh,
            abs,
            np.sign,
            np.rint,
            np.negative,
            np.conj,
            np.square,
            np.real,
            np.imag,
            np.copy,
            np.ravel,
            np.trace,
            np.triu,
        )
    },
    **{f"{f.__name__} sparse": f for f in (operator.add, operator.sub, operator.mul, np.maximum, operator.gt)},
    **{
        f"{f.__name__} {name}": lambda A, B, f=f, other=other: f(A, other)
        for f in (operator.mul, operator.truediv)
        for name, other in {
            "2": 2,
            "0": 0.0,
            "inf": np.inf,
            "1j": 1j,
            "float64": np.float64(3),
            "X": X,
            "row": ROW,
            "integers": np.arange(1, N + 1)[:, None],
            "one": np.ones((1, 1)),
            "cube": X[:2, None],
        }.items()
    },
    **{f"power {n}": lambda A, B, n=n: A**n for n in (2, 0.5, 3, np.float64(1.5))},
    **{f"to{name}": method(f"to{name}") for name in ("csr", "csc", "coo", "array")},
    "sum(dtype)": method("sum", 0, np.complex128, keepdims=True),
    "mean(exclude)": method("mean", 0, exclude=True),
    "max(explicit)": method("max", 1, explicit=True),
    "astype": method("astype", np.complex128, copy=False),
    "A @ B": lambda A, B: A.tocoo().coalesce() @ B.tocoo().coalesce(),
    "np.dot": lambda A, B: np.dot(A.tocoo().tocsc(), B.tocoo().tocsr()),
    "A + A": lambda A, B: A + A,
    "A - X": lambda A, B: X - A,
    "A + 0": lambda A, B: 0 - A,
    "A * sparse row": lambda A, B: A * B[:1],
    "relu": lambda A, B: np.maximum(A, 0),
    "A @ X": lambda A, B: A @ X,
    "x @ A": lambda A, B: ROW[:3].repeat(2)[:N] @ A,
    "dot": method("dot", X),
    "rows": lambda A, B: A[[3, 0, 3]],
    "columns": lambda A, B: A[:, [3, 0]],
    "element": lambda A, B: A[1, 2],
    "reshape": method("reshape", 2, -1),
    "topk": method("topk", 2),
    "norm": lambda A, B: spx.linalg.norm(A),
    "norms": lambda A, B: spx.linalg.norm(A, axis=0) + spx.linalg.norm(A, 1, axis=1),
    "blocks": lambda A, B: spx.block_array([[A, None], [X, B]], format="csr", dtype=np.complex128),
    "concatenate": lambda A, B: np.concatenate([A, B, A], 1),
    "gram": lambda A, B: spx.gram(A, X[0]),
    "tensordot": lambda A, B: spx.tensordot(A, B, (0, 0)),
    **{
        f"einsum {s}": lambda A, B, s=s: spx.einsum(s, *(A, X, X)[: s.count(",") + 1])
        for s in ("ij->j", "ij->", "ii->i", "ij,kk->i", "ij,jk,kl->il")
    },
    "reduce_sum": lambda A, B: spx.bcoo_reduce_sum(A, axes=(0,)),
    "bcoo_array": lambda A, B: spx.bcoo_array(A, n_batch=1),
    "stack": lambda A, B: spx.bcoo_array.stack([A, B]),
    "softmax": lambda A, B: softmax(A, 1),
    "*=": in_place(lambda A: A.T.__imul__(3)),
    "/=": in_place(lambda A: A.__itruediv__(4)),
    "scale_rows": in_place(lambda A: A.scale_rows(X[0])),
    "sort_indices": in_place(lambda A: A.sort_indices()),
}
VALUES = {
    "ordinary": lambda x: x,
    "single": lambda x: x.astype(np.float32),
    "complex": lambda x: (x + 1j * np.roll(x, 1)).astype(np.complex64),
    "huge": lambda x: (x * 3e20).astype(np.float32),
    "tiny": lambda x: (x * 1e-30).astype(np.float32),
    "not finite": lambda x: np.where(x > 1, np.inf, np.where(x < -1.2, np.nan, x)),
}


def operands(format, kind="ordinary"):
    P, Q = pattern(format, 0), pattern(format, 1)
    rng = np.random.default_rng(3)
    return P, Q, [VALUES[kind](rng.standard_normal(A.data.shape)) for A in (P, Q)]


def compare_with_concrete(name, format, kind, traced):
    """`traced(function, *values)` gives the function's result on traced values, made concrete."""
    P, Q, values = operands(format, kind)

    def function(a, b):
        return OPERATIONS[name](P.with_data(a), Q.with_data(b))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            expected = function(*values)
        except (TypeError, ValueError, AttributeError):
            return  # not an operation for this format or dtype
        if name == "softmax" and kind == "complex":
            return
        found = traced(function, *values)
    assert getattr(found, "format", None) == getattr(expected, "format", None)
    found, expected = (x.toarray() if hasattr(x, "toarray") else np.asarray(x) for x in (found, expected))
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if kind == "huge":  # a sum of products that overflows is infinite or NaN, according as its steps are fused
        found, expected = (np.where(np.isfinite(x), x, np.inf) for x in (found, expected))
    size = abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=float(size) * 1e-6)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", OPERATIONS)
def test_traced_values_are_the_concrete_ones(name, format):
    for kind in VALUES:
        compare_with_concrete(name, format, kind, lambda function, *values: vjp(function, *values)[0])


@pytest.mark.parametrize("format", ["csc", "bcoo"])
@pytest.mark.parametrize(
    "name", [name for name in OPERATIONS if not name.endswith((" 0", "inf", " row", f"var {N}", f"var {N + 1}"))]
)
def test_their_derivatives(name, format):
    P, Q, values = operands(format)
    values = [abs(x) + 0.1 for x in values] if "power" in name or "sqrt" in name else values

    def function(a, b):
        result = OPERATIONS[name](P.with_data(a), Q.with_data(b))
        return (
            (result.toarray() if hasattr(result, "toarray") else result)[:: 3 if "group" in name else 1] * 1.0
            if np.ndim(result)
            else result * 1.0
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            function(*values)
        except (TypeError, ValueError, AttributeError):
            return
        check_grads(function, values)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "name", [name for name in OPERATIONS if name.startswith(("sum", "var {", "max", "norm", "soft"))]
)
def test_reductions_of_a_batch(name, format):
    P, Q, (a, b) = operands(format)
    if format == "bcoo" and name in ("norm", "norms"):
        return

    def function(a):
        result = OPERATIONS[name](P.with_data(a), Q.with_data(b))
        return result.toarray() if hasattr(result, "toarray") else result

    batch = np.stack([a, a[::-1] * 2])
    check(vmap(function)(batch), np.stack([function(x) for x in batch]), rtol=1e-12)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize(
    "name", ["rows", "columns", "tocsc", "tocoo", "reshape", "mul X", "mul 2", "truediv 2", "tanh", "power 3", "astype"]
)
@pytest.mark.parametrize("duplicates", [False, True])
def test_data_lies_in_the_concrete_order(name, format, duplicates):
    P, Q, values = operands(format, "single")
    if not duplicates:
        P = from_entries(format, (N, N), np.divmod(np.random.default_rng(0).permutation(N * N)[:10], N), values[0])

    def function(a, b):
        return OPERATIONS[name](P.with_data(a), Q.with_data(b)).data

    check(vjp(function, *values)[0], function(*values), rtol=1e-5)


@pytest.mark.parametrize(
    "total",
    [
        lambda A: A.sum(0),
        lambda A: A.mean(0) * A.shape[0],
        lambda A: spx.bcoo_reduce_sum(A, axes=(0,)).toarray(),
        lambda A: spx.einsum("ij->j", A).toarray(),
        lambda A: spx.einsum("ij,i->j", A, np.ones(A.shape[0], np.float32)),
        lambda A: spx.tensordot(A, A.sign()),
        lambda A: spx.group_reduce(A, np.zeros(A.shape[0], int)),
    ],
)
def test_long_float32_sums(total):
    A = spx.csr_array(np.full((200_000, 1), 0.1, np.float32))

    def function(values):
        return total(A.with_data(values))

    for found in total(A), *jvp(function, (A.data,), (A.data,))[:1], vmap(function)(np.stack([A.data] * 2)):
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, 20_000, rtol=1e-6)


def test_the_gradient_of_a_broadcast_float32_is_an_accurate_sum():
    weights = np.full((200_000, 2), 0.1, np.float32)
    check(grad(lambda bias: np.sum(weights * bias))(np.ones(2, np.float32)), np.float32([20_000] * 2), rtol=1e-6)


def test_normalize_has_a_derivative_where_squares_overflow():
    A = spx.csr_array(np.float32([[3e20, 4e20]]))
    check(grad(lambda x: spx.normalize(A.with_data(x)).sum())(A.data), np.float32([3.2e-22, -2.4e-22]), rtol=1e-5)


ROWS, COLUMNS = np.array([2, 0, 2, 1]), np.array([1, 0, 1, 2])
CONSTRUCTORS = {
    "coo triplets": lambda v: spx.coo_array((v, (ROWS, COLUMNS))),
    "csr triplets": lambda v: spx.csr_array((v, (ROWS, COLUMNS)), shape=(3, 4)),
    "csc matrix": lambda v: spx.csc_matrix((v, (ROWS, COLUMNS)), dtype=np.complex128),
    "buffers": lambda v: spx.csr_array((v, COLUMNS, [0, 1, 1, 3]), shape=(3, 3), copy=True),
    "sparse": lambda v: spx.csc_array(spx.coo_array((v, (ROWS, COLUMNS)))),
    "a list of values": lambda v: spx.coo_array(([v[0], 2.0, v[2] * v[3], v[0]], np.stack([ROWS, COLUMNS]))),
    "vector": lambda v: spx.csr_array((v, (ROWS,))),
    "diagonal": lambda v: spx.diags_array(v),
    "diagonals": lambda v: spx.diags_array([v[1:], v, [0, 5, 6]], offsets=[1, 0, -1], format="csc"),
    "stencil": lambda v: spx.diags_array([v[0], 2.0, v[0]], offsets=[-1, 0, 1], shape=(3, 4)),
    "rows of diagonals": lambda v: spx.diags_array(v.reshape((2, 2)), offsets=[-1, 1], dtype=np.complex128),
    "bcoo": lambda v: spx.bcoo_array((v.reshape((2, 2)), [[[0], [2]]]), shape=(2, 3)),
    "bcoo, to a layout": lambda v: spx.bcoo_array((v, np.c_[ROWS, COLUMNS]), shape=(3, 3), n_dense=1),
    "from_rows": lambda v: spx.bcoo_array.from_rows([1, 1], v.reshape((2, 2)), shape=(3, 2)),
}


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_assembly_is_differentiable(name):
    build, values = CONSTRUCTORS[name], np.array([1.0, 0, -2, 3])
    found, expected = vjp(build, values)[0], build(values)
    assert type(found) is (spx.csr_array if expected.format == "dia" else type(expected))
    check(found.toarray(), expected.toarray())
    check_grads(build, (values,))


def test_a_dense_argument_has_derivatives_where_it_is_not_zero():
    for build in spx.csc_array, spx.bcoo_array, spx.bcoo_array.fromdense, spx.asarray:
        check(grad(lambda x, f=build: f(x).sum())(np.eye(2)), np.eye(2))


@pytest.mark.parametrize("axis", [None, 0, (0, 2)])
def test_softmax_and_logsumexp(axis):
    x = np.random.default_rng(0).standard_normal((2, 3, 2))
    for ours, theirs in (softmax, scipy.special.softmax), (logsumexp, scipy.special.logsumexp):
        check(vjp(lambda x, f=ours: f(x * 1000, axis), x)[0], theirs(x * 1000, axis))
        check(vmap(lambda x, f=ours: f(x, axis))(np.stack([x, -x]))[1], theirs(-x, axis), rtol=1e-12)
        check_grads(lambda x, f=ours: f(x, axis), (x,))
    check(grad(logsumexp)(np.array([-np.inf, 0])), [0.0, 1])


def test_sparse_softmax_is_over_the_stored_entries():
    A = from_entries("csr", (3, 3), [[0, 0, 0, 2], [2, 1, 2, 0]], np.array([500.0, 999, 500, -1000]))
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(scipy.special.softmax(np.where(A.toarray(), A.toarray(), -np.inf), 1))
    check(softmax(A, 1), expected, rtol=1e-12)


def test_a_function_is_not_known_by_its_name():
    def sum(x, *args):
        return x

    for impostor in np.strings.multiply, np.emath.sqrt, np.emath.log, np.linalg.trace:
        with pytest.raises((TypeError, NotImplementedError)):
            jacrev(lambda x, f=impostor: f(x, 2) if f is np.strings.multiply else f(x))(-np.ones((2, 2)))
    A = spx.csr_array([[0.5]])
    with pytest.raises(NotImplementedError, match="no rule for sum"):
        grad(lambda x: x.__array_function__(sum, (), (x,), {}))(1.0)
    with pytest.raises(NotImplementedError, match="round"):
        grad(lambda A: scipy.special.round(A).sum())(A)


def test_numpy_matrices_never_multiply_elementwise():
    A = spx.csr_matrix(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PendingDeprecationWarning)
        M = np.matrix(X)
    for function in lambda A: A.sum(1).T * X, lambda A: (A.todense() + 1) ** 2, lambda A: M * A.toarray():
        with pytest.raises(TypeError, match="matrix products"):
            grad(lambda A, f=function: f(A).sum())(A)
    check(grad(lambda x: np.multiply(np.sin(x + M), M).sum())(X), np.cos(2 * X) * X, rtol=1e-12)
    check(grad(lambda A: (A * X).sum())(A), np.ones((N, N)) @ X.T, rtol=1e-12)
