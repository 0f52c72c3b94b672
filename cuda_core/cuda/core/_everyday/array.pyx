"""An array that only holds data on a device. Each use of one comes after its last, whatever their streams."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport PER_THREAD_HANDLE, is_capturing
from cuda.core._base.checks cimport integer
from cuda.core._base.contexts cimport context_on, recognized, required_context, stream_context
from cuda.core._base.deferred cimport collect
from cuda.core._base.ownership cimport Resource, enter_context, hold, leave_context, live, new_resource
from cuda.core._base.status cimport check
from cuda.core._base.waiting cimport wait_for_stream
from cuda.core._objects.exchange.arrays cimport Array, is_torch_tensor, origin_of
from cuda.core._objects.exchange.dlpack cimport DEVICE_CPU, DEVICE_CUDA, Place, check_export_request
from cuda.core._objects.exchange.export cimport capsule_of
from cuda.core._objects.exchange.ordering cimport Consumer, can_hold_memory, consumer_for
from cuda.core._objects.exchange.summary cimport summarize
from cuda.core._objects.memory.buffer cimport describe_pointer, order_consumer
from cuda.core._objects.stream cimport Stream, as_stream

import math

import numpy

from cuda.core._base.ownership import ContextScope
from cuda.core._everyday.host_values import as_dtype, converted
from cuda.core._everyday.reordering import copy_into
from cuda.core._everyday.slicing import forward_slices, sliced
from cuda.core._objects.device import Device
from cuda.core._objects.exchange.layout import StridedLayout
from cuda.core._objects.exchange.view import StridedMemoryView
from cuda.core._objects.stream import LEGACY_DEFAULT_STREAM, StreamScope

# Below this, starting threads and locking their chunks gains too little.
cdef size_t STAGED_BYTES = 16 << 20


@cython.final
cdef class Use:
    """Inside `with`, work on `stream` comes after the arrays' latest use, and becomes that."""

    cdef Consumer consumer
    cdef Resource context
    cdef tuple memories
    cdef bint was_entered

    def __cinit__(self, stream, *arrays):
        cdef Resource memory = (<DeviceArray>arrays[0]).memory(), queue
        self.memories = tuple([(<DeviceArray>array).memory() for array in arrays])
        with cython.critical_section(memory):
            queue, self.context = memory.stream, memory.context
        if stream is not None:
            queue = as_stream(stream)
            self.context = stream_context(queue) if queue.handle > PER_THREAD_HANDLE else self.context
        self.consumer = consumer_for(queue)

    def __enter__(self):
        cdef Resource memory
        self.was_entered = enter_context(self.context)
        try:
            for memory in self.memories:
                self.consumer.take(memory)
        except BaseException:
            leave_context(self.was_entered)
            raise
        return hold(Stream, self.consumer.queue)

    def __exit__(self, exc_type, exc_value, traceback):
        try:
            if not self.consumer.is_for_graph():
                self.consumer.finish(False)
        finally:
            leave_context(self.was_entered)


cdef Array with_layout(cls, Resource memory, uintptr_t address, layout, dtype):
    cdef Array array = cls.__new__(cls)
    array.owner, array.ptr, array.known_layout, array.known_dtype = memory, address, layout, dtype
    array.place = Place(DEVICE_CUDA, memory.context.device_id)
    array.follows_work = cls is DeviceArray
    return array


cdef bint is_on_device(source) except -1:
    if isinstance(source, numpy.ndarray):
        return False
    if hasattr(source, "__dlpack_device__"):
        return source.__dlpack_device__()[0] != DEVICE_CPU
    return hasattr(source, "__cuda_array_interface__")


cdef object readable(source):
    """PyTorch gives NumPy no bfloat16 tensor, and none that needs a gradient."""
    return StridedMemoryView.from_dlpack(source) if is_torch_tensor(source) else source


cdef int wait_for_graphs(DeviceArray array, stream) except -1:
    """Nothing tells which stream a graph was launched on."""
    cdef Resource memory = array.memory()
    cdef int status = 0
    if stream is None and memory.is_in_graph and memory.is_claimed():
        with ContextScope(memory.context), nogil:
            status = cydriver.cuCtxSynchronize()
        check(status)
    return 0


