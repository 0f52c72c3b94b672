// Green contexts, and splitting a device's multiprocessors among them.
#include "streams.h"

constexpr unsigned GROUP_UNIT = 8;

struct Partition : Object {
    static constexpr Kind kind = Kind::partition;

    std::vector<CUdevResource> resources;
};

struct GreenContext : Object {
    static constexpr Kind kind = Kind::green_context;

    Ref<Context> inner;
};

static CUdevResource multiprocessors(unsigned count, [[maybe_unused]] unsigned alignment = GROUP_UNIT) {
    CUdevResource resource{};
    resource.type = CU_DEV_RESOURCE_TYPE_SM;
    resource.sm.smCount = count;
#if CUDA_VERSION >= 13000
    resource.sm.minSmPartitionSize = GROUP_UNIT;
    resource.sm.smCoscheduledAlignment = alignment;
#endif
    return resource;
}

DRIVER(cuDeviceGetDevResource, PLAIN, CUdevice device, CUdevResource* out, CUdevResourceType type) {
    check_device(device);
    if (type == CU_DEV_RESOURCE_TYPE_SM) {
        *out = multiprocessors(MULTIPROCESSORS);
        return;
    }
    require(driver_version() >= 13010, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    *out = {};
    out->type = type;
#if CUDA_VERSION >= 13010
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG) out->wqConfig = {device, 8, CU_WORKQUEUE_SCOPE_DEVICE_CTX};
#endif
}

static void resource_of(const Context& context, CUdevResource* out, CUdevResourceType type) {
    api_cuDeviceGetDevResource::body(context.device, out, type);
    unsigned count = 0;
    for (auto& resource : context.resources) {
        if (resource.type != type) continue;
        *out = resource;
        if (type == CU_DEV_RESOURCE_TYPE_SM) out->sm.smCount = count += resource.sm.smCount;
    }
}

DRIVER(cuCtxGetDevResource, PLAIN, CUcontext handle, CUdevResource* out, CUdevResourceType type) {
    resource_of(*get<Context>(handle), out, type);
}

DRIVER(cuGreenCtxGetDevResource, PLAIN, CUgreenCtx handle, CUdevResource* out, CUdevResourceType type) {
    resource_of(*get<GreenContext>(handle)->inner, out, type);
}

DRIVER(cuStreamGetDevResource, PLAIN, CUstream handle, CUdevResource* out, CUdevResourceType type) {
    resource_of(*find_stream(handle)->context, out, type);
}

static CUdevResource part_of_a_split(unsigned count) {
    auto part = multiprocessors(count);
#if CUDA_VERSION >= 13000
    // As driver 580 does.
    if (driver_version() < 13010) part.sm.minSmPartitionSize = part.sm.smCoscheduledAlignment = 0;
#endif
    return part;
}

DRIVER(cuDevSmResourceSplitByCount, PLAIN, CUdevResource* groups, unsigned* count, const CUdevResource* whole,
       CUdevResource* rest, unsigned, unsigned least) {
    require(whole->type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    require(least <= whole->sm.smCount);
    unsigned size = round_up(std::max(least, 1u), GROUP_UNIT), possible = whole->sm.smCount / size;
    *count = groups ? std::min(*count, possible) : possible;
    if (groups) std::fill_n(groups, *count, part_of_a_split(size));
    if (rest) *rest = part_of_a_split(whole->sm.smCount - *count * size);
}

#if CUDA_VERSION >= 13010
DRIVER(cuDevSmResourceSplit, PLAIN, CUdevResource* groups, unsigned count, const CUdevResource* whole,
       CUdevResource* rest, unsigned, CU_DEV_SM_RESOURCE_GROUP_PARAMS* requests) {
    require(whole->type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    unsigned left = whole->sm.smCount;
    std::string asked;
    for (unsigned index = 0; index < count; index++) {
        auto& request = requests[index];
        for (unsigned field :
             {request.smCount, request.coscheduledSmCount, request.preferredCoscheduledSmCount, request.flags})
            asked += std::to_string(field) + " ";
        if (!request.smCount) request.smCount = left;
        require(request.smCount <= left, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
        left -= request.smCount;
        if (!groups) continue;
        groups[index] =
            multiprocessors(request.smCount, request.coscheduledSmCount ? request.coscheduledSmCount : GROUP_UNIT);
        groups[index].sm.flags = request.flags;
    }
    remember(asked);
    if (rest) *rest = multiprocessors(left);
}
#endif

// CUDA has no call that frees a descriptor. The latest few are kept, so that they do not look like a leak.
DRIVER(cuDevResourceGenerateDesc, FALLIBLE, CUdevResourceDesc* out, CUdevResource* resources, unsigned count) {
    static auto& recent = *new std::vector<Ref<Partition>>(64);
    static size_t made = 0;
    require(count);
    Ref<Partition>& partition = recent[made++ % recent.size()];
    if (partition) forget(*partition);
    partition = make<Partition>();
    partition->is_counted = false;
    partition->resources.assign(resources, resources + count);
    give(out, partition);
}

DRIVER(cuGreenCtxCreate, FALLIBLE, CUgreenCtx* out, CUdevResourceDesc handle, CUdevice device, unsigned flags) {
    auto partition = get<Partition>(handle);
    auto primary = primary_context(device);
    require(flags == CU_GREEN_CTX_DEFAULT_STREAM);
    auto green = make<GreenContext>();
    green->inner = new_context(device);
    green->inner->is_counted = false;
    green->inner->primary = primary;
    green->inner->green_handle = green->handle;
    green->inner->resources = partition->resources;
    give(out, green);
}

// Its queued work still runs.
DRIVER(cuGreenCtxDestroy, PLAIN, CUgreenCtx handle) {
    auto green = get<GreenContext>(handle);
    green->inner->id = 0;
    green->inner->legacy_stream = nullptr;
    green->inner->blocking_tails.clear();
    forget(*green->inner);
    forget(*green);
}

DRIVER(cuCtxFromGreenCtx, PLAIN, CUcontext* out, CUgreenCtx handle) { give(out, get<GreenContext>(handle)->inner); }

DRIVER(cuGreenCtxStreamCreate, FALLIBLE, CUstream* out, CUgreenCtx handle, unsigned flags, int priority) {
    require(flags == CU_STREAM_NON_BLOCKING);
    give(out, new_stream(get<GreenContext>(handle)->inner, flags, priority));
}
