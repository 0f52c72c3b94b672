// Simulated memory. All of it is host memory in one arena, whose addresses come back only after terabytes of others.
#pragma once

#include "contexts.h"
#include "files.h"

constexpr size_t PAGE = 1 << 12, GRANULE = 2 << 20;

struct Pool;
struct PhysicalMemory;

enum class Place { device, host, managed };

struct Advice {
    bool is_read_mostly = false;
    CUmemLocation preferred{}, last_prefetch{};
    std::set<int> accessors;
};

struct Region {
    enum Source { PLAIN_ALLOCATION, POOL, IMPORT, GRAPH, ARRAY, MAPPING, REGISTRATION };

    uint64_t start = 0;
    size_t size = 0;
    Source source = PLAIN_ALLOCATION;
    Place place = Place::device;
    int device = 0;
    // A free in stream order closes a region at the call, and takes its pages when its turn comes.
    bool is_open = false, has_pages = false;
    bool is_charged = false;

    Ref<Context> context;  // Of a plain allocation, which goes with it.
    Ref<Pool> pool;
    uint64_t file_offset = 0;  // In a shared pool.
    bool has_node = false;     // Some graph can still allocate it.
    Ref<PhysicalMemory> physical;
    std::map<int, int> access;  // Of a mapping, by device. The host is -1.
    Advice advice;
};

inline size_t allocated_bytes = 0, memory_limit = DEVICE_MEMORY;

void reserve_arena();
uint64_t take_addresses(size_t size, size_t alignment, bool is_for_graph = false);
void return_addresses(uint64_t start);
bool is_simulated(uint64_t address);
bool is_graph_address(uint64_t address);

void charge(size_t size);
void add_region(const Ref<Region>& region);
// An open region with pages: those of `file` if it is given.
Ref<Region> allocate(size_t size, Region::Source source, Place place, int device, const File* file = nullptr,
                     uint64_t offset = 0);
void give_pages(Region& region, const File* file = nullptr, uint64_t offset = 0);
void close_region(Region& region);
void take_pages(Region& region);
Ref<Region> region_at(uint64_t address);
Ref<Region> open_region_at(uint64_t address);
// The open region that starts at the address. Anything else in the arena is a double free.
Ref<Region> region_to_free(uint64_t address);
void free_memory_of(const Context& context);
void count_regions(std::map<std::string, long>& counts);

enum class Moment { call, run };
// Memory outside the arena passes. A size of 0 is for a pointer of unknown reach.
void check_memory(uint64_t address, size_t size, Moment moment);

Place place_of(const CUmemLocation& location, int allocation_type);
int accessor_of(const CUmemLocation& location);

// What pools.cpp does for the others.
void close_pooled(Region& region);
void take_pooled_pages(Region& region);
bool has_exporter(const Region& imported);
uint64_t pool_handle(const Region& region);

void count_reservations(std::map<std::string, long>& counts);
