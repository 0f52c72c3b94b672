from cpython.pythread cimport PyThread_type_lock


cdef extern from "cuda/core/_base/process.h":
    ctypedef struct ThreadState:
        bint is_in_callback   # The thread is the driver's.
        bint is_collecting    # It is releasing what was put off.
        bint is_interrupting  # It does so where the program may hold a lock, and expects no wait.
        bint owes_interrupt   # One of those releases caught Ctrl-C.
        bint had_context      # At its last launch.
        bint is_rank_known    # Whether `is_main` has been found out.
        bint is_main

    bint is_finalizing() noexcept nogil
    # Python releases the other threads' objects in a child before it calls its own hooks. This comes sooner.
    void call_in_child(void (*handler)() noexcept nogil) noexcept nogil

cdef unsigned int fork_count
cdef bint has_driver

cdef ThreadState* this_thread() noexcept nogil
cdef bint is_main_thread() except -1
cdef bint delay_exit() noexcept nogil
cdef void allow_exit() noexcept nogil
cdef void pause(long long microseconds) noexcept nogil
cdef void unlock_in_child(PyThread_type_lock inherited) noexcept nogil
