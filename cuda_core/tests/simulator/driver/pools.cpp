// Pools, allocation in stream order, and sharing both with other processes.
//
// A shared pool is a sparse file. It starts with the pool's properties, and the page before each allocation holds the
// allocation's size until it is freed, which is how an importer can tell.
#include <fcntl.h>
#include <unistd.h>

#include "memory.h"
#include "streams.h"
#include "tasks.h"

constexpr size_t POOL_FILE_SIZE = size_t(1) << 40, RESERVATION_UNIT = 32 << 20;

struct Pool : Object {
    static constexpr Kind kind = Kind::pool;

    int device() const { return properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? properties.location.id : 0; }

    CUmemPoolProps properties{};
    Place place = Place::device;
    std::map<int, int> access;
    int reuse[3] = {1, 1, 1};
    uint64_t threshold = 0, used = 0, used_high = 0, reserved = 0, reserved_high = 0;
    Ref<File> file;
    uint64_t next_offset = 2 * PAGE;
    bool is_imported = false;
    std::map<uint64_t, uint64_t> imports;  // From an offset in the file to its address.
};

struct ExportedPointer {
    uint64_t pool_identity, offset;
};

using PoolKey = std::tuple<int, int, int>;
static auto& default_pools = *new std::map<PoolKey, Ref<Pool>>;
static auto& chosen_pools = *new std::map<PoolKey, Ref<Pool>>;

static Ref<Pool> new_pool(const CUmemPoolProps& properties) {
    Place place = place_of(properties.location, properties.allocType);
    auto pool = make<Pool>();
    pool->properties = properties;
    pool->place = place;
    if (place != Place::managed) pool->access[accessor_of(properties.location)] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return pool;
}

static PoolKey key_of(const CUmemLocation& location, int type) { return {location.type, location.id, type}; }

static Ref<Pool> default_pool(const CUmemLocation& location, int type) {
    Ref<Pool>& pool = default_pools[key_of(location, type)];
    if (!pool) {
        CUmemPoolProps properties{};
        properties.allocType = CUmemAllocationType(type);
        properties.location = location;
        pool = new_pool(properties);
        pool->is_counted = false;
    }
    return pool;
}

static Ref<Pool> current_pool(const CUmemLocation& location, int type) {
    auto chosen = chosen_pools.find(key_of(location, type));
    return chosen == chosen_pools.end() ? default_pool(location, type) : chosen->second;
}

static CUmemLocation device_location(int device) {
    check_device(device);
    CUmemLocation location{};
    location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    location.id = device;
    return location;
}

static void trim(Pool& pool, uint64_t kept) {
    kept = std::min(std::max(kept, pool.used), pool.reserved);
    pool.reserved = round_up(kept, RESERVATION_UNIT);
}

uint64_t pool_handle(const Region& region) { return region.pool ? region.pool->handle : 0; }

void close_pooled(Region& region) {
    if (region.source == Region::IMPORT) {
        region.pool->imports.erase(region.file_offset);
    } else {
        region.pool->used -= region.size;
    }
}

void take_pooled_pages(Region& region) {
    Pool& pool = *region.pool;
    if (region.source == Region::IMPORT) return;
    trim(pool, pool.threshold);
    if (!pool.file) return;
    size_t size = 0;
    require(pwrite(pool.file->descriptor, &size, sizeof size, region.file_offset - PAGE) > 0);
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    fallocate(pool.file->descriptor, mode, region.file_offset - PAGE, PAGE + round_up(region.size, PAGE));
}

static size_t exported_size(const Pool& pool, uint64_t offset) {
    size_t size = 0;
    return pread(pool.file->descriptor, &size, sizeof size, offset - PAGE) == sizeof size ? size : 0;
}

bool has_exporter(const Region& imported) { return exported_size(*imported.pool, imported.file_offset); }

