"""The role of each axis in a product of two arrays, worked out from their shapes alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ..core.axes import Shape, as_axes, broadcast_shapes

AxisPair: TypeAlias = Sequence[Sequence[int]]
"""Some axes of the left operand, and as many of the right one."""
TensordotAxes: TypeAlias = int | Sequence[int | Sequence[int]]
DimensionNumbers: TypeAlias = Sequence[Sequence[int | Sequence[int]]]
NO_AXES: AxisPair = ((), ())


class Roles(NamedTuple):
    """One operand's shape, and its axes by what a contraction does with them."""

    shape: Shape
    paired: Sequence[int]
    free: Sequence[int]
    contracted: Sequence[int]

    @property
    def outer(self) -> list[int]:
        """The axes that the result keeps."""
        return [*self.paired, *self.free]

    @property
    def inner(self) -> list[int]:
        """The axes along which the operand meets the other."""
        return [*self.paired, *self.contracted]

    def lengths(self, axes: Sequence[int]) -> Shape:
        return tuple([self.shape[axis] for axis in axes])


class Contraction(NamedTuple):
    """A sum of products over the contracted axes, for each position along the paired ones.

    The result's axes are the paired ones, then the left operand's free ones, then the right one's.
    """

    left: Roles
    right: Roles

    @property
    def shape(self) -> Shape:
        return self.left.lengths(self.left.outer) + self.right.lengths(self.right.free)

    @property
    def result_axes(self) -> tuple[list[int], list[int]]:
        """The axes of the result that stand for the left operand's outer ones, and for the right one's."""
        middle = len(self.left.outer)
        return [*range(middle)], [*range(len(self.left.paired)), *range(middle, middle + len(self.right.free))]


def contraction(left: Shape, right: Shape, contracted: AxisPair, paired: AxisPair = NO_AXES) -> Contraction:
    for a_axes, b_axes in contracted, paired:
        if [left[axis] for axis in a_axes] != [right[axis] for axis in b_axes]:
            raise ValueError(
                f"sizes of the corresponding axes must match, but axes {tuple(a_axes)} of {left} "
                f"meet axes {tuple(b_axes)} of {right}"
            )
    return Contraction(
        Roles(left, paired[0], free_axes(len(left), contracted[0], paired[0]), contracted[0]),
        Roles(right, paired[1], free_axes(len(right), contracted[1], paired[1]), contracted[1]),
    )


def read_dimension_numbers(left: Shape, right: Shape, given: DimensionNumbers) -> Contraction:
    """XLA's ``((left_contracted, right_contracted), (left_paired, right_paired))``, checked."""
    (a_contracted, b_contracted), (a_paired, b_paired) = ([_as_list(axes) for axes in pair] for pair in given)
    a, b = as_axes(a_contracted + a_paired, len(left)), as_axes(b_contracted + b_paired, len(right))
    i, j = len(a_contracted), len(b_contracted)
    return contraction(left, right, (a[:i], b[:j]), (a[i:], b[j:]))


def _as_list(axes: object) -> list[object]:
    return list(axes) if np.iterable(axes) else [axes]


def free_axes(ndim: int, *used: Sequence[int]) -> list[int]:
    taken = [axis for group in used for axis in group]
    return [axis for axis in range(ndim) if axis not in taken]


def system_axes(left: Shape, right: Shape) -> tuple[list[int], list[int], int]:
    """A batch of linear systems as one block diagonal: its row axes, its column axes, and the right side's width."""
    if len(left) < 2 or left[-1] != left[-2] or right[: len(left) - 1] != left[:-1] or len(right) > len(left):
        raise ValueError(f"A must have shape (..., n, n) and b shape (..., n) or (..., n, k), not {left} and {right}")
    batch = range(len(left) - 2)
    return [*batch, len(batch)], [*batch, len(batch) + 1], math.prod(right[len(left) - 1 :])


@lru_cache(maxsize=64)
def matmul_axes(left: Shape, right: Shape) -> tuple[Contraction, list[int], Shape]:
    """`@` as a `dot_general`: its contraction, then a permutation and a shape for its result.

    A batch axis that one operand broadcasts is a free axis of the other.
    """
    if not (left and right):
        raise ValueError("Scalar operands are not allowed, use '*' instead")
    if left[-1] != right[-2:][0]:
        raise ValueError(
            f"matmul: dimension mismatch with signature (n,..,k={left[-1]}),(k={right[-2:][0]},..,m)->(n,..,m)"
        )
    try:
        batch = broadcast_shapes(left[:-2], right[:-2])
    except ValueError:
        raise ValueError(f"Batch dimensions are not broadcastable: {left} and {right}") from None
    # Name each axis: a batch axis by its place from the end, unless it is broadcast.
    a, b = (
        [*(k if shape[k - 2] == batch[k] else (side, k) for k in range(2 - len(shape), 0)), *core]
        for side, shape, core in [
            (0, left, ["row", "inner"][-len(left) :]),
            (1, right, ["inner", "column"][: len(right)]),
        ]
    )
    shared = [name for name in a if name in b and name != "inner"]
    found = shared + [name for name in a + b if name not in (*shared, "inner")]
    wanted = [*(name for name in found if type(name) is tuple), *range(-len(batch), 0), "row", "column"]
    contracted = [a.index("inner")], [b.index("inner")]
    paired = [a.index(name) for name in shared], [b.index(name) for name in shared]
    return (
        contraction(left, right, contracted, paired),
        [found.index(name) for name in wanted if name in found],
        batch + left[-2:-1] + right[1:][-1:],
    )


def tensordot_axes(left_ndim: int, right_ndim: int, axes: TensordotAxes) -> AxisPair:
    """The axes that NumPy's `axes` argument contracts."""
    if isinstance(axes, int | np.integer):
        if not 0 <= axes <= min(left_ndim, right_ndim):
            raise ValueError(f"axes integer is out of bounds for input arrays: {axes}")
        axes = range(-axes, 0), range(axes)
    elif not isinstance(axes, tuple | list):
        raise TypeError("axes must be an integer or a tuple/list of integers")
    if len(axes) != 2:
        raise ValueError("axes must be a tuple/list of length 2")
    a_axes, b_axes = map(_as_list, axes)
    if len(a_axes) != len(b_axes):
        raise ValueError("axes lists/tuples must be of the same length")
    return as_axes(a_axes, left_ndim), as_axes(b_axes, right_ndim)
