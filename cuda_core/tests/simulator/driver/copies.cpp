// Copies and fills.
#include "tasks.h"

// Nothing is ever mapped this low, so a made-up address is refused and crashes nothing.
constexpr uint64_t LOWEST_ADDRESS = 1 << 16;

// One side of a copy.
struct Side {
    uint64_t start;
    size_t row_pitch, slice_pitch;
    bool is_array;

    size_t extent(const CUDA_MEMCPY3D& copy) const {
        return (copy.Depth - 1) * slice_pitch + (copy.Height - 1) * row_pitch + copy.WidthInBytes;
    }
    char* row(size_t y, size_t z) const { return reinterpret_cast<char*>(start + z * slice_pitch + y * row_pitch); }
};

static Side side_of(const CUDA_MEMCPY3D& copy, bool is_source) {
    CUmemorytype type = is_source ? copy.srcMemoryType : copy.dstMemoryType;
    size_t x = is_source ? copy.srcXInBytes : copy.dstXInBytes;
    size_t y = is_source ? copy.srcY : copy.dstY, z = is_source ? copy.srcZ : copy.dstZ;
    Layout layout = is_source ? Layout{copy.srcDevice, copy.srcPitch, copy.srcHeight, 0}
                              : Layout{copy.dstDevice, copy.dstPitch, copy.dstHeight, 0};
    if (type == CU_MEMORYTYPE_HOST) layout.start = uint64_t(is_source ? copy.srcHost : copy.dstHost);
    if (type == CU_MEMORYTYPE_ARRAY) {
        layout = layout_of_array(is_source ? copy.srcArray : copy.dstArray);
        require(x + copy.WidthInBytes <= layout.pitch && y + copy.Height <= layout.height &&
                z + copy.Depth <= layout.depth);
    }
    require(layout.start >= LOWEST_ADDRESS && (copy.Height <= 1 || layout.pitch >= copy.WidthInBytes));
    require(type != CU_MEMORYTYPE_DEVICE || is_simulated(layout.start) || region_at(layout.start));
    size_t slice_pitch = layout.pitch * layout.height;
    return {layout.start + z * slice_pitch + y * layout.pitch + x, layout.pitch, slice_pitch,
            type == CU_MEMORYTYPE_ARRAY};
}

static bool is_empty(const CUDA_MEMCPY3D& copy) { return !copy.WidthInBytes || !copy.Height || !copy.Depth; }

void check_copy(const CUDA_MEMCPY3D& copy, Moment moment) {
    if (is_empty(copy)) return;
    for (Side side : {side_of(copy, true), side_of(copy, false)}) check_memory(side.start, side.extent(copy), moment);
}

void run_copy(const CUDA_MEMCPY3D& copy) {
    if (is_empty(copy)) return;
    check_copy(copy, Moment::run);
    Side source = side_of(copy, true), target = side_of(copy, false);
    for (size_t z = 0; z < copy.Depth; z++)
        for (size_t y = 0; y < copy.Height; y++) memmove(target.row(y, z), source.row(y, z), copy.WidthInBytes);
}

static bool is_pageable(const Side& side) { return !is_simulated(side.start) && !region_at(side.start); }

static bool is_on_host(const Side& side) {
    auto region = region_at(side.start);
    return !region || region->place == Place::host;
}

// The call is done with a pageable source when it returns.
static void stage_source(Task& task, const Side& source) {
    CUDA_MEMCPY3D& copy = task.params.memcpy.copyParams;
    task.staged_source.assign(source.row(0, 0), source.row(0, 0) + source.extent(copy));
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = task.staged_source.data();
    copy.srcXInBytes = copy.srcY = copy.srcZ = 0;
}

static void submit_copy(const CUDA_MEMCPY3D& copy, CUstream handle, bool waits) {
    auto stream = waits ? uncaptured_stream(handle) : stream_for_work(handle);
    if (is_empty(copy)) return;
    CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_MEMCPY);
    params.memcpy.copyParams = copy;
    give(&params.memcpy.copyCtx, stream->context);
    auto task = new_task(params);
    if (stream->capture) return capture_task(*stream, task);
    Side source = side_of(copy, true), target = side_of(copy, false);
    waits = waits || is_pageable(target) || (is_on_host(source) && is_on_host(target));
    if (!waits && is_pageable(source)) stage_source(*task, source);
    submit(*stream, task);
    if (waits) synchronize(*stream);
}

static CUDA_MEMCPY3D linear_copy(uint64_t target, uint64_t source, size_t size) {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.srcDevice = source;
    copy.dstDevice = target;
    copy.WidthInBytes = size;
    copy.Height = copy.Depth = 1;
    return copy;
}

