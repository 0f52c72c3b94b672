/* A pretend driver whose pool has a limit. It only keeps the books, and counts calls that a real one would refuse. */
#include <stdint.h>
#include <stdlib.h>

enum { OUT_OF_MEMORY = 2, INVALID_VALUE = 1, MOST = 1 << 16, FIRST_STREAM = 16 };

/* What the tests read and set. */
int64_t limit = INT64_MAX, allocated_bytes, allocations, frees, last_free_stream, live_streams, captured_stream, faults;

static size_t sizes[MOST];
static char is_open[MOST] = {1, 1, 1};
static int64_t next_stream = FIRST_STREAM;
static __thread intptr_t stack[16];
static __thread int depth;

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *out) { return *out = 13000, 0; }
int cuGetErrorName(int status, const char **out) { return *out = "CUDA_ERROR_FAKE", 0; }
int cuGetErrorString(int status, const char **out) { return *out = "fake failure", 0; }
int cuDeviceGetCount(int *out) { return *out = 2, 0; }
int cuDeviceGetAttribute(int *out, int attribute, int device) { return *out = 1, 0; }
int cuDevicePrimaryCtxRetain(intptr_t *out, int device) { return *out = MOST + device, 0; }
int cuCtxGetCurrent(intptr_t *out) { return *out = stack[depth], 0; }
int cuCtxSetCurrent(intptr_t context) { return stack[depth] = context, 0; }
int cuCtxPushCurrent_v2(intptr_t context) { return stack[++depth] = context, 0; }
int cuCtxPopCurrent_v2(intptr_t *out) { return *out = stack[depth--], 0; }
int cuCtxGetDevice(int *out) { return *out = stack[depth] % 2, 0; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return 0; }
int cuDeviceGetMemPool(intptr_t *out, int device) { return *out = 8, 0; }
int cuMemPoolGetAttribute(void *pool, int attribute, uint64_t *out) { return *out = 1, 0; }
int cuMemPoolTrimTo(void *pool, size_t size) { return 0; }

static int use(int64_t stream) { return is_open[stream] && stream != captured_stream ? 0 : (faults++, INVALID_VALUE); }
int cuStreamCreateWithPriority(int64_t *out) { return is_open[*out = next_stream++] = 1, live_streams++, 0; }
int cuStreamDestroy_v2(int64_t stream) { return use(stream) ? INVALID_VALUE : (is_open[stream] = 0, live_streams--, 0); }
int cuStreamGetCtx(int64_t stream, intptr_t *out) { return *out = MOST, 0; }
int cuStreamIsCapturing(int64_t stream, int *out) { return *out = stream == captured_stream, 0; }
int cuStreamSynchronize(int64_t stream) { return use(stream); }

/* Addresses are 4 GiB apart, and never come back. */
int cuMemAllocFromPoolAsync(uint64_t *out, size_t size, void *pool, int64_t stream) {
    if (size > (size_t)(limit - allocated_bytes)) return OUT_OF_MEMORY;
    int64_t number = __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&allocated_bytes, sizes[number % MOST] = size, __ATOMIC_RELAXED);
    return *out = (uint64_t)number << 32, use(stream);
}
int cuMemFreeAsync(uint64_t address, int64_t stream) {
    size_t size = __atomic_exchange_n(&sizes[(address >> 32) % MOST], 0, __ATOMIC_RELAXED);
    if (!size) return faults++, INVALID_VALUE;
    __atomic_sub_fetch(&allocated_bytes, size, __ATOMIC_RELAXED);
    __atomic_add_fetch(&frees, 1, __ATOMIC_RELAXED);
    return use(last_free_stream = stream);
}

/* Memory that comes from no pool. It only has to fit. */
static int fit(uint64_t *out, size_t size) { return *out = 8, size > (size_t)(limit - allocated_bytes) ? OUT_OF_MEMORY : 0; }
int cuMemCreate(uint64_t *out, size_t size) { return fit(out, size); }
int cuMemRelease(void) { return 0; }
int cuMemGetAllocationGranularity(size_t *out) { return *out = 4096, 0; }
int cuMemAddressReserve(uint64_t *out) { return *out = 4096, 0; }
int cuMemAddressFree(void) { return 0; }
int cuMemMap(void) { return 0; }
int cuMemUnmap(void) { return 0; }
int cuMemSetAccess(void) { return 0; }
int cuArray3DCreate_v2(uint64_t *out, const size_t *width) { return fit(out, *width); }
int cuArrayDestroy(void) { return 0; }
int cuMipmappedArrayCreate(uint64_t *out, const size_t *width) { return fit(out, *width); }
int cuMipmappedArrayDestroy(void) { return 0; }
