"""What all the classes share. They lay an instance out as scipy does: see `scipy_internals`.

Every array that an operation reads or makes passes through here: see `Layout._apply` and `Layout._new`.
"""

from __future__ import annotations

import inspect
import sysconfig
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar, TypeVarTuple

import numpy as np
import scipy.sparse

from .._kernels import CANONICAL, UNSORTED, Buffer, Matrix, same_device
from .._ops.core.axes import Shape
from .._ops.core.format import Format
from .._ops.core.operand import INT32_MAX, Sparse
from .layout import MAXPRINT, PICKLE_VERSION, Public, restore
from .mixins.devices import Placed, cupyx_arguments, is_cupyx, require_host

if TYPE_CHECKING:
    _Operand = Sparse
else:
    _Operand = object

Family: TypeAlias = dict[str, type["Layout"]]
"""The classes that results take, by format."""
ScipySparse: TypeAlias = Any
"""Any of scipy's arrays and matrices, spx's among them. scipy ships no type hints."""
Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

FORMATS = ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
FAMILIES: dict[bool, Family] = {False: {}, True: {}}
"""spx's own classes, by whether they are matrices."""

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
"""If so, a thread may swap buffers in between two fetches of attributes, and even a short cut needs a snapshot."""

COO_EXTRAS = ("unique_indices", "indices_sorted", "_sorted_by")
"""What spx may know of a COO array's order beyond scipy's flag."""
_FORGOTTEN = "_has_sorted_indices", "_has_canonical_format", *COO_EXTRAS  # when the buffers change
_PROPERTY_DOCS = {
    "dtype": "The dtype of the elements.",
    "ndim": "The number of axes.",
    "shape": "The length of each axis, as a tuple.",
    "row": "The row index of each entry: ``coords[-2]``, or zeros for a 1-D array.",
    "col": "The column index of each entry: ``coords[-1]``.",
}


