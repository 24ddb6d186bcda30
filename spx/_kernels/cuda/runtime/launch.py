"""Compiling and launching kernels, and hearing back from them."""

import functools
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

import cupy
import numpy as np

from ...devices import same_device
from ...matrix import Buffer

BLOCK = 256
ITEMS = 7  # for each thread; odd, so that neighbours use different banks of shared memory
TILE = BLOCK * ITEMS
C_TYPES = {np.dtype(code): name for code, name in {"?": "bool", "f": "float", "d": "double"}.items()}
C_TYPES |= {np.dtype("F"): "complex<float>", np.dtype("D"): "complex<double>"}
C_TYPES |= {
    np.dtype(f"{kind}{size}"): f"{sign} {name}"
    for kind, sign in (("i", "signed"), ("u", "unsigned"))
    for size, name in ((1, "char"), (2, "short"), (4, "int"), (8, "long long"))
}
_WORDS = {np.dtype(code).itemsize: np.dtype(code) for code in ("i1", "i2", "i4", "i8", "c16")}
_ARRAYS, _SEQUENCES = (cupy.ndarray, np.ndarray), (tuple, list)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Report(NamedTuple):
    """What kernels have told the host. Each slot is 0 unless one wrote to it."""

    damaged: int
    entries: int  # of a compressed matrix, which may have spare room
    total: int
    falls: int
    rows_fall: int
    ties: int


def _text(name: str) -> str:
    return (Path(__file__).parents[1] / name).read_text()


PREAMBLE = f"""
#include <cupy/complex.cuh>
constexpr int BLOCK = {BLOCK}, ITEMS = {ITEMS}, TILE = {TILE};
enum {{ {", ".join(Report._fields).upper()} }};
{_text("support/types.cuh")}"""


class _Mailbox(threading.local):
    """Pinned host memory, which kernels write to directly. That saves a clearing and a copy for each operation."""

    @functools.cached_property
    def slots(self) -> np.ndarray:
        count = len(Report._fields)
        slots = np.frombuffer(cupy.cuda.alloc_pinned_memory(8 * count), np.int64, count)
        slots[:] = 0
        return slots

    @functools.cached_property
    def address(self) -> int:
        return self.slots.ctypes.data


mailbox = _Mailbox()


def wait() -> Report:
    """Wait for the current stream and empty the mailbox. It must follow each kernel that was given the address."""
    cupy.cuda.get_current_stream().synchronize()
    report = Report._make(mailbox.slots.tolist())
    mailbox.slots.fill(0)
    return report


def _buffers_in(values: Iterable[Any]) -> list[cupy.ndarray]:
    buffers = []
    for value in values:
        if isinstance(value, _SEQUENCES):
            buffers += _buffers_in(value)
        elif isinstance(value, _ARRAYS) and (value.ndim or isinstance(value, cupy.ndarray)):  # a host scalar may join
            buffers.append(value)
    return buffers


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run one of the back end's public functions on the device that all its buffers must share."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        buffers = _buffers_in((*args, *options.values()))
        if {getattr(buffer.device, "id", None) for buffer in buffers} - {cupy.cuda.runtime.getDevice()}:
            for buffer in buffers:
                same_device(buffers[0], buffer)
            with buffers[0].device:
                return wrapper(*args, **options)
        try:
            return function(*args, **options)
        except BaseException:
            wait()  # or the next operation would read this one's report
            raise

    return wrapper


def word(buffer: Buffer) -> np.dtype:
    """The one dtype of its size in which a buffer is merely copied, so that fewer kernels are compiled."""
    return _WORDS[buffer.itemsize]


def _as_struct(fields: tuple[Any, ...]) -> np.ndarray:
    words = np.array([x.data.ptr if isinstance(x, cupy.ndarray) else x or 0 for x in fields], np.int64)
    return words.view(_void(len(fields)))


@functools.cache
def _void(fields: int) -> np.dtype:
    return np.dtype(f"V{8 * fields}")


class Template:
    """A kernel template in tiles.cuh and some more files, such as ``Template("structure/sort.cu", "name<{}>")``.

    ``template[dtypes](blocks, *arguments)`` launches it. None is a null pointer, an int is a Size, and a tuple of
    buffers and those is a struct.
    """

    def __init__(self, files: str, expression: str) -> None:
        self.files, self.expression, self.instances = files, expression, dict[Any, Callable[..., None]]()

    def __getitem__(self, parameters: Any) -> Callable[..., None]:
        key = parameters, cupy.cuda.runtime.getDevice()
        if key not in self.instances:
            self.instances[key] = self._compile(parameters if isinstance(parameters, tuple) else (parameters,))
        return self.instances[key]

    def _compile(self, parameters: tuple[Any, ...]) -> Callable[..., None]:
        name = self.expression.format(*(C_TYPES.get(x, x) for x in parameters))
        source = PREAMBLE + "".join(map(_text, ["support/tiles.cuh", *self.files.split()]))
        function = cupy.RawModule(code=source, name_expressions=[name]).get_function(name)

        def launch(blocks: int | tuple[int, int], *args: Any) -> None:
            grid = blocks if isinstance(blocks, tuple) else (blocks,)
            function(grid, (BLOCK,), tuple([_as_struct(x) if isinstance(x, tuple) else x for x in args]))

        return launch


def blocks_for(count: int, per_block: int = BLOCK) -> int:
    return -(-count // per_block) or 1