cdef int copy_with_host(DeviceArray array, host, bint is_upload, stream) except -1:
    """`host` is a NumPy array of the same shape and dtype. This returns once the copy is done."""
    if not host.size:
        return 0
    wait_for_graphs(array, stream)
    if min(array.known_layout.strides or (0,)) < 0:  # The driver copies only forwards.
        flips = forward_slices(array.known_layout)
        array, host = array[flips], host[flips]
    with Use(stream, array) as queue:
        if is_capturing(live(queue).handle):
            raise RuntimeError("stream is being captured, so it cannot copy between a DeviceArray and the host")
        if not copy_if_large(array, host, is_upload, queue):
            copy_in_one(array, host, is_upload, queue)
    collect()
    return 0


cdef bint copy_if_large(DeviceArray array, host, bint is_upload, Stream queue) except -1:
    if host.nbytes < STAGED_BYTES or not summarize(array).is_contiguous:
        return False
    # The driver reads page-locked memory at the speed of the bus.
    if host.flags.c_contiguous and describe_pointer(address_of(host)).is_device_accessible:
        return False
    from cuda.core._everyday.staging import copy_staged

    queue.sync()
    return copy_staged(array.ptr, host, is_upload, required_context())


cdef int copy_in_one(DeviceArray array, host, bint is_upload, Stream queue) except -1:
    dense = host
    if not host.flags.c_contiguous:
        dense = numpy.empty(host.shape, host.dtype)
        if is_upload:
            copy_into(dense, host)
    cdef cydriver.CUstream handle = <cydriver.CUstream>queue.identity
    cdef uintptr_t address = address_of(dense)
    cdef size_t size = dense.nbytes
    cdef int status
    # The copy would wait too, but Ctrl-C could not interrupt it.
    with nogil:
        status = 0 if is_upload else cydriver.cuStreamQuery(handle)
    if status:
        wait_for_stream(live(queue))
    if summarize(array).is_contiguous:
        with nogil:
            if is_upload:
                status = cydriver.cuMemcpyHtoDAsync(array.ptr, <void*>address, size, handle)
            else:
                status = cydriver.cuMemcpyDtoHAsync(<void*>address, array.ptr, size, handle)
            status = status or cydriver.cuStreamSynchronize(handle)
        check(status)
    else:
        opaque = numpy.dtype((numpy.void, host.itemsize))
        ours = with_layout(StridedMemoryView, array.memory(), array.ptr, array.known_layout, opaque)
        theirs = StridedMemoryView.from_array_interface(dense.view(opaque))
        (ours.copy_from if is_upload else ours.copy_to)(theirs, queue)
    if not is_upload and dense is not host:
        copy_into(host, dense)
    return 0


cdef uintptr_t address_of(host) except? 0:
    """Of a contiguous NumPy array, which the caller keeps."""
    cdef Py_buffer view
    PyObject_GetBuffer(host, &view, PyBUF_SIMPLE)
    cdef uintptr_t address = <uintptr_t>view.buf
    PyBuffer_Release(&view)
    return address


cdef int copy_on_device(DeviceArray array, other, bint is_incoming, stream) except -1:
    cdef bint is_ours = isinstance(other, DeviceArray)
    wait_for_graphs(array, stream)
    if is_ours:
        wait_for_graphs(other, stream)
    with Use(stream, array, *([other] if is_ours else [])) as queue:
        view = (<DeviceArray>other).view() if is_ours else StridedMemoryView.from_any_interface(other, queue)
        # Nothing would make another library wait for the copy.
        (array.view().copy_from if is_incoming else array.view().copy_to)(view, queue, blocking=not is_ours)
    return 0


