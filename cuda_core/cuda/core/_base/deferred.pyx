"""When what could not be released at once is released.

`collect` does it. Calls that wait for the GPU call that, and so does a full garbage collection. While anything is left,
an alarm also interrupts the main thread, so that memory comes back whatever the program does next. What could block or
take a lock is not released by an interruption. The alarm's thread calls neither Python nor CUDA: a program with one
thread must never find that another has used its streams.
"""

from cpython.exc cimport PyErr_SetInterrupt
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdlib cimport free, malloc

from cuda.core._base cimport process
from cuda.core._base.captures cimport relax, restore_mode
from cuda.core._base.process cimport (
    ThreadState,
    allow_exit,
    call_in_child,
    delay_exit,
    is_finalizing,
    pause,
    this_thread,
    unlock_in_child,
)

import gc


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*function)(void*) noexcept, void* argument) noexcept nogil
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument) noexcept nogil

cdef enum:
    ALARM_MICROSECONDS = 10_000
    IDLE_RINGS = 100  # The alarm's thread ends after this many.
    MAX_SWEEPS = 2
    OLDEST_GENERATION = 2

cdef struct Dropped:
    void* reference
    Dropped* next

cdef Sweep[MAX_SWEEPS] sweeps
cdef int sweep_count = 0

# The lock guards everything below it, and `is_overdue`. Nobody waits for the GIL while holding it.
cdef PyThread_type_lock lock = PyThread_allocate_lock()
cdef Dropped* dropped = NULL
cdef Dropped* awaiting_call = NULL
cdef int collectors = 0
cdef bint has_work = False
cdef bint has_alarm = False
cdef bint is_main_thread_asked = False


cdef void add_sweep(Sweep sweep) noexcept:
    global sweep_count
    sweeps[sweep_count] = sweep
    sweep_count += 1


cdef void ask_main_thread() noexcept nogil:
    """The caller holds the lock."""
    global is_main_thread_asked, is_overdue
    is_overdue = True
    if not is_main_thread_asked and delay_exit():
        is_main_thread_asked = Py_AddPendingCall(collect_on_main_thread, NULL) == 0
        allow_exit()


cdef int collect_on_main_thread(void* unused) noexcept:
    global is_main_thread_asked
    PyThread_acquire_lock(lock, WAIT_LOCK)
    is_main_thread_asked = False
    PyThread_release_lock(lock)
    # What a graph or a host function releases comes at no call of the program's, so all of that goes now.
    run_collection(False, True)
    return 0


cdef void run_alarm(void* unused) noexcept nogil:
    global has_alarm
    cdef int idle_rings = 0
    while idle_rings < IDLE_RINGS:
        pause(ALARM_MICROSECONDS)
        PyThread_acquire_lock(lock, WAIT_LOCK)
        if has_work:
            idle_rings = 0
            ask_main_thread()
        else:
            idle_rings += 1
        has_alarm = idle_rings < IDLE_RINGS
        PyThread_release_lock(lock)


cdef void note_work() noexcept nogil:
    """The caller holds the lock."""
    global has_alarm, has_work
    has_work = True
    if not has_alarm and delay_exit():
        has_alarm = PyThread_start_new_thread(run_alarm, NULL) != <unsigned long>-1
        allow_exit()


cdef void collect_soon() noexcept nogil:
    """Call this after leaving something for a sweep."""
    PyThread_acquire_lock(lock, WAIT_LOCK)
    note_work()
    PyThread_release_lock(lock)


cdef void push(Dropped** entries, void* reference) noexcept nogil:
    """The caller holds the lock."""
    cdef Dropped* entry = <Dropped*>malloc(sizeof(Dropped))
    if entry != NULL:
        entry[0] = Dropped(reference, entries[0])
        entries[0] = entry


cdef void drop_all(Dropped** entries) noexcept:
    cdef Dropped* entry
    cdef Dropped* following
    PyThread_acquire_lock(lock, WAIT_LOCK)
    entry, entries[0] = entries[0], NULL
    PyThread_release_lock(lock)
    while entry != NULL:
        following = entry.next
        Py_XDECREF(<PyObject*>entry.reference)
        free(entry)
        entry = following


cdef void drop_later(void* reference) noexcept nogil:
    """Take over one reference to a Python object. It needs no GIL, and fits a CUDA user object's destructor."""
    PyThread_acquire_lock(lock, WAIT_LOCK)
    push(&dropped, reference)
    note_work()
    ask_main_thread()
    PyThread_release_lock(lock)


def drop_soon(reference):
    """Keep `reference` until the next `collect`."""
    Py_INCREF(reference)
    drop_later(<void*>reference)


cdef void drop_at_next_call(reference) noexcept:
    """For what an interruption must not release."""
    Py_INCREF(reference)
    PyThread_acquire_lock(lock, WAIT_LOCK)
    push(&awaiting_call, <void*>reference)
    PyThread_release_lock(lock)


cdef void count_collector(int change) noexcept:
    global collectors, has_work, is_overdue
    PyThread_acquire_lock(lock, WAIT_LOCK)
    collectors += change
    if change > 0:
        has_work = is_overdue = False
    PyThread_release_lock(lock)


cdef bint run_collection(bint interrupts_to_drop, bint interrupts_to_sweep) noexcept:
    """Say whether anything was waiting."""
    # Another thread that is collecting may be slow to reach what this one has just waited for.
    if not has_work and not collectors and (interrupts_to_sweep or awaiting_call == NULL):
        return False
    cdef ThreadState* thread = this_thread()
    if thread.is_in_callback or thread.is_collecting or is_finalizing():
        return False
    # Another library's objects may call CUDA as they go, and did not choose this moment.
    cdef int index, mode = relax() if process.has_driver else -1
    count_collector(1)
    thread.is_collecting, thread.is_interrupting = True, interrupts_to_drop
    drop_all(&dropped)
    thread.is_interrupting = interrupts_to_sweep
    if not interrupts_to_sweep:
        drop_all(&awaiting_call)
    # The later ones depend on the earlier, and can leave them more to do.
    for index in reversed(range(sweep_count)):
        if sweeps[index]():
            collect_soon()
    thread.is_collecting = thread.is_interrupting = False
    count_collector(-1)
    restore_mode(mode)
    if thread.owes_interrupt:
        thread.owes_interrupt = False
        PyErr_SetInterrupt()
    return True


cpdef bint collect() noexcept:
    """Release whatever has been put off and can go now. Say whether anything was waiting."""
    return run_collection(False, False)


cdef void interrupt_to_collect() noexcept:
    run_collection(True, True)


def _follow_garbage_collection(phase, info):
    if phase == "stop" and info["generation"] == OLDEST_GENERATION:
        collect()


cdef void enter_child() noexcept nogil:
    """What the parent had put off stays the parent's."""
    global awaiting_call, collectors, dropped, has_alarm, has_work, is_main_thread_asked, is_overdue
    unlock_in_child(lock)
    awaiting_call = dropped = NULL
    collectors = 0
    has_alarm = has_work = is_main_thread_asked = is_overdue = False


call_in_child(enter_child)
gc.callbacks.append(_follow_garbage_collection)
