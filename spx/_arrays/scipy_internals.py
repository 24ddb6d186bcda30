"""Every private name of scipy's that spx leans on. `tests/test_private_names.py` keeps the lists whole and true.

Functions and classes are imported from here, on first use. Attributes are read wherever arrays are, since spx's
classes derive from scipy's. The accelerator lists the methods that it replaces in its own `routes.py`.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import scipy.sparse

HOMES = {
    "MaximumFlowResult": "csgraph._flow",
    "convert_pydata_sparse_to_scipy": "_sputils",
    "gstrf": "linalg._dsolve._superlu",
    "is_pydata_spmatrix": "_sputils",
}
"""The private module of `scipy.sparse` that holds each function or class."""

_CONTAINERS = tuple(f"_{format}_container" for format in ("csr", "csc", "coo", "bsr", "dia", "dok", "lil"))
_OF_EVERY_FORMAT = "_shape", "_format", "_real", "_imag", "_getnnz", *_CONTAINERS
_OF_COMPRESSED_FORMATS = *_OF_EVERY_FORMAT, "_has_sorted_indices", "_has_canonical_format"
ATTRIBUTES = {
    "csr": (*_OF_COMPRESSED_FORMATS, "_swap"),
    "csc": (*_OF_COMPRESSED_FORMATS, "_swap"),
    "coo": _OF_EVERY_FORMAT,
    "bsr": (*_OF_COMPRESSED_FORMATS, "_with_data"),
    "dia": (*_OF_EVERY_FORMAT, "_with_data"),
    "dok": (*_OF_EVERY_FORMAT, "_dict"),
    "lil": _OF_EVERY_FORMAT,
}
"""What spx reads, sets or overrides on an array of each format."""

MATRICES_WARN = "__init__" in vars(getattr(scipy.sparse, "spmatrix", scipy.sparse.sparray))
"""From scipy 2.0 on, `spmatrix` has a constructor, which only warns that the class is deprecated."""


def missing_attributes() -> Iterator[str]:
    """Those of `ATTRIBUTES` that the installed scipy lacks, as "class.attribute"."""
    for format, names in ATTRIBUTES.items():
        array = getattr(scipy.sparse, f"{format}_array")((1, 1))
        if hasattr(array, "has_canonical_format"):
            array.has_canonical_format = True  # the flags are stored only once they are known
        yield from (f"{format}_array.{name}" for name in names if not hasattr(array, name))


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(name)
    try:
        return getattr(import_module(f"scipy.sparse.{HOMES[name]}"), name)
    except (ImportError, AttributeError) as error:
        raise ImportError(f"scipy {scipy.__version__} has no scipy.sparse.{HOMES[name]}.{name}") from error
