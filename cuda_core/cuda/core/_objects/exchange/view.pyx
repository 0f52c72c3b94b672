"""Views of other libraries' arrays."""

cimport cython

from cuda.core._base.ownership cimport Holder, Resource, live, peek
from cuda.core._objects.exchange.arrays cimport (
    Array,
    as_tuple,
    dtypes,
    exact_place,
    fill_from_any,
    fill_from_cuda_interface,
    fill_from_dlpack,
    fill_from_interface,
    is_torch_tensor,
    layout_of,
    strides_of,
    use_of,
)
from cuda.core._objects.exchange.dlpack cimport DEVICE_CPU, DEVICE_CUDA, DataType, Place, check_export_request
from cuda.core._objects.exchange.export cimport capsule_of, order_export, set_view_class, table_capsule
from cuda.core._objects.memory.buffer cimport Buffer, buffer_place, refuse_as_array

from cuda.core._base import upward
from cuda.core._objects.exchange.layout import StridedLayout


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


cdef inline StridedMemoryView new_view(cls, stream_ptr):
    cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
    view.given_stream = lasting_stream(stream_ptr)
    return view


cdef inline object lasting_stream(stream_ptr):
    return peek(<Holder>stream_ptr) if isinstance(stream_ptr, Holder) else stream_ptr