static uint64_t allocate_from(const Ref<Pool>& pool, size_t size, Stream& stream) {
    require(!pool->is_imported, CUDA_ERROR_NOT_PERMITTED);
    if (!size) return 0;
    if (stream.capture) {
        CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
        params.alloc.poolProps = pool->properties;
        params.alloc.bytesize = size;
        auto task = new_task(params);
        capture_task(stream, task);
        return task->params.alloc.dptr;
    }
    refuse_if_unsafe();
    size_t most = round_up(pool->properties.maxSize, RESERVATION_UNIT);
    require(!most || (size <= most && pool->used + size <= most), CUDA_ERROR_OUT_OF_MEMORY);
    auto region = allocate(size, Region::POOL, pool->place, pool->device(), pool->file.get(), pool->next_offset);
    region->pool = pool;
    if (pool->place == Place::managed) region->advice.preferred = pool->properties.location;
    if (pool->file) {
        region->file_offset = pool->next_offset;
        pool->next_offset += round_up(size, PAGE) + PAGE;
        require(pwrite(pool->file->descriptor, &size, sizeof size, region->file_offset - PAGE) > 0);
    }
    pool->used += size;
    pool->used_high = std::max(pool->used_high, pool->used);
    pool->reserved = std::max(pool->reserved, round_up(pool->used, RESERVATION_UNIT));
    pool->reserved_high = std::max(pool->reserved_high, pool->reserved);
    return region->start;
}

DRIVER(cuMemAllocFromPoolAsync, FALLIBLE, CUdeviceptr* out, size_t size, CUmemoryPool pool, CUstream stream) {
    *out = allocate_from(get<Pool>(pool), size, *stream_for_work(stream));
}

DRIVER(cuMemAllocAsync, FALLIBLE, CUdeviceptr* out, size_t size, CUstream handle) {
    auto stream = stream_for_work(handle);
    auto pool = current_pool(device_location(stream->context->device), CU_MEM_ALLOCATION_TYPE_PINNED);
    *out = allocate_from(pool, size, *stream);
}

DRIVER(cuMemFreeAsync, PLAIN, CUdeviceptr address, CUstream handle) {
    auto stream = stream_for_work(handle);
    remember(std::to_string(uint64_t(handle)));
    if (!address) return;
    if (stream->capture) {
        // The capture survives this, but the memory is not freed.
        if (!is_graph_address(address))
            fault(CUDA_ERROR_INVALID_VALUE, "illegal during a capture: a graph can free only graph memory");
        CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_MEM_FREE);
        params.free.dptr = address;
        capture_task(*stream, new_task(params));
        return;
    }
    refuse_if_unsafe();
    auto region = region_to_free(address);
    require(region->source <= Region::GRAPH);
    close_region(*region);
    enqueue(*stream, new_work(stream->context, [region] { take_pages(*region); }, Work::AT_ONCE));
}

DRIVER(cuMemPoolCreate, FALLIBLE | UNSAFE, CUmemoryPool* out, const CUmemPoolProps* properties) {
    Ref<File> file;
    if (properties->handleTypes) {
        require(properties->location.type != CU_MEM_LOCATION_TYPE_HOST);
        file = new_file(POOL_FILE_SIZE);
        require(pwrite(file->descriptor, properties, sizeof *properties, 0) > 0, CUDA_ERROR_OUT_OF_MEMORY);
    }
    auto pool = new_pool(*properties);
    pool->file = file;
    give(out, pool);
}

// Its allocations stay valid.
DRIVER(cuMemPoolDestroy, UNSAFE, CUmemoryPool handle) {
    auto pool = get<Pool>(handle);
    require(pool->is_counted);
    auto chosen = chosen_pools.find(key_of(pool->properties.location, pool->properties.allocType));
    if (chosen != chosen_pools.end() && chosen->second == pool) chosen_pools.erase(chosen);
    forget(*pool);
}

DRIVER(cuDeviceGetDefaultMemPool, PLAIN, CUmemoryPool* out, CUdevice device) {
    give(out, default_pool(device_location(device), CU_MEM_ALLOCATION_TYPE_PINNED));
}

DRIVER(cuDeviceGetMemPool, PLAIN, CUmemoryPool* out, CUdevice device) {
    give(out, current_pool(device_location(device), CU_MEM_ALLOCATION_TYPE_PINNED));
}

DRIVER(cuDeviceSetMemPool, PLAIN, CUdevice device, CUmemoryPool handle) {
    auto pool = get<Pool>(handle);
    chosen_pools[key_of(device_location(device), CU_MEM_ALLOCATION_TYPE_PINNED)] = pool;
}

DRIVER(cuMemGetDefaultMemPool, UNSAFE, CUmemoryPool* out, CUmemLocation* location, int type) {
    give(out, default_pool(*location, type));
}

DRIVER(cuMemGetMemPool, UNSAFE, CUmemoryPool* out, CUmemLocation* location, int type) {
    give(out, current_pool(*location, type));
}

