"""Keeps Dask arrays of spx chunks right and sparse in joins, contractions and variances.

It is imported when Dask first meets an spx array: Dask would otherwise treat one as a scipy matrix,
and contract it with `*`.
"""

from typing import Any

import dask.array
import numpy as np
from dask.array import reductions
from dask.array.dispatch import concatenate_lookup, take_lookup, tensordot_lookup
from dask.tokenize import normalize_token

from .._arrays.base import FAMILIES
from .._ops.core.operand import is_sparse

_dense_moment_chunk = reductions.moment_chunk


def moment_chunk(A: Any, order: int = 2, computing_meta: bool = False, **options: Any) -> Any:
    """Dask's own first step of a variance subtracts the mean from the chunk, which makes it dense."""
    if not is_sparse(A) or order != 2 or computing_meta or "sum" in options:
        return _dense_moment_chunk(A, order, computing_meta=computing_meta, **options)
    shape = {name: options[name] for name in ("axis", "keepdims") if name in options}
    dtype, counts = options.get("dtype", float), reductions.numel(A, **shape).astype(np.int64)
    total = A.sum(dtype=np.result_type(dtype, A.dtype), **shape)
    squares = A.var(dtype=dtype, **shape) * counts if 0 not in A.shape else np.zeros(counts.shape)
    return {"total": total, "n": counts, "M": squares.astype(dtype)[..., None]}


def tokenize(A: Any) -> Any:
    return normalize_token((type(A).__module__, type(A).__qualname__, vars(A)))


reductions.moment_chunk = moment_chunk
for _cls in FAMILIES[False].values():
    dask.array.register_chunk_type(_cls)
    concatenate_lookup.register(_cls, np.concatenate)
    take_lookup.register(_cls, np.take)
    tensordot_lookup.register(_cls, np.tensordot)
