// Advice about managed memory. It is kept for a whole allocation, and no page moves.
#include "memory.h"
#include "streams.h"

static Ref<Region> managed_region(uint64_t address, size_t size) {
    check_memory(address, size, Moment::call);
    auto region = open_region_at(address);
    require(size && region && region->place == Place::managed);
    return region;
}

static int ordinal_of(const CUmemLocation& location) {
    if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return CU_DEVICE_INVALID;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

static CUmemLocation checked_location(CUmemLocation location) {
    accessor_of(location);
    if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) {
        location.type = CU_MEM_LOCATION_TYPE_HOST_NUMA;
        location.id = 0;
    }
    return location;
}

// With no `target`, it is a discard.
static void migrate(Stream& stream, uint64_t address, size_t size, const CUmemLocation* target) {
    auto region = managed_region(address, size);
    if (target) region->advice.last_prefetch = checked_location(*target);
    enqueue(stream, new_work(stream.context, [=] { check_memory(address, size, Moment::run); }));
}

DRIVER(cuMemAdvise_v2, PLAIN, CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
    Advice& kept = managed_region(address, size)->advice;
    switch (advice) {
        case CU_MEM_ADVISE_SET_READ_MOSTLY: kept.is_read_mostly = true; break;
        case CU_MEM_ADVISE_UNSET_READ_MOSTLY: kept.is_read_mostly = false; break;
        case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: kept.preferred = checked_location(location); break;
        case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: kept.preferred = {}; break;
        case CU_MEM_ADVISE_SET_ACCESSED_BY: kept.accessors.insert(accessor_of(location)); break;
        case CU_MEM_ADVISE_UNSET_ACCESSED_BY: kept.accessors.erase(accessor_of(location)); break;
        default: throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
}

DRIVER(cuMemRangeGetAttribute, PLAIN, int* out, size_t room, CUmem_range_attribute attribute, CUdeviceptr address,
       size_t size) {
    Advice& kept = managed_region(address, size)->advice;
    require(room && room % 4 == 0);
    switch (attribute) {
        case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: *out = kept.is_read_mostly; break;
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: *out = ordinal_of(kept.preferred); break;
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: *out = kept.preferred.type; break;
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: *out = kept.preferred.id; break;
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: *out = ordinal_of(kept.last_prefetch); break;
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: *out = kept.last_prefetch.type; break;
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: *out = kept.last_prefetch.id; break;
        case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
            std::fill_n(out, room / 4, CU_DEVICE_INVALID);
            std::copy_n(kept.accessors.begin(), std::min(room / 4, kept.accessors.size()), out);
            break;
        default: throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
}

DRIVER(cuMemPrefetchAsync_v2, FALLIBLE, CUdeviceptr address, size_t size, CUmemLocation target, unsigned,
       CUstream stream) {
    migrate(*uncaptured_stream(stream), address, size, &target);
}

DRIVER(cuMemPrefetchBatchAsync, FALLIBLE, CUdeviceptr* addresses, size_t* sizes, size_t count, CUmemLocation* targets,
       size_t* firsts, size_t target_count, uint64_t, CUstream handle) {
    auto stream = uncaptured_stream(handle);
    require(!stream->is_legacy);
    for (size_t index = 0, target = 0; index < count; index++) {
        if (target + 1 < target_count && firsts[target + 1] == index) target++;
        migrate(*stream, addresses[index], sizes[index], targets ? &targets[target] : nullptr);
    }
}

DRIVER(cuMemDiscardBatchAsync, FALLIBLE, CUdeviceptr* addresses, size_t* sizes, size_t count, uint64_t flags,
       CUstream stream) {
    api_cuMemPrefetchBatchAsync::body(addresses, sizes, count, nullptr, nullptr, 0, flags, stream);
}

DRIVER(cuMemDiscardAndPrefetchBatchAsync, FALLIBLE, CUdeviceptr* addresses, size_t* sizes, size_t count,
       CUmemLocation* targets, size_t* firsts, size_t target_count, uint64_t flags, CUstream stream) {
    api_cuMemPrefetchBatchAsync::body(addresses, sizes, count, targets, firsts, target_count, flags, stream);
}
