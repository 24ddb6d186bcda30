"""Derivatives stay right when buffers are edited in place, shared or reordered."""

import copy
import gc
import tracemalloc

import numpy as np
import pytest

import spx
from spx.autodiff import check_grads, grad, jacfwd, jacrev, jvp, value_and_grad, vjp, vmap
from spx.autodiff._core import snapshots

from differentiable import CASES, FORMATS, inputs, loss_of, on_values
from support import buffers, check


def all_buffers(x):
    if not hasattr(x, "format"):
        return [x]
    return [x.data, x.indices] if x.format == "bcoo" else list(buffers(x))


def wreck(*arrays):
    """Overwrite every buffer, but for row pointers, with something valid."""
    for x in arrays:
        for buffer in all_buffers(x):
            if buffer is not getattr(x, "indptr", None):
                buffer[...] = 0 if buffer.dtype.kind == "i" else 7


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", CASES)
def test_every_buffer_may_change_between_the_passes(name, format):
    P, Q, args = inputs(format)
    function = on_values(name, P, Q)[0]
    out, pull = vjp(function, *args)
    cotangent = np.cos(out)
    expected = pull(cotangent)
    wreck(P, Q, np.asarray(out), *args, *pull(cotangent))
    for found, wanted in zip(pull(cotangent), expected, strict=True):
        check(found, wanted)


@pytest.mark.parametrize("format", FORMATS)
def test_sparse_arguments_constants_and_results_may_change(format):
    P, Q, (a, b, X) = inputs(format)
    A, constant = P.with_data(a), Q.with_data(b)
    out, pull = vjp(lambda A: (constant @ A) * X, A)
    expected = pull(np.ones((4, 4)))[0].toarray()
    wreck(A, constant, X, out, pull(np.ones((4, 4)))[0])
    check(pull(np.ones((4, 4)))[0], expected)


def refilling(x):
    buffer, total = np.empty(2), 0.0
    for weights in [1.0, 2], [3, 1.0], [0, 0]:
        buffer[:] = weights
        total = total + np.sum(x**2 * buffer[::-1])
    return total


def test_a_buffer_that_the_function_refills_under_nested_transformations():
    x = np.ones(2)
    check(grad(refilling)(x), [6.0, 8])
    check(vmap(grad(refilling))(np.ones((2, 2))), [[6.0, 8]] * 2)
    for outer, inner in (jacfwd, jacrev), (jacrev, jacrev), (jacrev, jacfwd):
        check(outer(inner(refilling))(x), np.diag([6.0, 8]))


def test_the_argument_is_read_when_the_call_begins():
    x = np.ones(2)

    def function(y):
        x[:] = 10
        return np.sum(y * y)

    check(grad(function)(x), [2.0, 2])


