import numpy as np
import pytest
from matrices import definite, poisson

import spx
from spx import autodiff
from spx.linalg import cholesky

from support import check

RNG = np.random.default_rng(0)


def family(format, dtype=float, n=14):
    """Hermitian matrices as a function of free values, and some values."""
    pattern = spx.csr_array(definite(n, RNG, dtype)).asformat(format)

    def matrix(values):
        B = pattern.with_data(values)
        return (B + B.T.conj()).asformat(format)

    return matrix, pattern.data.copy()


@pytest.mark.filterwarnings("ignore:the second derivative of logdet")
@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_a_gaussian_likelihood_to_second_order(format, dtype):
    (matrix, values), b = family(format, dtype), RNG.random(14)

    def energy(values, b):
        F = cholesky(matrix(values))
        return (b * F.solve(b)).sum().real - F.logdet()

    assert autodiff.value_and_grad(energy)(values, b)[0] == pytest.approx(energy(values, b), rel=1e-13)
    autodiff.check_grads(energy, (values, b), order=2)


@pytest.mark.parametrize("A", [poisson(9, 8, 7), definite(500, RNG, complex)], ids=["cube", "complex"])
def test_the_gradient_of_logdet_is_the_inverse_on_the_pattern(A, threads):
    A = spx.csr_array(A)
    expected = np.linalg.inv(A.toarray()).T[A.tocoo().coords]
    tangent = RNG.random(A.nnz).astype(A.dtype)
    for factorise in cholesky, cholesky(A).refactor:
        _, change = autodiff.jvp(lambda values, f=factorise: f(A.with_data(values)).logdet(), (A.data,), (tangent,))
        assert change == pytest.approx((expected @ tangent).real, rel=1e-11)


def test_a_plain_factor_solves_for_a_traced_side():
    matrix, values = family("csr", complex)
    F, B = cholesky(matrix(values)), RNG.random((14, 3))
    autodiff.check_grads(F.solve, (B,), order=2)
    check(autodiff.vmap(F.solve)(B.T).T, F.solve(B), rtol=1e-12)


def test_a_batch_of_matrices():
    matrix, values = family("csr")
    slope = autodiff.grad(lambda values: cholesky(matrix(values)).logdet())
    check(autodiff.vmap(slope)(np.stack([values, 2 * values])), np.outer([1, 0.5], slope(values)), rtol=1e-12)


def test_torch_and_jax_give_the_same_gradient():
    matrix, values = family("csr")

    def energy(values):
        F = cholesky(matrix(values))
        return F.solve(np.ones(14)).sum() - F.logdet()

    expected = autodiff.grad(energy)(values)
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    pytest.importorskip("spx.autodiff.torch"), pytest.importorskip("spx.autodiff.jax")
    check(torch.func.grad(energy)(torch.tensor(values)).numpy(), expected, rtol=1e-10)
    np.testing.assert_allclose(jax.jit(jax.grad(energy))(values), expected, atol=1e-5)
