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

/* By the handle's value, since any equal handle may be the one that destroys it. */
static PyObject *held_by_handle(void) {
    PyObject *module = PyImport_ImportModule("cuda.bindings._internal._marshal");
    PyObject *empty = module ? PyDict_New() : NULL;
    PyObject *table = empty ? PyObject_CallMethod(PyModule_GetDict(module), "setdefault", "sO", "_held_by_handle", empty) : NULL;
    Py_XDECREF(empty);
    Py_XDECREF(module);
    return table;
}

int keep_for_handle(Scratch *scratch, uint64_t handle) {
    if (!scratch->held) return 0;
    PyObject *table = held_by_handle();
    PyObject *list = table ? PyObject_CallMethod(table, "setdefault", "K[]", (unsigned long long)handle) : NULL;
    int outcome = list ? PyList_Append(list, scratch->held) : -1;
    Py_XDECREF(list);
    Py_XDECREF(table);
    return outcome;
}

/* Taken before the handle is destroyed, as another thread may get the same value right after. */
PyObject *take_from_handle(uint64_t handle) {
    PyObject *table = held_by_handle();
    PyObject *list = table ? PyObject_CallMethod(table, "pop", "KO", (unsigned long long)handle, Py_None) : NULL;
    Py_XDECREF(table);
    return list;
}
