"""When what could not be released at once is released.

`collect` does it. Calls that wait for the GPU call that. While anything is left, an alarm also has the main thread call
it, so that nothing depends on what the program does next. The alarm's thread calls neither Python nor CUDA: a program
with one thread must never find that another has used its streams.
"""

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
from cuda.core._base.process cimport ThreadState, allow_exit, delay_exit, is_finalizing, this_thread

from cuda.core._base.process import on_fork


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*function)(void*) noexcept, void* argument) noexcept nogil
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument) noexcept nogil
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int interruptible) noexcept nogil

cdef enum:
    ALARM_MICROSECONDS = 10_000
    IDLE_RINGS = 100  # The alarm's thread ends after this many.
    MAX_SWEEPS = 2

cdef struct Dropped:
    void* reference
    Dropped* next

cdef Sweep[MAX_SWEEPS] sweeps
cdef int sweep_count = 0
# Waiting for this lock is a sleep that needs no interpreter.
cdef PyThread_type_lock never_free = PyThread_allocate_lock()
PyThread_acquire_lock(never_free, WAIT_LOCK)

# The lock guards everything below it, and `is_overdue`. Nobody waits for the GIL while holding it.
cdef PyThread_type_lock lock = PyThread_allocate_lock()
cdef Dropped* dropped = NULL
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
    collect()
    return 0


cdef void run_alarm(void* unused) noexcept nogil:
    global has_alarm
    cdef int idle_rings = 0
    while idle_rings < IDLE_RINGS:
        PyThread_acquire_lock_timed(never_free, ALARM_MICROSECONDS, False)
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


cdef void drop_later(void* reference) noexcept nogil:
    """Take over one reference to a Python object. It needs no GIL, and fits a CUDA user object's destructor."""
    global dropped
    cdef Dropped* entry = <Dropped*>malloc(sizeof(Dropped))
    if entry == NULL:
        return
    PyThread_acquire_lock(lock, WAIT_LOCK)
    entry[0] = Dropped(reference, dropped)
    dropped = entry
    note_work()
    ask_main_thread()
    PyThread_release_lock(lock)


def drop_soon(reference):
    """Keep `reference` until the next `collect`."""
    Py_INCREF(reference)
    drop_later(<void*>reference)


cdef void sweep_all() noexcept:
    global dropped, has_work, is_overdue
    cdef Dropped* entry
    cdef Dropped* following
    cdef int index
    PyThread_acquire_lock(lock, WAIT_LOCK)
    entry, dropped = dropped, NULL
    has_work = is_overdue = False
    PyThread_release_lock(lock)
    while entry != NULL:
        following = entry.next
        Py_XDECREF(<PyObject*>entry.reference)
        free(entry)
        entry = following
    # The later ones depend on the earlier, and can leave them more to do.
    for index in reversed(range(sweep_count)):
        if sweeps[index]():
            collect_soon()


cpdef void collect() noexcept:
    """Release whatever has been put off and can go now."""
    if not has_work:
        return
    cdef ThreadState* thread = this_thread()
    if thread.is_in_callback or thread.is_collecting or is_finalizing():
        return
    # Another library's objects may call CUDA as they go, and did not choose this moment.
    cdef int mode = relax() if process.has_driver else -1
    thread.is_collecting = True
    sweep_all()
    thread.is_collecting = False
    restore_mode(mode)


def _enter_child():
    """What the parent had put off stays the parent's."""
    global dropped, has_alarm, has_work, is_main_thread_asked, is_overdue, lock
    lock = PyThread_allocate_lock()
    dropped = NULL
    has_alarm = has_work = is_main_thread_asked = is_overdue = False


on_fork(after_in_child=_enter_child)
