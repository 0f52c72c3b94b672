from libc.stdint cimport uint8_t


# As in signature.py.
cdef enum:
    INT = 0
    UINT = 1
    FLOAT = 2
    BFLOAT = 4
    COMPLEX = 5
    BOOL = 6
    E4M3 = 10
    E5M2 = 12
    E8M0 = 14
    CHAR = 254
    OPAQUE = 255


cdef inline bint is_integer(uint8_t code) noexcept:
    return code == INT or code == UINT or code == CHAR or code == BOOL


cdef tuple range_of(uint8_t code, int bits)
cdef object whole(number)
cdef int write_number(number, uint8_t code, int bits, char* target) except -1
