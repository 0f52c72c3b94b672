"""Sorts Python objects into kinds of argument, and writes each into a parameter of which only the size is known."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport is_capturing
from cuda.core._base.contexts cimport required_context
from cuda.core._base.keeping cimport array_use
from cuda.core._base.ownership cimport Resource, peek
from cuda.core._base.status cimport check
from cuda.core._objects.exchange.arrays cimport size_in_bytes, use_of, view_for_work
from cuda.core._objects.exchange.dlpack cimport DEVICE_CPU
from cuda.core._objects.memory.buffer cimport Buffer, PointerFacts, describe_pointer
from cuda.core._objects.stream cimport NO_STREAM

import sys


cdef extern from "Python.h":
    int PyFloat_Pack2(double value, char* target, int is_little_endian) except -1
    int PyFloat_Pack4(double value, char* target, int is_little_endian) except -1

cdef dict kind_by_type = {}
# Programs can make ctypes types without end, and the table must not keep them all alive.
cdef Py_ssize_t MAX_REMEMBERED_TYPES = 512


cdef Kind classify(cls) except *:
    if hasattr(cls, "_kernel_argument"):
        return SUPPLIER
    # An object can only be NumPy's or ctypes' if the program has imported that module.
    numpy, ctypes = sys.modules.get("numpy"), sys.modules.get("ctypes")
    if numpy is not None:
        if issubclass(cls, numpy.ndarray):
            return NUMPY_ARRAY
        # Before Python's numbers, which float64 and complex128 derive from.
        if issubclass(cls, numpy.generic) and not issubclass(cls, numpy.character):
            for index, name in enumerate(("int", "uint", "float")):
                narrow, wide = getattr(numpy, f"{name}32"), getattr(numpy, f"{name}64")
                scalars_of_4[index], scalars_of_8[index] = <PyTypeObject*>narrow, <PyTypeObject*>wide
            is_integer = issubclass(cls, numpy.integer) and cls is not numpy.timedelta64
            return SIZED_INTEGER if is_integer else SIZED_VALUE
    # Every ctypes type derives from this nameless base.
    if ctypes is not None and issubclass(cls, ctypes.Structure.__base__):
        return SIZED_INTEGER if getattr(cls, "_type_", None) in tuple("bBhHiIlLqQ") else SIZED_VALUE
    # The bindings' handles have getPtr.
    if issubclass(cls, int) or (hasattr(cls, "getPtr") and hasattr(cls, "__int__")):
        return INTEGER
    for base, kind in ((float, REAL), (complex, COMPLEX), (Buffer, BUFFER), (Array, VIEW)):
        if issubclass(cls, base):
            return kind
    return NULL_POINTER if cls is type(None) else OTHER_ARRAY


cdef Kind kind_of(value) except *:
    cls = type(value)
    if cls is int:
        return INTEGER
    if cls is Buffer:
        return BUFFER
    if cls is float:
        return REAL
    kind = kind_by_type.get(cls)
    if kind is None:
        if len(kind_by_type) >= MAX_REMEMBERED_TYPES:
            kind_by_type.clear()
        kind = kind_by_type[cls] = classify(cls)
    return kind


cdef int wrong_size(value, own_size, Slot slot) except -1:
    raise TypeError(f"this {type(value).__name__} is {own_size} bytes, but the parameter is {slot.size} bytes")


cdef int write_integer(number, Slot slot) except -1:
    """Sizes do not say whether a parameter is signed, so either range is accepted."""
    cdef int overflow = 0
    cdef long long small = PyLong_AsLongLongAndOverflow(number, &overflow)
    # CUDA's hosts are all little-endian, and the slot is padded to 8 bytes.
    if not overflow and (slot.size == 8 or slot.size in (1, 2, 4) and fits(small, 8 * slot.size)):
        memcpy(slot.target, &small, 8)
        return 0
    if slot.size not in (1, 2, 4, 8, 16):
        wrong_size(number, "1, 2, 4, 8 or 16", slot)
    try:
        encoded = number.to_bytes(slot.size, "little", signed=number < 0)
    except OverflowError:
        raise OverflowError(f"{number} does not fit in the parameter's {slot.size} bytes") from None
    memcpy(slot.target, <const char*>encoded, slot.size)
    return 0


cdef int write_real(double number, Slot slot) except -1:
    if slot.size == 8:
        memcpy(slot.target, &number, 8)
        return 0
    if slot.size != 4 and slot.size != 2:
        wrong_size(number, "2, 4 or 8", slot)
    try:
        return PyFloat_Pack4(number, slot.target, True) if slot.size == 4 else PyFloat_Pack2(number, slot.target, True)
    except OverflowError:
        raise OverflowError(f"{number} does not fit in a float of the parameter's {slot.size} bytes") from None


cdef int write_complex(number, Slot slot) except -1:
    cdef size_t half = slot.size // 2
    if slot.size != 8 and slot.size != 16:
        wrong_size(number, "8 or 16", slot)
    write_real(number.real, Slot(slot.target, half))
    return write_real(number.imag, Slot(slot.target + half, half))


cdef size_t copy_if_same_size(value, Slot slot) except? 0:
    """Return the value's size."""
    cdef Py_buffer view
    PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
    cdef size_t size = view.len
    if size == slot.size:
        memcpy(slot.target, view.buf, size)
    PyBuffer_Release(&view)
    return size


