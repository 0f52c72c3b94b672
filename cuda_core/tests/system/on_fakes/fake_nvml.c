/* A pretend NVML with two GPUs. GPU 1 is in MIG mode, with instances in slots 0 and 2 of 3.
 *
 * A query's answer is a base of its own plus its arguments, so a wrong function or argument shows in the result.
 * FAKE_FAIL_<function>=<status> makes a call fail, and FAKE_VALUE_<function>=<number> replaces a scalar answer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned u32;
typedef unsigned long long u64;
typedef size_t Device;
enum { GPU0 = 0x100, GPU1, MIG0 = 0x200, MIG2 = 0x202 };
enum { INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, TIMEOUT = 10 };

int init_calls, live_event_sets, affinity_is_set;
static u32 persistence[2], pending_mig[2] = {0, 1}, manual_fan[2], cleared_field = -1;

static long long setting(const char *kind, const char *function, long long fallback) {
    char name[100];
    snprintf(name, sizeof name, "FAKE_%s_%s", kind, function + strlen("nvml"));
    return getenv(name) ? strtoll(getenv(name), NULL, 0) : fallback;
}

#define VALUE(fallback) setting("VALUE", __func__, fallback)
#define API(name, parameters, ...) \
    int nvml##name parameters { \
        int status = setting("FAIL", __func__, 0); \
        if (status) return status; \
        __VA_ARGS__; \
        return 0; \
    }
#define SCALAR(name, type, value) API(DeviceGet##name, (Device d, type *out), *out = VALUE(value))
#define INDEXED(name, value) API(DeviceGet##name, (Device d, u32 i, u32 *out), *out = VALUE(value))
#define PAIR(name, a, b) API(DeviceGet##name, (Device d, u32 *first, u32 *second), *first = a, *second = b)
#define TEXT(name, ...) API(DeviceGet##name, (Device d, char *out, u32 size), snprintf(out, size, __VA_ARGS__))
/* Copies the values, which are all of one type, to `offset` bytes into a struct. */
#define PUT(out, offset, type, ...) memcpy((char *)(out) + (offset), (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define STRUCT(name, ...) API(DeviceGet##name, (Device d, u32 *out), __VA_ARGS__)
#define GPU ((u32)(d == GPU1 || d >= MIG0))
#define UUID "%s-%08zx-1111-2222-3333-444444444444", d >= MIG0 ? "MIG" : "GPU", d
#define BUS_ID "00000000:%02X:03.0", 0xC1 + GPU

const char *nvmlErrorString(int status) { return "fake failure"; }
API(Init_v2, (void), init_calls++)
API(SystemGetDriverVersion, (char *out, u32 size), snprintf(out, size, "580.65.06"))
API(SystemGetNVMLVersion, (char *out, u32 size), snprintf(out, size, "13.580.65.06"))
API(SystemGetCudaDriverVersion, (int *out), *out = VALUE(13020))
API(SystemGetDriverBranch, (char *out, u32 size), strcpy(out + 4, "r580_00"))
API(SystemGetProcessName, (u32 pid, char *out, u32 size), snprintf(out, size, "process%u", pid))

API(DeviceGetCount_v2, (u32 *out), *out = 2)
API(DeviceGetHandleByIndex_v2, (u32 i, Device *out), if (i > 1) return INVALID_ARGUMENT; *out = GPU0 + i)
#define LOOK_UP(name, ...) \
    API(DeviceGetHandleBy##name, (const char *wanted, Device *out), char text[96]; \
        for (Device d = GPU0; d <= MIG2; d = d == GPU1 ? MIG0 : d + 1) { \
            snprintf(text, sizeof text, __VA_ARGS__); \
            if (!strcmp(text, wanted)) return *out = d, 0; \
        } \
        return NOT_FOUND)
LOOK_UP(UUID, UUID)
LOOK_UP(PciBusId_v2, BUS_ID)

