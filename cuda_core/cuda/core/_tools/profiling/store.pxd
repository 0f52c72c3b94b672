from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef enum Kind:  # As `KINDS` in events.py.
    KERNEL
    COPY
    FILL
    RANGE
    MARK

cdef struct Row:  # As `_ROW` in events.py.
    uint64_t start
    uint64_t end  # 0 while a range is open.
    uint64_t size
    uint64_t lane  # A stream, or a thread.
    uint32_t name  # Where it starts among the names.
    uint32_t device
    uint32_t graph
    int32_t grid[3]
    uint16_t block[3]
    uint8_t kind

cdef uint64_t now() noexcept nogil
cdef void lock() noexcept nogil
cdef void unlock() noexcept nogil

# The lock must be held for these.
cdef uint32_t opening() noexcept nogil
cdef int64_t add(const Row* row, const char* name) noexcept nogil
cdef Row* row_at(int64_t index) noexcept nogil
cdef void count_dropped(size_t count) noexcept nogil
