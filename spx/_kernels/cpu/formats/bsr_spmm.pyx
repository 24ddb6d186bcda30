"""BSR times a dense array, as a small dense product for each block. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..matmul.dense_operands cimport Operand, new_result, open_operand
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address
from ..support.simd cimport real_t
from ..support.types cimport CACHE_LINE, DAMAGED, OK, Task, ceil_div, first_row, outside, prefetch, row_start, share
from . cimport tuning
from .block_gemm cimport Batch, Gemm, list_product, make_products
from .blocks cimport Blocks, block_at, block_column, view_blocks

from ..support.buffers import damage

cnp.import_array()

cdef enum:
    LARGEST_SIDE = 6  # of a block that is multiplied in registers


cdef struct Product:
    Blocks A
    Gemm gemm
    const char* X
    char* Y
    int64_t x_size, y_size  # bytes of the rows of X, and of Y, that one block meets
    int64_t parts


cdef int gather_part(const Product* shared, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """Y[i] = sum over row i of Ax[p] @ X[Aj[p]]."""
    cdef Product job = shared[0]
    cdef Batch batch
    cdef int64_t i, j, p, waiting = 0
    cdef int64_t first = first_row(&job.A.pattern, part, job.parts)
    cdef int64_t last = first_row(&job.A.pattern, part + 1, job.parts)
    batch.gemm = &shared.gemm
    memset(job.Y + first * job.y_size, 0, (last - first) * job.y_size)
    for i in range(first, last):
        for p in range(row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)):
            j = block_column(&job.A, p)
            if outside(j, job.A.pattern.n):
                return DAMAGED
            waiting = list_product(&batch, waiting, block_at(&job.A, p), job.X + j * job.x_size, job.Y + i * job.y_size)
    make_products(&batch, waiting)
    return OK


cdef inline int gather_in_registers(
    const Product* shared, int64_t part, const int height, const int width, real_t* _v
) noexcept nogil:
    """As `gather_part`, for one column of real floats and small blocks of a constant shape."""
    cdef Product job = shared[0]
    cdef const real_t* a
    cdef const real_t* x
    cdef real_t totals[LARGEST_SIDE]
    cdef real_t total
    cdef int64_t i, j, p, r, c
    for i in range(first_row(&job.A.pattern, part, job.parts), first_row(&job.A.pattern, part + 1, job.parts)):
        for r in range(height):
            totals[r] = 0
        for p in range(row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)):
            j = block_column(&job.A, p)
            if outside(j, job.A.pattern.n):
                return DAMAGED
            a, x = <real_t*>job.A.data + p * height * width, <real_t*>job.X + j * width
            for c in range(ceil_div(height * width * sizeof(real_t), CACHE_LINE)):
                prefetch(<char*>a + tuning.BYTES_AHEAD + c * CACHE_LINE)
            for r in range(height):
                total = a[r * width] * x[0]
                for c in range(1, width):
                    total += a[r * width + c] * x[c]
                totals[r] += total
        for r in range(height):
            (<real_t*>job.Y)[i * height + r] = totals[r]
    return OK


cdef int gather_vector_part(const Product* job, int64_t part, int thread, void* _i, real_t* _v) noexcept nogil:
    """The shapes are those of elasticity in two and three dimensions, of its multigrid levels, and of flow."""
    cdef int64_t height = job.A.height, width = job.A.width
    if height == 2 and width == 2:
        return gather_in_registers(job, part, 2, 2, _v)
    if height == 2 and width == 3:
        return gather_in_registers(job, part, 2, 3, _v)
    if height == 3 and width == 2:
        return gather_in_registers(job, part, 3, 2, _v)
    if height == 3 and width == 3:
        return gather_in_registers(job, part, 3, 3, _v)
    if height == 3 and width == 6:
        return gather_in_registers(job, part, 3, 6, _v)
    if height == 4 and width == 4:
        return gather_in_registers(job, part, 4, 4, _v)
    if height == 6 and width == 3:
        return gather_in_registers(job, part, 6, 3, _v)
    if height == 6 and width == 6:
        return gather_in_registers(job, part, 6, 6, _v)
    return gather_part(job, part, thread, NULL, NULL)


cdef int scatter_part(const Product* shared, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """Y[Aj[p]] += Ax[p].T @ X[i], for a band of columns. Each part reads every index, but only its own blocks."""
    cdef Product job = shared[0]
    cdef Batch batch
    cdef int64_t i, j, p, waiting = 0, n = job.A.pattern.n
    cdef int64_t first = share(n, part, job.parts), last = share(n, part + 1, job.parts)
    batch.gemm = &shared.gemm
    memset(job.Y + first * job.y_size, 0, (last - first) * job.y_size)
    for i in range(job.A.pattern.m):
        for p in range(row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)):
            j = block_column(&job.A, p)
            if first <= j < last:
                waiting = list_product(
                    &batch, waiting, block_at(&job.A, p), job.X + i * job.x_size, job.Y + j * job.y_size
                )
            elif outside(j, n):
                return DAMAGED
    make_products(&batch, waiting)
    return OK


def bsr_spmm(matrix, cnp.ndarray dense, cnp.dtype dtype, bint transposed=False):
    """A @ X or A.T @ X in `dtype`, for a 1-D or 2-D X."""
    cdef Product job
    cdef Operand X
    matrix = view_blocks(matrix, &job.A, dtype)
    dense = open_operand(&X, dense, dtype, 0)
    cdef int64_t height = job.A.height, width = job.A.width, m = job.A.pattern.m, n = job.A.pattern.n
    if transposed:
        job.gemm = Gemm(width, height, X.width, 1, width, dtype.type_num, dtype.itemsize)
        m, n = n, m
    else:
        job.gemm = Gemm(height, width, X.width, width, 1, dtype.type_num, dtype.itemsize)
    out = new_result(m * job.gemm.height, dense, dtype)
    job.X, job.x_size = X.data, job.gemm.depth * X.row_bytes
    job.Y, job.y_size = <char*>address(out), job.gemm.height * X.row_bytes
    cdef int64_t block_work = (1 + height * width // 2) * (1 + X.row_bytes // 32)
    cdef int threads = team_size(<int64_t>min(<double>(job.A.pattern.nnz + m) * block_work, 1e18))
    cdef Task task = <Task>gather_part
    job.parts = part_count(threads)
    if transposed:
        task = <Task>scatter_part
        job.parts = threads = <int>min(threads, 2 * block_work)  # more would mostly read indices
    elif X.width == 1 and dtype.type_num == cnp.NPY_DOUBLE:
        task = <Task>gather_vector_part[double]
    elif X.width == 1 and dtype.type_num == cnp.NPY_FLOAT:
        task = <Task>gather_vector_part[float]
    if run(task, &job, job.parts, threads):
        raise damage(matrix)
    return out
