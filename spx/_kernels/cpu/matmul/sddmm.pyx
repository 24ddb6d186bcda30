"""Products computed only at a pattern's entries. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support cimport tuning
from ..support.entry_iterator cimport ROWS, Block, next_block, open_entries
from ..support.buffers cimport address, plain, slot_of, view, view_pair
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, index_at, index_t, number_t, outside, prefetch, share, stream
)
from ..support.simd cimport Doubles, Floats, lane_sum, vector_t, vector_of
from ..runtime.allocator cimport empty
from .dense_operands cimport Operand, open_operand, team_for
from ..runtime.threads cimport part_count, run, team_size

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Sampled:
    Sparse P, A, B
    Operand U, V
    char* out
    int64_t parts


cdef inline double inner_registers(const vector_t* u, const vector_t* v, int64_t count) noexcept nogil:
    cdef vector_t even, odd
    cdef int64_t c
    even.v = vector_of(even.v, 0)
    odd = even
    for c in range(count >> 1):
        even.v += u[2 * c].v * v[2 * c].v
        odd.v += u[2 * c + 1].v * v[2 * c + 1].v
    if count & 1:
        even.v += u[count - 1].v * v[count - 1].v
    even.v += odd.v
    return lane_sum(even)


cdef inline number_t inner(const number_t* u, const number_t* v, int64_t width) noexcept nogil:
    cdef int64_t done = 0, lanes = (sizeof(Floats) if number_t is float else sizeof(Doubles)) // sizeof(number_t)
    cdef number_t total = 0
    if number_t is float:
        total, done = <float>inner_registers(<Floats*>u, <Floats*>v, width // lanes), width & -lanes
    elif number_t is double:
        total, done = inner_registers(<Doubles*>u, <Doubles*>v, width // lanes), width & -lanes
    while done < width:
        total += u[done] * v[done]
        done += 1
    return total


cdef int sample_dense(Sampled* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """out[p] = U[Pi[p], :] . V[Pj[p], :]."""
    cdef Operand U = job.U, V = job.V
    cdef Block block
    cdef const index_t* Pi
    cdef const index_t* Pj
    cdef number_t* out
    cdef int64_t p, line, fetch_end, lines = min(V.row_bytes // CACHE_LINE + 1, 8)
    cdef bint far = V.rows * V.stride > 2 * tuning.DENSE_CACHED_BYTES
    open_entries(&block, &job.P, share(job.P.nnz, part, job.parts), share(job.P.nnz, part + 1, job.parts), ROWS)
    while next_block(&block):
        Pi, Pj = <index_t*>block.rows, <index_t*>block.cols
        out = <number_t*>job.out + block.start
        fetch_end = job.P.nnz - block.start - tuning.DENSE_ROW_AHEAD if far else 0
        for p in range(block.size):
            stream(Pj + p, sizeof(index_t))
            if p < fetch_end:
                for line in range(lines):
                    prefetch(V.data + Pj[p + tuning.DENSE_ROW_AHEAD] * V.stride + line * CACHE_LINE)
            if outside(Pi[p], U.rows) or outside(Pj[p], V.rows):
                return DAMAGED
            out[p] = inner(<number_t*>(U.data + Pi[p] * U.stride), <number_t*>(V.data + Pj[p] * V.stride), U.width)
    return OK


cdef inline number_t sparse_inner(
    const Sparse* A, int64_t i, const Sparse* B, int64_t j, index_t* _i, number_t* _v
) noexcept nogil:
    """Row i of A times row j of B: each entry of the first is sought in what is left of the second."""
    cdef const index_t* Aj = <index_t*>A.cols
    cdef const index_t* Bj = <index_t*>B.cols
    cdef int64_t p, high, middle, q = (<index_t*>B.indptr)[j], end = (<index_t*>B.indptr)[j + 1]
    cdef number_t total = 0
    for p in range((<index_t*>A.indptr)[i], (<index_t*>A.indptr)[i + 1]):
        high = end
        while q < high:
            middle = (q + high) // 2
            q, high = (middle + 1, high) if Bj[middle] < Aj[p] else (q, middle)
        if q < end and Bj[q] == Aj[p]:
            total += (<number_t*>A.data)[p] * (<number_t*>B.data)[q]
    return total


cdef int sample_sparse(Sampled* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """out[p] = A[Pi[p], :] . B[Pj[p], :], led by the shorter row."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef Block block
    cdef int64_t p, i, j
    open_entries(&block, &job.P, share(job.P.nnz, part, job.parts), share(job.P.nnz, part + 1, job.parts), ROWS)
    while next_block(&block):
        for p in range(block.size):
            i, j = index_at(block.rows, job.P.wide, p), index_at(block.cols, job.P.wide, p)
            if outside(i, job.A.m) or outside(j, job.B.m):
                return DAMAGED
            if Ap[i + 1] - Ap[i] <= Bp[j + 1] - Bp[j]:
                (<number_t*>job.out)[block.start + p] = sparse_inner(&job.A, i, &job.B, j, _i, _v)
            else:
                (<number_t*>job.out)[block.start + p] = sparse_inner(&job.B, j, &job.A, i, _i, _v)
    return OK


cdef Table SAMPLE_DENSE, SAMPLE_SPARSE


def _register(int slot, index_t _i, number_t _v):
    SAMPLE_DENSE[slot] = <Task>sample_dense[index_t, number_t]
    SAMPLE_SPARSE[slot] = <Task>sample_sparse[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


cdef cnp.ndarray run_sampled(Task task, Sampled* job, matrix, cnp.dtype dtype, int threads):
    out = empty(job.P.nnz, dtype.type_num)
    job.out, job.parts = <char*>address(out), part_count(threads)
    if run(task, job, job.parts, threads):
        raise damage(matrix)
    return out


def sddmm(matrix, cnp.ndarray U, cnp.ndarray V, cnp.dtype dtype):
    """U @ V.T at a matrix's entries, in `dtype`, for an m x k U and an n x k V. Its values are not read."""
    cdef Sampled job
    matrix = view(matrix, &job.P)
    U, V = open_operand(&job.U, U, dtype, 0), open_operand(&job.V, V, dtype, job.P.nnz)
    cdef Task task = SAMPLE_DENSE[slot_of(job.P.wide, dtype.type_num)]
    return run_sampled(task, &job, matrix, dtype, team_for(&job.P, &job.V, 0))


def sampled_spgemm(matrix, left, right, cnp.dtype dtype):
    """A @ B.T at a matrix's entries, in `dtype`, for canonical compressed A and B."""
    cdef Sampled job
    matrix = view(matrix, &job.P)
    left, right = left.with_data(plain(left.data, dtype)), right.with_data(plain(right.data, dtype))
    left, right = view_pair(left, right, &job.A, &job.B, False, dtype, dtype)
    return run_sampled(SAMPLE_SPARSE[job.A.slot], &job, matrix, dtype, team_size(16 * job.P.nnz))
