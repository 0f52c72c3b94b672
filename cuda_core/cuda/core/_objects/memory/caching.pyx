"""A memory resource that reuses freed blocks without calling the driver.

A block is reused only on the stream that it was allocated and freed on, so stream order alone makes that safe. Every
other case goes to the driver's pool, which knows how to pass memory between streams. A block is an ordinary allocation
of that pool, so dropping it frees it.
"""

cimport cython
from libc.stdint cimport uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport LEGACY_HANDLE, is_capturing, meets_capture, wait_unless_captured
from cuda.core._base.checks cimport as_size
from cuda.core._base.contexts cimport context_for
from cuda.core._base.deferred cimport collect, collect_if_overdue
from cuda.core._base.keeping cimport keep_if_captured
from cuda.core._base.ownership cimport Resource, enter_context, hold, is_inherited, leave_context, live, may_vanish
from cuda.core._base.process cimport is_finalizing
from cuda.core._objects.memory.buffer cimport Buffer, MemoryResource, release_on
from cuda.core._objects.stream cimport Stream, as_stream, create_stream

from _thread import RLock
from _weakref import ref

from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.errors import CUDAOutOfMemoryError
from cuda.core._base.out_of_memory import REMEDIES
from cuda.core._base.ownership import ContextScope
from cuda.core._base.process import on_fork
from cuda.core._objects.memory.pool import DeviceMemoryResource

cdef enum:
    SMALLEST_STEP = 512
    STEPS_PER_DOUBLING = 8

# A weak reference to every cache, by its `id`, as a subclass may define equality.
cdef dict caches = {}

cdef struct SizeClass:
    size_t floor  # The size of the class below.
    size_t size
    Py_ssize_t index


cdef inline SizeClass size_class(size_t size) noexcept:
    """Sizes go up in steps of 512 bytes, and from 8 KiB in steps of at most an eighth."""
    cdef size_t step = SMALLEST_STEP, steps = (size - 1) // SMALLEST_STEP
    cdef Py_ssize_t doublings = 0
    while steps >= 2 * STEPS_PER_DOUBLING:
        steps //= 2
        step *= 2
        doublings += 1
    return SizeClass(steps * step, (steps + 1) * step, doublings * STEPS_PER_DOUBLING + steps)


cdef list all_caches():
    return [cache for cache in [reference() for reference in caches.copy().values()] if cache is not None]


cdef int register(cache) except -1:
    key, forget = id(cache), caches.pop
    caches[key] = ref(cache, lambda _: forget(key))
    return 0


def trim_all():
    """For when memory runs out. Say whether there is any cache: another thread may just have emptied it."""
    found = all_caches()
    for cache in found:
        CachingMemoryResource.trim(cache)
    return len(found) != 0


def _unlock_all():
    for cache in all_caches():
        (<CachingMemoryResource>cache).trim_lock = RLock()


REMEDIES.append(trim_all)
on_fork(after_in_child=_unlock_all)


@cython.final
@cython.no_gc_clear
cdef class StreamTether:
    """Takes over a stream's handle, so that cached blocks can hold the handle without holding the user's stream.

    When that stream goes, so does this. Its blocks are then freed, and after them the handle.
    """

    cdef Resource stream

    def __dealloc__(self):
        if self.stream is not None and not is_finalizing():
            for cache in all_caches():
                (<CachingMemoryResource>cache).forget(self.stream.handle)


cdef Resource lasting_stream(Resource stream, Resource context):
    """The stream for blocks to hold, or None if someone else could destroy it or it differs between threads."""
    cdef StreamTether tether = StreamTether.__new__(StreamTether)
    if stream.handle == LEGACY_HANDLE:
        # Only a primary context is remembered, and lasts.
        return stream if context_for(<cydriver.CUcontext>context.handle) is context else None
    with cython.critical_section(stream):
        if stream.release != NULL:
            tether.stream = stream.successor(stream.release)
            stream.release = NULL
            stream.owner = tether
        return (<StreamTether>stream.owner).stream if isinstance(stream.owner, StreamTether) else None


@cython.final
@cython.no_gc_clear
cdef class FreeList:
    """One stream's free blocks."""

    cdef uintptr_t key
    cdef Resource stream
    cdef Resource context
    cdef list bins  # A list of blocks for each size class.
    cdef size_t held_bytes

    cdef bint can_free(self) except -1:
        """During a capture the blocks would only be put off, and are of more use here."""
        if is_inherited(self.context):
            return False
        with ContextScope(self.context):
            return not meets_capture(self.stream.handle)

    cdef int wait(self) except -1:
        with ContextScope(self.context):
            return wait_unless_captured(self.stream.handle)


cdef inline uintptr_t free_list_key(Resource memory) noexcept:
    """Each context has a legacy stream of its own."""
    return memory.context.handle if memory.stream.handle == LEGACY_HANDLE else memory.stream.handle


