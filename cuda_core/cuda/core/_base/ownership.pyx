"""The ownership mechanism.

A `Resource` owns one handle and holds the resources that the handle depends on. It is released when its last reference
goes or, if that moment would do harm, later. Users see a `Holder`, whose `close()` only drops one reference. So
whatever needs a handle later keeps the `Resource`, never the `Holder`, and no order of closing leaves it a dead handle.
"""

cimport cython
from cpython.exc cimport PyErr_SetInterrupt
from cpython.ref cimport Py_INCREF, Py_XDECREF

from cuda.bindings cimport cydriver
from cuda.core._base cimport captures, process
from cuda.core._base.captures cimport (
    ADMITTED,
    LEGACY_HANDLE,
    PER_THREAD_HANDLE,
    enter_stream,
    leave_stream,
    relax,
    restore_mode,
)
from cuda.core._base.deferred cimport add_sweep, collect_soon, drop_at_next_call, drop_later
from cuda.core._base.process cimport is_finalizing, this_thread
from cuda.core._base.status cimport check


cdef extern from *:
    """
    static inline void end_on_any_thread(PyObject *created) {
    #ifdef Py_GIL_DISABLED
        Py_ssize_t count = Py_REFCNT(created);
        created->ob_tid = 0;
        Py_SET_REFCNT(created, count);
    #endif
    }
    """
    # With no GIL, the last reference to another thread's object leaves its end to that thread, which may be blocked.
    # This gives a new object no thread, as Python itself does once that thread has dropped it.
    void end_on_any_thread(PyObject* created)

# For each stream that turned releases away, a list of them. Each context has default streams of its own.
cdef dict postponed = {}
cdef object bindings = None


cdef bint enter_context(Resource context) except -1:
    """Make a context current, if there is one. Pass the result to `leave_context`."""
    cdef cydriver.CUcontext current = NULL
    if context is None:
        return False
    check(cydriver.cuCtxGetCurrent(&current))
    if <uintptr_t>current == context.handle:
        return False
    check(cydriver.cuCtxPushCurrent(<cydriver.CUcontext>context.handle))
    return True


cdef int leave_context(bint was_entered) except -1:
    cdef cydriver.CUcontext popped
    if not was_entered:
        return 0
    this_thread().had_context = False  # There may be none beneath.
    return check(cydriver.cuCtxPopCurrent(&popped))


cdef class ContextScope:
    """Has a context current inside `with`."""

    cdef Resource context
    cdef bint was_entered

    def __init__(self, Resource context):
        self.context = context

    def __enter__(self):
        self.was_entered = enter_context(self.context)

    def __exit__(self, exc_type, exc_value, traceback):
        leave_context(self.was_entered)


# The collector never clears a resource, so even in a cycle it goes before what it depends on.
@cython.no_gc_clear
cdef class Resource:
    def __cinit__(self):
        self.fork_count = process.fork_count
        end_on_any_thread(<PyObject*>self)

    def __dealloc__(self):
        if self.may_block and this_thread().is_interrupting:
            drop_at_next_call(self.successor(self.release))
        elif self.release != NULL:
            finish(self, self.release, False)
        Py_XDECREF(self.pinned)

    cdef void pin(self, pinned) noexcept:
        """For a release that needs a Python object whole, such as a user's memory resource.

        The collector cannot see this reference, so it neither clears that object first, nor releases the handle while
        another finalizer in a cycle can still use it. The price is that a cycle through that object is never collected.
        """
        cdef PyObject* former = self.pinned
        Py_INCREF(pinned)
        self.pinned = <PyObject*>pinned
        Py_XDECREF(former)

    cdef Resource claim(self, uint64_t capture):
        """What work keeps so that the memory stays. `capture` is the one that the work goes into, or 0.

        It is not the resource itself, whose end is the last moment at which a borrowed stream is sure to exist.
        """
        if self.stream is None:
            return self
        with cython.critical_section(self):
            if self.proxy is not None:
                return self.proxy
        cdef Resource blank = Resource.__new__(Resource)
        with cython.critical_section(self):
            if self.proxy is None:
                self.proxy = blank
            return self.proxy

    cdef bint is_freed_on(self, Resource stream) noexcept:
        """Whether the release is sure to follow the work on `stream`, whose context is current."""
        cdef cydriver.CUcontext current = NULL
        if self.stream is not stream:
            return False
        if stream.handle != LEGACY_HANDLE:
            return stream.handle > PER_THREAD_HANDLE
        cydriver.cuCtxGetCurrent(&current)
        with cython.critical_section(self):
            return self.context is not None and self.context.handle == <uintptr_t>current

    cdef bint must_be_kept_on(self, Resource stream) noexcept:
        return self.is_kept_by_work and not self.is_freed_on(stream)

    cdef bint is_claimed(self) noexcept:
        return self.proxy is not None and reference_count(<PyObject*>self.proxy) > 1

    cdef bint frees_in_capture(self) noexcept:
        """Whether the release belongs in the graph that `stream` is building."""
        return False

    cdef Resource successor(self, Release release):
        """A resource that takes over the release from this one."""
        cdef Resource successor = Resource.__new__(Resource)
        pass_on(self, successor, release)
        successor.proxy = self.proxy
        return successor

    def __reduce__(self):
        raise TypeError("an object that owns a handle cannot be pickled or copied")


