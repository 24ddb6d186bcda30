"""The greatest elements of each row of a sparse product, kept in a heap while the row is at hand."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from ..support.buffers cimport address, allocate, plain
from ..support.types cimport DAMAGED, OK, Table, Task, index_t, number_t, set_index
from .spgemm cimport Product, Workspace, add_up_row, open_product, part_start, table_bits, workspace_of
from ..runtime.threads cimport run

from ..support import tables
from ..runtime import builds
from ..support.buffers import damage

cnp.import_array()

cdef object drop_zeros = builds.load("structure.filter").drop_zeros


cdef struct Ranking:
    Product product
    int64_t k
    bint explicit
    const void* threshold  # or NULL


cdef inline bint below(number_t a, number_t b) noexcept nogil:
    """a < b, with NaN above everything. Only signed 64-bit integers and real floats are ranked."""
    if number_t is uint64_t:
        return <int64_t>a < <int64_t>b
    elif number_t is float or number_t is double or number_t is cython.longdouble:
        return a == a and not b <= a
    else:
        return False


cdef inline bint loses(number_t a, index_t i, number_t b, index_t j) noexcept nogil:
    return below(a, b) or (i > j and not below(b, a))


cdef inline bint surely_loses(number_t a, index_t i, number_t b, index_t j) noexcept nogil:
    """As `loses`, but false for NaN. It has no branch, which the ties among counts would defeat."""
    if number_t is float or number_t is double or number_t is cython.longdouble:
        return <int>(a < b) + <int>(a <= b) + <int>(i > j) > 1
    else:
        return <int>below(a, b) + <int>(not below(b, a)) + <int>(i > j) > 1


cdef void offer(number_t* values, index_t* cols, int64_t* size, int64_t room, number_t value, index_t j) noexcept nogil:
    """Add to a heap whose root is its worst entry; once it is full, in place of that one if this is better."""
    cdef int64_t place = size[0], child = 1
    if place < room:
        size[0] += 1
        while place and loses(value, j, values[(place - 1) // 2], cols[(place - 1) // 2]):
            values[place], cols[place], place = values[(place - 1) // 2], cols[(place - 1) // 2], (place - 1) // 2
    elif room and loses(values[0], cols[0], value, j):
        place = 0
        while child < room:
            child += child + 1 < room and loses(values[child + 1], cols[child + 1], values[child], cols[child])
            if not loses(values[child], cols[child], value, j):
                break
            values[place], cols[place], place, child = values[child], cols[child], child, 2 * child + 1
    else:
        return
    values[place], cols[place] = value, j


cdef int rank_part(Ranking* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """C[i, :] = the k greatest elements of (A @ B)[i, :], and zeros in the room that is left."""
    cdef Product* product = &job.product
    cdef Workspace space = workspace_of(product, thread)
    cdef const index_t* Cp = <index_t*>product.C.indptr
    cdef const index_t* keys = <index_t*>space.table_keys
    cdef number_t* sums
    cdef number_t* values
    cdef index_t* cols
    cdef index_t j
    cdef number_t value, zero = 0
    cdef int64_t i, p, slot, count = 0, size, room, zeros, products
    cdef int bits
    for i in range(part_start(product, part), part_start(product, part + 1)):
        products = product.before[i + 1] - product.before[i]
        bits = table_bits(min(products, product.B.n)) if products < product.hash_below else 0
        count = add_up_row(product, space, i, bits, count, _i, _v)
        if count < 0:
            return DAMAGED
        sums = <number_t*>(space.table_sums if bits else space.sums)
        values, cols, size = <number_t*>product.C.data + Cp[i], <index_t*>product.C.cols + Cp[i], 0
        room = Cp[i + 1] - Cp[i]
        memset(values, 0, room * sizeof(number_t))
        memset(cols, 0, room * sizeof(index_t))
        room = min(room, count)
        for p in range(count):
            slot = (<index_t*>space.touched)[p]
            value, sums[slot] = sums[slot], zero
            j = keys[slot] - 1 if bits else <index_t>slot
            if 0 < size == room and surely_loses(value, j, values[0], cols[0]):
                continue
            if job.threshold == NULL or below((<number_t*>job.threshold)[0], value):
                if not (job.explicit and value == zero):
                    offer(values, cols, &size, room, value, j)
        if bits:
            memset(space.table_keys, 0, sizeof(index_t) << bits)
        # Unstored zeros beyond those that fit beside the heap push out negative values.
        zeros = product.B.n - count - (job.k - room)
        while not job.explicit and zeros > 0 and size and below(values[0], zero):
            offer(values, cols, &size, room, zero, <index_t>0)
            zeros -= 1
    return OK


cdef Table RANK_PART


def _register(int slot, index_t _i, number_t _v):
    RANK_PART[slot] = <Task>rank_part[index_t, number_t]


tables.fill(_register, {number: tables.NUMBERS[number] for number in tables.RANKED})


def spgemm_topk(left, right, cnp.dtype dtype, int64_t k, threshold, bint explicit):
    """The k greatest elements of each row of A @ B that exceed `threshold`, in no particular order.

    `dtype` is int64 or a real float, and 0 <= k <= n. With `explicit`, zeros do not compete.
    """
    cdef Ranking job
    cdef Product* product = &job.product
    left, right, _before, _scratch = open_product(product, left, right, dtype, <object>k * left[4] > INT32_MAX)
    cdef int64_t i, total = 0, m = product.A.m
    for i in range(m):
        total += min(k, product.before[i + 1] - product.before[i])
    result, total = allocate(&product.C, True, m, product.B.n, total, product.A.wide, dtype.type_num), 0
    for i in range(m + 1):
        set_index(product.C.indptr, product.C.wide, i, total)
        total += min(k, product.before[i + 1] - product.before[i]) if i < m else 0
    threshold = None if threshold is None else plain(threshold, dtype)
    job.k, job.explicit, job.threshold = k, explicit, NULL if threshold is None else address(threshold)
    if run(RANK_PART[product.A.slot], &job, product.parts, product.threads):
        raise damage(right)
    return drop_zeros(result)
