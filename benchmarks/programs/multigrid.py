"""pyamg: smoothed aggregation and classical multigrid on diffusion problems, as preconditioners for cg."""

import numpy as np
import pyamg
from scipy.sparse.linalg import cg

np.random.seed(0)  # noqa: NPY002 - pyamg draws from the global generator
rotated = pyamg.gallery.diffusion_stencil_2d(epsilon=0.05, theta=np.pi / 6, type="FE")
problems = [
    (pyamg.gallery.poisson((60, 60, 60), format="csr"), pyamg.smoothed_aggregation_solver),
    (pyamg.gallery.stencil_grid(rotated, (500, 500), format="csr"), pyamg.ruge_stuben_solver),
]
totals = []
for A, set_up in problems:
    x, info = cg(A, np.ones(A.shape[0]), M=set_up(A).aspreconditioner(), rtol=1e-9)
    assert info == 0
    totals.append(f"{x.sum():.5e}")

print("multigrid", *totals)
