/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/scratch.c. Do not edit: run `nox -s regen`. */
/* Memory, buffers and objects that last for one call, or for the life of a handle. */
#include "internal.h"

void drop_scratch(Scratch *scratch) {
    while (scratch->view_count) PyBuffer_Release(&scratch->views[--scratch->view_count]);
    Py_CLEAR(scratch->held);
}

int hold(Scratch *scratch, PyObject *object) {
    if (!scratch->held && !(scratch->held = PyList_New(0))) return -1;
    return PyList_Append(scratch->held, object);
}

static void free_memory(PyObject *capsule) { PyMem_Free(PyCapsule_GetPointer(capsule, NULL)); }

static void free_view(PyObject *capsule) {
    PyBuffer_Release(PyCapsule_GetPointer(capsule, NULL));
    free_memory(capsule);
}

static void *hold_memory(Scratch *scratch, size_t size, PyCapsule_Destructor destructor) {
    void *memory = PyMem_Calloc(size, 1);
    if (!memory) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(memory, NULL, destructor);
    if (!capsule) PyMem_Free(memory);
    int outcome = capsule ? hold(scratch, capsule) : -1;
    Py_XDECREF(capsule);
    return outcome < 0 ? NULL : memory;
}

/* Zeroed memory, aligned to eight bytes. */
void *allocate(Scratch *scratch, size_t count, size_t size) {
    size_t bytes = size_multiply(count, size), words = size_ceil_div(bytes, sizeof(uint64_t));
#ifdef __SANITIZE_ADDRESS__ /* It cannot see an overrun inside the scratch's own space. */
    return hold_memory(scratch, bytes, free_memory);
#endif
    if (scratch->lasting || words > COUNT_OF(scratch->space) - scratch->used) return hold_memory(scratch, bytes, free_memory);
    uint64_t *memory = scratch->space + scratch->used;
    scratch->used += words;
    return memset(memory, 0, words * sizeof(uint64_t));
}

/* While a view is held, the object cannot be resized or freed under the library. */
Py_buffer *hold_view(Scratch *scratch, PyObject *value) {
    int is_inline = !scratch->lasting && scratch->view_count < (int)COUNT_OF(scratch->views);
    Py_buffer *view = is_inline ? &scratch->views[scratch->view_count] : hold_memory(scratch, sizeof *view, free_view);
    if (!view || PyObject_GetBuffer(value, view, PyBUF_ANY_CONTIGUOUS) < 0) return NULL;
    scratch->view_count += is_inline;
    return view;
}

/* By the handle's value, since any equal handle may be the one that destroys it. It is never freed, as finalizers
 * destroy handles while Python shuts down. */
static PyObject *held_by_handle;

int prepare_scratch(void) { return (held_by_handle = PyDict_New()) ? 0 : -1; }

int keep_for_handle(Scratch *scratch, uint64_t handle) {
    if (!scratch->held) return 0;
    PyObject *list = PyObject_CallMethod(held_by_handle, "setdefault", "K[]", (unsigned long long)handle);
    int outcome = list ? PyList_Append(list, scratch->held) : -1;
    Py_XDECREF(list);
    return outcome;
}

/* Taken before the handle is destroyed, as another thread may get the same value right after. */
PyObject *take_from_handle(uint64_t handle) {
    return PyObject_CallMethod(held_by_handle, "pop", "KO", (unsigned long long)handle, Py_None);
}
