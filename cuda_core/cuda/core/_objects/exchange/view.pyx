"""Views of other libraries' arrays."""

cimport cython
from cpython.object cimport Py_TYPE, PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t

from cuda.core._base.captures cimport LEGACY_HANDLE, is_capturing, meets_capture
from cuda.core._base.checks cimport as_address
from cuda.core._base.contexts cimport current_context, primary_context
from cuda.core._base.keeping cimport array_use
from cuda.core._base.ownership cimport lasting, live
from cuda.core._objects.exchange.dlpack cimport (
    CODE_COMPLEX,
    DEVICE_CPU,
    DEVICE_CUDA,
    DEVICE_CUDA_HOST,
    DEVICE_CUDA_MANAGED,
    DataType,
    ExchangeTable,
    Tensor,
    borrow_from_table,
    check_export_request,
    exchange_table,
    export_capsule,
    import_from_method,
    import_from_table,
)
from cuda.core._objects.memory.buffer cimport Buffer, buffer_place, describe_pointer
from cuda.core._objects.stream cimport NO_STREAM, as_stream, create_stream, follow_producer

import sys

from cuda.core._base import upward
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.ownership import ContextScope
from cuda.core._objects.exchange.layout import StridedLayout

# The two commonest arrays have routes of their own, once one has been seen.
cdef PyObject* cupy_array_type = NULL
cdef PyObject* torch_tensor_type = NULL
cdef ExchangeTable* torch_table = NULL
# Threads that race may each add the module.
cdef list imported_dtypes = []


@cython.final
cdef class GraphConsumer:
    """The `stream_ptr` of work that goes into a graph: a stream that is being captured, or `NO_STREAM`."""

    cdef uintptr_t stream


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
    if type(stream_ptr) is GraphConsumer:
        return (<GraphConsumer>stream_ptr).stream
    if type(stream_ptr) is not int and hasattr(stream_ptr, "__cuda_stream__"):
        return as_stream(stream_ptr).handle or 1
    return -1 if stream_ptr == -1 else as_address(stream_ptr, "stream_ptr") or 1


cdef Resource context_on(int device_id):
    cdef Resource context = current_context()
    return context if context is not None and context.device_id == device_id else primary_context(device_id)


cdef int order_after(uintptr_t producer, consumer, int device_id) except -1:
    if consumer == -1 or consumer == producer:
        return 0
    return follow_producer(consumer, producer, context_on(device_id))


cdef ImportedTensor import_unordered(source):
    # JAX takes -1 for a stream's address. With None, it waits on the host.
    return import_from_method(source, None if type(source).__module__.startswith("jax") else -1)


cdef ImportedTensor import_in_order(source, stream_ptr, int device_id):
    """For a producer whose stream only its `__dlpack__` knows."""
    consumer = consumer_stream(stream_ptr)
    if consumer == -1:
        return import_unordered(source)
    if type(stream_ptr) is not GraphConsumer or consumer != NO_STREAM and isinstance(source, Buffer):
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
    return hasattr(source, "is_conj") and hasattr(source, "__dlpack__")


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
    global torch_table, torch_tensor_type
    cdef ExchangeTable* table = torch_table
    cdef ImportedTensor imported
    cdef void* producer = NULL
    if <PyObject*>Py_TYPE(source) == torch_tensor_type and table != NULL:
        imported = borrow_from_table(table, source)
    else:
        table = exchange_table(source)
        if table == NULL:
            return None
        if torch_table == NULL and table.borrow_without_ordering != NULL and is_class(type(source), "torch", "Tensor"):
            torch_table, torch_tensor_type = table, <PyObject*>Py_TYPE(source)
        imported = import_from_table(table, source)
    cdef Place place = imported.tensor.device
    # PyTorch conjugates lazily, and only its `__dlpack__` refuses a tensor whose memory is not yet conjugated.
    if imported.tensor.dtype.code == CODE_COMPLEX and is_torch_tensor(source) and source.is_conj():
        return None
    if place.type == DEVICE_CUDA or (place.type == DEVICE_CUDA_MANAGED and stream_ptr is not None):
        consumer = consumer_stream(stream_ptr)
        if consumer != -1:
            table.current_stream(place.type, place.id, &producer)
            order_after(<uintptr_t>producer or 1, consumer, place.id)
    return imported


