"""Stream-ordered memory pools."""

from libc.stdint cimport UINT64_MAX, uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport is_capturing
from cuda.core._base.checks cimport as_address, as_size
from cuda.core._base.deferred cimport collect, collect_if_overdue
from cuda.core._base.ownership cimport (
    Holder,
    Resource,
    enter_context,
    handle_or_null,
    hold,
    leave_context,
    new_resource,
    peek,
    typed_handle,
)
from cuda.core._base.status cimport check
from cuda.core._objects.memory.buffer cimport Buffer, MemoryResource, release_on
from cuda.core._objects.stream cimport as_stream

from cuda.core._base import upward
from cuda.core._base.captures import RelaxedCapture
from cuda.core._objects.device import Device


cdef int destroy_pool(Resource pool) except -1:
    with nogil:
        return cydriver.cuMemPoolDestroy(<cydriver.CUmemoryPool>pool.handle)


cdef int free_in_order(Resource memory) except -1:
    cdef cydriver.CUstream stream = <cydriver.CUstream>memory.stream.handle
    with nogil:
        return cydriver.cuMemFreeAsync(memory.handle, stream)


cdef uintptr_t allocate_in_order(Resource pool, size_t size, uintptr_t stream) except 0:
    cdef cydriver.CUmemoryPool handle = <cydriver.CUmemoryPool>pool.handle
    cdef cydriver.CUdeviceptr address = 0
    cdef int status
    collect_if_overdue()
    with nogil:
        status = cydriver.cuMemAllocFromPoolAsync(&address, size, handle, <cydriver.CUstream>stream)
    if status == cydriver.CUDA_ERROR_OUT_OF_MEMORY and reclaim():
        with nogil:
            status = cydriver.cuMemAllocFromPoolAsync(&address, size, handle, <cydriver.CUstream>stream)
    check(status)
    return address


cdef bint reclaim() except -1:
    from cuda.core._base import out_of_memory

    return out_of_memory.reclaim()


cdef class MemoryPool(MemoryResource):
    """What the device, pinned and managed resources share. A pool lives until its last buffer is released."""

    cdef Holder pool
    cdef dict known  # The attributes of the pool, once they have been asked for.
    cdef type buffer_type
    cdef readonly bint is_handle_owned
    """Whether this resource created or mapped the pool, and so destroys it."""
    cdef readonly bint is_ipc_enabled
    """Whether other processes can open the pool's buffers."""
    cdef readonly bint is_mapped
    """Whether the pool is another process's. Such a pool opens buffers, and cannot allocate."""
    cdef public object _uuid

    def __cinit__(self):
        self.pool, self.known = Holder.__new__(Holder), {}

    def _adopt(self, handle, bint is_owned, bint is_ipc_enabled=False, type buffer_type=None):
        self.pool = hold(Holder, new_resource(as_address(handle, "handle"), NULL, None, None))
        if is_owned:
            self.pool.resource.release = destroy_pool
        self.is_handle_owned = is_owned
        self.is_ipc_enabled = is_ipc_enabled
        self.buffer_type = buffer_type or Buffer

    cdef Resource live_pool(self):
        cdef Resource pool = peek(self.pool)
        if pool is None:
            raise RuntimeError(f"this {type(self).__name__} has been closed")
        return pool

    def _live_handle(self):
        return self.live_pool().handle

    def allocate(self, size, *, stream):
        """Return a buffer of `size` bytes that can be used in the order of `stream`, and is freed in that order.

        Raises `CUDAOutOfMemoryError` if there is no room, `RuntimeError` if `stream` is being captured, and `TypeError`
        if the pool is another process's.
        """
        cdef Resource pool = self.live_pool(), queue = as_stream(stream)
        cdef Resource memory = new_resource(0, NULL, None, pool)
        if self.is_mapped:
            raise TypeError("a mapped pool belongs to another process, and cannot allocate: it only opens buffers")
        memory.size = as_size(size, "size")
        memory.memory_resource = self
        memory.is_reachable = True
        release_on(memory, queue)
        if memory.size == 0:
            return hold(self.buffer_type, memory)
        cdef bint was_entered = enter_context(memory.context)
        try:
            if is_capturing(queue.handle):
                raise RuntimeError("stream is being captured into a graph, which cannot hold a pool's allocations")
            memory.handle = allocate_in_order(pool, memory.size, queue.handle)
            memory.release = free_in_order
        finally:
            leave_context(was_entered)
        return hold(self.buffer_type, memory)

    def deallocate(self, ptr, size, *, stream):
        """Free the `size` bytes at `ptr`, which no `Buffer` owns, in the order of `stream`, even after `close()`."""
        cdef Resource memory = new_resource(as_address(ptr, "ptr"), NULL, None, None)
        release_on(memory, as_stream(stream))
        cdef bint was_entered = enter_context(memory.context)
        cdef int status = free_in_order(memory)
        leave_context(was_entered)
        check(status)

    def trim(self, min_bytes_to_keep=0):
        """Give unused memory back to the system, down to `min_bytes_to_keep`."""
        cdef Resource pool = self.live_pool()
        cdef size_t size = as_size(min_bytes_to_keep, "min_bytes_to_keep")
        cdef int status = 0
        collect()
        with RelaxedCapture(), nogil:
            status = cydriver.cuMemPoolTrimTo(<cydriver.CUmemoryPool>pool.handle, size)
        check(status)

    def close(self):
        """Stop allocating. A pool that this resource made is destroyed once its last buffer is released."""
        self.pool.close()
        self.known.clear()

    def __enter__(self):
        self.live_pool()
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.close()

    def __reduce__(self):
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")

    @property
    def is_closed(self):
        """Whether `close()` has been called."""
        return peek(self.pool) is None

    @property
    def handle(self):
        """The `CUmemoryPool`, which is null once closed."""
        return typed_handle("CUmemoryPool", handle_or_null(self.pool))

    @property
    def uuid(self):
        """What names a shared pool in every process, or None."""
        return self._uuid

    @property
    def attributes(self):
        """The pool's settings and counters."""
        cdef Resource pool = self.live_pool()
        return self.known.get(pool) or self.known.setdefault(pool, upward.PoolAttributes(pool))

    @property
    def is_device_accessible(self):
        """True, as a GPU can use the memory."""
        return True


