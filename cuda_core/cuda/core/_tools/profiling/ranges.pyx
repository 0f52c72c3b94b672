"""An NVTX tool, which puts ranges and marks in the store. NVTX loads this extension as a plain library.

CUPTI can be that tool too, but would then have to be loaded before the first annotation, and stay.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy, memset, strlen

from cuda.core._tools.profiling cimport store
from cuda.core._tools.profiling.store cimport Row


cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_native_id() noexcept nogil

cdef extern from *:
    """
    static int (*attach_tool)(void *);

    #ifdef _WIN32
    __declspec(dllexport)
    #else
    __attribute__((visibility("default")))
    #endif
    int InitializeInjectionNvtx2(void *get_table) { return attach_tool ? attach_tool(get_table) : 0; }
    """
    int (*attach_tool)(void* get_table) noexcept nogil

# NVTX's interface for tools, version 3.
cdef enum:
    TABLE_OF_CALLBACKS = 1
    MODULE_WITH_DOMAINS = 5
    SLOT_MARK = 1
    SLOT_START = 2
    SLOT_END = 3
    SLOT_PUSH = 4
    SLOT_POP = 5
    SLOT_REGISTER_STRING = 10
    SLOT_CREATE_DOMAIN = 12
    MESSAGE_TEXT = 1
    MESSAGE_REGISTERED = 3
    DEPTH_IS_UNKNOWN = -2

cdef struct Attributes:
    uint64_t unread[4]
    int32_t message_type
    const char* message

cdef struct Callbacks:
    size_t size
    int (*get_slots)(int module, void**** slots, unsigned int* count) noexcept nogil

ctypedef const Callbacks* (*GetTable)(uint32_t which) noexcept nogil

# The ranges that one thread has pushed in one domain. While a row is open, its `size` is the index of the one below.
cdef struct Stack:
    uint64_t thread
    void* domain
    int64_t top
    size_t dropped  # Pushes above `top` that have no row.

cdef enum:
    MAX_STACKS = 1024

# The store's lock guards these. A stack is removed when it is empty.
cdef Stack stacks[MAX_STACKS]
cdef int stack_count = 0
cdef uint32_t opening_of_stacks = 0

cdef bint was_attached = False


cdef int64_t add_row(uint8_t kind, const Attributes* attributes, int64_t below) noexcept nogil:
    cdef Row row
    cdef bint has_text = attributes != NULL and attributes.message_type in (MESSAGE_TEXT, MESSAGE_REGISTERED)
    memset(&row, 0, sizeof(row))
    row.kind, row.lane, row.size, row.start = kind, PyThread_get_thread_native_id(), below, store.now()
    if kind == store.MARK:
        row.end = row.start
    return store.add(&row, attributes.message if has_text else NULL)


cdef void end_row(Row* row) noexcept nogil:
    if row != NULL and row.kind == store.RANGE and not row.end:
        row.end = max(store.now(), row.start)


cdef Stack* stack_of(void* domain, bint may_add) noexcept nogil:
    global opening_of_stacks, stack_count
    cdef uint64_t thread = PyThread_get_thread_native_id()
    cdef int index
    if opening_of_stacks != store.opening():
        opening_of_stacks, stack_count = store.opening(), 0
    for index in range(stack_count):
        if stacks[index].thread == thread and stacks[index].domain == domain:
            return &stacks[index]
    if not may_add or stack_count == MAX_STACKS:
        return NULL
    stacks[stack_count] = Stack(thread, domain, -1, 0)
    stack_count += 1
    return &stacks[stack_count - 1]


cdef int push(void* domain, const Attributes* attributes) noexcept nogil:
    cdef int64_t index = -1
    store.lock()
    cdef Stack* stack = stack_of(domain, True) if store.opening() else NULL
    if stack == NULL or stack.dropped:
        store.count_dropped(1)
    else:
        index = add_row(store.RANGE, attributes, stack.top)
    if index >= 0:
        stack.top = index
    elif stack != NULL:
        stack.dropped += 1
    store.unlock()
    return DEPTH_IS_UNKNOWN


cdef int pop(void* domain) noexcept nogil:
    """With no stack, the range began before the trace did."""
    global stack_count
    cdef Row* row
    store.lock()
    cdef Stack* stack = stack_of(domain, False) if store.opening() else NULL
    if stack != NULL:
        if stack.dropped:
            stack.dropped -= 1
        else:
            row = store.row_at(stack.top)
            end_row(row)
            stack.top = <int64_t>row.size
        if stack.top < 0 and not stack.dropped:
            stack_count -= 1
            stack[0] = stacks[stack_count]
    store.unlock()
    return DEPTH_IS_UNKNOWN


cdef uint64_t start(void* domain, const Attributes* attributes) noexcept nogil:
    """The range's id says which trace it is in, and which row."""
    store.lock()
    cdef int64_t index = add_row(store.RANGE, attributes, -1) if store.opening() else -1
    cdef uint64_t identity = <uint64_t>store.opening() << 32 | <uint64_t>index if index >= 0 else 0
    store.unlock()
    return identity


cdef void end(void* domain, uint64_t identity) noexcept nogil:
    store.lock()
    if identity >> 32 == store.opening():
        end_row(store.row_at(<uint32_t>identity))
    store.unlock()


cdef void mark(void* domain, const Attributes* attributes) noexcept nogil:
    store.lock()
    if store.opening():
        add_row(store.MARK, attributes, -1)
    store.unlock()


cdef void* copy_text(const char* text) noexcept nogil:
    """A domain's handle, or a string's. NVTX lets a program use either for as long as it runs."""
    cdef size_t size = strlen(text) + 1 if text != NULL else 0
    cdef void* copy = malloc(size) if size else NULL
    return memcpy(copy, text, size) if copy != NULL else NULL


cdef void* register_string(void* domain, const char* text) noexcept nogil:
    return copy_text(text)


cdef int attach(void* get_table) noexcept nogil:
    global was_attached
    cdef const Callbacks* callbacks = (<GetTable>get_table)(TABLE_OF_CALLBACKS)
    cdef void*** slots = NULL
    cdef unsigned int count = 0
    if callbacks == NULL or not callbacks.get_slots(MODULE_WITH_DOMAINS, &slots, &count) or count <= SLOT_CREATE_DOMAIN:
        return 0
    slots[<int>SLOT_MARK][0] = <void*>mark
    slots[<int>SLOT_START][0] = <void*>start
    slots[<int>SLOT_END][0] = <void*>end
    slots[<int>SLOT_PUSH][0] = <void*>push
    slots[<int>SLOT_POP][0] = <void*>pop
    slots[<int>SLOT_REGISTER_STRING][0] = <void*>register_string
    slots[<int>SLOT_CREATE_DOMAIN][0] = <void*>copy_text
    was_attached = True
    return 1


def is_attached():
    return was_attached


attach_tool = attach
