"""Keeps alive what queued work uses.

Before queueing, call `keep_if_captured`: a graph keeps everything, whoever is building it. If there is no graph, call
`keep_until_done` after queueing: that keeps only what no stream's order protects, until an event says that it may go.
"""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_DECREF, Py_INCREF

from cuda.bindings cimport cydriver
from cuda.core._base cimport captures
from cuda.core._base.captures cimport (
    ADMITTED,
    LEGACY_HANDLE,
    Capture,
    capture_of,
    enter_stream,
    is_capturing,
    leave_stream,
    meets_capture,
    wait_unless_captured,
)
from cuda.core._base.contexts cimport stream_context
from cuda.core._base.deferred cimport add_sweep, collect, collect_if_overdue, collect_soon, drop_later
from cuda.core._base.ownership cimport Holder, lasting, live, new_event, new_resource
from cuda.core._base.process cimport is_main_thread, this_thread
from cuda.core._base.status cimport check

from _weakref import ref

from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.ownership import ContextScope
from cuda.core._base.process import on_fork

cdef enum:
    # Recording an event again is cheap, and asking about one is not. So pieces of work share one, up to these limits.
    BATCH_LENGTH = 32
    BATCH_BYTES = 16 << 20
    BATCH_REPEATS = 256  # Work on arrays that the batch already keeps.
    REMEMBERED_ARRAYS = 32
    # A full queue of arrays that are smaller than this holds too little to be worth counting.
    LARGE_BYTES = 256 << 10
    # A stream's backlog may hold one part in this many of its device's memory.
    DEVICE_SHARES = 8

# A weak reference to the `CapturedOwners` of each capture.
cdef dict owners_by_capture = {}
# The `Backlog` of each stream that has one, by the stream's ID. A critical section of it guards them all.
cdef dict backlogs = {}
# The one that a legacy stream last added to, which spares a launch the search.
cdef Backlog legacy_backlog = None


@cython.no_gc_clear
cdef class GraphMemory(Resource):
    """Memory that a graph allocates. Dropping it during a capture adds the node that frees it."""

    def __cinit__(self):
        self.thread = PyThread_get_thread_ident()

    cdef Resource claim(self, uint64_t capture):
        self.thread = PyThread_get_thread_ident()
        # The graph that allocates cannot keep it, as dropping it is what frees the memory for the next launch.
        if capture and capture == self.allocating_capture:
            return None
        self.claiming_capture = capture if not self.is_claimed() or self.claiming_capture == capture else 0
        return Resource.claim(self, capture)

    cdef bint frees_in_capture(self) noexcept:
        if this_thread().is_collecting or self.thread != <long>PyThread_get_thread_ident():
            return False
        cdef uint64_t capture = 0
        try:
            capture = root_capture(self.stream.handle)
        except Exception:  # The release will report it.
            pass
        return capture != 0 and (not self.is_claimed() or capture == self.claiming_capture)


@cython.final
@cython.no_gc_clear
cdef class ArrayUse(Resource):
    cdef Passed passed

    cdef Resource claim(self, uint64_t capture):
        return (<Resource>self.owner).claim(capture) if isinstance(self.owner, Resource) else self

    cdef bint must_be_kept_on(self, Resource stream) noexcept:
        return not isinstance(self.owner, Resource) or not (<Resource>self.owner).is_freed_on(stream)


cdef Resource array_use(uintptr_t address, size_t size, keeper, bint may_block):
    """The owner to name for an array. `keeper` keeps `size` bytes alive for it, which `address` identifies."""
    cdef Resource use = ArrayUse.__new__(ArrayUse)
    use.handle, use.size, use.owner, use.may_block = address, size, keeper, may_block
    return use


cdef Resource passed_use(Resource use, Passed passed):
    """Let `keep_again` know the array by sight. `use` must keep that object."""
    (<ArrayUse>use).passed = passed
    return use


cdef object claim(owner, uint64_t capture):
    if isinstance(owner, Holder):
        owner = live(owner)
    return (<Resource>owner).claim(capture) if isinstance(owner, Resource) else owner


