"""What graphs need from C: owning their handles, user objects, and launching."""

cimport cython
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._context cimport Context, current_context, initialize, required_context
from cuda.core._driver_threads cimport drop_later, drop_pending
from cuda.core._event cimport Event
from cuda.core._launch.arguments cimport PackedArguments, items_of
from cuda.core._launch.config cimport NativeConfig, fill_config
from cuda.core._launch.host_function cimport HostFunction, run_host_function
from cuda.core._launch.kernel cimport Kernel, as_kernel
from cuda.core._resource cimport (
    Holder,
    PinningResource,
    Resource,
    enter_context,
    handle_or_null,
    hold,
    is_graph_memory,
    is_released_in_capture,
    leave_context,
    live,
    new_resource,
)
from cuda.core._stream cimport Stream, as_stream, keep_if_building
from cuda.core._utils.numbers cimport as_address, as_size
from cuda.core._utils.status cimport check

HOST_NODE_FUNCTION = <uintptr_t>run_host_function


cdef int destroy_graph(Resource graph) except -1:
    with nogil:
        return cydriver.cuGraphDestroy(<cydriver.CUgraph>graph.handle)


cdef int destroy_executable(Resource executable) except -1:
    with nogil:
        return cydriver.cuGraphExecDestroy(<cydriver.CUgraphExec>executable.handle)


cdef class RootGraph:
    """Owns a `CUgraph`, and so every graph inside it. During a capture, the driver does."""

    cdef Resource graph
    cdef readonly bint is_lost

    def adopt(self, uintptr_t handle):
        if not self.is_lost:
            self.graph = new_resource(handle, destroy_graph, None, None)

    def lose(self):
        """After a failed capture, the driver has destroyed the graph or a part of it."""
        self.is_lost = True
        if self.graph is not None:
            self.graph.release = NULL


def new_graph():
    cdef cydriver.CUgraph handle
    initialize()
    drop_pending()
    check(cydriver.cuGraphCreate(&handle, 0))
    return <uintptr_t>handle


def attach(uintptr_t graph, payload):
    """Keep `payload` alive for as long as the graph, its clones and its executables. Return the user object."""
    cdef cydriver.CUuserObject token
    cdef int status
    Py_INCREF(payload)
    with nogil:
        status = cydriver.cuUserObjectCreate(
            &token, <void*>payload, drop_later, 1, cydriver.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
        )
    if status:
        Py_DECREF(payload)
        check(status)
    with nogil:
        status = cydriver.cuGraphRetainUserObject(<cydriver.CUgraph>graph, token, 1, cydriver.CU_GRAPH_USER_OBJECT_MOVE)
        if status:
            cydriver.cuUserObjectRelease(token, 1)
    check(status)
    return <uintptr_t>token


def resource_of(owner):
    """What to keep so that `owner` stays usable, even if it is closed."""
    return live(owner) if isinstance(owner, Holder) else owner


def is_freed_by_capture(owner):
    """Whether this is memory whose release would now add a free node to a graph."""
    return isinstance(owner, Resource) and is_graph_memory(owner) and is_released_in_capture(owner)


cdef int free_graph_memory(Resource memory) except -1:
    stream = hold(Stream, memory.stream)
    if memory.owner.prepare_free(stream):
        memory.memory_resource.deallocate(memory.handle, memory.size, stream=stream)
    return 0


def free_through(Holder buffer not None, allocation):
    """Have `allocation.prepare_free` called before the memory goes back to its resource."""
    cdef PinningResource memory = <PinningResource?>live(buffer)
    # In a cycle, the collector must clear neither before the release.
    pinned = <object>memory.pinned, allocation
    Py_INCREF(pinned)
    Py_DECREF(<object>memory.pinned)
    memory.pinned, memory.owner = <PyObject*>pinned, allocation
    memory.release = free_graph_memory


def release_now(Resource resource not None):
    with cython.critical_section(resource):
        resource.finish()


cdef int call_owner(Resource resource) except -1:
    resource.owner()
    return 0


def call_off_driver_threads(function):
    """Call it now or, in a host function, as soon as another thread can."""
    new_resource(0, call_owner, None, function).is_host_only = True


def the_current_context():
    return hold(Context, required_context())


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


def checked_size(value, str name):
    return as_size(value, name)


def checked_address(value, str name):
    return as_address(value, name)


def python_callable_at(uintptr_t host_function):
    cdef HostFunction function = <HostFunction><void*>host_function
    return function.function if function.native == NULL else None


def pack_arguments(kernel, tuple arguments not None):
    """Return the packed arguments, and the address that is their `kernelParams`."""
    cdef Kernel function = as_kernel(kernel)
    cdef PackedArguments packed = PackedArguments(function.parameters(items_of(arguments)), arguments)
    return packed, <uintptr_t>packed.slots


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
        """Queue one run of the graph."""
        cdef Resource executable = live(self), queue = as_stream(stream)
        cdef int status
        keep_if_building(queue, executable, None)
        cdef bint was_entered = enter_context(queue.context)
        with nogil:
            status = cydriver.cuGraphLaunch(<cydriver.CUgraphExec>executable.handle, <cydriver.CUstream>queue.handle)
        leave_context(was_entered)
        check(status)
        if self._has_replaced_owners:
            self._retire_owners(hold(Stream, queue))
        if self._has_allocations:
            self._note_launch(hold(Stream, queue))

    def upload(self, stream):
        """Queue the work of readying the graph on the device, which the first launch would otherwise do."""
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
        from cuda.bindings.driver import CUgraphExec

        return CUgraphExec(handle_or_null(self))
