import numpy as np
import pytest
from test_autodiff_aliasing import wreck
from test_autodiff_values import CONSTRUCTORS, OPERATIONS, compare_with_concrete

import spx
from spx.autodiff import Primitive, TracedArray, grad, logsumexp, namespace, softmax

from differentiable import CASES, FORMATS, inputs, loss_of, on_values
from support import check

torch = pytest.importorskip("torch")
pytest.importorskip("spx.autodiff.torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


@pytest.mark.parametrize(("format", "dtype"), [*((format, float) for format in FORMATS), ("coo", complex)])
@pytest.mark.parametrize("name", CASES)
def test_backward_double_backward_and_forward(name, format, dtype):
    P, Q, args = inputs(format, dtype)
    (function, dense), tensors = on_values(name, P, Q), [torch.tensor(x, requires_grad=True) for x in args]
    check(function(*tensors).detach().resolve_conj(), dense(*args), rtol=1e-12)
    assert torch.autograd.gradcheck(function, tensors, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)


@pytest.mark.parametrize("name", [name for name in CASES if name != "fromdense"])
def test_torch_func(name):
    P, Q, args = inputs("csr")
    loss, batch = loss_of(on_values(name, P, Q)[0]), [torch.tensor(np.stack([x, x])) for x in args]
    found = torch.func.vmap(torch.func.grad(loss, (0, 1, 2)))(*batch)
    for ours, expected in zip(found, grad(loss, (0, 1, 2))(*args), strict=True):
        check(ours[1], expected, rtol=1e-10)


def test_hessians_and_the_nesting_that_torch_gets_wrong():
    A, x = spx.csr_array([[1.0, 2], [0, 3]]), torch.ones(2, dtype=torch.float64)

    def loss(x):
        return ((A @ x) ** 2).sum() / 2

    check(torch.func.hessian(loss)(x), (A.T @ A).toarray())
    check(torch.func.grad(lambda X: spx.asarray(X).sum())(x), [1.0, 1])
    with pytest.raises(NotImplementedError, match="forward mode nested"):
        torch.func.jacfwd(torch.func.jacfwd(loss))(x)


def test_tensors_are_not_copied_and_results_may_change_in_place():
    seen, x = [], torch.ones(3, requires_grad=True)
    sine = Primitive("sine", lambda x: seen.append(x) or np.sin(x), jvp=[lambda t, out, x: t * namespace(x).cos(x)])
    y = spx.eye_array(3, format="csr", dtype=np.float32) @ sine(x)
    y += 1
    y.sum().backward()
    assert seen[0].ctypes.data == x.data_ptr()
    check(x.grad, np.cos(np.ones(3, np.float32)), rtol=1e-6)


def with_tensors(function, *values):
    result = function(*(torch.tensor(x, requires_grad=True) for x in values))
    if isinstance(result, TracedArray):
        return result.with_data(result.data.numpy(force=True))
    return result.numpy(force=True) if isinstance(result, torch.Tensor) else result


@pytest.mark.parametrize("name", OPERATIONS)
def test_values_are_the_concrete_ones(name):
    for format, kind in ("csr", "single"), ("bcoo", "ordinary"), ("coo", "huge"):
        compare_with_concrete(name, format, kind, with_tensors)


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_assembly(name):
    values = torch.tensor([1.0, 0, -2, 3], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda v: CONSTRUCTORS[name](v).toarray(), [values], fast_mode=True)


def test_softmax_and_logsumexp():
    x = torch.arange(6.0).reshape(2, 3)
    for ours, theirs in (softmax, torch.softmax), (logsumexp, torch.logsumexp):
        check(*(torch.func.jacrev(lambda x, f=f: f(x, 1))(x).numpy() for f in (ours, theirs)), rtol=1e-5)


def backward(function, *args):
    out = function(*(args := [x.requires_grad_() for x in args]))
    return lambda: torch.autograd.grad(out, args, retain_graph=True, materialize_grads=True)


def functional(function, *args):
    out, pull = torch.func.vjp(function, *args)
    return lambda: pull(torch.ones_like(out))


@pytest.mark.parametrize("forward", [backward, functional])
@pytest.mark.parametrize("format", ["csr", "bcoo"])
@pytest.mark.parametrize("name", CASES)
def test_patterns_may_change_between_the_passes(name, format, forward):
    P, Q, args = inputs(format)
    gradients = forward(loss_of(on_values(name, P, Q)[0]), *map(torch.tensor, args))
    expected = gradients()
    wreck(P, Q)
    for found, wanted in zip(gradients(), expected, strict=True):
        check(found, wanted.numpy())


@pytest.mark.parametrize("forward", [backward, functional])
def test_numpy_buffers_may_change_between_the_passes(forward):
    P, Q, (a, b, X) = inputs("csr")
    constant, scale = Q.with_data(b), np.array(2.0)

    def loss(a, x):
        A = P.with_data(a)
        return (constant @ (A @ x)).sum() + (A * scale @ X).sum() + (constant * (A @ X).sum()).sum()

    gradients = forward(loss, torch.from_numpy(a), torch.from_numpy(X[0]))
    expected = gradients()
    wreck(constant, a, X, scale)
    for found, wanted in zip(gradients(), expected, strict=True):
        check(found, wanted.numpy())


def test_an_edit_by_torch_between_the_passes_raises():
    A = spx.csr_array([[1.0, 2], [0, 3]]).with_data(torch.ones(3, requires_grad=True) * 2)
    y = A @ torch.ones(2, requires_grad=True)
    A *= 10
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("grad_enabled", [True, False])
def test_what_would_freeze_a_result_is_refused(grad_enabled):
    from torch.fx.experimental.proxy_tensor import make_fx

    A, x = spx.csr_array(np.float32([[1, 2], [0, 3]])), torch.ones(2)
    for function in lambda x: A @ x, lambda x: spx.asarray(x).data:
        module = type("Module", (torch.nn.Module,), {"forward": staticmethod(function)})()
        for record in (
            lambda f=function: torch.func.linearize(f, x),
            lambda f=function: make_fx(f)(x),
            lambda f=function: make_fx(f, tracing_mode="fake")(x),
            lambda f=function: torch.jit.trace(f, x),
            lambda m=module: torch.export.export(m, (x,), strict=False),
        ):
            with torch.set_grad_enabled(grad_enabled), pytest.raises(NotImplementedError, match="cannot record"):
                record()


@pytest.mark.filterwarnings("ignore")
def test_compile_and_checkpoint_follow_their_inputs():
    from torch.utils.checkpoint import checkpoint

    A = spx.csr_array([[1.0, 2], [0, 3]])

    def loss(values, x):
        return (spx.normalize(A.with_data(values.exp())) @ (A @ x)).sin().sum()

    for wrapped in torch.compile(loss, backend="aot_eager"), lambda *x: checkpoint(loss, *x, use_reentrant=False):
        for k in 1.0, 2.0:
            A.data *= k
            args = [torch.arange(k, k + n, dtype=torch.float64, requires_grad=True) for n in (3, 2)]
            for found, wanted in zip(*(torch.autograd.grad(f(*args), args) for f in (wrapped, loss)), strict=True):
                check(found, wanted.numpy(), rtol=1e-12)
