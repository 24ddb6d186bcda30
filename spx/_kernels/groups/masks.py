"""Reading one matrix on another's pattern, without sorting it."""

from typing import Protocol

from ..matrix import Matrix
from . import Group


class Masks(Protocol):
    def restricted(self, matrix: Matrix, mask: Matrix) -> Matrix:
        """The pattern of `mask`, on its index buffers, with A's elements as values. Only A may hold duplicates.

        Both are compressed and of one shape. Each thread needs an index for each column.
        """


masks = Group[Masks]("masks", "a masked product")
