"""The public functions that join sparse arrays or take parts of them."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from .._arrays.base import FAMILIES, Layout, ScipySparse, adopt, checked, own
from .._kernels import Buffer, is_device
from .._ops.core.axes import as_axes
from .._ops.core.convert import cast_in_order, dense_to_coords, to_dense, with_values
from .._ops.core.dense import plain_view
from .._ops.core.dispatch import overridable
from .._ops.core.dtypes import promote, supported
from .._ops.core.operand import Operand, Sparse
from .._ops.indexing import extract
from .._ops.structure import construct, shape
from .creation import eye_array


def _template(operands: Iterable[Operand | None], array: bool = False) -> Sparse:
    """The operand whose class the result takes: the first spx one, unless that would lose array semantics."""
    sparse = [x for x in operands if issparse(x)]
    is_matrix = bool(FAMILIES[True]) and not (array or any(isinstance(x, scipy.sparse.sparray) for x in sparse))
    for x in sparse:
        if isinstance(x, Layout) and x._is_matrix == is_matrix:
            return x._snapshot()
    return _plain_template(is_matrix)


@cache
def _plain_template(is_matrix: bool) -> Sparse:
    return FAMILIES[is_matrix]["coo"]((1, 1))


def _block(A: ScipySparse) -> Sparse:
    """A sparse operand as kernels read it, with its entries in the order in which scipy would take them."""
    block = own(A)
    return block if block._form.native else block.tocoo()


def _with_zeros(dense: Buffer, template: Sparse) -> Sparse:
    """Every element of a dense block as an entry, which is how scipy's `block_diag` stores it."""
    pattern = _operand(np.ones_like(dense, bool), template)
    return with_values(pattern, dense.astype(supported(dense.dtype)).ravel(), copy=False)


def _operand(x: ScipySparse, template: Sparse) -> Sparse:
    if issparse(x):
        return _block(x)
    dense = x if is_device(x) else np.asarray(x)
    dense = np.atleast_2d(dense) if template._is_matrix else np.atleast_1d(dense)
    return template._from_coords(dense.shape, *dense_to_coords(dense.astype(supported(dense.dtype), copy=False)))


def _diagonal_block(x: ScipySparse, template: Sparse) -> Sparse:
    if issparse(x):
        return _block(x)
    if getattr(x, "ndim", 0) == 2:
        return _with_zeros(plain_view(x), template)
    return _operand(np.atleast_2d(x), template)


def _grid(
    rows: Sequence[Sequence[Operand | None]], format: str | None, dtype: DTypeLike | None, array: bool = False
) -> Sparse:
    if issparse(rows) or not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        raise ValueError("blocks must be 2-D")
    rows = [list(row) for row in rows]
    blocks: list[ScipySparse] = [block for row in rows for block in row]
    if len({len(row) for row in rows}) != 1 or not blocks:
        raise ValueError("blocks must be 2-D, with at least one block and as many in each row")
    template = _template(blocks, array)
    grid = [
        [None if x is None else _operand(np.atleast_2d(x) if np.isscalar(x) else x, template) for x in row]
        for row in rows
    ]
    formats = {block.format if issparse(block) else "other" for block in blocks}
    return construct.block_grid(template, grid, format, None if dtype is None else np.dtype(dtype), formats)


@overridable
def block_array(
    blocks: Sequence[Sequence[Operand | None]], *, format: str | None = None, dtype: DTypeLike | None = None
) -> Sparse:
    """Build a sparse array from a grid of blocks.

    Parameters
    ----------
    blocks : sequence of sequences
        Sparse or dense blocks, row by row. None stands for a block of zeros.
    format : str, optional
        By default CSR or CSC if every block has that format, and otherwise COO.
    dtype : dtype, optional
        By default the blocks' common dtype.

    Returns
    -------
    sparse array

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.block_array([[A, None], [None, spx.csr_array([[3]])]]).toarray()
    array([[1, 2, 0],
           [0, 0, 3]])
    """
    return _grid(blocks, format, dtype, array=True)


@overridable
def bmat(
    blocks: Sequence[Sequence[Operand | None]], format: str | None = None, dtype: DTypeLike | None = None
) -> Sparse:
    """As `block_array`, but the result is a matrix unless some block is a sparse array.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.bmat([[A, None], [None, A]]).toarray()
    array([[1, 2, 0, 0],
           [0, 0, 1, 2]])
    """
    return _grid(blocks, format, dtype)


