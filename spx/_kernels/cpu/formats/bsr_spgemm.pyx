"""The product of two BSR matrices: that of their patterns, and then a small dense product for each pair of blocks."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..runtime.allocator cimport zeros
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, peek, record
from ..support.types cimport DAMAGED, OK, Task, first_row, outside, row_start
from .block_gemm cimport Batch, Gemm, list_product, make_products
from .blocks cimport Blocks, block_at, block_column, new_blocks, view_blocks

import numpy as np

from ..matmul.spgemm import spgemm
from ..support.buffers import damage

cnp.import_array()

cdef object BYTE = np.dtype(np.uint8)


cdef struct Product:
    Blocks A, B, C
    Gemm gemm
    int64_t* places  # for each thread and column, its position in the latest row of C that has it
    int64_t parts


cdef int fill_part(const Product* shared, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """C[i, Bj[q]] += Ax[p] @ Bx[q], for each p in row i of A and q in row Aj[p] of B."""
    cdef Product job = shared[0]
    cdef Batch batch
    cdef int64_t i, j, k, p, q, start, stop, waiting = 0, n = job.C.pattern.n
    cdef int64_t* places = job.places + thread * n
    batch.gemm = &shared.gemm
    for i in range(first_row(&job.C.pattern, part, job.parts), first_row(&job.C.pattern, part + 1, job.parts)):
        start, stop = row_start(&job.C.pattern, i), row_start(&job.C.pattern, i + 1)
        memset(block_at(&job.C, start), 0, (stop - start) * job.C.size)
        for p in range(start, stop):
            places[block_column(&job.C, p)] = p
        for p in range(row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)):
            k = block_column(&job.A, p)
            if outside(k, job.B.pattern.m):
                return DAMAGED
            for q in range(row_start(&job.B.pattern, k), row_start(&job.B.pattern, k + 1)):
                j = block_column(&job.B, q)
                if outside(j, n):
                    return DAMAGED
                waiting = list_product(
                    &batch, waiting, block_at(&job.A, p), block_at(&job.B, q), block_at(&job.C, places[j])
                )
    make_products(&batch, waiting)
    return OK


cdef object pattern_of(matrix):
    indptr, _, cols, _, m, n = matrix
    return record(indptr, None, cols, zeros(len(cols), cnp.NPY_UINT8), m, n)


def bsr_spgemm(left, right, cnp.dtype dtype):
    """A @ B in `dtype`, without duplicates, with rows in no particular order. Blocks of zeros are kept."""
    cdef Product job
    left, right = view_blocks(left, &job.A, dtype), view_blocks(right, &job.B, dtype)
    pattern = spgemm(pattern_of(left), pattern_of(right), BYTE, True)
    _kept = peek(pattern, &job.C.pattern)
    data = new_blocks(&job.C, job.C.pattern.nnz, job.A.height, job.B.width, dtype)
    job.gemm = Gemm(job.A.height, job.A.width, job.B.width, job.A.width, 1, dtype.type_num, dtype.itemsize)
    cdef double products = job.A.pattern.nnz * (<double>job.B.pattern.nnz / max(job.B.pattern.m, 1))
    cdef int threads = team_size(<int64_t>min(products * (2 + job.A.size * job.B.width // 32), 1e18))
    places = np.zeros((threads, job.C.pattern.n), np.int64)
    job.places, job.parts = <int64_t*>address(places), part_count(threads)
    if run(<Task>fill_part, &job, job.parts, threads):
        raise damage(left, right)
    return pattern.with_data(data)
