/* A pretend driver with four devices, of which 1 and 2 reach the others' memory. It only keeps the books.
   FAKE_DRIVER_VERSION is its version. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 4, SMS = 40, GRANULE = 1 << 21 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201 };
typedef struct { int type, id; } Location;
typedef struct { Location location; int flags; } Access;
typedef struct { int type, handle_type; Location location; } Properties;
typedef struct { int type; char padding[92]; unsigned field[12]; } Resource;
typedef struct { unsigned count, coscheduled, preferred, flags, rest[12]; } Group;
typedef struct { char bytes[64]; } Opaque;

/* What the tests read and set. */
int live_chunks, live_reservations, live_mappings, live_green_contexts, live_imports, pool_access_calls;
int calls_until_failure, mapping_access[DEVICES];
Group last_groups[8];
Opaque last_opened;

static int fails(void) { return calls_until_failure && !--calls_until_failure; }

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *out) { return *out = atoi(getenv("FAKE_DRIVER_VERSION")), 0; }
int cuGetErrorName(int status, const char **out) { return *out = "CUDA_ERROR_FAKE", 0; }
int cuGetErrorString(int status, const char **out) { return *out = "fake failure", 0; }
int cuDeviceGetCount(int *out) { return *out = DEVICES, 0; }
int cuDeviceGetName(char *out, int size, int device) { return strcpy(out, "Fake"), 0; }
int cuDeviceGetUuid_v2(char *out, int device) { return memset(out, 0x11 * device, 16), 0; }
int cuDeviceGetAttribute(int *out, int attribute, int device) { return *out = attribute == 75 ? 8 : 1, 0; }
int cuDeviceCanAccessPeer(int *out, int device, int peer) { return *out = device == 1 || device == 2, 0; }

/* A context's number, modulo 16, is its device. */
static __thread intptr_t stack[16];
static __thread int depth;
int cuDevicePrimaryCtxRetain(intptr_t *out, int device) { return *out = 16 + device, 0; }
int cuCtxGetCurrent(intptr_t *out) { return *out = stack[depth], 0; }
int cuCtxSetCurrent(intptr_t context) { return stack[depth] = context, 0; }
int cuCtxPushCurrent_v2(intptr_t context) { return stack[++depth] = context, 0; }
int cuCtxPopCurrent_v2(intptr_t *out) { return *out = stack[depth--], 0; }
int cuCtxGetDevice(int *out) { return *out = stack[depth] % 16, stack[depth] ? 0 : INVALID_CONTEXT; }
int cuCtxGetStreamPriorityRange(int *least, int *greatest) { return *least = *greatest = 0; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return 0; }
int cuStreamIsCapturing(void *stream, int *out) { return *out = 0; }
int cuStreamSynchronize(void *stream) { return 0; }
int cuStreamDestroy_v2(void *stream) { return live_green_contexts ? 0 : INVALID_VALUE; }
int cuEventDestroy_v2(void *event) { return 0; }
int cuIpcOpenEventHandle(intptr_t *out, Opaque handle) { return last_opened = handle, *out = 64, 0; }

int cuMemPoolCreate(int **out, void *properties) { return *out = calloc(DEVICES, sizeof(int)), 0; }
int cuMemPoolDestroy(int *pool) { return free(pool), 0; }
int cuMemPoolGetAccess(int *out, int *pool, Location *location) { return *out = pool[location->id], 0; }
int cuMemPoolSetAccess(int *pool, Access *access, size_t count) {
    while (count--) pool[access[count].location.id] = access[count].flags;
    return pool_access_calls++, 0;
}
int cuMemPoolImportFromShareableHandle(int **out, intptr_t fd, int type, uint64_t flags) {
    return fcntl(fd, F_GETFD) < 0 ? INVALID_VALUE : cuMemPoolCreate(out, NULL);
}
int cuMemPoolImportPointer(uint64_t *out, void *pool, Opaque *data) {
    return last_opened = *data, live_imports = 1, *out = 4096, 0;
}
int cuMemGetAddressRange_v2(uint64_t *start, size_t *size, uint64_t address) { return *start = *size = 4096, 0; }
int cuMemFree_v2(uint64_t address) { return live_imports-- == 1 ? 0 : INVALID_VALUE; }

