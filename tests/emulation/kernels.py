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
from cupy._core import _carray, _kernel, _reduction, _scalar
from cupy.cuda import nvrtc

from .arrays import ndarray, unwrap, wrap

HERE = Path(__file__).parent
CACHE = Path(sys.prefix) / "emulated-kernels"
HEADERS = Path(real.__file__).parent / "_core" / "include"
GENERATED_HEAD = "#include <cupy/complex.cuh>\n#include <cupy/carray.cuh>\n"
ARRAY, INDEXER, SCALAR = 1, 2, 3
REDUCTION_BLOCK = 32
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


def launch(source, name, blocks, threads, together, arguments):
    """Launches run forwards and backwards by turns, so that no result can rest on the order of threads."""
    cells = [np.array(x) for x in arguments]
    plan = [len(cells), blocks, threads, together, next(_launches) % 2]
    tables = [np.array(x, np.int64) for x in ([c.ctypes.data for c in cells], [c.nbytes for c in cells], plan)]
    if status := compiled(source, name)(*(ctypes.c_void_p(table.ctypes.data) for table in tables)):
        raise RuntimeError(["threads diverged at a barrier or shuffle", "an argument has the wrong size"][status - 1])


class RawModule:
    def __init__(self, *, code, name_expressions):
        self.code, self.names = code, name_expressions

    def get_function(self, name):
        assert name in self.names

        def kernel(grid, block, args):
            assert all(isinstance(x, np.generic) or unwrap(x).flags.c_contiguous for x in args) and grid[0] > 0
            values = [x if isinstance(x, np.generic) else x.host.ctypes.data for x in args]
            launch(self.code, name, grid[0], block[0], 32, values)

        return kernel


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
            launch(GENERATED_HEAD + source, k.name, -(-size // 128), 128, 1, [*map(_as_struct, flat), [size, size, 0]])
        return args[k.nin] if k.nout == 1 else args[k.nin :]


class ReductionKernel:
    def __init__(self, *args):
        self.kernel = real.ReductionKernel(*args)

    def __call__(self, *args):
        k, (flat, outputs, types) = self.kernel, _typed(self.kernel, args)
        out, (size,) = np.zeros(1, outputs[0]), {x.size for x in args if isinstance(x, ndarray)}
        infos = *map(_described, (*flat, out)), _INDEXER, _INDEXER, _described(np.int32(1))
        source = _reduction._ReductionKernel_get_cached_function_code(
            k.nin, k.nout, k._params, infos, types, k.name, REDUCTION_BLOCK, k.reduce_type, k.identity,
            k.map_expr, k.reduce_expr, k.post_map_expr, k.preamble, (),
        )  # fmt: skip
        arguments = [*map(_as_struct, (*flat, out)), [size, size, 0], [1, 1, 0], np.int32(1)]
        launch(f"{GENERATED_HEAD}typedef int IndexT;\n{source}", k.name, 1, REDUCTION_BLOCK, REDUCTION_BLOCK, arguments)
        return wrap(out[0])
