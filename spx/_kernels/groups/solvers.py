"""The vector work of iterative solvers, fused so that each kernel makes one pass over memory.

A *vector* is a C-contiguous array of any shape, read as if flat. A *basis* is a 2-D array whose rows are vectors.
The arrays of one call share a dtype, which is float32, float64, complex64 or complex128. Sums come back on the
host, in double precision. <x, y> is the sum of conj(x) * y.
"""

from typing import Protocol

from ..matrix import Buffer, Matrix
from . import Group


class Solvers(Protocol):
    def combine(
        self,
        out: Buffer,
        a: complex,
        x: Buffer,
        b: complex = 0,
        y: Buffer | None = None,
        c: complex = 0,
        z: Buffer | None = None,
        against: Buffer | None = None,
    ) -> complex:
        """out = a x + b y + c z. Returns <against, out>, or by default <out, out> as a float.

        `out` may be any of the other vectors. y is not read if b is 0, nor z if c is 0.
        """

    def dot(self, x: Buffer, y: Buffer) -> complex:
        """<x, y>, which is a float for real vectors."""

    def inner(self, left: Buffer, right: Buffer) -> Buffer:
        """The host matrix of <left[i], right[j]>, for two bases."""

    def mix(self, out: Buffer, weights: Buffer, basis: Buffer, accumulate: bool = False) -> float:
        """out = weights @ basis, or with `accumulate` out += that. Returns the sum of |out| ** 2.

        `weights` is a host matrix, of any precision. `out` is a basis, and may be rows of `basis`.
        """

    def solve_triangular(self, matrix: Matrix, x: Buffer, lower: bool, unit_diagonal: bool, transposed: bool) -> bool:
        """x = inv(T) @ x, in place, for a C-contiguous x of shape (n,) or (n, k).

        T is the lower or upper triangle of A, or if `transposed` of A.T. A is compressed and square, with values
        of x's dtype. It may be unsorted and hold duplicates. Returns False, and spoils x, at a zero on the diagonal.
        """


solvers = Group[Solvers]("solvers", "spx.linalg")
