"""Arrays on a GPU: moving them, trading them with CuPy's, and keeping scipy's code away from them."""

import functools
from collections.abc import Callable
from importlib import import_module
from types import FunctionType
from typing import Any

from ..._kernels import Device, device_of, is_device, move

# scipy's methods that never look inside a buffer, or only call ours.
_HARMLESS = [
    "__bool__",
    "__div__",
    "__iadd__",
    "__isub__",
    "__len__",
    "__new__",
    "__nonzero__",
    "__pow__",
    "__rdiv__",
    "__repr__",
    "_getnnz",
    "_swap",
    "asformat",
    "asfptype",
    "conj",
    "dot",
    "get_shape",
    "getformat",
    "getH",
    "getmaxprint",
]


def require_host(A: Any, name: str) -> None:
    if is_device(getattr(A, "data", None)):
        raise TypeError(f"{name} has no GPU kernel, and spx moves nothing by itself: use A.to_device('cpu') first")


def _guarded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: Any, *args: Any, **options: Any) -> Any:
        require_host(self, name)
        return method(self, *args, **options)

    return wrapper


def guard_inherited(cls: type) -> None:
    """Make every method that a class gets from scipy refuse device buffers."""
    for name, method in {name: member for base in cls.__mro__[::-1] for name, member in vars(base).items()}.items():
        if type(method) is FunctionType and method.__module__.startswith("scipy.") and name not in _HARMLESS:
            setattr(cls, name, _guarded(name, method))


def is_cupyx(given: Any) -> bool:
    return type(given).__module__.startswith("cupyx.scipy.sparse")


def cupyx_arguments(given: Any) -> tuple[str, tuple[Any, ...]]:
    """The format of one of CuPy's sparse arrays, and its buffers as a constructor takes them."""
    given = given if given.format in ("csr", "csc", "coo") else given.tocoo()
    if given.format == "coo":
        return "coo", (given.data, (given.row, given.col)[-len(given.shape) :])
    return given.format, (given.data, given.indices, given.indptr)


class Placed:
    """Where an array's buffers lie."""

    @property
    def device(self: Any) -> Device:
        """ "cpu" or "cuda"."""
        return device_of(getattr(self, "data", None))

    def to_device(self: Any, device: str, /) -> Any:
        """Return this array with its buffers on a device.

        Parameters
        ----------
        device : {"cpu", "cuda", "cuda:N"}
            "cuda" is CuPy's current device. Only CSR, CSC, COO and BCOO arrays can go to a GPU.

        Returns
        -------
        sparse array
            Of the same class; this one, if it is there already.
        """
        if self.format not in ("csr", "csc", "coo", "bcoo"):
            if device == "cpu":
                return self
            raise TypeError(f"the {self.format.upper()} format has no GPU kernels: use tocsr() first")
        if (data := move(self.data, device)) is self.data:
            return self
        moved = object.__new__(type(self))
        state = moved.__dict__ = self.__dict__ | {"data": data}
        state |= {name: move(state[name], device) for name in ("indices", "indptr") if name in state}
        if self.format == "coo":
            moved.coords = tuple(move(indices, device) for indices in self.coords)
        moved.__sparse_finalize__(self)
        return moved

    def to_cupyx(self: Any) -> Any:
        """Return a 1-D or 2-D array on a GPU as one of ``cupyx.scipy.sparse``, on the same buffers."""
        if self.device != "cuda":
            raise TypeError("to_cupyx needs an array on a GPU: use A.to_device('cuda') first")
        A = self.tocoo() if self.format == "bcoo" else self
        cls = getattr(import_module("cupyx.scipy.sparse"), f"{A.format}_{'matrix' if A._is_matrix else 'array'}")
        return cls((A.data, A.coords) if A.format == "coo" else (A.data, A.indices, A.indptr), shape=A.shape)
