# The bindings' CUhostFn is not declared nogil, so it could not be called without the GIL.
ctypedef void (*NativeFunction)(void*) noexcept nogil


cdef class HostFunction:
    cdef object function
    cdef bytearray payload
    cdef object memory          # What the payload points at, if that is known.
    cdef NativeFunction native  # NULL for a Python callable.
    cdef void* user_data


# A CUhostFn whose argument is a HostFunction. It takes no reference, and drops none.
cdef void run_host_function(void* host_function) noexcept nogil
