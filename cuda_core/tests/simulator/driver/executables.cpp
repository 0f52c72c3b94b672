// Executable graphs: instantiating, updating and launching.
#include "graphs.h"

struct Plan;

struct Step {
    uint64_t node;  // The one that it was instantiated from.
    Ref<Task> task;
    std::vector<size_t> before;
    std::vector<Plan> inner;
    bool is_enabled = true;
};

// A copy of a graph, with its steps in an order that respects the edges.
struct Plan {
    std::vector<Step> steps;
    std::vector<UserReference> user_objects;
    std::vector<Ref<ConditionOwner>> conditions;
};

struct Executable : Object {
    static constexpr Kind kind = Kind::executable;

    // A launch keeps the plan that it started with, and so its user objects. An update makes another.
    Ref<Plan> plan;
    uint64_t flags = 0;
    Ref<Work> last_launch;
};

struct Refusal {
    CUgraphInstantiateResult result;
};

static Plan plan_of(const Graph& graph) {
    Plan plan{{}, graph.user_objects, graph.conditions};
    std::map<const Node*, size_t> unmet, position;
    std::vector<const Node*> order;
    for (auto& [handle, node] : graph.nodes)
        if (!(unmet[node.get()] = node->before.size())) order.push_back(node.get());
    for (size_t index = 0; index < order.size(); index++) {
        const Node* node = order[index];
        Step step{node->handle, node->task, {}, {}};
        for (Node* earlier : node->before) step.before.push_back(position[earlier]);
        for (auto& inner : node->inner) step.inner.push_back(plan_of(*inner));
        std::sort(step.before.begin(), step.before.end());
        position[node] = index;
        plan.steps.push_back(std::move(step));
        for (Node* later : node->after)
            if (!--unmet[later]) order.push_back(later);
    }
    if (order.size() != graph.nodes.size()) throw Refusal{CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE};
    for (auto& owner : graph.conditions)
        if (!owner->condition->has_node) throw Refusal{CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED};
    return plan;
}

static void for_each_step(Plan& plan, const std::function<void(Step&)>& visit) {
    for (Step& step : plan.steps) {
        visit(step);
        for (Plan& inner : step.inner) for_each_step(inner, visit);
    }
}

// A graph keeps neither code nor events alive.
static void check_handles(Step& step) {
    const Task& task = *step.task;
    if (!step.is_enabled) return;
    if (task.kernel && !task.kernel->library) check_kernel(task, Moment::call);
    if (task.type() == CU_GRAPH_NODE_TYPE_WAIT_EVENT) get<Event>(task.params.eventWait.event);
    if (task.type() == CU_GRAPH_NODE_TYPE_EVENT_RECORD) get<Event>(task.params.eventRecord.event);
}

// What the parts of one launch share.
struct Run {
    Ref<Plan> plan;
    Ref<Context> context;
    uint64_t stream, executable;
};

static Ref<Work> queue_plan(const Run& run, const Plan& plan, const Ref<Work>& after);

// When its turn comes, it queues a body, and makes `end` wait for that.
static Ref<Work> new_choice(const Run& run, const Step& step, const Ref<Work>& end) {
    Ref<Work> choice = new_work(run.context, [run, &step, end] {
        const auto& params = step.task->params.conditional;
        unsigned value = get<Condition>(params.handle)->value;
        size_t chosen = params.type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
        if (chosen >= step.inner.size()) return;
        Ref<Work> body = queue_plan(run, step.inner[chosen], nullptr);
        add_dependency(end, body);
        if (params.type != CU_GRAPH_COND_TYPE_WHILE) return;
        Ref<Work> again = new_choice(run, step, end);
        add_dependency(again, body);
        start(again);
    });
    add_dependency(end, choice);
    return choice;
}

// Returns the work that is done when the step is.
static Ref<Work> queue_step(const Run& run, const Step& step, const std::vector<Ref<Work>>& before) {
    bool is_conditional = step.task->type() == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    Ref<Work> end = step.is_enabled ? work_for(step.task, run.context) : new_marker(run.context);
    if (step.is_enabled) observed(end, *step.task, run.stream, run.executable);
    Ref<Work> first = is_conditional ? new_choice(run, step, end) : end;
    for (auto& earlier : before) add_dependency(first, earlier);
    start(first);
    if (is_conditional) start(end);
    return step.task->type() == CU_GRAPH_NODE_TYPE_GRAPH ? queue_plan(run, step.inner[0], end) : end;
}

static Ref<Work> queue_plan(const Run& run, const Plan& plan, const Ref<Work>& after) {
    std::vector<Ref<Work>> ends;
    for (const Step& step : plan.steps) {
        std::vector<Ref<Work>> before = {after};
        for (size_t index : step.before) before.push_back(ends[index]);
        ends.push_back(queue_step(run, step, before));
    }
    Ref<Work> end = new_marker(run.context);
    add_dependency(end, after);
    for (auto& each : ends) add_dependency(end, each);
    start(end);
    return end;
}

static void reset_conditions(const Plan& plan) {
    for (auto& owner : plan.conditions)
        if (owner->condition->has_default) owner->condition->value = owner->condition->default_value;
    for (const Step& step : plan.steps)
        for (const Plan& inner : step.inner) reset_conditions(inner);
}

