// Reading a node's parameters, and the older calls that add one type of node each.
#include "graphs.h"

static const CUgraphNodeParams& params_of(CUgraphNode handle, CUgraphNodeType type) {
    const CUgraphNodeParams& params = get<Node>(handle)->task->params;
    require(params.type == type);
    return params;
}

DRIVER(cuGraphNodeGetType, PLAIN, CUgraphNode handle, CUgraphNodeType* out) { *out = get<Node>(handle)->task->type(); }

DRIVER(cuGraphNodeGetLocalId, PLAIN, CUgraphNode handle, unsigned* out) { *out = get<Node>(handle)->local_id; }

DRIVER(cuGraphNodeGetToolsId, PLAIN, CUgraphNode handle, uint64_t* out) {
    auto node = get<Node>(handle);
    *out = uint64_t(id_of(*node->graph)) << 32 | node->local_id;
}

DRIVER(cuGraphNodeGetContainingGraph, PLAIN, CUgraphNode handle, CUgraph* out) {
    *out = CUgraph(get<Node>(handle)->graph->handle);
}

DRIVER(cuGraphNodeGetParams, PLAIN, CUgraphNode handle, CUgraphNodeParams* out) {
    auto node = get<Node>(handle);
    *out = node->task->params;
    if (out->type == CU_GRAPH_NODE_TYPE_GRAPH) out->graph.graph = node->inner_handles[0];
    if (out->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) out->conditional.phGraph_out = node->inner_handles.data();
}

// Each older struct is the start of the newer one.
DRIVER(cuGraphKernelNodeGetParams_v2, PLAIN, CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS* out) {
    memcpy(out, &params_of(handle, CU_GRAPH_NODE_TYPE_KERNEL).kernel, sizeof *out);
}

DRIVER(cuGraphMemsetNodeGetParams, PLAIN, CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS* out) {
    memcpy(out, &params_of(handle, CU_GRAPH_NODE_TYPE_MEMSET).memset, sizeof *out);
}

DRIVER(cuGraphHostNodeGetParams, PLAIN, CUgraphNode handle, CUDA_HOST_NODE_PARAMS* out) {
    memcpy(out, &params_of(handle, CU_GRAPH_NODE_TYPE_HOST).host, sizeof *out);
}

DRIVER(cuGraphMemAllocNodeGetParams, PLAIN, CUgraphNode handle, CUDA_MEM_ALLOC_NODE_PARAMS* out) {
    memcpy(out, &params_of(handle, CU_GRAPH_NODE_TYPE_MEM_ALLOC).alloc, sizeof *out);
}

DRIVER(cuGraphMemcpyNodeGetParams, PLAIN, CUgraphNode handle, CUDA_MEMCPY3D* out) {
    *out = params_of(handle, CU_GRAPH_NODE_TYPE_MEMCPY).memcpy.copyParams;
}

DRIVER(cuGraphMemFreeNodeGetParams, PLAIN, CUgraphNode handle, CUdeviceptr* out) {
    *out = params_of(handle, CU_GRAPH_NODE_TYPE_MEM_FREE).free.dptr;
}

DRIVER(cuGraphEventRecordNodeGetEvent, PLAIN, CUgraphNode handle, CUevent* out) {
    *out = params_of(handle, CU_GRAPH_NODE_TYPE_EVENT_RECORD).eventRecord.event;
}

DRIVER(cuGraphEventWaitNodeGetEvent, PLAIN, CUgraphNode handle, CUevent* out) {
    *out = params_of(handle, CU_GRAPH_NODE_TYPE_WAIT_EVENT).eventWait.event;
}

DRIVER(cuGraphChildGraphNodeGetGraph, PLAIN, CUgraphNode handle, CUgraph* out) {
    params_of(handle, CU_GRAPH_NODE_TYPE_GRAPH);
    *out = get<Node>(handle)->inner_handles[0];
}

DRIVER(cuGraphKernelNodeGetAttribute, PLAIN, CUgraphNode handle, int id, CUlaunchAttributeValue* out) {
    params_of(handle, CU_GRAPH_NODE_TYPE_KERNEL);
    *out = get<Node>(handle)->attributes[id];
}

DRIVER(cuGraphKernelNodeSetAttribute, PLAIN, CUgraphNode handle, int id, const CUlaunchAttributeValue* value) {
    params_of(handle, CU_GRAPH_NODE_TYPE_KERNEL);
    get<Node>(handle)->attributes[id] = *value;
}

struct Placement {
    CUgraphNode* out;
    CUgraph graph;
    const CUgraphNode* after;
    size_t count;
};

// `member` is what the union of a node's parameters starts with for this type.
template <class Member>
static CUgraphNodeParams add_typed(Placement place, CUgraphNodeType type, const Member& member) {
    CUgraphNodeParams params = params_of_type(type);
    memcpy(params.reserved1, &member, sizeof member);
    api_cuGraphAddNode::body(place.out, place.graph, place.after, place.count, &params);
    return params;
}

#define PLACEMENT CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count

DRIVER(cuGraphAddEmptyNode, FALLIBLE, PLACEMENT) { add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_EMPTY, 0); }

DRIVER(cuGraphAddKernelNode_v2, FALLIBLE, PLACEMENT, const CUDA_KERNEL_NODE_PARAMS* kernel) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_KERNEL, *kernel);
}

DRIVER(cuGraphAddMemsetNode, FALLIBLE, PLACEMENT, const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_MEMSET, *fill);
}

DRIVER(cuGraphAddMemcpyNode, FALLIBLE, PLACEMENT, const CUDA_MEMCPY3D* copy, CUcontext context) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY_NODE_PARAMS{0, 0, context, *copy});
}

DRIVER(cuGraphAddHostNode, FALLIBLE, PLACEMENT, const CUDA_HOST_NODE_PARAMS* host) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_HOST, *host);
}

DRIVER(cuGraphAddChildGraphNode, FALLIBLE, PLACEMENT, CUgraph child) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_GRAPH, child);
}

DRIVER(cuGraphAddEventRecordNode, FALLIBLE, PLACEMENT, CUevent event) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

DRIVER(cuGraphAddEventWaitNode, FALLIBLE, PLACEMENT, CUevent event) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

DRIVER(cuGraphAddMemAllocNode, FALLIBLE, PLACEMENT, CUDA_MEM_ALLOC_NODE_PARAMS* memory) {
    memory->dptr = add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_MEM_ALLOC, *memory).alloc.dptr;
}

DRIVER(cuGraphAddMemFreeNode, FALLIBLE, PLACEMENT, CUdeviceptr address) {
    add_typed({out, graph, after, count}, CU_GRAPH_NODE_TYPE_MEM_FREE, address);
}
