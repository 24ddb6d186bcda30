"""Stored files: npz in scipy's format and in one like it for BCOO, and the names in old pickles."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO, TypeAlias

import numpy as np
import scipy.sparse
from numpy.lib.npyio import NpzFile

from .._arrays.base import FAMILIES, own
from .._arrays.bcoo import bcoo_array
from .._arrays.mixins.devices import require_host
from .._ops.core.operand import Sparse
from .archives import read_arrays, write_archive

File: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes]
Writer: TypeAlias = Callable[[str | IO[bytes]], None]

BCOO_VERSION = 1
_MOST_STAGED_IN_MEMORY = 32 << 20  # bytes
_INDEX_FIELDS = {
    "csr": ("indices", "indptr"),
    "csc": ("indices", "indptr"),
    "bsr": ("indices", "indptr"),
    "dia": ("offsets",),
    "coo": ("row", "col"),
}
_BCOO_FLAGS = ("indices_sorted", "unique_indices")

# A pickled function, as in a scikit-learn pipeline, is stored by the name of its module. Release 0.1 had these.
for _name in "analysis", "arithmetic", "assembly", "batched_functions", "creation", "files", "indices":
    sys.modules[f"spx._arrays.{_name}"] = sys.modules["spx"]


def save_npz(file: File, matrix: Sparse | bcoo_array, compressed: bool = True) -> None:
    """Save a sparse array in an npz file that scipy can read too.

    An existing file is rewritten in place, as by scipy, so it keeps its owner, permissions, links and open
    handles. If the save fails or is interrupted, the file is left as it was.

    Parameters
    ----------
    file : str, path or binary file
        ``.npz`` is appended to a name that lacks it.
    matrix : sparse array or matrix
        In CSR, CSC, COO, BSR, DIA or BCOO format. Only spx reads the last.
    compressed : bool, default True
        Whether to deflate the buffers.

    See Also
    --------
    load_npz

    Examples
    --------
    >>> import io, spx
    >>> file = io.BytesIO()
    >>> spx.save_npz(file, spx.eye_array(1000, format="csr"))
    >>> len(file.getvalue()) < 8000
    True
    """
    require_host(matrix, "save_npz")
    fields = _fields(own(matrix) if scipy.sparse.issparse(matrix) else matrix)
    write: Writer = partial(write_archive, arrays=fields, compressed=compressed)
    if hasattr(file, "write"):
        write(file)  # type: ignore[arg-type]
        return
    path = os.fsdecode(file).removesuffix(".npz") + ".npz"
    if not os.path.exists(path):
        _create(path, write)
    elif _can_be_restored(path):
        _overwrite(path, write, sum(field.nbytes for field in fields.values()))
    else:  # a FIFO, a device, or a file whose permissions have the last word
        write(path)


def _fields(A: Sparse | bcoo_array) -> dict[str, np.ndarray]:
    """The arrays of an npz file, by name."""
    if A.format == "bcoo":
        fields = {name: getattr(A, name) for name in ("indices", *_BCOO_FLAGS)} | {"version": BCOO_VERSION}
    elif A.format in _INDEX_FIELDS:
        names = ("coords",) if A.format == "coo" and A.ndim != 2 else _INDEX_FIELDS[A.format]
        fields = {name: getattr(A, name) for name in names}
    else:
        raise NotImplementedError(f"Save is not implemented for sparse matrix of format {A.format}: use tocsr() first.")
    fields |= {"format": A.format.encode(), "shape": A.shape, "data": A.data}
    if isinstance(A, scipy.sparse.sparray):
        fields["_is_array"] = True
    return {name: np.asarray(value) for name, value in fields.items()}


def _create(path: str, write: Writer) -> None:
    """Write a new file, and leave none behind on failure."""
    try:
        write(path)
    except BaseException:
        if os.path.isfile(path):
            os.unlink(os.path.realpath(path))
        raise


def _can_be_restored(path: str) -> bool:
    """Whether this is an ordinary file that may be both read and written."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "r+b"):
            return True
    except PermissionError:
        return False