// Whether graph memory counts as allocated is settled at the call, in the order of the launches.
static void account_for_memory(Executable& executable) {
    for_each_step(*executable.plan, [&](Step& step) {
        bool is_allocated = step.task->memory && step.task->memory->region->is_open;
        require(!is_allocated || executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    });
    for_each_step(*executable.plan, [](Step& step) {
        if (step.task->memory) step.task->memory->region->is_open = true;
        if (step.task->type() != CU_GRAPH_NODE_TYPE_MEM_FREE) return;
        auto region = open_region_at(step.task->params.free.dptr);
        require(bool(region));
        close_region(*region);
    });
}

DRIVER(cuGraphLaunch, FALLIBLE, CUgraphExec handle, CUstream stream_handle) {
    auto executable = get<Executable>(handle);
    auto stream = uncaptured_stream(stream_handle);
    for_each_step(*executable->plan, check_handles);
    account_for_memory(*executable);
    Run run{executable->plan, stream->context, stream->handle, executable->handle};
    Ref<Work> first = new_work(run.context, [run] { reset_conditions(*run.plan); });
    Ref<Work> last = new_work(run.context, [run] {}, Work::AT_ONCE);
    add_dependency(first, std::exchange(executable->last_launch, last));
    add_dependency(last, queue_plan(run, *run.plan, first));
    splice(*stream, first, last);
    start(first);
    start(last);
}

DRIVER(cuGraphUpload, FALLIBLE, CUgraphExec handle, CUstream stream) {
    get<Executable>(handle);
    uncaptured_stream(stream);
}

DRIVER(cuGraphInstantiateWithParams, FALLIBLE | UNSAFE, CUgraphExec* out, CUgraph handle,
       CUDA_GRAPH_INSTANTIATE_PARAMS* params) {
    auto graph = get<Graph>(handle);
    auto context = current_context();
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) uncaptured_stream(params->hUploadStream);
    auto exclusive_types = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEM_FREE, CU_GRAPH_NODE_TYPE_CONDITIONAL};
    require(graph->executable.expired() || !has_node_of_type(*graph, exclusive_types), CUDA_ERROR_NOT_SUPPORTED);
    Ref<Plan> plan;
    try {
        plan = std::make_shared<Plan>(plan_of(*graph));
    } catch (const Refusal& refusal) {
        params->result_out = refusal.result;
        throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
    for_each_step(*plan, check_handles);
    auto executable = make<Executable>();
    executable->plan = plan;
    executable->flags = params->flags;
    graph->executable = executable;
    params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    give(out, executable);
}

DRIVER(cuGraphInstantiateWithFlags, FALLIBLE | UNSAFE, CUgraphExec* out, CUgraph graph, uint64_t flags) {
    CUDA_GRAPH_INSTANTIATE_PARAMS params{};
    params.flags = flags;
    api_cuGraphInstantiateWithParams::body(out, graph, &params);
}

DRIVER(cuGraphExecDestroy, UNSAFE, CUgraphExec handle) { forget(*get<Executable>(handle)); }

DRIVER(cuGraphExecGetId, PLAIN, CUgraphExec handle, unsigned* out) { *out = id_of(*get<Executable>(handle)); }

DRIVER(cuGraphExecGetFlags, PLAIN, CUgraphExec handle, uint64_t* out) { *out = get<Executable>(handle)->flags; }

// The steps of `fresh` take over the identities of those of `old`.
static CUgraphExecUpdateResult match(const Plan& old, Plan& fresh) {
    if (old.steps.size() != fresh.steps.size()) return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t index = 0; index < old.steps.size(); index++) {
        const Step& was = old.steps[index];
        Step& step = fresh.steps[index];
        if (was.task->type() != step.task->type()) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (was.before != step.before || was.inner.size() != step.inner.size())
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        step.node = was.node;
        step.is_enabled = was.is_enabled;
        for (size_t inner = 0; inner < was.inner.size(); inner++)
            if (auto result = match(was.inner[inner], step.inner[inner])) return result;
    }
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static Plan plan_for_update(CUgraph handle) {
    try {
        return plan_of(*get<Graph>(handle));
    } catch (const Refusal&) {
        throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
}

DRIVER(cuGraphExecUpdate_v2, FALLIBLE, CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
    auto executable = get<Executable>(handle);
    auto plan = std::make_shared<Plan>(plan_for_update(graph));
    *info = {match(*executable->plan, *plan), nullptr, nullptr};
    require(!info->result, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    executable->plan = plan;
}

static Step& step_to_change(CUgraphExec handle, CUgraphNode node) {
    auto executable = get<Executable>(handle);
    get<Node>(node);
    if (executable->plan.use_count() > 1) executable->plan = std::make_shared<Plan>(*executable->plan);
    Step* found = nullptr;
    for_each_step(*executable->plan, [&](Step& step) {
        if (step.node == uint64_t(node)) found = &step;
    });
    require(found);
    return *found;
}

DRIVER(cuGraphExecNodeSetParams, FALLIBLE, CUgraphExec handle, CUgraphNode node, CUgraphNodeParams* params) {
    Step& step = step_to_change(handle, node);
    require(params->type == step.task->type());
    require(params->type <= CU_GRAPH_NODE_TYPE_EVENT_RECORD, CUDA_ERROR_NOT_SUPPORTED);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        Plan child = plan_for_update(params->graph.graph);
        require(!match(step.inner[0], child), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
        step.inner[0] = child;
    }
    step.task = new_task(*params);
}

static Step& switchable_step(CUgraphExec handle, CUgraphNode node) {
    Step& step = step_to_change(handle, node);
    require(step.task->type() <= CU_GRAPH_NODE_TYPE_MEMSET);
    return step;
}

DRIVER(cuGraphNodeSetEnabled, PLAIN, CUgraphExec handle, CUgraphNode node, unsigned is_enabled) {
    switchable_step(handle, node).is_enabled = is_enabled;
}

DRIVER(cuGraphNodeGetEnabled, PLAIN, CUgraphExec handle, CUgraphNode node, unsigned* out) {
    *out = switchable_step(handle, node).is_enabled;
}
