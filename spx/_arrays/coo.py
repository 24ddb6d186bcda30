"""COO."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._kernels import Buffer, Matrix, backend
from .._ops.core import convert
from .._ops.core.axes import Axis, Shape
from .._ops.core.canonical import check_bounds, coalesced, order_of
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse, new_tuple, one_row, stored
from .._ops.elementwise.binary import classify
from .._ops.matmul import contract
from .arguments import empty_indices, is_shape, read_dense, read_indices, read_shape, read_values
from .base import Layout, ScipySparse, adopt, from_cupyx, own
from .mixins.native import Native
from .mixins.numpy_dispatch import FUNCTIONS
from .mixins.operators import ArraySemantics
from .mixins.order import CoordinateOrder


def _view(A: Sparse) -> Matrix:
    shape, coords, data = A._shape, A.coords, A.data
    if len(coords) != len(shape):
        raise ValueError(f"mismatching number of index arrays for shape; got {len(coords)}, expected {len(shape)}")
    if len(shape) == 2:
        return new_tuple(Matrix, (None, *coords, data, *shape))
    return one_row(coords[0], data, shape[0])


def _build(M: Matrix, ndim: int) -> dict[str, object]:
    return {"data": M.data, "coords": (M.rows, M.cols)[-ndim:], "has_canonical_format": False}


def _coalesce(A: Sparse) -> Sparse:
    merged = coalesced(A)
    result = convert.with_values(A, A.data, copy=False) if merged is A else merged
    result.has_canonical_format = True
    return result


COO = Format("coo", ("data", "coords"), order_of, range(1, 65), view=_view, build=_build)


class Coordinate(Native, CoordinateOrder):
    _form = COO

    def __init__(
        self,
        arg1: ScipySparse,
        shape: Sequence[int] | None = None,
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
            self._become(convert.cast_in_order(source, dtype))
            self.has_canonical_format = copy and arg1.format == "coo" and arg1.has_canonical_format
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
        if self._is_matrix and isinstance(arg1, tuple):
            self._narrow_indices()
        if len(self.shape) > 2:  # as in scipy
            self.coords = tuple(indices.astype(np.int64, copy=False) for indices in self.coords)

    _construct = __init__  # scipy checks the coordinates too

    def _init_from_triplets(
        self, arg1: tuple[Buffer, ...], shape: Shape | None, dtype: np.dtype | None, copy: bool
    ) -> None:
        if len(arg1) != 2 or not np.iterable(arg1[1]):
            raise TypeError("invalid input format: expected (data, coords)")
        data = read_values(arg1[0], dtype, copy)
        coords = read_indices(list(arg1[1]), shape or (), copy, data, self._is_matrix)
        if shape is None:
            if any(indices.size == 0 for indices in coords):
                raise ValueError("cannot infer dimensions from zero sized index arrays")
            shape = read_shape(self, [max(int(indices.max()) + 1, 0) for indices in coords])
        self._start(shape, coords=tuple(coords), data=data, has_canonical_format=False)
        self._check_coords()

    def _check_coords(self) -> None:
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

    def _merge(self) -> None:
        twin = self._snapshot()
        merged = coalesced(twin)
        if merged is twin and not twin.has_canonical_format:
            merged = convert.copy(twin)  # as in scipy: programs rely on having their own values afterwards
        if merged is not twin:
            self._become(merged)
        self.has_canonical_format = True

    def coalesce(self) -> Sparse:
        """Return this array with its entries in C order and its duplicates added up.

        Returns
        -------
        coo_array
            With `unique_indices` and `indices_sorted` both true. It shares this array's buffers if
            they needed no change.

        Examples
        --------
        >>> import spx
        >>> spx.coo_array(([1, 2, 4], ([1, 0, 1], [0, 0, 0]))).coalesce().data
        array([2, 5])
        """
        return self._apply(_coalesce)

    def squeeze(self, axis: Axis = None) -> Result:
        """Drop axes of length 1, as `numpy.squeeze` does.

        Parameters
        ----------
        axis : int or tuple of int, optional
            Which to drop; all of length 1 by default.

        Returns
        -------
        coo_array or scalar

        Examples
        --------
        >>> import spx
        >>> spx.coo_array([[1, 0, 2]]).squeeze().shape
        (3,)
        """
        return FUNCTIONS["squeeze"](self, axis)

    def dot(self, other: object) -> Result:
        """Return the dot product, as `numpy.dot` defines it for any numbers of axes.

        Parameters
        ----------
        other : scalar, array_like or sparse array

        Returns
        -------
        sparse array, ndarray or scalar
            Sparse if `other` is sparse or a scalar.

        Examples
        --------
        >>> import spx
        >>> spx.coo_array([[1, 0], [2, 3]]).dot([1, 1])
        array([1, 5])
        """
        kind, operand = classify(self, own(other) if scipy.sparse.issparse(other) else other)
        if kind is None:
            raise TypeError(f"dot argument not supported type: '{type(other)}'")
        if kind == "scalar":
            return self * operand
        if max(self.ndim, operand.ndim) <= 2 and self.shape[-1] == operand.shape[0]:
            return self @ other
        return self._apply(contract.dot, operand)

    def tensordot(self, other: object, axes: int | Sequence[Sequence[int]] = 2) -> Result:
        """Sum the products of elements over pairs of axes, as `numpy.tensordot` does.

        Parameters
        ----------
        other : array_like or sparse array
        axes : int or pair of sequences of int, default 2
            The axes of this array and of `other` to sum over. A number means so many last and first ones.

        Returns
        -------
        coo_array, ndarray or scalar
            Sparse if `other` is.

        Examples
        --------
        >>> import spx
        >>> spx.coo_array([[1, 0], [2, 3]]).tensordot([10, 1], axes=([0], [0]))
        array([12,  3])
        """
        kind, operand = classify(self, own(other) if scipy.sparse.issparse(other) else other)
        if kind is None:
            raise TypeError(f"tensordot arg not supported type: '{type(other)}'")
        return self._apply(
            contract.tensordot, np.asarray(operand, like=self.data) if kind == "scalar" else operand, axes
        )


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

    Attributes
    ----------
    data : ndarray
        The stored values, in any order.
    coords : tuple of ndarray
        For each axis, the index of each value. In two dimensions they are also `row` and `col`.

    Examples
    --------
    >>> import spx
    >>> rows, columns = [0, 1, 1], [2, 0, 0]
    >>> spx.coo_array(([5, 1, 2], (rows, columns)), shape=(2, 3)).toarray()
    array([[0, 0, 5],
           [3, 0, 0]])
    """
