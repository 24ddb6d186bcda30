"""The accelerator: scipy's own classes and functions, running on spx.

It replaces methods on scipy's classes, and never the classes. Both libraries lay an instance out alike, so a method
views its operand as spx's, runs spx's method, and hands the result back as scipy's.

`routes` lists what is replaced, `gates` says which calls spx takes, `wrappers` makes the replacements, and
`patches` puts them in place and takes them out.
"""

import os
import threading
import warnings
from types import TracebackType
from typing import Self

from . import patches
from .recognition import unknown_layout

_lock = threading.RLock()
_in_force: set[object] = set()


class Acceleration:
    """One call of `accelerate`. scipy is itself again once every such call has been undone.

    Examples
    --------
    >>> import spx
    >>> acceleration = spx.accelerate()
    >>> acceleration.undo()
    >>> acceleration.active
    False
    """

    def __init__(self) -> None:
        self._token = os.urandom(8)  # not the object's identity, since Dask sends it back from a worker

    @property
    def active(self) -> bool:
        """Whether this call patched scipy, and has not been undone."""
        return self._token in _in_force

    def undo(self) -> None:
        """Undo this call. Arrays made meanwhile are ordinary scipy arrays, and need nothing done."""
        with _lock:
            _in_force.discard(self._token)
            if not _in_force:
                patches.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<spx acceleration, {'active' if self.active else 'not active'}>"


def accelerate() -> Acceleration:
    """Make scipy's own sparse classes and functions, `linalg` and `csgraph` run on spx, in the whole process.

    Arrays keep scipy's types and attributes, those made earlier included. A call that spx cannot serve runs scipy's
    code. With a scipy whose layout spx does not know, this warns and changes nothing.

    Returns
    -------
    Acceleration
        Its ``undo()`` puts scipy back, and so does leaving it as a context manager.

    Examples
    --------
    >>> import numpy as np, scipy.sparse, spx
    >>> A = scipy.sparse.eye_array(3, format="csr")
    >>> with spx.accelerate():
    ...     type(A @ A)
    <class 'scipy.sparse._csr.csr_array'>
    """
    acceleration = Acceleration()
    with _lock:
        if not _in_force:
            if reason := unknown_layout():
                warnings.warn(f"spx leaves scipy as it is: {reason}", RuntimeWarning, stacklevel=2)
                return acceleration
            patches.install()
        _in_force.add(acceleration._token)
    return acceleration


if hasattr(os, "register_at_fork"):  # a child must not inherit half of the patches, or a lock that is held
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
