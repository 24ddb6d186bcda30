"""The one module that knows scipy's instance layout: it builds, adopts and pickles arrays.

It also holds the subclass protocol, since every result is made here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from .._kernels import CANONICAL, SORTED, UNSORTED, Buffer, Matrix, same_device
from .._ops.core.axes import Shape
from .._ops.core.canonical import order_of
from .._ops.core.format import Format
from .._ops.core.operand import INT32_MAX
from .layout import MAXPRINT, PICKLE_VERSION, restore
from .mixins.devices import Placed, cupyx_arguments, is_cupyx, require_host

FORMATS = ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")

# spx's own classes, by whether they are matrices and then by format.
FAMILIES: dict[bool, dict[str, Any]] = {False: {}, True: {}}

_FLAGS = ("_has_sorted_indices", "_has_canonical_format", "unique_indices", "indices_sorted", "_sorted_by")


def _container(format: str) -> property:
    """scipy's inherited methods ask these for the class of a result."""
    return property(lambda self: self._family[format])


def _move(source: Any, target: Any) -> Any:
    """Give `target` the buffers and shape of `source`."""
    given, state = source.__dict__, target.__dict__
    for name in ("_shape", "maxprint", *FAMILIES[False][source.format]._form.buffers):
        state[name] = given[name]
    if source.format == "coo":
        target.has_canonical_format = source.has_canonical_format
    return target


def scipy_class(ours: Any) -> Any:
    """scipy's counterpart of an spx class or array."""
    return getattr(scipy.sparse, f"{ours._format}_{'matrix' if ours._is_matrix else 'array'}")


def adopt(other: Any, family: dict[str, Any] | None = None) -> Any:
    """An spx array on the buffers of any sparse array, unchecked."""
    if family is None or len(other.shape) != 2:
        family = FAMILIES[family is None and not isinstance(other, scipy.sparse.sparray)]
    cls = family[other.format]
    return _move(other, cls.__new__(cls))


def own(other: Any) -> Any:
    """`other` itself if it is spx's, and otherwise adopted."""
    return other if isinstance(other, Layout) else adopt(other)


def checked(other: Any) -> Any:
    """A sparse array of any library as spx's, on the same buffers, with its indices checked."""
    if isinstance(other, Layout):
        return other
    array = adopt(other)
    array._form.check(array)
    return array


def from_cupyx(given: Any) -> Any:
    """One of CuPy's sparse arrays as spx's, on the same buffers; anything else as it is."""
    if not is_cupyx(given):
        return given
    format, buffers = cupyx_arguments(given)
    return FAMILIES[False][format](buffers, shape=given.shape)


