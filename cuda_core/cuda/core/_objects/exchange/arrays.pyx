"""Reads other libraries' arrays, for a view or for a launch."""

cimport cython
from cpython.object cimport Py_TPFLAGS_HEAPTYPE, Py_TYPE, PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t

from cuda.core._base.captures cimport LEGACY_HANDLE, meets_capture
from cuda.core._base.checks cimport as_address
from cuda.core._base.contexts cimport context_on, current_context
from cuda.core._base.keeping cimport array_use
from cuda.core._base.ownership cimport lasting, live
from cuda.core._objects.exchange.dlpack cimport (
    CODE_COMPLEX,
    DEVICE_CPU,
    DEVICE_CUDA,
    DEVICE_CUDA_HOST,
    DEVICE_CUDA_MANAGED,
    ExchangeTable,
    PADDED_FLAG,
    READ_ONLY_FLAG,
    Tensor,
    borrow_from_table,
    exchange_table,
    import_from_method,
    import_from_table,
    is_packed,
)
from cuda.core._objects.memory.buffer cimport Buffer, describe_pointer
from cuda.core._objects.stream cimport NO_STREAM, as_stream, create_stream, follow_producer

import sys

from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.ownership import ContextScope
from cuda.core._objects.exchange.layout import StridedLayout

cdef object torch_storage = None
cdef object cupy_current_stream = None
# Threads that race may each add the module.
cdef list imported_dtypes = []


cdef class Array:
    """What is known of an array. It is the base of `StridedMemoryView`."""


cdef Library common_library(source) noexcept:
    cdef PyObject* cls = <PyObject*>Py_TYPE(source)
    if cls == torch_tensor_type or cls == torch_parameter_type:
        return TORCH
    return CUPY if cls == cupy_array_type else UNCOMMON


cdef object dtypes():
    """It imports NumPy, which a view needs only when asked for its dtype."""
    if not imported_dtypes:
        import cuda.core._objects.exchange.dtypes as module

        imported_dtypes.append(module)
    return imported_dtypes[0]


cdef object consumer_stream(stream_ptr):
    """The stream as both protocols number it: -1 for no ordering, and 1, never 0, for the legacy stream."""
    if stream_ptr is None:
        raise BufferError("stream_ptr=None is ambiguous for device memory: pass a stream, or -1 for no ordering")
    if type(stream_ptr) is Consumer:
        return (<Consumer>stream_ptr).stream
    if type(stream_ptr) is not int and hasattr(stream_ptr, "__cuda_stream__"):
        return as_stream(stream_ptr).handle or 1
    return -1 if stream_ptr == -1 else as_address(stream_ptr, "stream_ptr") or 1


cdef int order_after(uintptr_t producer, stream_ptr, int device_id) except -1:
    if type(stream_ptr) is Consumer:
        return (<Consumer>stream_ptr).follow(producer, device_id)
    consumer = consumer_stream(stream_ptr)
    if consumer == -1 or consumer == producer:
        return 0
    return follow_producer(consumer, producer, context_on(device_id))


cdef bint is_jax_array(source) except -1:
    return type(source).__module__.startswith("jax")


cdef ImportedTensor import_unordered(source):
    # JAX takes -1 for a stream's address. With None, it waits on the host.
    return import_from_method(source, None if is_jax_array(source) else -1)


cdef ImportedTensor import_in_order(source, stream_ptr, int device_id):
    """For a producer whose stream only its `__dlpack__` knows."""
    consumer = consumer_stream(stream_ptr)
    if consumer == -1:
        return import_unordered(source)
    is_for_graph = type(stream_ptr) is Consumer and (<Consumer>stream_ptr).is_for_graph()
    if not is_for_graph or consumer != NO_STREAM and isinstance(source, (Buffer, Array)):
        return import_from_method(source, consumer)
    # It would make the graph wait for work outside it. So it orders a stream of ours, which the graph follows.
    cdef Resource context = context_on(device_id), relay
    with ContextScope(context), RelaxedCapture():
        if meets_capture(LEGACY_HANDLE):  # That may be the producer's stream.
            return import_unordered(source)
        relay = live(create_stream(context, None))
        imported = import_from_method(source, relay.handle)
        follow_producer(consumer, relay.handle, context)
        return imported


cdef bint is_torch_tensor(source) except -1:
    """Its CUDA Array Interface names no stream, and ignores a pending conjugation, so only DLPack will do."""
    if not Py_TYPE(source).tp_flags & Py_TPFLAGS_HEAPTYPE:  # This spares NumPy's arrays a lookup.
        return False
    return hasattr(source, "is_conj") and hasattr(source, "__dlpack__")


