from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uintptr_t

from cuda.core._objects.exchange.ordering cimport Consumer
from cuda.core._objects.exchange.arrays cimport Summary
from cuda.core._objects.launch.values cimport Slot


# As in signature.py.
cdef enum Form:
    UNKNOWN
    NUMBER
    STRUCT
    POINTER
    MDSPAN

# A parameter. Unless its form is a number, the rest describes the elements that it points at.
cdef struct Declared:
    size_t size
    Form form
    uint8_t code
    int bits
    int lanes
    long long lowest   # The Python ints that can be written as they are. There are none if `lowest` is the greater.
    long long highest
    size_t element_size
    size_t group       # How many elements make one target of the pointer, which may be a C array.
    size_t alignment
    bint is_complex
    bint is_const
    bint is_void
    bint has_warned
    PyObject* parameter


cdef int declare(Declared* declared, parameter) except -1
cdef bint is_plain_match(Summary* array, uintptr_t address, Declared* declared) noexcept
cdef object write_strict(value, Declared* declared, Slot slot, Consumer consumer)
cdef object write_lenient(value, Declared* declared, Slot slot, Consumer consumer, list objections)
