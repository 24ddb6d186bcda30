"""The order of the stored entries: what the flags say of it, and the reads that leave an array sorted."""

import sys

from ..._kernels import CANONICAL, SORTED
from ..._ops.core.callers import names_in_statement
from ..._ops.core.canonical import order_of
from ..base import COO_EXTRAS, Layout

_UNSHARED = 2  # what sys.getrefcount says of a buffer that only its array holds


class Ordered(Layout):
    """A format whose entries may be unsorted and repeated."""

    _keeps_order = False

    def _order(self) -> int:
        return order_of(self._snapshot())

    def _lend_pattern(self) -> None:
        """Note that another array's values line up with this one's, so that no read reorders them."""
        self._keeps_order = True

    def _merge(self) -> None:
        """Swap in sorted and merged buffers, and say so in the flag."""
        raise NotImplementedError

    def _tidy(self) -> None:
        if not (self.has_canonical_format or self._keeps_order or self._data_is_in_use()):
            self._merge()

    def _data_is_in_use(self) -> bool:
        """Whether the program is about to pair values in the old order with this array's indices.

        ``A.data /= A.max()`` fetches `data` before the call and stores it after. scipy gets away with that by
        sorting in place. spx writes to no buffer, so it must leave the order alone.
        """
        return sys.getrefcount(self.data) > _UNSHARED and "data" in names_in_statement()


class CompressedOrder(Ordered):
    """scipy's cached flags inform users, and spare a read from sorting. No result rests on them."""

    def _data_is_in_use(self) -> bool:
        # Whoever holds both buffers, as a transpose does, still has a whole array after a swap.
        return sys.getrefcount(self.data) > sys.getrefcount(self.indices) or super()._data_is_in_use()

    @property
    def has_sorted_indices(self) -> bool:
        """Whether the indices are sorted. Found on first use, then cached."""
        if (known := self.__dict__.get("_has_sorted_indices")) is None:
            known = self._has_sorted_indices = self._order() >= SORTED
        return known

    @has_sorted_indices.setter
    def has_sorted_indices(self, value: bool) -> None:
        self._has_sorted_indices = bool(value)

    @property
    def has_canonical_format(self) -> bool:
        """Whether the indices are sorted and free of duplicates. Found on first use, then cached."""
        state = self.__dict__
        if not state.get("_has_sorted_indices", True):
            return False
        if (known := state.get("_has_canonical_format")) is None:
            known = self.has_canonical_format = self._order() == CANONICAL
        return known

    @has_canonical_format.setter
    def has_canonical_format(self, value: bool) -> None:
        self._has_canonical_format = bool(value)
        if value:
            self._has_sorted_indices = True


class _ImpliedByCanonical:
    """An attribute that, until it is set, is true if scipy's flag is."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __get__(self, array: Layout | None, cls: type) -> "bool | _ImpliedByCanonical":
        return self if array is None else array.__dict__.get("has_canonical_format", False)


class CoordinateOrder(Ordered):
    """What is known of a COO array's entries. False means only "not known"."""

    unique_indices = _ImpliedByCanonical("Whether no two entries share their coordinates.")
    indices_sorted = _ImpliedByCanonical("Whether the entries are in C order.")
    _sorted_by: tuple[int, ...] | None = None  # the order of axes in which a transpose is likely to be sorted

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are known to be sorted and unique. It is true only where scipy's would be."""
        known = self.__dict__.get("has_canonical_format")
        return bool(self.unique_indices and self.indices_sorted) if known is None else known

    @has_canonical_format.setter
    def has_canonical_format(self, value: bool) -> None:
        for name in COO_EXTRAS:
            self.__dict__.pop(name, None)
        self.__dict__["has_canonical_format"] = bool(value)


class CoordinateFlags:
    """What is known of a batched array's entries. False means only "not known"."""

    unique_indices: bool = False
    """Whether no two entries share their coordinates."""
    indices_sorted: bool = False
    """Whether the entries are in C order."""
    _sorted_by: tuple[int, ...] | None = None

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are known to be both sorted and unique."""
        return self.unique_indices and self.indices_sorted

    @has_canonical_format.setter
    def has_canonical_format(self, value: bool) -> None:
        self.unique_indices = self.indices_sorted = bool(value)
