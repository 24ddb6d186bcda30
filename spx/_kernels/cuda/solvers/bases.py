"""Inner products with a basis, and sums of its rows, by cuBLAS."""

import cupy
import numpy as np

from ...devices import same_device, to_host
from ...matrix import Buffer
from ..runtime.launch import kernel
from ..support.buffers import deliver, plain
from .vectors import dot


@kernel
def inner(left: Buffer, right: Buffer) -> Buffer:
    # `right` is the smaller, and so the one to conjugate.
    return to_host(left @ right.conj().T).conj().astype(np.promote_types(left.dtype, float))


def mix(out: Buffer, weights: Buffer, basis: Buffer, accumulate: bool = False) -> float:
    same_device(out, basis)
    with basis.device:  # type: ignore[attr-defined]
        result = plain(deliver(cupy.asarray(weights.astype(basis.dtype)) @ basis, out, accumulate))
    return dot(result, result).real
