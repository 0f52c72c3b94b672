"""Buffers, and the interface of whatever allocates them."""

cimport cython
from cpython.buffer cimport PyBUF_ANY_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_FillInfo
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport LEGACY_HANDLE, has_just_allocated, is_capturing
from cuda.core._base.checks cimport as_address, as_size, fill_pattern
from cuda.core._base.contexts cimport initialize, stream_context
from cuda.core._base.deferred cimport collect
from cuda.core._base.keeping cimport GraphMemory, keep_if_captured, keep_until_done, root_capture
from cuda.core._base.ownership cimport (
    enter_context,
    handle_or_null,
    hold,
    is_shared,
    lasting,
    leave_context,
    live,
    new_resource,
    peek,
)
from cuda.core._base.status cimport check
from cuda.core._objects.exchange.dlpack cimport (
    CODE_INT,
    DEVICE_CPU,
    DEVICE_CUDA,
    DEVICE_CUDA_HOST,
    DEVICE_CUDA_MANAGED,
    DataType,
    check_export_request,
    export_capsule,
)
from cuda.core._objects.stream cimport Stream, as_stream, consumer_handle, default_stream, follow_for_export

import sys

from cuda.core._base import upward


cdef extern from *:
    """
    #define clear_exporter(view) Py_CLEAR((view)->obj)
    """
    # Cython starts `__getbuffer__` with a reference to None in `view.obj`, which filling the view would leak.
    void clear_exporter(Py_buffer* view)


cdef class MemoryResource:
    """MemoryResource()\n--\n
    Allocates buffers. A subclass defines everything but `is_managed`, and need not call `super().__init__()`.
    """

    def allocate(self, size, *, stream):
        """Return a `Buffer` of `size` bytes that can be used in the order of `stream`.

        Raises `TypeError` unless a subclass defines it.
        """
        raise undefined(self, "allocate")

    def deallocate(self, ptr, size, *, stream):
        """Free the `size` bytes at `ptr`, in the order of `stream`. A buffer calls this when it is released.

        Raises `TypeError` unless a subclass defines it.
        """
        raise undefined(self, "deallocate")

    @property
    def is_device_accessible(self):
        """Whether a GPU can use the memory."""
        raise undefined(self, "is_device_accessible")

    @property
    def is_host_accessible(self):
        """Whether the CPU can use the memory."""
        raise undefined(self, "is_host_accessible")

    @property
    def is_managed(self):
        """Whether it is managed memory, which migrates between the host and the devices."""
        return False

    @property
    def device_id(self):
        """The ordinal of the memory's device, or -1."""
        raise undefined(self, "device_id")


cdef object undefined(resource, str name):
    return TypeError(f"{type(resource).__name__} must define {name}, as every MemoryResource does")


cdef PointerFacts describe_pointer(uintptr_t address) except *:
    cdef unsigned int memory_type = 0, is_managed = 0
    cdef int device_id = -1
    cdef cydriver.CUdeviceptr device_address = 0
    cdef cydriver.CUpointer_attribute[4] attributes = [
        cydriver.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        cydriver.CU_POINTER_ATTRIBUTE_IS_MANAGED,
        cydriver.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        cydriver.CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
    ]
    cdef void** results = [<void*>&memory_type, <void*>&is_managed, <void*>&device_id, <void*>&device_address]
    cdef int status
    initialize()
    with nogil:
        status = cydriver.cuPointerGetAttributes(4, attributes, results, address)
    check(status)
    if memory_type == 0:
        return PointerFacts(-1, True, False, False, address)
    cdef bint is_host_accessible = is_managed or memory_type == cydriver.CU_MEMORYTYPE_HOST
    return PointerFacts(device_id, is_host_accessible, True, is_managed != 0, device_address or address)


cdef Place buffer_place(Buffer buffer) except *:
    if not buffer.is_device_accessible:
        if not buffer.is_host_accessible:
            raise BufferError("the buffer's memory resource says that neither the host nor a device can use it")
        return Place(DEVICE_CPU, 0)
    if not buffer.is_host_accessible:
        return Place(DEVICE_CUDA, buffer.device_id)
    return Place(DEVICE_CUDA_MANAGED if buffer.is_managed else DEVICE_CUDA_HOST, 0)


cdef int release_on(Resource memory, Resource stream) except -1:
    """A default stream is tied to the context that is current now, not to whichever is current at the release."""
    if not memory.is_host_only:
        memory.context = stream_context(stream)
    memory.stream = stream
    return 0


