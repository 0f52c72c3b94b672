#include "tasks.h"

CUgraphNodeParams params_of_type(CUgraphNodeType type) {
    CUgraphNodeParams params{};
    params.type = type;
    return params;
}

static void prepare_allocation(Task& task) {
    auto& params = task.params.alloc;
    task.access.assign(params.accessDescs, params.accessDescs + params.accessDescCount);
    task.memory = std::make_shared<GraphMemory>(params);
    params.accessDescs = task.access.data();
    params.dptr = task.memory->region->start;
}

Ref<Task> new_task(const CUgraphNodeParams& params) {
    auto task = std::make_shared<Task>();
    task->params = params;
    switch (params.type) {
        case CU_GRAPH_NODE_TYPE_KERNEL: prepare_kernel(*task); break;
        case CU_GRAPH_NODE_TYPE_MEMCPY: check_copy(params.memcpy.copyParams, Moment::call); break;
        case CU_GRAPH_NODE_TYPE_MEMSET: check_fill(params.memset, Moment::call); break;
        case CU_GRAPH_NODE_TYPE_HOST: require(params.host.fn); break;
        case CU_GRAPH_NODE_TYPE_WAIT_EVENT: get<Event>(params.eventWait.event); break;
        case CU_GRAPH_NODE_TYPE_EVENT_RECORD: get<Event>(params.eventRecord.event); break;
        case CU_GRAPH_NODE_TYPE_MEM_ALLOC: prepare_allocation(*task); break;
        case CU_GRAPH_NODE_TYPE_MEM_FREE:
            require(is_graph_address(params.free.dptr) && region_at(params.free.dptr));
            break;
        case CU_GRAPH_NODE_TYPE_EMPTY:
        case CU_GRAPH_NODE_TYPE_GRAPH:
        case CU_GRAPH_NODE_TYPE_CONDITIONAL: break;
        default: throw Failure{CUDA_ERROR_NOT_SUPPORTED};
    }
    return task;
}

static void run_host_function(const Task& task) {
    if (sticky_error) return;
    InCallback callback;
    task.params.host.fn(task.params.host.userData);
}

static Ref<Work> free_work(uint64_t address, const Ref<Context>& context) {
    auto region = region_at(address);
    return new_work(
        context,
        [region] {
            if (region) take_pages(*region);
        },
        Work::AT_ONCE);
}

Ref<Work> work_for(const Ref<Task>& task, const Ref<Context>& context) {
    const CUgraphNodeParams& params = task->params;
    switch (params.type) {
        case CU_GRAPH_NODE_TYPE_KERNEL: return kernel_work(task, context);
        case CU_GRAPH_NODE_TYPE_MEMCPY: return new_work(context, [task] { run_copy(task->params.memcpy.copyParams); });
        case CU_GRAPH_NODE_TYPE_MEMSET: return new_work(context, [task] { run_fill(task->params.memset); });
        case CU_GRAPH_NODE_TYPE_HOST: return new_work(context, [task] { run_host_function(*task); }, Work::ON_HOST);
        case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return wait_on_event(*get<Event>(params.eventWait.event), context);
        case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return record_of(*get<Event>(params.eventRecord.event), context);
        case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return new_work(context, [task] { run_allocation(task->memory->region); });
        case CU_GRAPH_NODE_TYPE_MEM_FREE: return free_work(params.free.dptr, context);
        default: return new_marker(context);
    }
}

void submit(Stream& stream, const Ref<Task>& task) {
    if (stream.capture) {
        capture_task(stream, task);
    } else {
        enqueue(stream, observed(work_for(task, stream.context), *task, stream.handle, 0));
    }
}
