from cuda.bindings cimport cydriver


cdef class HostFunction:
    cdef object function
    cdef bytearray payload
    cdef cydriver.CUhostFn native  # NULL for a Python callable.
    cdef void* user_data


# A CUhostFn whose argument is a HostFunction. It takes no reference, and drops none.
cdef void run_host_function(void* host_function) noexcept nogil
