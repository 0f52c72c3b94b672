"""Calling a kernel: finds the stream, the device and the shape that the caller left out."""

cimport cython
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport INT32_MAX, INT64_MAX, UINT32_MAX, uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport LEGACY_HANDLE, PER_THREAD_HANDLE
from cuda.core._base.checks cimport as_bounded
from cuda.core._base.contexts cimport context_on, current_context, recognized, stream_context
from cuda.core._base.ownership cimport Resource, enter_context, leave_context, live, may_vanish, new_resource, peek
from cuda.core._objects.exchange.arrays cimport Array, Origin, common_library, origin_of
from cuda.core._objects.exchange.dlpack cimport DEVICE_CUDA
from cuda.core._objects.launch cimport values
from cuda.core._objects.launch.arguments cimport Arguments, items_of
from cuda.core._objects.launch.config cimport Extents, LaunchConfig
from cuda.core._objects.launch.kernel cimport BestBlock, Kernel, resolved_if_current
from cuda.core._objects.launch.launcher cimport CHECKS_ONLY, IS_STRICT, ORDERS_PRODUCERS, queue_kernel
from cuda.core._objects.memory.buffer cimport Buffer
from cuda.core._objects.stream cimport as_stream, default_stream

import sys

from cuda.core._objects.stream import LEGACY_DEFAULT_STREAM

cdef tuple KEYWORDS = tuple(map(sys.intern, ("threads", "grid", "block", "shmem_size", "config", "stream")))

cdef enum:
    WARP = 32
    MAX_BLOCK_DEPTH = 64

cdef struct Counts:
    uint64_t x
    uint64_t y
    uint64_t z

cdef Resource legacy_stream = live(LEGACY_DEFAULT_STREAM)


cdef Resource stream_of_arrays(Arguments arguments, int* device_id, int* library):
    """Another library's current stream comes first, as our arrays can follow that. None if no argument has a stream."""
    cdef Resource memory, ours = None
    cdef values.Kind kind
    cdef Origin origin
    cdef Py_ssize_t index
    for index in range(arguments.count):
        value = <object>arguments.items[index]
        if type(value) is int or type(value) is float:
            continue
        library[0] = common_library(value)
        kind = values.OTHER_ARRAY if library[0] else values.VIEW if isinstance(value, Array) else values.kind_of(value)
        memory = None
        if kind == values.BUFFER:
            memory = peek(<Buffer>value)
        elif kind == values.VIEW:
            if isinstance((<Array>value).owner, Resource):
                memory = <Resource>(<Array>value).owner
            elif device_id[0] < 0 and (<Array>value).place.type == DEVICE_CUDA:
                device_id[0] = (<Array>value).place.id
        elif kind == values.OTHER_ARRAY and (library[0] or values.is_array(value, kind)):
            origin = origin_of(value)
            device_id[0] = origin.device_id if device_id[0] < 0 or origin.stream else device_id[0]
            if origin.stream == LEGACY_HANDLE:
                return legacy_stream
            if origin.stream:
                return new_resource(origin.stream, NULL, None, None)
        if ours is None and memory is not None and memory.context is not None and memory.stream is not None:
            device_id[0] = memory.context.device_id
            ours = None if may_vanish(memory.stream) else memory.stream
    library[0] = 0
    return ours


cdef Counts as_counts(value, str name, long long highest) except *:
    if not isinstance(value, (tuple, list)):
        return Counts(as_bounded(value, name, 0, highest), 1, 1)
    if not 1 <= len(value) <= 3:
        raise ValueError(f"{name} takes one to three integers, not {value!r}")
    x, y, z = (*value, 1, 1)[:3]
    return Counts(as_bounded(x, name, 0, highest), as_bounded(y, name, 0, highest), as_bounded(z, name, 0, highest))


cdef unsigned int best_block_size(Kernel kernel, Resource context, unsigned int shared_bytes) except 0:
    """The largest that keeps the multiprocessors full. `context` is current."""
    cdef BestBlock known
    cdef int least_grid, size = 0
    with cython.critical_section(kernel):
        known = kernel.best_block
    if known.size and known.device_id == context.device_id and known.shared_bytes == shared_bytes:
        return known.size
    kernel.allow_shared(shared_bytes, context)
    cdef cydriver.CUfunction function = <cydriver.CUfunction><uintptr_t>kernel.resolve(context)
    with nogil:
        cydriver.cuOccupancyMaxPotentialBlockSize(&least_grid, &size, function, NULL, shared_bytes, 0)
    size = size or WARP  # No block fits, and the launch will say why.
    with cython.critical_section(kernel):
        kernel.best_block = BestBlock(context.device_id, shared_bytes, size)
    return size


