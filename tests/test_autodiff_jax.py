import numpy as np
import pytest

import spx
from spx.autodiff import grad

from differentiable import CASES, inputs, loss_of, on_values
from support import check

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