DRIVER(cuMemPoolTrimTo, UNSAFE, CUmemoryPool handle, size_t kept) { trim(*get<Pool>(handle), kept); }

static std::pair<void*, size_t> pool_attribute(Pool& pool, CUmemPool_attribute attribute) {
    switch (attribute) {
        case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES: return {&pool.reuse[0], 4};
        case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC: return {&pool.reuse[1], 4};
        case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: return {&pool.reuse[2], 4};
        case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return {&pool.threshold, 8};
        case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return {&pool.reserved, 8};
        case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return {&pool.reserved_high, 8};
        case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return {&pool.used, 8};
        case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return {&pool.used_high, 8};
        default: throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
}

DRIVER(cuMemPoolGetAttribute, UNSAFE, CUmemoryPool handle, CUmemPool_attribute attribute, void* out) {
    auto [field, size] = pool_attribute(*get<Pool>(handle), attribute);
    memcpy(out, field, size);
}

DRIVER(cuMemPoolSetAttribute, UNSAFE, CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
    auto pool = get<Pool>(handle);
    auto [field, size] = pool_attribute(*pool, attribute);
    require(field != &pool->used && field != &pool->reserved);
    if (field == &pool->used_high || field == &pool->reserved_high) {
        require(*static_cast<uint64_t*>(value) == 0);
        value = field == &pool->used_high ? &pool->used : &pool->reserved;
    }
    memcpy(field, value, size);
}

DRIVER(cuMemPoolSetAccess, FALLIBLE | UNSAFE, CUmemoryPool handle, const CUmemAccessDesc* access, size_t count) {
    auto pool = get<Pool>(handle);
    for (size_t index = 0; index < count; index++) {
        int device = accessor_of(access[index].location);
        bool is_peer = pool->place == Place::device && device != pool->device();
        require(!is_peer || !access[index].flags || can_access_peer(device, pool->device()), CUDA_ERROR_INVALID_DEVICE);
        pool->access[device] = access[index].flags;
    }
}

DRIVER(cuMemPoolGetAccess, UNSAFE, int* out, CUmemoryPool handle, CUmemLocation* location) {
    *out = get<Pool>(handle)->access[accessor_of(*location)];
}

DRIVER(cuMemPoolExportToShareableHandle, FALLIBLE | UNSAFE, int* out, CUmemoryPool handle, int type, uint64_t) {
    auto pool = get<Pool>(handle);
    require(pool->file && !pool->is_imported && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    *out = export_descriptor(*pool->file);
}

DRIVER(cuMemPoolImportFromShareableHandle, FALLIBLE | UNSAFE, CUmemoryPool* out, intptr_t descriptor, int type,
       uint64_t) {
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    auto file = copy_of_descriptor(descriptor);
    CUmemPoolProps properties{};
    require(lseek(file->descriptor, 0, SEEK_END) == POOL_FILE_SIZE);
    require(pread(file->descriptor, &properties, sizeof properties, 0) == sizeof properties);
    auto pool = new_pool(properties);
    pool->file = file;
    pool->is_imported = true;
    give(out, pool);
}

DRIVER(cuMemPoolExportPointer, FALLIBLE | UNSAFE, CUmemPoolPtrExportData* out, CUdeviceptr address) {
    check_memory(address, 0, Moment::call);
    auto region = open_region_at(address);
    require(region && region->source == Region::POOL && region->pool->file);
    *out = {};
    store(out, ExportedPointer{region->pool->file->identity(), region->file_offset});
}

// Importing device memory again gives the same address, and one free unmaps it. Host memory is refused.
DRIVER(cuMemPoolImportPointer, FALLIBLE | UNSAFE, CUdeviceptr* out, CUmemoryPool handle, CUmemPoolPtrExportData* data) {
    auto pool = get<Pool>(handle);
    ExportedPointer exported;
    memcpy(&exported, data, sizeof exported);
    require(pool->is_imported && exported.pool_identity == pool->file->identity());
    size_t size = exported_size(*pool, exported.offset);
    require(size);
    require(pool->place == Place::device || !pool->imports.count(exported.offset), CUDA_ERROR_ALREADY_MAPPED);
    if (!pool->imports.count(exported.offset)) {
        auto region = allocate(size, Region::IMPORT, pool->place, pool->device(), pool->file.get(), exported.offset);
        region->pool = pool;
        region->file_offset = exported.offset;
        pool->imports[exported.offset] = region->start;
    }
    *out = pool->imports[exported.offset];
}
