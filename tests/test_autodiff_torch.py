import numpy as np
import pytest

import spx
from spx.autodiff import Primitive, grad, namespace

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