cdef void pass_on(Resource source, Resource target, Release release) noexcept:
    target.handle, target.context, target.owner = source.handle, source.context, source.owner
    target.size, target.stream, target.memory_resource = source.size, source.stream, source.memory_resource
    target.is_stream, target.is_host_only = source.is_stream, source.is_host_only
    target.is_duplicated_by_fork, target.fork_count = source.is_duplicated_by_fork, source.fork_count
    target.may_block = source.may_block
    if source.pinned != NULL:
        target.pin(<object>source.pinned)
    target.release = release


cdef bint may_vanish(Resource stream) noexcept:
    """Whether someone else may destroy the stream, or it belongs to the calling thread."""
    return stream.handle >= PER_THREAD_HANDLE and stream.context is None and stream.owner is None


cdef bint is_worth_asking_about(Resource stream) noexcept:
    """For host memory, whose resource may be given a stream that the driver has never heard of."""
    if stream is None or not process.has_driver:
        return False
    return stream.context is not None or stream.handle <= PER_THREAD_HANDLE or captures.open_captures != 0


cdef void finish(Resource resource, Release release, bint is_forced) noexcept:
    """Release now, or leave that to a successor. Unless it is forced, nothing else refers to the resource."""
    resource.release = NULL
    # A forked child owns nothing of its parent's. At exit, the system takes everything back.
    if is_finalizing() or is_inherited(resource) and not resource.is_duplicated_by_fork:
        return
    try:
        # The program's thread may be another. The legacy stream waits for every thread's own.
        if resource.stream is not None and resource.stream.handle in (0, PER_THREAD_HANDLE) and not is_forced:
            if this_thread().is_collecting:
                resource.stream = new_resource(LEGACY_HANDLE, NULL, None, None)
        if this_thread().is_in_callback:
            successor = resource.successor(release)
            Py_INCREF(successor)
            drop_later(<void*>successor)
        elif is_forced or resource.frees_in_capture():
            run_in_context(resource, release, None, False)
        elif not resource.is_claimed():
            run_in_context(resource, release, resource if resource.is_stream else resource.stream, False)
        elif may_vanish(resource.stream) and resource.context is not None:
            run_in_context(resource, release, resource.stream, True)
        else:
            pass_on(resource, resource.proxy, release)
    except Exception as error:
        from cuda.core._base.errors import warn_of_failed_release

        warn_of_failed_release(resource.handle, error)
    except KeyboardInterrupt:  # Nothing can be raised from here, and the rest of a collection must not suffer it too.
        if this_thread().is_collecting:
            this_thread().owes_interrupt = True
        else:
            PyErr_SetInterrupt()


