"""Stream captures, ours and other libraries'. The driver is asked each time, so nothing here can be out of date.

A release must not touch a stream that is being captured. It runs between `enter_stream` and `leave_stream`, and our own
captures begin and spread between `begin_change` and `end_change`. On one stream, the two exclude each other: a release
is turned away, and tries again later. The end of a capture reaches all its streams, so every release waits for that.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident

from cuda.core._base.process cimport call_in_child, pause
from cuda.core._base.status cimport check

# The majors give this name to forms that differ by one parameter.
ctypedef cydriver.CUresult (*InfoOf12)(
    cydriver.CUstream, void*, void*, void*, void*, void*
) except? cydriver.CUDA_ERROR_NOT_FOUND nogil
ctypedef cydriver.CUresult (*InfoOf13)(
    cydriver.CUstream, void*, void*, void*, void*, void*, void*
) except? cydriver.CUDA_ERROR_NOT_FOUND nogil

cdef enum Purpose:
    RELEASE
    BLOCKING_RELEASE
    CHANGE

cdef struct Visit:
    uintptr_t stream
    long thread
    Purpose purpose

cdef enum:
    MAX_VISITS = 256  # Any more have to try again.
    PAUSE_MICROSECONDS = 100
    # A release that runs the program's code may be waiting for the thread that wants to capture. This is a second.
    MAX_PAUSES = 6000

# A critical section of `gate` guards the three below it, and `open_captures`.
cdef object gate = object()
cdef Visit[MAX_VISITS] visits
cdef int visit_count = 0
cdef int ending_captures = 0


cdef bint is_capturing(uintptr_t stream) except -1:
    """Whether work that is queued on the stream goes into a graph."""
    cdef cydriver.CUstreamCaptureStatus state = cydriver.CU_STREAM_CAPTURE_STATUS_NONE
    if stream == LEGACY_HANDLE:
        return False
    cdef int status = cydriver.cuStreamIsCapturing(<cydriver.CUstream>stream, &state)
    if status == cydriver.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return False
    check(status)
    return state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE


cdef bint meets_capture(uintptr_t stream) noexcept:
    """Whether the stream is being captured, or is the legacy stream and waits for one that is."""
    cdef cydriver.CUstreamCaptureStatus state = cydriver.CU_STREAM_CAPTURE_STATUS_NONE
    cdef cydriver.CUcontext current = NULL
    # With no context there is no default stream, and asking about one is an error, which tools report.
    if stream <= PER_THREAD_HANDLE and (cydriver.cuCtxGetCurrent(&current) or current == NULL):
        return False
    cdef int status = cydriver.cuStreamIsCapturing(<cydriver.CUstream>stream, &state)
    if status:
        return status == cydriver.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
    return state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE


cdef Capture capture_of(uintptr_t stream) except *:
    cdef cydriver.CUstream handle = <cydriver.CUstream>stream
    cdef void* query = <void*>cydriver.cuStreamGetCaptureInfo
    cdef cydriver.CUstreamCaptureStatus state
    cdef Capture capture
    cdef int status
    if stream == LEGACY_HANDLE:
        return Capture(0, 0, False)
    with nogil:
        if cydriver.CUDA_VERSION < 13000:
            status = (<InfoOf12>query)(handle, &state, &capture.id, &capture.graph, NULL, NULL)
        else:
            status = (<InfoOf13>query)(handle, &state, &capture.id, &capture.graph, NULL, NULL, NULL)
    if status == cydriver.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return Capture(0, 0, False)
    check(status)
    if state != cydriver.CU_STREAM_CAPTURE_STATUS_ACTIVE:
        return Capture(0, 0, state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE)
    capture.is_open = True
    capture.id += 1  # The driver does not promise that 0 is unused.
    return capture


def capture_status(uintptr_t stream):
    """The `CUstreamCaptureStatus`, as an int."""
    cdef cydriver.CUstreamCaptureStatus state
    check(cydriver.cuStreamIsCapturing(<cydriver.CUstream>stream, &state))
    return <int>state


def frontier(uintptr_t stream):
    """The nodes that the next captured one will come after."""
    from cuda.bindings import driver
    from cuda.core._base.errors import handle_return

    # `v2.driver` would import NumPy for this list. The older form fails if an edge has data.
    query = driver.cuStreamGetCaptureInfo_v3 if cydriver.CUDA_VERSION < 13000 else driver.cuStreamGetCaptureInfo
    return [int(node) for node in handle_return(query(stream))[3] or ()]


cdef bint has_just_allocated(uintptr_t stream, uintptr_t address) except -1:
    """Whether the stream is being captured, and its latest node allocates this address."""
    cdef cydriver.CUgraphNodeType kind
    cdef cydriver.CUDA_MEM_ALLOC_NODE_PARAMS allocation
    cdef uintptr_t node
    cdef int status
    for node in frontier(stream) if capture_of(stream).id else ():
        with nogil:
            status = cydriver.cuGraphNodeGetType(<cydriver.CUgraphNode>node, &kind)
        if not status and kind == cydriver.CU_GRAPH_NODE_TYPE_MEM_ALLOC:
            with nogil:
                status = cydriver.cuGraphMemAllocNodeGetParams(<cydriver.CUgraphNode>node, &allocation)
            if not status and allocation.dptr == address:
                return True
    return False


cdef int relax() noexcept:
    """Let this thread make the calls that a capture in global mode forbids. Pass the result to `restore_mode`."""
    cdef cydriver.CUstreamCaptureMode mode = cydriver.CU_STREAM_CAPTURE_MODE_RELAXED
    return -1 if cydriver.cuThreadExchangeStreamCaptureMode(&mode) else <int>mode


cdef void restore_mode(int mode) noexcept:
    cdef cydriver.CUstreamCaptureMode previous
    if mode >= 0:
        previous = <cydriver.CUstreamCaptureMode>mode
        cydriver.cuThreadExchangeStreamCaptureMode(&previous)


cdef class RelaxedCapture:
    """Inside `with`, this thread may manage memory without invalidating anyone's capture."""

    cdef int mode

    def __enter__(self):
        self.mode = relax()

    def __exit__(self, exc_type, exc_value, traceback):
        restore_mode(self.mode)


