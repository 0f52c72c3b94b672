// The checks at the entry of every call, and the table of handles.
#include "calls.h"

#include <dlfcn.h>
#include <pthread.h>

#include <unordered_map>

#include "control.h"
#include "graphs.h"
#include "streams.h"

static thread_local bool is_in_callback = false;
static bool is_forked_child = false;

InCallback::InCallback() {
    is_in_callback = true;
    big_lock.unlock();
}

InCallback::~InCallback() {
    big_lock.lock();
    is_in_callback = false;
}

std::string hex(uint64_t value) {
    char text[20];
    snprintf(text, sizeof text, "%#lx", value);
    return text;
}

long setting(const char* variable, long otherwise) {
    const char* text = getenv(variable);
    return text && *text ? atol(text) : otherwise;
}

static std::string without_version(const std::string& symbol) { return symbol.substr(0, symbol.find("_v")); }

static void admit(const std::string& name, unsigned traits) {
    if (traits & ANYTIME) return;
    if (is_forked_child) {
        counters["calls_after_fork"]++;
        throw Failure{CUDA_ERROR_NOT_INITIALIZED};
    }
    if (is_in_callback) fault(CUDA_ERROR_NOT_PERMITTED, "called from a host function or a user object's destructor");
    require(is_initialized || name == "cuInit", CUDA_ERROR_NOT_INITIALIZED);
    require(!sticky_error || traits & UNFAILING, sticky_error);
    if (traits & UNSAFE) refuse_if_unsafe();
    fail_if_planned(name, traits);
}

CUresult call(const char* symbol, unsigned traits, bool is_per_thread, const std::function<void()>& body) {
    std::lock_guard guard(big_lock);
    std::string name = without_version(symbol);
    CUresult status = CUDA_SUCCESS;
    static thread_local const char* last_symbol = nullptr;
    repeats_of_call = std::exchange(last_symbol, symbol) == symbol ? repeats_of_call + 1 : 0;
    current_call = symbol;
    null_stream_is_per_thread = is_per_thread;
    calls_by_name[name]++;
    try {
        admit(name, traits);
        body();
    } catch (const Failure& failure) {
        status = failure.status;
        count_error(name, status);
    }
    if (!is_in_callback && !is_forked_child) dispatch_destructors();
    return status;
}

// Otherwise a child could inherit the lock from a thread that it does not have.
__attribute__((constructor)) static void prepare_for_forks() {
    auto in_child = [] {
        is_forked_child = is_initialized;
        big_lock.unlock();
    };
    pthread_atfork([] { big_lock.lock(); }, [] { big_lock.unlock(); }, in_child);
}

static const char* const KIND_NAMES[] = {
    "context",         "green_context", "partition",   "stream",   "event",   "pool",
    "physical_memory", "array",         "mipmap",      "texture",  "surface", "graphics_resource",
    "library",         "module",        "kernel",      "function", "graph",   "node",
    "condition",       "executable",    "user_object",
};
// No address is this high, so a handle is never taken for memory.
constexpr uint64_t FIRST_HANDLE = 0x51ull << 48;
static uint64_t next_handle = FIRST_HANDLE;
static auto& objects = *new std::unordered_map<uint64_t, Ref<Object>>;

void add_object(Kind kind, const Ref<Object>& object) {
    object->handle = next_handle + 8 * uint64_t(kind);
    next_handle += 256;
    objects[object->handle] = object;
}

Kind kind_of(uint64_t handle) {
    if (handle < FIRST_HANDLE || handle >= next_handle || handle % 8) return Kind::count;
    return std::min(Kind(handle % 256 / 8), Kind::count);
}

Ref<Object> find_object(Kind kind, uint64_t handle) {
    CUresult status = CUDA_ERROR_INVALID_HANDLE;
    if (kind == Kind::context) status = CUDA_ERROR_INVALID_CONTEXT;
    if (kind == Kind::pool || kind >= Kind::graph) status = CUDA_ERROR_INVALID_VALUE;
    require(kind_of(handle) == kind, status);
    auto found = objects.find(handle);
    if (found == objects.end()) {
        bool is_code = kind >= Kind::library && kind <= Kind::function;
        std::string what = std::string(KIND_NAMES[int(kind)]) + " " + hex(handle);
        fault(status, is_code ? "use of unloaded code: " + what : "dead handle: " + what + " was destroyed");
    }
    require(!found->second->has_lost_its_context(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return found->second;
}

void forget(Object& object) { objects.erase(uint64_t(object.handle)); }

void count_objects(std::map<std::string, long>& counts) {
    for (auto& [handle, object] : objects)
        if (object->is_counted && !object->has_lost_its_context()) counts[KIND_NAMES[int(kind_of(handle))]]++;
}

// A symbol that is not listed is older than any caller.
static int first_release_with(const std::string& symbol) {
    static const std::pair<const char*, int> RELEASES[] = {
        {"cuCtxCreate_v3", 11040},
        {"cuCtxCreate_v4", 12050},
        {"cuCtxGetDevice_v2", 13000},
        {"cuCtxSynchronize_v2", 13000},
        {"cuEventElapsedTime_v2", 12080},
        {"cuFuncGetParamCount", 13020},
        {"cuGraphAddDependencies_v2", 12030},
        {"cuGraphAddNode_v2", 12030},
        {"cuGraphGetEdges_v2", 12030},
        {"cuGraphNodeGetDependencies_v2", 12030},
        {"cuGraphNodeGetDependentNodes_v2", 12030},
        {"cuGraphRemoveDependencies_v2", 12030},
        {"cuKernelGetParamCount", 13020},
        {"cuLaunchHostFunc_v2", 13020},
        {"cuMemAdvise_v2", 12020},
        {"cuMemPrefetchAsync_v2", 12020},
        {"cuMemcpyBatchAsync_v2", 13000},
        {"cuStreamGetCaptureInfo_v3", 12030},
        {"cuStreamGetCtx_v2", 12050},
        {"cuStreamUpdateCaptureDependencies_v2", 12030},
    };
    for (auto [name, release] : RELEASES)
        if (symbol == name) return release;
    return 0;
}

// This takes no lock, because dlsym takes the loader's, which a caller of another function may hold.
EXPORT CUresult find_symbol(const char* name, void** out, int version, cuuint64_t flags,
                            int* result) __asm__("cuGetProcAddress_v2");

CUresult find_symbol(const char* name, void** out, int version, cuuint64_t flags, int* result) {
    void* self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    bool is_per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *out = nullptr;
    for (const char* suffix : {"_v4", "_v3", "_v2", ""}) {
        std::string symbol = std::string(name) + suffix;
        if (*out || first_release_with(symbol) > version) continue;
        if (is_per_thread) *out = dlsym(self, (symbol + "_ptsz").c_str());
        if (!*out) *out = dlsym(self, symbol.c_str());
    }
    if (result) *result = *out ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

// The compilers ask for the driver's private tables, and manage without.
DRIVER(cuGetExportTable, ANYTIME, const void** out, const CUuuid*) {
    *out = nullptr;
    throw Failure{CUDA_ERROR_INVALID_VALUE};
}

DRIVER(cuGetErrorName, ANYTIME, CUresult status, const char** out) {
    *out = nullptr;
    // The build lists the header's names.
#define ERROR_NAME(name) \
    if (status == name) *out = #name;
#include "error_names.inc"
    require(*out);
}

DRIVER(cuGetErrorString, ANYTIME, CUresult status, const char** out) {
    api_cuGetErrorName::body(status, out);
    *out = status ? "reported by the simulated driver" : "no error";
}