cdef class DeviceArray(Array):
    """DeviceArray()\n--\n
    Data on a GPU, from `to_device`, `empty` or `zeros`. It does no arithmetic.

    Indexing with integers and slices gives an array that shares its memory, and assigning to an index copies in. Each
    use of an array comes after its last, whatever their streams.
    """

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a DeviceArray cannot be made directly: use to_device(), empty() or zeros()")

    cdef Resource memory(self):
        if self.owner is None:
            raise ValueError("this DeviceArray was not made by to_device(), empty() or zeros()")
        return <Resource>self.owner

    cdef Array view(self):
        return with_layout(StridedMemoryView, self.memory(), self.ptr, self.known_layout, self.known_dtype)

    def __getitem__(self, index):
        offset, layout = sliced(self.known_layout, index)
        address = self.ptr + offset * layout.itemsize
        return with_layout(DeviceArray, self.memory(), address, layout, self.known_dtype)

    def __setitem__(self, index, source):
        self[index].copy_from(source)

    def __len__(self):
        if not self.shape:
            raise TypeError("a DeviceArray with no axes has no length")
        return self.shape[0]

    def __bool__(self):
        raise TypeError("a DeviceArray's truth is on the device: test its to_numpy()")

    def copy_from(self, source, *, stream=None):
        """Overwrite the elements. A copy from the host is done when this returns.

        source: an array of the same shape, or one number. Host data is converted to this array's dtype if it fits. An
            array on a device must have that dtype already.
        stream: where the copy runs. By default, the array's own `stream`.

        Raises `ValueError` or `TypeError` if the shape, the dtype or a value does not fit, and `RuntimeError` for host
        data if `stream` is being captured.
        """
        if is_on_device(source):
            copy_on_device(self, source, True, stream)
        else:
            copy_with_host(self, converted(readable(source), self.known_dtype, self.shape, "source"), True, stream)

    def copy_to(self, target, *, stream=None):
        """Overwrite another array with the elements, and return it. A copy to the host is done when this returns.

        target: a NumPy array or an array on a device, of the same shape and dtype.
        stream: where the copy runs. By default, the array's own `stream`.

        Raises `ValueError` if `target` does not match or is read-only, and `RuntimeError` for a NumPy array if `stream`
        is being captured.
        """
        if is_on_device(target):
            copy_on_device(self, target, False, stream)
            return target
        if not isinstance(target, numpy.ndarray):
            raise TypeError(f"target must be a NumPy array or an array on a device, not {type(target).__name__}")
        if (target.shape, target.dtype) != (self.shape, self.known_dtype):
            raise ValueError(f"target is {target.dtype} of shape {target.shape}, and cannot receive {self!r}")
        if not target.flags.writeable:
            raise ValueError("target is read-only")
        copy_with_host(self, numpy.asarray(target), False, stream)
        return target

    def to_numpy(self, *, stream=None):
        """Wait for the work on the array, and return a copy on the host.

        stream: where the copy runs. By default, the array's own `stream`.

        Raises `RuntimeError` if that stream is being captured.
        """
        return self.copy_to(numpy.empty(self.shape, self.known_dtype), stream=stream)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a DeviceArray is in device memory, which NumPy cannot read: call to_numpy()")

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Export the array, for another library's `from_dlpack`.

        Raises `BufferError` if a copy or another device is asked for.
        """
        check_export_request(self.place, dl_device, copy)
        capsule = capsule_of(self, self, max_version)
        order_consumer(self.memory(), stream)
        return capsule

    def __dlpack_device__(self):
        """Return DLPack's type and number for the device that has the memory."""
        return self.place.type, self.place.id

    @property
    def __cuda_array_interface__(self):
        """Version 3 of the CUDA Array Interface. It is absent for dtypes that NumPy lacks, such as bfloat16."""
        dtype = self.dtype
        if dtype.isbuiltin == 2:  # The interface could call it only so many bytes.
            raise AttributeError(f"the CUDA Array Interface cannot describe {dtype}: use DLPack")
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": dtype.str,
            "descr": dtype.descr,
            "data": (self.ptr if self.size else 0, False),
            "strides": None if summarize(self).is_contiguous else self.strides,
            "stream": self.memory().stream.handle,
        }

    @property
    def shape(self):
        """The extent of each axis."""
        return self.known_layout.shape

    @property
    def strides(self):
        """The step along each axis, in bytes."""
        return tuple([stride * self.known_layout.itemsize for stride in self.known_layout.explicit_strides])

    @property
    def dtype(self):
        """The NumPy dtype."""
        return self.known_dtype

    @property
    def ndim(self):
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self):
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self):
        """The bytes that the elements take."""
        return self.size * self.known_layout.itemsize

    @property
    def device(self):
        """The `Device` that it is on."""
        return Device(self.place.id)

    @property
    def stream(self):
        """The stream that follows all work on it so far, and that it is used on when none is named."""
        return hold(Stream, self.memory().stream)

    def __repr__(self):
        return f"DeviceArray(shape={self.shape}, dtype={self.known_dtype}, device={self.place.id})"

    def __reduce__(self):
        raise TypeError("a DeviceArray belongs to this process: pickle its to_numpy(), or copy it with to_device()")


