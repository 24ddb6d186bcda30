"""scikit-fem: Poisson with condense and enforce, eigenvalues, and heat flow with reassembly at each step."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg
from skfem import Basis, BilinearForm, DiscreteField, ElementTriP1, MeshTri, condense, enforce, solve
from skfem.assembly.form.form import FormExtraParams
from skfem.helpers import dot, grad
from skfem.models.poisson import laplace, mass, unit_load

basis = Basis(MeshTri().refined(8), ElementTriP1())
K, M, f = laplace.assemble(basis), mass.assemble(basis), unit_load.assemble(basis)
D = basis.get_dofs()
u = solve(*condense(K, f, D=D))
v = solve(*enforce(K, f, D=D))
Ki, Mi = condense(K, M, D=D, expand=False)
values = linalg.eigsh(Ki, 6, Mi, sigma=0, v0=np.ones(Ki.shape[0]), return_eigenvectors=False)


@BilinearForm
def conduction(u: DiscreteField, v: DiscreteField, w: FormExtraParams) -> np.ndarray:
    return (1 + w.t**2) * dot(grad(u), grad(v))


t = 10 * u
for _step in range(12):
    A = M + 1e-3 * conduction.assemble(basis, t=basis.interpolate(t))
    Ai, b, _, inner = condense(A, M @ t, D=D)
    t[inner], info = linalg.cg(Ai, b, x0=t[inner], M=sparse.diags(1 / Ai.diagonal()), rtol=1e-8)
    assert info == 0

print(f"fem n={K.shape[0]} u={u.max():.8e} v={v.max():.8e} eig={values.sum():.8e} heat={t.sum():.6e}")