@overridable
def hstack(blocks: Iterable[Operand], format: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Join blocks side by side.

    Parameters
    ----------
    blocks : sequence
        Sparse or dense blocks of one height.
    format, dtype
        As for `block_array`.

    Returns
    -------
    sparse array or matrix
        A matrix unless some block is a sparse array.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.hstack([A, 10 * A]).toarray()
    array([[ 1,  2, 10, 20]])
    """
    return _grid([list(blocks)], format, dtype)


@overridable
def vstack(blocks: Iterable[Operand], format: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Join blocks one above another.

    Parameters
    ----------
    blocks : sequence
        Sparse or dense blocks of one width.
    format, dtype
        As for `block_array`.

    Returns
    -------
    sparse array or matrix
        A matrix unless some block is a sparse array.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.vstack([A, 10 * A]).toarray()
    array([[ 1,  2],
           [10, 20]])
    """
    return _grid([[block] for block in blocks], format, dtype)


@overridable
def block_diag(mats: Iterable[Operand], format: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Place blocks along the diagonal.

    Parameters
    ----------
    mats : sequence
        Sparse or dense blocks.
    format : str, optional
        COO by default.
    dtype : dtype, optional
        By default the blocks' common dtype.

    Returns
    -------
    sparse array or matrix
        A matrix unless some block is a sparse array.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.block_diag([A, [[3]]]).toarray()
    array([[1, 2, 0],
           [0, 0, 3]])
    """
    mats = list(mats)
    if not any(map(issparse, mats)):
        return adopt(scipy.sparse.block_diag(mats, dtype=dtype)).asformat(format)
    template = _template(mats)
    blocks = [_diagonal_block(x, template) for x in mats]
    return construct.block_diagonal(template, blocks, format, None if dtype is None else np.dtype(dtype))


def _suits_blocks(A: Sparse, B: Sparse) -> bool:
    """Whether scipy would give their Kronecker product as BSR: B, which makes each block, is at least half full."""
    return A.device == "cpu" and A.ndim == B.ndim == 2 and A.nnz > 0 and 0 < math.prod(B.shape) <= 2 * B.nnz


@overridable
def kron(A: Operand, B: Operand, format: str | None = None) -> Sparse:
    """Return the Kronecker product.

    Parameters
    ----------
    A, B : sparse or dense arrays
    format : str, optional
        By default BSR if at least half of a 2-D `B` is stored, and otherwise COO.

    Returns
    -------
    sparse array or matrix
        A matrix unless an operand is a sparse array.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2]])
    >>> spx.kron(spx.eye_array(2, dtype=int), A).toarray()
    array([[1, 2, 0, 0],
           [0, 0, 1, 2]])
    """
    if not (issparse(A) or issparse(B)):
        return adopt(scipy.sparse.kron(A, B, format if format == "bsr" else format and "coo")).asformat(format)
    template = _template((A, B))
    given, A, B = A, _operand(A, template), _operand(B, template)
    if format in (None, "bsr") and _suits_blocks(A, B):
        A = cast_in_order((own(given) if issparse(given) else A).tocsr(copy=True), promote(A.dtype, B.dtype))
        if np.isfinite(A.data).all():  # or the zeros in a block would become NaN
            blocks = np.multiply.outer(A.data, to_dense(B, "C"))
            size = A.shape[0] * B.shape[0], A.shape[1] * B.shape[1]
            bsr = FAMILIES[template._is_matrix]["bsr"]
            return template._adopt(bsr((blocks, A.indices, A.indptr), shape=size))
    return construct.kron(template, A, B).asformat(format)


@overridable
def kronsum(A: Operand, B: Operand, format: str | None = None) -> Sparse:
    """Return the Kronecker sum ``kron(I, A) + kron(B, I)``.

    Parameters
    ----------
    A, B : sparse or dense arrays
        Square and 2-D.
    format : str, optional
        CSR by default.

    Returns
    -------
    sparse array or matrix
        A matrix unless an operand is a sparse array.

    Examples
    --------
    >>> import spx
    >>> line = spx.csr_array([[0, 1], [1, 0]])  # two joined points
    >>> spx.kronsum(line, line).toarray()  # a square
    array([[0, 1, 1, 0],
           [1, 0, 0, 1],
           [1, 0, 0, 1],
           [0, 1, 1, 0]])
    """
    if not (issparse(A) or issparse(B)):
        return adopt(scipy.sparse.kronsum(A, B)).asformat(format)
    template = _template((A, B))
    A, B = _operand(A, template), _operand(B, template)
    for name, X in ("A", A), ("B", B):
        if X.ndim != 2:
            raise ValueError(f"kronsum requires 2D inputs. `{name}` is {X.ndim}D.")
    for name, X in ("A", A), ("B", B):
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"{name} is not square")
    left, right = (
        eye_array(X.shape[0], dtype=promote(A.dtype, B.dtype), format="coo").to_device(X.device) for X in (B, A)
    )
    return (construct.kron(template, left, A) + construct.kron(template, B, right)).asformat(format)


@overridable
def tril(A: ScipySparse, k: int = 0, format: str | None = None) -> ScipySparse:
    """Return the entries on and below a diagonal.

    Parameters
    ----------
    A : sparse or dense array
    k : int, default 0
        The last diagonal to keep; positive above the main one.
    format : str, optional
        COO by default.

    Returns
    -------
    sparse array or matrix

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2], [3, 4]])
    >>> spx.tril(A).toarray()
    array([[1, 0],
           [3, 4]])
    """
    if not issparse(A):
        return adopt(scipy.sparse.tril(A, k)).asformat(format)
    return extract.band(_block(checked(A)), -A.shape[0], k, format)


@overridable
def triu(A: ScipySparse, k: int = 0, format: str | None = None) -> ScipySparse:
    """Return the entries on and above a diagonal.

    Parameters
    ----------
    A : sparse or dense array
    k : int, default 0
        The first diagonal to keep; positive above the main one.
    format : str, optional
        COO by default.

    Returns
    -------
    sparse array or matrix

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2], [3, 4]])
    >>> spx.triu(A, k=1).toarray()
    array([[0, 2],
           [0, 0]])
    """
    if not issparse(A):
        return adopt(scipy.sparse.triu(A, k)).asformat(format)
    return extract.band(_block(checked(A)), k, A.shape[-1], format)


@overridable
def find(A: Operand) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the non-zero elements, in C order.

    Parameters
    ----------
    A : sparse or dense array

    Returns
    -------
    rows, columns, values : ndarray

    Examples
    --------
    >>> import spx
    >>> rows, columns, values = spx.find(spx.csr_array([[0, 7], [8, 0]]))
    >>> rows.tolist(), columns.tolist(), values.tolist()
    ([0, 1], [1, 0], [7, 8])
    """
    coords, values = extract.nonzeros(own(checked(A)) if issparse(A) else FAMILIES[False]["coo"](A))
    return coords[-2] if len(coords) > 1 else np.zeros_like(coords[0]), coords[-1], values


