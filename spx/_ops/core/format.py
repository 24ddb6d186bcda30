"""The record that describes a storage format. Each format's own is beside its class, in `_arrays`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from ..._kernels import Buffer, Matrix
from .axes import Shape

if TYPE_CHECKING:
    from .operand import Sparse


def _unreadable(*_: object) -> NoReturn:
    raise TypeError("kernels do not read this format: convert it with `native` first")


def _unserved(*_: object) -> None:
    return None


@dataclass(frozen=True, slots=True)
class Format:
    """What operations need to know of a format. They ask this record, and never the format's name."""

    name: str
    buffers: tuple[str, ...]
    """The attributes that hold an array's contents. Pickles store them in this order."""
    check: Callable[[Sparse], object]
    """Raises ValueError if the buffers are damaged."""
    ndims: Sequence[int] = (2,)
    """The numbers of axes that an array may have."""
    through: str | None = None
    """The format to which an array is converted for the kernels. None if they read it as it lies."""
    view: Callable[[Sparse], Matrix] = _unreadable
    """A 1-D or 2-D array's buffers as kernels see them. A 1-D array is one row."""
    build: Callable[[Matrix, int], dict[str, object]] = _unreadable
    """The opposite of `view`: the attributes of an array with the given number of axes."""
    compressed: bool = False
    """Whether the view has row pointers, and not a row index for each entry."""
    transposed: bool = False
    """Whether the view is the array's transpose, so that its rows are the array's columns."""
    batched: bool = False
    """Whether the buffers have batch axes, and padding."""
    times_dense: Callable[[Sparse, Buffer, bool], Buffer] = _unreadable
    """A @ X, or with True A.T @ X, for a 1-D or 2-D X, in a format that is not native but has a product of its own."""
    sums: Callable[[Sparse, Shape, np.dtype], Buffer | None] = _unserved
    """The flat sums over some axes in a dtype, in a format that is not native; or None to convert the array first."""
    values: Callable[[Sparse], Buffer | None] = _unserved
    """Each stored element once, flat, in a format that is not native; or None to convert the array first."""

    @property
    def native(self) -> bool:
        """Whether kernels read the format as it lies."""
        return self.through is None

    @property
    def has_product(self) -> bool:
        """Whether it has a `times_dense`."""
        return self.times_dense is not _unreadable

    @property
    def nearest_compressed(self) -> str:
        """The compressed format that is cheapest to reach, which is the one that scipy gives results in."""
        return "csc" if self.transposed else "csr"

    def follows_pointers(self, axis: int) -> bool:
        """Whether the entries along `axis` of a 2-D array lie together, between two row pointers."""
        return self.compressed and axis == (0 if self.transposed else 1)
