// A stand-in for CUPTI's activity API, fed by the simulated driver. It writes the newest records of the real header.
//
// It follows the header's text: a record takes its place when the work is queued and its times when that has run, and a
// buffer goes back once it is full and whole, or at a flush. Its times are the host's, and mean nothing.
#include <cupti_activity.h>
#include <cupti_version.h>

#include <chrono>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "../driver/observer.h"

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel13;
using Copy = CUpti_ActivityMemcpy7;
using PeerCopy = CUpti_ActivityMemcpyPtoP5;
using Fill = CUpti_ActivityMemset5;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy6;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Fill = CUpti_ActivityMemset4;
#endif

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Buffer {
    uint8_t* memory;
    size_t size, used, unfinished;
};

struct Pending {
    Buffer* buffer;
    uint8_t *start, *end;
};

static auto& lock = *new std::recursive_mutex;
static auto& buffers = *new std::list<Buffer>;  // Records go into the last.
static auto& pending = *new std::map<uint64_t, Pending>;
static auto& names = *new std::set<std::string>;
static auto& enabled = *new std::set<int>;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc clock_function;
static size_t dropped, detachments;
static bool has_subscriber;
static uint32_t version = CUPTI_API_VERSION;
static int refused_kind;

static uint64_t now() {
    return clock_function ? clock_function() : std::chrono::system_clock::now().time_since_epoch().count();
}

static size_t size_of(CUpti_ActivityKind kind) {
    switch (kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(Kernel);
        case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(Copy);
        case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(PeerCopy);
        case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(Fill);
        case CUPTI_ACTIVITY_KIND_DRIVER: return sizeof(CUpti_ActivityAPI);
        default: return 0;
    }
}

static void give_back(std::list<Buffer>::iterator buffer) {
    for (auto each = pending.begin(); each != pending.end();)
        each = each->second.buffer == &*buffer ? pending.erase(each) : std::next(each);
    // On a thread that Python has never seen, while the caller may hold the GIL.
    std::thread(complete, nullptr, 0, buffer->memory, buffer->size, buffer->used).join();
    buffers.erase(buffer);
}

static void give_back_all(bool is_forced, bool keeps_last) {
    for (auto each = buffers.begin(); each != buffers.end();) {
        auto buffer = each++;
        if ((is_forced || !buffer->unfinished) && !(keeps_last && each == buffers.end())) give_back(buffer);
    }
}

template <class Record>
static Record* new_record(CUpti_ActivityKind kind) {
    if (!enabled.count(kind)) return nullptr;
    if (buffers.empty() || buffers.back().used + sizeof(Record) > buffers.back().size) {
        Buffer fresh{};
        size_t max_records;
        request(&fresh.memory, &fresh.size, &max_records);
        if (!fresh.memory) return dropped++, nullptr;
        buffers.push_back(fresh);
        give_back_all(false, true);
    }
    Buffer& buffer = buffers.back();
    auto record = reinterpret_cast<Record*>(buffer.memory + std::exchange(buffer.used, buffer.used + sizeof(Record)));
    // So that reading the wrong member shows.
    memset(record, 0xEE, sizeof(Record));
    record->kind = kind;
    return record;
}

template <class Record, class Describe>
static uint64_t queue(CUpti_ActivityKind kind, const Observed& work, Describe describe) {
    static uint64_t last_ticket = uint64_t(kind) << 48;
    Record* record = new_record<Record>(kind);
    if (!record) return 0;
    record->start = record->end = CUPTI_TIMESTAMP_UNKNOWN;
    record->deviceId = work.device, record->streamId = work.stream, record->graphId = work.graph;
    describe(*record);
    auto bytes = reinterpret_cast<uint8_t*>(record);
    buffers.back().unfinished++;
    pending[++last_ticket] = {&buffers.back(), bytes + offsetof(Record, start), bytes + offsetof(Record, end)};
    return last_ticket;
}

static uint8_t direction_of(const Observed& work) {
    static const uint8_t by_source_and_target[3][3] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_ATOA, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOA, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOA, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD},
    };
    return by_source_and_target[std::min(work.source, 0) + 2][std::min(work.target, 0) + 2];
}

