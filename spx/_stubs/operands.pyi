"""The kinds of argument and of dense result. They use NumPy's types alone, so they hold without scipy-stubs."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np
from typing_extensions import TypeVar

Element: TypeAlias = np.number[Any] | np.bool_
E = TypeVar("E", bound=Element, default=Any)
E_co = TypeVar("E_co", bound=Element, default=Any, covariant=True)
X = TypeVar("X")

OneAxis: TypeAlias = tuple[int]
TwoAxes: TypeAlias = tuple[int, int]
OtherAxes: TypeAlias = OneAxis | tuple[int, int, int, *tuple[int, ...]]
AnyAxes: TypeAlias = tuple[Any, ...]
S_co = TypeVar("S_co", bound=tuple[int, ...], default=AnyAxes, covariant=True)

Dense: TypeAlias = np.ndarray[AnyAxes, np.dtype[E]]
Vector: TypeAlias = np.ndarray[OneAxis, np.dtype[E]]
DenseMatrix: TypeAlias = np.matrix[TwoAxes, np.dtype[E]]

class Sparse(Protocol[E_co, S_co]):
    """A sparse array or matrix of scipy's or of spx's."""

    @property
    def nnz(self) -> int: ...
    @property
    def shape(self) -> S_co: ...
    def trace(self, offset: int = 0) -> E_co: ...

class SparseMatrix(Sparse[E_co, TwoAxes], Protocol[E_co]):
    def getformat(self) -> str: ...

class SparseKind(Protocol):
    """`sparray` and `spmatrix`, to which scipy-stubs gives no other member in common."""

    def __assoc_stacked__(self, /) -> object: ...

class Saveable(Protocol):
    @property
    def format(self) -> Literal["bsr", "coo", "csc", "csr", "dia"]: ...

class HasArray(Protocol):
    def __array__(self) -> np.ndarray[Any, Any]: ...

class HasIntegers(Protocol):
    def __array__(self) -> Dense[np.integer[Any] | np.bool_]: ...

class HasDType(Protocol[E_co]):
    @property
    def dtype(self) -> np.dtype[E_co]: ...

Scalar: TypeAlias = complex | Element
DenseLike: TypeAlias = HasArray | Sequence[Scalar | HasArray | Sequence[Scalar | HasArray | Sequence[Scalar]]]
Operand: TypeAlias = Sparse | SparseKind | DenseLike
"""Anything that can be made a sparse array."""
Typed: TypeAlias = Sparse[E] | Dense[E]
Rows: TypeAlias = Sequence[Sequence[X]]
Source: TypeAlias = Sparse | SparseKind | HasArray | Shape | Sequence[Scalar] | Rows[Scalar] | list[Any]
"""What every constructor takes. It leaves out tuples of buffers, which only some do."""

DTypeOf: TypeAlias = type[E] | np.dtype[E] | HasDType[E]
# To a type checker `type[float]` takes in `int` and `bool`, and `type[int]` takes in `bool`: ask for the narrow first.
BoolDType: TypeAlias = type[bool] | Literal["bool", "?"]
IntDType: TypeAlias = type[int] | Literal["int", "int64"]
FloatDType: TypeAlias = type[float] | Literal["float", "float64", "d"]

Format: TypeAlias = Literal["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]
Order: TypeAlias = Literal["C", "F"]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Axes: TypeAlias = tuple[SupportsIndex, ...]
Axis: TypeAlias = SupportsIndex | Axes | None
Shape: TypeAlias = Sequence[SupportsIndex]
MatrixShape: TypeAlias = tuple[SupportsIndex, SupportsIndex]
Integer: TypeAlias = int | np.integer[Any]
Indices: TypeAlias = HasIntegers | Sequence[Integer | np.bool_] | Rows[Integer]
Span: TypeAlias = slice | EllipsisType
Step: TypeAlias = Integer | Span | Indices | None
Key: TypeAlias = Step | Sparse | tuple[Step, ...]
RareKey: TypeAlias = (
    tuple[Step] | tuple[None, Step] | tuple[Step, None] | tuple[Step, Step, Step, *tuple[Step, ...]] | None
)

Triplets: TypeAlias = tuple[X, tuple[Indices, Indices]]
Coordinates: TypeAlias = tuple[X, Sequence[Indices] | HasIntegers]
Pointers: TypeAlias = tuple[X, Indices, Indices]
Diagonals: TypeAlias = tuple[X, Integer | Indices]

Seed: TypeAlias = (
    Integer
    | Sequence[int]
    | np.random.Generator
    | np.random.RandomState
    | np.random.SeedSequence
    | np.random.BitGenerator
    | None
)
Sampler: TypeAlias = Callable[..., DenseLike]
