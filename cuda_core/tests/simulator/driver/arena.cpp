// Addresses, regions, and the check that memory is alive.
#include <sys/mman.h>

#include "memory.h"

// Graphs have a part of their own, since freeing what a graph never allocated is no fault.
constexpr size_t ORDINARY_SPAN = size_t(4) << 40, GRAPH_SPAN = size_t(1) << 40;
constexpr size_t JUNK_BYTES = 1 << 16, REMEMBERED_FREES = 1 << 10;

struct Part {
    uint64_t start, end, next;
};
static Part ordinary_part, graph_part;
static auto& taken_addresses = *new std::map<uint64_t, uint64_t>;  // From start to end.
static auto& regions = *new std::map<uint64_t, Ref<Region>>;

static struct {
    uint64_t start, size;
    const char* call;
} recent_frees[REMEMBERED_FREES];

static void* map_nothing(uint64_t address, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    return mmap(reinterpret_cast<void*>(address), size, PROT_NONE, flags, -1, 0);
}

void reserve_arena() {
    void* arena = map_nothing(0, ORDINARY_SPAN + GRAPH_SPAN);
    if (arena == MAP_FAILED) fault(CUDA_ERROR_OUT_OF_MEMORY, "the simulator could not reserve its addresses");
    uint64_t start = uint64_t(arena), middle = start + ORDINARY_SPAN;
    ordinary_part = {start, middle, start};
    graph_part = {middle, middle + GRAPH_SPAN, middle};
}

bool is_simulated(uint64_t address) { return address >= ordinary_part.start && address < graph_part.end; }

bool is_graph_address(uint64_t address) { return address >= graph_part.start && address < graph_part.end; }

uint64_t take_addresses(size_t size, size_t alignment, bool is_for_graph) {
    Part& part = is_for_graph ? graph_part : ordinary_part;
    require(size < GRAPH_SPAN && alignment < GRAPH_SPAN, CUDA_ERROR_OUT_OF_MEMORY);
    size = round_up(size, PAGE);
    for (int laps = 0; laps < 2;) {
        uint64_t start = round_up(part.next, alignment), end = start + size;
        auto following = taken_addresses.lower_bound(end);
        if (end > part.end) {
            part.next = part.start;
            laps++;
        } else if (following != taken_addresses.begin() && std::prev(following)->second > start) {
            part.next = std::prev(following)->second;
        } else {
            part.next = taken_addresses[start] = end;
            return start;
        }
    }
    throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
}

void return_addresses(uint64_t start) { taken_addresses.erase(start); }

void charge(size_t size) {
    require(size <= memory_limit && allocated_bytes + size <= memory_limit, CUDA_ERROR_OUT_OF_MEMORY);
    allocated_bytes += size;
}

// An allocation includes the address just past its end, which a kernel may be given.
static size_t span_of(const Region& region) {
    bool is_exact = region.source == Region::MAPPING || region.source == Region::REGISTRATION;
    return is_exact ? region.size : round_up(region.size + 1, PAGE);
}

void add_region(const Ref<Region>& region) { regions[region->start] = region; }

