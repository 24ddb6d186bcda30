"""Arrays on a GPU: moving them, trading them with CuPy's, and keeping scipy's code away from them."""

import functools
from collections.abc import Callable
from importlib import import_module
from types import FunctionType
from typing import Any

from ..._kernels import Buffer, Device, device_of, is_device, move
from ..._kernels.devices import no_gpu_kernel
from ..._ops.core.operand import Sparse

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
        raise no_gpu_kernel(name)


def _guarded(name: str, method: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(method)
    def wrapper(self: Sparse, *args: object, **options: object) -> object:
        require_host(self, name)
        return method(self, *args, **options)

    return wrapper


def guard_inherited(cls: type) -> None:
    """Make every method that a class gets from scipy refuse device buffers."""
    for name, method in {name: member for base in cls.__mro__[::-1] for name, member in vars(base).items()}.items():
        if type(method) is FunctionType and method.__module__.startswith("scipy.") and name not in _HARMLESS:
            setattr(cls, name, _guarded(name, method))


def is_cupyx(given: object) -> bool:
    return type(given).__module__.startswith("cupyx.scipy.sparse")


def cupyx_arguments(given: Any) -> tuple[str, tuple[object, ...], tuple[int, ...]]:
    """The format of one of CuPy's sparse arrays, its buffers as a constructor takes them, and its shape."""
    given = given if given.format in ("csr", "csc", "coo") else given.tocoo()
    if given.format == "coo":
        return "coo", (given.data, (given.row, given.col)[-len(given.shape) :]), given.shape
    return given.format, (given.data, given.indices, given.indptr), given.shape


def _moved(indices: Buffer | tuple[Buffer, ...], device: str) -> Buffer | tuple[Buffer, ...]:
    return tuple(move(axis, device) for axis in indices) if isinstance(indices, tuple) else move(indices, device)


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

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1.0, 0]]).to_device("cuda").device  # doctest: +SKIP
        'cuda'
        """
        if not (self._form.native or self._form.batched):
            if device == "cpu":
                return self
            raise TypeError(f"the {self.format.upper()} format has no GPU kernels: use tocsr() first")
        state = self.__dict__.copy()
        if (data := move(state["data"], device)) is state["data"]:
            return self
        moved = object.__new__(type(self))
        moved.__dict__ = state | {name: _moved(state[name], device) for name in self._form.buffers[1:]} | {"data": data}
        moved.__sparse_finalize__(self)
        return moved

    def to_cupyx(self: Any) -> Any:
        """Return a 1-D or 2-D array on a GPU as one of ``cupyx.scipy.sparse``, on the same buffers."""
        if self.device != "cuda":
            raise TypeError("to_cupyx needs an array on a GPU: use A.to_device('cuda') first")
        A = self.tocoo() if self.format == "bcoo" else self
        cls = getattr(import_module("cupyx.scipy.sparse"), f"{A.format}_{'matrix' if A._is_matrix else 'array'}")
        return cls((A.data, A.coords) if A.format == "coo" else (A.data, A.indices, A.indptr), shape=A.shape)