static uint64_t queued(const Observed& work) {
    std::lock_guard guard(lock);
    new_record<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_DRIVER);
    if (work.kind == Observed::kernel)
        return queue<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, work, [&](Kernel& record) {
            record.name = names.insert(work.name).first->c_str();
            record.gridX = work.grid[0], record.gridY = work.grid[1], record.gridZ = work.grid[2];
            record.blockX = work.block[0], record.blockY = work.block[1], record.blockZ = work.block[2];
        });
    if (work.kind == Observed::fill)
        return queue<Fill>(CUPTI_ACTIVITY_KIND_MEMSET, work, [&](Fill& record) { record.bytes = work.bytes; });
    if (work.source >= 0 && work.target >= 0 && work.source != work.target)
        return queue<PeerCopy>(CUPTI_ACTIVITY_KIND_MEMCPY2, work, [&](PeerCopy& record) {
            record.bytes = work.bytes, record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
        });
    return queue<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY, work,
                       [&](Copy& record) { record.bytes = work.bytes, record.copyKind = direction_of(work); });
}

static void ran(uint64_t ticket, bool has_ended) {
    std::lock_guard guard(lock);
    auto found = pending.find(ticket);
    if (found == pending.end()) return;
    uint64_t time = now();
    memcpy(has_ended ? found->second.end : found->second.start, &time, sizeof time);
    if (!has_ended) return;
    found->second.buffer->unfinished--;
    pending.erase(found);
}

// The header has declared the real names, as hidden symbols.
#define CUPTI(name, ...)                                           \
    EXPORT CUptiResult standin_##name(__VA_ARGS__) __asm__(#name); \
    CUptiResult standin_##name(__VA_ARGS__)

CUPTI(cuptiGetVersion, uint32_t* out) {
    *out = version;
    return version == UINT32_MAX ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUPTI(cuptiSubscribe, CUpti_SubscriberHandle* out, CUpti_CallbackFunc, void*) {
    if (std::exchange(has_subscriber, true)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *out = reinterpret_cast<CUpti_SubscriberHandle>(&has_subscriber);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiUnsubscribe, CUpti_SubscriberHandle handle) {
    return handle && std::exchange(has_subscriber, false) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUPTI(cuptiActivityRegisterCallbacks, CUpti_BuffersCallbackRequestFunc first, CUpti_BuffersCallbackCompleteFunc second) {
    std::lock_guard guard(lock);
    request = first, complete = second;
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityRegisterTimestampCallback, CUpti_TimestampCallbackFunc function) {
    std::lock_guard guard(lock);
    clock_function = function;
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityEnable, CUpti_ActivityKind kind) {
    std::lock_guard guard(lock);
    if (kind == refused_kind) return CUPTI_ERROR_NOT_COMPATIBLE;
    enabled.insert(kind);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityDisable, CUpti_ActivityKind kind) {
    std::lock_guard guard(lock);
    enabled.erase(kind);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityFlushAll, uint32_t flag) {
    std::lock_guard guard(lock);
    if (!complete) return CUPTI_ERROR_INVALID_OPERATION;
    give_back_all(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, false);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityGetNumDroppedRecords, CUcontext, uint32_t, size_t* out) {
    std::lock_guard guard(lock);
    *out = std::exchange(dropped, 0);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiActivityGetNextRecord, uint8_t* buffer, size_t used, CUpti_Activity** record) {
    uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + size_of((*record)->kind) : buffer;
    if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return CUPTI_SUCCESS;
}

CUPTI(cuptiFinalize) {
    std::lock_guard guard(lock);
    buffers.clear(), pending.clear(), enabled.clear(), names.clear();
    request = nullptr, complete = nullptr, clock_function = nullptr;
    has_subscriber = false;
    detachments++;
    return CUPTI_SUCCESS;
}

// The tests' controls.

EXPORT const Observer standin_observer = {queued, ran};

EXPORT void standin_reset(uint32_t new_version, int kind_to_refuse) {
    standin_cuptiFinalize();
    version = new_version ? new_version : CUPTI_API_VERSION;
    refused_kind = kind_to_refuse;
    dropped = detachments = 0;
}

EXPORT int standin_enabled_kinds() { return enabled.size(); }

EXPORT int standin_has_subscriber() { return has_subscriber; }

EXPORT int standin_detachments() { return detachments; }

EXPORT void standin_drop(size_t count) { dropped += count; }

// Kernels that are the same but for their times, far faster than the driver could run them.
EXPORT void standin_kernels(const char* name, size_t count, uint32_t stream, uint64_t start, uint64_t duration,
                            uint64_t period) {
    std::lock_guard guard(lock);
    for (uint64_t end = start + duration; count--; start += period, end += period)
        if (uint64_t ticket = queued({Observed::kernel, 0, stream, 0, name, {1, 1, 1}, {1, 1, 1}})) {
            Pending places = pending[ticket];
            ran(ticket, true);
            memcpy(places.start, &start, sizeof start), memcpy(places.end, &end, sizeof end);
        }
}