cdef class StridedMemoryView(Array):
    """StridedMemoryView(obj=None, stream_ptr=None)\n--\n
    The address, shape, strides and dtype of an array, whose memory it keeps alive.

    Make one with a `from_` method. Calling the class is deprecated: it passes `obj` and `stream_ptr` to
    `from_any_interface`.
    """

    __dlpack_c_exchange_api__ = table_capsule()

    def __init__(self, obj=None, stream_ptr=None):
        import warnings

        warnings.warn("StridedMemoryView(...) is deprecated: use from_any_interface()", DeprecationWarning)
        if self.owner is not None:
            raise RuntimeError("a StridedMemoryView cannot be initialized again")
        if obj is not None:
            self.given_stream = lasting_stream(stream_ptr)
            fill_from_any(self, obj, stream_ptr)

    @classmethod
    def from_dlpack(cls, obj, stream_ptr=None):
        """View `obj`, which has `__dlpack__`. `stream_ptr` is as in `from_any_interface`.

        Raises `AttributeError` if it has no such method, and otherwise as `from_any_interface` does.
        """
        cdef StridedMemoryView view = new_view(cls, stream_ptr)
        fill_from_dlpack(view, obj, stream_ptr)
        return view

    @classmethod
    def from_cuda_array_interface(cls, obj, stream_ptr=None):
        """View `obj`, which has `__cuda_array_interface__`. `stream_ptr` is as in `from_any_interface`.

        Raises `AttributeError` if it has no such interface, and `BufferError` if that has a mask.
        """
        cdef StridedMemoryView view = new_view(cls, stream_ptr)
        if is_torch_tensor(obj):
            fill_from_dlpack(view, obj, stream_ptr)
        else:
            fill_from_cuda_interface(view, obj, obj.__cuda_array_interface__, stream_ptr)
        return view

    @classmethod
    def from_array_interface(cls, obj):
        """View `obj`: host memory that has NumPy's `__array_interface__`, or a PyTorch tensor.

        Raises `AttributeError` if it has no such interface, and `BufferError` if that has a mask.
        """
        cdef StridedMemoryView view = StridedMemoryView.__new__(cls)
        if is_torch_tensor(obj):
            fill_from_dlpack(view, obj, -1)
        else:
            fill_from_interface(view, obj, obj.__array_interface__)
            view.place = Place(DEVICE_CPU, 0)
        return view

    @classmethod
    def from_any_interface(cls, obj, stream_ptr=None):
        """View any library's array.

        obj: has `__dlpack__`, or else `__cuda_array_interface__`.
        stream_ptr: the stream on which the caller will use device memory, or its address. It is made to wait for the
            producer's work. With -1, nothing waits.

        Raises `BufferError` if `obj` cannot be viewed, or is device memory and `stream_ptr` is None.
        """
        cdef StridedMemoryView view = new_view(cls, stream_ptr)
        fill_from_any(view, obj, stream_ptr)
        return view

    @classmethod
    def from_buffer(cls, buffer, shape, strides=None, *, itemsize=None, dtype=None, is_readonly=False):
        """View a `Buffer` as an array. Nothing is made to wait.

        buffer: the memory.
        shape: the extent of each axis.
        strides: the step along each axis, in elements. By default, dense in C order.
        itemsize: the bytes in an element. By default, those of `dtype`.
        dtype: the type of an element.
        is_readonly: forbids writing through the view.

        Raises `ValueError` if the elements do not fit in the buffer, or if `itemsize` and `dtype` disagree or are both
        missing.
        """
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
        """View the same memory with another `layout`, or with another `dtype` of the layout's itemsize.

        Raises `ValueError` if the layout reaches outside the memory, or the itemsizes differ.
        """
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
        view.is_from_interface, view.interface_stream = self.is_from_interface, self.interface_stream
        view.given_stream = self.given_stream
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

        Give either `options`, a `TensorMapDescriptorOptions`, or its fields: `box_dim`, `element_strides`, `data_type`,
        `interleave`, `swizzle`, `l2_promotion` and `oob_fill`.

        Raises `TypeError` for both or neither, `ValueError` if the hardware cannot take the array's address, strides or
        tile, and `CUDAError` below compute capability 9.0.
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
        """Copy another view's elements into this one.

        other: a view of the same shape and dtype, with any strides.
        stream: where the copy is queued. It may be None if no device can use either view.
        allocator: supplies scratch memory if the views overlap. By default, the current device's memory resource.
        blocking: whether to wait for `stream`. By default, the call waits unless both views are of device memory.

        Raises `ValueError` if the shapes or dtypes differ, or the destination is read-only.
        """
        upward.copy_view(self, other, stream, allocator, blocking)

    def copy_to(self, other, stream=None, allocator=None, blocking=None):
        """Copy this view's elements into `other`. `stream`, `allocator` and `blocking` are as in `copy_from`."""
        upward.copy_view(other, self, stream, allocator, blocking)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Export the array, for another library's `from_dlpack`.

        Raises `BufferError` if a copy or another device is asked for.
        """
        cdef Place place = exact_place(self)
        check_export_request(place, dl_device, copy)
        capsule = capsule_of(self, self, max_version)
        if place.type == DEVICE_CUDA or place.type != DEVICE_CPU and stream is not None:
            order_export(self, stream)
        return capsule

    def __array__(self, dtype=None, copy=None):
        if self._is_on_device or self.owner is None or dtype is not None and dtype.hasobject:
            return refuse_as_array(self, dtype)
        array = upward.host_array(self)
        array = array if self.dtype is None else array.view(self.dtype)
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self):
        """Return DLPack's type and number for the device that has the memory."""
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
        return layout_of(self)

    @property
    def shape(self):
        """The extent of each axis."""
        if self.imported is not None:
            return as_tuple(self.imported.tensor.shape, self.imported.tensor.ndim)
        return layout_of(self).shape if self.given_shape is None else self.given_shape

    @property
    def strides(self):
        """The step along each axis, in elements. None means dense, in C order."""
        return layout_of(self).strides if self.imported is None else strides_of(&self.imported.tensor)

    @property
    def size(self):
        """The number of elements."""
        cdef unsigned long long size = 1
        cdef int axis
        if self.imported is None:
            return StridedLayout(self.shape, None, 1).volume if self.known_layout is None else self.known_layout.volume
        for axis in range(self.imported.tensor.ndim):
            size *= self.imported.tensor.shape[axis]
        return size

    @property
    def dtype(self):
        """The NumPy dtype, or None if only an itemsize was given. bfloat16 and the float8 types need ml_dtypes."""
        if self.imported is None:
            return self.known_dtype
        cdef DataType dtype = self.imported.tensor.dtype
        with cython.critical_section(self):
            if self.known_dtype is None:
                self.known_dtype = dtypes().from_dlpack(dtype.code, dtype.bits, dtype.lanes)
            return self.known_dtype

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


set_view_class(StridedMemoryView)
