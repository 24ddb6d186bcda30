import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import spx
from spx.autodiff import (
    Primitive,
    Spec,
    broadcasting,
    check_grads,
    grad,
    jacfwd,
    jacrev,
    jvp,
    namespace,
    value_and_grad,
    vjp,
    vmap,
)
from spx.autodiff._rules import sparse

from differentiable import CASES, FORMATS, inputs, loss_of, on_values
from support import check

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", CASES)
def test_rules_to_second_order(name, format, dtype):
    P, Q, args = inputs(format, dtype)
    function, dense = on_values(name, P, Q)
    check(jvp(function, args, args)[0], dense(*args), rtol=1e-12)
    check_grads(function, args)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", [name for name in CASES if name != "fromdense"])
def test_vmap_of_grad_and_grad_of_vmap(name, format):
    P, Q, args = inputs(format, np.float64)
    loss = loss_of(on_values(name, P, Q)[0])
    for in_axes in (0, 0, 0), (0, None, None), (None, None, 0):
        batch = [x if axis is None else np.stack([x, x * 0.9]) for x, axis in zip(args, in_axes, strict=True)]
        k = in_axes.index(0)
        expected = [
            grad(loss, k)(*(x if a is None else x[i] for x, a in zip(batch, in_axes, strict=True))) for i in (0, 1)
        ]
        check(vmap(grad(loss, k), in_axes)(*batch), np.stack(expected), rtol=1e-10)
        check(grad(lambda *x, axes=in_axes: vmap(loss, axes)(*x).sum(), k)(*batch), np.stack(expected), rtol=1e-10)


@pytest.mark.parametrize("format", FORMATS)
def test_the_gradient_of_a_sparse_array_is_the_dense_one_on_its_pattern(format):
    P, _, (a, _, X) = inputs(format, np.float32)
    A, stored = P.with_data(a), P.toarray() != 0

    def loss(A):
        return np.sum(np.tanh(A @ X) ** 2) / 2

    gradient = grad(loss)(A)
    assert type(gradient) is type(A) and gradient.data.shape == A.data.shape
    check(gradient, grad(loss)(A.toarray()) * stored, rtol=1e-5)
    for jacobian in jacfwd, jacrev:
        check(jacobian(lambda A: A @ X)(A), jacobian(lambda D: D @ X)(A.toarray()) * stored, rtol=1e-5)
    check_grads(lambda A: A @ A, (A,), 1)
    out, pull = vjp(lambda A: A * 2, A)
    check(out, 2 * A.toarray())
    check(pull(spx.csr_array(X))[0], 2 * X * stored)


def test_a_gradient_has_its_arguments_class():
    class Weights(spx.csr_array):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            self.unit = "kg"

    gradient = grad(lambda A: np.sum(A @ np.ones(2)))(Weights([[1.0, 0], [2, 3]]))
    assert (type(gradient), gradient.unit) == (Weights, "kg")


def test_shared_patterns_and_shared_values():
    indices, X = np.array([[[0, 1], [2, 0], [0, 1], [3, 3]]]), RNG.random((2, 3, 2))

    def loss(A, X):
        return np.sum(np.sin(A @ X))

    for A in (
        spx.bcoo_array((RNG.random((2, 4)), indices), shape=(2, 3, 3)),
        spx.bcoo_array((RNG.random((1, 4)), np.concatenate([indices, indices[:, ::-1, ::-1]])), shape=(2, 3, 3)),
    ):
        D = A.todense()
        check(grad(loss)(A, X), grad(loss)(D, X) * (D != 0), rtol=1e-12)
        check_grads(lambda v, X, A=A: A.with_data(v) @ X, (A.data, X))
        check(vmap(lambda A, X: (A.T @ X) * A.sum())(A, X), (D.mT @ X) * D.sum((1, 2), keepdims=True), rtol=1e-12)
        check(vmap(lambda A: A * 2)(A), 2 * D)
        check(vmap(grad(loss, 1))(A, X), grad(loss, 1)(D, X), rtol=1e-12)
        check(grad(lambda A: vmap(loss)(A, X).sum())(A), grad(loss)(A, X).todense(), rtol=1e-12)
    with pytest.raises(NotImplementedError, match="shares one pattern"):
        vmap(grad(loss))(A, X)


