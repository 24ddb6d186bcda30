"""The multigrid cycle, as a preconditioner."""

from typing import NoReturn

import numpy as np
from numpy.linalg import LinAlgError
from scipy.sparse.linalg import LinearOperator

from ..._kernels import cpu
from .._direct._systems import MatrixLike, as_array, by_parts, system_of
from . import _tuning
from ._hierarchy import Level, Renumbering, hierarchy, renumbered


class Multigrid(LinearOperator):
    """What `amg` returns. It never changes, and threads may share it."""

    def __init__(self, levels: list[Level], dtype: np.dtype, hermitian: bool, renumbering: Renumbering | None) -> None:
        super().__init__(dtype, (levels[0].unknowns,) * 2)
        self._levels, self._hermitian, self._working = levels, hermitian, np.promote_types(dtype, np.float64)
        self._renumbering = renumbering

    def __repr__(self) -> str:
        levels = self._levels
        complexity = sum(level.entries for level in levels) / max(levels[0].entries, 1)
        rows = [f"{number:5}{level.unknowns:12,}{level.entries:14,}" for number, level in enumerate(levels)]
        title = f"Multigrid preconditioner of dtype {self.dtype}, with {complexity:.2f} times the entries of its matrix"
        return "\n".join([title, "level    unknowns       entries", *rows])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a multigrid preconditioner cannot be pickled: pickle its matrix, and call amg again")

    def __deepcopy__(self, memo: object) -> "Multigrid":
        return self

    def _cycle(self, depth: int, b: np.ndarray) -> np.ndarray:
        """Smooth, correct from the next level, and smooth again, starting from zero."""
        level = self._levels[depth]
        if level.smoother is None:
            return level.inverse @ b
        residual, state = level.smoother.before(b)
        if level.restriction is None or level.interpolation is None:
            return level.smoother.after(state, np.zeros_like(b))
        coarse_side = cpu.spmm(level.restriction, residual, b.dtype)
        correction = self._cycle(depth + 1, coarse_side)
        if (coarse := self._levels[depth + 1].matrix) is not None:
            correction += self._cycle(depth + 1, coarse_side - cpu.spmm(coarse, correction, b.dtype))
        return level.smoother.after(state, cpu.spmm(level.interpolation, correction, b.dtype, residual))

    def _vector(self, b: np.ndarray) -> np.ndarray:
        if self._renumbering is None:
            return self._cycle(0, b)
        return self._cycle(0, b.take(self._renumbering.order)).take(self._renumbering.numbers)

    def _columns(self, B: np.ndarray) -> np.ndarray:
        if B.shape[1] == 1:
            return self._vector(B[:, 0])[:, None]
        X = np.empty_like(B)
        for b, x in zip(B.T, X.T, strict=True):
            x[:] = self._vector(b)
        return X

    def _matmat(self, B: np.ndarray) -> np.ndarray:
        X = by_parts(self._columns, np.asarray(B), self._working)
        return X.astype(np.promote_types(self.dtype, B.dtype), copy=False)

    def _adjoint(self) -> "Multigrid":
        if not self._hermitian:
            raise NotImplementedError(
                "the multigrid cycle of an unsymmetric matrix has no adjoint: use amg(A.conj().T)"
            )
        return self


def amg(A: MatrixLike) -> Multigrid:
    """Return an algebraic multigrid preconditioner for a diffusion problem, a graph Laplacian or the like.

    With it, the number of iterations hardly grows with the size of the problem. The method is smoothed aggregation. It
    suits matrices with one unknown to a node, whose rows nearly sum to zero. The coefficients may jump or be
    anisotropic, there may be convection, and a Laplacian may be singular.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        The preconditioner does not see later changes to it.

    Returns
    -------
    scipy.sparse.linalg.LinearOperator
        It approximates the inverse of `A`, for ``M=`` in `cg` if `A` is symmetric and definite, and otherwise in
        `bicgstab` or `gmres`. scipy's solvers take it too. Its repr shows the levels.

    Raises
    ------
    numpy.linalg.LinAlgError
        If an entry is not finite, or a row with nonzeros has none on the diagonal.

    Examples
    --------
    >>> import numpy as np, spx
    >>> T = spx.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(100, 100))
    >>> A, b = spx.kronsum(T, T, format="csr"), np.ones(10_000)
    >>> x, info = spx.linalg.cg(A, b, M=spx.linalg.amg(A), rtol=1e-8, maxiter=15)
    >>> info
    0
    """
    system = system_of(A, "amg", _tuning.NEARLY_SYMMETRIC).by_rows(_tuning.NEARLY_SYMMETRIC)
    if not system.survey.finite:
        raise LinAlgError("the matrix holds NaN or an infinity")
    if not system.survey.full_diagonal:
        array = as_array(system.matrix)
        if (rows := np.flatnonzero((array.diagonal() == 0) & (array.count_nonzero(axis=1) > 0))).size:
            raise LinAlgError(f"amg needs a nonzero diagonal, but row {rows[0]} has a zero there")
    matrix, renumbering = renumbered(system.matrix) or (system.matrix, None)
    hermitian = system.survey.asymmetry <= _tuning.NEARLY_SYMMETRIC
    return Multigrid(hierarchy(matrix, hermitian, system.dtype), system.dtype, hermitian, renumbering)