cdef int refuse_pending(source) except -1:
    """PyTorch negates and conjugates lazily, and exports the memory as it is."""
    if source.is_neg():
        raise BufferError("the tensor's negation is pending, so its memory has other values: call resolve_neg()")
    if source.is_conj():
        raise BufferError("the tensor's conjugation is pending, so its memory has other values: call resolve_conj()")
    return 0


cdef bint is_class(cls, str module, str name) except -1:
    """If so, the class is kept for good, as it is then known by its address."""
    if cls is not getattr(sys.modules.get(module), name, None):
        return False
    Py_INCREF(cls)
    return True


cdef bint is_cupy_array(cls) except -1:
    """Before version 13, CuPy cannot say which stream is current on a given device, so only DLPack will do."""
    version = getattr(sys.modules.get("cupy"), "__version__", None)
    return version is not None and int(version.partition(".")[0]) >= 13 and is_class(cls, "cupy", "ndarray")


cdef ImportedTensor import_quickly(source, stream_ptr):
    """None where `__dlpack__` has to decide."""
    global torch_is_neg, torch_parameter_type, torch_storage, torch_table, torch_tensor_type
    cdef ExchangeTable* table = torch_table
    cdef ImportedTensor imported
    cdef void* producer = NULL
    if <PyObject*>Py_TYPE(source) == torch_tensor_type and table != NULL:
        imported = borrow_from_table(table, source)
        if imported.tensor.dtype.code == CODE_COMPLEX or torch_is_neg(source):
            refuse_pending(source)
    else:
        if is_torch_tensor(source):
            refuse_pending(source)
        table = exchange_table(source)
        # The table of a view cannot name that view's streams.
        if table == NULL or isinstance(source, Array):
            return None
        if torch_table == NULL and table.borrow_without_ordering != NULL and is_class(type(source), "torch", "Tensor"):
            torch_is_neg, torch_storage = type(source).is_neg, type(source).untyped_storage
            torch_table, torch_tensor_type = table, <PyObject*>Py_TYPE(source)
        elif torch_parameter_type == NULL and torch_table != NULL and is_class(type(source), "torch.nn", "Parameter"):
            torch_parameter_type = <PyObject*>Py_TYPE(source)
        imported = import_from_table(table, source)
    cdef Place place = imported.tensor.device
    if place.type == DEVICE_CUDA or (place.type == DEVICE_CUDA_MANAGED and stream_ptr is not None):
        if type(stream_ptr) is Consumer or consumer_stream(stream_ptr) != -1:
            table.current_stream(place.type, place.id, &producer)
            order_after(<uintptr_t>producer or 1, stream_ptr, place.id)
    return imported


cdef uintptr_t cupy_stream(int device_id) except 0:
    global cupy_current_stream
    if cupy_current_stream is None:
        cupy_current_stream = sys.modules["cupy"].cuda.get_current_stream
    return cupy_current_stream(device_id).ptr or 1


cdef uintptr_t library_stream(Library library, int device_id) except 0:
    cdef void* stream = NULL
    if library == CUPY:
        return cupy_stream(device_id)
    torch_table.current_stream(DEVICE_CUDA, device_id, &stream)
    return <uintptr_t>stream or 1


cdef int fill_from_cupy(Array view, source, stream_ptr) except -1:
    """Its public attributes say what its `__dlpack__` does, in half the time."""
    consumer = consumer_stream(stream_ptr)
    memory = source.data
    view.ptr = memory.ptr
    view.place = Place(DEVICE_CUDA, memory.device_id)
    view.may_be_managed = True
    view.given_shape = source.shape
    view.given_byte_strides = source.strides
    view.known_dtype = source.dtype
    view.owner = memory
    view.exporting_obj = source
    if consumer != -1:
        order_after(cupy_stream(view.place.id), stream_ptr, view.place.id)
    return 0


cdef Place exact_place(Array view) except *:
    if view.may_be_managed and view.ptr and describe_pointer(view.ptr).is_managed:
        return Place(DEVICE_CUDA_MANAGED, view.place.id)
    return view.place


