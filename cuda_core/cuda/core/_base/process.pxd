cdef extern from "cuda/core/_base/process.h":
    ctypedef struct ThreadState:
        bint is_in_callback  # The thread is the driver's.
        bint is_collecting   # It is releasing what was put off, at a moment that the program did not choose.
        bint had_context     # At its last launch.

    bint is_finalizing() noexcept nogil

cdef unsigned int fork_count
cdef bint has_driver

cdef ThreadState* this_thread() noexcept nogil
cdef bint delay_exit() noexcept nogil
cdef void allow_exit() noexcept nogil