@overridable
def permute_dims(A: ScipySparse, axes: Sequence[int] | None = None, copy: bool = False) -> Sparse:
    """Permute the axes of a sparse array.

    Parameters
    ----------
    A : sparse array
    axes : sequence of int, optional
        The old axis for each new one; by default they are reversed.
    copy : bool, default False
        Whether to copy buffers that could be shared.

    Returns
    -------
    coo_array
        Or `A` in its own format, if no axis moves.

    Examples
    --------
    >>> import spx
    >>> A = spx.coo_array((2, 3, 4))
    >>> spx.permute_dims(A, (2, 0, 1)).shape
    (4, 2, 3)
    """
    A = checked(A)
    if axes is not None and len(axes) != A.ndim:
        raise ValueError(f"Incorrect number of axes: {len(axes)} instead of {A.ndim}")
    if not isinstance(axes, tuple | list | None):
        raise TypeError(f"axis must be an integer/tuple of ints, not {type(axes).__name__}")
    axes = as_axes(range(A.ndim)[::-1] if axes is None else axes, A.ndim)
    if axes == tuple(range(A.ndim)):
        return A.copy() if copy else A
    return shape.permute(own(A.tocoo(copy=copy)), axes)


@overridable
def swapaxes(A: ScipySparse, axis1: int, axis2: int) -> Sparse:
    """Return a copy of a sparse array with two axes exchanged.

    Parameters
    ----------
    A : sparse array
    axis1, axis2 : int

    Returns
    -------
    coo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.coo_array((2, 3, 4))
    >>> spx.swapaxes(A, 0, 1).shape
    (3, 2, 4)
    """
    axes = list(range(A.ndim))
    try:
        axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    except (IndexError, TypeError):
        raise ValueError(f"Invalid axis: {axis1} or {axis2} for ndim={A.ndim}") from None
    return permute_dims(A, axes, copy=True)


@overridable
def matrix_transpose(A: ScipySparse) -> Sparse:
    """Transpose the last two axes of a sparse array.

    Parameters
    ----------
    A : sparse array

    Returns
    -------
    sparse array
        A view where the format allows.

    Examples
    --------
    >>> import spx
    >>> A = spx.coo_array((2, 3, 4))
    >>> spx.matrix_transpose(A).shape
    (2, 4, 3)
    """
    return checked(A).mT


@overridable
def expand_dims(A: ScipySparse, /, *, axis: int = 0) -> Sparse:
    """Return a copy of a sparse array with a new axis of length 1.

    Parameters
    ----------
    A : sparse array
    axis : int, default 0
        The position of the new axis in the result.

    Returns
    -------
    coo_array

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 2], [3, 4]])
    >>> spx.expand_dims(A, axis=1).shape
    (2, 1, 2)
    """
    if not isinstance(axis, int | np.integer) or not -A.ndim - 1 <= axis <= A.ndim:
        raise ValueError(f"Invalid axis {axis} for N={A.ndim}. Must be an integer in [-N-1, N].")
    B, axis = checked(A).tocoo(copy=True), axis % (A.ndim + 1)
    coords = *B.coords[:axis], np.zeros_like(B.coords[0]), *B.coords[axis:]
    result = B._from_coords((*B.shape[:axis], 1, *B.shape[axis:]), coords, B.data)
    result.has_canonical_format = A.has_canonical_format if A.format == "coo" else B.has_canonical_format
    result.unique_indices, result.indices_sorted = B.unique_indices, B.indices_sorted
    return result
