"""COO."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._kernels import Buffer, Matrix, backend
from .._ops.core import convert
from .._ops.core.canonical import check_bounds, coalesced, order_of
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Sparse, new_tuple, one_row, stored
from .._ops.elementwise.binary import classify
from .._ops.matmul import contract
from .arguments import empty_indices, is_shape, read_dense, read_indices, read_shape, read_values
from .base import CoordinateFlags, Layout, adopt, from_cupyx
from .mixins.native import Native
from .mixins.operators import ArraySemantics


def _view(A: Sparse) -> Matrix:
    shape, coords = A._shape, A.coords
    if len(coords) != len(shape):
        raise ValueError(f"mismatching number of index arrays for shape; got {len(coords)}, expected {len(shape)}")
    if len(shape) == 2:
        return new_tuple(Matrix, (None, *coords, A.data, *shape))
    return one_row(coords[0], A.data, shape[0])


def _build(M: Matrix, ndim: int) -> dict[str, Buffer | tuple[Buffer, ...]]:
    return {"data": M.data, "coords": (M.rows, M.cols)[-ndim:]}


COO = Format("coo", ("data", "coords"), order_of, range(1, 65), view=_view, build=_build)


class Coordinate(Native, CoordinateFlags, Layout):
    _form = COO

    def __init__(
        self: Any,
        arg1: Any,
        shape: Any = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        dtype = None if dtype is None else supported(dtype)
        shape = None if shape is None else read_shape(self, shape)
        arg1 = from_cupyx(arg1)
        if scipy.sparse.issparse(arg1):
            source = adopt(arg1).tocoo(copy=copy)
            read_shape(self, source.shape)
            self._become(source if dtype is None else source.astype(dtype, copy=False))
            if not copy:  # whoever else holds the buffers may reorder them
                self.has_canonical_format = False
            if not isinstance(arg1, Layout):
                self._check_coords()
        elif not isinstance(arg1, tuple):
            dense = read_dense(self, arg1, dtype)
            if shape not in (None, read_shape(self, dense.shape)):
                raise ValueError(f"inconsistent shapes: {shape} != {dense.shape}")
            coords, data = convert.dense_to_coords(dense)
            self._start(dense.shape, coords=coords, data=read_values(data, dtype, False))
            self.has_canonical_format = True
        elif is_shape(arg1):
            shape = read_shape(self, arg1)
            self._start(shape, coords=tuple(empty_indices(0, shape) for _ in shape), data=np.zeros(0, dtype))
            self.has_canonical_format = True
        else:
            self._init_from_triplets(arg1, shape, dtype, copy)
        self._start(self.shape, maxprint)
        if self._is_matrix:
            self._narrow_indices()
        elif len(self.shape) > 2:  # as in scipy
            self.coords = tuple(indices.astype(np.int64, copy=False) for indices in self.coords)

    def _init_from_triplets(self: Any, arg1: tuple[Any, ...], shape: Any, dtype: np.dtype | None, copy: bool) -> None:
        if len(arg1) != 2 or not np.iterable(arg1[1]):
            raise TypeError("invalid input format: expected (data, coords)")
        data = read_values(arg1[0], dtype, copy)
        coords = read_indices(list(arg1[1]), shape or (), copy, data)
        if shape is None:
            if any(indices.size == 0 for indices in coords):
                raise ValueError("cannot infer dimensions from zero sized index arrays")
            shape = read_shape(self, [max(int(indices.max()) + 1, 0) for indices in coords])
        self._start(shape, coords=tuple(coords), data=data)
        self._check_coords()

    def _check_coords(self: Any) -> None:
        if len(self.coords) != len(self.shape):
            raise ValueError(
                f"mismatching number of index arrays for shape; got {len(self.coords)}, expected {len(self.shape)}"
            )
        if any(buffer.ndim != 1 for buffer in (self.data, *self.coords)):
            raise ValueError("coordinates and data arrays must be 1-D")
        if any(len(indices) != len(self.data) for indices in self.coords):
            raise ValueError("all index and data arrays must have the same length")
        try:
            backend(self.data).order(stored(self)) if self.ndim == 2 else check_bounds(self.coords, self.shape)
        except ValueError:
            for axis, (indices, length) in enumerate(zip(self.coords, self.shape, strict=True)):
                if indices.max() >= length:
                    raise ValueError(f"axis {axis} index {indices.max()} exceeds matrix dimension {length}") from None
                if indices.min() < 0:
                    raise ValueError(f"negative axis {axis} index: {indices.min()}") from None
            raise

    def copy(self: Any) -> Any:
        result = convert.copy(self)
        result.unique_indices, result.indices_sorted = self.unique_indices, self.indices_sorted
        return result

    def coalesce(self: Any) -> Any:
        """Return this array with its entries in C order and its duplicates added up.

        Returns
        -------
        coo_array
            With `unique_indices` and `indices_sorted` both true. It shares this array's buffers if
            they needed no change.
        """
        result = coalesced(self)
        result = self.with_data(self.data) if result is self else result
        result.has_canonical_format = True
        return result

    def dot(self: Any, other: Any) -> Any:
        kind, operand = classify(self, other)
        if kind is None:
            raise TypeError(f"dot argument not supported type: '{type(other)}'")
        if kind == "scalar":
            return self * operand
        if max(self.ndim, operand.ndim) <= 2 and self.shape[-1] == operand.shape[0]:
            return self @ other
        return contract.dot(self, operand)

    def tensordot(self: Any, other: Any, axes: Any = 2) -> Any:
        kind, operand = classify(self, other)
        if kind is None:
            raise TypeError(f"tensordot arg not supported type: '{type(other)}'")
        return contract.tensordot(self, np.asarray(operand, like=self.data) if kind == "scalar" else operand, axes)


class coo_array(ArraySemantics, Coordinate, scipy.sparse.coo_array):
    """An n-D sparse array of coordinates and values: `scipy.sparse.coo_array` on spx's kernels.

    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array; a sparse array of any format; a shape; or ``(data, coords)``, with one index
        array for each axis. Indices are checked, and duplicates add up.
    shape : tuple of int, optional
        Inferred by default.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    maxprint : int, optional
        How many entries ``str`` shows.
    """

    __module__ = "spx"