TEXT(UUID, UUID)
TEXT(Name, "Fake GPU %u", GPU)
TEXT(Serial, "serial%u", GPU)
TEXT(BoardPartNumber, "part")
TEXT(InforomImageVersion, "image")
API(DeviceGetInforomVersion, (Device d, u32 i, char *out, u32 size), snprintf(out, size, "object%u", i))
API(DeviceValidateInforom, (Device d), )
API(DeviceGetLastBBXFlushTime, (Device d, u64 *start, unsigned long *duration), *start = 1ull << 40, *duration = 9)
SCALAR(InforomConfigurationChecksum, u32, 0xfeedf00d)
SCALAR(Index, u32, GPU)
SCALAR(Architecture, u32, 7)
SCALAR(Brand, u32, 5)
SCALAR(NumaNodeId, u32, 21)
SCALAR(ModuleId, u32, 22)
SCALAR(MinorNumber, u32, 23)
SCALAR(DisplayMode, u32, 1)
SCALAR(DisplayActive, u32, 0)
SCALAR(C2cModeInfoV, u32, 1)
PAIR(CudaComputeCapability, 8, 6)
STRUCT(AddressingMode, out[1] = VALUE(2))
STRUCT(RepairStatus, PUT(out, 4, u32, 1, 0))
STRUCT(Attributes_v2, PUT(out, 0, u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0))
STRUCT(MemoryInfo_v2, PUT(out, 8, u64, 10ull << 32, 1ull << 32, 6ull << 32, 3ull << 32))
STRUCT(BAR1MemoryInfo, PUT(out, 0, u64, 256, 200, 56))
PAIR(AutoBoostedClocksEnabled, 1, 0)
STRUCT(UtilizationRates, PUT(out, 0, u32, 70, 30))
SCALAR(PersistenceMode, u32, persistence[GPU])
API(DeviceSetPersistenceMode, (Device d, u32 mode), persistence[GPU] = mode)
API(DeviceGetComputeRunningProcesses_v3, (Device d, u32 *count, char *out),
    u32 room = *count; *count = GPU ? 1 : 2; if (room < *count) return INSUFFICIENT_SIZE;
    for (u32 i = 0; i < *count; i++) PUT(out, 24 * i, u32, 500 + i, 0, 0, 1 + i, 3, 4))

STRUCT(PciInfoExt, if (d >= MIG0) return INVALID_ARGUMENT;
       PUT(out, 4, u32, 0, 0xC1 + GPU, 3, 0x233010de, 0x16c110de, 3, 2); sprintf((char *)(out + 8), BUS_ID))
SCALAR(MaxPcieLinkGeneration, u32, 4)
SCALAR(GpuMaxPcieLinkGeneration, u32, 5)
SCALAR(CurrPcieLinkGeneration, u32, 3)
SCALAR(MaxPcieLinkWidth, u32, 16)
SCALAR(CurrPcieLinkWidth, u32, 8)
SCALAR(PcieReplayCounter, u32, 77)
INDEXED(PcieThroughput, 900 + i)
INDEXED(NvLinkState, i % 2)
INDEXED(NvLinkVersion, 5 + i)

API(DeviceGetTopologyCommonAncestor, (Device a, Device b, u32 *out), *out = VALUE(a == b ? 0 : 30))
API(DeviceGetP2PStatus, (Device a, Device b, u32 index, u32 *out), *out = VALUE(index))
API(DeviceGetTopologyNearestGpus, (Device d, u32 level, u32 *count, Device *out),
    if (*count) *out = d ^ 1; *count = level >= 30)
API(SystemGetTopologyGpuSet, (u32 cpu, u32 *count, Device *out), if (*count) *out = GPU0 + cpu % 2; *count = 1)
API(DeviceGetMemoryAffinity, (Device d, u32 words, u64 *out, u32 scope), memset(out, 0, 8 * words); *out = 2 << scope)
API(DeviceGetCpuAffinityWithinScope, (Device d, u32 words, u64 *out, u32 scope),
    memset(out, 0, 8 * words); *out = 5 << scope; if (words > 1) out[1] = VALUE(0))
API(DeviceSetCpuAffinity, (Device d), affinity_is_set = 1)
API(DeviceClearCpuAffinity, (Device d), affinity_is_set = 0)

PAIR(MigMode, GPU, pending_mig[GPU])
API(DeviceSetMigMode, (Device d, u32 mode, int *activation), pending_mig[GPU] = mode, *activation = VALUE(0))
API(DeviceIsMigDeviceHandle, (Device d, u32 *out), *out = d >= MIG0)
SCALAR(MaxMigDeviceCount, u32, 3 * GPU)
SCALAR(DeviceHandleFromMigDeviceHandle, Device, GPU1)
API(DeviceGetMigDeviceHandleByIndex, (Device d, u32 i, Device *out), if (i == 1) return NOT_FOUND; *out = MIG0 + i)

