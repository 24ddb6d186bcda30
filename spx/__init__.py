"""spx: a faster, safer drop-in for `scipy.sparse`."""

# ruff: noqa: E402

from . import _effects

_effects.shorten_blas_spin()

from importlib import import_module as _import_module
from inspect import isfunction as _isfunction

from scipy.sparse import (
    SparseEfficiencyWarning,
    SparseWarning,
    get_index_dtype,
    issparse,
    safely_cast_index_arrays,
    sparray,
)

from ._accelerate import Acceleration, accelerate
from ._api import array_function as _array_function  # noqa: F401 - fills NumPy's dispatch table
from ._api import bcoo as _bcoo
from ._api import matrix_names as _matrix_names
from ._api.analysis import einsum, gram, group_reduce, matmul_topk, normalize, sddmm, tensordot
from ._api.arithmetic import add, matmul, subtract
from ._api.bcoo import *  # noqa: F403
from ._api.construct import (
    block_array,
    block_diag,
    bmat,
    expand_dims,
    find,
    hstack,
    kron,
    kronsum,
    matrix_transpose,
    permute_dims,
    swapaxes,
    tril,
    triu,
    vstack,
)
from ._api.creation import asarray, diags_array, eye_array, random_array
from ._api.indices import ravel_multi_index, unravel_index
from ._api.io import load_npz, save_npz
from ._api.matrix_names import *  # noqa: F403
from ._arrays.bcoo import bcoo_array
from ._arrays.bsr import bsr_array
from ._arrays.coo import coo_array
from ._arrays.csr_csc import csc_array, csr_array
from ._arrays.dia import dia_array
from ._arrays.dok import dok_array
from ._arrays.lil import lil_array
from ._config import get_num_threads, set_num_threads, set_spare_memory, show_config
from .interop import watch_imports as _watch_imports

__version__ = "0.1.0"

__all__ = [
    "Acceleration",
    "SparseEfficiencyWarning",
    "SparseWarning",
    "accelerate",
    "add",
    "asarray",
    "bcoo_array",
    "block_array",
    "block_diag",
    "bmat",
    "bsr_array",
    "coo_array",
    "csc_array",
    "csr_array",
    "dia_array",
    "diags_array",
    "dok_array",
    "einsum",
    "expand_dims",
    "eye_array",
    "find",
    "get_index_dtype",
    "get_num_threads",
    "gram",
    "group_reduce",
    "hstack",
    "issparse",
    "kron",
    "kronsum",
    "lil_array",
    "load_npz",
    "matmul",
    "matmul_topk",
    "matrix_transpose",
    "normalize",
    "permute_dims",
    "plan",  # noqa: F405 - see __getattr__
    "random_array",
    "ravel_multi_index",
    "safely_cast_index_arrays",
    "save_npz",
    "sddmm",
    "set_num_threads",
    "set_spare_memory",
    "show_config",
    "sparray",
    "subtract",
    "swapaxes",
    "tensordot",
    "tril",
    "triu",
    "unravel_index",
    "vstack",
]  # fmt: skip
__all__ += _bcoo.__all__
__all__ += _matrix_names.__all__

# Pickles name a function by its module, which must not be a source file that is free to move.
for _value in [globals().get(name) for name in __all__]:
    if _isfunction(_value) and _value.__module__.startswith("spx."):
        _value.__module__ = "spx"

_watch_imports()


def load_ipython_extension(shell: object) -> None:
    """`%load_ext spx` accelerates scipy until `%unload_ext spx`."""
    vars(shell)["_spx_acceleration"] = accelerate()


def unload_ipython_extension(shell: object) -> None:
    vars(shell).pop("_spx_acceleration").undo()


def __getattr__(name: str) -> object:
    """What needs `scipy.sparse.linalg` or is optional is imported on first use."""
    if name == "plan":
        return _import_module(f"{__name__}.linalg._operators").plan
    if name in ("autodiff", "csgraph", "linalg"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module 'spx' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
