"""Reading the key of `A[key]` under NumPy's rules, with no grid of indices."""

import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import issparse

from ..._kernels import Buffer, is_device, same_device, to_host
from ..core.axes import Shape
from ..core.operand import Sparse

_INTEGERS = frozenset((int, np.int32, np.int64))


Index: TypeAlias = int | range | Buffer
"""What a key picks along one axis, all within bounds. An array is of int64."""


class Group(NamedTuple):
    """Index arrays that pick positions together."""

    axes: list[int]  # of the indexed array
    indices: list[Buffer]  # one flat array for each of those axes
    result_axes: list[int]  # the axes of the result along which they run


class Key(NamedTuple):
    indices: list[Any]  # an Index for each axis
    shape: Shape  # of the result
    slices: dict[int, int]  # the axis of the result that each sliced axis becomes
    groups: list[Group]  # one for each array if they form an outer product, and otherwise one for all


def wrap_index(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index ({index}) out of range for an axis of length {length}")
    return index + length if index < 0 else index


def _wrap_array(indices: Buffer, length: int) -> Buffer:
    if indices.ndim == 0:
        raise IndexError(f"invalid index {indices}: Index dimension must be 1 or 2, unless it is an integer or a slice")
    if indices.size == 0:
        return indices.astype(np.int64)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"arrays used as indices must be of integer or boolean type, not {indices.dtype}")
    wide = indices.astype(np.int64, copy=False)
    if wide.view(np.uint64).max() < length:  # a negative index looks huge
        return wide
    wrap_index(int(indices.min()), length), wrap_index(int(indices.max()), length)
    return np.where(wide < 0, wide + length, wide)


def _as_index(item: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array."""
    if item is None or item is Ellipsis or type(item) in (slice, int) or (type(item) is np.ndarray and item.ndim):
        return item
    if issparse(item):
        if item.dtype.kind != "b":
            raise IndexError("Indexing with sparse matrices is not supported except boolean indexing")
        return item
    try:
        array = item if is_device(item) and item.ndim else np.asarray(to_host(item))
    except ValueError as error:
        raise IndexError("invalid index") from error
    if array.ndim:
        return array
    if array.dtype.kind == "f" and array == np.trunc(array):
        raise ValueError("Inexact indices into sparse matrices are not allowed")
    try:
        return operator.index(item)
    except TypeError:
        return array  # refused once the number of indices is known to be right


def _is_mask(item: Any) -> bool:
    return hasattr(item, "dtype") and item.dtype.kind == "b" and item.ndim > 0


def _true_positions(mask: Any) -> list[Buffer]:
    """The coordinates at which a dense or sparse mask is true, in C order."""
    found = mask.tocoo().astype(bool).nonzero() if issparse(mask) else mask.nonzero()
    if issparse(mask) and mask.format != "csr":  # the mask may be scipy's, which has no format record
        order = np.lexsort(np.stack(found[::-1]))
        found = [positions[order] for positions in found]
    return [positions.astype(np.int64, copy=False) for positions in found]


def _placed(item: Any, like: Buffer) -> Any:
    """As in CuPy, an index array on the host may index an array on a GPU."""
    if is_device(item) or issparse(item):
        same_device(like, item.data if issparse(item) else item)
    return np.asarray(item, like=like) if type(item) is np.ndarray and item.ndim and item.dtype.kind in "biuf" else item


def parse(key: object, A: Sparse) -> Key:
    shape, given = A.shape, key if isinstance(key, tuple) else (key,)
    if len(given) == len(shape) and _INTEGERS.issuperset(map(type, given)):  # loops over cells ask for little else
        return Key(list(map(wrap_index, map(int, given), shape)), (), {}, [])
    items = [_as_index(item) for item in given]
    if is_device(A.data) or any(map(is_device, items)):
        items = [_placed(item, A.data) for item in items]
    ellipses = sum(item is Ellipsis for item in items)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis")
    used = sum(item.ndim if _is_mask(item) else 1 for item in items if item is not None and item is not Ellipsis)
    if used > len(shape):
        raise IndexError(f"Too many indices for array or tuple index out of range: {used} for a {len(shape)}-D array")

    indices: list[Any] = []
    lengths: list[int] = []
    slices: dict[int, int] = {}
    picked: list[tuple[int, int]] = []  # for each integer or array: its place in the key and in the result
    for place, item in enumerate(items if ellipses else [*items, Ellipsis]):
        axis = len(indices)
        if item is None:
            lengths.append(1)
        elif item is Ellipsis or type(item) is slice:
            for part in [slice(None)] * (len(shape) - used) if item is Ellipsis else [item]:
                slices[len(indices)] = len(lengths)
                indices.append(range(*part.indices(shape[len(indices)])))
                lengths.append(len(indices[-1]))
        else:
            picked.append((place, len(lengths)))
            if type(item) is int:
                indices.append(wrap_index(item, shape[axis]))
            elif not _is_mask(item):
                indices.append(_wrap_array(item, shape[axis]))
            elif item.shape == shape[axis : axis + item.ndim]:
                indices += _true_positions(item)
            else:
                raise IndexError(
                    f"bool index {place} has shape {item.shape} instead of {shape[axis : axis + item.ndim]}"
                )

    arrays = {axis: index for axis, index in enumerate(indices) if type(index) not in (int, range)}
    if not arrays:
        return Key(indices, tuple(lengths), slices, [])
    # NumPy's rule: the arrays' axes stay in place if the arrays and integers are adjacent, and otherwise come first.
    (first_place, first_axis), (last_place, _) = picked[0], picked[-1]
    start = first_axis if last_place - first_place < len(picked) else 0
    common, groups = _group_arrays(arrays, start)
    slices = {axis: place + len(common) if place >= start else place for axis, place in slices.items()}
    return Key(indices, (*lengths[:start], *common, *lengths[start:]), slices, groups)


def _are_disjoint(spans: list[list[int]]) -> bool:
    return sum(map(len, spans)) == len({axis for span in spans for axis in span})


def _group_arrays(arrays: dict[int, Buffer], start: int) -> tuple[Shape, list[Group]]:
    """The shape that the arrays broadcast to, which begins at axis `start` of the result, and their groups."""
    shapes = [array.shape for array in arrays.values()]
    if len(arrays) == 1:
        ((axis, array),) = arrays.items()
        return array.shape, [Group([axis], [array.ravel()], list(range(start, start + array.ndim)))]
    try:
        common = shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {listed}"
        ) from None
    spans = [[start + len(common) + k for k in range(-len(shape), 0) if shape[k] != 1] for shape in shapes]
    if len(common) > 1 and _are_disjoint(spans):  # an outer product
        return common, [
            Group([axis], [array.ravel()], span) for (axis, array), span in zip(arrays.items(), spans, strict=True)
        ]
    flat = [(array if array.shape == common else np.broadcast_to(array, common)).ravel() for array in arrays.values()]
    return common, [Group(list(arrays), flat, list(range(start, start + len(common))))]