def test_a_loop_holds_one_copy_of_its_matrix_and_none_outlives_it():
    A = spx.csr_array(np.random.default_rng(0).random((200, 200)) / 200)

    def loss(x):
        for _ in range(100):
            x = A @ x
        return x.sum()

    gc.collect()
    before = len(snapshots._copies)
    tracemalloc.start()
    grad(loss)(np.ones(200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * A.data.nbytes and len(snapshots._copies) == before


def test_no_buffer_waits_for_the_garbage_collector():
    A, x = spx.csr_array(np.ones((2, 3))), np.ones((2, 3))
    gradient = grad(lambda A, x: spx.normalize(A * x).var() + through_views(x).sum() + (A @ x.T).sum(), (0, 1))
    gradient(A, x)
    gc.collect()
    gc.disable()
    try:
        gradient(A, x)
        assert gc.collect() == 0
    finally:
        gc.enable()


def assert_apart(*arrays):
    found = [buffer for x in arrays for buffer in all_buffers(x)]
    assert all(buffer.flags.writeable for buffer in found)
    assert not any(np.shares_memory(a, b) for k, a in enumerate(found) for b in found[:k])


@pytest.mark.parametrize("format", FORMATS)
def test_derivatives_share_no_buffer(format):
    x, y, t = np.ones((3, 2))
    x, y, t, A = x.copy(), y.copy(), t.copy(), inputs(format)[0]
    assert_apart(*vjp(lambda x, y: x + y, x, y)[1](t), x, y, t)
    assert_apart(*grad(lambda x, y: np.sum(x + y), (0, 1))(x, y), x, y)
    (out, same), (tangent, other) = jvp(lambda x: (x, x.T), (x,), (t,))
    assert_apart(out, same, tangent, other, x, t)
    assert_apart(*vmap(grad(lambda x, y: np.sin(x + y), (0, 1)))(x, y), x, y)
    assert_apart(*jacrev(lambda x, y: x + y, (0, 1))(x, y), x, y)
    assert_apart(*grad(lambda A, B: (A + B).sum(), (0, 1))(A, A), A)
    assert_apart(jvp(lambda A: A, (A,), (A,))[1], jacfwd(lambda A: A.sum(0))(A), A)


def through_an_alias(x):
    y = x * 2
    alias = y
    y += x**2
    y *= y
    return alias


def through_views(x):
    y = x * 1
    row, turned, flat, picked = y[0], y.T, y.reshape(-1), y[[1]]
    row *= turned[:, 1]
    flat[::2] -= np.sin(x[1])
    return np.concatenate([y.ravel(), row, turned.ravel(), flat, picked[0]])


def through_copies(x):
    y = np.exp(x)
    copies = [y.T.reshape(-1), y[:, ::2].ravel(), y.copy(), copy.deepcopy(y), y.astype(float), +y]
    part = copies[0][1:]
    y /= 3
    part **= 2
    return np.concatenate([z.ravel() for z in (y, *copies)])


def by_assignment(x):
    y = x.copy()
    y[0, 1] = 5
    y[[1, 1], [0, 2]] = x[0, :2] ** 2
    y[:, 1:] = y[:, :-1]
    y[1] += y[0, 2]
    np.multiply(y, x, out=y)
    return y


def scalars_do_not_change(x):
    total = x.sum()
    earlier = total
    total *= x[0, 0]
    return np.stack([total, earlier])


def on_sparse_arrays(x):
    values = x.ravel() * 1
    A = spx.csr_array(np.ones((2, 3))).with_data(values)
    views, copies = (
        [A.T.T, A.tocoo(), A.reshape(3, 2), A.astype(float, copy=False)],
        [A.copy(), A.tocsc(), A + 0, A.real, A.conj()],
    )
    A *= 3
    values += 1
    A.data **= 2
    total = x * 2
    alias = total
    total += A
    return np.concatenate([values, alias.ravel(), *(B.toarray().ravel() for B in views + copies)])


def within_an_inner_gradient(x):
    y = x * 1

    def inner(z):
        total = np.sum(z**2 * y)
        y[...] = y * 5
        return total

    return grad(inner)(x) + y


@pytest.mark.parametrize(
    "function",
    [
        through_an_alias,
        through_views,
        through_copies,
        by_assignment,
        scalars_do_not_change,
        on_sparse_arrays,
        within_an_inner_gradient,
    ],
)
def test_writes_reach_what_they_reach_in_numpy(function):
    x = np.random.default_rng(0).uniform(0.5, 1, (2, 3))
    check(vjp(function, x)[0], function(x), rtol=1e-12)
    check(vmap(function)(np.stack([x, x / 2]))[1], function(x / 2), rtol=1e-12)
    check_grads(function, (x,))


@pytest.mark.parametrize(
    "write",
    [
        lambda y: y.__iadd__(1j),
        lambda y: y.__iadd__(np.ones((2, 2))),
        lambda y: np.broadcast_to(y, (2, 2)).__iadd__(1),
        lambda y: (z := y + 1j).real.__iadd__(z.imag),
        lambda y: np.zeros(2).__iadd__(y),
        lambda y: spx.eye_array(2, format="csr").__imul__(y[0]),
    ],
)
def test_writes_that_cannot_be_followed_are_refused(write):
    with pytest.raises((TypeError, ValueError, NotImplementedError)):
        vjp(lambda x: write(x * 1), np.ones(2))


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_a_gradient_lines_up_with_its_primal_whatever_is_read(format):
    P, _, (a, _, X) = inputs(format)
    loss = loss_of(lambda A: A @ X)
    expected = grad(lambda values: loss(P.copy().with_data(values)))(a)

    def reading(A, traced):
        A.max(), abs(A), traced.max()
        return loss(traced)

    A = P.with_data(a).copy()
    by_values = grad(lambda values: reading(A, A.with_data(values)))(A.data)
    A.min()
    check(by_values, expected, rtol=1e-12)
    check(A.data, a)

    A = P.with_data(a).copy()
    _, gradient = value_and_grad(lambda traced: reading(A, traced))(A)
    before = gradient.toarray()
    gradient.max(), A.min(), abs(gradient)
    check(A.data, a)
    check(A.with_data(gradient.data), before)
