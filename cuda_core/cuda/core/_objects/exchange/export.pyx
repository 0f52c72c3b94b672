"""Hands views out through DLPack: as capsules, and through its table of C functions."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, uint64_t, uintptr_t

from cuda.core._base.captures cimport LEGACY_HANDLE, meets_capture
from cuda.core._base.contexts cimport context_on
from cuda.core._base.ownership cimport Resource, may_vanish, new_resource
from cuda.core._objects.exchange.arrays cimport (
    as_tuple,
    dtypes,
    exact_place,
    fill_from_tensor,
    layout_of,
    strides_of,
    view_for_work,
)
from cuda.core._objects.exchange.dlpack cimport (
    DEVICE_CPU,
    MINOR_VERSION,
    PADDED_FLAG,
    READ_ONLY_FLAG,
    DataType,
    ExchangeTable,
    ReportError,
    Tensor,
    Version,
    VersionedTensor,
    adopt_versioned,
    export_capsule,
    take_versioned,
)
from cuda.core._objects.exchange.ordering cimport consumer_for
from cuda.core._objects.memory.buffer cimport order_consumer
from cuda.core._objects.stream cimport as_stream, consumer_handle, follow_for_export

from cuda.core._base.ownership import ContextScope
from cuda.core._objects.exchange.layout import StridedLayout

cdef ExchangeTable table
cdef object view_class = None


cdef object capsule_of(Array view, owner, max_version):
    cdef DataType dtype = DataType(0, 0, 1)
    cdef uint64_t flags = READ_ONLY_FLAG if view.readonly else 0
    cdef Tensor* tensor
    if view.imported is not None:
        tensor = &view.imported.tensor
        dtype = tensor.dtype
        if dtype.bits % 8:
            flags |= view.imported.flags & PADDED_FLAG
        # Only the strides are wanted, so any itemsize will do.
        layout = StridedLayout(as_tuple(tensor.shape, tensor.ndim), strides_of(tensor), 1)
    elif view.known_dtype is None:
        raise BufferError("a view with no dtype cannot be exported: give from_buffer() a dtype")
    else:
        dtype.code, dtype.bits = dtypes().to_dlpack(view.known_dtype)
        layout = layout_of(view)
    return export_capsule(
        owner, view.ptr, exact_place(view), dtype, layout.shape, layout.explicit_strides, flags, max_version
    )


cdef int follow(uintptr_t consumer, uintptr_t producer, Array view) except -1:
    cdef Resource context = context_on(view.place.id)
    with ContextScope(context):
        if producer == LEGACY_HANDLE and meets_capture(producer):  # Any use of it would spoil the capture.
            return 0
    return follow_for_export(consumer, producer, context)


cdef int follow_given_stream(uintptr_t consumer, Array view) except -1:
    """A bare address is never followed, as its stream may have been destroyed since."""
    cdef Resource stream
    given = view.given_stream
    if isinstance(given, Resource) or hasattr(given, "__cuda_stream__"):
        stream = given if isinstance(given, Resource) else as_stream(given)
        if stream.context is not None:
            follow_for_export(consumer, stream.handle, stream.context)
        elif not may_vanish(stream):
            follow(consumer, stream.handle or LEGACY_HANDLE, view)
    elif given is not None and int(given) in (0, LEGACY_HANDLE):
        follow(consumer, LEGACY_HANDLE, view)
    return 0


cdef int follow_source(uintptr_t consumer, Array view) except -1:
    """Order the consumer as the viewed object itself would."""
    source = view.exporting_obj
    if isinstance(view.owner, Resource):
        order_consumer(view.owner, consumer)
    elif view.is_from_interface:
        if view.interface_stream:
            follow(consumer, view.interface_stream, view)
    elif isinstance(view.storage, Resource):  # Of a buffer, which may have been closed.
        order_consumer(view.storage, consumer)
    elif isinstance(source, Array):
        order_export(source, consumer)
    elif source is not None:
        try:
            with ContextScope(context_on(view.place.id)):
                view_for_work(source, consumer_for(new_resource(consumer, NULL, None, None)))
        except BufferError:  # The wrapper of one capsule cannot export twice, and has no stream.
            pass
    return 0


cdef int order_export(Array view, stream) except -1:
    if stream == -1:
        return 0
    cdef uintptr_t consumer = consumer_handle(stream)
    follow_source(consumer, view)
    return follow_given_stream(consumer, view)


cdef int export_view(void* source, VersionedTensor** result) except -1:
    result[0] = take_versioned(capsule_of(<Array?><object>source, <object>source, (1, MINOR_VERSION)))
    return 0


cdef int lend_view(void* source, Tensor* result) except -1:
    cdef Array view = <Array?><object>source
    if view.lent_capsule is None:
        capsule = capsule_of(view, None, (1, MINOR_VERSION))
        with cython.critical_section(view):
            if view.lent_capsule is None:
                view.lent_capsule = capsule
    cdef VersionedTensor* lent = <VersionedTensor*>PyCapsule_GetPointer(view.lent_capsule, "dltensor_versioned")
    if lent.flags:
        raise BufferError("a bare DLTensor cannot say that the view is read-only or padded: take a managed tensor")
    result[0] = lent.tensor
    return 0


cdef int import_view(VersionedTensor* tensor, void** result) except -1:
    imported = adopt_versioned(tensor)
    cdef Array view = view_class.__new__(view_class)
    fill_from_tensor(view, imported)
    view.given_stream = LEGACY_HANDLE
    Py_INCREF(view)
    result[0] = <void*>view
    return 0


cdef int work_stream(int32_t device_type, int32_t device_id, void** result) except -1:
    """cuda.core has no current stream, so the table's work goes on the default one."""
    result[0] = NULL
    return 0


cdef VersionedTensor* allocate_like(Tensor* prototype) except NULL:
    from cuda.core._objects.exchange.allocation import allocate

    if prototype.ndim < 0 or (prototype.ndim and prototype.shape == NULL):
        raise ValueError(f"the prototype has {prototype.ndim} axes and no shape")
    layout = StridedLayout(as_tuple(prototype.shape, prototype.ndim), None, 1)
    size = (layout.volume * prototype.dtype.bits * prototype.dtype.lanes + 7) // 8
    with ContextScope(None if prototype.device.type == DEVICE_CPU else context_on(prototype.device.id)):
        owner, address = allocate(prototype.device.type, prototype.device.id, size or 1)
    capsule = export_capsule(
        owner, address, prototype.device, prototype.dtype, layout.shape, layout.explicit_strides, 0, (1, MINOR_VERSION)
    )
    return take_versioned(capsule)


cdef int allocate_tensor(
    Tensor* prototype, VersionedTensor** result, void* context, ReportError report
) noexcept with gil:
    result[0] = NULL
    try:
        result[0] = allocate_like(prototype)
        return 0
    except BaseException as error:
        # The caller knows only Python's own classes.
        kind = [cls.__name__ for cls in type(error).__mro__ if cls.__module__ == "builtins"][0].encode()
        message = str(error).encode(errors="replace")
    # Outside the handler, as the callback may set a Python exception.
    report(context, kind, message)
    return -1


cdef object table_capsule():
    global table
    table = ExchangeTable(
        Version(1, MINOR_VERSION), NULL, allocate_tensor, export_view, import_view, lend_view, work_stream
    )
    return PyCapsule_New(&table, "dlpack_exchange_api", NULL)


cdef void set_view_class(cls) noexcept:
    global view_class
    view_class = cls
