from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_SIZE
from libc.stdint cimport uintptr_t


# Borrowed from the caller, so that a launch makes no tuple.
cdef struct Arguments:
    PyObject** items
    Py_ssize_t count

# Counted references, with room for one for each argument.
cdef struct Owners:
    PyObject** items
    Py_ssize_t count
    bint outlast_launch  # Whether any may have to stay until the kernel has run.


cdef class Parameters:
    cdef str kernel_name
    cdef Py_ssize_t count
    cdef size_t* sizes
    cdef size_t storage_size


cdef class PackedArguments:
    cdef Parameters parameters
    cdef void** slots  # The driver's `kernelParams`.
    cdef readonly list owners


cdef Parameters guess_parameters(str kernel_name, Arguments arguments)
cdef int pack(
    Parameters parameters, Arguments arguments, void** slots, char* storage, uintptr_t stream, Owners* owners
) except -1
cdef list as_list(Owners* owners)


cdef inline Arguments items_of(tuple values) noexcept:
    return Arguments(PySequence_Fast_ITEMS(values), PyTuple_GET_SIZE(values))


cdef inline void drop(Owners* owners) noexcept:
    while owners.count:
        owners.count -= 1
        Py_XDECREF(owners.items[owners.count])