class Layout(Placed):
    """What all spx classes share."""

    _family: ClassVar[dict[str, Any]] = {}
    _is_matrix: ClassVar[bool] = False
    _form: ClassVar[Format]
    _format: ClassVar[str]
    _shape: Shape

    _csr_container, _csc_container, _coo_container, _bsr_container, _dia_container, _dok_container, _lil_container = (
        map(_container, FORMATS)
    )

    def __init_subclass__(cls, *, sibling: type[Layout] | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "_format"):
            return
        if not cls._family:
            cls._family = FAMILIES[cls._is_matrix]
        elif sibling is None:
            cls._family = dict(cls._family)
        elif not issubclass(sibling, Layout) or sibling._is_matrix != cls._is_matrix:
            raise TypeError("a sibling must be a subclass of an spx class of the same kind, array or matrix")
        elif sibling._family is FAMILIES[cls._is_matrix] or sibling._format == cls._format:
            raise TypeError("a sibling must be a subclass of your own, in another format")
        else:
            cls._family = sibling._family
        cls._family[cls._format] = cls

    def __sparse_finalize__(self, source: Any) -> None:
        """Carry a subclass's attributes over to a new array. Does nothing by default.

        It is called on every sparse result and copy, which are made without calling ``__init__``.

        Parameters
        ----------
        source : sparse array
            The operand that `self` was made from. It may be of another class or format.
        """

    def _new(self, format: str, shape: Shape, state: dict[str, Any]) -> Any:
        cls = (FAMILIES[False] if self._is_matrix and len(shape) != 2 else self._family)[format]
        array = cls.__new__(cls)
        state["_shape"], state["maxprint"] = shape, MAXPRINT
        array.__dict__ = state
        if cls._is_matrix:
            array._narrow_indices()
        array.__sparse_finalize__(self)
        return array

    def _from_matrix(self, format: str, shape: Shape, matrix: Matrix, order: int = UNSORTED) -> Any:
        indptr, rows, cols, data, _, _ = matrix
        if format == "coo":
            return self._from_coords(shape, (rows, cols)[-len(shape) :], data, order)
        # Compressed flags are found on first use, as in scipy: users may edit the indices before that.
        return self._new(format, shape, {"data": data, "indices": cols, "indptr": indptr})

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Any:
        if len(shape) > 2:  # as in scipy
            coords = [indices.astype(np.int64, copy=False) for indices in coords]
        state = {"data": data, "coords": tuple(coords)}
        if order != UNSORTED:
            state["indices_sorted"], state["unique_indices"] = True, order == CANONICAL
        return self._new("coo", shape, state)

    def _adopt(self, other: Any) -> Any:
        same_device(getattr(self, "data", None), getattr(other, "data", None))
        if isinstance(other, Layout) and other._family is self._family:
            return other
        array = adopt(other, self._family)
        array.__sparse_finalize__(self)
        return array

    def _become(self, other: Any) -> None:
        state, given = self.__dict__, other.__dict__
        for name in ("_shape", *self._form.buffers, *_FLAGS):
            if name in given:
                state[name] = given[name]
            elif name in state:
                del state[name]

    def _start(self, shape: Shape, maxprint: int | None = None, **buffers: Any) -> None:
        """Set up an instance under construction."""
        self.__dict__.update(buffers, _shape=shape, maxprint=MAXPRINT if maxprint is None else maxprint)

    def _narrow_indices(self: Any) -> None:
        """scipy's matrix classes hold int32 indices whenever those suffice."""
        first = self.coords[0] if self._format == "coo" else self.indices
        if first.itemsize == 4 or max(*self._shape, len(first) * (self._format != "coo")) > INT32_MAX:
            return
        order_of(self)  # an index that is out of range must not wrap into it
        if self._format == "coo":
            self.coords = tuple(indices.astype(np.int32) for indices in self.coords)
        else:
            self.indices, self.indptr = self.indices.astype(np.int32), self.indptr.astype(np.int32)

    def to_scipy(self, *, copy: bool = False) -> Any:
        """Return this array as an instance of scipy's own class.

        Parameters
        ----------
        copy : bool, default False
            Whether to copy the buffers. By default they are shared.

        Returns
        -------
        scipy.sparse.sparray or scipy.sparse.spmatrix
            Of the same format and kind.
        """
        require_host(self, "to_scipy")
        cls = scipy_class(self)
        array = _move(self, cls.__new__(cls))
        return array.copy() if copy else array

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        names, state = self._form.buffers, self.__dict__
        attributes = {name: value for name, value in state.items() if name not in ("_shape", *names)}
        return restore, (type(self), PICKLE_VERSION, self._shape, tuple(state[name] for name in names)), attributes


class CompressedFlags(Layout):
    """scipy's cached flags. They inform users; no result rests on them."""

    def _order(self: Any) -> int:
        return order_of(self)

    @property
    def has_sorted_indices(self: Any) -> bool:
        """Whether the indices are sorted. Found on first use, then cached."""
        if "_has_sorted_indices" not in self.__dict__:
            self._has_sorted_indices = self._order() >= SORTED
        return self._has_sorted_indices

    @has_sorted_indices.setter
    def has_sorted_indices(self: Any, value: bool) -> None:
        self._has_sorted_indices = bool(value)

    @property
    def has_canonical_format(self: Any) -> bool:
        """Whether the indices are sorted and free of duplicates. Found on first use, then cached."""
        if not self.__dict__.get("_has_sorted_indices", True):
            return False
        if "_has_canonical_format" not in self.__dict__:
            self.has_canonical_format = self._order() == CANONICAL
        return self._has_canonical_format

    @has_canonical_format.setter
    def has_canonical_format(self: Any, value: bool) -> None:
        self._has_canonical_format = bool(value)
        if value:
            self._has_sorted_indices = True


class CoordinateFlags:
    """What is known of a COO array's entries. False means only "not known"."""

    unique_indices: bool = False
    """Whether no two entries share their coordinates."""
    indices_sorted: bool = False
    """Whether the entries are in C order."""
    _sorted_by: tuple[int, ...] | None = None  # the order of axes in which a transpose is likely to be sorted

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are known to be both sorted and unique."""
        return self.unique_indices and self.indices_sorted

    @has_canonical_format.setter
    def has_canonical_format(self, value: bool) -> None:
        self.unique_indices = self.indices_sorted = bool(value)