cdef int fill_from_cupy(StridedMemoryView view, source, stream_ptr) except -1:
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
        order_after(sys.modules["cupy"].cuda.get_current_stream(view.place.id).ptr or 1, consumer, view.place.id)
    return 0


cdef Place exact_place(StridedMemoryView view) except *:
    if view.may_be_managed and view.ptr and describe_pointer(view.ptr).is_managed:
        return Place(DEVICE_CUDA_MANAGED, view.place.id)
    return view.place


cdef int fill_from_dlpack(StridedMemoryView view, source, stream_ptr) except -1:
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
    view.place = imported.tensor.device
    if view.place.type not in (DEVICE_CPU, DEVICE_CUDA, DEVICE_CUDA_HOST, DEVICE_CUDA_MANAGED):
        raise BufferError(f"obj is on a device of DLPack type {view.place.type}, which is neither a CPU nor CUDA")
    view.ptr = <uintptr_t>imported.tensor.data + imported.tensor.byte_offset
    view.readonly = imported.is_readonly
    view.owner = view.imported = imported
    view.storage = source.untyped_storage() if <PyObject*>Py_TYPE(source) == torch_tensor_type else lasting(source)
    view.exporting_obj = source
    return 0


cdef int fill_from_interface(StridedMemoryView view, source, interface) except -1:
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
    view.storage = lasting(source)
    view.exporting_obj = source
    return 0


cdef int fill_from_cuda_interface(StridedMemoryView view, source, interface, stream_ptr) except -1:
    cdef Resource context
    consumer = consumer_stream(stream_ptr)
    fill_from_interface(view, source, interface)
    view.place = Place(DEVICE_CUDA, describe_pointer(view.ptr).device_id)
    if view.place.id < 0:  # An empty array has no address.
        context = current_context()
        view.place.id = 0 if context is None else context.device_id
    producer = interface.get("stream")
    if producer is not None:
        order_after(as_address(producer, "the stream in obj's array interface") or 1, consumer, view.place.id)
    return 0


cdef int fill_from_any(StridedMemoryView view, source, stream_ptr) except -1:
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


cdef StridedMemoryView view_for_work(source, uintptr_t stream):
    """Work on `stream`, which may be `NO_STREAM`, comes after the producer's."""
    cdef StridedMemoryView view = StridedMemoryView.__new__(StridedMemoryView)
    cdef GraphConsumer for_graph = None
    if stream == NO_STREAM or is_capturing(stream):
        for_graph = GraphConsumer.__new__(GraphConsumer)
        for_graph.stream = stream
    fill_from_any(view, source, <object>stream if for_graph is None else for_graph)
    return view


cdef size_t size_in_bytes(StridedMemoryView view) except? 1:
    cdef size_t size
    cdef int axis
    if view.imported is not None:
        size = view.imported.tensor.dtype.bits * view.imported.tensor.dtype.lanes // 8
        for axis in range(view.imported.tensor.ndim):
            size *= view.imported.tensor.shape[axis]
        return size
    size = view.known_layout.itemsize if view.given_shape is None else view.known_dtype.itemsize
    for extent in view.shape:
        size *= <size_t>extent
    return size


cdef Resource use_of(StridedMemoryView view):
    """What work on the view keeps."""
    cdef Resource use
    with cython.critical_section(view):
        use = view.known_use
    if use is None and view.owner is not None:
        keeper = view.owner if isinstance(view.owner, Resource) else (view.owner, view.storage, view.exporting_obj)
        use = array_use(view.ptr, size_in_bytes(view), keeper)
        with cython.critical_section(view):
            view.known_use = use
    return use


cdef int set_layout(StridedMemoryView view, layout, dtype, lowest_byte, end_byte) except -1:
    """The layout must stay between two offsets from `view.ptr`."""
    if dtype is not None and dtype.itemsize != layout.itemsize:
        raise ValueError(f"the itemsize of dtype ({dtype.itemsize}) does not match the layout's ({layout.itemsize})")
    low, end = byte_bounds(layout)
    if low < lowest_byte:
        raise ValueError(f"the layout has a negative offset: it starts {lowest_byte - low} bytes before the memory")
    if end > end_byte:
        raise ValueError(f"the memory is too small: the layout needs {end} bytes, and there are {end_byte}")
    view.known_layout = layout
    view.known_dtype = dtype
    return 0


cdef tuple byte_bounds(layout):
    low, high = layout.offset_bounds
    return low * layout.itemsize, (high + 1) * layout.itemsize


