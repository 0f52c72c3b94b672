#include "clock.h"

#include "tasks.h"

struct Duration {
    std::string name;
    long nanoseconds, threads, least_shared_bytes;  // 0 threads match any block.
};

static auto& durations = *new std::vector<Duration>;

static long find_duration(std::string_view name, long threads, long shared_bytes) {
    for (auto each = durations.rbegin(); each != durations.rend(); each++) {
        if (each->threads && each->threads != threads) continue;
        if (shared_bytes < each->least_shared_bytes) continue;
        if (name.find(each->name) != name.npos) return each->nanoseconds;
    }
    return 0;
}

bool has_durations() { return !durations.empty(); }

long duration_of(const char* call) { return has_durations() ? find_duration(call, 0, 0) : 0; }

long duration_of(const Task& launch) {
    const auto& shape = launch.params.kernel;
    const Signature& signature = launch.kernel->signature;
    // The twin of the kernel that `benchmark` keeps a stream busy with.
    if (signature.name == "cuda_core_delay") return *reinterpret_cast<const long*>(launch.arguments[0].data());
    long threads = shape.blockDimX * shape.blockDimY * shape.blockDimZ;
    return find_duration(signature.name, threads, signature.shared_bytes + shape.sharedMemBytes);
}

EXPORT void simulator_set_duration(const char* name, long nanoseconds, long threads, long shared_bytes) {
    std::lock_guard guard(big_lock);
    durations.push_back({name, nanoseconds, threads, shared_bytes});
}

EXPORT void simulator_forget_durations() {
    std::lock_guard guard(big_lock);
    durations.clear();
}

EXPORT long simulator_spend(long nanoseconds) {
    std::lock_guard guard(big_lock);
    return host_time += nanoseconds;
}
