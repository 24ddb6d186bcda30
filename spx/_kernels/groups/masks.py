"""Comparing the patterns of two matrices without sorting either."""

from typing import Protocol

from ..matrix import Buffer, Matrix
from . import Group


class Masks(Protocol):
    def within_pattern(self, matrix: Matrix, mask: Matrix) -> Buffer:
        """For each entry of A, whether `mask` stores that cell too. Both are compressed and of one shape.

        Each thread needs a byte for each column.
        """


masks = Group[Masks]("masks", "a masked product")
