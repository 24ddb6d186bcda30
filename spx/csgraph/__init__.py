"""The names of `scipy.sparse.csgraph`: scipy's algorithms, with spx's classes as results."""

import scipy.sparse.csgraph as _scipys

from ..linalg._borrowed import borrow as _borrow

_names = _borrow(_scipys, __name__)
globals().update(_names)
__all__ = list(_names)
