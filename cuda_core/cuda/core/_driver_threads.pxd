cdef extern from "cuda/core/_threads.h":
    bint is_finalizing() noexcept nogil

cdef bint enter_callback() noexcept nogil
cdef void leave_callback() noexcept nogil
cdef bint is_in_callback() noexcept nogil
cdef void drop_later(void* reference) noexcept nogil
cdef void drop_pending() noexcept
