"""The functions of ``jax.experimental.sparse`` for BCOO, with JAX's signatures.

Arguments that only guide XLA (`precision`, shardings, hints on indices) are accepted and have no effect.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from .._arrays.arguments import read_values
from .._arrays.bcoo import SparseEfficiencyError, bcoo_array
from .._kernels import Buffer
from .._ops.bcoo import elementwise, layout, order, primitives, windows
from .._ops.bcoo import shape as moves
from .._ops.core.axes import as_axes, as_shape
from .._ops.core.dispatch import overridable
from .._ops.core.dtypes import promote
from .._ops.matmul import contract
from .._ops.matmul.axes import read_dimension_numbers

__all__ = [
    "SparseEfficiencyError", "bcoo_broadcast_in_dim", "bcoo_concatenate", "bcoo_conv_general_dilated",
    "bcoo_dot_general", "bcoo_dot_general_sampled", "bcoo_dynamic_slice", "bcoo_extract", "bcoo_fromdense",
    "bcoo_gather", "bcoo_multiply_dense", "bcoo_multiply_sparse", "bcoo_reduce_sum", "bcoo_reshape", "bcoo_rev",
    "bcoo_slice", "bcoo_sort_indices", "bcoo_squeeze", "bcoo_sum_duplicates", "bcoo_todense", "bcoo_transpose",
    "bcoo_update_layout",
]  # fmt: skip


def _sparse(given: Any) -> Any:
    if isinstance(given, bcoo_array):
        return given
    if not (issparse(given) or hasattr(given, "n_batch")):
        raise TypeError(f"expected a sparse array, not {type(given).__name__}")
    return bcoo_array(given)


def _dense(given: Any) -> Buffer:
    return read_values(given, None, False)


def _operands(lhs: Any, rhs: Any, dtype: DTypeLike | None) -> list[Any]:
    operands = [_sparse(x) if issparse(x) or hasattr(x, "n_batch") else _dense(x) for x in (lhs, rhs)]
    if not any(isinstance(x, bcoo_array) for x in operands):
        raise TypeError("at least one operand must be a sparse array")
    return operands if dtype is None else [x.astype(dtype, copy=False) for x in operands]


@overridable
def bcoo_todense(mat: bcoo_array) -> Buffer:
    """Return the dense array that `mat` means: duplicates add up, and padding is ignored."""
    return _sparse(mat).todense()


@overridable
def bcoo_fromdense(
    mat: Any, *, nse: int | None = None, n_batch: int = 0, n_dense: int = 0, index_dtype: DTypeLike | None = None
) -> Any:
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
    """
    return bcoo_array.fromdense(mat, nse=nse, n_batch=n_batch, n_dense=n_dense, index_dtype=index_dtype)


@overridable
def bcoo_extract(sparr: bcoo_array, arr: Any, *, assume_unique: bool | None = None) -> Any:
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
    """
    sparr = _sparse(sparr)
    return primitives.extract(sparr, _dense(arr), sparr.unique_indices if assume_unique is None else assume_unique)


@overridable
def bcoo_dot_general(
    lhs: Any,
    rhs: Any,
    *,
    dimension_numbers: Any,
    precision: Any = None,
    preferred_element_type: DTypeLike | None = None,
    out_sharding: Any = None,
) -> Any:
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
    """
    A, B = _operands(lhs, rhs, preferred_element_type)
    return primitives.dot_general(A, B, read_dimension_numbers(A.shape, B.shape, dimension_numbers))


