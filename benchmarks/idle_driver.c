/* A libcuda that does nothing, so that a benchmark times only the bindings. */
#include <stdint.h>
#include <string.h>

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemcpyHtoD_v2)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuStreamQuery)

int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }
int cuCtxGetCurrent(uintptr_t *context) { *context = 0x5555aaaa1000; return 0; }
int cuDeviceGetAttribute(int *value) { *value = 1024; return 0; }
int cuPointerGetAttribute(unsigned *value) { *value = 2; return 0; }
int cuMemAlloc_v2(uint64_t *pointer) { *pointer = 0x7f0000200000; return 0; }

/* NVIDIA's bindings find functions through this, and ours by symbol. Both reach the same code. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
#define OFFER(public_name, symbol) if (!strcmp(name, #public_name)) *function = (void *)symbol;
    *function = NULL;
    OFFER(cuInit, cuInit)
    OFFER(cuEventRecord, cuEventRecord)
    OFFER(cuMemFree, cuMemFree_v2)
    OFFER(cuMemcpyHtoD, cuMemcpyHtoD_v2)
    OFFER(cuLaunchKernel, cuLaunchKernel)
    OFFER(cuStreamQuery, cuStreamQuery)
    OFFER(cuDriverGetVersion, cuDriverGetVersion)
    OFFER(cuCtxGetDevice, cuCtxGetDevice)
    OFFER(cuCtxGetCurrent, cuCtxGetCurrent)
    OFFER(cuDeviceGetAttribute, cuDeviceGetAttribute)
    OFFER(cuPointerGetAttribute, cuPointerGetAttribute)
    OFFER(cuMemAlloc, cuMemAlloc_v2)
    if (status) *status = *function == NULL;
    return 0;
}
