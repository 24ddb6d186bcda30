"""Kernels of direct solvers and preconditioners.

Every matrix here is square and compressed, with int32 indices and float64 or complex128 values.
"""

from typing import NamedTuple, Protocol

from ..matrix import Buffer, Matrix
from . import Group


class Survey(NamedTuple):
    """What decides which direct method may serve a matrix."""

    lower: bool  # nothing is stored above the diagonal
    upper: bool
    full_diagonal: bool  # no diagonal entry is zero
    sign: int  # of the diagonal, or 0 if it has none throughout
    mean: float  # ones @ A @ ones over the sum of the sizes on a full diagonal
    lone_rows: int  # whose only nonzero is on the diagonal
    finite: bool
    asymmetry: float  # the most that an entry differs from its mirror's conjugate, relative to the diagonal
    imbalance: float  # the most times that an entry exceeds the diagonal in its row or column
    mirrored: bool  # the pattern is symmetric
    dominated: bool  # no entry is so large beside the diagonal that the matrix cannot be definite


class Breakdown(NamedTuple):
    """Where a Cholesky factorisation failed."""

    column: int
    pivot: float
    descendants: int  # the earlier columns on which it depends


class Graph(Protocol):
    """The graph of a symmetric pattern."""

    vertices: int
    edges: int
    envelope: int  # a bound on the entries of the factor in the given order


class Tree(Protocol):
    """An order of elimination, and the cost of its factor."""

    order: Buffer
    entries: int
    operations: float  # multiplications


class Layout(Protocol):
    """The places of a Cholesky factor's entries in dense panels. It is immutable."""

    order: Buffer
    size: int  # of the panels, in values
    operations: float


class Smoother(Protocol):
    """Symmetric Gauss-Seidel sweeps for one matrix. It is immutable."""

    def before(self, b: Buffer) -> tuple[Buffer, Buffer]:
        """Smooth from x = 0. Returns b - A @ x, and a state for `after`."""

    def after(self, state: Buffer, change: Buffer) -> Buffer:
        """Add `change` to the x of `before`, and smooth again. Returns the new x, in the memory of `change`."""


class Factorisations(Protocol):
    def survey(self, matrix: Matrix, limit: float) -> Survey | None:
        """None unless the matrix is canonical. The last three findings hold only if the asymmetry is within `limit`."""

    def adjacency(self, matrix: Matrix) -> Graph:
        """The graph of a canonical matrix whose pattern `survey` has found to be mirrored."""

    def merge_twins(self, graph: Graph, most: int) -> tuple[Graph, Buffer] | None:
        """The graph in which adjacent vertices with the same other neighbours are one, and what each became.

        None if it would have more than `most` vertices.
        """

    def dissect(self, graph: Graph, leaf: int) -> Buffer:
        """An order that keeps fill low: nested dissection down to parts of `leaf` vertices, then minimum degree."""

    def elimination_tree(self, graph: Graph, order: Buffer) -> Tree:
        """The tree of an order, which it changes into one with the same fill in which each subtree is a range."""

    def supernodes(self, tree: Tree) -> Layout:
        """The panels of a tree's factor."""

    def factorise(
        self, layout: Layout, matrix: Matrix, sign: float, tolerance: float, serial_blas: bool
    ) -> tuple[Buffer, Breakdown | None]:
        """The panels of the L for which L @ L^H = sign * A[order][:, order], and where it broke down, if it did.

        A is Hermitian and has no duplicates. A pivot breaks down unless it exceeds its diagonal entry times
        `tolerance` times the number of columns that it depends on. Unless `serial_blas`, only one thread calls BLAS.
        """

    def substitute(self, layout: Layout, values: Buffer, B: Buffer, sign: float) -> Buffer:
        """inv(A) @ B in the factor's dtype, for a matrix B, one column after another."""

    def substitute_blocks(self, layout: Layout, values: Buffer, B: Buffer, sign: float, serial_blas: bool) -> Buffer:
        """As `substitute`, for many columns at a time. Unless `serial_blas`, only one thread calls BLAS."""

    def factor_diagonal(self, layout: Layout, values: Buffer) -> Buffer:
        """The diagonal of L, which is real."""

    def factor_columns(self, layout: Layout, values: Buffer) -> Matrix:
        """The transpose of L in canonical form, with the zeros that its panels store."""

    def inverse_entries(self, layout: Layout, values: Buffer, rows: Buffer, cols: Buffer) -> Buffer:
        """inv(sign * A)[rows, cols], for places where A or its factor has an entry."""

    def incomplete_lu(self, matrix: Matrix, shift: float, tolerance: float, definite: bool) -> tuple[Buffer, int]:
        """The values of L - I + U without fill, for a canonical A + shift * diag(A), and the failed row, or -1.

        A pivot breaks down unless its size, or if `definite` its value, exceeds `tolerance` times its diagonal entry.
        """

    def strong_weights(self, matrix: Matrix, floors: Buffer, threshold: float, damping: float) -> tuple[Matrix, Buffer]:
        """The Jacobi step I - damping * inv(D) @ F for a real A without duplicates, and each row's strongest coupling.

        F keeps the couplings of at least `threshold` times their row's strongest, and adds the rest to its diagonal D.
        A row is empty if A's diagonal entry is not above its floor, or dominates by far. Otherwise that comes last.
        """

    def aggregate(self, weights: Matrix, strongest: Buffer, balance: float) -> tuple[Buffer, int]:
        """Each unknown's aggregate, or -1 if its row of weights is empty, and the count of aggregates.

        An unknown takes a neighbour in only if its own strongest coupling is at least `balance` times the neighbour's.
        """

    def galerkin(self, left: Matrix, matrix: Matrix, right: Matrix) -> Matrix:
        """R @ A @ P without duplicates, with rows in no particular order. R and P are real, and of any shape."""

    def gauss_seidel(self, matrix: Matrix, floors: Buffer) -> Smoother:
        """A smoother that leaves at zero each unknown whose diagonal entry is not above its floor."""


factorisations = Group[Factorisations]("factorisations", "a factorisation or preconditioner of spx.linalg")
