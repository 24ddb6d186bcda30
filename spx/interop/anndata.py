"""After this is imported, anndata can write spx's arrays to h5ad and zarr files, in its usual format."""

from anndata._io.specs.registry import _REGISTRY

from .._arrays.base import FAMILIES


def register(cls: type) -> None:
    """Let anndata write a CSR or CSC class: its writer looks up the exact type. spx's own are registered already.

    Parameters
    ----------
    cls : type
        A subclass of one of scipy's or spx's compressed classes.
    """
    for (store, source, modifiers), writer in list(_REGISTRY.write.items()):
        if isinstance(source, type) and source.__module__.startswith("scipy.sparse") and issubclass(cls, source):
            _REGISTRY.register_write(store, cls, _REGISTRY.write_specs[source], modifiers)(writer)


for _family in filter(None, FAMILIES.values()):
    register(_family["csr"])
    register(_family["csc"])