cdef int rest() except -1:
    with nogil:
        pause(PAUSE_MICROSECONDS)
    return PyErr_CheckSignals()


cdef void add_visit(uintptr_t stream, Purpose purpose) noexcept:
    global visit_count
    visits[visit_count] = Visit(stream, PyThread_get_thread_ident(), purpose)
    visit_count += 1


cdef void remove_visit(uintptr_t stream, bint is_change) noexcept:
    global visit_count
    cdef long thread = PyThread_get_thread_ident()
    cdef int index
    with cython.critical_section(gate):
        for index in reversed(range(visit_count)):
            if visits[index].stream == stream and visits[index].thread == thread:
                if (visits[index].purpose == CHANGE) == is_change:
                    visit_count -= 1
                    visits[index] = visits[visit_count]
                    break


cdef bint is_changing(uintptr_t stream) noexcept:
    cdef Visit visit
    for visit in visits[:visit_count]:
        if visit.purpose == CHANGE and (visit.stream == stream or stream <= LEGACY_HANDLE):
            return True
    return False


cdef Admission enter_stream(uintptr_t stream, bint may_block) noexcept:
    """If admitted, no capture of ours reaches the stream until `leave_stream`."""
    while True:
        with cython.critical_section(gate):
            if not ending_captures:
                if visit_count == MAX_VISITS or is_changing(stream):
                    return CHANGING
                if meets_capture(stream):
                    return CAPTURED
                add_visit(stream, BLOCKING_RELEASE if may_block else RELEASE)
                return ADMITTED
        with nogil:
            pause(PAUSE_MICROSECONDS)


cdef void leave_stream(uintptr_t stream) noexcept:
    remove_visit(stream, False)


