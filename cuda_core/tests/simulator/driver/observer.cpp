#include "observer.h"

#include "tasks.h"

static const Observer* observer = nullptr;

static int place_of(CUmemorytype type, uint64_t address) {
    if (type == CU_MEMORYTYPE_ARRAY) return Observed::array;
    auto region = type == CU_MEMORYTYPE_HOST ? nullptr : region_at(address);
    return region && region->place != Place::host ? region->device : int(Observed::host);
}

static uint32_t id_of(uint64_t handle) { return handle ? uint32_t(handle) / 256 + 1 : 0; }

Ref<Work> observed(const Ref<Work>& work, const Task& task, uint64_t stream, uint64_t graph) {
    if (!observer) return work;
    Observed seen{Observed::kernel, uint32_t(work->context->device), id_of(stream), id_of(graph)};
    if (task.type() == CU_GRAPH_NODE_TYPE_KERNEL) {
        auto& params = task.params.kernel;
        seen.name = task.kernel->signature.name.c_str();
        seen.grid[0] = params.gridDimX, seen.grid[1] = params.gridDimY, seen.grid[2] = params.gridDimZ;
        seen.block[0] = params.blockDimX, seen.block[1] = params.blockDimY, seen.block[2] = params.blockDimZ;
    } else if (task.type() == CU_GRAPH_NODE_TYPE_MEMCPY) {
        auto& copy = task.params.memcpy.copyParams;
        seen.kind = Observed::copy;
        seen.bytes = copy.WidthInBytes * copy.Height * copy.Depth;
        seen.source = place_of(copy.srcMemoryType, copy.srcDevice);
        seen.target = place_of(copy.dstMemoryType, copy.dstDevice);
    } else if (task.type() == CU_GRAPH_NODE_TYPE_MEMSET) {
        auto& fill = task.params.memset;
        seen.kind = Observed::fill;
        seen.bytes = fill.width * fill.height * fill.elementSize;
    } else {
        return work;
    }
    if (uint64_t ticket = observer->queued(seen))
        work->run = [ticket, run = work->run] {
            observer->ran(ticket, false);
            run();
            observer->ran(ticket, true);
        };
    return work;
}

EXPORT void simulator_observe(const Observer* watcher) {
    std::lock_guard guard(big_lock);
    observer = watcher;
}
