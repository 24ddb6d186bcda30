"""Lets anndata write spx's arrays, and Dask arrays of them, to h5ad and zarr files in its usual format."""

import scipy.sparse
from anndata._io.specs.registry import _REGISTRY  # the one private name of anndata's that spx uses

from .._arrays.base import FAMILIES


def register(cls: type) -> None:
    """Let anndata write a CSR or CSC class: its writer looks up the exact type. spx's own are registered already.

    Parameters
    ----------
    cls : type
        A subclass of one of scipy's or spx's compressed classes.

    Examples
    --------
    >>> import spx.interop.anndata
    >>> class Counts(spx.csr_array): ...
    >>> spx.interop.anndata.register(Counts)
    """
    for (store, source, modifiers), writer in list(_REGISTRY.write.items()):
        # A Dask array is looked up by a pair, of its own type and that of its chunks.
        *container, chunk = source if isinstance(source, tuple) else (source,)
        if _is_scipys_in_the_format_of(chunk, cls):
            ours = (*container, cls) if container else cls
            _REGISTRY.register_write(store, ours, _REGISTRY.write_specs[source], modifiers)(writer)


def _is_scipys_in_the_format_of(known: object, cls: type) -> bool:
    """Arrays and matrices are written alike, and anndata has writers of Dask arrays only for the matrices."""
    format = getattr(cls, "_format", None)
    return any(known is vars(scipy.sparse).get(f"{format}_{kind}") for kind in ("array", "matrix"))


for _family in filter(None, FAMILIES.values()):
    register(_family["csr"])
    register(_family["csc"])
