"""The methods whose results are spx's classes, or which scipy lacks. The others are scipy-stubs' to describe."""

# The overloads overlap by design, and each narrows `self` to the classes that it is true of.
# ruff: noqa: F403, F405
# mypy: disable-error-code="misc, overload-overlap, overload-cannot-match, override, type-var"

from collections.abc import Iterator, Sequence
from typing import Any, Generic, Literal, Self, SupportsIndex, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import TypeVar

from .classes import *
from .operands import *

Loose_co = TypeVar("Loose_co", default=Any, covariant=True)  # the same class, with an unknown dtype
Number = TypeVar("Number", bound=np.number[Any])
Float = TypeVar("Float", bound=np.floating[Any])
Inexact = TypeVar("Inexact", bound=np.inexact[Any])
OfNumbers = TypeVar("OfNumbers", bound=Common[np.number[Any], Any])
OfInexact = TypeVar("OfInexact", bound=Common[np.inexact[Any], Any])
OfCompressed = TypeVar("OfCompressed", bound=Compressed)

class Shaping(TypedDict, total=False):
    keepdims: bool
    exclude: bool

class Summing(Shaping, total=False):
    accumulate: bool

class Common(Generic[E_co, S_co, Loose_co]):
    """What every format has, as an array and as a matrix."""

    def __sparse_finalize__(self, source: Any) -> None: ...
    def __init_subclass__(cls, *, sibling: type[Common] | None = None) -> None: ...
    @property
    def shape(self) -> S_co: ...
    @property
    def nnz(self) -> int: ...
    def trace(self, offset: int = 0) -> E_co: ...
    @property
    def device(self) -> Literal["cpu", "cuda"]: ...
    def to_device(self, device: str, /) -> Self: ...
    def to_cupyx(self) -> Any: ...
    @property
    def T(self) -> Self: ...
    @property
    def mT(self) -> Self: ...

    # Arithmetic. What checks with scipy-stubs must check here. So, as there, a sum has its left operand's class though
    # that of two COO arrays is CSR; and other results that it gives the operand's class in error are `Any`.
    @overload
    def __add__(self, other: Literal[0] | Sparse[E_co], /) -> Self: ...
    @overload
    def __add__(self, other: Sparse, /) -> Loose_co: ...
    @overload
    def __add__(self: Matrix, other: DenseLike, /) -> DenseMatrix: ...
    @overload
    def __add__(self, other: Dense[E_co], /) -> Dense[E_co]: ...
    @overload
    def __add__(self, other: DenseLike, /) -> Dense: ...
    __radd__ = __add__
    __sub__ = __add__
    __rsub__ = __add__
    @overload
    def __truediv__(self: OfInexact, other: float, /) -> OfInexact: ...
    @overload
    def __truediv__(self, other: Scalar, /) -> Loose_co: ...
    @overload
    def __truediv__(self: Matrix, other: Sparse, /) -> DenseMatrix: ...
    @overload
    def __truediv__(self, other: Sparse, /) -> Dense: ...
    @overload
    def __truediv__(self: Matrix, other: DenseLike, /) -> coo_matrix: ...
    @overload
    def __truediv__(self, other: DenseLike, /) -> coo_array[Any, AnyAxes]: ...
    def __pow__(self, other: float | np.integer[Any], /) -> Self: ...
    @overload
    def power(self, n: Scalar, dtype: None = None) -> Self: ...
    @overload
    def power(self, n: Scalar, dtype: DTypeLike) -> Loose_co: ...
    @overload
    def multiply(self: OfNumbers, other: int) -> OfNumbers: ...
    @overload
    def multiply(self: OfInexact, other: float) -> OfInexact: ...
    @overload
    def multiply(self, other: Scalar) -> Loose_co: ...
    @overload
    def multiply(self: OfCompressed, other: Sparse[E_co]) -> OfCompressed: ...
    @overload
    def multiply(self: Compressed, other: Sparse) -> Loose_co: ...
    @overload
    def multiply(self: Matrix | dia_array, other: Sparse) -> Any: ...
    @overload
    def multiply(self, other: Sparse) -> csr_array[Any, AnyAxes]: ...
    @overload
    def multiply(self: Matrix, other: DenseLike) -> coo_matrix: ...
    @overload
    def multiply(self, other: Dense[E_co]) -> coo_array[E_co, S_co]: ...
    @overload
    def multiply(self, other: DenseLike) -> coo_array[Any, AnyAxes]: ...
    @overload
    def __matmul__(self: OfCompressed, other: Sparse[E_co], /) -> OfCompressed: ...
    @overload
    def __matmul__(self: Compressed, other: Sparse, /) -> Loose_co: ...
    @overload
    def __matmul__(self: Matrix | dia_array, other: Sparse, /) -> Any: ...
    @overload
    def __matmul__(self, other: Sparse[E_co], /) -> csr_array[E_co, AnyAxes]: ...
    @overload
    def __matmul__(self, other: Sparse, /) -> csr_array[Any, AnyAxes]: ...
    @overload
    def __matmul__(self, other: Dense[E_co], /) -> Dense[E_co]: ...
    @overload
    def __matmul__(self, other: DenseLike, /) -> Dense: ...
    __rmatmul__ = __matmul__
    @overload
    def dot(self: OfCompressed, other: Sparse[E_co]) -> OfCompressed: ...
    @overload
    def dot(self: Compressed, other: Sparse) -> Loose_co: ...
    @overload
    def dot(self, other: Scalar) -> Loose_co: ...
    @overload
    def dot(self: Matrix | dia_array, other: Sparse) -> Any: ...
    @overload
    def dot(self, other: Sparse) -> csr_array[Any, AnyAxes]: ...
    @overload
    def dot(self, other: Dense[E_co]) -> Dense[E_co]: ...
    @overload
    def dot(self, other: DenseLike) -> Dense: ...
    @overload
    def maximum(self: OfCompressed, other: int | Sparse[E_co]) -> OfCompressed: ...
    @overload
    def maximum(self, other: int) -> Self: ...
    @overload
    def maximum(self: Compressed, other: Scalar | Sparse) -> Loose_co: ...
    @overload
    def maximum(self: Matrix, other: Scalar | Sparse) -> csr_matrix: ...
    @overload
    def maximum(self, other: Scalar | Sparse) -> csr_array[Any, AnyAxes]: ...
    @overload
    def maximum(self, other: DenseLike) -> Dense: ...
    minimum = maximum
    @overload
    def __lt__(self: Matrix, other: Scalar | Sparse, /) -> csr_matrix[np.bool_]: ...
    @overload
    def __lt__(self, other: Scalar | Sparse, /) -> csr_array[np.bool_, S_co]: ...
    @overload
    def __lt__(self, other: DenseLike, /) -> Dense[np.bool_]: ...
    __le__ = __lt__
    __gt__ = __lt__
    __ge__ = __lt__
    def __eq__(self, other: object, /) -> Any: ...
    def __ne__(self, other: object, /) -> Any: ...

    # Reductions. One axis of a matrix has overloads to itself, so that its result is known where the dtype is not.
    @overload
    def sum(self: Common[Number], axis: None = None) -> Number: ...
    @overload
    def sum(self, axis: None = None) -> np.int64: ...
    @overload
    def sum(self, axis: None = None, *, dtype: DTypeOf[E]) -> E: ...
    @overload
    def sum(self: Matrix[Number], axis: SupportsIndex) -> DenseMatrix[Number]: ...
    @overload
    def sum(self: Array[Number, TwoAxes], axis: SupportsIndex) -> Vector[Number]: ...
    @overload
    def sum(
        self: Matrix,
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> DenseMatrix: ...
    @overload
    def sum(
        self: Array[Any, TwoAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Dense: ...
    @overload
    def sum(
        self: Array[Any, OtherAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Any: ...
    @overload
    def sum(
        self,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Any: ...
    @overload
    def mean(self: Common[Inexact], axis: None = None) -> Inexact: ...
    @overload
    def mean(self, axis: None = None) -> np.float64: ...
    @overload
    def mean(self: Matrix[Inexact], axis: SupportsIndex) -> DenseMatrix[Inexact]: ...
    @overload
    def mean(self: Array[Inexact, TwoAxes], axis: SupportsIndex) -> Vector[Inexact]: ...
    @overload
    def mean(
        self: Matrix,
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> DenseMatrix: ...
    @overload
    def mean(
        self: Array[Any, TwoAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Dense: ...
    @overload
    def mean(
        self: Array[Any, OtherAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Any: ...
    @overload
    def mean(
        self,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        **options: Unpack[Summing],
    ) -> Any: ...
    @overload
    def var(self: Common[Float], axis: None = None, *, ddof: float = 0) -> Float: ...
    @overload
    def var(self: Array[Float, TwoAxes], axis: SupportsIndex, *, ddof: float = 0) -> Vector[Float]: ...
    @overload
    def var(
        self: Matrix,
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        ddof: float = 0,
        **options: Unpack[Shaping],
    ) -> DenseMatrix: ...
    @overload
    def var(
        self: Array[Any, TwoAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        ddof: float = 0,
        **options: Unpack[Shaping],
    ) -> Dense: ...
    @overload
    def var(
        self: Array[Any, OtherAxes],
        axis: SupportsIndex,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        ddof: float = 0,
        **options: Unpack[Shaping],
    ) -> Any: ...
    @overload
    def var(
        self,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: Dense | None = None,
        ddof: float = 0,
        **options: Unpack[Shaping],
    ) -> Any: ...
    std = var
    @overload
    def max(self, axis: None = None, *, explicit: bool = False) -> E_co: ...
    @overload
    def max(self: Array[Any, TwoAxes], axis: SupportsIndex, *, explicit: bool = False) -> coo_array[E_co, OneAxis]: ...
    @overload
    def max(
        self: Matrix, axis: SupportsIndex, out: None = None, *, explicit: bool = False, **options: Unpack[Shaping]
    ) -> coo_matrix[E_co]: ...
    @overload
    def max(
        self: Array[Any, TwoAxes],
        axis: SupportsIndex,
        out: None = None,
        *,
        explicit: bool = False,
        **options: Unpack[Shaping],
    ) -> coo_array[E_co]: ...
    @overload
    def max(
        self: Array[Any, OtherAxes],
        axis: SupportsIndex,
        out: None = None,
        *,
        explicit: bool = False,
        **options: Unpack[Shaping],
    ) -> Any: ...
    @overload
    def max(
        self, axis: Axes | None = None, out: None = None, *, explicit: bool = False, **options: Unpack[Shaping]
    ) -> Any: ...
    min = max
    nanmax = max
    nanmin = max
    @overload
    def argmax(self, axis: None = None, *, explicit: bool = False) -> int: ...
    @overload
    def argmax(
        self: Matrix, axis: SupportsIndex, out: None = None, *, explicit: bool = False, keepdims: bool = False
    ) -> DenseMatrix[np.intp]: ...
    @overload
    def argmax(
        self: Array[Any, TwoAxes],
        axis: SupportsIndex,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
    ) -> Dense[np.intp]: ...
    @overload
    def argmax(
        self: Array[Any, OtherAxes],
        axis: SupportsIndex,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
    ) -> Any: ...
    @overload
    def argmax(
        self, axis: Axes | None = None, out: None = None, *, explicit: bool = False, keepdims: bool = False
    ) -> Any: ...
    argmin = argmax
    def median(self, axis: Axis = None, out: Dense | None = None, **options: Unpack[Shaping]) -> Any: ...
    any = median
    all = median
    def reshape(self, *shape: SupportsIndex | Shape, order: Order = "C", copy: bool = False) -> Any: ...
    def resize(self, *shape: SupportsIndex | Shape) -> None: ...

class Array(Common[E_co, S_co, Loose_co], Generic[E_co, S_co, Loose_co]):
    __mul__ = Common.multiply
    __rmul__ = Common.multiply
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any: ...
    def __array_function__(self, function: Any, types: Any, args: Any, options: Any, /) -> Any: ...
    @overload
    def __iter__(self: csr_array[Any, TwoAxes] | csc_array) -> Iterator[csr_array[E_co, OneAxis]]: ...
    @overload
    def __iter__(self) -> Iterator[Any]: ...

class Matrix(Common[E_co, TwoAxes, Loose_co], Generic[E_co, Loose_co]):
    @overload
    def __mul__(self: OfNumbers, other: int, /) -> OfNumbers: ...
    @overload
    def __mul__(self: OfInexact, other: float, /) -> OfInexact: ...
    @overload
    def __mul__(self, other: Scalar, /) -> Loose_co: ...
    @overload
    def __mul__(self: OfCompressed, other: Sparse[E_co], /) -> OfCompressed: ...
    @overload
    def __mul__(self: Compressed, other: Sparse, /) -> Loose_co: ...
    @overload
    def __mul__(self, other: Sparse, /) -> Any: ...
    @overload
    def __mul__(self, other: DenseLike, /) -> Dense: ...
    __rmul__ = __mul__
    def __iter__(self) -> Iterator[csr_matrix[E_co]]: ...
    def getformat(self) -> Format: ...
    def getrow(self, i: Integer) -> csr_matrix[E_co]: ...
    def getcol(self, j: Integer) -> csc_matrix[E_co]: ...
    def asfptype(self) -> Loose_co: ...

class Compressed:
    """CSR, CSC and BSR, whose products keep their format."""

class Mapped(Generic[Loose_co]):
    """The formats that have NumPy's functions of one argument as methods."""

    @overload
    def sqrt(self: OfInexact) -> OfInexact: ...
    @overload
    def sqrt(self) -> Loose_co: ...
    expm1 = log1p = deg2rad = rad2deg = sqrt
    sin = tan = sinh = tanh = arcsin = arctan = arcsinh = arctanh = sqrt

class Native(Generic[Loose_co]):
    """CSR, CSC and COO."""

    def with_data(self, values: DenseLike) -> Loose_co: ...
    def scale_rows(self, factors: DenseLike) -> None: ...
    def scale_columns(self, factors: DenseLike) -> None: ...
    def topk(self, k: SupportsIndex, axis: SupportsIndex = -1, *, explicit: bool = False) -> Self: ...

class Coordinate:
    unique_indices: bool
    indices_sorted: bool
    def coalesce(self) -> Self: ...
    def tensordot(self, other: Operand | Scalar, axes: int | Sequence[int | Sequence[int]] = 2) -> Any: ...

class Assignable:
    def __setitem__(self, key: Key, value: Scalar | Operand, /) -> None: ...

class Indexable(Assignable, Generic[E_co]):
    """The array classes that can be indexed. What scipy-stubs says of the matrix classes holds for spx's."""

    @overload
    def __getitem__(self: Common[Any, TwoAxes], key: tuple[Integer, Integer], /) -> E_co: ...
    @overload
    def __getitem__(
        self: Common[Any, TwoAxes], key: Integer | tuple[Integer, Span | Indices] | tuple[Span | Indices, Integer], /
    ) -> coo_array[E_co, OneAxis]: ...
    @overload
    def __getitem__(self: Common[Any, TwoAxes], key: tuple[Indices, Indices] | Sparse, /) -> Any: ...
    @overload
    def __getitem__(self: Common[Any, OneAxis], key: Integer, /) -> E_co: ...
    @overload
    def __getitem__(self, key: Span | Indices | tuple[Span, Span | Indices] | tuple[Indices, Span], /) -> Self: ...
    @overload
    def __getitem__(self: Common[Any, OtherAxes], key: Key, /) -> Any: ...
    @overload
    def __getitem__(self, key: RareKey, /) -> Any: ...
