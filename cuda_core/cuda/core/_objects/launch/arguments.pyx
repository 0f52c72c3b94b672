"""Turns Python objects into a kernel's arguments, checked against the sizes of its parameters."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.ref cimport Py_XINCREF
from libc.string cimport memcpy

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport is_capturing
from cuda.core._base.contexts cimport required_context
from cuda.core._base.keeping cimport array_use
from cuda.core._base.ownership cimport Resource, peek
from cuda.core._base.status cimport check
from cuda.core._objects.exchange.arrays cimport Array, size_in_bytes, use_of, view_for_work
from cuda.core._objects.exchange.dlpack cimport DEVICE_CPU
from cuda.core._objects.memory.buffer cimport Buffer, PointerFacts, describe_pointer
from cuda.core._objects.stream cimport NO_STREAM

import sys


cdef extern from "Python.h":
    int PyFloat_Pack2(double value, char* target, int is_little_endian) except -1
    int PyFloat_Pack4(double value, char* target, int is_little_endian) except -1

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

cdef dict kind_by_type = {}
# Programs can make ctypes types without end, and the table must not keep them all alive.
cdef Py_ssize_t MAX_REMEMBERED_TYPES = 512
# NumPy's real, signed and unsigned scalars of 4 and of 8 bytes, once one has been seen. These types are static.
cdef PyTypeObject* scalars_of_4[3]
cdef PyTypeObject* scalars_of_8[3]


cdef class Parameters:
    """The sizes of a kernel's parameters."""

    def __cinit__(self, str kernel_name, sizes):
        self.kernel_name = kernel_name
        self.count = len(sizes)
        self.sizes = <size_t*>PyMem_Malloc(self.count * sizeof(size_t))
        if self.sizes == NULL:
            raise MemoryError()
        for index, size in enumerate(sizes):
            self.sizes[index] = size
            self.storage_size += padded(size)

    def __dealloc__(self):
        PyMem_Free(self.sizes)


cdef inline size_t padded(size_t size) noexcept:
    return (size + 7) & ~<size_t>7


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
            for index, name in enumerate(("float", "int", "uint")):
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


cdef inline Kind kind_of(value) except *:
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


cdef inline bint fits(long long number, size_t bits) noexcept:
    return -(1LL << (bits - 1)) <= number < (1LL << bits)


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
                "it is in pageable host memory, which this device cannot reach: use device, pinned or managed memory"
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


cdef Resource numpy_use(array):
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef uintptr_t address = <uintptr_t>view.buf
    cdef size_t size = view.len
    PyBuffer_Release(&view)
    return array_use(reachable(address) if size else 0, size, array, True)


cdef Array view_for_launch(array, uintptr_t stream):
    if not hasattr(array, "__dlpack__") and not hasattr(array, "__cuda_array_interface__"):
        raise TypeError(
            f"a {type(array).__name__} cannot be passed to a kernel, which takes numbers, NumPy and ctypes values, "
            "Buffers and arrays"
        )
    return view_for_work(array, stream)


cdef uintptr_t view_address(Array view) except? 0:
    return reachable(view.ptr) if view.place.type == DEVICE_CPU and size_in_bytes(view) else view.ptr


cdef inline bint is_lone_record(array) except -1:
    return array.ndim == 0 and array.dtype.names is not None


cdef object write_argument(value, Slot slot, uintptr_t stream):
    """Return what keeps the address valid, if the argument is one."""
    cdef Kind kind = kind_of(value)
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
    else:
        return write_address(value, kind, slot, stream)


cdef object write_address(value, Kind kind, Slot slot, uintptr_t stream):
    cdef uintptr_t address = 0
    cdef Resource owner = None
    cdef Array view
    if kind == BUFFER:
        owner = peek(<Buffer>value)
        address = memory_address(owner, stream)
    elif kind == NUMPY_ARRAY:
        owner = numpy_use(value)
        address = owner.handle
    elif kind != NULL_POINTER:
        view = value if kind == VIEW else view_for_launch(value, stream)
        owner = use_of(view)
        address = view_address(view)
    if slot.size != sizeof(address):
        wrong_size(value, f"passed as a pointer of {sizeof(address)}", slot)
    memcpy(slot.target, &address, sizeof(address))
    return owner


