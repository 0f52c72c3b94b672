"""Writes an argument into a parameter whose C++ type is known. Messages follow "argument 1 is float*, but"."""

from libc.stdint cimport INT64_MAX, INT64_MIN
from libc.string cimport memset

from cuda.core._objects.exchange.arrays cimport Array, Summary, is_jax_array, layout_of
from cuda.core._objects.exchange.dlpack cimport DEVICE_CUDA
from cuda.core._objects.exchange.summary cimport summarize, type_name
from cuda.core._objects.launch cimport values
from cuda.core._objects.launch.numbers cimport (
    CHAR,
    COMPLEX,
    FLOAT,
    INT,
    OPAQUE,
    UINT,
    is_integer,
    range_of,
    whole,
    write_number,
)
from cuda.core._objects.launch.values cimport (
    Kind,
    is_array,
    kind_of,
    view_for_launch,
    write_argument,
    write_view,
)

import sys


cdef int declare(Declared* declared, parameter) except -1:
    """The parameter's size must have been set."""
    element = parameter.element
    declared.parameter = <PyObject*>parameter
    declared.form = parameter.form
    declared.code, declared.bits, declared.lanes = element.code, element.bits, element.lanes
    declared.element_size, declared.alignment = element.size, element.alignment
    declared.is_complex, declared.is_const, declared.is_void = element.is_complex, element.is_const, parameter.is_void
    declared.group = 1
    for extent in element.shape:
        declared.group *= extent or 1
    declared.lowest, declared.highest = 1, 0
    if declared.form == NUMBER and declared.size != declared.element_size:
        declared.form = UNKNOWN
    elif declared.form == POINTER:
        declared.lowest, declared.highest = 0, INT64_MAX
    elif declared.form == NUMBER and declared.lanes == 1 and is_integer(declared.code):
        lowest, highest = range_of(declared.code, declared.bits)
        declared.lowest, declared.highest = max(lowest, <object>INT64_MIN), min(highest, <object>INT64_MAX)
    return 0


cdef object as_real(value):
    """A whole number may have more digits than a float."""
    real = float(value)
    return int(value) if 2.0**53 <= abs(real) < 2.0**128 and value == int(value) else real


cdef object as_number(value, Kind kind):
    """A Python int, float or complex, or None if the value is no number."""
    if kind == values.INTEGER:
        return int(value)
    if kind == values.REAL or kind == values.COMPLEX:
        return value
    if kind == values.NUMPY_ARRAY:
        if value.ndim or value.dtype.hasobject or kind_of(value[()]) == values.NUMPY_ARRAY:  # The last is masked.
            return None
        return as_number(value[()], kind_of(value[()]))
    if kind == values.OTHER_ARRAY and not is_array(value, kind) and hasattr(value, "__float__"):
        return value.__index__() if hasattr(value, "__index__") else as_real(value)
    if kind != values.SIZED_INTEGER and kind != values.SIZED_VALUE:
        return None
    if not hasattr(value, "dtype"):  # It is from ctypes.
        letter = getattr(value, "_type_", None)
        return ord(value.value) if letter in ("c", "u") else value.value if letter in tuple("?bBhHiIlLqQfdg") else None
    letter = value.dtype.kind
    # The scalars of ml_dtypes are of the same kind as NumPy's records.
    if letter in "mM" or value.dtype.type.__name__ in ("void", "record"):
        return None
    return int(value) if letter in "biu" else complex(value) if letter == "c" else as_real(value)


cdef object wrong_kind(value, Kind kind):
    if is_array(value, kind) or kind == values.BUFFER:
        hint = ": call item() for its value" if getattr(value, "shape", None) == () else ""
        return TypeError(f"the value is {'a Buffer' if kind == values.BUFFER else 'an array'}{hint}")
    return TypeError("the value is None" if value is None else f"the value is of type {type(value).__name__}")