cdef object as_dtype(dtype):
    dtype = None if dtype is None else dtypes().numpy.dtype(dtype)
    if dtype is not None and dtype.hasobject:
        raise TypeError(f"dtype must describe plain bytes, but {dtype} holds Python objects")
    return dtype


cdef tuple as_tuple(int64_t* numbers, int count):
    cdef tuple result = PyTuple_New(count)
    cdef int index
    for index in range(count):
        number = <object>numbers[index]
        Py_INCREF(number)
        PyTuple_SET_ITEM(result, index, number)
    return result


cdef tuple strides_of(Tensor* tensor):
    return as_tuple(tensor.strides, tensor.ndim) if tensor.strides != NULL and tensor.ndim else None


cdef object layout_of(StridedMemoryView view):
    if view.given_shape is not None:
        return StridedLayout(view.given_shape, view.given_byte_strides or None, view.known_dtype.itemsize, True)
    if view.imported is None:
        raise ValueError("this StridedMemoryView is empty")
    cdef Tensor* tensor = &view.imported.tensor
    itemsize = (tensor.dtype.bits * tensor.dtype.lanes + 7) // 8
    return StridedLayout(as_tuple(tensor.shape, tensor.ndim), strides_of(tensor), itemsize)


cdef class StridedMemoryView:
    """The address, shape, strides and dtype of an array, whose memory it keeps alive.

    `stream_ptr` is the stream on which the caller will use device memory: it is made to wait for the producer's work.
    With -1, nothing waits.
    """

    def __init__(self, obj=None, stream_ptr=None):
        import warnings

        warnings.warn("StridedMemoryView(...) is deprecated: use from_any_interface()", DeprecationWarning)
        if self.owner is not None:
            raise RuntimeError("a StridedMemoryView cannot be initialized again")
        if obj is not None:
            fill_from_any(self, obj, stream_ptr)

    @classmethod
    def from_dlpack(cls, obj, stream_ptr=None):
        """View an object that has `__dlpack__`."""
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        fill_from_dlpack(view, obj, stream_ptr)
        return view

    @classmethod
    def from_cuda_array_interface(cls, obj, stream_ptr=None):
        """View an object that has `__cuda_array_interface__`."""
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        if is_torch_tensor(obj):
            fill_from_dlpack(view, obj, stream_ptr)
        else:
            fill_from_cuda_interface(view, obj, obj.__cuda_array_interface__, stream_ptr)
        return view

    @classmethod
    def from_array_interface(cls, obj):
        """View host memory that has NumPy's `__array_interface__`."""
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        fill_from_interface(view, obj, obj.__array_interface__)
        view.place = Place(DEVICE_CPU, 0)
        return view

    @classmethod
    def from_any_interface(cls, obj, stream_ptr=None):
        """View an object through DLPack, or else through the CUDA Array Interface."""
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        fill_from_any(view, obj, stream_ptr)
        return view

    @classmethod
    def from_buffer(cls, buffer, shape, strides=None, *, itemsize=None, dtype=None, is_readonly=False):
        """View a `Buffer` as an array. `strides` count elements. Nothing is made to wait."""
        if not isinstance(buffer, Buffer):
            raise TypeError(f"buffer must be a Buffer, not {type(buffer).__name__}")
        if itemsize is None and dtype is None:
            raise ValueError("either itemsize or dtype must be given")
        cdef Resource memory = live(buffer)
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        dtype = as_dtype(dtype)
        layout = StridedLayout(shape, strides, dtype.itemsize if itemsize is None else itemsize)
        set_layout(view, layout, dtype, 0, memory.size)
        view.ptr = memory.handle
        view.place = buffer_place(buffer)
        view.readonly = is_readonly
        view.owner = memory
        view.exporting_obj = buffer
        return view

    def view(self, layout=None, dtype=None):
        """View the same memory with another layout, or with another dtype of the layout's itemsize."""
        if layout is None and dtype is None:
            return self
        if layout is not None and not isinstance(layout, StridedLayout):
            raise TypeError(f"layout must be the _layout of a view, not {type(layout).__name__}")
        cdef StridedMemoryView view = StridedMemoryView.__new__(type(self))
        own_dtype = as_dtype(self.dtype)
        low, end = (0, (<Resource>self.owner).size) if isinstance(self.owner, Resource) else byte_bounds(self._layout)
        set_layout(view, layout or self._layout, own_dtype if dtype is None else as_dtype(dtype), low, end)
        view.ptr = self.ptr
        view.place = exact_place(self)
        view.readonly = self.readonly
        view.owner = self.owner
        view.storage = self.storage
        view.exporting_obj = self.exporting_obj
        return view

    def as_tensor_map(
        self,
        box_dim=None,
        *,
        options=None,
        element_strides=None,
        data_type=None,
        interleave=None,
        swizzle=None,
        l2_promotion=None,
        oob_fill=None,
    ):
        """Describe the array to the tensor memory accelerator, which copies it in tiles of shape `box_dim`.

        Give either `options`, a `TensorMapDescriptorOptions`, or its fields.
        """
        return upward.TensorMapDescriptor._from_tiled(
            self,
            box_dim,
            options=options,
            element_strides=element_strides,
            data_type=data_type,
            interleave=interleave,
            swizzle=swizzle,
            l2_promotion=l2_promotion,
            oob_fill=oob_fill,
        )

    def copy_from(self, other, stream, allocator=None, blocking=None):
        """Copy the elements of `other`, a view of the same shape and dtype, into this one.

        `allocator` supplies scratch memory if two device views overlap. Unless `blocking` says otherwise, the call
        waits for `stream` when either view is of host memory.
        """
        upward.copy_view(self, other, stream, allocator, blocking)

    def copy_to(self, other, stream=None, allocator=None, blocking=None):
        """Copy this view's elements into `other`. See `copy_from`."""
        upward.copy_view(other, self, stream, allocator, blocking)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        cdef DataType dtype = DataType(0, 0, 1)
        cdef Place place = exact_place(self)
        check_export_request(place, dl_device, copy)
        if self.imported is not None:
            dtype = self.imported.tensor.dtype
        elif self.known_dtype is None:
            raise BufferError("a view with no dtype cannot be exported: give from_buffer() a dtype")
        else:
            dtype.code, dtype.bits = dtypes().to_dlpack(self.known_dtype)
        layout = self._layout
        return export_capsule(
            self, self.ptr, place, dtype, layout.shape, layout.explicit_strides, self.readonly, max_version
        )

    def __dlpack_device__(self):
        cdef Place place = exact_place(self)
        return place.type, place.id

    @property
    def device_id(self):
        """The device's ordinal, or -1 for ordinary host memory."""
        if isinstance(self.owner, Resource) and (<Resource>self.owner).memory_resource is not None:
            return (<Resource>self.owner).memory_resource.device_id
        return self.place.id if self.place.type > DEVICE_CPU else -1

    @property
    def is_device_accessible(self):
        """Whether the producer says that a GPU can use the memory."""
        return self.place.type > DEVICE_CPU

    @property
    def _use(self):
        return use_of(self)

    @property
    def _is_on_device(self):
        return exact_place(self).type == DEVICE_CUDA

    @property
    def _layout(self):
        with cython.critical_section(self):
            if self.known_layout is None:
                self.known_layout = layout_of(self)
            return self.known_layout

    @property
    def shape(self):
        """The extent of each axis."""
        if self.imported is not None:
            return as_tuple(self.imported.tensor.shape, self.imported.tensor.ndim)
        return self._layout.shape if self.given_shape is None else self.given_shape

    @property
    def strides(self):
        """The step along each axis, in elements. None means dense, in C order."""
        return self._layout.strides if self.imported is None else strides_of(&self.imported.tensor)

    @property
    def size(self):
        """The number of elements."""
        return self._layout.volume

    @property
    def dtype(self):
        """The NumPy dtype, or None if only an itemsize was given. bfloat16 and the float8 types need ml_dtypes."""
        if self.imported is None:
            return self.known_dtype
        cdef DataType dtype = self.imported.tensor.dtype
        return dtypes().from_dlpack(dtype.code, dtype.bits, dtype.lanes)

    def __repr__(self):
        if self.owner is None:
            return "StridedMemoryView()"
        try:
            dtype = self.dtype
        except NotImplementedError:
            dtype = "unknown"
        return (
            f"StridedMemoryView(ptr={self.ptr:#x}, shape={self.shape}, strides={self.strides}, dtype={dtype}, "
            f"device_id={self.device_id}, readonly={self.readonly}, exporting_obj={type(self.exporting_obj).__name__})"
        )
