from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_SIZE

from cuda.core._base.keeping cimport Passed
from cuda.core._base.ownership cimport Resource
from cuda.core._objects.exchange.ordering cimport Consumer
from cuda.core._objects.launch.declared cimport Declared


# Borrowed from the caller, so that a launch makes no tuple.
cdef struct Arguments:
    PyObject** items
    Py_ssize_t count

cdef enum:
    MAX_PASSED = 16

# Counted references, with room for one for each argument.
cdef struct Owners:
    PyObject** items
    Py_ssize_t count
    bint outlast_launch  # Whether any may have to stay until the kernel has run.
    # As for a `Consumer`, where the caller knows them.
    int device_id
    int followed_libraries
    # Arrays of the commonest libraries, which have no owner yet. They are borrowed from the arguments.
    int passed_count
    Passed[MAX_PASSED] passed


cdef class Parameters:
    cdef str kernel_name
    cdef Py_ssize_t count
    cdef Declared* declared
    cdef object signature
    cdef bint is_strict
    cdef size_t storage_size


cdef class PackedArguments:
    cdef Parameters parameters
    cdef void** slots  # The driver's `kernelParams`.
    cdef readonly list owners


cdef Parameters guess_parameters(str kernel_name, Arguments arguments)
cdef Consumer pack(
    Parameters parameters, Arguments arguments, void** slots, char* storage, Resource queue, Owners* owners
)
cdef int own_passed(Owners* owners) except -1
cdef list as_list(Owners* owners)


cdef inline Arguments items_of(tuple values) noexcept:
    return Arguments(PySequence_Fast_ITEMS(values), PyTuple_GET_SIZE(values))


cdef inline void start(Owners* owners, PyObject** items) noexcept:
    owners.items, owners.outlast_launch = items, False
    owners.device_id = -1
    owners.count = owners.passed_count = owners.followed_libraries = 0


cdef inline void drop(Owners* owners) noexcept:
    while owners.count:
        owners.count -= 1
        Py_XDECREF(owners.items[owners.count])