cdef inline bint write_usual(PyObject* value, char* target, size_t size, Owners* owners) noexcept:
    """Write an argument of the commonest kinds, and say whether it was one."""
    cdef PyTypeObject* cls = Py_TYPE(<object>value)
    cdef PyObject* memory
    cdef long long number
    cdef int overflow
    # In NumPy's ABI, a scalar's value follows the object's header.
    if size == 4 and (cls == scalars_of_4[0] or cls == scalars_of_4[1] or cls == scalars_of_4[2]):
        memcpy(target, value + 1, 4)
        return True
    if cls == <PyTypeObject*>int and (size == 4 or size == 8):
        number = PyLong_AsLongLongAndOverflow(<object>value, &overflow)
        memcpy(target, &number, 8)
        return not overflow and (size == 8 or fits(number, 32))
    if size != 8:
        return False
    if cls == <PyTypeObject*>Buffer:
        with cython.critical_section(<Buffer>value):
            memory = <PyObject*>(<Buffer>value).resource
            keep(owners, memory)
        if memory == <PyObject*>None or not (<Resource>memory).is_reachable:
            owners.count -= 1
            Py_XDECREF(memory)
            return False
        memcpy(target, &(<Resource>memory).handle, 8)
        owners.outlast_launch |= (<Resource>memory).is_kept_by_work
        return True
    if cls == scalars_of_8[0] or cls == scalars_of_8[1] or cls == scalars_of_8[2]:
        memcpy(target, value + 1, 8)
        return True
    return False


cdef inline void keep(Owners* owners, PyObject* owner) noexcept:
    Py_XINCREF(owner)
    owners.items[owners.count] = owner
    owners.count += 1


cdef list as_list(Owners* owners):
    cdef Py_ssize_t index
    return [<object>owners.items[index] for index in range(owners.count)]


cdef int pack(
    Parameters parameters, Arguments arguments, void** slots, char* storage, uintptr_t stream, Owners* owners
) except -1:
    """Write the arguments into `storage`, and point `slots` at them.

    Work on `stream` is made to come after the producers of other libraries' arrays. `owners` receives whatever
    keeps the addresses valid, even if another thread closes a buffer. The caller drops them, after a failure too.
    """
    cdef Py_ssize_t index = 0
    cdef size_t size
    if arguments.count != parameters.count:
        raise TypeError(
            f"kernel {parameters.kernel_name} takes {parameters.count} arguments, but {arguments.count} were given"
        )
    for index in range(arguments.count):
        slots[index] = storage
        size = parameters.sizes[index]
        if not write_usual(arguments.items[index], storage, size, owners):
            try:
                owner = write_argument(<object>arguments.items[index], Slot(storage, size), stream)
            except (TypeError, ValueError, OverflowError, RuntimeError, BufferError) as error:
                error.args = (f"argument {index} of kernel {parameters.kernel_name}: {error}",)
                raise
            if owner is not None:
                keep(owners, <PyObject*>owner)
                owners.outlast_launch = True
        storage += padded(size)
    return 0


cdef size_t natural_size(value) except? 0:
    cdef Kind kind = kind_of(value)
    cdef char unused
    if kind == SIZED_INTEGER or kind == SIZED_VALUE or kind == NUMPY_ARRAY and is_lone_record(value):
        return copy_if_same_size(value, Slot(&unused, 0))
    if kind == SUPPLIER:
        return copy_if_same_size(supplied_bytes(value._kernel_argument()), Slot(&unused, 0))
    return 16 if kind == COMPLEX else 8


cdef Parameters guess_parameters(str kernel_name, Arguments arguments):
    """For a driver that cannot describe a kernel: every argument is taken to be right."""
    cdef Py_ssize_t index
    return Parameters(kernel_name, [natural_size(<object>arguments.items[index]) for index in range(arguments.count)])


cdef class PackedArguments:
    """A graph node's arguments. `packed[i]` is an argument's bytes, and `owners` keeps its addresses valid."""

    def __cinit__(self, Parameters parameters not None, tuple arguments not None):
        self.parameters = parameters
        self.slots = <void**>PyMem_Malloc(2 * parameters.count * sizeof(void*) + parameters.storage_size)
        if self.slots == NULL:
            raise MemoryError()
        cdef Owners owners = Owners(<PyObject**>(self.slots + parameters.count), 0, False)
        cdef char* storage = <char*>(owners.items + parameters.count)
        try:
            pack(parameters, items_of(arguments), self.slots, storage, NO_STREAM, &owners)
            self.owners = as_list(&owners)
        finally:
            drop(&owners)

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def __getitem__(self, Py_ssize_t index):
        if not 0 <= index < self.parameters.count:
            raise IndexError(f"there is no argument {index}")
        return (<char*>self.slots[index])[:self.parameters.sizes[index]]


cdef class ParamHolder:
    """Arguments for a kernel that someone else launches. `ptr` is its `kernelParams`, and lasts as long as this does.

    With no kernel to ask, each argument has its own size, and a Python number has that of a pointer or of doubles.
    """

    cdef PackedArguments packed
    cdef readonly uintptr_t ptr

    def __cinit__(self, kernel_args):
        cdef tuple arguments = tuple(kernel_args)
        self.packed = PackedArguments(guess_parameters("of a ParamHolder", items_of(arguments)), arguments)
        self.ptr = <uintptr_t>self.packed.slots if arguments else 0
