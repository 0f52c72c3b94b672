// The topology of graphs.
#include "graphs.h"

#include <fstream>

bool has_node_of_type(const Graph& graph, std::initializer_list<CUgraphNodeType> types) {
    for (auto& [handle, node] : graph.nodes) {
        if (std::count(types.begin(), types.end(), node->task->type())) return true;
        for (auto& inner : node->inner)
            if (has_node_of_type(*inner, types)) return true;
    }
    return false;
}

static void connect(Node& from, Node& to) {
    from.after.push_back(&to);
    to.before.push_back(&from);
}

static void disconnect(Node& from, Node& to) {
    from.after.erase(std::find(from.after.begin(), from.after.end(), &to));
    to.before.erase(std::find(to.before.begin(), to.before.end(), &from));
}

Ref<Node> add_node(Graph& graph, const Ref<Task>& task, const CUgraphNode* after, size_t count) {
    if (graph.is_destroyed) fault(CUDA_ERROR_INVALID_VALUE, "dead handle: the graph of this capture was destroyed");
    std::vector<Ref<Node>> earlier;
    for (size_t index = 0; index < count; index++) {
        earlier.push_back(get<Node>(after[index]));
        require(earlier.back()->graph == &graph);
    }
    require(std::set(earlier.begin(), earlier.end()).size() == count);
    auto node = make<Node>();
    node->is_counted = false;
    node->graph = &graph;
    node->local_id = graph.next_local_id++;
    node->task = task;
    node->attributes = task->attributes;
    graph.nodes[node->handle] = node;
    for (auto& each : earlier) connect(*each, *node);
    return node;
}

static void adopt(Node& node, const Ref<Graph>& inner) {
    inner->parent = &node;
    inner->is_counted = false;
    node.inner.push_back(inner);
    node.inner_handles.push_back(CUgraph(inner->handle));
}

static void destroy_inner_graphs(Node& node) {
    for (auto& inner : std::exchange(node.inner, {})) destroy_graph(*inner);
    node.inner_handles.clear();
}

void destroy_graph(Graph& graph) {
    for (auto& [handle, node] : std::exchange(graph.nodes, {})) {
        destroy_inner_graphs(*node);
        forget(*node);
    }
    graph.is_destroyed = true;
    graph.user_objects.clear();
    graph.conditions.clear();
    forget(graph);
}

static void require_clonable(const Graph& graph) {
    auto types = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEM_FREE, CU_GRAPH_NODE_TYPE_CONDITIONAL};
    require(!has_node_of_type(graph, types), CUDA_ERROR_NOT_SUPPORTED);
}

static Ref<Graph> clone(const Graph& original) {
    auto graph = make<Graph>();
    graph->user_objects = original.user_objects;
    std::map<const Node*, Ref<Node>> twins;
    for (auto& [handle, node] : original.nodes) {
        Ref<Node> twin = twins[node.get()] = add_node(*graph, node->task, nullptr, 0);
        twin->original = handle;
        twin->attributes = node->attributes;
        for (auto& inner : node->inner) adopt(*twin, clone(*inner));
    }
    for (auto& [handle, node] : original.nodes)
        for (Node* earlier : node->before) connect(*twins[earlier], *twins[node.get()]);
    return graph;
}

static Ref<Condition> unused_condition(const Graph& graph, const CUDA_CONDITIONAL_NODE_PARAMS& params) {
    unsigned most = params.type == CU_GRAPH_COND_TYPE_SWITCH ? 1 << 16 : params.type == CU_GRAPH_COND_TYPE_IF ? 2 : 1;
    require(params.size && params.size <= most);
    for (const Graph* each = &graph; each; each = each->parent ? each->parent->graph : nullptr)
        for (auto& owner : each->conditions)
            if (owner->condition->handle == params.handle && !owner->condition->has_node) return owner->condition;
    throw Failure{CUDA_ERROR_INVALID_VALUE};
}

void set_condition(uint64_t handle, unsigned value) { get<Condition>(handle)->value = value; }

