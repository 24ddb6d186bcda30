"""Where buffers lie, and moving them. CuPy is imported only to move a buffer to a GPU."""

import re
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .matrix import Buffer


class Device(str):
    """ "cpu" or "cuda". A GPU's also holds its `number`."""

    number: int | None = None


def is_device(value: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def device_of(buffer: Any) -> Device:
    device = Device("cuda" if is_device(buffer) else "cpu")
    device.number = buffer.device.id if device == "cuda" else None
    return device


def same_device(first: Any, second: Any) -> None:
    if type(first) is not np.ndarray or type(second) is not np.ndarray:
        if type(first) is type(second) and is_device(first) and first.device.id == second.device.id:
            return
        places = [f"cuda:{x.device.id}" if is_device(x) else "cpu" for x in (first, second)]
        if places[0] != places[1]:
            raise ValueError(
                f"the operands are on {places[0]} and {places[1]}, and spx moves nothing by itself: use to_device "
                "on a sparse one, or cupy.asarray or cupy.asnumpy on a dense one"
            )


def no_gpu_kernel(what: str) -> TypeError:
    return TypeError(f"{what} has no GPU kernel, and spx moves nothing by itself: use A.to_device('cpu') first")


def to_host(buffer: Any) -> Buffer:
    return buffer.get() if is_device(buffer) else buffer


def _cupy() -> ModuleType:
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise ImportError("arrays on a GPU need CuPy: install cupy-cuda13x, or cupy-cuda12x") from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise RuntimeError(
            f"CuPy finds no GPU ({error}): check the driver with nvidia-smi, or stay on 'cpu'"
        ) from error
    return cupy


def move(buffer: Buffer, device: str) -> Buffer:
    """`buffer` on "cpu", "cuda" or "cuda:N": itself if it is there already."""
    if device == "cpu":
        return to_host(buffer)
    if not (name := re.fullmatch(r"cuda(?::(\d+))?", str(device))):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if buffer.dtype.char in "gG":
        raise TypeError(f"GPUs have no {buffer.dtype}: cast to float64 or complex128 first")
    number, cupy = int(name[1]) if name[1] else getattr(device, "number", None), _cupy()
    if number is None and is_device(buffer):
        return buffer
    with cupy.cuda.Device(number):
        return cupy.asarray(buffer if buffer.dtype.isnative else buffer.astype(buffer.dtype.newbyteorder("=")))


def full(shape: int | tuple[int, ...], value: ArrayLike, dtype: DTypeLike = np.int64, *, like: Buffer | None) -> Buffer:
    """As NumPy's, which with `like` passes CuPy an argument that it refuses."""
    filled = np.empty(shape, dtype, like=like)
    filled[...] = value[()] if isinstance(value, np.ndarray) else value
    return filled


def ones(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64, *, like: Buffer) -> Buffer:
    return full(shape, 1, dtype, like=like)
