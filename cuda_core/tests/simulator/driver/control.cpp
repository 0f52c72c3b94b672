// Faults, and the functions behind the Python module.
#include "control.h"

#include <unistd.h>

#include <random>

#include "graphs.h"
#include "memory.h"
#include "streams.h"

static auto& faults = *new std::vector<std::string>;
static auto& remembered = *new std::map<std::string, std::string>;
static auto& generator = *new std::mt19937_64(setting("CUDA_CORE_TEST_SEED", 0));
static pid_t collecting_process = 0;

static struct {
    long calls_left;
    CUresult status;
    char name[64];
} planned_failure;

size_t draw(size_t count) { return generator() % count; }

void remember(const std::string& text) { remembered[current_call] = text; }

void record_fault(const std::string& what) {
    std::string message = std::string(current_call) + ": " + what;
    if (collecting_process == getpid()) {
        faults.push_back(message);
        return;
    }
    // Aborting makes Python's faulthandler show where the call came from.
    fprintf(stderr, "simulated driver: %s\n", message.c_str());
    abort();
}

void fault(CUresult status, const std::string& what) {
    record_fault(what);
    throw Failure{status};
}

__attribute__((destructor)) static void report_faults_that_nobody_took() {
    if (collecting_process != getpid()) return;
    std::lock_guard guard(big_lock);
    for (auto& message : faults) fprintf(stderr, "simulated driver: %s\n", message.c_str());
    if (!faults.empty()) _exit(1);
}

void fail_if_planned(const std::string& name, unsigned traits) {
    bool counts = *planned_failure.name ? name == planned_failure.name : traits & FALLIBLE;
    if (counts && planned_failure.calls_left && !--planned_failure.calls_left) throw Failure{planned_failure.status};
}

// As in compute-sanitizer, unfinished work is no error. Only the compilers ask for export tables.
void count_error(const std::string& name, CUresult status) {
    if (status == CUDA_ERROR_NOT_READY || name == "cuGetExportTable") return;
    errors_by_name[name]++;
    if (setting("CUDA_CORE_TEST_REPORT_ERRORS", 0))
        fprintf(stderr, "simulated driver: %s returned %d\n", name.c_str(), status);
}

static const char* as_result(const std::string& text) {
    static thread_local std::string result;
    result = text;
    return result.c_str();
}

static const char* as_lines(const std::map<std::string, long>& counts) {
    std::string text;
    for (auto& [name, count] : counts) text += name + " " + std::to_string(count) + "\n";
    return as_result(text);
}

EXPORT void simulator_collect_faults() {
    std::lock_guard guard(big_lock);
    collecting_process = getpid();
}

EXPORT const char* simulator_take_faults() {
    std::lock_guard guard(big_lock);
    std::string text;
    for (auto& message : faults) text += message + "\n";
    faults.clear();
    return as_result(text);
}

EXPORT const char* simulator_live() {
    std::lock_guard guard(big_lock);
    std::map<std::string, long> counts;
    count_objects(counts);
    count_regions(counts);
    return as_lines(counts);
}

EXPORT const char* simulator_calls() {
    std::lock_guard guard(big_lock);
    return as_lines(calls_by_name);
}

EXPORT const char* simulator_errors() {
    std::lock_guard guard(big_lock);
    return as_lines(errors_by_name);
}

EXPORT const char* simulator_counters() {
    std::lock_guard guard(big_lock);
    counters["allocated_bytes"] = allocated_bytes;
    counters["context_depth"] = context_depth();
    counters["open_captures"] = open_capture_count();
    return as_lines(counters);
}

EXPORT const char* simulator_last(const char* symbol) {
    std::lock_guard guard(big_lock);
    return as_result(remembered[symbol]);
}

EXPORT void simulator_reseed(uint64_t seed) {
    std::lock_guard guard(big_lock);
    generator.seed(seed);
}

EXPORT long simulator_fail_call(long number, CUresult status, const char* name) {
    std::lock_guard guard(big_lock);
    long calls_left = planned_failure.calls_left;
    planned_failure = {number, status, {}};
    strncpy(planned_failure.name, name, sizeof planned_failure.name - 1);
    return calls_left;
}

EXPORT void simulator_limit_memory(size_t bytes) {
    std::lock_guard guard(big_lock);
    memory_limit = bytes ? bytes : DEVICE_MEMORY;
}

EXPORT void simulator_set_delay(long microseconds) {
    std::lock_guard guard(big_lock);
    work_delay = std::chrono::microseconds(microseconds);
}

EXPORT void simulator_set_sticky_error(CUresult status) {
    std::lock_guard guard(big_lock);
    sticky_error = status;
}

EXPORT void simulator_drain() {
    std::lock_guard guard(big_lock);
    finish_all_work();
    finish_destructors();
}

static auto& held = *new std::set<long>;

// Returns a number for `simulator_release`, or minus the status.
EXPORT long simulator_hold(CUstream handle) {
    static long last_number = 0;
    long number = 0;
    CUresult status = call("hold", PLAIN, false, [&] {
        Ref<Stream> stream = stream_for_work(handle);
        require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        held.insert(number = ++last_number);
        Ref<Work> gate = new_work(stream->context, [number] { held.erase(number); });
        gate->may_start = [number](Work& self) { return self.is_awaited || !held.count(number); };
        enqueue(*stream, gate);
    });
    return status ? -long(status) : number;
}

EXPORT int simulator_is_held(long number) {
    std::lock_guard guard(big_lock);
    return held.count(number);
}

EXPORT void simulator_release(long number) {
    std::lock_guard guard(big_lock);
    held.erase(number);
}
