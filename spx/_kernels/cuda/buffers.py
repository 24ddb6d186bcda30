"""Checking device buffers, and launching kernels on them."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from .. import cpu
from ..devices import is_device, same_device, to_host
from ..matrix import Buffer, Matrix

INT32_MAX = 2**31 - 1
BLOCK = 256
PREAMBLE = "#include <cupy/complex.cuh>\n" + Path(__file__).with_name("common.cuh").read_text()
_C_TYPES = {"b1": "bool", "f4": "float", "f8": "double", "c8": "complex<float>", "c16": "complex<double>"} | {
    f"{kind}{size}": f"{sign} {name}"
    for kind, sign in (("i", "signed"), ("u", "unsigned"))
    for size, name in ((1, "char"), (2, "short"), (4, "int"), (8, "long long"))
}


def _buffers_in(value: Any) -> Iterator[Buffer]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _buffers_in(item)
    elif is_device(value) or (isinstance(value, np.ndarray) and value.ndim):
        yield value


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run a kernel on the device that all its buffers must share."""

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        buffers = list(_buffers_in([args, list(options.values())]))
        for buffer in buffers[1:]:
            same_device(buffers[0], buffer)
        with buffers[0].device if buffers else cupy.cuda.Device():
            return function(*args, **options)

    return wrapper


@functools.cache
def _warp_kernel(name: str, *dtypes: np.dtype) -> Any:
    expression = f"{name}<{', '.join(_C_TYPES[dtype.str[1:]] for dtype in dtypes)}>"
    source = PREAMBLE + Path(__file__).with_name("warps.cu").read_text()
    return cupy.RawModule(code=source, name_expressions=[expression]).get_function(expression)


def launch(name: str, dtypes: tuple[np.dtype, ...], threads: int, *args: Any) -> None:
    """Run a kernel of warps.cu. None is a null pointer, a bool an int, and an int a long long."""
    scalars: dict[type, Any] = {bool: np.int32, int: np.int64}
    if threads:
        values = tuple(np.uint64(0) if x is None else scalars[type(x)](x) if type(x) in scalars else x for x in args)
        _warp_kernel(name, *dtypes)((-(-threads // BLOCK),), (BLOCK,), values)


def plain(buffer: Buffer, dtype: Any = None) -> Buffer:
    return buffer.astype(dtype or buffer.dtype, order="C", copy=False)


def index_dtype(wide: bool, *sizes: int) -> np.dtype:
    return np.dtype(np.int64 if wide or max(sizes, default=0) > INT32_MAX else np.int32)


def summable(dtype: np.dtype) -> np.dtype:
    """What atomic additions run in: a bool's or an integer's sum is int64's, cast back."""
    return dtype if dtype.kind in "fc" else np.dtype(np.int64)


def damage(M: Any) -> ValueError:
    """The error for damaged buffers, in the CPU back end's words."""
    try:
        cpu.order(Matrix(*map(to_host, M[:4]), *M[4:]))
    except ValueError as error:
        return error
    return ValueError("the array's buffers were changed while it was being read")


def peek(M: Any) -> Matrix:
    """M on contiguous buffers with one index dtype, after the checks that need no look at the device."""
    indptr, rows, cols, data, m, n = M
    major = rows if indptr is None else indptr
    if data.dtype.str[1:] not in _C_TYPES:
        raise TypeError(f"sparse arrays do not support dtype {data.dtype}")
    sound = all(buffer.ndim == 1 for buffer in (major, cols, data)) and {major.dtype.kind, cols.dtype.kind} <= {*"iu"}
    if not sound or len(cols) != len(data) or len(major) != (len(cols) if indptr is None else m + 1):
        raise damage(M)
    dtype = index_dtype(not (np.can_cast(major.dtype, np.int32) and np.can_cast(cols.dtype, np.int32)), m, n)
    major, cols, data = plain(major, dtype), plain(cols, dtype), plain(data)
    return Matrix(None, major, cols, data, m, n) if indptr is None else Matrix(major, None, cols, data, m, n)


_any_outside = cupy.ReductionKernel(
    "I index, int64 length",
    "bool found",
    "index < 0 || index >= length",
    "a || b",
    "found = a",
    "false",
    "spx_any_outside",
)
_any_falls = cupy.ReductionKernel(
    "I low, I high", "bool found", "high < low", "a || b", "found = a", "false", "spx_any_falls"
)


def any_outside(indices: Buffer, length: int) -> Buffer:
    return _any_outside(indices, np.int64(length))


@kernel
def normalised(matrix: Any) -> Matrix:
    M = peek(matrix)
    if M.indptr is None:
        return M
    falls = _any_falls(M.indptr[:-1], M.indptr[1:]) | (M.indptr[0] != 0)
    nnz = int(cupy.where(falls, -1, M.indptr[-1]))
    if not 0 <= nnz <= len(M.cols):
        raise damage(M)
    return M if nnz == len(M.cols) else M._replace(cols=M.cols[:nnz], data=M.data[:nnz])


def checked(matrix: Any) -> Matrix:
    """As `normalised`, with every index checked."""
    M = normalised(matrix)
    if any_outside(M.cols, M.n) | (M.rows is not None and any_outside(M.rows, M.m)):
        raise damage(M)
    return M


@kernel
def widened(matrix: Matrix) -> Matrix:
    indptr, rows, cols = (None if buffer is None else plain(buffer, np.int64) for buffer in matrix[:3])
    return Matrix(indptr, rows, cols, *matrix[3:])


_rows_of = cupy.ElementwiseKernel(
    "raw I indptr, int64 m", "I row", "row = row_of(indptr, i, 0, m - 1)", "spx_rows_of", preamble=PREAMBLE
)


def owners(indptr: Buffer, count: int) -> Buffer:
    """For each of `count` positions, the row that sound pointers give it."""
    return _rows_of(indptr, np.int64(len(indptr) - 1), cupy.empty(count, indptr.dtype))


def rows_of(M: Matrix) -> Buffer:
    return M.rows if M.indptr is None else owners(M.indptr, len(M.cols))


def pointers(rows: Buffer, m: int, dtype: np.dtype) -> Buffer:
    """The row pointers of rising rows."""
    return cupy.searchsorted(rows, cupy.arange(m + 1, dtype=index_dtype(rows.itemsize > 4, m + 1))).astype(dtype)


def spans(starts: Buffer, stops: Buffer) -> tuple[Buffer, Buffer, Buffer]:
    """All the positions of some ranges, end to end: where each range begins among them, whose each is, and they."""
    offsets = cupy.zeros(len(starts) + 1, np.int64)
    offsets[1:] = cupy.cumsum(stops - starts, dtype=np.int64)
    whose = owners(offsets, int(offsets[-1]))
    return offsets, whose, cupy.arange(len(whose)) + (starts - offsets[:-1])[whose]


def new_array(shape: tuple[int, ...], dtype: np.dtype, by_columns: bool = False, zeroed: bool = False) -> Buffer:
    return (cupy.zeros if zeroed else cupy.empty)(shape, dtype, order="F" if by_columns else "C")
