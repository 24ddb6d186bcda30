"""What the accelerator replaces, and with what. Every private name of scipy's that it touches is here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import scipy

from .._arrays.base import Layout
from .._arrays.mixins.ufunc_methods import ZERO_KEEPING_UFUNCS
from .._kernels import backend
from .._kernels.tuning import ACCELERATED_SCAN_ENTRIES
from .._ops.core.operand import Result
from . import gates
from .views import hand_back

_COMPRESSED = "csr", "csc"
_NATIVE = *_COMPRESSED, "coo"
_ORDERED = *_NATIVE, "bsr"
_BUFFERED = *_ORDERED, "dia"


class Route(NamedTuple):
    """How one method of scipy's classes is served."""

    gate: Callable[..., gates.Refusal]
    serve: str | Callable[..., Result] = ""
    """The name of spx's method, if it is not the same; or a function of spx's view and the arguments."""
    formats: tuple[str, ...] = _NATIVE
    least_entries: int = 1
    """An array that stores fewer is left to scipy."""
    unless_flagged: bool = False
    """Whether scipy's method has nothing to do on an array that is flagged as canonical."""
    for_subclasses: bool = False
    """Whether scipy's method only reads the buffers and gives a dense result, so that it calls no override."""


_EXTREMES: dict[np.ufunc, str] = {np.maximum: "max", np.minimum: "min", np.fmax: "nanmax", np.fmin: "nanmin"}


def _in_place(name: str) -> Callable[[Layout], None]:
    """spx's method, with its result written into the old buffers, as scipy does: a transpose sees the change."""

    def serve(A: Layout) -> None:
        old = [getattr(A, buffer) for buffer in A._form.buffers]
        getattr(A, name)()
        new = [getattr(A, buffer) for buffer in A._form.buffers]
        pairs = list(zip(old, new, strict=True))
        if "indptr" not in A._form.buffers or new[0] is old[0]:
            return
        if all(room.flags.writeable and room.dtype == contents.dtype for room, contents in pairs):
            for room, contents in pairs:
                backend(room).copy_into(room[: len(contents)], contents)
            if len(new[0]) >= len(old[0]) // 2:  # scipy lets go of buffers that are more than half empty
                filled = [room if len(room) == len(contents) else room[: len(contents)] for room, contents in pairs]
                A.__dict__.update(zip(A._form.buffers, filled, strict=True))

    return serve


def _merged_data(A: Layout) -> np.ndarray:
    A._tidy()
    if not A.has_canonical_format:  # the program has the values in hand, and expects them to be sorted where they are
        _in_place("sum_duplicates")(A)
    return A.data


def _extreme_along(A: Layout, axis: int, min_or_max: np.ufunc, explicit: bool) -> Result:
    return getattr(A, _EXTREMES[min_or_max])(axis, explicit=explicit)


def _rows(A: Layout) -> Iterator[Result]:
    return map(hand_back, A)


