// Launches and occupancy. A kernel does not run, but whatever its arguments point at must be alive at its turn.
#include "clock.h"
#include "tasks.h"

constexpr auto STALL_TIME = std::chrono::milliseconds(500);

static int blocks_per_multiprocessor(const Kernel& kernel, int threads, size_t dynamic_bytes) {
    require(threads > 0);
    if (threads > 1024) return 0;
    size_t shared_bytes = kernel.signature.shared_bytes + dynamic_bytes + 1024;
    return std::min<size_t>({32, 2048 / round_up(threads, 32), (228 << 10) / shared_bytes});
}

static const char* packed_arguments(void** extra) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const char*>(extra[1]);
    throw Failure{CUDA_ERROR_INVALID_VALUE};
}

static void check_shape(const CUDA_KERNEL_NODE_PARAMS_v3& params, const Kernel& kernel) {
    uint64_t threads = uint64_t(params.blockDimX) * params.blockDimY * params.blockDimZ;
    require(params.blockDimX <= 1024 && params.blockDimY <= 1024 && params.blockDimZ <= 64 && threads &&
            threads <= 1024);
    require(params.gridDimX && params.gridDimY && params.gridDimZ);
    require(params.gridDimX <= INT32_MAX && params.gridDimY <= 65535 && params.gridDimZ <= 65535);
    require(params.sharedMemBytes <=
            unsigned(kernel_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)));
}

void prepare_kernel(Task& task) {
    auto& params = task.params.kernel;
    task.kernel = params.func ? kernel_or_function(params.func) : get<Kernel>(params.kern);
    check_shape(params, *task.kernel);
    if (kind_of(uint64_t(params.func)) != Kind::function) {
        auto context = context_or_current(params.ctx);
        give(&params.func, load_into(task.kernel, context));
        give(&params.kern, task.kernel);
        give(&params.ctx, context);
    }
    const auto& parameters = task.kernel->signature.parameters;
    for (size_t index = 0; index < parameters.size(); index++) {
        const char* value = params.kernelParams ? static_cast<char*>(params.kernelParams[index])
                                                : packed_arguments(params.extra) + parameters[index].offset;
        task.arguments.emplace_back(value, value + parameters[index].size);
        task.argument_addresses.push_back(task.arguments.back().data());
    }
    params.kernelParams = task.argument_addresses.data();
    params.extra = nullptr;
    check_kernel(task, Moment::call);
}

void check_kernel(const Task& task, Moment moment) {
    if (!task.kernel->library)
        fault(CUDA_ERROR_INVALID_HANDLE, "use of unloaded code: kernel " + task.kernel->signature.name);
    for (auto& argument : task.arguments) {
        // A tensor map starts with its address.
        if (argument.size() != 8 && argument.size() != sizeof(CUtensorMap)) continue;
        uint64_t value;
        memcpy(&value, argument.data(), 8);
        check_memory(value, 0, moment);
        check_texture(value, moment);
    }
}

Ref<Work> kernel_work(const Ref<Task>& task, const Ref<Context>& context) {
    Ref<Work> work = new_work(context, [task] {
        check_kernel(*task, Moment::run);
        run_witness(*task);
    });
    work->duration = duration_of(*task);
    if (is_stall(*task->kernel))
        work->may_start = [](Work& self) { return self.is_awaited || Clock::now() > self.queued_at + STALL_TIME; };
    return work;
}

static void check_attributes(const Task& task) {
    auto& params = task.params.kernel;
    for (auto& [id, value] : task.attributes) {
        if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value.cooperative) {
            int threads = params.blockDimX * params.blockDimY * params.blockDimZ;
            uint64_t most = MULTIPROCESSORS * blocks_per_multiprocessor(*task.kernel, threads, params.sharedMemBytes);
            require(uint64_t(params.gridDimX) * params.gridDimY * params.gridDimZ <= most,
                    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
        }
        if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            auto [x, y, z] = value.clusterDim;
            require(x && y && z && uint64_t(x) * y * z <= 8, CUDA_ERROR_INVALID_CLUSTER_SIZE);
            require(!(params.gridDimX % x || params.gridDimY % y || params.gridDimZ % z),
                    CUDA_ERROR_INVALID_CLUSTER_SIZE);
        }
    }
}

DRIVER(cuLaunchKernelEx, FALLIBLE, const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
    auto stream = stream_for_work(config->hStream);
    if (kind_of(uint64_t(function)) == Kind::function)
        require(get<Function>(function)->context.get() == stream->context->root(), CUDA_ERROR_INVALID_HANDLE);
    CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_KERNEL);
    params.kernel = {function,          config->gridDimX,
                     config->gridDimY,  config->gridDimZ,
                     config->blockDimX, config->blockDimY,
                     config->blockDimZ, config->sharedMemBytes,
                     arguments,         extra,
                     nullptr,           CUcontext(stream->context->handle)};
    auto task = new_task(params);
    for (unsigned index = 0; index < config->numAttrs; index++)
        task->attributes[config->attrs[index].id] = config->attrs[index].value;
    check_attributes(*task);
    submit(*stream, task);
}

DRIVER(cuLaunchKernel, FALLIBLE, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
       void** extra) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
    api_cuLaunchKernelEx::body(&config, function, arguments, extra);
}

DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, PLAIN, int* out, CUfunction function, int threads, size_t bytes) {
    *out = blocks_per_multiprocessor(*kernel_or_function(function), threads, bytes);
}

DRIVER(cuOccupancyMaxPotentialBlockSize, PLAIN, int* blocks, int* threads, CUfunction function,
       CUoccupancyB2DSize bytes_for, size_t bytes, int limit) {
    auto kernel = kernel_or_function(function);
    require(limit >= 0);
    *threads = limit ? std::min(limit, 1024) : 1024;
    if (bytes_for) {
        InCallback callback;
        bytes = bytes_for(*threads);
    }
    *blocks = MULTIPROCESSORS * blocks_per_multiprocessor(*kernel, *threads, bytes);
}

DRIVER(cuOccupancyAvailableDynamicSMemPerBlock, PLAIN, size_t* out, CUfunction function, int blocks, int threads) {
    auto kernel = kernel_or_function(function);
    require(blocks > 0 && blocks <= blocks_per_multiprocessor(*kernel, threads, 0));
    *out = std::min(kernel_attribute(*kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
                    (228 << 10) / blocks - 1024);
}

DRIVER(cuOccupancyMaxPotentialClusterSize, PLAIN, int* out, CUfunction function, const CUlaunchConfig*) {
    kernel_or_function(function);
    *out = 8;
}

DRIVER(cuOccupancyMaxActiveClusters, PLAIN, int* out, CUfunction function, const CUlaunchConfig*) {
    kernel_or_function(function);
    *out = MULTIPROCESSORS / 8;
}