static CUDA_MEMCPY3D planar_copy(const CUDA_MEMCPY2D& plane) {
    CUDA_MEMCPY3D copy{};
#define BOTH(field)                     \
    copy.src##field = plane.src##field; \
    copy.dst##field = plane.dst##field;
    BOTH(XInBytes)
    BOTH(Y)
    BOTH(MemoryType)
    BOTH(Host)
    BOTH(Device)
    BOTH(Array)
    BOTH(Pitch)
#undef BOTH
    copy.WidthInBytes = plane.WidthInBytes;
    copy.Height = plane.Height;
    copy.Depth = 1;
    return copy;
}

#define LINEAR_COPIES(waiting, queued)                                                         \
    DRIVER(waiting, FALLIBLE, uint64_t target, uint64_t source, size_t size) {                 \
        submit_copy(linear_copy(target, source, size), nullptr, true);                         \
    }                                                                                          \
    DRIVER(queued, FALLIBLE, uint64_t target, uint64_t source, size_t size, CUstream stream) { \
        submit_copy(linear_copy(target, source, size), stream, false);                         \
    }
LINEAR_COPIES(cuMemcpy, cuMemcpyAsync)
LINEAR_COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2)
LINEAR_COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2)
LINEAR_COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2)

DRIVER(cuMemcpy2D_v2, FALLIBLE, const CUDA_MEMCPY2D* copy) { submit_copy(planar_copy(*copy), nullptr, true); }

DRIVER(cuMemcpy2DAsync_v2, FALLIBLE, const CUDA_MEMCPY2D* copy, CUstream stream) {
    submit_copy(planar_copy(*copy), stream, false);
}

DRIVER(cuMemcpy3D_v2, FALLIBLE, const CUDA_MEMCPY3D* copy) { submit_copy(*copy, nullptr, true); }

DRIVER(cuMemcpy3DAsync_v2, FALLIBLE, const CUDA_MEMCPY3D* copy, CUstream stream) { submit_copy(*copy, stream, false); }

DRIVER(cuMemcpyBatchAsync_v2, FALLIBLE, CUdeviceptr* targets, CUdeviceptr* sources, size_t* sizes, size_t count,
       CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count, CUstream handle) {
    auto stream = uncaptured_stream(handle);
    require(!stream->is_legacy && attribute_count && firsts[0] == 0);
    for (size_t index = 0, chosen = 0; index < count; index++) {
        if (chosen + 1 < attribute_count && firsts[chosen + 1] == index) chosen++;
        CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_MEMCPY);
        params.memcpy.copyParams = linear_copy(targets[index], sources[index], sizes[index]);
        submit(*stream, new_task(params));
        if (attributes[chosen].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL) synchronize(*stream);
    }
}

DRIVER(cuMemcpyWithAttributesAsync, FALLIBLE, CUdeviceptr target, CUdeviceptr source, size_t size,
       CUmemcpyAttributes* attributes, CUstream stream) {
    size_t first = 0;
    api_cuMemcpyBatchAsync_v2::body(&target, &source, &size, 1, attributes, &first, 1, stream);
}

void check_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill, Moment moment) {
    size_t size = fill.elementSize;
    require((size == 1 || size == 2 || size == 4) && fill.dst % size == 0 && fill.width && fill.height);
    require(is_simulated(fill.dst) || region_at(fill.dst));
    require(fill.width <= DEVICE_MEMORY && (fill.height == 1 || fill.pitch >= fill.width * size));
    check_memory(fill.dst, (fill.height - 1) * fill.pitch + fill.width * size, moment);
}

void run_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill) {
    check_fill(fill, Moment::run);
    size_t size = fill.width * fill.elementSize;
    for (size_t y = 0; y < fill.height; y++) {
        char* row = reinterpret_cast<char*>(fill.dst + y * fill.pitch);
        memcpy(row, &fill.value, fill.elementSize);
        for (size_t done = fill.elementSize; done < size; done *= 2)
            memcpy(row + done, row, std::min(done, size - done));
    }
}

static void submit_fill(uint64_t address, unsigned value, unsigned element_size, size_t count, CUstream handle) {
    auto stream = stream_for_work(handle);
    if (!count) return;
    CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_MEMSET);
    params.memset = {address, 0, value, element_size, count, 1, CUcontext(stream->context->handle)};
    submit(*stream, new_task(params));
}

#define FILLS(on_default_stream, on_stream, Element)                                              \
    DRIVER(on_default_stream, FALLIBLE, uint64_t address, Element value, size_t count) {          \
        submit_fill(address, value, sizeof value, count, nullptr);                                \
    }                                                                                             \
    DRIVER(on_stream, FALLIBLE, uint64_t address, Element value, size_t count, CUstream stream) { \
        submit_fill(address, value, sizeof value, count, stream);                                 \
    }
FILLS(cuMemsetD8_v2, cuMemsetD8Async, uint8_t)
FILLS(cuMemsetD16_v2, cuMemsetD16Async, uint16_t)
FILLS(cuMemsetD32_v2, cuMemsetD32Async, uint32_t)