cpdef object claim_of(owner):
    """What a graph that is not being captured keeps, so that `owner`'s memory stays."""
    return claim(owner, 0) if isinstance(owner, (Holder, Resource)) else (owner, lasting(owner))


cpdef uintptr_t attach(uintptr_t graph, payload) except 0:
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


@cython.final
cdef class CapturedOwners:
    """What the graph of one capture keeps."""

    cdef int keep(self, owner) except -1:
        owner = claim(owner, self.root)
        cdef uintptr_t key = <uintptr_t><void*>owner
        # Most launches of a capture use what earlier ones did.
        if self.recent[key % <uintptr_t>RECENT_OWNERS] != key:
            self.by_id[key] = owner
            self.recent[key % <uintptr_t>RECENT_OWNERS] = key
        return 0

    def __dealloc__(self):
        if owners_by_capture is not None:
            owners_by_capture.pop(self.capture, None)


cdef CapturedOwners owners_of(Capture capture):
    reference = owners_by_capture.get(capture.id)
    cdef CapturedOwners owners = None if reference is None else reference()
    if owners is None:
        owners = CapturedOwners.__new__(CapturedOwners)
        owners.by_id, owners.capture, owners.root = {}, capture.id, capture.id
        # A capture that has been invalidated has no graph, and will never run.
        if capture.id:
            attach(capture.graph, owners)
            owners_by_capture[capture.id] = ref(owners)
    return owners


def captured_owners(uintptr_t stream, uint64_t root):
    """`root` is that of the capture around this one, or 0."""
    cdef CapturedOwners owners = owners_of(capture_of(stream))
    owners.root = root or owners.root
    return owners


cdef uint64_t root_capture(uintptr_t stream) except? 0:
    """0 unless the stream is being captured."""
    return owners_of(capture_of(stream)).root


cdef CapturedOwners owners_if_captured(uintptr_t stream):
    """None unless the stream, whose context is current, is being captured."""
    # While a capture of ours is open, the answer is likely to be yes, and then one question is enough.
    if not captures.open_captures and not is_capturing(stream):
        return None
    cdef Capture capture = capture_of(stream)
    return owners_of(capture) if capture.is_open else None


cpdef bint keep_if_captured(Resource stream, list owners) except -1:
    """Say whether the stream, whose context is current, is being captured. If so, its graph keeps `owners`."""
    cdef CapturedOwners kept = owners_if_captured(stream.handle)
    if kept is None:
        return False
    for owner in owners:
        kept.keep(owner)
    return True


@cython.final
cdef class Batch:
    """The owners of some work, and an event that follows all of it.

    The main thread's work on the legacy stream records the event only if it opens or fills the batch. In between, the
    batch is done when the stream is idle. Recording at a later time would make blocking streams wait for each other.
    """

    cdef Resource event
    cdef list owners
    cdef list large_addresses
    cdef size_t large_bytes  # Of the arrays that no later batch has.
    cdef int length
    cdef int recorders       # The threads that have added owners, and have yet to record the event.
    cdef int repeats
    cdef bint is_past_event  # Some of the work came after the event.
    cdef bint has_unknown_sizes  # So it may hold any amount, and must not depend on the main thread.
    cdef int passed_count
    cdef Passed[REMEMBERED_ARRAYS] passed  # The latest of its arrays.

    cdef bint is_open(self) noexcept:
        return self.length < BATCH_LENGTH and self.repeats < BATCH_REPEATS and self.large_bytes < BATCH_BYTES

    cdef bint can_skip_event(self) noexcept:
        return self.is_open() and not self.has_unknown_sizes

    cdef bint note_work(self, bint may_skip_event) noexcept:
        """Say whether the caller must `record`."""
        self.is_past_event = may_skip_event and self.can_skip_event()
        self.recorders += not self.is_past_event
        return not self.is_past_event

    cdef bint keeps(self, Passed array) noexcept:
        cdef int index
        for index in range(min(self.passed_count, <int>REMEMBERED_ARRAYS)):
            if self.passed[index].array == array.array and self.passed[index].address == array.address:
                return True
        return False


