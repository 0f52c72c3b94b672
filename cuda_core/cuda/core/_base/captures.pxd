from libc.stdint cimport uint64_t, uintptr_t

from cuda.bindings cimport cydriver


# These handles, and 0, mean a default stream of whichever context is current.
cdef enum:
    LEGACY_HANDLE = 1
    PER_THREAD_HANDLE = 2

cdef struct Capture:
    uint64_t id  # 0 unless a capture is active. It is never used again, as the graph's handle may be.
    uintptr_t graph
    bint is_open  # As `is_capturing` says, so also once the capture has been invalidated.

cdef enum Admission:
    ADMITTED
    CAPTURED
    CHANGING

cdef int open_captures  # Those that `begin_capture` began.

cdef bint is_capturing(uintptr_t stream) except -1
cdef bint meets_capture(uintptr_t stream) noexcept
cdef Capture capture_of(uintptr_t stream) except *
cdef int relax() noexcept
cdef void restore_mode(int mode) noexcept
cdef Admission enter_stream(uintptr_t stream, bint may_block) noexcept
cdef void leave_stream(uintptr_t stream) noexcept
cdef int begin_change(uintptr_t stream) except -1
cdef void end_change(uintptr_t stream) noexcept
cpdef bint wait_unless_captured(uintptr_t stream) except -1
cdef bint has_just_allocated(uintptr_t stream, uintptr_t address) except -1
