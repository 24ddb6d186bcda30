"""NumPy's npz archives, deflated and inflated on several threads. zlib releases the GIL."""

import threading
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, TypeVar

import numpy as np
from numpy.lib.npyio import NpzFile

from .._kernels.cpu.runtime.threads import available_threads
from .._kernels.tuning import DEFLATED_PIECE

Item = TypeVar("Item")
Result = TypeVar("Result")

_WINDOW = 1 << zlib.MAX_WBITS  # bytes that a deflated stream may refer back
_RAW = -zlib.MAX_WBITS  # a zip member has no zlib header


def _map_on_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    threads = min(available_threads(), len(items))
    if threads <= 1 or not threading.main_thread().is_alive():  # an exit handler can start no pool
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def _deflate_piece(data: memoryview, start: int) -> bytes:
    """One piece, which knows the bytes before it and ends on a whole byte. Such pieces join into one stream."""
    deflater = zlib.compressobj(wbits=_RAW, zdict=data[max(start - _WINDOW, 0) : start])
    return deflater.compress(data[start : start + DEFLATED_PIECE]) + deflater.flush(zlib.Z_SYNC_FLUSH)


class _ThreadedDeflater:
    """What zipfile asks of a compressor. The output does not depend on the number of threads."""

    def compress(self, data: bytes) -> bytes:
        whole = memoryview(data).cast("B")
        return b"".join(_map_on_threads(partial(_deflate_piece, whole), range(0, len(whole), DEFLATED_PIECE)))

    def flush(self) -> bytes:
        return zlib.compress(b"", wbits=_RAW)  # an empty last block


def write_archive(file: str | IO[bytes], arrays: dict[str, np.ndarray], compressed: bool) -> None:
    """As `numpy.savez` and `numpy.savez_compressed`."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if compressed and array.nbytes > DEFLATED_PIECE:
                    # zipfile has no public way to take one. Were it to stop reading this, it would use its own.
                    member._compressor = _ThreadedDeflater()  # type: ignore[attr-defined]
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_arrays(archive: NpzFile, names: Sequence[str]) -> list[np.ndarray]:
    """``archive[name]`` for each name, with a thread for each large one."""
    zipped, wanted = archive.zip, {f"{name}.npy" for name in names}
    assert zipped is not None  # the archive is open
    large = [info for info in zipped.infolist() if info.filename in wanted and info.file_size > DEFLATED_PIECE]
    large.sort(key=lambda info: -info.compress_size)  # the slowest first
    with ExitStack() as stack:
        members = [stack.enter_context(zipped.open(info)) for info in large]  # only reading is thread-safe
        arrays = _map_on_threads(partial(np.lib.format.read_array, allow_pickle=False), members)
    found = {info.filename.removesuffix(".npy"): array for info, array in zip(large, arrays, strict=True)}
    return [found[name] if name in found else archive[name] for name in names]
