from cpython.object cimport PyTypeObject
from libc.stdint cimport uintptr_t

from cuda.core._objects.exchange.arrays cimport Array
from cuda.core._objects.exchange.ordering cimport Consumer


cdef enum Kind:
    # Python's numbers, which take the parameter's width.
    INTEGER
    REAL
    COMPLEX
    # Passed as their own bytes. Only an integer may be narrowed.
    SIZED_INTEGER
    SIZED_VALUE
    # Has `_kernel_argument()`, which returns a ctypes object or a struct of the bindings.
    SUPPLIER
    # Passed as an address.
    NULL_POINTER
    BUFFER
    VIEW
    NUMPY_ARRAY
    OTHER_ARRAY

# Where one argument goes.
cdef struct Slot:
    char* target
    size_t size

# NumPy's scalars of 4 and of 8 bytes by their DLPack codes, once one has been seen. These types are static.
cdef PyTypeObject* scalars_of_4[3]
cdef PyTypeObject* scalars_of_8[3]


cdef Kind kind_of(value) except *
cdef size_t natural_size(value) except? 0
cdef int write_sized(value, Slot slot, bint is_integer) except -1
cdef object write_argument(value, Kind kind, Slot slot, Consumer consumer)
cdef Array view_for_launch(value, Kind kind, Consumer consumer)
cdef object write_view(Array view, Slot slot)


cdef inline bint fits(long long number, size_t bits) noexcept:
    return -(1LL << (bits - 1)) <= number < (1LL << bits)


cdef inline bint is_lone_record(array) except -1:
    return array.ndim == 0 and array.dtype.names is not None


cdef inline bint is_array(value, Kind kind) except -1:
    if kind == OTHER_ARRAY:
        if isinstance(value, (str, bytes)):  # From NumPy 2.6 on, its scalars have `__dlpack__`.
            return False
        return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    return kind == VIEW or kind == NUMPY_ARRAY and not is_lone_record(value)
