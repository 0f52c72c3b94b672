from libc.stdint cimport uintptr_t


cdef class Parameters:
    cdef str kernel_name
    cdef Py_ssize_t count
    cdef size_t* sizes
    cdef size_t storage_size


cdef class PackedArguments:
    cdef Parameters parameters
    cdef void** slots  # The driver's `kernelParams`.
    cdef readonly list owners


cdef Parameters guess_parameters(str kernel_name, tuple arguments)
cdef int pack(
    Parameters parameters, tuple arguments, void** slots, char* storage, uintptr_t stream, list owners
) except -1
