/* What Cython cannot spell: thread-local storage, fork handlers, and a function that Python 3.13 renamed. */

#ifndef CUDA_CORE_PROCESS_H
#define CUDA_CORE_PROCESS_H

#include <Python.h>

#if PY_VERSION_HEX < 0x030D0000
#define is_finalizing _Py_IsFinalizing
#else
#define is_finalizing Py_IsFinalizing
#endif

#ifdef _WIN32
#define call_in_child(handler) ((void)(handler))
#else
#include <pthread.h>
#define call_in_child(handler) pthread_atfork(NULL, NULL, handler)
#endif

typedef struct {
    int is_in_callback;
    int is_collecting;
    int had_context;
    int is_interrupting;
    int owes_interrupt;
    int is_rank_known;
    int is_main;
} ThreadState;

/* Each extension has a copy of its own, so only process.pyx may use it. */
static inline ThreadState *local_thread_state(void) {
#ifdef _MSC_VER
    static __declspec(thread) ThreadState state;
#else
    static __thread ThreadState state;
#endif
    return &state;
}

#endif