cdef int write_lanes(numbers, Declared* declared, char* target) except -1:
    if len(numbers) != declared.lanes:
        raise TypeError(f"the value has {len(numbers)} numbers")
    for lane, item in enumerate(numbers):
        number = as_number(item, kind_of(item))
        if number is None or isinstance(number, complex):
            raise TypeError(f"the value holds an item of type {type(item).__name__}")
        write_number(number, declared.code, declared.bits, target + <size_t>lane * declared.bits // 8)
    return 0


cdef bint write_if_convertible(value, Kind kind, Declared* declared, char* target) except -1:
    if isinstance(value, (tuple, list)) or kind == values.NUMPY_ARRAY and value.ndim == 1 and declared.lanes > 1:
        return write_lanes(value, declared, target) == 0
    number = as_number(value, kind)
    if number is None:
        return False
    if declared.is_complex or isinstance(number, complex) and declared.lanes == 2 and declared.code == FLOAT:
        return write_lanes((number.real, number.imag), declared, target) == 0
    if declared.lanes > 1 or isinstance(number, complex):
        return False
    return write_number(number, declared.code, declared.bits, target) == 0


cdef bint is_struct(value, Kind kind) except -1:
    """Whether the value is bytes that Python knows no more about."""
    if kind == values.NUMPY_ARRAY:
        return not is_array(value, kind)
    return kind == values.SIZED_VALUE and as_number(value, kind) is None


cdef bint is_ctypes_pointer(value) except -1:
    ctypes = sys.modules.get("ctypes")
    return ctypes is not None and isinstance(value, (ctypes.c_void_p, ctypes._Pointer))


cdef object write_strict(value, Declared* declared, Slot slot, Consumer consumer):
    """Return what keeps the address valid, if the argument is one."""
    cdef Kind kind = kind_of(value)
    cdef bint takes_bytes = declared.form != POINTER and (declared.form != NUMBER or declared.lanes > 1)
    cdef Array view
    if declared.form == NUMBER:
        if write_if_convertible(value, kind, declared, slot.target):
            return None
    elif declared.form != STRUCT and is_array(value, kind):
        view = view_for_launch(value, kind, consumer)
        if declared.form == MDSPAN:
            return write_mdspan(view, declared, slot, consumer)
        if not declared.is_void:
            check_pointer(view, declared)
            check_access(view, declared, consumer)
        return write_view(view, slot)
    elif declared.form == POINTER:
        if kind == values.INTEGER and not isinstance(value, bool) or kind == values.SIZED_INTEGER:
            write_number(as_number(value, kind), UINT, 64, slot.target)
            return None
        if kind == values.BUFFER or kind == values.NULL_POINTER or is_ctypes_pointer(value):
            return write_argument(value, kind, slot, consumer)
    if kind == values.SUPPLIER or takes_bytes and is_struct(value, kind):
        return write_argument(value, kind, slot, consumer)
    raise wrong_kind(value, kind)


cdef bint is_bit_pattern(value, Kind kind, Declared* declared) except -1:
    """Programs pass or declare a half, a bfloat16 or an fp8 as an integer of its size, where they lack the type."""
    if kind != values.SIZED_INTEGER and kind != values.SIZED_VALUE or declared.bits > 16:
        return False
    size = value.nbytes if hasattr(value, "dtype") else memoryview(value).nbytes
    return size == declared.size and (kind == values.SIZED_INTEGER) != is_integer(declared.code)


cdef object write_lenient(value, Declared* declared, Slot slot, Consumer consumer, list objections):
    """Convert a number by type. Accept all else by its size, and add what is wrong with an array to `objections`."""
    cdef Kind kind = kind_of(value)
    cdef Array view
    if declared.form == NUMBER and kind != values.NUMPY_ARRAY and not is_bit_pattern(value, kind, declared):
        if declared.lanes == 1 and is_integer(declared.code):
            number = as_number(value, kind)
            # One that is out of range wraps, as in C.
            if isinstance(number, (int, float)):
                return write_argument(whole(number), values.INTEGER, slot, consumer)
        elif write_if_convertible(value, kind, declared, slot.target):
            return None
    elif (declared.form == POINTER or declared.form == MDSPAN) and is_array(value, kind):
        view = view_for_launch(value, kind, consumer)
        if declared.form == MDSPAN and slot.size != sizeof(uintptr_t):
            return write_mdspan(view, declared, slot, consumer)
        if objections is not None and not declared.is_void:
            try:
                check_pointer(view, declared)
            except (TypeError, ValueError) as objection:
                objections.append(objection)
        return write_view(view, slot)
    return write_argument(value, kind, slot, consumer)


cdef size_t items_in_element(Summary* array, Declared* declared) except 0:
    """How many of the array's items make one of the declared elements."""
    cdef uint8_t code = array.dtype.code
    if declared.code == OPAQUE:
        if declared.element_size == 0 or array.itemsize == declared.element_size:
            return 1
        if array.itemsize and array.last_extent * array.itemsize == declared.element_size:
            return array.last_extent
        raise TypeError(
            f"the array is {type_name(array)}, and neither an item nor a row of it has {declared.element_size} bytes"
        )
    if code == declared.code or declared.code == CHAR and (code == INT or code == UINT):
        if array.dtype.bits == declared.bits and array.dtype.lanes in (1, declared.lanes):
            return declared.lanes // array.dtype.lanes
    if array.itemsize == declared.element_size and declared.lanes > 1:
        if code == OPAQUE or code == COMPLEX and declared.code == FLOAT and declared.lanes == 2:
            return 1
    raise TypeError(f"the array is {type_name(array)}")


cdef int check_alignment(Array view, Summary* array, Declared* declared) except -1:
    if array.count and view.ptr % declared.alignment:
        raise ValueError(f"the array's address, {view.ptr:#x}, is not aligned to {declared.alignment} bytes")
    return 0


cdef bint is_plain_match(Summary* array, uintptr_t address, Declared* declared) noexcept:
    """The usual case of `check_pointer`, for an array that is writable."""
    if declared.form != POINTER or declared.is_void:
        return declared.form == POINTER or declared.form == UNKNOWN and declared.size == sizeof(address)
    return (
        array.dtype.code == declared.code
        and declared.code != OPAQUE
        and array.dtype.bits == declared.bits
        and array.dtype.lanes == 1
        and array.is_contiguous
        and (address & (declared.alignment - 1)) == 0
        and (declared.lanes == 1 and declared.group == 1 or array.count % (declared.lanes * declared.group) == 0)
    )


cdef int check_pointer(Array view, Declared* declared) except -1:
    cdef Summary array = summarize(view)
    cdef size_t group = items_in_element(&array, declared) * declared.group
    if not array.is_contiguous:
        layout = layout_of(view)
        raise ValueError(f"the array is not contiguous: its shape is {layout.shape}, and its strides {layout.strides}")
    if array.count % group:
        raise ValueError(f"the array's size, {array.count}, is not a multiple of {group}")
    return check_alignment(view, &array, declared)


cdef int check_access(Array view, Declared* declared, Consumer consumer) except -1:
    # JAX's arrays cannot be changed, though its DLPack capsules do not say so.
    if not declared.is_const and (view.readonly or view.storage is view.exporting_obj and is_jax_array(view.storage)):
        raise ValueError("the array is read-only")
    if view.place.type == DEVICE_CUDA and view.ptr and view.place.id != consumer.device_id():
        raise ValueError(f"the array is on device {view.place.id}, and the kernel runs on {consumer.device_id()}")
    return 0


cdef object write_mdspan(Array view, Declared* declared, Slot slot, Consumer consumer):
    from cuda.core._objects.launch.mdspans import mdspan_fields

    cdef Summary array = summarize(view)
    parameter = <object>declared.parameter
    fields = mdspan_fields(parameter, layout_of(view), items_in_element(&array, declared), slot.size)
    check_alignment(view, &array, declared)
    check_access(view, declared, consumer)
    memset(slot.target, 0, slot.size)
    code, bits = parameter.index
    for offset, number in fields:
        write_number(number, code, bits, slot.target + <size_t>offset)
    return write_view(view, Slot(slot.target, sizeof(uintptr_t)))