cdef int write_sized(value, Slot slot, bint is_integer) except -1:
    cdef size_t size = copy_if_same_size(value, slot)
    if size == slot.size:
        return 0
    if is_integer and size > slot.size:
        return write_integer(int(getattr(value, "value", value)), slot)
    return wrong_size(value, size, slot)


cdef object supplied_bytes(value):
    if not hasattr(value, "getPtr"):
        return value
    cdef size_t size = getattr(sys.modules[type(value).__module__], "sizeof")(type(value))
    return (<char*><uintptr_t>value.getPtr())[:size]


cdef tuple write_supplied(supplier, Slot slot):
    value = supplier._kernel_argument()
    cdef size_t size = copy_if_same_size(supplied_bytes(value), slot)
    if size != slot.size:
        wrong_size(supplier, size, slot)
    return supplier, value


cdef uintptr_t reachable(uintptr_t address) except? 0:
    """The address by which a kernel reaches memory that may be the host's."""
    cdef PointerFacts facts = describe_pointer(address)
    cdef int can_page = 0
    if not facts.is_device_accessible:
        check(
            cydriver.cuDeviceGetAttribute(
                &can_page, cydriver.CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, required_context().device_id
            )
        )
        if not can_page:
            raise ValueError(
                "it is in pageable host memory, which this device cannot reach: copy it with to_device(), or use "
                "pinned or managed memory"
            )
    return facts.device_address


cdef uintptr_t memory_address(Resource memory, uintptr_t stream) except? 0:
    cdef uintptr_t address
    if memory is None:
        raise RuntimeError("this Buffer has been closed")
    if memory.is_reachable or memory.size == 0:
        return memory.handle
    # The driver does not know a graph's own memory until the graph has run.
    if memory.memory_resource is None and (stream == NO_STREAM or is_capturing(stream)):
        return describe_pointer(memory.handle).device_address
    address = reachable(memory.handle)
    memory.is_reachable = address == memory.handle
    return address


cdef Array numpy_view(array):
    cdef Py_buffer lent
    cdef Array view = Array.__new__(Array)
    PyObject_GetBuffer(array, &lent, PyBUF_STRIDES)
    view.ptr, view.readonly = <uintptr_t>lent.buf if lent.len else 0, lent.readonly
    view.known_use = array_use(view.ptr, lent.len, array, True)
    PyBuffer_Release(&lent)
    view.place.type = DEVICE_CPU
    view.given_shape, view.given_byte_strides, view.known_dtype = array.shape, array.strides, array.dtype
    return view


cdef Array view_for_launch(value, Kind kind, Consumer consumer):
    if kind == NUMPY_ARRAY:
        return numpy_view(value)
    if kind == VIEW:
        if (<Array>value).follows_work:
            consumer.take(<Resource>(<Array>value).owner)
        return value
    if not is_array(value, kind):
        raise TypeError(
            f"a {type(value).__name__} cannot be passed to a kernel, which takes numbers, NumPy and ctypes values, "
            "Buffers and arrays"
        )
    return view_for_work(value, consumer)


cdef int write_address(uintptr_t address, Slot slot) except -1:
    if slot.size != sizeof(address):
        raise TypeError(f"it is passed as a pointer of {sizeof(address)} bytes, but the parameter is {slot.size} bytes")
    memcpy(slot.target, &address, sizeof(address))
    return 0


cdef object write_view(Array view, Slot slot):
    """Return what keeps the memory."""
    write_address(reachable(view.ptr) if view.place.type == DEVICE_CPU and size_in_bytes(view) else view.ptr, slot)
    return use_of(view)


cdef object write_argument(value, Kind kind, Slot slot, Consumer consumer):
    """Return what keeps the address valid, if the argument is one."""
    cdef Resource memory
    if kind == INTEGER:
        write_integer(value if type(value) is int else int(value), slot)
    elif kind == REAL:
        write_real(value, slot)
    elif kind == COMPLEX:
        write_complex(value, slot)
    elif kind == SIZED_INTEGER or kind == SIZED_VALUE or kind == NUMPY_ARRAY and is_lone_record(value):
        write_sized(value, slot, kind == SIZED_INTEGER)
    elif kind == SUPPLIER:
        return write_supplied(value, slot)
    elif kind == NULL_POINTER:
        write_address(0, slot)
    elif kind == BUFFER:
        memory = peek(<Buffer>value)
        write_address(memory_address(memory, consumer.stream), slot)
        return memory
    else:
        return write_view(view_for_launch(value, kind, consumer), slot)


cdef size_t natural_size(value) except? 0:
    cdef Kind kind = kind_of(value)
    cdef char unused
    if kind == SIZED_INTEGER or kind == SIZED_VALUE or kind == NUMPY_ARRAY and is_lone_record(value):
        return copy_if_same_size(value, Slot(&unused, 0))
    if kind == SUPPLIER:
        return copy_if_same_size(supplied_bytes(value._kernel_argument()), Slot(&unused, 0))
    return 16 if kind == COMPLEX else 8
