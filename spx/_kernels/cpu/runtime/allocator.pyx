"""New arrays. Large ones start on a cache line, and reuse the memory of those that were freed.

The system hands out large blocks as unmapped pages and clears each on first use, which can take longer
than the kernel that fills them. So a few freed blocks are kept, marked as free for the system to take
back. All but a few megabytes are released to make way for a block that they cannot serve.
"""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport memcpy, memmove

from ..support cimport tuning
from ..support.types cimport CACHE_LINE

from ...._effects import SPARE_MEMORY

cdef extern from "numpy/ndarrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void* context, size_t size) noexcept
        void* (*calloc)(void* context, size_t count, size_t size) noexcept
        void* (*realloc)(void* context, void* data, size_t size) noexcept
        void (*free)(void* context, void* data, size_t size) noexcept
    ctypedef struct PyDataMem_Handler:
        char name[127]
        unsigned char version
        PyDataMemAllocator allocator
    void* PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object handler)
    int PyArray_IntpFromSequence(object sequence, cnp.npy_intp* values, int most) except -1

cdef extern from "platform.h":
    void offer_back(void* pages, size_t size)

cnp.import_array()

cdef enum:
    MARGIN = 2 * CACHE_LINE  # for the header and the alignment
    HUGE_PAGE = 1 << 21


cdef struct Header:
    # It lies just before the data.
    size_t offset, capacity


cdef object DEFAULT_HANDLER = <object>PyDataMem_DefaultHandler
cdef PyDataMemAllocator system = (<PyDataMem_Handler*>PyCapsule_GetPointer(DEFAULT_HANDLER, "mem_handler")).allocator

# Each way into this module holds the lock. Like the GIL, it is let go whenever `system` waits or lets threads run.
cdef object LOCK = object()
cdef char* spare[tuning.SPARE_BLOCKS]  # oldest first
cdef int spares = 0
cdef size_t spare_bytes = 0, spare_limit = SPARE_MEMORY


cdef inline Header* header_of(void* data) noexcept:
    return <Header*>data - 1


cdef void* open_block(char* block, size_t capacity) noexcept:
    if block == NULL:
        return NULL
    cdef size_t offset = MARGIN - <uintptr_t>block % CACHE_LINE
    header_of(block + offset)[0] = Header(offset, capacity)
    return block + offset


cdef void close_block(char* data) noexcept:
    system.free(system.ctx, data - header_of(data).offset, header_of(data).capacity + MARGIN)


cdef char* take_spare(int k) noexcept:
    global spares, spare_bytes
    cdef char* data = spare[k]
    spares, spare_bytes = spares - 1, spare_bytes - header_of(data).capacity
    memmove(spare + k, spare + k + 1, (spares - k) * sizeof(char*))
    return data


cdef void release(size_t size) noexcept:
    """Free the oldest spare blocks, to at least `size` bytes if there are so many."""
    cdef size_t target = spare_bytes - min(size, spare_bytes)
    while spare_bytes > target:
        close_block(take_spare(0))


cdef int find_spare(double size) noexcept:
    """The tightest spare block that `size` bytes would nearly fill, or -1."""
    cdef int k, best = -1
    cdef double most = 1.25 * size
    for k in range(spares):
        if size <= header_of(spare[k]).capacity <= most:
            best, most = k, header_of(spare[k]).capacity
    return best


cdef bint has_spare(double size) noexcept:
    """Whether an empty array of `size` bytes would be on mapped pages, which a kernel can clear cheaply."""
    with cython.critical_section(LOCK):
        return find_spare(size) >= 0


cdef void* fresh(size_t size, bint zeroed) noexcept:
    cdef void* block
    release(min(size, spare_bytes - min(spare_bytes, tuning.ALWAYS_KEPT_BYTES)))
    while True:
        block = system.calloc(system.ctx, size + MARGIN, 1) if zeroed else system.malloc(system.ctx, size + MARGIN)
        if block != NULL or spares == 0:
            return open_block(<char*>block, size)
        release(spare_bytes)


cdef void* allocate(void* context, size_t size) noexcept:
    cdef int k
    with cython.critical_section(LOCK):
        k = find_spare(size)
        return take_spare(k) if k >= 0 else fresh(size, False)


cdef void* allocate_zeros(void* context, size_t count, size_t size) noexcept:
    with cython.critical_section(LOCK):
        return fresh(count * size, True)