METHODS = {
    "__matmul__": Route(gates.product, formats=_BUFFERED),
    "__rmatmul__": Route(gates.reflected_product, formats=_BUFFERED),
    "__mul__": Route(gates.star, formats=_BUFFERED),
    "__rmul__": Route(gates.reflected_star, formats=_BUFFERED),
    "multiply": Route(gates.scaling, formats=_BUFFERED),
    "__truediv__": Route(gates.quotient, formats=_BUFFERED),
    **dict.fromkeys(["__add__", "__sub__"], Route(gates.addition, formats=_BUFFERED)),
    **dict.fromkeys(["__radd__", "__rsub__"], Route(gates.reflected_addition)),
    **dict.fromkeys(["__lt__", "__gt__", "__ne__", "maximum", "minimum"], Route(gates.comparison)),
    **dict.fromkeys(["__eq__", "__le__", "__ge__"], Route(gates.comparison_with_a_number)),
    **dict.fromkeys(
        ["__neg__", "__abs__", *(ufunc.__name__ for ufunc in ZERO_KEEPING_UFUNCS)],
        Route(gates.always, formats=_BUFFERED),
    ),
    "power": Route(gates.power, formats=_BUFFERED),
    **dict.fromkeys(["sum", "mean"], Route(gates.total, formats=_BUFFERED)),
    **dict.fromkeys(["argmax", "argmin"], Route(gates.position)),
    "count_nonzero": Route(gates.count, least_entries=ACCELERATED_SCAN_ENTRIES),
    "diagonal": Route(gates.one_number, formats=_ORDERED, least_entries=ACCELERATED_SCAN_ENTRIES),
    "copy": Route(gates.always, formats=_BUFFERED),
    "nonzero": Route(gates.always),
    "tocsr": Route(gates.conversion, formats=("csc", "coo", "bsr", "dia")),
    "tocsc": Route(gates.conversion, formats=("csr", "coo")),
    "tocoo": Route(gates.conversion, formats=(*_COMPRESSED, "bsr")),
    "tobsr": Route(gates.blocking),
    "todia": Route(gates.conversion),
    "astype": Route(gates.cast, formats=_BUFFERED),
    "toarray": Route(gates.dense_copy, formats=_BUFFERED),
    "transpose": Route(gates.transposition, formats=_BUFFERED),
    "reshape": Route(gates.reshaping),
    "__getitem__": Route(gates.selection),
    "__setitem__": Route(gates.assignment, formats=_COMPRESSED),
    "setdiag": Route(gates.diagonal_assignment),
    "__iter__": Route(gates.always, _rows, _COMPRESSED),
    "sum_duplicates": Route(gates.merging, _in_place("sum_duplicates"), _ORDERED, unless_flagged=True),
    "sort_indices": Route(gates.sorting, _in_place("sort_indices"), (*_COMPRESSED, "bsr"), unless_flagged=True),
    "sorted_indices": Route(gates.always, formats=_COMPRESSED),
    "eliminate_zeros": Route(gates.always, _in_place("eliminate_zeros"), _ORDERED),
    # Over all axes scipy's extremes are one call of NumPy's, which needs only the merging done for it.
    "_deduped_data": Route(gates.merging, _merged_data, _ORDERED, unless_flagged=True),
    "_min_or_max_axis": Route(gates.extreme, _extreme_along),
    # scipy calls these after it converts another format to CSR, and for a list or a numpy.matrix.
    "_matmul_sparse": Route(gates.product, "__matmul__", _COMPRESSED),
    "_matmul_vector": Route(gates.product, "__matmul__", _COMPRESSED, for_subclasses=True),
    "_matmul_multivector": Route(gates.product, "__matmul__", _COMPRESSED, for_subclasses=True),
    "_add_sparse": Route(gates.addition, "__add__", _COMPRESSED),
    "_sub_sparse": Route(gates.addition, "__sub__", _COMPRESSED),
    "_multiply_2d_with_broadcasting": Route(gates.scaling, "multiply", _COMPRESSED),
}

CONSTRUCTION_FUNCTIONS: dict[str, Callable[..., gates.Refusal]] = {
    **dict.fromkeys(["hstack", "vstack", "bmat", "block_diag"], gates.blocks),
    "block_array": gates.rows_of_blocks,
    **dict.fromkeys(["kron", "kronsum"], gates.factors),
    **dict.fromkeys(["tril", "triu"], gates.triangle),
    "find": gates.one_array,
    "load_npz": gates.loading,
    "save_npz": gates.saving,
}
"""The rest of scipy's, such as `diags_array`, spend their time in constructors and conversions."""

ALGORITHM_PACKAGES = "scipy.sparse.linalg", "scipy.sparse.csgraph"
NOT_ALGORITHMS = frozenset(["aslinearoperator", "matrix_power", "norm", "use_solver"])
"""These do no work of their own, or only call methods."""
CHANGED_IN_SCIPY = frozenset(() if scipy.__version__.startswith("1.") else ["factorized", "gmres", "spsolve"])
"""scipy 2.0 gave these other parameters, defaults or results. spx's keep the earlier ones, and so cannot stand in."""
