"""BoomerAMG through PETSc, in whichever Python has petsc4py: `python hypre.py SYSTEM.npz`.

For each line that it reads, it sets up the preconditioner, solves, and writes the solution's bytes.
"""

import sys

import numpy as np
from petsc4py import PETSc


def main() -> None:
    given = np.load(sys.argv[1])
    n, symmetric = len(given["b"]), bool(given["symmetric"])
    A = PETSc.Mat().createAIJ((n, n), csr=(given["indptr"], given["indices"], given["data"]))
    x, b = A.createVecs()
    b.array[:] = given["b"]
    # hypre's own defaults, which are quicker than PETSc's, and one aggressive level for wide stencils.
    options = {"coarsen_type": "HMIS", "interp_type": "ext+i", "P_max": 4, "agg_nl": int(len(given["data"]) > 6 * n)}
    for name, value in options.items():
        PETSc.Options()[f"pc_hypre_boomeramg_{name}"] = value
    for _ in sys.stdin:
        solver = PETSc.KSP().create()
        solver.setOperators(A)
        solver.setType("cg" if symmetric else "bcgs")
        solver.getPC().setType("hypre")
        solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
        solver.setTolerances(rtol=1e-8)
        solver.setFromOptions()
        solver.solve(b, x)
        solver.destroy()
        sys.stdout.buffer.write(x.array.tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