DRIVER(cuGraphCreate, FALLIBLE, CUgraph* out, unsigned flags) {
    require(!flags);
    give(out, make<Graph>());
}

DRIVER(cuGraphDestroy, PLAIN, CUgraph handle) {
    auto graph = get<Graph>(handle);
    require(!graph->parent);
    if (graph->is_captured) fault(CUDA_ERROR_ILLEGAL_STATE, "illegal during a capture: this graph is being captured");
    destroy_graph(*graph);
}

DRIVER(cuGraphClone, FALLIBLE, CUgraph* out, CUgraph handle) {
    require_clonable(*get<Graph>(handle));
    give(out, clone(*get<Graph>(handle)));
}

DRIVER(cuGraphNodeFindInClone, PLAIN, CUgraphNode* out, CUgraphNode original, CUgraph handle) {
    for (auto& [key, node] : get<Graph>(handle)->nodes)
        if (node->original == uint64_t(original)) return give(out, node);
    throw Failure{CUDA_ERROR_INVALID_VALUE};
}

DRIVER(cuGraphConditionalHandleCreate, FALLIBLE, uint64_t* out, CUgraph handle, CUcontext context, unsigned value,
       unsigned flags) {
    auto graph = get<Graph>(handle);
    get<Context>(context);
    auto owner = graph->conditions.emplace_back(std::make_shared<ConditionOwner>());
    owner->condition = make<Condition>();
    owner->condition->is_counted = false;
    owner->condition->default_value = value;
    owner->condition->has_default = flags & CU_GRAPH_COND_ASSIGN_DEFAULT;
    give(out, owner->condition);
}

DRIVER(cuGraphAddNode, FALLIBLE, CUgraphNode* out, CUgraph handle, const CUgraphNode* after, size_t count,
       CUgraphNodeParams* params) {
    auto graph = get<Graph>(handle);
    auto child = params->type == CU_GRAPH_NODE_TYPE_GRAPH ? get<Graph>(params->graph.graph) : nullptr;
    auto condition =
        params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? unused_condition(*graph, params->conditional) : nullptr;
    if (child) {
        require(child != graph);
        require_clonable(*child);
    }
    auto node = add_node(*graph, new_task(*params), after, count);
    if (child) adopt(*node, clone(*child));
    if (condition) {
        condition->has_node = true;
        for (unsigned index = 0; index < params->conditional.size; index++) adopt(*node, make<Graph>());
        params->conditional.phGraph_out = node->inner_handles.data();
    }
    if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) params->alloc.dptr = node->task->params.alloc.dptr;
    give(out, node);
}

DRIVER(cuGraphAddNode_v2, FALLIBLE, CUgraphNode* out, CUgraph graph, const CUgraphNode* after, const CUgraphEdgeData*,
       size_t count, CUgraphNodeParams* params) {
    api_cuGraphAddNode::body(out, graph, after, count, params);
}

DRIVER(cuGraphNodeSetParams, FALLIBLE, CUgraphNode handle, CUgraphNodeParams* params) {
    auto node = get<Node>(handle);
    require(params->type == node->task->type());
    require(params->type <= CU_GRAPH_NODE_TYPE_EVENT_RECORD, CUDA_ERROR_NOT_SUPPORTED);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        require_clonable(*get<Graph>(params->graph.graph));
        auto child = clone(*get<Graph>(params->graph.graph));
        destroy_inner_graphs(*node);
        adopt(*node, child);
    }
    node->task = new_task(*params);
}

DRIVER(cuGraphDestroyNode, PLAIN, CUgraphNode handle) {
    auto node = get<Node>(handle);
    auto type = node->task->type();
    require(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE, CUDA_ERROR_NOT_SUPPORTED);
    while (!node->before.empty()) disconnect(*node->before.back(), *node);
    while (!node->after.empty()) disconnect(*node, *node->after.back());
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        auto& owners = node->graph->conditions;
        auto is_its = [&](auto& owner) { return owner->condition->handle == node->task->params.conditional.handle; };
        owners.erase(std::remove_if(owners.begin(), owners.end(), is_its), owners.end());
    }
    destroy_inner_graphs(*node);
    node->graph->nodes.erase(node->handle);
    forget(*node);
}