void give_pages(Region& region, const File* file, uint64_t offset) {
    void* start = reinterpret_cast<void*>(region.start);
    size_t size = span_of(region);
    int protection = PROT_READ | PROT_WRITE;
    if (file) {
        void* mapped = mmap(start, size, protection, MAP_SHARED | MAP_FIXED, file->descriptor, offset);
        require(mapped != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    } else {
        require(mprotect(start, size, protection) == 0, CUDA_ERROR_OUT_OF_MEMORY);
        // CUDA does not promise zeros.
        memset(start, 0xCD, std::min(size, JUNK_BYTES));
    }
    region.has_pages = true;
}

Ref<Region> allocate(size_t size, Region::Source source, Place place, int device, const File* file, uint64_t offset) {
    auto region = std::make_shared<Region>();
    region->size = size;
    region->source = source;
    region->place = place;
    region->device = device;
    region->is_charged = place == Place::device && source != Region::IMPORT;
    require(size <= 4 * DEVICE_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    if (region->is_charged) charge(size);
    region->start = take_addresses(size + 1, PAGE);
    give_pages(*region, file, offset);
    region->is_open = true;
    add_region(region);
    return region;
}

void close_region(Region& region) {
    static size_t free_count = 0;
    recent_frees[free_count++ % REMEMBERED_FREES] = {region.start, region.size, current_call};
    region.is_open = false;
    if (std::exchange(region.is_charged, false)) allocated_bytes -= region.size;
    if (region.pool) close_pooled(region);
}

void take_pages(Region& region) {
    // From now on the host's own reads crash, as they would on a GPU.
    if (region.source != Region::REGISTRATION) map_nothing(region.start, span_of(region));
    region.has_pages = false;
    if (region.pool) take_pooled_pages(region);
    if (region.has_node || region.is_open) return;
    if (region.source != Region::MAPPING) return_addresses(region.start);
    regions.erase(uint64_t(region.start));
}

Ref<Region> region_at(uint64_t address) {
    auto following = regions.upper_bound(address);
    if (following == regions.begin()) return nullptr;
    Ref<Region> region = std::prev(following)->second;
    return address < region->start + span_of(*region) ? region : nullptr;
}

Ref<Region> open_region_at(uint64_t address) {
    auto region = region_at(address);
    return region && region->is_open ? region : nullptr;
}

static std::string describe_freed(uint64_t address) {
    if (is_graph_address(address)) return hex(address) + ", in graph memory that is not allocated";
    for (auto& each : recent_frees)
        if (each.call && address >= each.start && address < each.start + each.size)
            return hex(address) + ", in " + std::to_string(each.size) + " bytes that " + each.call + " freed";
    return hex(address);
}

Ref<Region> region_to_free(uint64_t address) {
    auto region = open_region_at(address);
    if (!region && is_simulated(address) && !is_graph_address(address))
        fault(CUDA_ERROR_INVALID_VALUE, "double free of " + describe_freed(address));
    require(region && region->start == address);
    return region;
}

static bool is_usable(const Ref<Region>& region, Moment moment) {
    if (!region) return false;
    if (moment == Moment::run) return region->has_pages;
    return region->is_open || region->source == Region::GRAPH;
}

void check_memory(uint64_t address, size_t size, Moment moment) {
    if (!is_simulated(address)) return;
    require(size < GRAPH_SPAN);
    std::string when = moment == Moment::run ? " when its queued work ran: " : ": ";
    uint64_t end = address + size;
    Ref<Region> region = region_at(address);
    if (!is_usable(region, moment))
        fault(CUDA_ERROR_INVALID_VALUE, "use of freed memory" + when + describe_freed(address));
    if (region->source == Region::IMPORT && !has_exporter(*region))
        fault(CUDA_ERROR_INVALID_VALUE, "use of freed memory" + when + hex(address) + ", which its exporter freed");
    // Only mappings can be used end to end.
    while (end > region->start + region->size && size) {
        require(region->source == Region::MAPPING);
        address = region->start + region->size;
        region = region_at(address);
        if (!region && moment == Moment::run)
            fault(CUDA_ERROR_INVALID_VALUE, "use of freed memory" + when + describe_freed(address));
        require(region && region->source == Region::MAPPING);
    }
}

void free_memory_of(const Context& context) {
    for (auto& [start, region] : std::map(regions)) {
        if (region->context.get() != &context) continue;
        close_region(*region);
        take_pages(*region);
    }
}

void count_regions(std::map<std::string, long>& counts) {
    static const char* const BY_SOURCE[] = {"", "pool_memory", "imported_memory", "graph_memory",
                                            "", "mapping",     "registration"};
    static const char* const BY_PLACE[] = {"device_memory", "pinned_memory", "managed_memory"};
    for (auto& [start, region] : regions) {
        if (!region->is_open || region->source == Region::ARRAY) continue;
        counts[region->source == Region::PLAIN_ALLOCATION ? BY_PLACE[int(region->place)] : BY_SOURCE[region->source]]++;
    }
    count_reservations(counts);
}
