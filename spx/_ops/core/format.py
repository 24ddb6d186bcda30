"""The record that describes a storage format. Each format's own is beside its class, in `_arrays`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from ..._kernels import Matrix

if TYPE_CHECKING:
    from .operand import Sparse


def _unreadable(*_: object) -> NoReturn:
    raise TypeError("kernels do not read this format: convert it with `native` first")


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

    @property
    def native(self) -> bool:
        """Whether kernels read the format as it lies."""
        return self.through is None

    @property
    def nearest_compressed(self) -> str:
        """The compressed format that is cheapest to reach, which is the one that scipy gives results in."""
        return "csc" if self.transposed else "csr"

    def follows_pointers(self, axis: int) -> bool:
        """Whether the entries along `axis` of a 2-D array lie together, between two row pointers."""
        return self.compressed and axis == (0 if self.transposed else 1)