cdef int run_in_context(Resource resource, Release release, Resource stream, bint is_for_proxy) except -1:
    """Run the release unless `stream`, which it uses, is being captured."""
    if resource.is_host_only and not is_worth_asking_about(stream):
        return release(resource)
    cdef bint was_entered = enter_context(resource.context)
    cdef bint may_block = resource.may_block or resource.may_wait
    cdef bint is_admitted = stream is not None and enter_stream(stream.handle, may_block) == ADMITTED
    cdef int status = 0
    # The collector may run in the middle of anyone's capture.
    cdef int mode = relax()
    try:
        if stream is not None and not is_admitted:
            postpone(resource.successor(release), stream.handle)
        elif is_for_proxy:
            pass_on(resource, resource.proxy, release)
            resource.proxy.stream = continuation_of(stream, resource.context)
        else:
            status = release(resource)
    finally:
        restore_mode(mode)
        if is_admitted:
            leave_stream(stream.handle)
        leave_context(was_entered)
    return 0 if is_gone(status) else check(status)


cdef bint is_gone(int status) noexcept:
    """With the driver or the context gone, so is the resource."""
    return status in (cydriver.CUDA_ERROR_DEINITIALIZED, cydriver.CUDA_ERROR_CONTEXT_IS_DESTROYED)


cdef Resource continuation_of(Resource stream, Resource context):
    """A new stream, whose work comes after that queued on `stream` so far."""
    cdef Resource event = new_event(context, cydriver.CU_EVENT_DISABLE_TIMING)
    cdef cydriver.CUstream handle
    cdef int status
    with nogil:
        status = cydriver.cuStreamCreate(&handle, cydriver.CU_STREAM_NON_BLOCKING)
    check(status)
    cdef Resource continuation = new_stream(<uintptr_t>handle, context)
    with nogil:
        status = cydriver.cuEventRecord(<cydriver.CUevent>event.handle, <cydriver.CUstream>stream.handle)
        if not status:
            status = cydriver.cuStreamWaitEvent(handle, <cydriver.CUevent>event.handle, 0)
    check(status)
    return continuation


cdef int postpone(Resource resource, uintptr_t stream) except -1:
    key, empty = (stream, 0 if resource.context is None else resource.context.handle), []
    with cython.critical_section(postponed):
        (<list>postponed.setdefault(key, empty)).append(resource)
    collect_soon()
    return 0


cdef bint is_still_captured(uintptr_t stream, Resource first) noexcept:
    if is_inherited(first):
        return False
    try:
        with ContextScope(first.context):
            if enter_stream(stream, False) != ADMITTED:
                return True
            leave_stream(stream)
    except Exception:  # The release will report it.
        pass
    return False


cdef bint retry_postponed() except -1:
    """Dropping a list tries its releases again. Asking once for each stream keeps a long capture cheap."""
    for key, waiting in postponed.copy().items():
        if waiting and not is_still_captured(key[0], waiting[0]):
            with cython.critical_section(postponed):
                postponed.pop(key, None)
    key = waiting = None
    return len(postponed) != 0


add_sweep(retry_postponed)


cdef Resource new_resource(uintptr_t handle, Release release, Resource context, object owner):
    cdef Resource resource = Resource.__new__(Resource)
    resource.handle = handle
    resource.release = release
    resource.context = context
    resource.owner = owner
    return resource


cdef int destroy_stream(Resource stream) except -1:
    with nogil:
        return cydriver.cuStreamDestroy(<cydriver.CUstream>stream.handle)


cdef Resource new_stream(uintptr_t handle, Resource context):
    """Own a stream. Destroying it would end its capture, so that waits like any release that uses it."""
    cdef Resource stream = new_resource(handle, destroy_stream, context, None)
    stream.is_stream = True
    return stream


cdef int destroy_event(Resource event) except -1:
    with nogil:
        return cydriver.cuEventDestroy(<cydriver.CUevent>event.handle)


cdef Resource new_event(Resource context, unsigned int flags):
    cdef cydriver.CUevent handle
    cdef int status
    cdef bint was_entered = enter_context(context)
    with nogil:
        status = cydriver.cuEventCreate(&handle, flags)
    leave_context(was_entered)
    check(status)
    return new_resource(<uintptr_t>handle, destroy_event, context, None)