/* A chunk's number is 1 more than its device. A reservation ignores its hint, and leaves a gap after it. */
static uint64_t next_address = GRANULE;
int cuMemGetAllocationGranularity(size_t *out, void *properties, int option) { return *out = GRANULE, 0; }
int cuMemCreate(uint64_t *out, size_t size, Properties *properties, uint64_t flags) {
    return fails() ? OUT_OF_MEMORY : (*out = properties->location.id + 1, live_chunks++, 0);
}
int cuMemRelease(uint64_t chunk) { return live_chunks--, 0; }
int cuMemAddressReserve(uint64_t *out, size_t size, size_t alignment, uint64_t hint, uint64_t flags) {
    return fails() ? OUT_OF_MEMORY : (*out = next_address, next_address += size + GRANULE, live_reservations++, 0);
}
int cuMemAddressFree(uint64_t address, size_t size) { return live_reservations--, 0; }
int cuMemMap(uint64_t address, size_t size, size_t offset, uint64_t chunk, uint64_t flags) {
    return fails() ? OUT_OF_MEMORY : (live_mappings++, 0);
}
int cuMemUnmap(uint64_t address, size_t size) { return live_mappings--, 0; }
int cuMemSetAccess(uint64_t address, size_t size, Access *access, size_t count) {
    memset(mapping_access, 0, sizeof mapping_access);
    while (count--) mapping_access[access[count].location.id] = access[count].flags;
    return fails() ? OUT_OF_MEMORY : 0;
}
int cuMemExportToShareableHandle(Opaque *out, uint64_t chunk, int type, uint64_t flags) {
    return type == 8 ? (memset(out, chunk, sizeof *out), 0) : INVALID_VALUE;
}
int cuMemImportFromShareableHandle(uint64_t *out, Opaque *handle, int type) {
    return *out = type == 8 ? handle->bytes[0] : 1, live_chunks++, 0;
}
int cuMemGetAllocationPropertiesFromHandle(Properties *out, uint64_t chunk) {
    return out->location = (Location){1, chunk - 1}, 0;
}

/* There is one descriptor, and each green context has its resources. */
static Resource described[2];
int cuDeviceGetDevResource(int device, Resource *out, int type) {
    return *out = type == 1 ? (Resource){1, {0}, {SMS, 4, 2}} : (Resource){type, {0}, {device, 8, 0}}, 0;
}
int cuDevSmResourceSplit(Resource *out, unsigned count, Resource *whole, Resource *rest, unsigned flags, Group *groups) {
    *rest = *whole;
    for (unsigned i = 0; i < count; i++) {
        last_groups[i] = groups[i];
        unsigned size = groups[i].count ? groups[i].count : rest->field[0];
        if (size > rest->field[0]) return INVALID_VALUE;
        out[i] = (Resource){1, {0}, {size, 4, groups[i].coscheduled, groups[i].flags}};
        rest->field[0] -= size;
    }
    return 0;
}
int cuDevResourceGenerateDesc(void **out, Resource *resources, unsigned count) {
    while (count--) described[resources[count].type != 1] = resources[count];
    return *out = described, 0;
}
int cuGreenCtxCreate(intptr_t *out, void *description, int device, unsigned flags) {
    return live_green_contexts++, *out = 32 + device, 0;
}
int cuGreenCtxDestroy(intptr_t green) { return live_green_contexts--, 0; }
int cuCtxFromGreenCtx(intptr_t *out, intptr_t green) { return *out = green + 16, 0; }
int cuGreenCtxGetDevResource(intptr_t green, Resource *out, int type) { return *out = described[type != 1], 0; }
int cuGreenCtxStreamCreate(intptr_t *out, intptr_t green, unsigned flags, int priority) { return *out = 128, 0; }
