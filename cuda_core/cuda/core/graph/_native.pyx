"""What graphs need from C: owning their handles, freeing their memory, and launching."""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport LEGACY_HANDLE, meets_capture
from cuda.core._base.contexts cimport context_for, current_context, initialize, required_context
from cuda.core._base.deferred cimport collect_if_overdue
from cuda.core._base.keeping cimport GraphMemory, claim_of, keep_if_captured, root_capture
from cuda.core._base.ownership cimport (
    Holder,
    Resource,
    disown,
    enter_context,
    handle_or_null,
    hold,
    leave_context,
    live,
    new_resource,
    typed_handle,
)
from cuda.core._base.status cimport check
from cuda.core._objects.context cimport Context
from cuda.core._objects.event cimport Event
from cuda.core._objects.launch.arguments cimport PackedArguments, items_of
from cuda.core._objects.launch.config cimport NativeConfig, fill_config
from cuda.core._objects.launch.host_function cimport HostFunction, run_host_function
from cuda.core._objects.launch.kernel cimport Kernel, as_kernel, remember
from cuda.core._objects.stream cimport Stream, as_stream

from cuda.core._base.ownership import is_inherited, release_now

HOST_NODE_FUNCTION = <uintptr_t>run_host_function


cdef int destroy_graph(Resource graph) except -1:
    with nogil:
        return cydriver.cuGraphDestroy(<cydriver.CUgraph>graph.handle)


cdef int destroy_executable(Resource executable) except -1:
    with nogil:
        return cydriver.cuGraphExecDestroy(<cydriver.CUgraphExec>executable.handle)


cdef class RootGraph:
    """Owns a `CUgraph`, and so every graph inside it. During a capture, the driver does."""

    def adopt(self, uintptr_t handle):
        if not self.is_lost:
            self.graph = new_resource(handle, destroy_graph, None, None)

    def lose(self):
        """After a failed capture, the driver has destroyed the graph or a part of it."""
        self.is_lost = True
        if self.graph is not None:
            disown(self.graph)


def new_graph():
    cdef cydriver.CUgraph handle
    initialize()
    collect_if_overdue()
    check(cydriver.cuGraphCreate(&handle, 0))
    return <uintptr_t>handle


def free_if_captured(Resource memory not None):
    """Add the free node now, if the memory's stream is being captured."""
    cdef uintptr_t stream = memory.stream.handle if isinstance(memory, GraphMemory) else 0
    if stream > LEGACY_HANDLE and not is_inherited(memory) and meets_capture(stream):
        release_now(memory)


cdef int free_graph_memory(Resource memory) except -1:
    stream = hold(Stream, memory.stream)
    if memory.owner.prepare_free(stream):
        memory.memory_resource.deallocate(memory.handle, memory.size, stream=stream)
    return 0


def free_through(Holder buffer not None, allocation):
    """Have `allocation.prepare_free` called before the memory goes back to its resource."""
    cdef GraphMemory memory = <GraphMemory?>live(buffer)
    memory.allocating_capture = root_capture(memory.stream.handle)
    # In a cycle, the collector must clear neither before the release.
    memory.pin((memory.memory_resource, allocation))
    memory.owner, memory.may_block = allocation, False
    memory.release = free_graph_memory


def the_current_context():
    return hold(Context, required_context())


def context_at(uintptr_t handle):
    return hold(Context, context_for(<cydriver.CUcontext>handle))


def copy_event(event):
    """Another `Event` for the same handle, which is closed separately."""
    if not isinstance(event, Event):
        raise TypeError(f"event must be an Event, not {type(event).__name__}")
    cdef Event twin = <Event>hold(Event, live(event))
    twin.flags = (<Event>event).flags
    return twin


def borrow_event(uintptr_t handle):
    cdef Event event = <Event>hold(Event, new_resource(handle, NULL, required_context(), None))
    event.flags = cydriver.CU_EVENT_DISABLE_TIMING
    return event


def python_callable_at(uintptr_t host_function):
    cdef HostFunction function = <HostFunction><void*>host_function
    return function.function if function.native == NULL else None