cdef int fill_from_dlpack(Array view, source, stream_ptr) except -1:
    global cupy_array_type
    if <PyObject*>Py_TYPE(source) == cupy_array_type and stream_ptr is not None:
        return fill_from_cupy(view, source, stream_ptr)
    cdef ImportedTensor imported = import_quickly(source, stream_ptr)
    cdef int device_type
    if imported is None:
        device_type, device_id = source.__dlpack_device__()
        if cupy_array_type == NULL and device_type != DEVICE_CPU and is_cupy_array(type(source)):
            cupy_array_type = <PyObject*>Py_TYPE(source)
            return fill_from_dlpack(view, source, stream_ptr)
        # NumPy can hold managed memory, but takes no stream.
        has_streams = device_type == DEVICE_CUDA or (
            device_type == DEVICE_CUDA_MANAGED and stream_ptr is not None and not hasattr(source, "__array_interface__")
        )
        if has_streams:
            imported = import_in_order(source, stream_ptr, device_id)
        else:
            imported = import_from_method(source, None)
    fill_from_tensor(view, imported)
    view.storage = torch_storage(source) if common_library(source) == TORCH else lasting(source)
    view.exporting_obj = source
    return 0


cdef int fill_from_tensor(Array view, ImportedTensor imported) except -1:
    view.place = imported.tensor.device
    if view.place.type not in (DEVICE_CPU, DEVICE_CUDA, DEVICE_CUDA_HOST, DEVICE_CUDA_MANAGED):
        raise BufferError(f"obj is on a device of DLPack type {view.place.type}, which is neither a CPU nor CUDA")
    view.ptr = <uintptr_t>imported.tensor.data + imported.tensor.byte_offset
    view.readonly = imported.flags & READ_ONLY_FLAG != 0
    view.owner = view.imported = imported
    return 0


cdef int fill_from_interface(Array view, source, interface) except -1:
    """The part that NumPy's array interface and CUDA's have in common."""
    if interface.get("mask") is not None:
        raise BufferError("obj has a mask, which a view cannot describe")
    if not isinstance(interface.get("data"), (tuple, list)):
        raise BufferError("the array interface of obj must give 'data' as (address, is_readonly)")
    address, view.readonly = interface["data"]
    view.ptr = as_address(address or 0, "the address in obj's array interface")
    view.known_dtype = dtypes().from_interface(interface)
    view.known_layout = StridedLayout(interface["shape"], interface.get("strides"), view.known_dtype.itemsize, True)
    # The interface itself may be what owns the memory, as for a NumPy scalar.
    view.owner = source, interface
    view.is_from_interface = True
    view.storage = lasting(source)
    view.exporting_obj = source
    return 0


cdef int fill_from_cuda_interface(Array view, source, interface, stream_ptr) except -1:
    cdef Resource context
    consumer_stream(stream_ptr)  # This refuses None.
    fill_from_interface(view, source, interface)
    view.place = Place(DEVICE_CUDA, describe_pointer(view.ptr).device_id)
    if view.place.id < 0:  # An empty array has no address.
        context = current_context()
        view.place.id = 0 if context is None else context.device_id
    producer = interface.get("stream")
    if producer is not None:
        view.interface_stream = as_address(producer, "the stream in obj's array interface") or 1
        order_after(view.interface_stream, stream_ptr, view.place.id)
    return 0


cdef int fill_from_any(Array view, source, stream_ptr) except -1:
    cdef PyObject* cls = <PyObject*>Py_TYPE(source)
    if cls != torch_tensor_type and cls != cupy_array_type and not hasattr(source, "__dlpack__"):
        interface = getattr(source, "__cuda_array_interface__", None)
        if interface is None:
            raise BufferError(f"obj ({type(source).__name__}) has no __dlpack__ or __cuda_array_interface__")
        return fill_from_cuda_interface(view, source, interface, stream_ptr)
    try:
        return fill_from_dlpack(view, source, stream_ptr)
    except BufferError:
        # DLPack cannot describe records, for one.
        interface = getattr(source, "__cuda_array_interface__", None)
        if interface is None or is_torch_tensor(source):
            raise
    return fill_from_cuda_interface(view, source, interface, stream_ptr)


cdef Array view_for_work(source, Consumer consumer):
    """The consumer's work comes after the producer's."""
    cdef Array view = Array.__new__(Array)
    fill_from_any(view, source, consumer)
    return view


