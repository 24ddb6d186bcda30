"""The functions of ``jax.experimental.sparse`` for BCOO, with JAX's signatures.

Arguments that only guide XLA (`precision`, shardings, hints on indices) are accepted and have no effect.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import issparse

from .._arrays.arguments import read_values
from .._arrays.bcoo import OnInefficient, SparseEfficiencyError, SparseLike, bcoo_array
from .._kernels import Buffer
from .._ops.bcoo import elementwise, layout, order, primitives, windows
from .._ops.bcoo import shape as moves
from .._ops.bcoo.windows import ConvolutionAxes, GatherAxes, Padding
from .._ops.core.axes import Shape, as_axes, as_shape
from .._ops.core.dispatch import overridable
from .._ops.core.dtypes import promote
from .._ops.core.operand import Result, Sparse
from .._ops.matmul import contract
from .._ops.matmul.axes import DimensionNumbers, read_dimension_numbers

__all__ = [
    "SparseEfficiencyError", "bcoo_broadcast_in_dim", "bcoo_concatenate", "bcoo_conv_general_dilated",
    "bcoo_dot_general", "bcoo_dot_general_sampled", "bcoo_dynamic_slice", "bcoo_extract", "bcoo_fromdense",
    "bcoo_gather", "bcoo_multiply_dense", "bcoo_multiply_sparse", "bcoo_reduce_sum", "bcoo_reshape", "bcoo_rev",
    "bcoo_slice", "bcoo_sort_indices", "bcoo_squeeze", "bcoo_sum_duplicates", "bcoo_todense", "bcoo_transpose",
    "bcoo_update_layout",
]  # fmt: skip


def _sparse(given: SparseLike) -> bcoo_array:
    if isinstance(given, bcoo_array):
        return given
    if not (issparse(given) or hasattr(given, "n_batch")):
        raise TypeError(f"expected a sparse array, not {type(given).__name__}")
    return bcoo_array(given)


def _dense(given: ArrayLike) -> Buffer:
    return read_values(given, None, False)


def _operands(lhs: Any, rhs: Any, dtype: DTypeLike | None) -> list[Any]:
    operands = [_sparse(x) if issparse(x) or hasattr(x, "n_batch") else _dense(x) for x in (lhs, rhs)]
    if not any(isinstance(x, bcoo_array) for x in operands):
        raise TypeError("at least one operand must be a sparse array")
    return operands if dtype is None else [x.astype(dtype, copy=False) for x in operands]


@overridable
def bcoo_todense(mat: SparseLike) -> Buffer:
    """Return the dense array that `mat` means: duplicates add up, and padding is ignored.

    Parameters
    ----------
    mat : bcoo_array

    Returns
    -------
    ndarray

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
    >>> spx.bcoo_todense(A)
    array([2, 0, 5])
    """
    return _sparse(mat).todense()


@overridable
def bcoo_fromdense(
    mat: ArrayLike, *, nse: int | None = None, n_batch: int = 0, n_dense: int = 0, index_dtype: DTypeLike | None = None
) -> bcoo_array:
    """Store the non-zeros of a dense array.

    Parameters
    ----------
    mat : array_like
    nse : int, optional
        The slots in each batch element; by default as many as the fullest needs. Too few raise ValueError.
    n_batch, n_dense : int, default 0
        How many leading axes are batch axes, and how many trailing ones dense. A dense block is
        stored if any of its elements is not zero.
    index_dtype : {int32, int64}, optional
        By default int32, if that holds the shape.

    Returns
    -------
    bcoo_array
        Coalesced.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_fromdense([[1, 0, 2], [0, 3, 0]], n_batch=1)
    >>> A.data
    array([[1, 2],
           [3, 0]])
    >>> A.indices[..., 0]  # 3 is out of range, and so marks padding
    array([[0, 2],
           [1, 3]], dtype=int32)
    """
    return bcoo_array.fromdense(mat, nse=nse, n_batch=n_batch, n_dense=n_dense, index_dtype=index_dtype)


@overridable
def bcoo_extract(sparr: SparseLike, arr: ArrayLike, *, assume_unique: bool | None = None) -> bcoo_array:
    """Take a dense array's values at a sparse array's indices.

    Parameters
    ----------
    sparr : bcoo_array
    arr : array_like
        Of the same shape.
    assume_unique : bool, optional
        If true, every slot gets its value. If false, only the first of each set of duplicates does.
        ``sparr.unique_indices`` by default.

    Returns
    -------
    bcoo_array
        On the indices of `sparr`, with zeros in the padding.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_extract(A, [[10, 20, 30], [40, 50, 60]]).data
    array([10, 30, 50])
    """
    P = _sparse(sparr)
    return P._derive(primitives.extract, _dense(arr), P.unique_indices if assume_unique is None else assume_unique)


@overridable
def bcoo_dot_general(
    lhs: SparseLike | ArrayLike,
    rhs: SparseLike | ArrayLike,
    *,
    dimension_numbers: DimensionNumbers,
    precision: object = None,
    preferred_element_type: DTypeLike | None = None,
    out_sharding: object = None,
) -> Result:
    """Contract two arrays over any of their axes.

    Parameters
    ----------
    lhs, rhs : bcoo_array or array_like
        At least one is sparse.
    dimension_numbers : tuple
        ``((lhs_contracted, rhs_contracted), (lhs_paired, rhs_paired))``. Batch, sparse and dense
        axes may all take any role.
    preferred_element_type : dtype, optional
        The dtype to compute in.

    Returns
    -------
    ndarray or bcoo_array
        Sparse if both operands are. Its axes are the paired ones, the rest of `lhs`'s, and the rest of `rhs`'s.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> each_row_with_its_own = (([1], [1]), ([0], [0]))
    >>> spx.bcoo_dot_general(A, [[1, 1, 1], [2, 2, 2]], dimension_numbers=each_row_with_its_own)
    array([3, 6])
    """
    A, B = _operands(lhs, rhs, preferred_element_type)
    return primitives.dot_general(A, B, read_dimension_numbers(A.shape, B.shape, dimension_numbers))


@overridable
def bcoo_dot_general_sampled(
    A: ArrayLike, B: ArrayLike, indices: ArrayLike, *, dimension_numbers: DimensionNumbers
) -> Buffer:
    """Compute a product of dense arrays only at the given indices.

    Parameters
    ----------
    A, B : array_like
    indices : array_like of int, shape ``(*batch, nse, n_sparse)``
        BCOO indices into the product.
    dimension_numbers : tuple
        As for `bcoo_dot_general`.

    Returns
    -------
    ndarray
        The data buffer that goes with `indices`.

    Examples
    --------
    >>> import spx
    >>> X, matmul = [[1, 2], [3, 4]], (([1], [0]), ([], []))
    >>> spx.bcoo_dot_general_sampled(X, X, [[0, 0], [1, 1]], dimension_numbers=matmul)
    array([ 7, 22])
    """
    U, V = _dense(A), _dense(B)
    plan = read_dimension_numbers(U.shape, V.shape, dimension_numbers)
    return contract.dot_general_sampled(pattern_at(indices, plan.shape), U, V, plan)


def pattern_at(given: ArrayLike, shape: Shape) -> Sparse:
    """An array with the given indices, whose values take no memory."""
    indices = _dense(given)
    if indices.ndim < 2:
        raise ValueError(f"indices must have shape (*batch, nse, n_sparse), not {indices.shape}")
    dense = shape[indices.ndim - 2 + indices.shape[-1] :]
    data = np.broadcast_to(np.zeros((), bool, like=indices), indices.shape[:-1] + dense)
    return cast("Sparse", bcoo_array((data, indices), shape=shape))


@overridable
def bcoo_transpose(mat: SparseLike, *, permutation: Sequence[int]) -> bcoo_array:
    """Permute the axes. An axis that leaves its group becomes sparse.

    Parameters
    ----------
    mat : bcoo_array
    permutation : sequence of int
        The old axis for each new one.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_transpose(A, permutation=(1, 0)).todense()
    array([[1, 0],
           [0, 3],
           [2, 0]])
    """
    return _sparse(mat)._derive(moves.transpose, permutation)


@overridable
def bcoo_reshape(
    mat: SparseLike, *, new_sizes: Sequence[int], dimensions: Sequence[int] | None = None, sharding: object = None
) -> bcoo_array:
    """Give the elements another shape, in C order.

    Parameters
    ----------
    mat : bcoo_array
    new_sizes : sequence of int
    dimensions : sequence of int, optional
        A permutation of the axes, to make first.
    sharding : optional
        Has no effect.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_reshape(A, new_sizes=(6,)).todense()
    array([1, 0, 2, 0, 3, 0])
    """
    return (_sparse(mat) if dimensions is None else bcoo_transpose(mat, permutation=dimensions)).reshape(new_sizes)


@overridable
def bcoo_squeeze(arr: SparseLike, *, dimensions: Sequence[int]) -> bcoo_array:
    """Drop axes of length 1.

    Parameters
    ----------
    arr : bcoo_array
    dimensions : sequence of int
        The axes to drop.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> spx.bcoo_squeeze(spx.bcoo_array([[1, 0, 2]]), dimensions=[0]).todense()
    array([1, 0, 2])
    """
    return _sparse(arr)._derive(moves.squeeze, dimensions)


@overridable
def bcoo_rev(operand: SparseLike, dimensions: Sequence[int]) -> bcoo_array:
    """Reverse the order of the elements along some axes.

    Parameters
    ----------
    operand : bcoo_array
    dimensions : sequence of int
        The axes to reverse.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_rev(A, [1]).todense()
    array([[2, 0, 1],
           [0, 3, 0]])
    """
    A = _sparse(operand)
    axes = as_axes(dimensions, A.ndim)
    return A[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(A.ndim))] if axes else A


@overridable
def bcoo_broadcast_in_dim(
    mat: SparseLike, *, shape: Sequence[int], broadcast_dimensions: Sequence[int], sharding: object = None
) -> bcoo_array:
    """Repeat an array along new axes, and along those of length 1.

    Parameters
    ----------
    mat : bcoo_array
    shape : sequence of int
        That of the result.
    broadcast_dimensions : sequence of int
        For each axis of `mat`, the axis of the result that it becomes.
    sharding : optional
        Has no effect.

    Returns
    -------
    bcoo_array
        New leading axes are batch axes. If only those grow, nothing is copied.

    Examples
    --------
    >>> import spx
    >>> spx.bcoo_broadcast_in_dim(spx.bcoo_array([1, 0, 2]), shape=(2, 3), broadcast_dimensions=[1]).todense()
    array([[1, 0, 2],
           [1, 0, 2]])
    """
    return _sparse(mat)._derive(moves.broadcast_in_dim, as_shape((shape,)), broadcast_dimensions)


@overridable
def bcoo_concatenate(operands: Sequence[SparseLike], *, dimension: int) -> bcoo_array:
    """Join arrays along any axis.

    Parameters
    ----------
    operands : sequence of bcoo_array
    dimension : int
        The axis along which they are joined.

    Returns
    -------
    bcoo_array
        An axis is a batch or a dense axis if it is so in all the operands.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_concatenate([A, -A], dimension=1).todense()
    array([[ 1,  0,  2, -1,  0, -2],
           [ 0,  3,  0,  0, -3,  0]])
    """
    if not len(operands):
        raise ValueError("need at least one array to concatenate")
    first, *rest = map(_sparse, operands)
    return first._joined(rest, dimension)


@overridable
def bcoo_slice(
    mat: SparseLike, *, start_indices: Sequence[int], limit_indices: Sequence[int], strides: Sequence[int] | None = None
) -> bcoo_array:
    """Take ``mat[start:limit:stride]`` along each axis.

    Parameters
    ----------
    mat : bcoo_array
    start_indices, limit_indices : sequence of int
        One bound for each axis, within its length.
    strides : sequence of int, optional
        Positive steps; 1 by default.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_slice(A, start_indices=(0, 1), limit_indices=(2, 3)).todense()
    array([[0, 2],
           [3, 0]])
    """
    A = _sparse(mat)
    steps = (1,) * A.ndim if strides is None else strides
    return A._derive(moves.window, as_shape((start_indices,)), as_shape((limit_indices,)), as_shape((steps,)))


@overridable
def bcoo_dynamic_slice(mat: SparseLike, start_indices: Sequence[int], slice_sizes: Sequence[int]) -> bcoo_array:
    """Take a window of a given size.

    Parameters
    ----------
    mat : bcoo_array
    start_indices : sequence of int
        A negative start counts from the end. A window that overhangs is moved inside.
    slice_sizes : sequence of int
        The shape of the window.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_dynamic_slice(A, (0, 9), (1, 2)).todense()
    array([[0, 2]])
    """
    A, sizes = _sparse(mat), as_shape((slice_sizes,))
    if not len(start_indices) == len(sizes) == A.ndim or not all(
        0 <= k <= n for k, n in zip(sizes, A.shape, strict=True)
    ):
        raise ValueError(f"starts {start_indices} and sizes {sizes} are no window of shape {A.shape}")
    starts = [k + n if k < 0 else k for k, n in zip(map(operator.index, start_indices), A.shape, strict=True)]
    starts = [min(max(k, 0), n - size) for k, n, size in zip(starts, A.shape, sizes, strict=True)]
    return bcoo_slice(A, start_indices=starts, limit_indices=[k + size for k, size in zip(starts, sizes, strict=True)])


@overridable
def bcoo_gather(
    operand: SparseLike,
    start_indices: ArrayLike,
    dimension_numbers: GatherAxes,
    slice_sizes: Sequence[int],
    *,
    unique_indices: bool = False,
    indices_are_sorted: bool = False,
    mode: object = None,
    fill_value: complex | None = None,
) -> bcoo_array:
    """Take many windows at once, as ``jax.lax.gather`` does.

    Parameters
    ----------
    operand : bcoo_array
    start_indices : array_like of int
        Its last axis holds the start of one window.
    dimension_numbers : object
        With the attributes ``offset_dims``, ``collapsed_slice_dims`` and ``start_index_map``, such as
        a ``jax.lax.GatherDimensionNumbers``.
    slice_sizes : sequence of int
    mode : {"clip", "promise_in_bounds", "fill", "drop"}, optional
        A window that overhangs is moved inside; with "fill" or "drop" it is left empty.
    fill_value : scalar, optional
        Must be 0 with "fill" or "drop".

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> from types import SimpleNamespace
    >>> whole_rows = SimpleNamespace(offset_dims=(1,), collapsed_slice_dims=(0,), start_index_map=(0,))
    >>> spx.bcoo_gather(A, [[1], [0]], whole_rows, (1, 3)).todense()
    array([[0, 3, 0],
           [1, 0, 2]])
    """
    name = str(getattr(mode, "name", mode or "clip")).lower()
    drop = name in ("fill", "drop", "fill_or_drop")
    if (not drop and name not in ("clip", "promise_in_bounds")) or (drop and fill_value != 0):
        raise ValueError(f"mode must be 'clip' or 'promise_in_bounds', or 'fill' with fill_value=0, not {mode!r}")
    return _sparse(operand)._derive(
        windows.gather, _dense(start_indices), dimension_numbers, as_shape((slice_sizes,)), drop
    )


@overridable
def bcoo_reduce_sum(mat: SparseLike, *, axes: Sequence[int]) -> bcoo_array:
    """Sum over some axes, and keep the result sparse.

    Parameters
    ----------
    mat : bcoo_array
    axes : sequence of int

    Returns
    -------
    bcoo_array
        Coalesced, and of `mat`'s dtype. float32 accumulates in float64.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_reduce_sum(A, axes=[1]).todense()
    array([3, 3])
    """
    return _sparse(mat)._derive(moves.reduce_sum, axes)


@overridable
def bcoo_sort_indices(mat: SparseLike) -> bcoo_array:
    """Put each batch element's slots in C order, with the padding last. Duplicates stay.

    Parameters
    ----------
    mat : bcoo_array

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
    >>> spx.bcoo_sort_indices(A).data
    array([2, 1, 4])
    """
    return _sparse(mat).sort_indices()


@overridable
def bcoo_sum_duplicates(mat: SparseLike, nse: int | None = None) -> bcoo_array:
    """Sort the slots and add up duplicates. Zeros stay.

    Parameters
    ----------
    mat : bcoo_array
    nse : int, optional
        The slots to have in each batch element, by padding. Too few raise ValueError.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
    >>> spx.bcoo_sum_duplicates(A, nse=3).data
    array([2, 5, 0])
    """
    return _sparse(mat)._derive(order.tidy, True, None if nse is None else operator.index(nse))


@overridable
def bcoo_update_layout(
    mat: SparseLike, *, n_batch: int | None = None, n_dense: int | None = None, on_inefficient: OnInefficient = "error"
) -> bcoo_array:
    """Move the boundaries between the batch, sparse and dense axes.

    Parameters
    ----------
    mat : bcoo_array
    n_batch, n_dense : int, optional
        Unchanged by default.
    on_inefficient : {"error", "warn", None}, default "error"
        What to do if an axis longer than 1 would become a batch or a dense axis, which may store much
        padding or many zeros: raise `SparseEfficiencyError`, warn, or nothing.

    Returns
    -------
    bcoo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_update_layout(A, n_batch=1, on_inefficient=None)
    <bcoo_array of dtype 'int64' and shape (2, 3), nse=2, n_batch=1, n_dense=0>
    """
    return _sparse(mat).update_layout(n_batch=n_batch, n_dense=n_dense, on_inefficient=on_inefficient)


@overridable
def bcoo_multiply_dense(sp_mat: SparseLike, v: ArrayLike) -> Buffer:
    """Multiply each slot by the element of a dense array at its place.

    Parameters
    ----------
    sp_mat : bcoo_array
    v : scalar or array_like
        It must broadcast to the shape of `sp_mat`.

    Returns
    -------
    ndarray
        The data buffer of ``sp_mat * v``, which goes with ``sp_mat.indices``.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_multiply_dense(A, [10, 20, 30])
    array([10, 60, 60])
    """
    return elementwise.scale_data(np.multiply, cast("Sparse", _sparse(sp_mat)), v if np.isscalar(v) else _dense(v))


@overridable
def bcoo_multiply_sparse(lhs: SparseLike, rhs: SparseLike) -> bcoo_array:
    """Multiply two sparse arrays elementwise.

    Parameters
    ----------
    lhs, rhs : bcoo_array
        They broadcast against each other.

    Returns
    -------
    bcoo_array
        It stores only its non-zeros.

    Examples
    --------
    >>> import spx
    >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
    >>> spx.bcoo_multiply_sparse(A, spx.bcoo_array([0, 1, 10])).todense()
    array([[ 0,  0, 20],
           [ 0,  3,  0]])
    """
    return _sparse(lhs) * _sparse(rhs)


@overridable
def bcoo_conv_general_dilated(
    lhs: SparseLike | ArrayLike,
    rhs: SparseLike | ArrayLike,
    *,
    window_strides: Sequence[int],
    padding: Padding,
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: ConvolutionAxes | None = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision: object = None,
    preferred_element_type: DTypeLike | None = None,
    out_sharding: object = None,
) -> bcoo_array:
    """Convolve as ``jax.lax.conv_general_dilated`` does, in any number of spatial axes.

    Parameters
    ----------
    lhs, rhs : bcoo_array or array_like
        The input and the kernel. At least one is sparse; a dense one's zeros count as unstored.
    window_strides, lhs_dilation, rhs_dilation : sequence of int
        One for each spatial axis.
    padding : {"VALID", "SAME", "SAME_LOWER"} or sequence of pairs
    dimension_numbers : tuple, optional
        Three strings such as ``("NHWC", "HWIO", "NHWC")``, or a ``jax.lax.ConvDimensionNumbers``.
        By default the batch and feature axes lead.
    feature_group_count : int, default 1
    batch_group_count : int, default 1
        Must be 1.
    preferred_element_type : dtype, optional
        The dtype to compute in.

    Returns
    -------
    bcoo_array
        With every axis sparse.

    Examples
    --------
    >>> import spx
    >>> signal, difference = spx.bcoo_array([[[0, 0, 5, 0, 0]]]), [[[-1, 1]]]
    >>> spx.bcoo_conv_general_dilated(signal, difference, window_strides=[1], padding="VALID").todense()
    array([[[ 0,  5, -5,  0]]])
    """
    if batch_group_count != 1:
        raise NotImplementedError(f"batch_group_count must be 1, not {batch_group_count}")
    operands: list[Any] = [
        x if isinstance(x, bcoo_array) else bcoo_array(x) for x in _operands(lhs, rhs, preferred_element_type)
    ]
    X, W = (layout.lower(x.astype(promote(*(x.dtype for x in operands)), copy=False)) for x in operands)
    steps = window_strides, lhs_dilation, rhs_dilation
    return operands[0]._derive(windows.convolve, X, W, steps, padding, dimension_numbers, feature_group_count)