@cython.final
cdef class KernelWork:
    """What `Work` is for the other kinds of node."""

    def __cinit__(self, config, kernel, tuple arguments not None):
        cdef Resource context = required_context()
        cdef Kernel function = as_kernel(kernel)
        cdef NativeConfig native
        cdef cydriver.CUlaunchConfig* shape = &native.config
        cdef cydriver.CUDA_KERNEL_NODE_PARAMS_v3* node = &self.params.kernel
        fill_config(&native, config, 0)
        function.use()
        if shape.sharedMemBytes > function.shared_by_default:
            function.allow_shared(shape.sharedMemBytes, context)
        parameters = function.parameters(items_of(arguments), False)
        self.packed = PackedArguments.__new__(PackedArguments, parameters, arguments)
        cdef list owners = [remember(function), context]
        for owner in self.packed.owners:
            owners.append(claim_of(owner))
        self.owners, self.has_attributes = tuple(owners), shape.numAttrs != 0
        self.params.type = cydriver.CU_GRAPH_NODE_TYPE_KERNEL
        node.gridDimX, node.gridDimY, node.gridDimZ = shape.gridDimX, shape.gridDimY, shape.gridDimZ
        node.blockDimX, node.blockDimY, node.blockDimZ = shape.blockDimX, shape.blockDimY, shape.blockDimZ
        node.sharedMemBytes, node.kernelParams = shape.sharedMemBytes, self.packed.slots
        if function.is_function:
            node.func = <cydriver.CUfunction>function.use()
        else:
            node.kern = <cydriver.CUkernel>function.use()

    @property
    def address(self):
        return <uintptr_t>&self.params


def grid_in_blocks(config):
    cdef NativeConfig native
    fill_config(&native, config, 0)
    return native.config.gridDimX, native.config.gridDimY, native.config.gridDimZ


def set_launch_attributes(uintptr_t node, config):
    cdef NativeConfig native
    cdef cydriver.CUlaunchAttribute* attribute
    cdef int status
    fill_config(&native, config, 0)
    for index in range(native.config.numAttrs):
        attribute = &native.attributes[index]
        # In a graph this one belongs to an edge. An ordinary edge promises more.
        if attribute.id != cydriver.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
            # It waits for any call that is blocked behind a host function, which may need the GIL.
            with nogil:
                status = cydriver.cuGraphKernelNodeSetAttribute(
                    <cydriver.CUgraphNode>node, attribute.id, &attribute.value
                )
            check(status)


cdef class Executable(Holder):
    """The base of `Graph`."""

    cdef public bint _has_replaced_owners
    cdef public bint _has_allocations

    def _adopt(self, uintptr_t handle):
        self.resource = new_resource(handle, destroy_executable, current_context(), None)
        self.identity = handle

    def _update_from(self, uintptr_t graph):
        """Return the status and the `CUgraphExecUpdateResult`, which the Python bindings withhold on failure."""
        cdef Resource executable = live(self)
        cdef cydriver.CUgraphExecUpdateResultInfo outcome
        cdef int status
        outcome.result = cydriver.CU_GRAPH_EXEC_UPDATE_ERROR
        with nogil:
            status = cydriver.cuGraphExecUpdate(
                <cydriver.CUgraphExec>executable.handle, <cydriver.CUgraph>graph, &outcome
            )
        return status, <int>outcome.result

    def launch(self, stream):
        """Queue one run of the graph on `stream`. Runs of one graph never overlap."""
        cdef Resource executable = live(self), queue = as_stream(stream)
        cdef int status
        cdef bint was_entered = enter_context(queue.context)
        try:
            keep_if_captured(queue, [executable])
            with nogil:
                status = cydriver.cuGraphLaunch(
                    <cydriver.CUgraphExec>executable.handle, <cydriver.CUstream>queue.handle
                )
        finally:
            leave_context(was_entered)
        check(status)
        if self._has_replaced_owners:
            self._retire_owners(hold(Stream, queue))
        if self._has_allocations:
            self._note_launch(hold(Stream, queue))

    def upload(self, stream):
        """Queue on `stream` the work of readying the graph on the device, which the first launch would otherwise do."""
        cdef Resource executable = live(self), queue = as_stream(stream)
        cdef int status
        cdef bint was_entered = enter_context(queue.context)
        with nogil:
            status = cydriver.cuGraphUpload(<cydriver.CUgraphExec>executable.handle, <cydriver.CUstream>queue.handle)
        leave_context(was_entered)
        check(status)

    @property
    def handle(self):
        """The `CUgraphExec`, which is null once closed."""
        return typed_handle("CUgraphExec", handle_or_null(self))