cdef Origin origin_of(source) except *:
    """The device of another library's array, and that library's current stream there."""
    cdef ExchangeTable* table = torch_table if common_library(source) == TORCH else NULL
    cdef void* stream = NULL
    cdef Tensor tensor
    cdef int device_type, device_id
    if table != NULL:
        table.borrow_without_ordering(<void*>source, &tensor)
        device_type, device_id = tensor.device.type, tensor.device.id
    elif <PyObject*>Py_TYPE(source) == cupy_array_type:
        device_id = source.data.device_id
        return Origin(device_id, cupy_stream(device_id))
    elif hasattr(source, "__dlpack_device__"):
        device_type, device_id = source.__dlpack_device__()
        table = exchange_table(source)
    else:
        interface = source.__cuda_array_interface__
        return Origin(describe_pointer(interface["data"][0] or 0).device_id, interface.get("stream") or 0)
    if device_type != DEVICE_CUDA and device_type != DEVICE_CUDA_MANAGED:
        return Origin(-1, 0)
    if table != NULL:
        table.current_stream(device_type, device_id, &stream)
        return Origin(device_id, <uintptr_t>stream or 1)
    if is_torch_tensor(source):
        return Origin(device_id, sys.modules["torch"].cuda.current_stream(device_id).cuda_stream or 1)
    return Origin(device_id, cupy_stream(device_id) if is_cupy_array(type(source)) else 0)


cdef size_t size_in_bytes(Array view) except? 1:
    cdef size_t size
    cdef int axis
    if view.imported is not None:
        size = view.imported.tensor.dtype.bits * view.imported.tensor.dtype.lanes
        if view.imported.flags & PADDED_FLAG:
            size = (size + 7) // 8 * 8
        for axis in range(view.imported.tensor.ndim):
            size *= view.imported.tensor.shape[axis]
        return (size + 7) // 8
    size = view.known_layout.itemsize if view.given_shape is None else view.known_dtype.itemsize
    for extent in view.known_layout.shape if view.given_shape is None else view.given_shape:
        size *= <size_t>extent
    return size


cdef Resource use_of_storage(storage, keeper):
    return array_use(<uintptr_t><PyObject*>storage, storage.nbytes(), keeper, False)


cdef Resource use_of_block(block, keeper):
    return array_use(<uintptr_t><PyObject*>block, block.size, keeper, type(block).__name__ != "PooledMemory")


cdef Resource use_of_common(source):
    """What work keeps for an array that has a `common_library`, and no view."""
    if common_library(source) == CUPY:
        memory = source.data
        return use_of_block(memory.mem, (memory, source))
    storage = torch_storage(source)
    return use_of_storage(storage, (storage, source))


cdef Resource new_use(Array view):
    """A small slice keeps all the memory that it was cut from, so that is what counts, where it is known."""
    source = view.exporting_obj
    if isinstance(view.owner, Resource) or isinstance(source, Buffer) and not view.is_from_interface:
        memory = <Resource>(view.owner if isinstance(view.owner, Resource) else view.storage)
        return array_use(memory.handle, memory.size, memory, False)
    keeper = view.owner, view.storage, source
    if <PyObject*>Py_TYPE(source) == torch_tensor_type or is_torch_tensor(source) and view.storage is not source:
        return use_of_storage(view.storage, keeper)
    if view.given_shape is not None:
        return use_of_block(view.owner.mem, keeper)
    # Like PyTorch and CuPy's own pool, JAX frees an array with no lock that the program could hold, and with no wait.
    return array_use(view.ptr, size_in_bytes(view), keeper, not is_jax_array(source))


cdef Resource use_of(Array view):
    """What work on the view keeps."""
    cdef Resource use
    with cython.critical_section(view):
        use = view.known_use
    if use is None and view.owner is not None:
        use = new_use(view)
        with cython.critical_section(view):
            view.known_use = use
    return use


cdef tuple as_tuple(int64_t* numbers, int count):
    cdef tuple result = PyTuple_New(count)
    cdef int index
    for index in range(count):
        number = <object>numbers[index]
        Py_INCREF(number)
        PyTuple_SET_ITEM(result, index, number)
    return result


cdef tuple strides_of(Tensor* tensor):
    return as_tuple(tensor.strides, tensor.ndim) if tensor.strides != NULL else None


cdef object layout_of(Array view):
    with cython.critical_section(view):
        if view.known_layout is None:
            view.known_layout = read_layout(view)
        return view.known_layout


cdef object read_layout(Array view):
    if view.given_shape is not None:
        return StridedLayout(view.given_shape, view.given_byte_strides, view.known_dtype.itemsize, True)
    if view.imported is None:
        raise ValueError("this StridedMemoryView is empty")
    cdef Tensor* tensor = &view.imported.tensor
    if is_packed(view.imported):
        raise BufferError(f"the elements are packed in {tensor.dtype.bits} bits each, so they have no layout in bytes")
    itemsize = (tensor.dtype.bits * tensor.dtype.lanes + 7) // 8
    return StridedLayout(as_tuple(tensor.shape, tensor.ndim), strides_of(tensor), itemsize)