cdef int move_release(Resource memory, Resource stream) except -1:
    """`release_on` for memory that other threads can see. What is replaced is dropped after the lock."""
    cdef Resource context = None if memory.is_host_only or memory.release == NULL else stream_context(stream)
    with cython.critical_section(memory):
        if memory.release != NULL:
            memory.stream, stream = stream, memory.stream
            memory.context, context = context, memory.context
    return 0


cdef int return_to_memory_resource(Resource memory) except -1:
    memory.memory_resource.deallocate(memory.handle, memory.size, stream=hold(Stream, memory.stream))
    return 0


cdef Resource returned_to(mr, uintptr_t address, Resource stream):
    """All but the size and the release of memory that goes back to a resource."""
    cdef bint is_reachable = mr.is_device_accessible
    cdef Resource memory
    if is_reachable:
        stream_context(stream)  # It starts the driver, and says if there is no context.
    if is_reachable and stream.handle > LEGACY_HANDLE and has_just_allocated(stream.handle, address):
        memory = GraphMemory.__new__(GraphMemory)
        (<GraphMemory>memory).allocating_capture = root_capture(stream.handle)
    else:
        memory = GraphMemory.__new__(GraphMemory) if hasattr(mr, "_is_graph_memory") else Resource.__new__(Resource)
    memory.pin(mr)
    memory.memory_resource = mr
    memory.may_block = True
    memory.is_reachable = is_reachable
    memory.is_host_only = not is_reachable
    release_on(memory, stream)
    return memory


cdef Buffer as_buffer(value, str name, bint is_written):
    if isinstance(value, Buffer):
        return value
    if not isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ())):
        raise TypeError(f"{name} must be a Buffer or a NumPy array, not {type(value).__name__}")
    if value.dtype.hasobject:
        raise TypeError(f"{name} holds Python objects, which cannot be copied as bytes")
    if not value.flags.c_contiguous:
        raise ValueError(f"{name} must be contiguous, in C order, but its strides are {value.strides}")
    if is_written and not value.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return Buffer.from_handle(value.__array_interface__["data"][0], value.nbytes, owner=value)


cdef int copy_buffer(dst, src, stream, options) except -1:
    dst, src = as_buffer(dst, "dst", True), as_buffer(src, "src", False)
    cdef Resource target = live(dst), source = live(src), queue = as_stream(stream)
    if target.size != source.size:
        raise ValueError(f"buffer sizes mismatch: src has {source.size} bytes, and dst has {target.size}")
    if options is not None:
        upward.copy_batch(stream, [src], [dst], options=[options])
    elif source.size:
        queue_write(target, source, b"", queue)
    return 0


