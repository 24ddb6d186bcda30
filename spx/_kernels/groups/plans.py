"""Layouts that take time to make, and then multiply faster than compressed rows do."""

from typing import Protocol, TypeAlias

import numpy as np

from ..matrix import Buffer, Matrix
from . import Group

Slices: TypeAlias = tuple[Buffer, Buffer, int, int, int, int]
"""A matrix in sliced ELLPACK form. Only the back end that made it can read it."""


class Plans(Protocol):
    def slice_rows(self, matrix: Matrix, dtype: np.dtype) -> Slices | None:
        """The layout of a compressed matrix whose values fit `dtype`, which is float32 or float64.

        Returns None if the entries are so scattered that the layout would be mostly padding.
        """

    def sliced_combine(
        self,
        layout: Slices,
        out: Buffer,
        a: complex,
        x: Buffer,
        b: complex = 0,
        y: Buffer | None = None,
        c: complex = 0,
        z: Buffer | None = None,
        against: Buffer | None = None,
    ) -> float:
        """`Solvers.combine` with A @ x in place of x, for what `slice_rows` made of A.

        `out` is float32 or float64, and shares no memory with x, which is cast to that.
        """


plans = Group[Plans]("plans", "spx.plan")
