"""Whether the installed scipy lays its arrays out as spx does. If not, patching it could give wrong results."""

import scipy.sparse

from .routes import CONSTRUCTION_FUNCTIONS, METHODS
from .views import OURS

_KNOWN_MAJOR_VERSION = "1"
_COMMON = {"_shape", "maxprint"}
_FLAGS = {"has_canonical_format", "_has_canonical_format", "_has_sorted_indices"}


def unknown_layout() -> str | None:
    """What spx does not recognise in scipy, if anything."""
    version = f"scipy {scipy.__version__}"
    if scipy.__version__.partition(".")[0] != _KNOWN_MAJOR_VERSION:
        return f"it does not know {version}"
    for theirs, ours in OURS.items():
        if getattr(scipy.sparse, theirs.__name__, None) is not theirs:
            return f"something has replaced scipy.sparse.{theirs.__name__}"
        expected = _COMMON | set(ours._form.buffers)
        found = set(vars(theirs((1, 1)))) - _FLAGS
        if found != expected:
            return f"a {theirs.__name__} of {version} has the attributes {sorted(found)}, not {sorted(expected)}"
        for name, route in METHODS.items():
            if ours._format in route.formats and not hasattr(theirs, name):
                return f"{theirs.__name__} has no method {name} in {version}"
    missing = [name for name in CONSTRUCTION_FUNCTIONS if not hasattr(scipy.sparse, name) and name != "bmat"]
    return f"{version} has no function {missing[0]}" if missing else None
