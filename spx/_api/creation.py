"""Arrays from nothing, and from other libraries' arrays."""

import functools
import inspect
from collections.abc import Callable

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._arrays.base import FAMILIES, FORMATS, ScipySparse, adopt, checked, from_cupyx
from .._kernels import is_device
from .._ops.core.dispatch import overridable
from .._ops.core.operand import Sparse


@overridable
def asarray(
    x: ScipySparse,
    /,
    *,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    copy: bool | None = None,
    device: str | None = None,
) -> ScipySparse:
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


def returning_spx(function: Callable[..., ScipySparse], doc: str, convert_here: bool = False) -> Callable[..., Sparse]:
    """A function of scipy's whose result becomes spx's. With `convert_here`, spx's kernels give its `format`."""
    signature = functools.cache(lambda: inspect.signature(function))

    @functools.wraps(function)
    def wrapper(*args: object, **options: object) -> Sparse:
        if not convert_here:
            return adopt(function(*args, **options))
        names = list(signature().parameters)[: len(args)]
        if "format" in names:
            place = names.index("format")
            format, args = args[place], (*args[:place], None, *args[place + 1 :])
        else:
            format = options.pop("format", None)
        return adopt(function(*args, **options)).asformat(format)

    wrapper.__module__, wrapper.__doc__ = "spx", doc
    return wrapper


eye_array = returning_spx(
    scipy.sparse.eye_array,
    """Return a sparse array with ones on one diagonal.

    Parameters
    ----------
    m : int
        The number of rows.
    n : int, optional
        The number of columns; `m` by default.
    k : int, default 0
        The diagonal; positive above the main one.
    dtype : dtype, default float
    format : str, optional
        DIA by default.

    Returns
    -------
    sparse array

    Examples
    --------
    >>> import spx
    >>> spx.eye_array(2, 3, k=1).toarray()
    array([[0., 1., 0.],
           [0., 0., 1.]])
    """,
)

diags_array = returning_spx(
    scipy.sparse.diags_array,
    """Build a sparse array from its diagonals.

    Parameters
    ----------
    diagonals : array_like, or a sequence of them
        The values of each diagonal. A scalar fills its diagonal, if `shape` is given.
    offsets : int or sequence of int, default 0
        Where each diagonal lies; positive above the main one. They must all differ.
    shape : tuple of int, optional
        By default the square that the first diagonal fits.
    format : str, optional
        DIA by default.
    dtype : dtype, optional
        By default as for `scipy.sparse.diags_array`. None asks for the diagonals' common dtype.

    Returns
    -------
    sparse array

    Examples
    --------
    >>> import spx
    >>> spx.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(3, 3)).toarray()
    array([[ 2., -1.,  0.],
           [-1.,  2., -1.],
           [ 0., -1.,  2.]])
    """,
    convert_here=True,
)
diags_array = overridable(diags_array)

random_array = returning_spx(
    scipy.sparse.random_array,
    """Return a sparse array with random entries at random places. A seed gives the same array as in scipy.

    Parameters
    ----------
    shape : tuple of int
    density : float, default 0.01
        The fraction of the elements to store, from 0 to 1.
    format : str, default "coo"
    dtype : dtype, default float
    rng : numpy.random.Generator or int, optional
        The generator, or a seed for one. `random_state` is accepted too.
    data_sampler : callable, optional
        ``data_sampler(size=n)`` gives n values. By default they are uniform: in [0, 1) for floats and for
        both parts of complex numbers, and over the dtype's whole range for integers.

    Returns
    -------
    sparse array

    Examples
    --------
    >>> import spx
    >>> A = spx.random_array((10, 20), density=0.1, format="csr", rng=0)
    >>> A.shape, A.nnz
    ((10, 20), 20)
    """,
    convert_here=True,
)
