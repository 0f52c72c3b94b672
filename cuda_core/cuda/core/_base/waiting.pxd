from libc.stdint cimport uintptr_t


cdef int poll_stream(uintptr_t stream) except -1
cdef int poll_event(uintptr_t event, bint is_blocking) except -1
