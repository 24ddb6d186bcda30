"""Between scipy's instances and spx's, with no copy."""

from functools import lru_cache

from .._api import matrix_names  # noqa: F401 - with the next line, this defines every class
from .._arrays import bsr, coo, csr_csc, dia, dok, lil  # noqa: F401
from .._arrays.base import COO_EXTRAS, FAMILIES, Layout, ScipySparse
from .._ops.core.operand import Result

OURS: dict[type, type[Layout]] = {cls._scipy_class: cls for family in FAMILIES.values() for cls in family.values()}
"""spx's class for each of scipy's. A subclass is not among them: it may override anything, so it runs scipy's code."""
_THEIRS: dict[type, ScipySparse] = {ours: theirs for theirs, ours in OURS.items()}


def view(A: ScipySparse) -> Layout:
    """An spx array that shares A's attributes, so that whatever is done to it is done to A."""
    twin = OURS[type(A)]._allocate()
    twin.__dict__ = A.__dict__
    return twin


@lru_cache(maxsize=64)
def keeps_layout(subclass: type, cls: type) -> bool:
    """Whether a subclass of one of scipy's classes finds its buffers and its shape where that class does."""
    names = *OURS[cls]._form.buffers, "shape", "_shape", "dtype", "format", "_swap", "__getattribute__"
    return all(getattr(subclass, name, None) is getattr(cls, name, None) for name in names)


def hand_back(result: Result) -> Result:
    """A new array of spx's as scipy's, with scipy's attributes and no more. Anything else stays as it is."""
    theirs = _THEIRS.get(type(result))
    if theirs is None:
        return result
    array = theirs.__new__(theirs)
    array.__dict__ = state = result.__dict__
    if "coords" in state:
        for name in COO_EXTRAS:
            state.pop(name, None)
    return array


def is_damaged(value: object) -> bool:
    """Whether `value` is or lists an array with bad indices, on which scipy's code might crash."""
    if isinstance(value, list | tuple):
        return any(map(is_damaged, value))
    if type(value) not in OURS:
        return False
    try:
        (A := view(value))._form.check(A)
    except ValueError:
        return True
    except (TypeError, AttributeError):  # buffers of a kind that only scipy reads
        pass
    return False
