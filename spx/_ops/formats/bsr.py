"""BSR: products, arithmetic, sorting and conversions.

CSR's kernels do whatever concerns only the pattern of the blocks. They do everything where the blocks are 1 x 1, as
multigrid codes make them for scalar problems.
"""

import operator
from functools import cache, partial

import numpy as np

from ..._kernels import CANONICAL, Buffer, Matrix, backend, is_huge
from ..._kernels.groups.formats import formats
from ..._kernels.tuning import SERIAL_SUM_TERMS
from ..core.axes import Shape
from ..core.canonical import renumber, unless_unmerged
from ..core.compact import compact_indices
from ..core.dtypes import BOOL, accumulator_dtype, promote
from ..core.operand import Sparse, is_wide, new_tuple, one_row, stored
from ..elementwise.union import merge
from ..elementwise.values import call, is_nonzero
from ..matmul.products import mismatch, sparse_sparse
from ..reduce.sums import flat_sums

SINGLE = 1, 1


def view(A: Sparse) -> Matrix:
    """A's buffers, with its sizes counted in blocks."""
    data, indices, indptr, (m, n) = A.data, A.indices, A.indptr, A._shape
    if data.ndim == 3 and len(data) == len(indices):
        _, height, width = data.shape
        if height and width and m % height == n % width == 0:
            return new_tuple(Matrix, (indptr, None, indices, data, m // height, n // width))
    raise ValueError(f"BSR data of shape {data.shape} does not fit {len(indices)} indices and the shape {(m, n)}")


def _with_data(M: Matrix, data: Buffer) -> Matrix:
    return new_tuple(Matrix, (M[0], None, M[2], data, M[4], M[5]))


def _is_single(M: Matrix) -> bool:
    return M.data.shape[1:] == SINGLE


def _unblocked(M: Matrix) -> Matrix:
    """A view as CSR, where the blocks are 1 x 1."""
    return _with_data(M, M.data.ravel())


def _blocked(M: Matrix) -> Matrix:
    return _with_data(M, M.data.reshape(-1, 1, 1))


def _copied(M: Matrix) -> Matrix:
    copy = backend(M.data).copy
    return Matrix(copy(M.indptr), None, copy(M.cols), copy(M.data), M.m, M.n)


def _as_csr(A: Sparse) -> Sparse:
    return A._from_matrix("csr", A._shape, _unblocked(view(A)))


def _numbered(M: Matrix) -> Matrix:
    """M's pattern, whose values say where each block lies: a CSR kernel can move these in place of the blocks."""
    count = len(M.cols)
    return _with_data(M, np.arange(count, dtype=np.int64 if is_wide((), count) else np.int32))


def _fetched(M: Matrix, numbered: Matrix, transposed: bool = False) -> Matrix:
    """The pattern of `numbered`, with the blocks of M that its values name."""
    return _with_data(numbered, formats(M.data).take_blocks(M.data, numbered.data, transposed))


def order_of_blocks(A: Sparse) -> int:
    """UNSORTED, SORTED or CANONICAL. Raises if the buffers are damaged."""
    M = view(A)
    return backend(M.data).order(_with_data(M, M.cols))


def with_blocks(A: Sparse, data: Buffer, copy: bool = True) -> Sparse:
    """A's pattern, copied or shared, with other values."""
    indptr, _, cols, _, m, n = view(A)
    if len(indptr) == m + 1 and 0 <= (count := indptr.item(-1)) < len(cols):  # leave out the spare room
        cols, data = cols[:count], data[:count]
    if copy:
        indptr, cols = backend(cols).copy(indptr), backend(cols).copy(cols)
    return A._from_matrix("bsr", A._shape, new_tuple(Matrix, (indptr, None, cols, data, m, n)))


def sorted_copy(A: Sparse, merge: bool) -> Sparse:
    """A with each row's blocks sorted, and with `merge` its duplicates added up."""
    M, kernels = view(A), backend(A.data)
    if _is_single(M):
        return A._from_matrix("bsr", A._shape, _blocked(kernels.sort_rows(_unblocked(M), merge)))
    numbered = kernels.sort_rows(_numbered(M), False)
    M = _fetched(M, numbered)
    if merge and kernels.order(numbered) != CANONICAL:
        counted = kernels.sort_rows(numbered.with_data(np.ones_like(numbered.data)), True)
        M = counted.with_data(np.add.reduceat(M.data, counted.data.cumsum() - counted.data, dtype=M.data.dtype))
    return A._from_matrix("bsr", A._shape, M)


def coalesced(A: Sparse) -> Sparse:
    """A itself if it is canonical, and otherwise a canonical copy."""
    return A if order_of_blocks(A) == CANONICAL else sorted_copy(A, merge=True)


def ready_for(A: Sparse, dtype: np.dtype) -> Sparse:
    """A in a state where casting its blocks to `dtype` casts the array: duplicates add up in their own dtype."""
    own = A.data.dtype
    if own == dtype or (own.kind in "fc" and dtype.kind in "fc"):
        return A
    return unless_unmerged(A, coalesced(A))


def values(A: Sparse) -> Buffer:
    A = coalesced(A)
    return A.data[: A.indptr[-1]].ravel()


def without_zeros(A: Sparse) -> Sparse:
    """A without the blocks that hold only zeros; A itself if it has none."""
    M, kernels = view(A), backend(A.data)
    nonzero = np.asarray(is_nonzero(M.data).any(axis=(1, 2)))
    if nonzero.all():
        return A
    kept = kernels.select_where(M.with_data(nonzero), np.not_equal, np.zeros((), BOOL), (BOOL,) * 3, _numbered(M).data)
    return A._from_matrix("bsr", A._shape, _fetched(M, kept))


def transpose(A: Sparse) -> Sparse:
    M, kernels = view(A), backend(A.data)
    if _is_single(M):
        return A._from_matrix("bsr", A._shape[::-1], _blocked(kernels.transpose(_unblocked(M))))
    return A._from_matrix("bsr", A._shape[::-1], _fetched(M, kernels.transpose(_numbered(M)), transposed=True))


def diagonal(A: Sparse, k: int) -> Buffer:
    m, n = A._shape
    return formats(A.data).bsr_diagonal(view(A), max(-m, min(operator.index(k), n)))


def times_dense(A: Sparse, X: Buffer, transposed: bool = False) -> Buffer:
    """A @ X or A.T @ X, for a 1-D or 2-D X of the right height."""
    dtype = X.dtype
    if dtype is not A.data.dtype or not dtype.isnative:
        dtype = promote(A.data.dtype, dtype)
        A = ready_for(A._snapshot(), dtype)
    M = view(A)
    if not _is_single(M):
        return formats(X).bsr_spmm(M, X, dtype, transposed)
    kernels = backend(X)
    return (kernels.spmm_transposed if transposed else kernels.spmm)(_unblocked(M), X, dtype)


def times_sparse(A: Sparse, B: Sparse) -> Sparse:
    """A @ B, for a 2-D B of any format. As in scipy, its blocks are as high as A's and as wide as B's."""
    if A._shape[1] != B._shape[0]:
        raise mismatch(A._shape, B._shape)
    dtype, shape = promote(A.data.dtype, B.dtype), (A._shape[0], B._shape[1])
    left = ready_for(A, dtype)
    right = ready_for(B.tobsr((A.blocksize[1], B.blocksize[1] if B._format == "bsr" else 1), copy=False), dtype)
    if left.blocksize == right.blocksize == SINGLE:
        return A._from_matrix("bsr", shape, _blocked(stored(sparse_sparse(_as_csr(left), _as_csr(right)))))
    M = view(right)
    if not is_huge(M.n, len(M.cols) + len(left.data)):
        return A._from_matrix("bsr", shape, formats(A.data).bsr_spgemm(view(left), M, dtype))
    pattern = backend(M.data).normalised(_with_data(M, M.cols))
    used, (places,) = compact_indices(M.n, pattern.cols)  # the kernel has a workspace for each column
    C = formats(A.data).bsr_spgemm(view(left), M._replace(cols=places, data=M.data[: len(places)], n=len(used)), dtype)
    return A._from_matrix("bsr", shape, C._replace(cols=used[C.cols].astype(C.cols.dtype, copy=False), n=M.n))


def combine(A: Sparse, B: Sparse, ufunc: np.ufunc) -> Sparse:
    """A + B, A - B or A * B in A's blocks, for a B of any format and the same shape."""
    dtype, B = promote(A.data.dtype, B.dtype), B.tobsr(A.blocksize, copy=False)
    if A.blocksize != SINGLE:
        C = formats(A.data).bsr_merge(view(coalesced(A)), view(coalesced(B)), ufunc, dtype)
        return A._from_matrix("bsr", A._shape, C)
    if ufunc is np.subtract and dtype == BOOL:  # scipy gives where they differ
        ufunc = np.not_equal
    C = merge(ufunc, _unblocked(view(A)), _unblocked(view(B)), (dtype,) * 3, keep_zeros=False)
    return A._from_matrix("bsr", A._shape, _blocked(C))


def _longest_line(pattern: Matrix, by_columns: bool) -> int:
    """The most blocks in any row, or in any column."""
    if not by_columns:
        return (pattern.indptr[1:] - pattern.indptr[:-1]).max(initial=0)
    marks = pattern.with_data(np.ones(len(pattern.cols), BOOL))
    return backend(marks.data).sum_columns(marks, np.dtype(np.int64)).max(initial=0)


def sums(A: Sparse, axes: Shape, dtype: np.dtype) -> Buffer | None:
    """The flat sums, along an axis as a product with ones; or None where CSR's are quicker or more accurate."""
    A = ready_for(A, dtype)
    M, kernels, by_columns = view(A), backend(A.data), axes == (0,)
    if _is_single(M):
        return flat_sums(_as_csr(A), axes, dtype)
    pattern = kernels.normalised(_with_data(M, M.cols))
    if len(axes) == 2:
        flat = M.data[: len(pattern.cols)].ravel()
        unread_columns = np.empty(len(flat), np.int32)
        return kernels.sum_rows(one_row(unread_columns, flat, 1), dtype)
    if M.data.dtype != accumulator_dtype(dtype):  # a wider copy of the values costs more than CSR
        return None
    if dtype.kind == "c":  # an infinity times 1 + 0j has a part that is NaN
        return None
    if dtype.kind == "f" and _longest_line(pattern, by_columns) > SERIAL_SUM_TERMS:
        return None
    ones = np.ones(A._shape[not by_columns], accumulator_dtype(dtype))
    return formats(ones).bsr_spmm(M, ones, ones.dtype, by_columns).astype(dtype, copy=False)


def to_csr(A: Sparse) -> Sparse:
    M, kernels = view(A), backend(A.data)
    if not _is_single(M):
        return A._from_matrix("csr", A._shape, formats(M.data).bsr_to_csr(M))
    return A._from_matrix("csr", A._shape, _copied(kernels.normalised(_unblocked(M))))


def to_coo(A: Sparse, copy: bool) -> Sparse:
    """The entries block by block, with int32 coordinates whenever they fit, as in scipy."""
    M, kernels, (height, width) = view(A), backend(A.data), A.blocksize
    order_of_blocks(A)  # an index that is out of range must not wrap into it
    pattern, dtype = kernels.expand(_with_data(M, M.cols)), np.dtype(np.int64 if is_wide((), *A._shape) else np.int32)
    coords, places = [], np.indices((height, width))
    for blocks, side, within in zip((pattern.rows, pattern.cols), (height, width), places, strict=True):
        corners = call(np.multiply, blocks, side, loop=(dtype,) * 3)
        coords.append(corners if _is_single(M) else kernels.outer(np.add, corners, within.ravel(), dtype))
    data = M.data[: len(pattern.cols)].reshape(-1)
    return A._from_coords(A._shape, coords, kernels.copy(data) if copy else data)


def from_csr(A: Sparse, blocksize: tuple[int, int] | None, copy: bool) -> Sparse:
    """A CSR array in blocks, of a size that suits it by default. Asking for 1 x 1 shares buffers, unless `copy`."""
    if A.ndim != 2:
        raise ValueError(f"Cannot convert a {A.ndim}d sparse array to bsr format")
    kernels = backend(A.data)
    M = kernels.normalised(stored(A))
    height, width = _suitable_blocksize(M) if blocksize is None else blocksize
    if height < 1 or width < 1 or M.m % height or M.n % width:
        raise ValueError(f"invalid blocksize {blocksize}")
    if (height, width) != SINGLE:
        narrow, used = _without_empty_block_columns(M, width)
        C = formats(M.data).bsr_from_csr(narrow, height, width)
        return A._from_matrix("bsr", A._shape, C if used is None else C._replace(cols=used[C.cols], n=M.n // width))
    return A._from_matrix("bsr", A._shape, _blocked(_copied(M) if copy or blocksize is None else M))


def _without_empty_block_columns(M: Matrix, width: int) -> tuple[Matrix, Buffer | None]:
    """M, narrowed if a workspace for each column would be huge; and if so, the columns of blocks that are left."""
    if not is_huge(M.n // width, len(M.cols)):
        return M, None
    backend(M.data).order(M)  # a bad index must not be given a good number
    used, places = renumber(M.cols // width)
    return M._replace(cols=places * width + M.cols % width, n=len(used) * width), used


def _fullness(M: Matrix, side: int) -> float:
    """The share of the values in square blocks of that side that would be M's entries."""
    if M.m % side or M.n % side or not len(M.data):
        return 0
    blocks = formats(M.data).count_blocks(_without_empty_block_columns(M, side)[0], side, side)
    return len(M.data) / (side * side * blocks)


def _suitable_blocksize(M: Matrix) -> tuple[int, int]:
    """The one that scipy chooses, since programs can see it: a large one whose blocks are well filled."""
    full, fuller, fullness = 0.7, 0.85, cache(partial(_fullness, M))
    candidates = (6, 3) if fullness(3) > fuller and fullness(2) > fuller else (4, 3, 2)
    side = next((side for side in candidates if fullness(side) > full), 1)
    return side, side
