"""Lays a launch's arguments out for the driver, checked against the kernel's parameters."""

cimport cython
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.ref cimport Py_XINCREF
from libc.float cimport FLT_MAX
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from cuda.core._base.keeping cimport passed_use
from cuda.core._objects.exchange.arrays cimport (
    UNCOMMON,
    Array,
    Library,
    Summary,
    common_library,
    library_stream,
    use_of_common,
)
from cuda.core._objects.exchange.ordering cimport consumer_for
from cuda.core._objects.exchange.summary cimport Glance, glance, summarize
from cuda.core._objects.launch cimport values
from cuda.core._objects.launch.declared cimport (
    NUMBER,
    POINTER,
    UNKNOWN,
    declare,
    is_plain_match,
    write_lenient,
    write_strict,
)
from cuda.core._objects.launch.numbers cimport FLOAT
from cuda.core._objects.launch.values cimport Slot, fits, kind_of, natural_size, write_argument
from cuda.core._objects.memory.buffer cimport Buffer


cdef class Parameters:
    """The sizes of a kernel's parameters and, given a `Signature` that agrees with those, their types.

    Unless it `is_strict`, numbers are converted by type, and whatever has the right size is still accepted.
    """

    def __cinit__(self, str kernel_name, sizes, signature=None, bint is_strict=False):
        self.kernel_name = kernel_name
        self.count = len(sizes)
        self.declared = <Declared*>PyMem_Calloc(self.count, sizeof(Declared))
        if self.declared == NULL:
            raise MemoryError()
        is_typed = signature is not None and len(signature.parameters) == self.count
        # This keeps the objects that `declared` borrows.
        self.signature = signature if is_typed else None
        self.is_strict = is_strict and is_typed
        for index, size in enumerate(sizes):
            self.declared[index].size = size
            self.storage_size += padded(size)
            if is_typed:
                declare(&self.declared[index], signature.parameters[index])

    def __dealloc__(self):
        PyMem_Free(self.declared)


cdef inline size_t padded(size_t size) noexcept:
    return (size + 7) & ~<size_t>7


cdef inline bint write_usual(PyObject* value, char* target, Declared* declared, Owners* owners) noexcept:
    """Write an argument of the commonest kinds, and say whether it was one."""
    cdef PyTypeObject* cls = Py_TYPE(<object>value)
    cdef size_t size = declared.size
    cdef PyTypeObject** scalars = &values.scalars_of_4[0] if size == 4 else &values.scalars_of_8[0]
    cdef bint is_any = declared.form == UNKNOWN, is_scalar = declared.form == NUMBER and declared.lanes == 1
    cdef PyObject* memory
    cdef long long number
    cdef double real
    cdef int overflow
    if size != 4 and size != 8:
        return False
    if cls == <PyTypeObject*>Buffer and size == 8 and (is_any or declared.form == POINTER):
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
    if (
        (cls == scalars[0] or cls == scalars[1] or cls == scalars[2])
        if is_any
        else is_scalar and declared.code <= FLOAT and cls == scalars[declared.code]
    ):
        # In NumPy's ABI, a scalar's value follows the object's header.
        if size == 4:
            memcpy(target, value + 1, 4)
        else:
            memcpy(target, value + 1, 8)
        return True
    if cls == <PyTypeObject*>int:
        number = PyLong_AsLongLongAndOverflow(<object>value, &overflow)
        memcpy(target, &number, 8)
        if is_any:
            return not overflow and (size == 8 or fits(number, 32))
        return not overflow and declared.lowest <= number <= declared.highest
    if cls == <PyTypeObject*>float and (is_any or is_scalar and declared.code == FLOAT):
        real = PyFloat_AS_DOUBLE(<object>value)
        if size == 8:
            (<double*>target)[0] = real
        elif -FLT_MAX <= real <= FLT_MAX:
            (<float*>target)[0] = <float>real
        else:
            return False
        return True
    return False


cdef inline void keep(Owners* owners, PyObject* owner) noexcept:
    Py_XINCREF(owner)
    owners.items[owners.count] = owner
    owners.count += 1


cdef list as_list(Owners* owners):
    cdef Py_ssize_t index
    return [<object>owners.items[index] for index in range(owners.count)]