DENSE = {
    "arithmetic": lambda x, y: (x - y) / (2 + y) * -x + x**3 + 2**y + x**y,
    "transcendental": lambda x, y: np.exp(x) * np.log(y) + np.log1p(x) * np.expm1(y) + np.logaddexp(x, y),
    "circular": lambda x, y: np.cos(x) * np.tan(y) + np.arcsin(x) + np.arctan(y) + np.deg2rad(np.rad2deg(x)),
    "hyperbolic": lambda x, y: np.sinh(x) * np.cosh(y) + np.arctanh(x) + np.arcsinh(y) + scipy.special.expit(x),
    "selection": lambda x, y: np.where(x > y, x, y**2) + np.maximum(x, y) * np.clip(x, 0.3, 0.6) + np.sign(x),
    "reductions": lambda x, y: x.max(0) * np.min(x) + x.mean(0) + np.var(x, 0) + np.linalg.norm(y) + np.square(y),
    "products": lambda x, y: np.outer(x @ y, y).T @ np.dot(x, y) + np.vdot(y, y) + x[0] @ x.T @ x,
    "shapes": lambda x, y: np.stack([x[::-1, [2, 0, 2]], np.broadcast_to(y, (2, 3))], 1).swapaxes(0, 2).ravel(),
    "joins": lambda x, y: np.moveaxis(np.concatenate([x, np.expand_dims(y, 0)])[None], 0, 2).squeeze()[x[0] < 9],
    "complex": lambda x, y: np.imag(np.exp(x + 1j * y)) + abs(x + 2j) + np.real(np.sign(x.astype(complex) + 1j)),
}


@pytest.mark.parametrize("name", DENSE)
def test_dense_rules(name):
    function, args = DENSE[name], (RNG.uniform(0.1, 0.9, (2, 3)), RNG.uniform(0.1, 0.9, 3))
    check(jvp(function, args, args)[0], function(*args), rtol=1e-12)
    check_grads(function, args)
    batch = np.stack([args[1], args[1] / 2], axis=1)
    expected = np.stack([function(args[0], y) for y in batch.T], axis=-1)
    check(vmap(function, (None, 1), -1)(args[0], batch), expected, rtol=1e-12)
    single = [x.astype(np.float32) for x in args]
    assert {g.dtype for g in grad(lambda *x: function(*x).sum(), (0, 1))(*single)} == {np.dtype(np.float32)}


def test_calling_conventions():
    def f(params, scale, *, shift):
        return scale * np.sum(params["w"][0] * params["b"]) + shift, {"note": "kept", "b": params["b"] * 2}

    params = {"w": (np.array([1.0, 2]), None), "b": 3.0}
    (value, aux), (by_params, by_scale) = value_and_grad(f, (0, 1), has_aux=True)(params, 2.0, shift=1)
    assert (value, aux, by_scale, by_params["b"], by_params["w"][1]) == (19, {"note": "kept", "b": 6}, 9, 6, None)
    check(by_params["w"][0], [6.0, 6])
    check(vmap(lambda d: d["a"] * d["b"], ({"a": 0, "b": None},))({"a": np.arange(3.0), "b": 2}), [0.0, 2, 4])
    x = np.array([1.0, 2])
    for outer, inner in (jacfwd, jacrev), (jacrev, jacfwd), (jacfwd, jacfwd), (jacrev, grad):
        check(outer(inner(lambda x: np.sum(x**3)))(x), np.diag(6 * x))


