// The states of a checkpoint. Only this process has any, and nothing is saved.
#include <unistd.h>

#include "work.h"

static int process_state = CU_PROCESS_STATE_RUNNING;

static void change_state(int process, int from, int to) {
    require(process == getpid(), CUDA_ERROR_NOT_INITIALIZED);
    require(process_state == from, CUDA_ERROR_ILLEGAL_STATE);
    process_state = to;
}

EXPORT void simulator_set_process_state(int state) {
    std::lock_guard guard(big_lock);
    process_state = state;
}

DRIVER(cuCheckpointProcessGetState, PLAIN, int process, int* out) {
    change_state(process, process_state, process_state);
    *out = process_state;
}

DRIVER(cuCheckpointProcessGetRestoreThreadId, PLAIN, int process, int* out) {
    change_state(process, process_state, process_state);
    *out = process + 1;
}

DRIVER(cuCheckpointProcessLock, PLAIN, int process, CUcheckpointLockArgs* arguments) {
    remember(std::to_string(arguments ? arguments->timeoutMs : 0));
    change_state(process, CU_PROCESS_STATE_RUNNING, CU_PROCESS_STATE_LOCKED);
    wait_for_every_context();
}

DRIVER(cuCheckpointProcessCheckpoint, PLAIN, int process, void*) {
    change_state(process, CU_PROCESS_STATE_LOCKED, CU_PROCESS_STATE_CHECKPOINTED);
}

DRIVER(cuCheckpointProcessRestore, PLAIN, int process, [[maybe_unused]] CUcheckpointRestoreArgs* arguments) {
    std::string pairs;
#if CUDA_VERSION >= 13000
    size_t size = arguments ? arguments->gpuPairsCount * sizeof(CUcheckpointGpuPair) : 0;
    for (size_t index = 0; index < size; index++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", reinterpret_cast<unsigned char*>(arguments->gpuPairs)[index]);
        pairs += digits;
    }
#endif
    remember(pairs);
    change_state(process, CU_PROCESS_STATE_CHECKPOINTED, CU_PROCESS_STATE_LOCKED);
}

DRIVER(cuCheckpointProcessUnlock, PLAIN, int process, void*) {
    change_state(process, CU_PROCESS_STATE_LOCKED, CU_PROCESS_STATE_RUNNING);
}
