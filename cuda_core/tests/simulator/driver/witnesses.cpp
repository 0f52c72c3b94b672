// The twins of the few kernels in witnesses.cu. The tests use those to see whether and in what order launches ran.
#include "graphs.h"

template <class T>
static T argument(const Task& task, size_t index) {
    T value;
    require(index < task.arguments.size() && task.arguments[index].size() == sizeof value);
    memcpy(&value, task.arguments[index].data(), sizeof value);
    return value;
}

// As on a GPU, a wild pointer loses the context.
static unsigned& cell(const Task& task, size_t index) {
    auto address = argument<uint64_t>(task, index);
    if (!region_at(address)) sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    require(!sticky_error);
    return *reinterpret_cast<unsigned*>(address);
}

static unsigned& variable(const Task& task, const char* name) {
    return *reinterpret_cast<unsigned*>(variable_address(*task.kernel->library, name, 0));
}

bool is_stall(const Kernel& kernel) { return kernel.signature.name == "witness_stall"; }

void run_witness(const Task& task) {
    const std::string& name = task.kernel->signature.name;
    const auto& shape = task.params.kernel;
    unsigned threads =
        shape.gridDimX * shape.gridDimY * shape.gridDimZ * shape.blockDimX * shape.blockDimY * shape.blockDimZ;
    if (name == "witness_count") {
        cell(task, 0) += threads;
    } else if (name == "witness_add") {
        cell(task, 0) += threads * argument<unsigned>(task, 1);
    } else if (name == "witness_append") {
        cell(task, 0) = cell(task, 0) * 10 + argument<unsigned>(task, 1);
    } else if (name == "witness_add_from") {
        cell(task, 0) += cell(task, 1);
    } else if (name == "witness_choose") {
        set_condition(argument<uint64_t>(task, 0), cell(task, 1));
    } else if (name == "witness_count_down") {
        set_condition(argument<uint64_t>(task, 0), --cell(task, 1));
    } else if (name.find("witness_weigh") != std::string::npos) {
        cell(task, 0) = variable(task, "witness_weight");
    } else if (name.find("witness_tally") != std::string::npos) {
        variable(task, "witness_total") += threads;
    } else if (name.find("witness_echo") != std::string::npos) {
        // Its parameters are a byte of padding, a value of any type, and where to store the value.
        memcpy(&cell(task, 2), task.arguments[1].data(), task.arguments[1].size());
    }
}
