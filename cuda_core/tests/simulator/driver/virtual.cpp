// Virtual memory. Physical memory is a file, whose last page holds its properties for an importer.
#include <unistd.h>

#include "memory.h"

struct PhysicalMemory : Object {
    static constexpr Kind kind = Kind::physical_memory;

    ~PhysicalMemory() { allocated_bytes -= charged; }

    CUmemAllocationProp properties{};
    size_t size = 0, charged = 0;
    Ref<File> file;
    bool is_imported = false;
};

static auto& reservations = *new std::map<uint64_t, size_t>;

void count_reservations(std::map<std::string, long>& counts) {
    if (!reservations.empty()) counts["reservation"] = reservations.size();
}

static bool is_reserved(uint64_t address) {
    auto following = reservations.upper_bound(address);
    return following != reservations.begin() && address < std::prev(following)->first + std::prev(following)->second;
}

// The mappings that make up exactly this range.
static std::vector<Ref<Region>> mappings_in(uint64_t address, size_t size) {
    std::vector<Ref<Region>> mappings;
    for (uint64_t end = address + size; address < end; address += mappings.back()->size) {
        mappings.push_back(region_to_free(address));
        require(mappings.back()->source == Region::MAPPING && address + mappings.back()->size <= end);
    }
    return mappings;
}

DRIVER(cuMemGetAllocationGranularity, PLAIN, size_t* out, const CUmemAllocationProp* properties, int) {
    place_of(properties->location, properties->type);
    *out = GRANULE;
}

// CUDA need not follow a hint, and this never does.
DRIVER(cuMemAddressReserve, FALLIBLE, CUdeviceptr* out, size_t size, size_t alignment, CUdeviceptr, uint64_t flags) {
    require(size && size % GRANULE == 0 && !(alignment & (alignment - 1)) && !flags);
    require(size < SIZE_MAX - GRANULE, CUDA_ERROR_OUT_OF_MEMORY);
    *out = take_addresses(size + GRANULE, std::max(alignment, GRANULE));
    reservations[*out] = size;
}

DRIVER(cuMemAddressFree, PLAIN, CUdeviceptr address, size_t size) {
    auto found = reservations.find(address);
    if (!is_reserved(address) && is_simulated(address))
        fault(CUDA_ERROR_INVALID_VALUE, "double free of the reservation at " + hex(address));
    require(found != reservations.end() && found->second == size);
    for (size_t offset = 0; offset < size; offset += GRANULE) require(!region_at(address + offset));
    reservations.erase(found);
    return_addresses(address);
}

DRIVER(cuMemCreate, FALLIBLE, uint64_t* out, size_t size, const CUmemAllocationProp* properties, uint64_t flags) {
    Place place = place_of(properties->location, properties->type);
    require(size && size % GRANULE == 0 && !flags && place != Place::managed);
    require(size <= DEVICE_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    auto file = new_file(size + PAGE);
    require(pwrite(file->descriptor, properties, sizeof *properties, size) > 0, CUDA_ERROR_OUT_OF_MEMORY);
    size_t charged = place == Place::device ? size : 0;
    charge(charged);
    auto memory = make<PhysicalMemory>();
    memory->properties = *properties;
    memory->size = size;
    memory->charged = charged;
    memory->file = file;
    give(out, memory);
}

DRIVER(cuMemRelease, PLAIN, uint64_t handle) { forget(*get<PhysicalMemory>(handle)); }

DRIVER(cuMemMap, FALLIBLE, CUdeviceptr address, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
    auto memory = get<PhysicalMemory>(handle);
    require(size && size % GRANULE == 0 && address % GRANULE == 0 && !offset && !flags && size <= memory->size);
    for (uint64_t each = address; each < address + size; each += GRANULE)
        require(is_reserved(each) && !region_at(each));
    auto region = std::make_shared<Region>();
    region->start = address;
    region->size = size;
    region->source = Region::MAPPING;
    region->place = place_of(memory->properties.location, memory->properties.type);
    region->device = std::max(0, accessor_of(memory->properties.location));
    region->physical = memory;
    give_pages(*region, memory->file.get());
    region->is_open = true;
    add_region(region);
}

// It waits for nothing.
DRIVER(cuMemUnmap, PLAIN, CUdeviceptr address, size_t size) {
    for (auto& mapping : mappings_in(address, size)) {
        close_region(*mapping);
        take_pages(*mapping);
    }
}

DRIVER(cuMemSetAccess, FALLIBLE, CUdeviceptr address, size_t size, const CUmemAccessDesc* access, size_t count) {
    check_memory(address, size, Moment::call);
    for (auto& mapping : mappings_in(address, size))
        for (size_t index = 0; index < count; index++)
            mapping->access[accessor_of(access[index].location)] = access[index].flags;
}

DRIVER(cuMemGetAccess, PLAIN, uint64_t* out, const CUmemLocation* location, CUdeviceptr address) {
    auto region = open_region_at(address);
    require(region && region->source == Region::MAPPING);
    *out = region->access[accessor_of(*location)];
}

DRIVER(cuMemGetAllocationPropertiesFromHandle, PLAIN, CUmemAllocationProp* out, uint64_t handle) {
    *out = get<PhysicalMemory>(handle)->properties;
}

DRIVER(cuMemExportToShareableHandle, FALLIBLE, void* out, uint64_t handle, int type, uint64_t) {
    auto memory = get<PhysicalMemory>(handle);
    require(memory->properties.requestedHandleTypes & type && !memory->is_imported);
    if (type == CU_MEM_HANDLE_TYPE_FABRIC) {
        store(out, CUmemFabricHandle{});
        write_ticket(*memory->file, out);
    } else {
        store(out, export_descriptor(*memory->file));
    }
}

DRIVER(cuMemImportFromShareableHandle, FALLIBLE, uint64_t* out, void* shared, int type) {
    auto file = type == CU_MEM_HANDLE_TYPE_FABRIC ? open_ticket(shared) : copy_of_descriptor(intptr_t(shared));
    off_t size = lseek(file->descriptor, 0, SEEK_END) - PAGE;
    CUmemAllocationProp properties{};
    require(size > 0 && size % GRANULE == 0 && pread(file->descriptor, &properties, sizeof properties, size) > 0);
    auto memory = make<PhysicalMemory>();
    memory->properties = properties;
    memory->size = size;
    memory->file = file;
    memory->is_imported = true;
    give(out, memory);
}
