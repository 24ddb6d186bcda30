"""CuPy's kernel classes, compiled twice and run on the host. The source comes from CuPy's private generators."""

import ctypes
import functools
import hashlib
import itertools
import os
import subprocess
import sys
from pathlib import Path

import cupy as real
import numpy as np
from cuda.pathfinder import find_nvidia_header_directory
from cupy._core import _carray, _kernel, _scalar
from cupy.cuda import nvrtc

from .arrays import ndarray, unwrap

HERE = Path(__file__).parent
CACHE = Path(sys.prefix) / "emulated-kernels"
HEADERS = Path(real.__file__).parent / "_core" / "include"
GENERATED_HEAD = "#include <cupy/complex.cuh>\n#include <cupy/carray.cuh>\n"
ARRAY, INDEXER, SCALAR = 1, 2, 3
_launches = itertools.count()


def compile_for_device(source, name):
    folders = HEADERS, *(HEADERS / "cupy" / "_cccl" / part for part in ("", "cub", "thrust", "libcudacxx"))
    includes = [f"-I{folder}" for folder in (*folders, find_nvidia_header_directory("cudart"))]
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    nvrtc.addNameExpression(program, name)
    try:
        nvrtc.compileProgram(program, ["--std=c++17", "-arch=sm_90", "--device-as-default-execution-space", *includes])
    except nvrtc.NVRTCError:
        raise RuntimeError(nvrtc.getProgramLog(program)) from None
    assert nvrtc.getCUBIN(program)


@functools.cache
def compiled(source, name):
    entry = f'extern "C" int launch(void** a, long* s, long* p) {{ return emulation::launch({name}, a, s, p); }}'
    text = "\n".join([(HERE / "host.h").read_text(), source, entry])
    library = CACHE / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.so"
    if not library.exists():
        compile_for_device(source, name)
        CACHE.mkdir(exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        flags = [
            "-std=c++17",
            "-O0",
            "-U_FORTIFY_SOURCE",
            "-w",
            "-shared",
            "-fPIC",
            "-fwrapv",
            "-fno-strict-aliasing",
            "-fno-gnu-unique",
            "-xc++",
            "-",
        ]
        subprocess.run(["g++", f"-I{HERE}", f"-I{HEADERS}", *flags, "-o", partial], input=text.encode(), check=True)
        partial.replace(library)
    return ctypes.PyDLL(library).launch  # keeps the GIL: the fibers are shared


def launch(source, name, grid, threads, cooperating, arguments):
    """Launches run forwards and backwards by turns, so that no result can rest on the order of threads."""
    cells = [np.array(x) for x in arguments]
    plan = [len(cells), *(*grid, 1)[:2], threads, cooperating, next(_launches) % 2]
    tables = [np.array(x, np.int64) for x in ([c.ctypes.data for c in cells], [c.nbytes for c in cells], plan)]
    if status := compiled(source, name)(*(ctypes.c_void_p(table.ctypes.data) for table in tables)):
        raise RuntimeError(["threads diverged at a barrier or shuffle", "an argument has the wrong size"][status - 1])


class RawModule:
    def __init__(self, *, code, name_expressions):
        self.code, self.names = code, name_expressions

    def get_function(self, name):
        assert name in self.names

        def kernel(grid, block, args):
            assert min(grid) > 0
            launch(self.code, name, grid, block[0], True, map(_raw_argument, args))

        return kernel


def _raw_argument(x):
    """CuPy passes an array as a pointer, None as a null one, and a host array of one element by value."""
    if isinstance(x, ndarray):
        assert x.flags.c_contiguous or x.flags.f_contiguous
        return x.data.ptr
    assert x is None or type(x) in (int, bool) or (isinstance(x, np.ndarray) and x.size == 1)
    return 0 if x is None else x


def _described(x):
    if isinstance(x, np.ndarray):
        return _kernel._ArgInfo(ARRAY, real.ndarray, x.dtype, 1, False, True)
    return _kernel._ArgInfo(SCALAR, _scalar.CScalar, x.dtype, 0, True, True)


def _as_struct(x):
    return [x.ctypes.data, x.size, x.size, *x.strides] if isinstance(x, np.ndarray) else x


def _typed(kernel, args):
    """The arguments as flat host arrays and scalars of the declared types, which real CuPy decides."""
    args = [unwrap(x) for x in args]
    dtypes = [x.dtype if isinstance(x, np.ndarray) else None for x in args]
    inputs, outputs, types = _kernel._decide_params_type(
        kernel.in_params, kernel.out_params, tuple(dtypes[: kernel.nin]), tuple(dtypes[kernel.nin :])
    )
    flat = [
        x.reshape(-1, copy=False) if isinstance(x, np.ndarray) else np.dtype(dtype).type(x)
        for x, dtype in zip(args, (*inputs, *outputs), strict=False)
    ]
    return flat, outputs, types


_INDEXER = _kernel._ArgInfo(INDEXER, _carray.Indexer, None, 1, True, True)


class ElementwiseKernel:
    def __init__(self, *args, **options):
        self.kernel = real.ElementwiseKernel(*args, **options)

    def __call__(self, *args, size=None):
        k, (flat, _, types) = self.kernel, _typed(self.kernel, args)
        sizes = {
            x.size for x, param in zip(flat, k.params, strict=False) if isinstance(x, np.ndarray) and not param.raw
        }
        assert len(args) == k.nargs and len(sizes) == (size is None), "size is for kernels with only raw arrays"
        if size := sizes.pop() if sizes else size:
            infos = *map(_described, flat), _INDEXER
            source = _kernel._get_elementwise_kernel_code(infos, types, k.params, k.operation, k.name, k.preamble)
            launch(
                GENERATED_HEAD + source,
                k.name,
                [-(-size // 128)],
                128,
                False,
                [*map(_as_struct, flat), [size, size, 0]],
            )
        return args[k.nin] if k.nout == 1 else args[k.nin :]
