/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/callbacks.c. Do not edit: run `nox -s regen`. */
/* Callbacks that run with the GIL held, so that one in Cython need not take it. */
#include "internal.h"

/* By function and data. A registered callback may still be starting while it is unregistered, so none is freed. */
static PyObject *lasting_callbacks;

int prepare_callbacks(void) { return (lasting_callbacks = PyDict_New()) ? 0 : -1; }

static Callback *lasting_callback(Callback wanted) {
    PyObject *key = Py_BuildValue("KK", (unsigned long long)(uintptr_t)wanted.function, (unsigned long long)(uintptr_t)wanted.data);
    PyObject *made = key ? PyByteArray_FromStringAndSize((const char *)&wanted, sizeof wanted) : NULL;
    PyObject *stored = made ? PyDict_SetDefault(lasting_callbacks, key, made) : NULL;
    Py_XDECREF(made);
    Py_XDECREF(key);
    return stored ? (Callback *)PyByteArray_AS_STRING(stored) : NULL;
}

/* NULL for no function, which is the library's to refuse. */
Callback *new_callback(void *function, void *data, int runs_once) {
    Callback wanted = {function, data, runs_once};
    if (!function) return NULL;
    if (!runs_once) return lasting_callback(wanted);
    Callback *callback = malloc(sizeof wanted);
    return callback ? memcpy(callback, &wanted, sizeof wanted) : (void *)PyErr_NoMemory();
}

/* For a callback that the library will not call, or not again. */
void cancel_callback(Callback *callback) {
    if (callback && callback->runs_once) free(callback);
}

/* Whether to call it. Once Python is shutting down, asking for the GIL would stop the library's thread for good. */
int enter_callback(Callback *copy, void *callback) {
    *copy = *(Callback *)callback;
    cancel_callback(callback);
    if (!Py_IsInitialized()) return 0;
    copy->state = PyGILState_Ensure();
    return 1;
}