cdef bint write_common(
    Parameters parameters, Py_ssize_t index, PyObject* value, char* target, Consumer consumer, Owners* owners
) except -1:
    """Write an array of the commonest kinds if it is plainly right, and say whether it was."""
    cdef Declared* declared = &parameters.declared[index]
    cdef Library library = common_library(<object>value)
    cdef Glance seen
    if library == UNCOMMON:
        return isinstance(<object>value, Array) and write_own(<Array>value, declared, target, consumer, owners)
    if owners.passed_count == MAX_PASSED or not glance(<object>value, library, &seen):
        return False
    if not is_plain_match(&seen.array, seen.address, declared) or seen.device_id != consumer.device_id():
        return False
    if not consumer.followed_libraries & library:
        consumer.follow(library_stream(library, seen.device_id), seen.device_id)
        consumer.followed_libraries |= library
    memcpy(target, &seen.address, sizeof(uintptr_t))
    owners.passed[owners.passed_count] = Passed(value, seen.address)
    owners.passed_count += 1
    return True


cdef bint write_own(Array array, Declared* declared, char* target, Consumer consumer, Owners* owners) except -1:
    """A device array on its own stream needs no more than a `Buffer` does."""
    if not array.follows_work or not (<Resource>array.owner).is_freed_on(consumer.queue):
        return False
    cdef Summary summary = summarize(array)
    if not is_plain_match(&summary, array.ptr, declared):
        return False
    consumer.take(<Resource>array.owner)
    memcpy(target, &array.ptr, sizeof(uintptr_t))
    keep(owners, <PyObject*>array.owner)
    return True


cdef int own_passed(Owners* owners) except -1:
    cdef Passed passed
    for passed in owners.passed[:owners.passed_count]:
        use = passed_use(use_of_common(<object>passed.array), passed)
        keep(owners, <PyObject*>use)
        owners.outlast_launch = True
    owners.passed_count = 0
    return 0


cdef object write_unusual(Parameters parameters, Py_ssize_t index, value, char* target, Consumer consumer):
    """Return what keeps the address valid, if the argument is one."""
    cdef Declared* declared = &parameters.declared[index]
    cdef Slot slot = Slot(target, declared.size)
    cdef list objections = None
    try:
        if declared.form == UNKNOWN:
            return write_argument(value, kind_of(value), slot, consumer)
        if parameters.is_strict:
            return write_strict(value, declared, slot, consumer)
        objections = None if declared.has_warned else []
        owner = write_lenient(value, declared, slot, consumer, objections)
    except (TypeError, ValueError, OverflowError, RuntimeError, BufferError) as error:
        if parameters.is_strict:
            error.args = (sentence(parameters, index, error),)
        else:
            error.args = (f"argument {index} of kernel {parameters.kernel_name}: {error}",)
        raise
    if objections:
        import warnings

        warnings.warn(sentence(parameters, index, objections[0]), RuntimeWarning, stacklevel=1)
        declared.has_warned = True
    return owner


cdef str sentence(Parameters parameters, Py_ssize_t index, objection):
    signature = parameters.signature
    return f"argument {index} of {signature.text} is {signature.parameters[index].text}, but {objection}"


cdef Consumer pack(
    Parameters parameters, Arguments arguments, void** slots, char* storage, Resource queue, Owners* owners
):
    """Write the arguments into `storage`, and point `slots` at them.

    Work on `queue`, which is None for a graph's node, is made to come after the arrays' producers. If the result is not
    None, `finish` it after the launch. `owners` receives whatever keeps the addresses valid, even if another thread
    closes a buffer. The caller drops them, after a failure too.
    """
    cdef Py_ssize_t index = 0
    cdef Consumer consumer = None
    if arguments.count != parameters.count:
        name = parameters.signature.text if parameters.is_strict else parameters.kernel_name
        raise TypeError(f"kernel {name} takes {parameters.count} arguments, but {arguments.count} were given")
    for index in range(arguments.count):
        slots[index] = storage
        if not write_usual(arguments.items[index], storage, &parameters.declared[index], owners):
            if consumer is None:
                consumer = consumer_for(queue)
                consumer.known_device = owners.device_id
                consumer.followed_libraries = owners.followed_libraries
            if queue is not None and write_common(parameters, index, arguments.items[index], storage, consumer, owners):
                storage += sizeof(uintptr_t)
                continue
            owner = write_unusual(parameters, index, <object>arguments.items[index], storage, consumer)
            if owner is not None:
                keep(owners, <PyObject*>owner)
                owners.outlast_launch = True
        storage += padded(parameters.declared[index].size)
    return consumer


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
        cdef Owners owners
        start(&owners, <PyObject**>(self.slots + parameters.count))
        cdef char* storage = <char*>(owners.items + parameters.count)
        try:
            pack(parameters, items_of(arguments), self.slots, storage, None, &owners)
            self.owners = as_list(&owners)
        finally:
            drop(&owners)

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def __getitem__(self, Py_ssize_t index):
        if not 0 <= index < self.parameters.count:
            raise IndexError(f"there is no argument {index}")
        return (<char*>self.slots[index])[:self.parameters.declared[index].size]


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