API(DeviceGetClock, (Device d, u32 type, u32 id, u32 *out), *out = 1000 + 10 * type + id)
INDEXED(MaxClockInfo, 2000 + i)
INDEXED(MaxCustomerBoostClock, 3000 + i)
API(DeviceGetMinMaxClockOfPState, (Device d, u32 type, u32 state, u32 *low, u32 *high), *low = type, *high = state)
STRUCT(ClockOffsets, PUT(out, 12, int, 10 * out[1] + out[2], -200, 300))
SCALAR(CurrentClocksEventReasons, u64, 0x41)
SCALAR(SupportedClocksEventReasons, u64, 0x7ff)
SCALAR(PerformanceState, u32, 2)
API(DeviceGetSupportedPerformanceStates, (Device d, u32 *out, u32 bytes),
    for (u32 i = 0; i < bytes / 4; i++) out[i] = i < 3 ? 4 * i : 32)
STRUCT(DynamicPstatesInfo, for (u32 i = 0; i < 8; i++) PUT(out, 4 + 16 * i, u32, i < 2, 10 + i, 20 + i, 30 + i))

SCALAR(NumFans, u32, 2)
INDEXED(FanSpeed_v2, manual_fan[i] ? manual_fan[i] : 40 + i)
INDEXED(TargetFanSpeed, 50 + i)
INDEXED(FanControlPolicy_v2, manual_fan[i] != 0)
STRUCT(FanSpeedRPM, out[2] = 1500 + out[1])
PAIR(MinMaxFanSpeed, 30, 100)
API(DeviceSetFanSpeed_v2, (Device d, u32 i, u32 speed), manual_fan[i] = speed)
API(DeviceSetDefaultFanSpeed_v2, (Device d, u32 i), manual_fan[i] = 0)
STRUCT(CoolerInfo, PUT(out, 8, u32, VALUE(2), 6))
STRUCT(TemperatureV, out[2] = -5)
STRUCT(MarginTemperature, out[1] = 44)
INDEXED(TemperatureThreshold, 90 + i)
API(DeviceGetThermalSettings, (Device d, u32 i, u32 *out), PUT(out, 0, int, 2, 1, -40, 120, i, 1, VALUE(6), 0, 99, 61, 4))

/* Fields 1 to 7 have each of the seven value types, 91 counts the NVLinks, and no other is supported. */
typedef struct {
    u32 id, scope;
    long long timestamp, latency;
    u32 type, status;
    union { double real; long long integer; };
} Field;
API(DeviceGetFieldValues, (Device d, int count, Field *fields),
    if (!count) return INVALID_ARGUMENT;
    for (Field *f = fields; f < fields + count; f++) {
        f->timestamp = 1ll << 50, f->latency = 12, f->type = f->id == 91 ? 1 : f->id - 1;
        f->status = f->id == 91 || f->type < 7 ? 0 : NOT_SUPPORTED;
        f->integer = f->id == cleared_field ? 0 : f->id == 91 ? 3 : -1ll - f->scope;
        if (f->id == 1) f->real = 2.5;
    })
API(DeviceClearFieldValues, (Device d, int count, Field *fields), cleared_field = fields[count - 1].id)

/* A set delivers each event that it is registered for once, lowest bit first. */
typedef struct { u64 pending; Device device; } EventSet;
static EventSet *new_set(void) { return live_event_sets++, calloc(1, sizeof(EventSet)); }
static void free_set(EventSet *set) { live_event_sets--, free(set); }
static u64 next_event(EventSet *set) {
    u64 bit = set->pending & -set->pending;
    set->pending ^= bit;
    return bit;
}
SCALAR(SupportedEventTypes, u64, 0x10c)
API(EventSetCreate, (EventSet **out), *out = new_set())
API(EventSetFree, (EventSet *set), free_set(set))
API(DeviceRegisterEvents, (Device d, u64 types, EventSet *set), set->pending = types, set->device = d)
API(EventSetWait_v2, (EventSet *set, u64 *out, u32 timeout),
    if (!set->pending) return TIMEOUT;
    PUT(out, 0, u64, set->device, next_event(set), 79); PUT(out, 24, u32, 1, 2))

typedef struct { u32 version; EventSet *set; } SetRequest;
typedef struct { u32 version; u64 types; EventSet *set; } RegisterRequest;
typedef struct { u32 version, timeout; EventSet *set; struct { u64 type; u32 gpu; } *events; u32 room, count; } WaitRequest;
API(SystemEventSetCreate, (SetRequest *r), r->set = new_set())
API(SystemEventSetFree, (SetRequest *r), free_set(r->set))
API(SystemRegisterEvents, (RegisterRequest *r), r->set->pending = r->types)
API(SystemEventSetWait, (WaitRequest *r),
    if (!r->set->pending) return TIMEOUT;
    for (r->count = 0; r->set->pending && r->count < r->room; r->count++)
        r->events[r->count].type = next_event(r->set), r->events[r->count].gpu = 0xC203)
