"""Whether the installed scipy lays its arrays out as spx does. If not, patching it could give wrong results."""

import warnings

import scipy.sparse

from .._arrays.scipy_internals import missing_attributes
from .routes import CONSTRUCTION_FUNCTIONS, METHODS
from .views import OURS

_KNOWN_MAJOR_VERSIONS = "1", "2"
_COMMON = {"_shape", "maxprint"}
_FLAGS = {"has_canonical_format", "_has_canonical_format", "_has_sorted_indices"}


def _attributes_of(cls: type) -> set[str]:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of the matrix classes
        return set(vars(cls((1, 1))))


def unknown_layout() -> str | None:
    """What spx does not recognise in scipy, if anything."""
    version = f"scipy {scipy.__version__}"
    if scipy.__version__.partition(".")[0] not in _KNOWN_MAJOR_VERSIONS:
        return f"it does not know {version}"
    for theirs, ours in OURS.items():
        if getattr(scipy.sparse, theirs.__name__, None) is not theirs:
            return f"something has replaced scipy.sparse.{theirs.__name__}"
        expected = _COMMON | set(ours._form.buffers)
        found = _attributes_of(theirs) - _FLAGS
        if found != expected:
            return f"a {theirs.__name__} of {version} has the attributes {sorted(found)}, not {sorted(expected)}"
        for name, route in METHODS.items():
            if ours._format in route.formats and not hasattr(theirs, name):
                return f"{theirs.__name__} has no method {name} in {version}"
    if gone := next(missing_attributes(), None):
        return f"{version} has no {gone}"
    missing = [name for name in CONSTRUCTION_FUNCTIONS if not hasattr(scipy.sparse, name) and name != "bmat"]
    return f"{version} has no function {missing[0]}" if missing else None
