"""npz files: scipy's format, and one like it for BCOO."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from .._arrays.base import FAMILIES
from .._arrays.bcoo import bcoo_array
from .._arrays.mixins.devices import require_host

BCOO_VERSION = 1
_BUFFERS = {
    "csr": ("indices", "indptr"),
    "csc": ("indices", "indptr"),
    "bsr": ("indices", "indptr"),
    "dia": ("offsets",),
    "coo": (),
}


def save_npz(file: Any, matrix: Any, compressed: bool = True) -> None:
    """Save a sparse array in an npz file that scipy can read too.

    Parameters
    ----------
    file : str, path or binary file
        ``.npz`` is appended to a name that lacks it. A failed save leaves an earlier file whole.
    matrix : sparse array or matrix
        In CSR, CSC, COO, BSR, DIA or BCOO format. Only spx reads the last.
    compressed : bool, default True
        Whether to deflate the buffers.
    """
    require_host(matrix, "save_npz")
    if not isinstance(file, str | os.PathLike):
        _write(file, matrix, compressed)
        return
    name = os.fsdecode(file)
    path = Path(name if name.endswith(".npz") else name + ".npz").resolve()
    partial = path.with_name(f".{os.urandom(16).hex()}.npz")
    try:
        with partial.open("xb") as stream:
            _write(stream, matrix, compressed)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write(stream: Any, A: Any, compressed: bool) -> None:
    if not isinstance(A, bcoo_array):
        scipy.sparse.save_npz(stream, A, compressed)
        return
    fields = {"format": b"bcoo", "version": BCOO_VERSION, "shape": A.shape, "data": A.data, "indices": A.indices}
    fields |= {"indices_sorted": A.indices_sorted, "unique_indices": A.unique_indices}
    (np.savez_compressed if compressed else np.savez)(stream, **fields)


def load_npz(file: Any) -> Any:
    """Load a sparse array saved by spx or by scipy. Indices are checked, and nothing is unpickled.

    Parameters
    ----------
    file : str, path or binary file

    Returns
    -------
    sparse array or matrix
        Of the format and kind that was saved.
    """
    loaded = np.load(file, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        raise ValueError(f"The file {file} does not contain a sparse array or matrix, but one dense array.")
    with loaded:
        try:
            return _read(loaded)
        except KeyError as missing:
            raise ValueError(f"The file {file} does not contain a sparse array or matrix: {missing.args[0]}.") from None


def _read(loaded: Any) -> Any:
    format = str(loaded["format"].astype(str))
    if format == "bcoo":
        if (version := int(loaded["version"])) > BCOO_VERSION:
            raise ValueError(
                f"this file is in BCOO format {version}, from a newer spx; this one reads up to {BCOO_VERSION}"
            )
        flags = {name: bool(loaded[name]) for name in ("indices_sorted", "unique_indices")}
        return bcoo_array((loaded["data"], loaded["indices"]), shape=loaded["shape"].tolist(), **flags)
    if format not in _BUFFERS:
        raise ValueError(f'Unknown format "{format}"')
    cls = (FAMILIES[not loaded.get("_is_array")] or FAMILIES[False])[format]
    if format == "coo":
        indices = [loaded["coords"] if "coords" in loaded else (loaded["row"], loaded["col"])]
    else:
        indices = [loaded[name] for name in _BUFFERS[format]]
    return cls((loaded["data"], *indices), shape=loaded["shape"])
