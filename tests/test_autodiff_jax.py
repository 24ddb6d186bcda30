import numpy as np
import pytest
from test_autodiff_aliasing import wreck
from test_autodiff_values import CONSTRUCTORS, OPERATIONS, compare_with_concrete

import spx
from spx.autodiff import TracedArray, grad, logsumexp, softmax

from differentiable import CASES, inputs, loss_of, on_values
from support import check, run_python

jax = pytest.importorskip("jax")
pytest.importorskip("spx.autodiff.jax")


@pytest.mark.parametrize(("format", "dtype"), [("csr", float), ("bcoo", complex)])
@pytest.mark.parametrize("name", [name for name in CASES if name != "fromdense"])
def test_jit_of_vmap_of_grad(name, format, dtype):
    P, Q, args = inputs(format, dtype)
    loss = loss_of(on_values(name, P, Q)[0])
    with jax.enable_x64(True):
        found = jax.jit(jax.vmap(jax.grad(loss, (0, 1, 2))))(*(np.stack([x, x]) for x in args))
        for ours, expected in zip(found, grad(loss, (0, 1, 2))(*args), strict=True):
            check(ours[1], expected, rtol=1e-9)


def test_hessians_single_precision_and_fromdense():
    A, x = spx.csr_array([[1.0, 2], [0, 3]]), jax.numpy.ones(2)
    check(jax.hessian(lambda x: ((A @ x) ** 2).sum() / 2)(x), (A.T @ A).toarray().astype(np.float32))
    check(jax.grad(lambda x: spx.bcoo_fromdense(x).sum())(x), np.ones(2, np.float32))
    with pytest.raises(TypeError, match="concrete pattern"):
        jax.jit(lambda x: spx.bcoo_fromdense(x).sum())(x)


def with_arrays(function, *values):
    with jax.enable_x64(True):
        result = function(*map(jax.numpy.asarray, values))
    if isinstance(result, TracedArray):
        return result.with_data(np.asarray(result.data))
    return np.asarray(result) if isinstance(result, jax.Array) else result


@pytest.mark.parametrize("name", OPERATIONS)
def test_values_are_the_concrete_ones(name):
    compare_with_concrete(name, "csr", "single", with_arrays)


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_assembly(name):
    loss, values = loss_of(lambda v: CONSTRUCTORS[name](v).toarray()), np.array([1.0, 0, -2, 3])
    with jax.enable_x64(True):
        check(jax.jit(jax.grad(loss))(values), grad(loss)(values), rtol=1e-12)


def test_softmax_and_logsumexp():
    x = jax.numpy.arange(6.0).reshape(2, 3)
    for ours, theirs in (softmax, jax.nn.softmax), (logsumexp, jax.nn.logsumexp):
        check(*(np.asarray(jax.jit(jax.jacrev(lambda x, f=f: f(x, 1)))(x)) for f in (ours, theirs)), rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.checkpoint])
def test_buffers_may_change_between_the_passes(wrap):
    P, Q, (a, b, X) = inputs("csr", np.float32)
    A, constant = P.with_data(a), Q.with_data(b)

    def loss(A, x):
        return (constant @ (A @ x)).sum() + (spx.normalize(A * X) @ X).sum()

    _, pull = jax.vjp(wrap(loss), A, jax.numpy.array(X[0]))
    expected = jax.tree.leaves(pull(1.0))
    wreck(A, constant, X)
    for found, wanted in zip(jax.tree.leaves(pull(1.0)), expected, strict=True):
        check(found, np.asarray(wanted))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bcoo", "lil"])
def test_arrays_are_pytrees(format):
    D, x = np.float32([[1, 0, 2], [0, 3, 0]]), jax.numpy.arange(3.0)
    A, B = (spx.bcoo_array(d) if format == "bcoo" else spx.asarray(d, format=format) for d in (D, D[::-1]))
    traces = []
    product = jax.jit(lambda A: traces.append(A) or A @ x)
    for M in A, A * 2, B:
        check(product(M), M.toarray() @ np.asarray(x))
    assert len(traces) == 2  # one for each pattern

    gradient = jax.jit(jax.grad(lambda A: (A @ (x + 1)).sum()))(A)
    stepped = jax.tree.map(lambda value, slope: value - slope / 2, A, gradient)
    assert type(gradient) is type(stepped) is type(A)
    check(stepped.toarray(), D - np.float32([1, 2, 3]) / 2 * (D != 0))
    assert format == "lil" or jax.tree.structure(jax.tree.map(lambda _: "mask", A)) == jax.tree.structure(A)
    check(jax.vmap(lambda A, x: A @ x, (None, 0))(A, jax.numpy.eye(3)), D.T)


def test_a_traced_array_is_a_pytree_and_is_checked():
    A = spx.csr_array([[1.0, 2], [0, 3]]).with_data(jax.numpy.ones(3))
    doubled, _ = jax.lax.scan(lambda A, _: (A * 2, None), A, length=3)
    check(jax.tree.map(jax.numpy.add, A, doubled).toarray(), np.float32([[9, 9], [0, 9]]))
    with pytest.raises(ValueError, match="needs values of shape"):
        jax.vmap(lambda A: A.sum())(A)


def test_several_devices(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    run_python("""
        import jax, numpy as np, spx, spx.autodiff.jax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
        A, X = spx.csr_array(np.float32([[1, 0], [2, 3]])), jax.numpy.arange(8.0).reshape(2, 4)
        mesh, values = Mesh(np.array(jax.devices()), ("d",)), jax.numpy.asarray(A.data)

        def loss(values, X):
            return (jax.numpy.sin(spx.normalize(A.with_data(values)) @ (A @ X))).sum()

        def agree(found, expected):
            for pair in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
                np.testing.assert_allclose(*pair, rtol=1e-5, atol=1e-5)

        def total(*args):
            return jax.lax.psum(loss(*args), "d")

        expected = jax.value_and_grad(loss, (0, 1))(values, X)
        for check_vma in True, False:
            shared = jax.shard_map(total, mesh=mesh, in_specs=(P(), P(None, "d")), out_specs=P(), check_vma=check_vma)
            agree(jax.jit(jax.value_and_grad(shared, (0, 1)))(values, X), expected)
        inside = jax.shard_map(jax.grad(total), mesh=mesh, in_specs=(P(), P(None, "d")), out_specs=P())
        agree(jax.jit(inside)(values, X), expected[1][0])
        sharded = jax.device_put(X, NamedSharding(mesh, P(None, "d")))
        agree(jax.jit(jax.value_and_grad(loss, (0, 1)))(values, sharded), expected)
        halves = X.reshape(2, 2, 2).swapaxes(0, 1)
        agree(jax.grad(lambda v: jax.pmap(loss, in_axes=(None, 0))(v, halves).sum())(values), expected[1][0])
    """)
