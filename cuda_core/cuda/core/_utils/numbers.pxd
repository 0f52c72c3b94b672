# Integer arguments, with errors that name them.

from cpython.number cimport PyIndex_Check, PyNumber_Index


cdef inline size_t as_size(value, str name) except? 1:
    # Programs compute sizes with `/`.
    if type(value) is float and value.is_integer():
        value = int(value)
    if not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    try:
        return PyNumber_Index(value)
    except OverflowError:
        raise OverflowError(f"{name} must be from 0 to 2**64 - 1, not {value}") from None


cdef inline size_t as_address(value, str name) except? 1:
    """Also takes a handle of the bindings."""
    if type(value) is not int and hasattr(value, "getPtr"):
        value = int(value)
    return as_size(value, name)