@overridable
def bcoo_dot_general_sampled(A: Any, B: Any, indices: Any, *, dimension_numbers: Any) -> Buffer:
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
    """
    U, V = _dense(A), _dense(B)
    plan = read_dimension_numbers(U.shape, V.shape, dimension_numbers)
    return contract.dot_general_sampled(pattern_at(indices, plan.shape), U, V, plan)


def pattern_at(indices: Any, shape: Any) -> Any:
    """An array with these indices, whose values take no memory."""
    indices = _dense(indices)
    if indices.ndim < 2:
        raise ValueError(f"indices must have shape (*batch, nse, n_sparse), not {indices.shape}")
    dense = shape[indices.ndim - 2 + indices.shape[-1] :]
    data = np.broadcast_to(np.zeros((), bool, like=indices), indices.shape[:-1] + dense)
    return bcoo_array((data, indices), shape=shape)


@overridable
def bcoo_transpose(mat: bcoo_array, *, permutation: Sequence[int]) -> Any:
    """Permute the axes. An axis that leaves its group becomes sparse."""
    return moves.transpose(_sparse(mat), permutation)


@overridable
def bcoo_reshape(
    mat: bcoo_array, *, new_sizes: Sequence[int], dimensions: Sequence[int] | None = None, sharding: Any = None
) -> Any:
    """Reshape in C order, after permuting the axes by `dimensions` if that is given."""
    return (_sparse(mat) if dimensions is None else bcoo_transpose(mat, permutation=dimensions)).reshape(new_sizes)


@overridable
def bcoo_squeeze(arr: bcoo_array, *, dimensions: Sequence[int]) -> Any:
    """Drop the given axes, which have length 1."""
    return moves.squeeze(_sparse(arr), dimensions)


@overridable
def bcoo_rev(operand: bcoo_array, dimensions: Sequence[int]) -> Any:
    """Reverse the given axes."""
    A = _sparse(operand)
    axes = as_axes(dimensions, A.ndim)
    return A[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(A.ndim))] if axes else A


@overridable
def bcoo_broadcast_in_dim(
    mat: bcoo_array, *, shape: Sequence[int], broadcast_dimensions: Sequence[int], sharding: Any = None
) -> Any:
    """Broadcast to `shape`, where axis k becomes axis ``broadcast_dimensions[k]``.

    New leading axes are batch axes. Growing only batch axes copies nothing.
    """
    return moves.broadcast_in_dim(_sparse(mat), as_shape((shape,)), broadcast_dimensions)


@overridable
def bcoo_concatenate(operands: Sequence[bcoo_array], *, dimension: int) -> Any:
    """Join arrays along any axis. An axis is batch or dense in the result if it is so in all of them."""
    if not len(operands):
        raise ValueError("need at least one array to concatenate")
    return moves.concatenate([_sparse(A) for A in operands], dimension)


@overridable
def bcoo_slice(
    mat: bcoo_array, *, start_indices: Sequence[int], limit_indices: Sequence[int], strides: Sequence[int] | None = None
) -> Any:
    """Take ``mat[start:limit:stride]`` along each axis, for bounds within the shape and positive strides."""
    A = _sparse(mat)
    steps = (1,) * A.ndim if strides is None else strides
    return moves.window(A, *(as_shape((given,)) for given in (start_indices, limit_indices, steps)))


@overridable
def bcoo_dynamic_slice(mat: bcoo_array, start_indices: Sequence[int], slice_sizes: Sequence[int]) -> Any:
    """Take a window of `slice_sizes`. A negative start counts from the end; a window that overhangs is moved inside."""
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
    operand: bcoo_array,
    start_indices: Any,
    dimension_numbers: Any,
    slice_sizes: Sequence[int],
    *,
    unique_indices: bool = False,
    indices_are_sorted: bool = False,
    mode: Any = None,
    fill_value: Any = None,
) -> Any:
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
    """
    name = str(getattr(mode, "name", mode or "clip")).lower()
    drop = name in ("fill", "drop", "fill_or_drop")
    if (not drop and name not in ("clip", "promise_in_bounds")) or (drop and fill_value != 0):
        raise ValueError(f"mode must be 'clip' or 'promise_in_bounds', or 'fill' with fill_value=0, not {mode!r}")
    return windows.gather(_sparse(operand), _dense(start_indices), dimension_numbers, as_shape((slice_sizes,)), drop)


@overridable
def bcoo_reduce_sum(mat: bcoo_array, *, axes: Sequence[int]) -> Any:
    """Sum over the given axes, in the array's own dtype. The result is sparse, and may hold duplicates."""
    return moves.reduce_sum(_sparse(mat), axes)


@overridable
def bcoo_sort_indices(mat: bcoo_array) -> Any:
    """Put each batch element's slots in C order, with the padding last. Duplicates stay."""
    return _sparse(mat).sort_indices()


@overridable
def bcoo_sum_duplicates(mat: bcoo_array, nse: int | None = None) -> Any:
    """Sort and add up duplicates, keeping zeros. `nse` pads the result; too small a one raises ValueError."""
    return order.tidy(_sparse(mat), True, None if nse is None else operator.index(nse))


@overridable
def bcoo_update_layout(
    mat: bcoo_array, *, n_batch: int | None = None, n_dense: int | None = None, on_inefficient: str | None = "error"
) -> Any:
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
    """
    return _sparse(mat).update_layout(n_batch=n_batch, n_dense=n_dense, on_inefficient=on_inefficient)


@overridable
def bcoo_multiply_dense(sp_mat: bcoo_array, v: Any) -> Buffer:
    """Return the data buffer of ``sp_mat * v``, slot by slot, for a `v` that broadcasts to its shape."""
    return elementwise.scale_data(np.multiply, _sparse(sp_mat), v if np.isscalar(v) else _dense(v))


@overridable
def bcoo_multiply_sparse(lhs: bcoo_array, rhs: bcoo_array) -> Any:
    """Multiply two sparse arrays elementwise, with broadcasting. The result stores only its non-zeros."""
    return _sparse(lhs) * _sparse(rhs)


@overridable
def bcoo_conv_general_dilated(
    lhs: Any,
    rhs: Any,
    *,
    window_strides: Sequence[int],
    padding: Any,
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Any = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision: Any = None,
    preferred_element_type: DTypeLike | None = None,
    out_sharding: Any = None,
) -> Any:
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
    """
    if batch_group_count != 1:
        raise NotImplementedError(f"batch_group_count must be 1, not {batch_group_count}")
    operands: list[Any] = [
        x if isinstance(x, bcoo_array) else bcoo_array(x) for x in _operands(lhs, rhs, preferred_element_type)
    ]
    X, W = (layout.lower(x.astype(promote(*(x.dtype for x in operands)), copy=False)) for x in operands)
    steps = window_strides, lhs_dilation, rhs_dilation
    return windows.convolve(operands[0], X, W, steps, padding, dimension_numbers, feature_group_count)
