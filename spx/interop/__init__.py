"""What Dask and anndata must be told about spx's classes. Importing one of these modules tells its library.

Both libraries would otherwise treat spx's arrays wrongly, and neither has a place for plug-ins. A worker may also
meet spx only by unpickling a chunk, before or after it imports Dask. So `watch_imports` loads each module as soon as
its library is there, and never imports a library itself.
"""

import warnings
from importlib import import_module

from .._import_hooks import after_import

_ADAPTERS = {"dask.array": "spx.interop.dask", "anndata": "spx.interop.anndata"}


def _adapt(library: str) -> None:
    try:
        import_module(_ADAPTERS[library])
    except (ImportError, AttributeError) as error:  # a program that never mixes the two must still run
        message = f"spx's arrays cannot be used with this version of {library}: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def watch_imports() -> None:
    """Adapt the libraries that are imported already, and the others when they are."""
    for library in _ADAPTERS:
        after_import(library, _adapt)
