"""DLPack capsules, in and out. Each deleter runs exactly once."""

cimport cython
from cpython.pycapsule cimport (
    PyCapsule_Destructor,
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdlib cimport calloc, free

from cuda.core._base.process cimport is_finalizing


cdef extern from "Python.h":
    # For a capsule that is being destroyed, which must not gain a reference.
    bint dying_capsule_is "PyCapsule_IsValid"(PyObject* capsule, const char* name)
    void* dying_capsule_pointer "PyCapsule_GetPointer"(PyObject* capsule, const char* name)

# Both forms, and then the shape and the strides, in one allocation.
cdef struct Export:
    VersionedTensor versioned
    ManagedTensor managed
    PyObject* owner


@cython.final
@cython.freelist(16)
cdef class ImportedTensor:
    """A producer's description of an array. Unless it was borrowed, it keeps the memory alive."""

    def __dealloc__(self):
        if self.extra_numbers != NULL:
            free(self.extra_numbers)
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)
        if self.managed != NULL and self.managed.deleter != NULL:
            self.managed.deleter(self.managed)


cdef int copy_layout(ImportedTensor imported) except -1:
    """PyTorch lends the tensor's own shape and strides, which its in-place methods change or free."""
    cdef Tensor* tensor = &imported.tensor
    cdef int64_t* numbers = imported.usual_numbers
    cdef int axis
    if tensor.ndim < 0 or (tensor.ndim and tensor.shape == NULL):
        raise BufferError(f"obj exports a DLPack tensor of {tensor.ndim} axes with no shape")
    if tensor.ndim > USUAL_AXES:
        numbers = imported.extra_numbers = <int64_t*>calloc(tensor.ndim, 2 * sizeof(int64_t))
        if numbers == NULL:
            raise MemoryError()
    for axis in range(tensor.ndim):
        numbers[axis] = tensor.shape[axis]
        if numbers[axis] < 0:
            raise BufferError(f"obj exports a DLPack tensor whose axis {axis} has the extent {numbers[axis]}")
        if tensor.strides != NULL:
            numbers[tensor.ndim + axis] = tensor.strides[axis]
    tensor.shape = numbers
    if tensor.strides != NULL:
        tensor.strides = numbers + tensor.ndim
    return 0


cdef ImportedTensor adopt_versioned(VersionedTensor* versioned):
    cdef ImportedTensor imported = ImportedTensor.__new__(ImportedTensor)
    imported.versioned = versioned
    if versioned.version.major != 1:
        raise BufferError(f"obj exports DLPack {versioned.version.major}, and only DLPack 1 is supported")
    imported.tensor = versioned.tensor
    copy_layout(imported)
    imported.flags = versioned.flags
    return imported


cdef VersionedTensor* take_versioned(capsule) except NULL:
    """The caller must see to the deleter."""
    cdef void* pointer = PyCapsule_GetPointer(capsule, "dltensor_versioned")
    PyCapsule_SetName(capsule, "used_dltensor_versioned")
    return <VersionedTensor*>pointer


cdef ExchangeTable* exchange_table(source) except? NULL:
    """The C functions that PyTorch, for one, offers beside `__dlpack__`, or NULL."""
    # A miss on the instance is quick, while one on a class formats an exception.
    if not hasattr(source, "__dlpack_c_exchange_api__"):
        return NULL
    capsule = getattr(type(source), "__dlpack_c_exchange_api__", None)
    if not PyCapsule_IsValid(capsule, "dlpack_exchange_api"):
        return NULL
    cdef ExchangeTable* table = <ExchangeTable*>PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
    while table != NULL and table.version.major != 1:
        table = table.older_table
    return table


cdef ImportedTensor import_from_table(ExchangeTable* table, source):
    cdef VersionedTensor* versioned = NULL
    table.export_without_ordering(<void*>source, &versioned)
    return adopt_versioned(versioned)


