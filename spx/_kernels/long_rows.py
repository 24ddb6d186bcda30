"""Many lookups in long rows, for any back end: each row is sorted once, and then bisected."""

import numpy as np

from .matrix import Buffer, Matrix


def look_up_in_sorted_copy(matrix: Matrix, rows: Buffer, cols: Buffer, positions: bool) -> Buffer:
    """As the `look_up` kernel, at a cost that follows the entries of the rows asked for."""
    from . import backend

    kernels = backend(matrix.data)
    touched, rows = np.unique(rows, return_inverse=True)
    part = kernels.take_rows(matrix, touched)
    if not positions:
        return kernels.look_up(kernels.sort_rows(part, merge=True, consume=True), rows, cols, canonical=True)
    shifts = matrix.indptr[touched].astype(np.int64) - part.indptr[:-1]
    # Entry p is labelled count + p, so that duplicates add up to more than any one label. Floats cannot wrap.
    count = len(part.data) + 1
    labelled = part.with_data(np.arange(count, 2 * count - 1, dtype=np.float64, like=part.data))
    labels = kernels.look_up(kernels.sort_rows(labelled, merge=True, consume=True), rows, cols, canonical=True)
    several = labels >= 2 * count
    found = np.where(several, 0, labels).astype(np.int64) - count + shifts[rows]
    return np.where(several, -2, np.where(labels == 0, -1, found))