cdef int queue_write(Resource target, Resource source, bytes pattern, Resource queue) except -1:
    """Copy `source` or, if that is None, repeat `pattern`."""
    cdef cydriver.CUstream stream = <cydriver.CUstream>queue.handle
    cdef size_t width = len(pattern)
    cdef uint32_t value = 0
    cdef bint is_captured
    cdef int status
    memcpy(&value, <const char*>pattern, width)  # CUDA's hosts are all little-endian.
    cdef bint was_entered = enter_context(queue.context)
    try:
        is_captured = is_capturing(queue.handle) and keep_if_captured(queue, [target, source])
        with nogil:
            if width == 0:
                status = cydriver.cuMemcpyAsync(target.handle, source.handle, target.size, stream)
            elif width == 1:
                status = cydriver.cuMemsetD8Async(target.handle, <uint8_t>value, target.size, stream)
            elif width == 2:
                status = cydriver.cuMemsetD16Async(target.handle, <uint16_t>value, target.size // 2, stream)
            else:
                status = cydriver.cuMemsetD32Async(target.handle, value, target.size // 4, stream)
        check(status)
        if not is_captured and (target.is_kept_by_work or source is not None and source.is_kept_by_work):
            keep_until_done(queue, [target, source])
    finally:
        leave_context(was_entered)
    return 0


cdef int order_consumer(Resource memory, consumer) except -1:
    """DLPack's consumer must not touch stream-ordered memory before its allocation is reached."""
    cdef Resource stream, context
    with cython.critical_section(memory):
        stream, context = memory.stream, memory.context
    if stream is None or context is None or consumer == -1:
        return 0
    return follow_for_export(consumer_handle(consumer), stream.handle or 1, context)


cdef object refuse_as_array(value, dtype):
    """NumPy would wrap device memory in an array of one Python object, which is right only if that was asked for."""
    if dtype is None or not dtype.hasobject:
        raise TypeError(f"NumPy cannot read this {type(value).__name__}'s memory: copy it to the host first")
    holder = sys.modules["numpy"].empty((), object)
    holder[()] = value
    return holder


cdef class Buffer(Holder):
    """Bytes that a device, the host or both can use, from `Device.allocate` or a `MemoryResource`.

    Closing it, or dropping it, frees the memory. It supports DLPack and, if the host can use it, the buffer protocol.
    """

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Buffer cannot be made directly: use MemoryResource.allocate() or Buffer.from_handle()")

    @classmethod
    def from_handle(cls, ptr, size, mr=None, owner=None, *, stream=None):
        """Wrap existing memory. With neither `mr` nor `owner`, the caller keeps it alive.

        ptr: the address.
        size: in bytes.
        mr: makes the buffer own the memory, and call `mr.deallocate` to free it.
        owner: an object that the buffer keeps alive, along with that object's memory.
        stream: is passed to `mr.deallocate`. By default, the default stream.

        Raises `ValueError` if `mr` comes with `owner`, or `stream` without `mr`.
        """
        cdef Resource memory
        cdef uintptr_t address = 0 if ptr is None else as_address(ptr, "ptr")
        if mr is None:
            if stream is not None:
                raise ValueError("stream orders the deallocation, so it needs a memory resource (mr)")
            memory = new_resource(0, NULL, None, (owner, lasting(owner)))
            memory.is_kept_by_work = memory.may_block = owner is not None
        elif owner is not None:
            raise ValueError("owner and a memory resource (mr) cannot both be given")
        elif not hasattr(mr, "deallocate"):
            raise TypeError(f"mr must be a MemoryResource, not {type(mr).__name__}")
        else:
            memory = returned_to(mr, address, as_stream(default_stream() if stream is None else stream))
        memory.handle = address
        memory.size = as_size(size, "size")
        # Last, so that a call that fails leaves the memory with the caller.
        if mr is not None:
            memory.release = return_to_memory_resource
        return hold(cls, memory)

    @classmethod
    def from_ipc_descriptor(cls, mr, ipc_descriptor, *, stream):
        """Open another process's buffer.

        mr: its mapped pool, or a `VirtualMemoryResource` for its device.
        ipc_descriptor: the `Buffer.ipc_descriptor` that the other process sent.
        stream: closing the result waits for it. Dropping the result does not, and the memory stays until it is done.

        Raises `RuntimeError` if `mr` is not IPC-enabled, and `TypeError` if it is the wrong kind for the descriptor.
        """
        as_stream(stream)
        return upward.open_buffer(mr, ipc_descriptor, stream)

    def __reduce__(self):
        from cuda.core._base.pickling import pickled

        return pickled("buffer", live(self).memory_resource, self.ipc_descriptor)

    def close(self, stream=None):
        """Close the buffer. The memory is freed once every array and view that was made from it has gone too.

        stream: orders the release, in place of the deallocation stream.
        """
        cdef Resource memory = peek(self)
        if memory is None:
            return
        if stream is not None:
            move_release(memory, as_stream(stream))
        Holder.close(self)
        # Work that has finished may still hold it.
        if is_shared(memory):
            collect()
        memory.may_wait = True

    def set_deallocation_stream(self, stream):
        """Have `stream` order the release. All use of the memory must come before the release on that stream."""
        move_release(live(self), as_stream(stream))

    def copy_to(self, dst=None, *, stream, options=None):
        """Queue a copy of the whole buffer, and return the destination.

        dst: a buffer or a C-contiguous NumPy array of the same size. By default, a new buffer from `memory_resource`.
        stream: where the copy is queued.
        options: hints for the driver.

        Raises as `copy_from` does, and `ValueError` if `dst` is read-only, or is needed as there is no memory resource.
        """
        cdef Resource memory = live(self)
        if dst is None:
            if memory.memory_resource is None:
                raise ValueError("dst must be given, because this buffer has no memory resource to allocate from")
            dst = memory.memory_resource.allocate(memory.size, stream=stream)
        copy_buffer(dst, self, stream, options)
        return dst

    def copy_from(self, src, *, stream, options=None):
        """Queue a copy that overwrites the whole buffer.

        src: a buffer or a C-contiguous NumPy array of the same size in bytes.
        stream: where the copy is queued.
        options: hints for the driver.

        Raises `ValueError` if the sizes differ or the array is not contiguous. With `options`, raises `TypeError` if
        `stream` is the legacy default stream or is being captured.
        """
        copy_buffer(self, src, stream, options)

    def fill(self, value, *, stream):
        """Queue a fill of the whole buffer.

        value: one byte as an int, or a bytes-like pattern of 1, 2 or 4 bytes, such as `numpy.float32(1)`.
        stream: where the fill is queued.

        Raises `OverflowError` for an int outside 0 to 255, and `ValueError` if the pattern has another length or does
        not divide the buffer's size.
        """
        cdef Resource memory = live(self), queue = as_stream(stream)
        cdef bytes pattern = fill_pattern(value)
        if memory.size % len(pattern):
            raise ValueError(
                f"the buffer's size ({memory.size}) must be divisible by the size of value ({len(pattern)})"
            )
        if memory.size:
            queue_write(memory, None, pattern, queue)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Export the memory as one axis of int8, for another library's `from_dlpack`.

        Raises `BufferError` if a copy or another device is asked for.
        """
        cdef Resource memory = live(self)
        cdef Place place = buffer_place(self)
        check_export_request(place, dl_device, copy)
        if place.type == DEVICE_CUDA or stream is not None:
            order_consumer(memory, stream)
        return export_capsule(
            memory, memory.handle, place, DataType(CODE_INT, 8, 1), (memory.size,), (1,), 0, max_version
        )

    def __dlpack_device__(self):
        """Return DLPack's type and number for the device that has the memory."""
        cdef Place place = buffer_place(self)
        return place.type, place.id

    def __getbuffer__(self, Py_buffer* view, int flags):
        clear_exporter(view)
        cdef Resource memory = live(self)
        if not self.is_host_accessible:
            raise BufferError("the host cannot use this buffer's memory: copy it to a pinned buffer first")
        # The view holds the memory, not this object, so it survives `close()`.
        PyBuffer_FillInfo(view, memory, <void*>memory.handle, memory.size, False, flags)
        # This is the request of `numpy.ndarray(buffer=...)`, which releases the view at once.
        if flags == PyBUF_ANY_CONTIGUOUS | PyBUF_WRITABLE:
            with cython.critical_section(self):
                self.lent = memory

    def __array__(self, dtype=None, copy=None):
        """NumPy asks only if the buffer protocol has failed."""
        return refuse_as_array(self, dtype)

    def __releasebuffer__(self, Py_buffer* view):
        """Without this, `numpy.frombuffer` would keep this object in place of the view."""

    @property
    def handle(self):
        """The address, which is 0 once closed."""
        return handle_or_null(self)

    @property
    def size(self):
        """The number of bytes, which is 0 once closed."""
        cdef Resource memory = peek(self)
        return 0 if memory is None else memory.size

    @property
    def memory_resource(self):
        """The resource that the memory goes back to, or None."""
        cdef Resource memory = peek(self)
        return None if memory is None else memory.memory_resource

    @property
    def owner(self):
        """The `owner` given to `from_handle`, or None."""
        cdef Resource memory = peek(self)
        return None if memory is None or memory.memory_resource is not None else memory.owner[0]

    @property
    def ipc_descriptor(self):
        """What another process needs to open the buffer. Raises `RuntimeError` unless its resource is IPC-enabled."""
        cdef Resource memory = live(self)
        with cython.critical_section(self):
            descriptor = self.pool_descriptor
        if descriptor is None:
            descriptor = upward.describe_buffer(self, memory.memory_resource)
            if isinstance(descriptor, upward.PoolBufferDescriptor):  # The other kinds own files.
                with cython.critical_section(self):
                    descriptor = self.pool_descriptor = self.pool_descriptor or descriptor
        return descriptor

    @property
    def is_mapped(self):
        """Whether the memory is another process's. False once closed."""
        cdef Resource memory = peek(self)
        return memory is not None and getattr(memory.owner, "is_mapped", False)

    @property
    def device_id(self):
        """The ordinal of the memory's device, or -1."""
        resource = live(self).memory_resource
        return describe_pointer(self.identity).device_id if resource is None else resource.device_id

    @property
    def is_device_accessible(self):
        """Whether a GPU can use the memory."""
        resource = live(self).memory_resource
        if resource is None:
            return describe_pointer(self.identity).is_device_accessible
        return resource.is_device_accessible

    @property
    def is_host_accessible(self):
        """Whether the CPU can use the memory."""
        resource = live(self).memory_resource
        return describe_pointer(self.identity).is_host_accessible if resource is None else resource.is_host_accessible

    @property
    def is_managed(self):
        """Whether it is managed memory, which migrates between the host and the devices."""
        cdef Resource memory = live(self)
        # A user's resource may hand out managed memory without saying so.
        if getattr(memory.memory_resource, "is_managed", False):
            return True
        return not memory.is_host_only and describe_pointer(self.identity).is_managed

    def __eq__(self, other):
        if not isinstance(other, Buffer):
            return NotImplemented
        cdef Buffer that = other
        return self.identity == that.identity and self.first_size == that.first_size and self.size == that.size

    def __hash__(self):
        return hash((self.identity, self.first_size))

    def __repr__(self):
        return f"<{type(self).__name__} ptr={self.handle:#x} size={self.size}>"