cdef ImportedTensor borrow_from_table(ExchangeTable* table, source):
    """The caller keeps `source` alive, and knows that it is writable."""
    cdef ImportedTensor imported = ImportedTensor.__new__(ImportedTensor)
    table.borrow_without_ordering(<void*>source, &imported.tensor)
    copy_layout(imported)
    return imported


cdef ImportedTensor import_from_method(source, stream):
    cdef ImportedTensor imported
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # The producer is older than DLPack 1.
        capsule = source.__dlpack__(stream=stream)
    if PyCapsule_IsValid(capsule, "dltensor_versioned"):
        return adopt_versioned(take_versioned(capsule))
    if not PyCapsule_IsValid(capsule, "dltensor"):
        raise BufferError(f"obj.__dlpack__() must return an unused DLPack capsule, not {capsule!r}")
    imported = ImportedTensor.__new__(ImportedTensor)
    imported.managed = <ManagedTensor*>PyCapsule_GetPointer(capsule, "dltensor")
    PyCapsule_SetName(capsule, "used_dltensor")
    imported.tensor = imported.managed.tensor
    copy_layout(imported)
    return imported


cdef void delete_export(Export* export) noexcept nogil:
    if not is_finalizing():
        with gil:
            Py_XDECREF(export.owner)
    free(export)


cdef void delete_versioned(VersionedTensor* tensor) noexcept nogil:
    delete_export(<Export*>tensor.manager)


cdef void delete_managed(ManagedTensor* tensor) noexcept nogil:
    delete_export(<Export*>tensor.manager)


cdef void destroy_capsule(PyObject* capsule) noexcept:
    # A consumer renames the capsule, and calls the deleter itself.
    if dying_capsule_is(capsule, "dltensor_versioned"):
        delete_versioned(<VersionedTensor*>dying_capsule_pointer(capsule, "dltensor_versioned"))
    elif dying_capsule_is(capsule, "dltensor"):
        delete_managed(<ManagedTensor*>dying_capsule_pointer(capsule, "dltensor"))


cdef int check_export_request(Place device, dl_device, copy) except -1:
    if copy:
        raise BufferError("copy=True is not supported: the memory is only ever exported in place")
    if dl_device is not None and tuple(dl_device) != (device.type, device.id):
        raise BufferError(f"dl_device is {dl_device}, but the memory stays on {(device.type, device.id)}")
    return 0


cdef object export_capsule(
    owner, uintptr_t address, Place device, DataType dtype, tuple shape, tuple strides, uint64_t flags, max_version
):
    if max_version is not None and (not isinstance(max_version, tuple) or len(max_version) != 2):
        raise BufferError(f"max_version must be a tuple of two integers, not {max_version!r}")
    cdef bint is_versioned = max_version is not None and max_version[0] >= 1
    if flags and not is_versioned:
        what = "read-only" if flags & READ_ONLY_FLAG else "padded"
        raise BufferError(f"the array is {what}, which only DLPack 1 can say: the consumer must pass max_version")
    cdef Py_ssize_t ndim = len(shape), axis
    cdef Export* export = <Export*>calloc(1, sizeof(Export) + 2 * ndim * sizeof(int64_t))
    if export == NULL:
        raise MemoryError()
    cdef int64_t* numbers = <int64_t*>(export + 1)
    if 0 in shape:
        address = 0
    cdef Tensor tensor = Tensor(<void*>address, device, ndim, dtype, numbers, numbers + ndim, 0)
    export.versioned = VersionedTensor(Version(1, MINOR_VERSION), export, delete_versioned, flags, tensor)
    export.managed = ManagedTensor(tensor, export, delete_managed)
    try:
        for axis in range(ndim):
            tensor.shape[axis] = shape[axis]
            tensor.strides[axis] = strides[axis]
        if is_versioned:
            capsule = PyCapsule_New(&export.versioned, "dltensor_versioned", <PyCapsule_Destructor>destroy_capsule)
        else:
            capsule = PyCapsule_New(&export.managed, "dltensor", <PyCapsule_Destructor>destroy_capsule)
    except BaseException:
        free(export)
        raise
    Py_INCREF(owner)
    export.owner = <PyObject*>owner
    return capsule
