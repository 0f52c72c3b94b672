"""Checks of arguments, with errors that name them. Only `integer` decides what counts as one."""

from cpython.number cimport PyIndex_Check, PyNumber_Index

cdef object MAX_SIZE = 0xFFFF_FFFF_FFFF_FFFF


cdef object not_an_integer(value, str name):
    from cuda.core._base.errors import NotAnIntegerError

    shown = repr(value) if isinstance(value, (float, bool)) else type(value).__name__
    return NotAnIntegerError(f"{name} must be an integer, not {shown}")


cdef bint is_numpy_bool(value) except -1:
    return not PyIndex_Check(value) and getattr(getattr(value, "dtype", None), "kind", None) == "b"


cpdef object integer(value, str name, lowest=0, highest=MAX_SIZE):
    """Both limits are allowed. A float counts if it is whole, as the result of a division often is."""
    if type(value) is int:
        if lowest <= value <= highest:
            return value
        number = value
    elif PyIndex_Check(value):
        try:
            number = PyNumber_Index(value)
        except TypeError:  # An array has `__index__`, whatever it holds.
            raise not_an_integer(value, name) from None
    elif not isinstance(value, type) and hasattr(value, "is_integer") and value.is_integer():
        number = int(value)
    elif is_numpy_bool(value):
        number = int(value)
    else:
        raise not_an_integer(value, name)
    if lowest <= number <= highest:
        return int(number)
    from cuda.core._base.errors import IntegerRangeError

    allowed = f">= {lowest}" if number < lowest and highest >= 0xFFFF_FFFF else f"in [{lowest}, {highest}]"
    raise IntegerRangeError(f"{name} must be {allowed}, not {number}")


def number_of(value, str name, lowest=0, highest=MAX_SIZE):
    """An integer that identifies or counts something, where `True` can only be a mistake."""
    if type(value) is not int and (isinstance(value, bool) or is_numpy_bool(value)):
        raise not_an_integer(value, name)
    return integer(value, name, lowest, highest)


def address(value, str name):
    return as_address(value, name)


def instance(value, kind, str name):
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def sequence(values, str name):
    try:
        return tuple(values)
    except TypeError:
        raise TypeError(f"{name} must be a tuple, not {type(values).__name__}") from None


def integers(values, str name, count, lowest=0, highest=MAX_SIZE):
    values = sequence(values, name)
    if len(values) != count:
        raise ValueError(f"{name} must have {count} elements, not {len(values)}")
    if all(type(value) is int and lowest <= value <= highest for value in values):
        return values
    return tuple([integer(value, f"{name}[{index}]", lowest, highest) for index, value in enumerate(values)])


cpdef bytes fill_pattern(value):
    """The bytes that a fill repeats. A Python float is refused, as its bytes would not be what was meant."""
    cdef unsigned char byte
    if isinstance(value, int):
        if not 0 <= value < 256:
            raise OverflowError(f"value must be in range [0, 256), not {value}: pass 2 or 4 bytes for a wider pattern")
        byte = value
        return (<char*>&byte)[:1]
    try:
        view = memoryview(value)
    except TypeError:
        raise TypeError(f"value must be an int or a bytes-like pattern, not {type(value).__name__}") from None
    if view.nbytes not in (1, 2, 4):
        raise ValueError(f"value must be 1, 2, or 4 bytes, not {view.nbytes}")
    return view.tobytes()
