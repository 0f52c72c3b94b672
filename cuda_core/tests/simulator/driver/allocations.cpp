// Memory that comes from no pool, and questions about pointers.
#include "memory.h"

// CUDA 12's header lacks the name.
constexpr int MANAGED_ALLOCATION = 2;

Place place_of(const CUmemLocation& location, int allocation_type) {
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) require(location.id >= 0 && location.id < device_count());
    if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA) require(location.id == 0);
    if (allocation_type == MANAGED_ALLOCATION) return Place::managed;
    require(allocation_type == CU_MEM_ALLOCATION_TYPE_PINNED && location.type != CU_MEM_LOCATION_TYPE_INVALID);
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? Place::device : Place::host;
}

int accessor_of(const CUmemLocation& location) {
    return place_of(location, CU_MEM_ALLOCATION_TYPE_PINNED) == Place::device ? location.id : -1;
}

static uint64_t allocate_plain(size_t size, Place place) {
    auto context = current_context();
    if (!size) return 0;
    auto region = allocate(size, Region::PLAIN_ALLOCATION, place, context->device);
    region->context = context->primary ? context->primary : context;
    return region->start;
}

static void free_plain(uint64_t address, bool is_host) {
    if (!address) return;
    auto region = region_to_free(address);
    bool is_plain = region->source == Region::PLAIN_ALLOCATION;
    require(is_host ? is_plain && region->place == Place::host : region->source <= Region::GRAPH);
    close_region(*region);
    // Memory of a pool or of another process goes at once, whatever is queued.
    if (is_plain) wait_for_context(*region->context);
    take_pages(*region);
}

DRIVER(cuMemAlloc_v2, FALLIBLE | UNSAFE, CUdeviceptr* out, size_t size) {
    require(size);
    *out = allocate_plain(size, Place::device);
}

DRIVER(cuMemAllocManaged, FALLIBLE | UNSAFE, CUdeviceptr* out, size_t size, unsigned) {
    require(size);
    *out = allocate_plain(size, Place::managed);
}

DRIVER(cuMemAllocHost_v2, FALLIBLE | UNSAFE, uint64_t* out, size_t size) { *out = allocate_plain(size, Place::host); }

DRIVER(cuMemHostAlloc, FALLIBLE | UNSAFE, uint64_t* out, size_t size, unsigned) {
    *out = allocate_plain(size, Place::host);
}

DRIVER(cuMemFree_v2, UNSAFE, CUdeviceptr address) { free_plain(address, false); }

DRIVER(cuMemFreeHost, UNSAFE, uint64_t address) { free_plain(address, true); }

DRIVER(cuMemHostRegister_v2, FALLIBLE | UNSAFE, uint64_t address, size_t size, unsigned) {
    require(address && size && !is_simulated(address));
    require(!region_at(address), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    auto region = std::make_shared<Region>();
    region->context = current_context();
    region->start = address;
    region->size = size;
    region->source = Region::REGISTRATION;
    region->place = Place::host;
    region->is_open = region->has_pages = true;
    add_region(region);
}

DRIVER(cuMemHostUnregister, UNSAFE, uint64_t address) {
    auto region = open_region_at(address);
    require(region && region->source == Region::REGISTRATION, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    close_region(*region);
    wait_for_context(*region->context);
    take_pages(*region);
}

DRIVER(cuMemHostGetDevicePointer_v2, PLAIN, CUdeviceptr* out, uint64_t address, unsigned) {
    auto region = open_region_at(address);
    require(region && region->place == Place::host);
    *out = address;
}

DRIVER(cuMemGetInfo_v2, PLAIN, size_t* available, size_t* total) {
    current_context();
    *available = memory_limit - std::min(allocated_bytes, memory_limit);
    *total = DEVICE_MEMORY;
}

DRIVER(cuMemGetAddressRange_v2, PLAIN, CUdeviceptr* start, size_t* size, CUdeviceptr address) {
    current_context();
    auto region = open_region_at(address);
    require(bool(region), CUDA_ERROR_NOT_FOUND);
    if (start) *start = region->start;
    if (size) *size = region->size;
}

static void describe_pointer(void* out, CUpointer_attribute attribute, uint64_t address, const Region* region) {
    bool is_host = region && region->place == Place::host, is_managed = region && region->place == Place::managed;
    switch (attribute) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return store<unsigned>(out, !region ? 0 : is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            return store<uint64_t>(out, region && region->context ? region->context->handle : 0);
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return store<uint64_t>(out, region ? address : 0);
        case CU_POINTER_ATTRIBUTE_HOST_POINTER:
            return store<uint64_t>(out, !region || is_host || is_managed ? address : 0);
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store<unsigned>(out, is_managed);
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store<int>(out, region ? region->device : CU_DEVICE_INVALID);
        case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store<uint64_t>(out, region ? region->start : 0);
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store<size_t>(out, region ? region->size : 0);
        case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return store<uint64_t>(out, region ? pool_handle(*region) : 0);
        default: throw Failure{CUDA_ERROR_NOT_SUPPORTED};
    }
}

DRIVER(cuPointerGetAttribute, UNFAILING, void* out, CUpointer_attribute attribute, CUdeviceptr address) {
    auto region = open_region_at(address);
    require(bool(region));
    describe_pointer(out, attribute, address, region.get());
}

DRIVER(cuPointerGetAttributes, UNFAILING, unsigned count, CUpointer_attribute* attributes, void** out,
       CUdeviceptr address) {
    auto region = open_region_at(address);
    for (unsigned index = 0; index < count; index++)
        describe_pointer(out[index], attributes[index], address, region.get());
}
