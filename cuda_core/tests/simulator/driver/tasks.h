// A task is something that a stream or a graph can be asked to do. Both describe it as a node's parameters.
#pragma once

#include "code.h"
#include "memory.h"
#include "streams.h"

// The addresses of an allocation node, which last as long as some graph has the node.
struct GraphMemory {
    explicit GraphMemory(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params);
    ~GraphMemory();

    Ref<Region> region;
};

// It never changes once it is queued, so launches can share it with the node that it came from.
struct Task {
    CUgraphNodeType type() const { return params.type; }

    CUgraphNodeParams params{};
    Ref<Kernel> kernel;
    std::vector<std::vector<char>> arguments;
    std::vector<void*> argument_addresses;
    std::map<int, CUlaunchAttributeValue> attributes;
    std::vector<char> staged_source;  // Of a copy from pageable memory.
    Ref<GraphMemory> memory;
    std::vector<CUmemAccessDesc> access;
};

CUgraphNodeParams params_of_type(CUgraphNodeType type);
// Checks the parameters, and copies what they point at.
Ref<Task> new_task(const CUgraphNodeParams& params);
// Queues the task, or adds it to the stream's capture.
void submit(Stream& stream, const Ref<Task>& task);
// The work is not started yet. Child graphs and conditionals are the executable's business.
Ref<Work> work_for(const Ref<Task>& task, const Ref<Context>& context);
// Tells the observer, if there is one, of work that is not started yet. `graph` is 0 outside any.
Ref<Work> observed(const Ref<Work>& work, const Task& task, uint64_t stream, uint64_t graph);

void prepare_kernel(Task& task);
void check_kernel(const Task& task, Moment moment);
Ref<Work> kernel_work(const Ref<Task>& task, const Ref<Context>& context);
void check_copy(const CUDA_MEMCPY3D& copy, Moment moment);
void run_copy(const CUDA_MEMCPY3D& copy);
void check_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill, Moment moment);
void run_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill);
void run_allocation(const Ref<Region>& region);

// Does what the kernel would, if it is one of the tests' witnesses.
void run_witness(const Task& task);
bool is_stall(const Kernel& kernel);

struct Layout {
    uint64_t start;
    size_t pitch, height, depth;
};
Layout layout_of_array(CUarray handle);
void check_texture(uint64_t handle, Moment moment);
