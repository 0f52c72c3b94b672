"""Lends CUPTI buffers, and reads its records into the store. CUPTI's threads run this, and never need the GIL.

The structs named here are those of CUDA 12.9. Later ones only add members at the end, as `nox -s cupti-layouts` checks.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from cuda.bindings cimport cycupti
from cuda.core._base cimport captures
from cuda.core._tools.profiling cimport store
from cuda.core._tools.profiling.store cimport Row


cdef enum:
    BUFFER_BYTES = 2 << 20
    # Room for a million kernels, even if CUPTI gives nothing back until the end.
    MAX_BUFFERS = 256

# The store's lock guards it. A buffer that is not here is an earlier profiler's, and not ours to free.
cdef uint8_t* lent[MAX_BUFFERS]


cdef bint replace_lent(uint8_t* old, uint8_t* new) noexcept nogil:
    cdef int index
    cdef bint was_found = False
    store.lock()
    for index in range(MAX_BUFFERS):
        if lent[index] == old:
            lent[index], was_found = new, True
            break
    store.unlock()
    return was_found


cdef void lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) noexcept nogil:
    """Given none, CUPTI drops records and counts them."""
    cdef uint8_t* memory = <uint8_t*>calloc(BUFFER_BYTES, 1)
    if memory != NULL and not replace_lent(NULL, memory):
        free(memory)
        memory = NULL
    buffer[0], size[0], max_records[0] = memory, BUFFER_BYTES if memory != NULL else 0, 0


cdef const char* name_of_copy(uint8_t direction) noexcept nogil:
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        return "copy host to device"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        return "copy device to host"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return "copy device to device"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "copy host to host"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "copy peer to peer"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "copy host to array"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "copy array to host"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        return "copy device to array"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
        return "copy array to device"
    if direction == cycupti.CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return "copy array to array"
    return "copy"


cdef const char* read_record(cycupti.CUpti_Activity* record, Row* row) noexcept nogil:
    """Return the row's name, or NULL for a kind that someone else asked for."""
    cdef cycupti.CUpti_ActivityKernel9* kernel = <cycupti.CUpti_ActivityKernel9*>record
    cdef cycupti.CUpti_ActivityMemcpy6* copy = <cycupti.CUpti_ActivityMemcpy6*>record
    cdef cycupti.CUpti_ActivityMemcpyPtoP4* peer = <cycupti.CUpti_ActivityMemcpyPtoP4*>record
    cdef cycupti.CUpti_ActivityMemset4* fill = <cycupti.CUpti_ActivityMemset4*>record
    memset(row, 0, sizeof(Row))
    if record.kind == cycupti.CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        row.kind, row.start, row.end = store.KERNEL, kernel.start, kernel.end
        row.device, row.lane, row.graph = kernel.deviceId, kernel.streamId, kernel.graphId
        row.grid[0], row.grid[1], row.grid[2] = kernel.gridX, kernel.gridY, kernel.gridZ
        row.block[0], row.block[1], row.block[2] = kernel.blockX, kernel.blockY, kernel.blockZ
        return kernel.name if kernel.name != NULL else <const char*>"kernel"
    if record.kind == cycupti.CUPTI_ACTIVITY_KIND_MEMCPY:
        row.kind, row.start, row.end, row.size = store.COPY, copy.start, copy.end, copy.bytes
        row.device, row.lane, row.graph = copy.deviceId, copy.streamId, copy.graphId
        return name_of_copy(copy.copyKind)
    if record.kind == cycupti.CUPTI_ACTIVITY_KIND_MEMCPY2:
        row.kind, row.start, row.end, row.size = store.COPY, peer.start, peer.end, peer.bytes
        row.device, row.lane, row.graph = peer.deviceId, peer.streamId, peer.graphId
        return name_of_copy(peer.copyKind)
    if record.kind == cycupti.CUPTI_ACTIVITY_KIND_MEMSET:
        row.kind, row.start, row.end, row.size = store.FILL, fill.start, fill.end, fill.bytes
        row.device, row.lane, row.graph = fill.deviceId, fill.streamId, fill.graphId
        return "fill"
    return NULL


cdef void take_buffer(
    cycupti.CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid_size
) noexcept nogil:
    cdef cycupti.CUpti_Activity* record = NULL
    cdef cycupti.CUptiResult status
    cdef const char* name
    cdef Row row
    while valid_size:
        status = cycupti.cuptiActivityGetNextRecord(buffer, valid_size, &record)
        if status == cycupti.CUPTI_ERROR_MAX_LIMIT_REACHED:
            break
        name = read_record(record, &row) if status == cycupti.CUPTI_SUCCESS else NULL
        store.lock()
        if name != NULL and row.start and row.end >= row.start:
            store.add(&row, name)
        elif name != NULL or status != cycupti.CUPTI_SUCCESS:
            store.count_dropped(1)  # The work had not finished, or CUPTI could not time it.
        store.unlock()
        if status != cycupti.CUPTI_SUCCESS:
            break
    if buffer != NULL and replace_lent(buffer, NULL):
        free(buffer)


cdef uint64_t read_clock() noexcept nogil:
    return store.now()


cdef void ignore(void* data, cycupti.CUpti_CallbackDomain domain, uint32_t which, const void* details) noexcept nogil:
    pass


def callbacks():
    """The addresses of those that lend a buffer, take it back, read the clock, and do nothing for a subscriber."""
    return <uintptr_t>&lend_buffer, <uintptr_t>&take_buffer, <uintptr_t>&read_clock, <uintptr_t>&ignore


def has_buffers_out():
    cdef int index
    cdef bint found = False
    store.lock()
    for index in range(MAX_BUFFERS):
        found |= lent[index] != NULL
    store.unlock()
    return found


def forget_buffers():
    """Those that never came back may have been freed by whoever got them."""
    store.lock()
    memset(lent, 0, sizeof(lent))
    store.unlock()


def has_open_capture():
    return captures.open_captures > 0
