"""The rows of the trace that is being recorded, and their names. Any thread adds to it, without the GIL."""

from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset, strcmp, strlen

from cuda.core._base.process cimport call_in_child, unlock_in_child


cdef extern from "<time.h>" nogil:
    cdef struct timespec:
        long long tv_sec
        long tv_nsec

    enum: TIME_UTC
    int timespec_get(timespec* time, int base)

cdef enum:
    MAX_NAME_BYTES = 64 << 20

cdef struct Store:
    uint32_t opening  # 0 while it is closed.
    size_t limit
    size_t dropped
    Row* rows
    size_t count
    size_t room
    char* names  # Each is there once, and ends with a NUL.
    size_t name_bytes
    size_t name_room
    uint32_t* slots  # A hash table of each name's place, plus 1.
    size_t slots_used
    size_t slot_count

# Nobody waits for the GIL while holding it.
cdef PyThread_type_lock guard = PyThread_allocate_lock()
cdef Store store
cdef uint32_t openings = 0


cdef uint64_t now() noexcept nogil:
    """Nanoseconds of the wall clock, which is CUPTI's default and so what its other clients expect."""
    cdef timespec time
    timespec_get(&time, TIME_UTC)
    return <uint64_t>time.tv_sec * 1_000_000_000 + time.tv_nsec


cdef void lock() noexcept nogil:
    PyThread_acquire_lock(guard, WAIT_LOCK)


cdef void unlock() noexcept nogil:
    PyThread_release_lock(guard)


cdef uint32_t opening() noexcept nogil:
    """A number that differs for each trace, or 0 between traces."""
    return store.opening


cdef bint reserve(void** memory, size_t* room, size_t wanted, size_t limit, size_t item_size) noexcept nogil:
    if wanted <= room[0]:
        return True
    cdef size_t larger = min(2 * wanted + 1024, limit)
    cdef void* moved = realloc(memory[0], larger * item_size) if wanted <= limit else NULL
    if moved != NULL:
        memory[0], room[0] = moved, larger
    return moved != NULL


cdef uint32_t* slot_for(const char* name, uint32_t* slots, size_t count) noexcept nogil:
    cdef size_t index = 0
    cdef const char* letter = name
    while letter[0]:
        index = index * 1_000_003 + <unsigned char>letter[0]
        letter += 1
    index &= count - 1
    while slots[index] and strcmp(store.names + slots[index] - 1, name):
        index = (index + 1) & (count - 1)
    return &slots[index]


cdef bint add_slots() noexcept nogil:
    cdef size_t index, count = max(2 * store.slot_count, <size_t>256)
    cdef uint32_t* slots = <uint32_t*>calloc(count, sizeof(uint32_t))
    if slots == NULL:
        return False
    for index in range(store.slot_count):
        if store.slots[index]:
            slot_for(store.names + store.slots[index] - 1, slots, count)[0] = store.slots[index]
    free(store.slots)
    store.slots, store.slot_count = slots, count
    return True


cdef int64_t place_of(const char* name) noexcept nogil:
    """-1 if there is no room for it."""
    if 2 * store.slots_used >= store.slot_count and not add_slots():
        return -1
    cdef uint32_t* slot = slot_for(name, store.slots, store.slot_count)
    cdef size_t size
    if not slot[0]:
        size = strlen(name) + 1
        if not reserve(<void**>&store.names, &store.name_room, store.name_bytes + size, MAX_NAME_BYTES, 1):
            return -1
        memcpy(store.names + store.name_bytes, name, size)
        slot[0] = store.name_bytes + 1
        store.name_bytes += size
        store.slots_used += 1
    return slot[0] - 1


cdef int64_t add(const Row* row, const char* name) noexcept nogil:
    """Copy both, and return the row's index. It is -1 if the store is closed or full."""
    if not store.opening:
        return -1
    cdef int64_t place = -1
    if reserve(<void**>&store.rows, &store.room, store.count + 1, store.limit, sizeof(Row)):
        place = place_of(name if name != NULL else <const char*>"")
    if place < 0:
        store.dropped += 1
        return -1
    store.rows[store.count] = row[0]
    store.rows[store.count].name = place
    store.count += 1
    return store.count - 1


cdef Row* row_at(int64_t index) noexcept nogil:
    return &store.rows[index] if 0 <= index < <int64_t>store.count else NULL


cdef void count_dropped(size_t count) noexcept nogil:
    if store.opening:
        store.dropped += count


def open_store(size_t limit):
    """Begin to take up to `limit` rows, and return the time."""
    global openings
    lock()
    openings += 1
    store.opening, store.limit = openings, limit
    unlock()
    return now()


def close_store():
    """Return the rows, their names, how many were dropped, and the time."""
    lock()
    cdef Store closed = store
    memset(&store, 0, sizeof(store))
    unlock()
    try:
        rows = (<char*>closed.rows)[:closed.count * sizeof(Row)] if closed.count else b""
        return rows, closed.names[:closed.name_bytes] if closed.count else b"", closed.dropped, now()
    finally:
        free(closed.rows)
        free(closed.names)
        free(closed.slots)


cdef void enter_child() noexcept nogil:
    """Another thread may have been moving the rows, so they are abandoned and not freed."""
    unlock_in_child(guard)
    memset(&store, 0, sizeof(store))


call_in_child(enter_child)
