/* A pretend CUDA driver that knows only checkpoints, of one process. FAKE_DRIVER_VERSION is its version. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { PID = 4242, UNSUPPORTED_PID = 801 };
enum { RUNNING, LOCKED, CHECKPOINTED };
enum { NOT_INITIALIZED = 3, ILLEGAL_STATE = 401, NOT_SUPPORTED = 801 };

int state;
unsigned lock_timeout, pair_count;
char pairs[4 * 32];

static int move(int pid, int from, int to) {
    if (pid != PID) return pid == UNSUPPORTED_PID ? NOT_SUPPORTED : NOT_INITIALIZED;
    if (state != from) return ILLEGAL_STATE;
    state = to;
    return 0;
}

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *out) { return *out = atoi(getenv("FAKE_DRIVER_VERSION")), 0; }
int cuGetErrorString(int status, const char **out) { return *out = "fake failure", 0; }
int cuGetErrorName(int status, const char **out) {
    *out = status == ILLEGAL_STATE ? "CUDA_ERROR_ILLEGAL_STATE"
         : status == NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR_NOT_INITIALIZED";
    return 0;
}

int cuCheckpointProcessGetState(int pid, int *out) { return *out = state, move(pid, state, state); }
int cuCheckpointProcessGetRestoreThreadId(int pid, int *out) { return *out = pid + 1, move(pid, state, state); }
int cuCheckpointProcessLock(int pid, unsigned *args) { return lock_timeout = *args, move(pid, RUNNING, LOCKED); }
int cuCheckpointProcessCheckpoint(int pid, void *args) { return move(pid, LOCKED, CHECKPOINTED); }
int cuCheckpointProcessUnlock(int pid, void *args) { return move(pid, LOCKED, RUNNING); }

typedef struct { char *pairs; unsigned count; } RestoreArgs;
int cuCheckpointProcessRestore(int pid, RestoreArgs *args) {
    pair_count = args ? args->count : 0;
    if (pair_count) memcpy(pairs, args->pairs, 32 * pair_count);
    return move(pid, CHECKPOINTED, LOCKED);
}

int cuGetProcAddress_v2(const char *name, void **out, int version, unsigned long long flags, int *missing) {
    *out = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    if (missing) *missing = !*out;
    return 0;
}