static void change_edges(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, size_t count, bool adds) {
    auto graph = get<Graph>(handle);
    for (size_t index = 0; index < count; index++) {
        auto first = get<Node>(from[index]), second = get<Node>(to[index]);
        bool exists = std::count(first->after.begin(), first->after.end(), second.get());
        require(first->graph == graph.get() && second->graph == graph.get() && first != second && exists != adds);
        (adds ? connect : disconnect)(*first, *second);
    }
}

DRIVER(cuGraphAddDependencies_v2, FALLIBLE, CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
       const CUgraphEdgeData*, size_t count) {
    change_edges(graph, from, to, count, true);
}

DRIVER(cuGraphRemoveDependencies_v2, PLAIN, CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
       const CUgraphEdgeData*, size_t count) {
    change_edges(graph, from, to, count, false);
}

// With no array, the caller asks only for the count.
static void list_nodes(const std::vector<Node*>& nodes, CUgraphNode* out, CUgraphEdgeData* edges, size_t* count) {
    for (size_t index = 0; out && index < *count; index++) {
        out[index] = index < nodes.size() ? CUgraphNode(nodes[index]->handle) : nullptr;
        if (edges) edges[index] = {};
    }
    *count = out ? std::min(*count, nodes.size()) : nodes.size();
}

DRIVER(cuGraphGetNodes, PLAIN, CUgraph handle, CUgraphNode* out, size_t* count) {
    std::vector<Node*> nodes;
    for (auto& [key, node] : get<Graph>(handle)->nodes) nodes.push_back(node.get());
    list_nodes(nodes, out, nullptr, count);
}

DRIVER(cuGraphGetRootNodes, PLAIN, CUgraph handle, CUgraphNode* out, size_t* count) {
    std::vector<Node*> nodes;
    for (auto& [key, node] : get<Graph>(handle)->nodes)
        if (node->before.empty()) nodes.push_back(node.get());
    list_nodes(nodes, out, nullptr, count);
}

DRIVER(cuGraphGetEdges_v2, PLAIN, CUgraph handle, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
       size_t* count) {
    std::vector<Node*> firsts, seconds;
    for (auto& [key, node] : get<Graph>(handle)->nodes) {
        firsts.insert(firsts.end(), node->after.size(), node.get());
        seconds.insert(seconds.end(), node->after.begin(), node->after.end());
    }
    size_t room = *count;
    list_nodes(firsts, from, edges, &room);
    list_nodes(seconds, to, nullptr, count);
}

DRIVER(cuGraphNodeGetDependencies_v2, PLAIN, CUgraphNode handle, CUgraphNode* out, CUgraphEdgeData* edges,
       size_t* count) {
    list_nodes(get<Node>(handle)->before, out, edges, count);
}

DRIVER(cuGraphNodeGetDependentNodes_v2, PLAIN, CUgraphNode handle, CUgraphNode* out, CUgraphEdgeData* edges,
       size_t* count) {
    list_nodes(get<Node>(handle)->after, out, edges, count);
}

DRIVER(cuGraphGetId, PLAIN, CUgraph handle, unsigned* out) { *out = id_of(*get<Graph>(handle)); }

DRIVER(cuGraphDebugDotPrint, PLAIN, CUgraph handle, const char* path, unsigned) {
    auto graph = get<Graph>(handle);
    std::ofstream file(path);
    require(bool(file), CUDA_ERROR_OPERATING_SYSTEM);
    file << "digraph dot {\n";
    for (auto& [key, node] : graph->nodes) {
        file << node->local_id << " [label=\"" << (node->task->kernel ? node->task->kernel->signature.name : "")
             << "\"];\n";
        for (Node* later : node->after) file << node->local_id << " -> " << later->local_id << ";\n";
    }
    file << "}\n";
}
