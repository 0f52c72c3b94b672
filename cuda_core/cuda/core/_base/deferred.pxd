# Releases what it can of what waits in one place, and says whether anything is left.
ctypedef bint (*Sweep)() except -1

cdef bint is_overdue

cdef void add_sweep(Sweep sweep) noexcept
cdef void collect_soon() noexcept nogil
cdef void drop_later(void* reference) noexcept nogil
cdef void drop_at_next_call(reference) noexcept
cpdef bint collect() noexcept
cdef void interrupt_to_collect() noexcept


cdef inline void collect_if_overdue() noexcept:
    """For calls that a busy worker makes, since the main thread may be blocked for a long time."""
    if is_overdue:
        interrupt_to_collect()
