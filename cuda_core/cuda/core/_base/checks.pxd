from cpython.long cimport PyLong_AsLongLongAndOverflow


cpdef object integer(value, str name, lowest=*, highest=*)
cpdef bytes fill_pattern(value)


cdef inline long long as_bounded(value, str name, long long lowest, long long highest) except? -1:
    cdef int overflow = 0
    cdef long long number
    if type(value) is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow and lowest <= number <= highest:
            return number
    return integer(value, name, lowest, highest)


cdef inline size_t as_size(value, str name) except? 1:
    cdef int overflow = 0
    cdef long long number = PyLong_AsLongLongAndOverflow(value, &overflow) if type(value) is int else -1
    return <size_t>number if number >= 0 else <size_t>integer(value, name)


cdef inline size_t as_address(value, str name) except? 1:
    """Also takes a handle of the bindings."""
    if type(value) is not int and hasattr(value, "getPtr"):
        value = int(value)
    return as_size(value, name)