@cython.final
cdef class Backlog:
    """One stream's batches, oldest first."""

    cdef Resource context
    cdef unsigned long long context_id
    cdef Resource stream  # None if it may not exist any more.
    cdef list batches
    cdef dict last_use  # The batch and the size of each large array, by its address.
    cdef size_t large_bytes

    cdef bint is_alive(self) noexcept:
        """A context that has been destroyed or reset took its events with it."""
        return id_of(self.context) == self.context_id

    cdef bint is_captured(self) noexcept:
        """Another library may free its array on this stream, and would not think to wait for the capture's end."""
        return self.stream is not None and meets_capture(self.stream.handle)

    cdef Batch open_batch(self):
        cdef Batch batch = self.batches[-1] if self.batches else None
        return batch if batch is not None and batch.is_open() else None

    cdef int add(self, Batch batch, list owners, list large) except -1:
        cdef Resource memory
        batch.owners += owners
        batch.length += 1
        for owner in owners:
            if type(owner) is ArrayUse and (<ArrayUse>owner).passed.array != NULL:
                batch.passed[batch.passed_count % REMEMBERED_ARRAYS] = (<ArrayUse>owner).passed
                batch.passed_count += 1
                batch.has_unknown_sizes |= (<ArrayUse>owner).may_block  # CuPy only wraps that memory.
            else:
                batch.has_unknown_sizes = True
        for memory in large:
            self.forget(memory.handle, None)
            self.last_use[memory.handle] = batch, memory.size
            batch.large_addresses.append(memory.handle)
            batch.large_bytes += memory.size
            self.large_bytes += memory.size
        return 0

    cdef int forget(self, address, Batch only_if_in) except -1:
        use = self.last_use.get(address)
        if use is not None and (only_if_in is None or use[0] is only_if_in):
            (<Batch>use[0]).large_bytes -= use[1]
            self.large_bytes -= use[1]
            del self.last_use[address]
        return 0

    cdef bint is_legacy_stream_idle(self) except -1:
        """Only the main thread asks, as another could not know that it is about to begin a capture."""
        cdef int status = cydriver.CUDA_ERROR_NOT_READY
        try:
            with ContextScope(self.context):
                if is_main_thread() and enter_stream(LEGACY_HANDLE, False) == ADMITTED:
                    with nogil:
                        status = cydriver.cuStreamQuery(<cydriver.CUstream>LEGACY_HANDLE)
                    leave_stream(LEGACY_HANDLE)
        except Exception:  # The context has just gone, which the next sweep finds.
            return False
        return status != cydriver.CUDA_ERROR_NOT_READY

    cdef bint retire_oldest(self) except -1:
        """Say whether its work was done."""
        cdef Batch batch
        cdef int length
        with cython.critical_section(backlogs):
            batch = self.batches[0] if self.batches else None
            if batch is None or batch.recorders:
                return False
            length, event = batch.length + batch.repeats, None if batch.is_past_event else batch.event
            if event is None and len(self.batches) > 1 and not (<Batch>self.batches[1]).recorders:
                event = (<Batch>self.batches[1]).event
        cdef bint is_done = self.is_legacy_stream_idle() if event is None else has_passed(event)
        with cython.critical_section(backlogs):
            if not is_done or batch.length + batch.repeats != length:
                return False
            if self.batches and self.batches[0] is batch:
                del self.batches[0]
                for address in batch.large_addresses:
                    self.forget(address, batch)
        if self.stream is not None and this_thread().is_interrupting:
            self.hand_over(batch)
        return True

    cdef int hand_over(self, Batch batch) except -1:
        """What could block waits for the program's next call. By then, the stream may be in a capture."""
        cdef Resource keeper
        blocking = [each for each in batch.owners if isinstance(each, Resource) and (<Resource>each).may_block]
        if blocking:
            keeper = new_resource(0, release_nothing, self.context, blocking)
            keeper.stream, keeper.may_block = self.stream, True
        return 0

    cdef int wait(self, size_t bytes_to_leave, Py_ssize_t batches_to_leave) except -1:
        """Wait for the oldest batches. Any failure is left for the program's next call to find."""
        cdef list batches = self.batches[:max(0, len(self.batches) - batches_to_leave)]
        cdef Batch batch
        cdef size_t held = 0
        for batch in batches:
            held += batch.large_bytes
        with RelaxedCapture():
            for batch in batches:
                if bytes_to_leave and held <= bytes_to_leave:
                    break
                held -= min(held, batch.large_bytes)
                if batch.is_past_event and not batches_to_leave and is_main_thread():
                    try:
                        with ContextScope(self.context):
                            wait_unless_captured(LEGACY_HANDLE)
                    except Exception:
                        pass
                with nogil:
                    cydriver.cuEventSynchronize(<cydriver.CUevent>batch.event.handle)
        return 0

    cdef int limit(self) except -1:
        """A host that runs ahead of the GPU must not fill the device with temporaries that it has dropped."""
        cdef size_t total = 0
        if self.large_bytes > BATCH_BYTES:
            check(cydriver.cuDeviceTotalMem(&total, self.context.device_id))
            if self.large_bytes > total // DEVICE_SHARES:
                self.wait(total // DEVICE_SHARES, 1)
        return 0


cdef int release_nothing(Resource resource) except -1:
    return 0


cdef bint has_passed(Resource event) noexcept:
    with nogil:
        return cydriver.cuEventQuery(<cydriver.CUevent>event.handle) != cydriver.CUDA_ERROR_NOT_READY


cdef unsigned long long id_of(Resource context) noexcept:
    cdef unsigned long long context_id = 0
    cdef int status = cydriver.cuCtxGetId(<cydriver.CUcontext>context.handle, &context_id)
    return <unsigned long long>-1 if status == cydriver.CUDA_ERROR_CONTEXT_IS_DESTROYED else context_id


cdef object id_of_stream(Resource stream):
    cdef unsigned long long stream_id = stream.stream_id
    cdef int status
    if stream_id == 0:
        with nogil:
            status = cydriver.cuStreamGetId(<cydriver.CUstream>stream.handle, &stream_id)
        check(status)
        if stream.is_stream:
            stream.stream_id = stream_id
    return stream_id


cdef int record(Batch batch, Resource stream) except -1:
    with nogil:
        if cydriver.cuEventRecord(<cydriver.CUevent>batch.event.handle, <cydriver.CUstream>stream.handle):
            cydriver.cuStreamSynchronize(<cydriver.CUstream>stream.handle)
    with cython.critical_section(backlogs):
        batch.recorders -= 1
    return 0


cdef int keep_again(Resource stream, unsigned long long context_id, Passed* arrays, int count) except -1:
    """In place of `keep_until_done`, for arrays that the stream's latest batch keeps.

    Move the others to the front, and return their number. `context_id` is that of the current context, or 0.
    """
    cdef bint may_skip_event = stream.handle == LEGACY_HANDLE and is_main_thread()
    cdef bint must_record
    cdef Backlog backlog = None
    cdef Batch batch
    cdef int index, others = 0
    if may_skip_event and context_id:
        with cython.critical_section(backlogs):
            if legacy_backlog is not None and legacy_backlog.context_id == context_id and legacy_backlog.batches:
                backlog = legacy_backlog
    if backlog is None:
        try:
            backlog = backlogs.get(id_of_stream(stream))
        except Exception:  # `keep_until_done` deals with that.
            return count
    with cython.critical_section(backlogs):
        batch = backlog.batches[-1] if backlog is not None and backlog.batches else None
        if batch is None or batch.repeats >= BATCH_REPEATS:
            return count
        for index in range(count):
            if not batch.keeps(arrays[index]):
                arrays[others], arrays[index] = arrays[index], arrays[others]
                others += 1
        # Recording an event for each part would cost more than keeping them all anew.
        if others == count or others and not (may_skip_event and batch.can_skip_event()):
            return count
        batch.repeats += 1
        must_record = batch.note_work(may_skip_event)
    if must_record:
        record(batch, stream)
    collect_if_overdue()
    return others


cdef int add_to_backlog(Resource stream, list owners, list large) except -1:
    global legacy_backlog
    stream_id = id_of_stream(stream)
    cdef bint may_skip_event = stream.handle == LEGACY_HANDLE and is_main_thread()
    cdef bint must_record = True
    cdef Backlog backlog
    cdef Batch batch
    with cython.critical_section(backlogs):
        backlog = backlogs.get(stream_id)
        batch = None if backlog is None else backlog.open_batch()
        if batch is not None:
            backlog.add(batch, owners, large)
            must_record = batch.note_work(may_skip_event)
    cdef bint is_new = batch is None
    if is_new:
        if backlog is None:
            collect()
            backlog = Backlog.__new__(Backlog)
            backlog.context, backlog.batches, backlog.last_use = stream_context(stream), [], {}
            backlog.context_id = id_of(backlog.context)
            backlog.stream = stream if stream.context is not None else None
        batch = Batch.__new__(Batch)
        batch.owners, batch.large_addresses = [], []
        batch.event = new_event(backlog.context, cydriver.CU_EVENT_DISABLE_TIMING)
        with cython.critical_section(backlogs):
            backlog = backlogs.setdefault(stream_id, backlog)
            backlog.batches.append(batch)
            backlog.add(batch, owners, large)
            # The first work always records, so that a single call's arrays go whatever follows it on the stream.
            batch.note_work(False)
            if may_skip_event and backlog.context.owner is None:
                legacy_backlog = backlog
    if must_record:
        record(batch, stream)
    if is_new:
        collect_soon()
        if len(backlog.batches) > 1:
            backlog.limit()
            collect()
    collect_if_overdue()
    return 0


cpdef int keep_until_done(Resource stream, list owners) except -1:
    """Keep `owners` until the work so far on the stream, whose context is current, is done."""
    cdef list kept = [], large = []
    cdef Resource memory
    for owner in owners:
        if isinstance(owner, Resource):
            memory = <Resource>owner
            if not memory.must_be_kept_on(stream):
                continue
            if memory.size >= LARGE_BYTES:
                large.append(memory)
            owner = memory.claim(0)
        if owner is not None:
            kept.append(owner)
    if kept:
        try:
            add_to_backlog(stream, kept, large)
        except Exception:
            # The work is queued, so its call must succeed. With no event to follow the work, only waiting is safe.
            with nogil:
                cydriver.cuStreamSynchronize(<cydriver.CUstream>stream.handle)
    return 0


cdef bint retire_finished() except -1:
    cdef Backlog backlog
    cdef bint is_alive
    for stream_id, backlog in backlogs.copy().items():
        is_alive = backlog.is_alive()
        if not is_alive:
            Py_INCREF(backlog)  # Its addresses may be someone else's by now, so nothing in it may be freed.
        while is_alive and not backlog.is_captured() and backlog.retire_oldest():
            pass
        with cython.critical_section(backlogs):
            if (not is_alive or not backlog.batches) and backlogs.get(stream_id) is backlog:
                del backlogs[stream_id]
    return len(backlogs) != 0


def wait_for_backlogs():
    """For when memory runs out. Say whether anything was waiting to be released."""
    cdef Backlog backlog
    for backlog in backlogs.copy().values():
        if backlog.is_alive():
            backlog.wait(0, 0)
    return collect()


def _enter_child():
    """Another library's arrays may call CUDA as they go, which a forked child cannot."""
    global backlogs, legacy_backlog
    Py_INCREF(backlogs)
    backlogs, legacy_backlog = {}, None


add_sweep(retire_finished)
on_fork(after_in_child=_enter_child)