def _overwrite(path: str, write: Writer, size: int) -> None:
    """Give a file new contents of about `size` bytes, or on failure its old ones back.

    Renaming a new file over it would lose its owner, links and open handles. Instead the archive is finished
    elsewhere first, so that the file is in flux only for the length of one copy.
    """
    room = 2 * size + os.path.getsize(path)  # for both temporary files, and for the file to grow
    with _temporary_file(path, room) as new, _temporary_file(path, room) as old:
        write(new)
        with open(path, "rb") as file:
            shutil.copyfileobj(file, old)
        try:
            _copy_over(new, path)
        except BaseException:
            new.close()  # the disk may be full
            _copy_over(old, path)
            raise


def _temporary_file(path: str, room: int) -> IO[bytes]:
    """A private, nameless file: beside `path` if that folder takes it, and otherwise in the system's."""
    if room <= _MOST_STAGED_IN_MEMORY:
        return io.BytesIO()
    folder = os.path.dirname(os.path.realpath(path))
    with contextlib.suppress(OSError):
        if shutil.disk_usage(folder).free > room:
            return tempfile.TemporaryFile(dir=folder)
    return tempfile.TemporaryFile()


def _copy_over(source: IO[bytes], path: str) -> None:
    """Truncation comes last, so that the file never gives up the disk space that its old contents need."""
    source.seek(0)
    with open(path, "r+b") as file:
        shutil.copyfileobj(source, file)
        file.truncate()


def load_npz(file: File) -> Sparse | bcoo_array:
    """Load a sparse array saved by spx or by scipy. Indices are checked, and nothing is unpickled.

    Parameters
    ----------
    file : str, path or binary file

    Returns
    -------
    sparse array or matrix
        Of the format and kind that was saved.

    Raises
    ------
    ValueError
        If the file holds no sparse array, or one whose unstored elements are not zero, as pydata/sparse's may.

    See Also
    --------
    save_npz

    Examples
    --------
    >>> import io, spx
    >>> file = io.BytesIO()
    >>> spx.save_npz(file, spx.csr_array([[1, 0], [0, 2]]))
    >>> spx.load_npz(io.BytesIO(file.getvalue())).toarray()
    array([[1, 0],
           [0, 2]])
    """
    refusal = f"The file {file!s} does not contain a sparse array or matrix"
    try:
        archive = np.load(file, allow_pickle=False)
    except ValueError as error:  # NumPy takes every file of an unknown kind for a pickle
        raise ValueError(f"{refusal}: it could not be read as an npz file.") from error
    if not isinstance(archive, NpzFile):
        raise ValueError(f"{refusal}, but one dense array.")
    with archive:
        try:
            return _read(archive)
        except KeyError as missing:
            raise ValueError(f"{refusal}: {missing.args[0]}.") from None


def _read(archive: NpzFile) -> Sparse | bcoo_array:
    format, shape = archive["format"].astype(str).item(), archive["shape"]
    if np.any((fill_value := archive.get("fill_value", 0)) != 0):
        raise ValueError(f"this file's unstored elements are {fill_value}, but a sparse array's are zero")
    if format == "bcoo":
        if (version := int(archive["version"])) > BCOO_VERSION:
            raise ValueError(
                f"this file is in BCOO format {version}, from a newer spx; this one reads up to {BCOO_VERSION}"
            )
        flags = {name: bool(archive[name]) for name in _BCOO_FLAGS}
        return bcoo_array(tuple(read_arrays(archive, ["data", "indices"])), shape=shape.tolist(), **flags)
    if format not in _INDEX_FIELDS:
        raise ValueError(f'Unknown format "{format}"')
    is_matrix = not archive.get("_is_array") and shape.size == 2
    cls = (FAMILIES[is_matrix] or FAMILIES[False])[format]
    if format == "coo" and "coords" in archive:
        return cls(tuple(read_arrays(archive, ["data", "coords"])), shape=shape)
    data, *indices = read_arrays(archive, ["data", *_INDEX_FIELDS[format]])
    return cls((data, indices) if format == "coo" else (data, *indices), shape=shape)
