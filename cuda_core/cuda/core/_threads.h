/* What Cython cannot spell: thread-local storage, and a function that Python 3.13 renamed. */

#ifndef CUDA_CORE_THREADS_H
#define CUDA_CORE_THREADS_H

#include <Python.h>

#if PY_VERSION_HEX < 0x030D0000
#define is_finalizing _Py_IsFinalizing
#else
#define is_finalizing Py_IsFinalizing
#endif

/* Each extension has a copy of its own. Only _driver_threads uses it. */
static inline int *callback_flag(void) {
#ifdef _MSC_VER
    static __declspec(thread) int flag;
#else
    static __thread int flag;
#endif
    return &flag;
}

#endif
