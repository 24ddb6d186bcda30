"""Arrays from nothing, and from other libraries' arrays."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._arrays.base import FAMILIES, FORMATS, adopt, checked, from_cupyx
from .._kernels import is_device
from .._ops.core.dispatch import overridable


@overridable
def asarray(
    x: Any,
    /,
    *,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    copy: bool | None = None,
    device: str | None = None,
) -> Any:
    """Convert to an spx array, copying only what must be copied.

    Parameters
    ----------
    x : sparse array, sparse matrix or array_like
        A matrix becomes an array, for which ``*`` is elementwise. An spx array keeps its class.
    format : {"csr", "csc", "coo", "bsr", "dia", "dok", "lil"}, optional
        By default that of a sparse `x`; for a dense one "csr", or "coo" beyond two dimensions.
    dtype : dtype, optional
        That of `x` by default.
    copy : bool, optional
        True always copies. False never does, and raises ValueError if a copy is needed.
    device : {"cpu", "cuda", "cuda:N"}, optional
        That of `x` by default. CuPy's dense and sparse arrays stay on their GPU.

    Returns
    -------
    sparse array

    Examples
    --------
    >>> import scipy.sparse, spx
    >>> theirs = scipy.sparse.eye_array(3, format="csr")
    >>> spx.asarray(theirs).data is theirs.data
    True
    """
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    x = from_cupyx(x.tocoo() if getattr(x, "format", None) == "bcoo" else x)
    if device is not None:
        here = asarray(x, format=format, dtype=dtype, copy=copy)
        if (there := here.to_device(device)) is not here and copy is False:
            raise ValueError("copy=False, but moving to another device needs a copy")
        return there
    sparse = scipy.sparse.issparse(x)
    if copy is False and not (sparse and format in (None, x.format) and (dtype is None or dtype == x.dtype)):
        raise ValueError("copy=False, but this conversion needs a copy")
    if not sparse:
        return FAMILIES[False][format or ("coo" if np.ndim(x) > 2 else "csr")](
            x if is_device(x) else np.asarray(x), dtype=dtype
        )
    array = checked(x)
    if array._is_matrix:
        array = adopt(array, FAMILIES[False])
    result = array.asformat(format, copy=bool(copy))
    return result if dtype is None else result.astype(dtype, copy=False)


def returning_spx(function: Callable[..., Any], convert_here: bool = False) -> Callable[..., Any]:
    """A function of scipy's whose result becomes spx's. With `convert_here`, spx's kernels give its `format`."""
    signature = functools.cache(lambda: inspect.signature(function))

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        if not convert_here:
            return adopt(function(*args, **options))
        names = list(signature().parameters)[: len(args)]
        if "format" in names:
            place = names.index("format")
            format, args = args[place], (*args[:place], None, *args[place + 1 :])
        else:
            format = options.pop("format", None)
        return adopt(function(*args, **options)).asformat(format)

    wrapper.__module__ = "spx"
    return wrapper


eye_array = returning_spx(scipy.sparse.eye_array)
diags_array = overridable(returning_spx(scipy.sparse.diags_array))
random_array = returning_spx(scipy.sparse.random_array, convert_here=True)
