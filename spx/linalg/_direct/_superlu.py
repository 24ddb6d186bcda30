"""scipy's SuperLU, kept away from the inputs on which it crashes or hangs."""

import math
import sys
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import SuperLU

from ..._arrays.scipy_internals import gstrf
from ..._kernels.groups.graphs import graphs
from ._systems import Inverse, MatrixLike, System, by_parts

Options = Mapping[str, object]
SINGULAR = "Factor is exactly singular"
_WIDEST_PANEL = 20  # SuperLU counts panels and relaxed supernodes by width, in an array of this length
_SPARE_ENTRIES = 16


def _has_a_pivot_for_each_column(system: System) -> bool:
    """SuperLU reads past its arrays when a column has no stored entry left to be its pivot."""
    if system.survey.full_diagonal:
        return True
    return graphs(system.matrix.data).maximum_matching(system.matrix)[0].min() >= 0


def _safe(given: Options) -> dict[str, Any]:
    """The options, each moved to the nearest value that SuperLU survives."""
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if not options:
        return options
    options.pop("Fact", None)  # any but the default reads earlier factors, which scipy cannot pass
    for name in options.keys() & {"PanelSize", "Relax"}:
        options[name] = min(max(options[name], 1), _WIDEST_PANEL)
    if "ILU_DropTol" in options:
        options["ILU_DropTol"] = max(options["ILU_DropTol"], sys.float_info.min)
    if "ILU_FillFactor" in options:
        if not 0 < options["ILU_FillFactor"] < math.inf:
            raise ValueError(f"fill_factor must be positive and finite, not {options['ILU_FillFactor']}")
        options["ILU_FillFactor"] = max(options["ILU_FillFactor"], 1.0)
    return options


def superlu(system: System, dtype: np.dtype, options: Options, incomplete: bool = False) -> SuperLU:
    """The factors of the matrix whose columns are the rows of `system.matrix`. RuntimeError if it is singular."""
    if not _has_a_pivot_for_each_column(system):
        raise RuntimeError(SINGULAR)
    matrix, options = system.matrix, _safe(options)
    values, rows = matrix.data.astype(dtype, copy=False), matrix.cols
    if incomplete:
        # SuperLU sizes the factor by the buffers' length times the fill factor, and loops for ever if that is tiny.
        values, rows = (np.concatenate([buffer, np.zeros(_SPARE_ENTRIES, buffer.dtype)]) for buffer in (values, rows))
    try:
        return gstrf(
            matrix.n, len(rows), values, rows, matrix.indptr,
            csc_construct_func=scipy.sparse.csc_array, ilu=incomplete, options=options,
        )  # fmt: skip
    except (RuntimeError, SystemError) as error:
        # When the bytes that it lacked overflow an int, SuperLU reports an invalid argument.
        if "alloc" in str(error).lower() or "invalid arguments" in str(error):
            raise MemoryError("there is no room for SuperLU's factors") from error
        raise


def lu_inverse(system: System, dtype: np.dtype, options: Options) -> Inverse:
    factors = superlu(system, dtype, options)

    def inverse(B: np.ndarray, transposed: bool) -> np.ndarray:
        trans = "N" if transposed != system.by_columns else "T"
        return by_parts(lambda part: factors.solve(part, trans), B, dtype)

    return inverse


class LU:
    """scipy's `SuperLU` object, whose real factors also solve for a complex right side.

    That class cannot be derived from, so this one stands in for it, in `isinstance` too. `convert` turns L and U
    into the class of another library.
    """

    __slots__ = "_convert", "_dtype", "_factors"

    def __init__(self, factors: SuperLU, dtype: np.dtype, convert: Callable[[MatrixLike], MatrixLike] | None) -> None:
        self._factors, self._dtype, self._convert = factors, dtype, convert

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return SuperLU

    def __getattr__(self, name: str) -> object:
        found = getattr(self._factors, name)
        if name in ("perm_r", "perm_c"):  # as scipy's, a view that keeps this object alive
            return np.asarray(SimpleNamespace(__array_interface__=found.__array_interface__, owner=self))
        return self._convert(found) if name in ("L", "U") and self._convert else found

    def __dir__(self) -> list[str]:
        return dir(self._factors)

    def __deepcopy__(self, memo: object) -> "LU":
        """A deep copy of scipy's `solve` method is the method itself, and so must work for this one."""
        return self

    def __reduce_ex__(self, protocol: object) -> str:
        raise TypeError("cannot pickle 'SuperLU' object")

    def solve(self, rhs: np.ndarray, trans: str = "N") -> np.ndarray:
        """Solve ``A @ x = rhs``, or with `trans` "T" or "H" the transposed or conjugate transposed system."""
        try:
            return self._factors.solve(rhs, trans)
        except TypeError:
            rhs = np.asarray(rhs)
            if rhs.dtype.kind not in "biufc" or rhs.shape[:1] != self._factors.shape[:1]:
                raise
        B = rhs[:, None] if rhs.ndim == 1 else rhs
        return by_parts(lambda part: self._factors.solve(part, trans), B, self._dtype).reshape(rhs.shape)
