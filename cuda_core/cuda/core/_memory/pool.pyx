"""Stream-ordered memory pools."""

from libc.stdint cimport UINT64_MAX, uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._memory.buffer cimport Buffer, MemoryResource, release_on
from cuda.core._resource cimport (
    Holder,
    Resource,
    enter_context,
    handle_or_null,
    hold,
    leave_context,
    live,
    new_resource,
)
from cuda.core._stream cimport as_stream, is_capturing
from cuda.core._utils.numbers cimport as_address, as_size
from cuda.core._utils.status cimport check

from cuda.core._device import Device


cdef int destroy_pool(Resource pool) except -1:
    with nogil:
        return cydriver.cuMemPoolDestroy(<cydriver.CUmemoryPool>pool.handle)


cdef int free_in_order(Resource memory) except -1:
    cdef cydriver.CUstream stream = <cydriver.CUstream>memory.stream.handle
    with nogil:
        return cydriver.cuMemFreeAsync(memory.handle, stream)


cdef class RelaxedCapture:
    """Inside `with`, this thread may manage pools without invalidating anyone's stream capture."""

    cdef cydriver.CUstreamCaptureMode mode

    def __enter__(self):
        self.mode = cydriver.CU_STREAM_CAPTURE_MODE_RELAXED
        check(cydriver.cuThreadExchangeStreamCaptureMode(&self.mode))

    def __exit__(self, exc_type, exc_value, traceback):
        check(cydriver.cuThreadExchangeStreamCaptureMode(&self.mode))


cdef class MemoryPool(MemoryResource):
    """What the device, pinned and managed resources share. A pool lives until its last buffer is released."""

    cdef Holder pool
    cdef type buffer_type
    cdef readonly bint is_handle_owned
    cdef readonly bint is_ipc_enabled

    def __cinit__(self):
        self.pool = Holder.__new__(Holder)

    def _adopt(self, handle, bint is_owned, bint is_ipc_enabled=False, type buffer_type=None):
        self.pool = hold(Holder, new_resource(as_address(handle, "handle"), NULL, None, None))
        if is_owned:
            self.pool.resource.release = destroy_pool
        self.is_handle_owned = is_owned
        self.is_ipc_enabled = is_ipc_enabled
        self.buffer_type = buffer_type or Buffer

    cdef Resource live_pool(self):
        if self.pool.is_closed:
            raise RuntimeError(f"this {type(self).__name__} has been closed")
        return live(self.pool)

    def _live_handle(self):
        return self.live_pool().handle

    def allocate(self, size, *, stream):
        """Return a buffer of `size` bytes that can be used in the order of `stream`, and is freed in that order."""
        cdef Resource pool = self.live_pool(), queue = as_stream(stream)
        cdef Resource memory = new_resource(0, NULL, None, pool)
        cdef cydriver.CUdeviceptr address = 0
        cdef int status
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
            with nogil:
                status = cydriver.cuMemAllocFromPoolAsync(
                    &address, memory.size, <cydriver.CUmemoryPool>pool.handle, <cydriver.CUstream>queue.handle
                )
        finally:
            leave_context(was_entered)
        check(status)
        memory.handle = address
        memory.release = free_in_order
        return hold(self.buffer_type, memory)

    def deallocate(self, ptr, size, *, stream):
        """Free memory that no `Buffer` owns, in the order of `stream`. This works after `close()` too."""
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
        with RelaxedCapture(), nogil:
            status = cydriver.cuMemPoolTrimTo(<cydriver.CUmemoryPool>pool.handle, size)
        check(status)

    def close(self):
        """Stop allocating. A pool that this resource made is destroyed once its last buffer is released."""
        self.pool.close()

    def __enter__(self):
        self.live_pool()
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.close()

    def __reduce__(self):
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")

    @property
    def is_closed(self):
        """Whether `close()` has given up the pool."""
        return self.pool.is_closed

    @property
    def handle(self):
        """The `CUmemoryPool`, which is null once closed."""
        from cuda.bindings.driver import CUmemoryPool

        return CUmemoryPool(handle_or_null(self.pool))

    @property
    def attributes(self):
        """The pool's settings and counters."""
        from cuda.core._memory.pool_setup import PoolAttributes

        self.live_pool()
        return PoolAttributes(self)

    @property
    def is_device_accessible(self):
        """True."""
        return True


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


cdef class DeviceMemoryResource(MemoryPool):
    """Device memory from the device's current pool or, given `options`, from a new pool."""

    cdef readonly int device_id

    def __init__(self, device_id, options=None):
        self.device_id = Device(device_id).device_id
        if options is None:
            self._adopt(current_pool(self.device_id), False)
        else:
            from cuda.core._memory.pool_setup import create_device_pool

            create_device_pool(self, options)

    @property
    def is_host_accessible(self):
        """False."""
        return False