class SparseType(Public):
    """A metaclass by which scipy's arrays count as instances of spx's class of the same name.

    A type guard then still knows the arrays that other libraries make, once its import has changed.
    """

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance)) or super().__instancecheck__(instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        if "_scipy_class" in cls.__dict__:
            return type.__subclasscheck__(cls.__dict__["_scipy_class"], subclass)
        return super().__subclasscheck__(subclass)


def _move(source: ScipySparse, target: ScipySparse) -> None:
    """Give `target` the buffers and shape of `source`."""
    given, state = source.__dict__.copy(), target.__dict__
    for name in ("_shape", "maxprint", *FAMILIES[False][source._format]._form.buffers):
        state[name] = given[name]
    if "coords" in state:
        state["has_canonical_format"] = source.has_canonical_format and source.data is state["data"]


def adopt(other: ScipySparse, family: Family | None = None) -> Layout:
    """An spx array on the buffers of any sparse array, unchecked."""
    if family is None or len(other._shape) != 2:
        family = FAMILIES[family is None and not isinstance(other, scipy.sparse.sparray)]
    array = family[other._format]._allocate()
    _move(other, array)
    return array


def own(other: ScipySparse) -> Layout:
    """Any sparse array as an operand for an operation: see `Layout._snapshot`."""
    return other._snapshot() if isinstance(other, Layout) else adopt(other)


def checked(other: ScipySparse) -> Layout:
    """`other` itself if it is spx's. Otherwise an spx array on its buffers, with the indices checked."""
    if isinstance(other, Layout):
        return other
    array = adopt(other)
    array._form.check(array)
    return array


def from_cupyx(given: Result) -> Result | Layout:
    """One of CuPy's sparse arrays as spx's, on the same buffers; anything else as it is."""
    if not is_cupyx(given):
        return given
    format, buffers, shape = cupyx_arguments(given)
    return FAMILIES[False][format](buffers, shape=shape)


def _container(format: str) -> property:
    """scipy's inherited methods ask these for the class of a result."""
    return property(lambda self: self._family[format])


def _document_properties(cls: type) -> None:
    """Give a class its own copy, with a docstring, of each property that scipy leaves without one."""
    for name, doc in _PROPERTY_DOCS.items():
        inherited = getattr(cls, name, None)
        if isinstance(inherited, property) and not inherited.__doc__:
            setattr(cls, name, property(inherited.fget, inherited.fset, inherited.fdel, doc))


def _expects_init(cls: type[Layout]) -> bool:
    """Whether a subclass was written for scipy, which makes results by calling the constructor."""
    if cls.__sparse_finalize__ is not Layout.__sparse_finalize__ or cls.__init__ is cls._plain.__init__:
        return False
    try:
        inspect.signature(cls.__init__).bind("self", "buffers", shape=None)
    except TypeError:
        return False
    return True


class Layout(Placed, _Operand):
    """What all spx classes share."""

    _form: Format
    _format: str
    _shape: Shape
    coords: tuple[Buffer, ...]
    indices: Buffer
    indptr: Buffer
    _is_matrix = False
    _plain: ClassVar[type[Layout]]
    """spx's own class of this format and kind."""
    _scipy_class: ClassVar[ScipySparse]
    _family: Family = {}  # noqa: RUF012 - each class gets its own
    _calls_init: ClassVar[bool] = False
    _source: Layout | None = None
    """In the snapshot of a subclass's instance, that instance."""
    _allocate: ClassVar[Callable[..., Any]] = classmethod(object.__new__)  # type: ignore[assignment]

    # scipy's own are Python functions, and an operation on a small array reads them many times.
    shape = property(attrgetter("_shape"), doc="The lengths of the axes.")
    format = property(attrgetter("_format"), doc="The name of the storage format, such as ``'csr'``.")

    _csr_container, _csc_container, _coo_container, _bsr_container, _dia_container, _dok_container, _lil_container = (
        map(_container, FORMATS)
    )

    if TYPE_CHECKING:

        def __init__(self, arg1: object, *args: object, **options: object) -> None: ...

    def __init_subclass__(cls, *, sibling: type[Layout] | None = None, **options: object) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "_format"):  # a mixin
            return
        if not cls._family:
            cls._plain, cls._family = cls, FAMILIES[cls._is_matrix]
            cls._scipy_class = getattr(scipy.sparse, cls.__name__)
            _document_properties(cls)
        elif sibling is None:
            cls._calls_init = _expects_init(cls)
            cls._family = dict(cls._family)
        elif not issubclass(sibling, Layout) or sibling._is_matrix != cls._is_matrix:
            raise TypeError("a sibling must be a subclass of an spx class of the same kind, array or matrix")
        elif sibling._plain is sibling or sibling._format == cls._format:
            raise TypeError("a sibling must be a subclass of your own, in another format")
        else:
            sibling._calls_init = cls._calls_init = False
            sibling._family[sibling._format], cls._family = sibling, sibling._family
        cls._family[cls._format] = cls._plain if cls._calls_init else cls

    def __sparse_finalize__(self, source: object) -> None:
        """Carry a subclass's attributes over to a new array. Does nothing by default.

        A subclass that defines it gets a call on every sparse result and copy, in place of ``__init__``.

        Parameters
        ----------
        source : sparse array
            The operand that `self` was made from. It may be of another class or format.
        """

    def _snapshot(self) -> Layout:
        """A private twin of spx's own class, on the same buffers.

        An operation reads this and not the user's array, into which another thread's read may swap sorted buffers.
        """
        plain = self._plain
        twin = plain._allocate()
        twin.__dict__ = self.__dict__.copy()
        if type(self) is not plain:
            twin._family, twin._source = self._family, self
        return twin

    def _apply(self, operation: Callable[[Sparse, *Arguments], Result], *args: *Arguments) -> Result:
        """Run an operation on this array's snapshot, and hand back its result."""
        twin = self._snapshot()
        result: Any = operation(twin, *args)
        if result is twin:
            result = self
        elif self._calls_init:
            result = self._reconstructed(result)
        return result

    def _reconstructed(self, result: Result) -> Result | Self:
        """A result in this array's format, made again by its constructor, as scipy makes it."""
        if not (self._calls_init and isinstance(result, Layout) and type(result) is self._plain):
            return result
        if self._format in ("dia", "dok", "lil"):  # scipy gives its own class for these
            return result
        return type(self)(tuple(getattr(result, name) for name in self._form.buffers), shape=result._shape)

    def _new(self, cls: type[Layout], shape: Shape, state: dict[str, object]) -> Layout:
        if cls._is_matrix and len(shape) != 2:
            cls = FAMILIES[False][cls._format]
        array = object.__new__(cls)
        state["_shape"], state["maxprint"] = shape, MAXPRINT
        array.__dict__ = state
        if cls._is_matrix:
            array._narrow_indices()
        if cls is not cls._plain:
            self._finalize(array)
        return array

    def _finalize(self, result: Layout) -> None:
        result.__sparse_finalize__(self if self._source is None else self._source)

    def _from_matrix(self, format: str, shape: Shape, matrix: Matrix, order: int = UNSORTED) -> Layout:
        cls = self._family[format]
        state = cls._form.build(matrix, len(shape))
        # Compressed flags are found on first use, as in scipy: users may edit the indices before that.
        if order != UNSORTED and not cls._form.compressed:
            state["indices_sorted"], state["unique_indices"] = True, order == CANONICAL
        return self._new(cls, shape, state)

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Layout:
        if len(shape) > 2:  # as in scipy
            coords = [indices.astype(np.int64, copy=False) for indices in coords]
        state = {"data": data, "coords": tuple(coords), "has_canonical_format": False}
        if order != UNSORTED:
            state["indices_sorted"], state["unique_indices"] = True, order == CANONICAL
        return self._new(self._family["coo"], shape, state)

    def _adopt(self, other: ScipySparse) -> Layout:
        same_device(getattr(self, "data", None), getattr(other, "data", None))
        if isinstance(other, Layout) and other._family is self._family:
            return other
        array = adopt(other, self._family)
        self._finalize(array)
        return array

    def _become(self, other: ScipySparse) -> None:
        """Take over the buffers and shape of an array of the same format, in one step that threads see whole."""
        state, given = self.__dict__, other.__dict__
        changes = {name: given[name] for name in ("_shape", *self._form.buffers)}
        if "coords" in changes:
            changes["has_canonical_format"] = other.has_canonical_format
        for name in _FORGOTTEN:
            state.pop(name, None)
        state.update(changes)

    def _start(self, shape: Shape, maxprint: int | None = None, **buffers: object) -> None:
        """Set up an instance under construction."""
        self.__dict__.update(buffers, _shape=shape, maxprint=MAXPRINT if maxprint is None else maxprint)

    def _narrow_indices(self) -> None:
        """scipy's matrix classes hold int32 indices whenever those suffice."""
        compressed = "indptr" in self._form.buffers
        first = self.indices if compressed else self.coords[0]
        if first.itemsize == 4 or max(*self._shape, len(first) if compressed else 0) > INT32_MAX:
            return
        self._form.check(self)  # an index that is out of range must not wrap into it
        if compressed:
            self.indices, self.indptr = self.indices.astype(np.int32), self.indptr.astype(np.int32)
        else:
            self.coords = tuple(indices.astype(np.int32) for indices in self.coords)

    def _tidy(self) -> None:
        """Leave this array sorted and merged, as many of scipy's reads do. Only some formats have an order."""

    def _read(self, tidy: bool) -> Layout:
        if tidy:
            self._tidy()
        return self._snapshot()

    def to_scipy(self, *, copy: bool = False) -> ScipySparse:
        """Return this array as an instance of scipy's own class.

        Parameters
        ----------
        copy : bool, default False
            Whether to copy the buffers. By default they are shared.

        Returns
        -------
        scipy.sparse.sparray or scipy.sparse.spmatrix
            Of the same format and kind.

        Examples
        --------
        >>> import spx
        >>> type(spx.csr_array([[1, 0], [0, 2]]).to_scipy())
        <class 'scipy.sparse._csr.csr_array'>
        """
        require_host(self, "to_scipy")
        array = self._scipy_class.__new__(self._scipy_class)
        _move(self, array)
        return array.copy() if copy else array

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        attributes = self.__dict__.copy()
        shape, buffers = attributes.pop("_shape"), tuple(attributes.pop(name) for name in self._form.buffers)
        return restore, (type(self), PICKLE_VERSION, shape, buffers), attributes