cdef int call_release(release, tuple arguments) except -1:
    try:
        release(*arguments)
    except Exception as error:
        if not is_gone(getattr(error, "_status", 0)):
            raise
    return 0


cdef int call_pinned(Resource resource) except -1:
    release, arguments = <tuple>resource.pinned
    return call_release(release, arguments)


def own(
    release,
    handle,
    *arguments,
    Resource context=None,
    needs=None,
    may_block=False,
    is_host_only=False,
    is_duplicated_by_fork=False,
):
    """Return a resource that calls `release(handle, *arguments)`, and then drops `needs`.

    `release` raises if it fails, as `_base.driver`'s do. If it is None, the handle is a part of `needs`.
    """
    cdef Resource resource = new_resource(int(handle), NULL, context, needs)
    resource.may_block = may_block
    resource.is_host_only = is_host_only
    resource.is_duplicated_by_fork = is_duplicated_by_fork
    if release is not None:
        resource.pin((release, (handle, *arguments)))
        resource.release = call_pinned
    return resource


cdef Release take_release(Resource resource) noexcept:
    cdef Release release
    with cython.critical_section(resource):
        release, resource.release = resource.release, NULL
    return release


cdef void disown(Resource resource) noexcept:
    """Never release the handle."""
    take_release(resource)


def release_now(Resource resource not None, Resource stream=None):
    """Release at once, whoever still holds the resource and whatever is being captured. `stream` orders it."""
    cdef Release release = take_release(resource)
    if release == NULL:
        return
    if stream is not None:
        with cython.critical_section(resource):
            resource.stream, stream = stream, resource.stream
    finish(resource, release, True)


cpdef bint is_inherited(Resource resource) noexcept:
    """Whether this process is a forked child of the one that made the resource."""
    return resource.fork_count != process.fork_count


cpdef object lasting(owner):
    """What to keep beside `owner`, so that its memory stays even if it is closed or given other memory."""
    if isinstance(owner, Holder):
        return live(owner)
    if type(owner) in (tuple, list):
        return tuple([lasting(each) for each in owner])
    # Assigning to a PyTorch tensor's `data` frees its old storage.
    return owner.untyped_storage() if hasattr(owner, "untyped_storage") and not isinstance(owner, type) else owner


cpdef object typed_handle(str kind, uintptr_t handle):
    """An object of that class of `cuda.bindings.driver`, which most programs never import."""
    global bindings
    if bindings is None:
        from cuda.bindings import driver as bindings
    return getattr(bindings, kind)(handle)


cdef class Holder:
    """Holder()\n--\n
    Owns a handle until it is closed. Two are equal if they are of one kind and have the same handle.
    """

    def __cinit__(self):
        end_on_any_thread(<PyObject*>self)

    def close(self):
        """Close the object. Its handle is released once nothing else needs it. Closing again does nothing."""
        cdef Resource resource
        with cython.critical_section(self):
            resource = self.resource
            self.resource = None
        del resource

    @property
    def is_closed(self):
        """Whether `close()` has been called."""
        return peek(self) is None

    def __enter__(self):
        live(self)
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.close()

    def __eq__(self, other):
        if type(other) is not type(self):
            return NotImplemented
        return self.identity == (<Holder>other).identity

    def __hash__(self):
        return hash(self.identity)

    def __repr__(self):
        return f"<{type(self).__name__} handle={handle_or_null(self):#x}>"

    def __reduce__(self):
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")

    # What can be pickled for another process still has one owner in this one.
    def __copy__(self):
        return Holder.__reduce__(self)

    def __deepcopy__(self, memo):
        return Holder.__reduce__(self)


def holder_of(type kind, Resource resource not None):
    return hold(kind, resource)


def resource_of(Holder holder not None):
    """What to keep in place of the holder. It raises if the holder is closed."""
    return live(holder)


def handle_of(Holder holder not None):
    """The handle, which is 0 once closed."""
    return handle_or_null(holder)
