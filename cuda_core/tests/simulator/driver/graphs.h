// Graphs, their nodes, and the user objects that they keep.
#pragma once

#include "tasks.h"

// One reference to a user object. When the last goes, the destructor is due.
struct UserObject;
using UserReference = Ref<UserObject>;

struct Condition : Object {
    static constexpr Kind kind = Kind::condition;

    unsigned value = 0, default_value = 0;
    bool has_default = false, has_node = false;
};

// The handle lives for as long as a graph or an executable can use it.
struct ConditionOwner {
    ~ConditionOwner() { forget(*condition); }

    Ref<Condition> condition;
};

struct Node : Object {
    static constexpr Kind kind = Kind::node;

    Graph* graph = nullptr;
    unsigned local_id = 0;
    uint64_t original = 0;  // The node that it is a clone of.
    Ref<Task> task;
    std::map<int, CUlaunchAttributeValue> attributes;
    std::vector<Node*> before, after;
    std::vector<Ref<Graph>> inner;  // A child graph, or the bodies of a conditional.
    std::vector<CUgraph> inner_handles;
};

struct Graph : Object {
    static constexpr Kind kind = Kind::graph;

    std::map<uint64_t, Ref<Node>> nodes;  // By handle, so in the order of their making.
    unsigned next_local_id = 0;
    Node* parent = nullptr;
    bool is_captured = false, is_destroyed = false;
    std::weak_ptr<Object> executable;  // The latest.
    std::vector<UserReference> user_objects;
    std::vector<Ref<ConditionOwner>> conditions;
};

Ref<Node> add_node(Graph& graph, const Ref<Task>& task, const CUgraphNode* after, size_t count);
void destroy_graph(Graph& graph);
bool has_node_of_type(const Graph& graph, std::initializer_list<CUgraphNodeType> types);
void set_condition(uint64_t handle, unsigned value);
inline unsigned id_of(const Object& object) { return unsigned(object.handle >> 8); }

// At the end of a call: runs the destructors that are due, or hands them to their thread.
void dispatch_destructors();
void finish_destructors();
void start_destructor_thread();
