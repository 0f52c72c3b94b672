// The memory that graphs allocate, and the device's counters of it.
#include "tasks.h"

struct GraphUsage {
    uint64_t reserved = 0, reserved_high = 0, used_high = 0;
    std::vector<std::weak_ptr<Region>> regions;
};

static auto& graph_usage = *new std::map<int, GraphUsage>;

GraphMemory::GraphMemory(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params) : region(std::make_shared<Region>()) {
    const CUmemPoolProps& pool = params.poolProps;
    require(params.bytesize);
    require(params.bytesize <= DEVICE_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    region->place = place_of(pool.location, pool.allocType);
    region->device = pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? pool.location.id : 0;
    region->source = Region::GRAPH;
    region->size = params.bytesize;
    region->start = take_addresses(params.bytesize + 1, PAGE, true);
    region->has_node = true;
    add_region(region);
}

// What a launch allocated, and nothing has freed, outlives the graph.
GraphMemory::~GraphMemory() {
    region->has_node = false;
    if (!region->has_pages && !region->is_open) take_pages(*region);
}

static uint64_t bytes_in_use(GraphUsage& usage) {
    auto is_gone = [](auto& each) { return each.expired() || !each.lock()->has_pages; };
    usage.regions.erase(std::remove_if(usage.regions.begin(), usage.regions.end(), is_gone), usage.regions.end());
    uint64_t total = 0;
    for (auto& region : usage.regions) total += region.lock()->size;
    return round_up(total, GRANULE);
}

void run_allocation(const Ref<Region>& region) {
    GraphUsage& usage = graph_usage[region->device];
    if (region->has_pages) return;
    bytes_in_use(usage);
    give_pages(*region);
    usage.regions.push_back(region);
    usage.reserved = std::max(usage.reserved, bytes_in_use(usage));
    usage.reserved_high = std::max(usage.reserved_high, usage.reserved);
    usage.used_high = std::max(usage.used_high, usage.reserved);
}

DRIVER(cuDeviceGraphMemTrim, PLAIN, CUdevice device) {
    check_device(device);
    graph_usage[device].reserved = bytes_in_use(graph_usage[device]);
}

DRIVER(cuDeviceGetGraphMemAttribute, PLAIN, CUdevice device, CUgraphMem_attribute attribute, uint64_t* out) {
    check_device(device);
    GraphUsage& usage = graph_usage[device];
    switch (attribute) {
        case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT: *out = bytes_in_use(usage); break;
        case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: *out = usage.used_high; break;
        case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: *out = usage.reserved; break;
        default: *out = usage.reserved_high;
    }
}

DRIVER(cuDeviceSetGraphMemAttribute, PLAIN, CUdevice device, CUgraphMem_attribute attribute, uint64_t* value) {
    check_device(device);
    GraphUsage& usage = graph_usage[device];
    require(*value == 0 &&
            (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH));
    if (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) {
        usage.used_high = bytes_in_use(usage);
    } else {
        usage.reserved_high = usage.reserved;
    }
}