cdef class ShareablePool(MemoryPool):
    """A pool whose buffers other processes can open, if it has `ipc_enabled`."""

    cdef object shared_handle

    def _adopt(self, handle, bint is_owned, bint is_ipc_enabled=False, type buffer_type=None):
        MemoryPool._adopt(self, handle, is_owned, is_ipc_enabled, buffer_type)
        if is_ipc_enabled:
            self.share_through(upward.export_pool(handle))

    def _adopt_mapped(self, handle, allocation_handle):
        MemoryPool._adopt(self, handle, True, True)
        self.is_mapped = True
        self.share_through(allocation_handle)

    cdef share_through(self, allocation_handle):
        self.shared_handle = allocation_handle
        self._uuid = allocation_handle.uuid
        upward.send_with_handle(type(self))

    def _export_buffer(self, buffer):
        return upward.export_buffer(buffer)

    def _import_buffer(self, descriptor, stream):
        return upward.import_buffer(self, self.live_pool(), descriptor, stream)

    @staticmethod
    def from_registry(uuid):
        """Return the mapped pool that is registered under `uuid` in this process.

        Raises `RuntimeError` if there is none, or it has been closed.
        """
        return upward.registered_pool(uuid)

    def register(self, uuid):
        """Let buffers of the pool called `uuid` be unpickled here. Return the first pool that was registered so.

        Raises `RuntimeError` if this pool is not IPC-enabled, and `ValueError` if it already has another UUID.
        """
        return upward.register_pool(self, uuid)

    def close(self):
        """Stop allocating and sharing. A pool that was made or mapped here goes once its last buffer is released."""
        MemoryPool.close(self)
        self.shared_handle = None

    def __reduce__(self):
        return upward.pickle_by_uuid(self) if self.is_ipc_enabled else MemoryPool.__reduce__(self)

    @property
    def allocation_handle(self):
        """The file descriptor with which another process maps the pool. Without `ipc_enabled`, a `RuntimeError`."""
        handle = self.shared_handle
        self.live_pool()
        if not self.is_ipc_enabled:
            upward.require_ipc(self)
        return handle


cdef uintptr_t current_pool(int device_id) except 0:
    cdef cydriver.CUmemoryPool pool
    cdef uint64_t threshold
    with RelaxedCapture():
        check(cydriver.cuDeviceGetMemPool(&pool, device_id))
        check(cydriver.cuMemPoolGetAttribute(pool, cydriver.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold))
        # Left at 0, the pool gives its memory back at every synchronization, and the next allocation is slow.
        if threshold == 0:
            threshold = UINT64_MAX
            check(cydriver.cuMemPoolSetAttribute(pool, cydriver.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold))
    return <uintptr_t>pool


cdef class DeviceMemoryResource(ShareablePool):
    """DeviceMemoryResource(device_id, options=None)\n--\n
    A pool of device memory, which allocates and frees in stream order.

    device_id: a `Device` or an ordinal.
    options: creates a new pool: a `DeviceMemoryResourceOptions`, or a dict of its fields. By default, the device's
        current pool is used.

    Raises `ValueError` if there is no such device.
    """

    cdef readonly int device_id
    """The ordinal of the memory's device."""

    def __init__(self, device_id, options=None):
        self.device_id = Device(device_id).device_id
        if options is None:
            self._adopt(current_pool(self.device_id), False)
        else:
            upward.create_device_pool(self, options)

    @classmethod
    def from_allocation_handle(cls, device_id, alloc_handle):
        """Map another process's pool.

        device_id: the `Device` that the pool is on, or its ordinal.
        alloc_handle: the pool's `allocation_handle`, or a plain file descriptor, which stays the caller's to close.

        Raises `ValueError` if the pool is already mapped for another device, and `OSError` for a bad file descriptor.
        """
        cdef DeviceMemoryResource pool = cls.__new__(cls)
        pool.device_id = Device(device_id).device_id
        return upward.map_pool(pool, Device(device_id), alloc_handle)

    @property
    def peer_accessible_by(self):
        """A live set of the other devices that can use the pool's buffers. Assign to it to replace them all."""
        self.live_pool()
        return upward.PeerAccess(self)

    @peer_accessible_by.setter
    def peer_accessible_by(self, devices):
        self.peer_accessible_by.replace(devices)

    @property
    def is_host_accessible(self):
        """False, as the CPU cannot use the memory."""
        return False