def test_nested_derivatives_stay_apart_on_several_threads():
    def nested(x):
        return grad(lambda x: x * grad(lambda y: (x + y) * y * x)(1.0))(x)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(nested, [2.0] * 200)) == [20] * 200


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda A, x: np.cumsum(x).sum(), "no rule for cumsum"),
        (lambda A, x: np.asarray(x).sum(), "lose its derivative"),
        (lambda A, x: float(x[0]), "lose its derivative"),
        (lambda A, x: (A.to_scipy() @ x).sum(), "lose its derivative"),
        (lambda A, x: np.add(x, 1, out=np.zeros(2)).sum(), "no rule for add"),
        (lambda A, x: A.with_data(x).median(), "median has no differentiation rule"),
        (lambda A, x: np.cos(A.with_data(x)).sum(), "cos"),
        (lambda A, x: spx.kron(A.with_data(x), A).sum(), "kron has no differentiation rule"),
        (lambda A, x: spx.linalg.gmres(A, x)[0].sum(), "gmres has no differentiation rule"),
        (lambda A, x: np.sum(x * np.ma.array([1, 2], mask=[0, 1])), "masked arrays"),
        (lambda A, x: A @ x, "returns a scalar"),
    ],
)
def test_what_has_no_rule_is_refused(function, message):
    with pytest.raises((TypeError, NotImplementedError, AttributeError), match=message):
        grad(function, 1)(spx.eye_array(2, format="csr"), np.ones(2))


def test_an_escaped_tracer_is_refused():
    kept = []
    grad(lambda x: kept.append(x) or x)(1.0)
    with pytest.raises(RuntimeError, match="after its transformation"):
        kept[0] * 2


def test_no_rule_builds_a_dense_intermediate():
    A = spx.csr_array(([2.0], ([5], [5])), shape=(60_000, 60_000))
    tracemalloc.start()
    by_dense, by_sparse = grad(lambda A: np.sum(A @ np.ones(60_000)))(A), grad(lambda A: (A @ A * A).sum())(A)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (by_dense.data[0], by_sparse.data[0]) == (1, 12) and peak < 8e6


def test_vmap_makes_one_kernel_call_and_spsolve_one_factorisation(monkeypatch):
    calls = []
    for owner, name in (sparse.spmm, "function"), (spx.linalg, "factorize"):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, real=real, name=name, **k: calls.append(name) or real(*a, **k))
    A = spx.diags_array([1.0, 4.0], offsets=[1, 0], shape=(3, 3), format="csc")
    vmap(lambda v, x: A.with_data(v) @ x)(RNG.random((50, 5)), RNG.random((50, 3)))
    assert calls == ["function"]
    grad(lambda A, b: np.sum(spx.linalg.spsolve(A, b) ** 2), (0, 1))(A, np.ones(3))
    assert calls.count("factorize") == 1


def test_batched_spsolve():
    D, b = RNG.random((2, 3, 3)) + 3 * np.eye(3), RNG.random((2, 3))
    A = spx.bcoo_array(D, n_batch=1)
    check(spx.linalg.spsolve(A, b), np.linalg.solve(D, b[..., None])[..., 0], rtol=1e-12)
    check_grads(spx.linalg.spsolve, (A, b))


def test_a_users_primitive_and_the_checker():
    def cumulative(reverse):
        return Primitive(
            "cumsum",
            lambda x: x[..., ::-1].cumsum(-1)[..., ::-1] if reverse else x.cumsum(-1),
            result=lambda x: Spec(x.shape, x.dtype),
            transpose=[lambda ct, x: cumulative(not reverse)(ct)],
            batch=broadcasting,
        )

    x = RNG.random(4)
    check_grads(cumulative(False), (x,))
    check(jacrev(cumulative(False))(x), np.tri(4))
    wrong = Primitive("sine", np.sin, jvp=[lambda t, out, x: t * namespace(x).sin(x)])
    with pytest.raises(AssertionError, match="differs from finite differences"):
        check_grads(wrong, (x,))
    with pytest.raises(NotImplementedError, match="sine has no batching rule"):
        vmap(wrong)(x)