cdef Extents block_for(Counts threads, uint64_t size) noexcept:
    """Threads that fit one block get exactly that block. Otherwise a row is whole warps, for coalesced access."""
    if max(threads.x, threads.y, threads.z) <= size and threads.x * threads.y * threads.z <= size:
        return Extents(threads.x, threads.y, min(threads.z, <uint64_t>MAX_BLOCK_DEPTH))
    cdef uint64_t x = min(threads.x, size, <uint64_t>WARP)
    cdef uint64_t y = min(threads.y, size // x)
    cdef uint64_t z = min(threads.z, size // (x * y), <uint64_t>MAX_BLOCK_DEPTH)
    return Extents(max(x, min(threads.x, size // (y * z) // WARP * WARP)), y, z)


cdef unsigned int blocks_for(uint64_t threads, unsigned int block) except 0:
    cdef uint64_t blocks = 1 if threads <= block else (threads + block - 1) // block
    if blocks > INT32_MAX:
        raise ValueError(f"threads: {threads} need {blocks} blocks of {block}, and a grid has at most {INT32_MAX}")
    return blocks


cdef bint fill_shape(LaunchConfig config, Kernel kernel, Resource context, threads, grid, block) except -1:
    """Say whether there are any threads."""
    cdef Counts wanted
    wanted = as_counts(grid, "grid", UINT32_MAX) if threads is None else as_counts(threads, "threads", INT64_MAX)
    if block is not None:
        config.block = block
    if not (wanted.x and wanted.y and wanted.z):
        return False
    if threads is None:
        config.grid_extents = Extents(wanted.x, wanted.y, wanted.z)
        return True
    if block is None:
        config.block_extents = block_for(wanted, best_block_size(kernel, context, config.shared_bytes))
    config.grid_extents = Extents(
        blocks_for(wanted.x, config.block_extents.x),
        blocks_for(wanted.y, config.block_extents.y),
        blocks_for(wanted.z, config.block_extents.z),
    )
    return True


cdef Resource stream_for_call(Arguments arguments, stream, Route* route):
    cdef int library = 0
    route.device_id, route.flags = -1, IS_STRICT
    if stream is not None:
        return as_stream(stream)
    cdef Resource queue = stream_of_arrays(arguments, &route.device_id, &library)
    route.flags |= ORDERS_PRODUCERS | library
    return live(default_stream()) if queue is None else queue


cdef Resource context_for_call(Kernel kernel, Arguments arguments, Resource queue, Route* route):
    """`kernel`, which may be None, only makes it quicker."""
    cdef Resource context, home = None if kernel is None else kernel.home
    cdef int library = 0
    if route.flags & ORDERS_PRODUCERS:  # The caller named no stream.
        context = queue.context
        if context is None:
            context = home
            if home is None or route.device_id not in (-1, home.device_id) or not resolved_if_current(kernel, home):
                context = context_on(route.device_id)
    elif queue.handle <= PER_THREAD_HANDLE and current_context() is None:
        stream_of_arrays(arguments, &route.device_id, &library)
        context = context_on(route.device_id)
    else:
        context = stream_context(queue)
    return context if context is home else recognized(context)


cpdef int check_sizes(threads, grid, block, shmem_size, config) except -1:
    """Whether these keywords go together."""
    if config is None:
        if (threads is None) == (grid is None) or grid is not None and block is None:
            raise TypeError("a kernel's call needs threads=, or else grid= and block=, or else config=")
    elif threads is not None or grid is not None or block is not None or shmem_size is not None:
        raise TypeError("config cannot be given with threads, grid, block or shmem_size, which it replaces")
    return 0


cdef int call_on(
    Resource queue, Resource context, int flags, Kernel kernel, Arguments arguments,
    threads, grid, block, shmem_size, config,
) except -1:
    cdef bint was_entered = enter_context(context)
    try:
        if config is None:
            config = LaunchConfig.__new__(LaunchConfig)
            if shmem_size is not None:
                (<LaunchConfig>config).shared_bytes = as_bounded(shmem_size, "shmem_size", 0, UINT32_MAX)
            if not fill_shape(config, kernel, context, threads, grid, block):
                flags |= CHECKS_ONLY
        queue_kernel(queue, context, config, kernel, arguments, flags)
    finally:
        leave_context(was_entered)
    return 0


cdef int call(Kernel kernel, Arguments arguments, threads, grid, block, shmem_size, config, stream) except -1:
    cdef Route route
    check_sizes(threads, grid, block, shmem_size, config)
    cdef Resource queue = stream_for_call(arguments, stream, &route)
    cdef Resource context = context_for_call(kernel, arguments, queue, &route)
    return call_on(queue, context, route.flags, kernel, arguments, threads, grid, block, shmem_size, config)


cdef int read_keywords(tuple known, PyObject* names, PyObject** given, PyObject** chosen) except -1:
    """Sort the keywords of a vectorcall into the order of `known`, which are interned. The rest are None."""
    cdef Py_ssize_t count = len(known), index, at
    for at in range(count):
        chosen[at] = <PyObject*>None
    for index in range(0 if names == NULL else len(<tuple>names)):
        name = (<tuple>names)[index]
        at = 0
        while at < count and <PyObject*>name != PyTuple_GET_ITEM(known, at):
            at += 1
        if at == count and name not in known:
            raise TypeError(f"a kernel's arguments go by position, and its call has no keyword {name!r}")
        chosen[at if at < count else <Py_ssize_t>known.index(name)] = given[index]
    return 0


cdef object call_in_place(Kernel kernel, PyObject** given, size_t count_and_flag, PyObject* keywords):
    """`Kernel.__call__`, with no tuple and no dict."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(count_and_flag)
    cdef PyObject* chosen[6]
    read_keywords(KEYWORDS, keywords, given + count, chosen)
    call(
        kernel,
        Arguments(given, count),
        <object>chosen[0],
        <object>chosen[1],
        <object>chosen[2],
        <object>chosen[3],
        <object>chosen[4],
        <object>chosen[5],
    )


def call_kernel(Kernel kernel not None, tuple arguments not None, threads, grid, block, shmem_size, config, stream):
    """A kernel's first call. Python finds `call_in_place` for the later ones."""
    if type(kernel) is Kernel:
        kernel.vectorcall = <void*>call_in_place
    call(kernel, items_of(arguments), threads, grid, block, shmem_size, config, stream)


cdef Kernel specimen = Kernel.__new__(Kernel)
use_vectorcall(<PyObject*>specimen, &specimen.vectorcall)