cdef int leave_to_block(Resource memory) except -1:
    return 0


@cython.final
@cython.no_gc_clear
cdef class BlockUse(Resource):
    """What a buffer holds: the use of a block."""

    cdef Resource block
    cdef FreeList free_list  # None if the block cannot be reused.
    cdef Py_ssize_t bin_index

    def __dealloc__(self):
        self.release = NULL
        if self.block is not None and not (<CachingMemoryResource>self.memory_resource).recycle(self):
            self.block.stream, self.block.context = self.stream, self.context

    cdef Resource claim(self, uint64_t capture):
        """The block stays in use, unless its stream may be destroyed first. Such a block is never reused."""
        if self.block is not None and self.free_list is None and may_vanish(self.stream):
            return self.block.claim(capture)
        return self


@cython.no_gc_clear
cdef class CachingMemoryResource(MemoryResource):
    """CachingMemoryResource(upstream, *, max_cached_bytes=1073741824)\n--\n
    Device memory that is reused without calling the driver, for programs that allocate often.

    upstream: the `DeviceMemoryResource` that supplies the blocks. Any other resource is a `TypeError`.
    max_cached_bytes: how much freed memory to keep for reuse.
    """

    cdef readonly object upstream
    """The pool that supplies the blocks."""
    cdef readonly size_t max_cached_bytes
    """The limit on `cached_bytes`."""
    cdef readonly size_t cached_bytes
    """The bytes of the freed blocks that are kept for reuse."""
    cdef readonly size_t used_bytes
    """The bytes of the blocks that are in use. A block may be larger than its buffer."""
    cdef readonly bint is_closed
    """Whether `close()` has been called."""
    cdef size_t largest_block  # A larger size would be over the limit once it was rounded up.
    cdef dict free_lists
    cdef FreeList recent
    cdef bint has_overflowed
    cdef object trim_lock  # So that no trim returns while another is still giving the blocks back.

    def __cinit__(self):
        self.free_lists = {}
        self.trim_lock = RLock()
        self.is_closed = True

    def __init__(self, upstream, *, max_cached_bytes=1 << 30):
        if self.upstream is not None:
            raise RuntimeError("a CachingMemoryResource cannot be initialized again")
        if not isinstance(upstream, DeviceMemoryResource):
            raise TypeError(f"upstream must be a DeviceMemoryResource, not {type(upstream).__name__}")
        # No size that is rounded up can then overflow.
        self.max_cached_bytes = min(as_size(max_cached_bytes, "max_cached_bytes"), <size_t>1 << 62)
        self.largest_block = size_class(self.max_cached_bytes + 1).floor
        self.upstream = upstream
        self.is_closed = False
        register(self)

    def allocate(self, size, *, stream):
        """Return a buffer of `size` bytes that can be used in the order of `stream`, and is freed in that order.

        While `stream` is being captured, the memory is allocated at once, and the graph keeps it.

        Raises `CUDAOutOfMemoryError` if there is no room, even after the caches are emptied.
        """
        cdef Resource queue = as_stream(stream)
        cdef BlockUse use = BlockUse.__new__(BlockUse)
        self.require_open()
        collect_if_overdue()
        use.size = as_size(size, "size")
        use.memory_resource = self
        use.is_reachable = True
        release_on(use, queue)
        if use.size:
            if is_captured(queue):
                self.take_for_graph(use)
            elif use.size > self.largest_block:
                self.take_new(use, use.size, queue)
            elif not self.take_cached(use):
                self.take_reusable(use)
            use.handle = use.block.handle
            use.release = leave_to_block
        return hold(Buffer, use)

    cdef int require_open(self) except -1:
        if self.is_closed:
            raise RuntimeError("this CachingMemoryResource has been closed")
        return 0

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef bint take_cached(self, BlockUse use) except -1:
        cdef uintptr_t key = free_list_key(use)
        cdef list blocks
        use.bin_index = size_class(use.size).index
        with cython.critical_section(self):
            if self.recent is None or self.recent.key != key:
                self.recent = self.free_lists.get(key)
            use.free_list = self.recent
            if use.free_list is None or not use.free_list.bins:
                return False
            blocks = <list>use.free_list.bins[use.bin_index]
            if not blocks:
                return False
            use.block = <Resource>blocks.pop()
            use.free_list.held_bytes -= use.block.size
            self.cached_bytes -= use.block.size
            self.used_bytes += use.block.size
        return True

    cdef int take_reusable(self, BlockUse use) except -1:
        # The cache is full of sizes that are not wanted now.
        if self.has_overflowed:
            self.empty()
        if use.free_list is None:
            use.free_list = self.add_free_list(use)
        if use.free_list is not None:
            try:
                return self.take_new(use, size_class(use.size).size, use.free_list.stream)
            except CUDAOutOfMemoryError:
                use.free_list = None
        return self.take_new(use, use.size, use.stream)

    cdef int take_new(self, BlockUse use, size_t size, Resource stream) except -1:
        block = self.upstream.allocate(size, stream=hold(Stream, stream))
        if not isinstance(block, Buffer):
            raise TypeError(f"upstream.allocate() must return a Buffer, not {type(block).__name__}")
        use.block = live(block)
        with cython.critical_section(self):
            self.used_bytes += use.block.size
        return 0

    cdef int take_for_graph(self, BlockUse use) except -1:
        # The graph may be launched on any stream, so no earlier work may still be using the block.
        with RelaxedCapture():
            aside = create_stream(use.context, None)
            self.take_new(use, use.size, live(aside))
            aside.sync()
        with ContextScope(use.context):
            keep_if_captured(use.stream, [use])
        return 0

    cdef FreeList add_free_list(self, BlockUse use):
        cdef FreeList free_list = FreeList.__new__(FreeList)
        free_list.stream = lasting_stream(use.stream, use.context)
        if free_list.stream is None:
            return None
        free_list.key, free_list.context, free_list.bins = free_list_key(use), use.context, self.new_bins()
        return self.free_lists.setdefault(free_list.key, free_list)

    cdef list new_bins(self):
        return [[] for _ in range(size_class(self.max_cached_bytes or 1).index + 1)]

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef bint recycle(self, BlockUse use) except -1:
        """Say whether the block was kept."""
        cdef FreeList free_list = use.free_list
        cdef size_t size = use.block.size
        with cython.critical_section(self):
            self.used_bytes -= size
            if free_list is None or self.is_closed or free_list_key(use) != free_list.key:
                return False
            # There are no bins once the stream has gone, or the collector has cleared them in a cycle.
            if not free_list.bins:
                return False
            if self.cached_bytes + size > self.max_cached_bytes:
                self.has_overflowed = True
                return False
            (<list>free_list.bins[use.bin_index]).append(use.block)
            free_list.held_bytes += size
            self.cached_bytes += size
        return True

    cdef size_t empty_free_list(self, FreeList free_list, list bins) except? 1:
        """The old bins are dropped outside the lock, as that calls the driver."""
        cdef size_t freed
        with cython.critical_section(self):
            free_list.bins, bins = bins, free_list.bins
            freed, free_list.held_bytes = free_list.held_bytes, 0
            self.cached_bytes -= freed
        for blocks in bins:  # With no GIL, dropping a list may be left to the thread that made it.
            (<list>blocks).clear()
        return freed

    cdef list empty(self):
        """Return each free list that released something, with its bytes."""
        cdef FreeList each
        self.has_overflowed = False
        free_lists = [each for each in self.free_lists.copy().values() if each.held_bytes and each.can_free()]
        return [(each, self.empty_free_list(each, self.new_bins())) for each in free_lists]

    cdef int forget(self, uintptr_t key) except -1:
        cdef FreeList free_list = self.free_lists.pop(key, None)
        if free_list is not None:
            self.empty_free_list(free_list, [])
            with cython.critical_section(self):
                if self.recent is free_list:
                    self.recent = None
        return 0

    def trim(self):
        """Give the cached memory back to the system, and return the number of bytes.

        This waits for the streams that it was freed on. The blocks of a stream that is being captured stay.
        """
        cdef FreeList free_list
        collect()
        with self.trim_lock:
            emptied = self.empty()
            if not emptied:
                return 0
            for free_list, _ in emptied:
                free_list.wait()
            if not self.upstream.is_closed:
                self.upstream.trim()
        return sum([freed for _, freed in emptied])

    def deallocate(self, ptr, size, *, stream):
        """Free the `size` bytes at `ptr`, memory of `upstream` that no `Buffer` owns, in the order of `stream`."""
        self.upstream.deallocate(ptr, size, stream=stream)

    def close(self):
        """Stop allocating, and give the cached blocks to `upstream`, which stays open. Live buffers stay valid."""
        self.is_closed = True
        self.empty()

    def __enter__(self):
        self.require_open()
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.close()

    def __reduce__(self):
        raise TypeError("a CachingMemoryResource belongs to this process, and cannot be pickled or copied")

    def __repr__(self):
        return f"<CachingMemoryResource used_bytes={self.used_bytes} cached_bytes={self.cached_bytes}>"

    @property
    def device_id(self):
        """The ordinal of the memory's device."""
        return self.upstream.device_id

    @property
    def is_device_accessible(self):
        """True, as a GPU can use the memory."""
        return True

    @property
    def is_host_accessible(self):
        """False, as the CPU cannot use the memory."""
        return False


cdef inline bint is_captured(Resource stream) except -1:
    cdef bint was_entered = enter_context(stream.context)
    try:
        return is_capturing(stream.handle)
    finally:
        leave_context(was_entered)