cdef int wait_for_last_use(Resource memory) except -1:
    with nogil:
        return cydriver.cuStreamSynchronize(<cydriver.CUstream>memory.stream.handle)


cdef DeviceArray allocate(shape, dtype, stream, int device_id):
    cdef Resource queue = None if stream is None else as_stream(stream), memory
    cdef bint is_default = queue is None or queue.handle <= PER_THREAD_HANDLE
    cdef Resource context = context_on(device_id) if is_default else stream_context(queue)
    if queue is None or not can_hold_memory(queue):
        queue = live(LEGACY_DEFAULT_STREAM)
    extents = shape if isinstance(shape, (tuple, list)) else (shape,)
    layout = StridedLayout(extents, None, dtype.itemsize)
    size = integer(math.prod(layout.shape) * dtype.itemsize, "the array's size in bytes")
    context = recognized(context)
    with ContextScope(context):
        memory = live(Device(context.device_id).memory_resource.allocate(size, stream=hold(Stream, queue)))
    if memory.stream is not queue or memory.context is None:
        # The resource's release follows no stream of ours, so this one waits for the work first.
        memory = new_resource(memory.handle, wait_for_last_use, context, memory)
        memory.stream, memory.size, memory.may_block = queue, size, True
    return with_layout(DeviceArray, memory, memory.handle, layout, dtype)


def empty(shape, dtype=float, *, stream=None):
    """Return a `DeviceArray` whose elements are undefined.

    shape: an int, or the extent of each axis.
    dtype: a dtype of numbers, or of records of them.
    stream: orders the allocation, and chooses the device. By default, that is the current device, or else device 0.

    Raises `TypeError` for any other dtype, `ValueError` for a negative extent, and `CUDAOutOfMemoryError` if there is
    no room.
    """
    return allocate(shape, as_dtype(dtype), stream, -1)


def zeros(shape, dtype=float, *, stream=None):
    """Return a `DeviceArray` of zeros. `shape`, `dtype`, `stream` and the errors are as in `empty`."""
    cdef DeviceArray array = allocate(shape, as_dtype(dtype), stream, -1)
    cdef size_t size = array.memory().size
    cdef uintptr_t handle
    cdef int status = 0
    with Use(stream, array) as queue, StreamScope(queue) as scope:
        scope.keep(array.memory())
        handle = scope.handle
        if size:
            with nogil:
                status = cydriver.cuMemsetD8Async(array.ptr, 0, size, <cydriver.CUstream>handle)
    check(status)
    return array


def to_device(source, dtype=None, *, stream=None):
    """Copy data into a new `DeviceArray`, in C order.

    source: a NumPy array, a list, or any library's array.
    dtype: what to convert host data to. By default, the source's. An array on a device cannot be converted.
    stream: orders the copy, and chooses the device. By default, that is the source's, or else as in `empty`.

    Raises as `empty` and `DeviceArray.copy_from` do.
    """
    cdef int device_id = -1
    if is_on_device(source):
        described = source if isinstance(source, DeviceArray) else StridedMemoryView.from_any_interface(source, -1)
        device_id = origin_of(source).device_id
    else:
        source = readable(source)
        source = numpy.asarray(source) if dtype is None else converted(source, as_dtype(dtype), None, "source")
        described = source
    array = allocate(described.shape, as_dtype(described.dtype if dtype is None else dtype), stream, device_id)
    array.copy_from(source, stream=stream)
    return array
