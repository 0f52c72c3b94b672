// What every function of the simulated driver shares: its entry, its errors and its handles.
//
// One lock guards all state. A function fails by throwing. Globals are made with `new` and never destroyed, because
// the simulator's threads still run while the process exits.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

template <class T>
using Ref = std::shared_ptr<T>;
using Clock = std::chrono::steady_clock;

inline std::mutex& big_lock = *new std::mutex;

// Code that is not ours, such as a host function, runs inside one of these.
struct InCallback {
    InCallback();
    ~InCallback();
};

struct Failure {
    CUresult status;
};

inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
    if (!condition) throw Failure{status};
}

// A fault is a misuse that must fail the test, even if the caller ignores the status.
void record_fault(const std::string& what);
[[noreturn]] void fault(CUresult status, const std::string& what);
std::string hex(uint64_t value);

// Keeps, for `simulator.last`, an argument that leaves no other trace.
void remember(const std::string& text);
// A number below `count`, from the seed.
size_t draw(size_t count);
long setting(const char* variable, long otherwise);

inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

template <class T>
void store(void* out, T value) {
    memcpy(out, &value, sizeof value);
}

inline thread_local const char* current_call = "";
inline thread_local long repeats_of_call = 0;  // How often the thread has just made the same call.
inline thread_local bool null_stream_is_per_thread = false;
inline CUresult sticky_error = CUDA_SUCCESS;
inline bool is_initialized = false;
inline auto& counters = *new std::map<std::string, long>;

enum Traits : unsigned {
    PLAIN = 0,
    ANYTIME = 1,    // It works before cuInit, after a fork and in a callback.
    UNFAILING = 2,  // It works after the context is lost.
    FALLIBLE = 4,   // It takes resources, so a test can make it fail.
    UNSAFE = 8,     // A capture forbids it, unless the capture or the thread is in relaxed mode.
};

CUresult call(const char* name, unsigned traits, bool is_per_thread, const std::function<void()>& body);

template <class Info, bool is_per_thread, class... Arguments>
CUresult entry(Arguments... arguments) {
    return call(Info::name, Info::traits, is_per_thread, [&] { Info::body(arguments...); });
}

template <class Info, bool is_per_thread, class... Arguments>
void* entry_for(void (*)(Arguments...)) {
    return reinterpret_cast<void*>(&entry<Info, is_per_thread, Arguments...>);
}

#define EXPORT extern "C" __attribute__((visibility("default")))

// An indirect function lets a template stand behind a C symbol. The label escapes the header's renaming macros.
#define SYMBOL(id, label, info, is_per_thread)                                             \
    extern "C" void* resolve_##id() { return entry_for<info, is_per_thread>(info::body); } \
    EXPORT void export_##id() __asm__(label) __attribute__((ifunc("resolve_" #id)));

// Defines the function with exactly this symbol, and its forms for the per-thread default stream.
#define DRIVER(symbol, its_traits, ...)                        \
    struct api_##symbol {                                      \
        static constexpr const char* name = #symbol;           \
        static constexpr unsigned traits = its_traits;         \
        static void body(__VA_ARGS__);                         \
    };                                                         \
    SYMBOL(plain_##symbol, #symbol, api_##symbol, false)       \
    SYMBOL(ptsz_##symbol, #symbol "_ptsz", api_##symbol, true) \
    SYMBOL(ptds_##symbol, #symbol "_ptds", api_##symbol, true) \
    void api_##symbol::body(__VA_ARGS__)

enum class Kind {
    context,
    green_context,
    partition,
    stream,
    event,
    pool,
    physical_memory,
    array,
    mipmap,
    texture,
    surface,
    graphics_resource,
    library,
    module,
    kernel,
    function,
    graph,
    node,
    condition,
    executable,
    user_object,
    count
};

struct Context;

// A handle holds its kind and a number that is never used again, so a dead one is always recognized.
struct Object {
    virtual ~Object() = default;
    void belong_to(const Ref<Context>& owner);
    bool has_lost_its_context() const;

    uint64_t handle = 0;
    bool is_counted = true;  // False for what the driver owns, which cannot leak.
    Ref<Context> context;
    uint64_t context_id = 0;
};

void add_object(Kind kind, const Ref<Object>& object);
Ref<Object> find_object(Kind kind, uint64_t handle);
void forget(Object& object);
Kind kind_of(uint64_t handle);  // Kind::count if it was never a handle.
void count_objects(std::map<std::string, long>& counts);

template <class T>
Ref<T> make(Kind kind = T::kind) {
    auto object = std::make_shared<T>();
    add_object(kind, object);
    return object;
}

template <class T, class Handle>
Ref<T> get(Handle handle, Kind kind = T::kind) {
    return std::static_pointer_cast<T>(find_object(kind, (uint64_t)handle));
}

template <class Handle, class T>
void give(Handle* out, const Ref<T>& object) {
    *out = (Handle)object->handle;
}