cdef void* resize(void* context, void* data, size_t size) noexcept:
    """A block that stays half full keeps its size, so that it can serve the same request again."""
    cdef Header old = header_of(data)[0]
    if size <= old.capacity <= 2 * size:
        return data
    cdef char* block = <char*>system.realloc(system.ctx, <char*>data - old.offset, size + MARGIN)
    if block == NULL:
        return NULL
    header_of(block + old.offset).capacity = size
    return block + old.offset


cdef inline bint has_room(size_t size) noexcept:
    return spares < tuning.SPARE_BLOCKS and spare_bytes + size <= spare_limit


cdef void keep(void* data) noexcept:
    global spares, spare_bytes
    cdef size_t size = header_of(data).capacity
    while tuning.LEAST_SPARE_BYTES <= size <= spare_limit and not has_room(size):
        release(1)
    if size < tuning.LEAST_SPARE_BYTES or not has_room(size):
        close_block(<char*>data)
        return
    cdef size_t start = (<uintptr_t>data + HUGE_PAGE - 1) & -HUGE_PAGE
    if size >= tuning.MAPPED_BYTES:
        offer_back(<void*>start, (<uintptr_t>data + size - start) & -HUGE_PAGE)
    spare[spares] = <char*>data
    spares, spare_bytes = spares + 1, spare_bytes + size


cdef void take_back(void* context, void* data, size_t size) noexcept:
    if data != NULL:
        with cython.critical_section(LOCK):
            keep(data)


cdef PyDataMem_Handler handler
memcpy(handler.name, b"spx", 4)
handler.version, handler.allocator = 1, PyDataMemAllocator(NULL, allocate, allocate_zeros, resize, take_back)
cdef object HANDLER = PyCapsule_New(&handler, "mem_handler", NULL)


def spare_memory():
    """The bytes that are kept now, and the limit."""
    with cython.critical_section(LOCK):
        return spare_bytes, spare_limit


def limit_spare(size_t size):
    """Keep at most `size` bytes from now on, and return the earlier limit."""
    global spare_limit
    with cython.critical_section(LOCK):
        earlier, spare_limit = spare_limit, size
        release(spare_bytes - min(size, spare_bytes))
    return earlier


cdef cnp.ndarray make(int ndim, cnp.npy_intp* shape, int type_num, bint by_columns, bint zeroed):
    cdef double count = 1
    cdef int axis
    for axis in range(ndim):
        count *= <size_t>shape[axis]
    if count > 1LL << 57:
        raise MemoryError("the result has more elements than any memory can hold")
    # An allocator that the user has chosen stays in charge.
    cdef bint ours = 8 * count >= tuning.LEAST_SPARE_BYTES and PyDataMem_GetHandler() is DEFAULT_HANDLER
    if ours:
        PyDataMem_SetHandler(HANDLER)
    try:
        if zeroed:
            return cnp.PyArray_ZEROS(ndim, shape, type_num, by_columns)
        return cnp.PyArray_EMPTY(ndim, shape, type_num, by_columns)
    finally:
        if ours:
            PyDataMem_SetHandler(DEFAULT_HANDLER)


cdef cnp.ndarray empty(int64_t length, int type_num):
    cdef cnp.npy_intp size = length
    return make(1, &size, type_num, False, False)


cdef cnp.ndarray zeros(int64_t length, int type_num):
    cdef cnp.npy_intp size = length
    return make(1, &size, type_num, False, True)


cpdef cnp.ndarray new_array(shape, cnp.dtype dtype, bint by_columns=False, bint zeroed=False):
    """An array in native byte order, in C order or `by_columns`, unfilled unless `zeroed`."""
    cdef cnp.npy_intp lengths[64]
    return make(min(PyArray_IntpFromSequence(shape, lengths, 64), 64), lengths, dtype.type_num, by_columns, zeroed)


cdef cnp.ndarray workspace(int64_t size, void* place):
    """Point `*place` at `size` unfilled bytes on a cache line, which last while the result is held."""
    cdef cnp.ndarray raw = empty(size + CACHE_LINE, cnp.NPY_UINT8)
    (<char**>place)[0] = cnp.PyArray_BYTES(raw) + -<uintptr_t>cnp.PyArray_BYTES(raw) % CACHE_LINE
    return raw


cdef cnp.ndarray shrink(cnp.ndarray array, int64_t length):
    """An array that nobody else refers to yet, cut to `length`."""
    cdef cnp.npy_intp size = length
    cdef cnp.PyArray_Dims shape = cnp.PyArray_Dims(&size, 1)
    if array.shape[0] != length:
        cnp.PyArray_Resize(array, &shape, 0, cnp.NPY_CORDER)
    return array