cdef bint is_blocking(uintptr_t stream) noexcept:
    cdef unsigned int flags = cydriver.CU_STREAM_NON_BLOCKING
    # Asking about a stream that is being captured would invalidate the capture.
    if not meets_capture(stream):
        with nogil:
            cydriver.cuStreamGetFlags(<cydriver.CUstream>stream, &flags)
    return not flags & cydriver.CU_STREAM_NON_BLOCKING


cdef bint is_visited(uintptr_t stream, bint counts_blocking) noexcept:
    """Whether another thread is releasing something that a capture of this stream would get in the way of."""
    cdef long thread = PyThread_get_thread_ident()
    cdef bint has_stream = False, has_legacy = False
    cdef Visit visit
    with cython.critical_section(gate):
        for visit in visits[:visit_count]:
            if visit.purpose == CHANGE:
                continue
            # This is a release itself. Two of those must not wait for each other.
            if visit.thread == thread:
                return False
            if visit.purpose == RELEASE or counts_blocking:
                has_stream |= visit.stream == stream
                has_legacy |= visit.stream <= LEGACY_HANDLE
    return has_stream or has_legacy and is_blocking(stream)


cdef bint try_change(uintptr_t stream) noexcept:
    with cython.critical_section(gate):
        if visit_count == MAX_VISITS:
            return False
        add_visit(stream, CHANGE)
        return True


cdef int begin_change(uintptr_t stream) except -1:
    """Call this before a capture may reach the stream, and `end_change` after."""
    cdef long pauses = 0
    while not try_change(stream):
        rest()
    try:
        while is_visited(stream, pauses < MAX_PAUSES):
            rest()
            pauses += 1
    except BaseException:
        end_change(stream)
        raise
    return 0


cdef void end_change(uintptr_t stream) noexcept:
    remove_visit(stream, True)


cdef void count_captures(int opened, int ending) noexcept:
    global ending_captures, open_captures
    with cython.critical_section(gate):
        open_captures += opened
        ending_captures += ending


cpdef bint wait_unless_captured(uintptr_t stream) except -1:
    """Wait for the stream's work if that spoils no capture, and say whether it was done."""
    cdef Admission admission = enter_stream(stream, True)
    cdef int mode, status
    while admission == CHANGING:
        rest()
        admission = enter_stream(stream, True)
    if admission == CAPTURED:
        return False
    mode = relax()
    with nogil:
        status = cydriver.cuStreamSynchronize(<cydriver.CUstream>stream)
    restore_mode(mode)
    leave_stream(stream)
    check(status)
    return True


def begin_capture(uintptr_t stream, int mode, uintptr_t graph):
    """Capture into `graph`, or into a new one if that is 0. Return the graph."""
    cdef cydriver.CUstream handle = <cydriver.CUstream>stream
    cdef cydriver.CUstreamCaptureMode native = <cydriver.CUstreamCaptureMode>mode
    cdef int status
    begin_change(stream)
    try:
        with nogil:
            if graph:
                status = cydriver.cuStreamBeginCaptureToGraph(handle, <cydriver.CUgraph>graph, NULL, NULL, 0, native)
            else:
                status = cydriver.cuStreamBeginCapture(handle, native)
        check(status)
        count_captures(1, 0)
    finally:
        end_change(stream)
    return graph or capture_of(stream).graph


def end_capture(uintptr_t stream):
    """Return the status, and whether the capture is over. A failure ends it too, unless the thread is the wrong one."""
    cdef cydriver.CUgraph graph
    cdef int status
    count_captures(0, 1)
    try:
        with nogil:
            status = cydriver.cuStreamEndCapture(<cydriver.CUstream>stream, &graph)
    finally:
        count_captures(0, -1)
    if status == cydriver.CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD and meets_capture(stream):
        return status, False
    count_captures(-1, 0)
    return status, True


cdef void enter_child() noexcept nogil:
    global ending_captures, open_captures, visit_count
    ending_captures = open_captures = visit_count = 0


call_in_child(enter_child)
