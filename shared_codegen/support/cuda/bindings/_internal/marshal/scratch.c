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

static void *hold_memory(Scratch *scratch, size_t size) {
    void *memory = PyMem_Calloc(size, 1);
    if (!memory) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(memory, NULL, free_memory);
    if (!capsule) PyMem_Free(memory);
    int outcome = capsule ? hold(scratch, capsule) : -1;
    Py_XDECREF(capsule);
    return outcome < 0 ? NULL : memory;
}

/* Zeroed memory, aligned to eight bytes. */
void *allocate(Scratch *scratch, size_t count, size_t size) {
    size_t bytes = size_multiply(count, size), words = size_ceil_div(bytes, sizeof(uint64_t));
#ifdef __SANITIZE_ADDRESS__ /* It cannot see an overrun inside the scratch's own space. */
    return hold_memory(scratch, bytes);
#endif
    if (scratch->lasting || words > COUNT_OF(scratch->space) - scratch->used) return hold_memory(scratch, bytes);
    uint64_t *memory = scratch->space + scratch->used;
    scratch->used += words;
    if (words == 1) { /* Most attributes, for which calling memset would be a tenth of the call. */
        *memory = 0;
        return memory;
    }
    return memset(memory, 0, words * sizeof(uint64_t));
}

/* A view of a buffer, through which the collector can see. */
typedef struct {
    PyObject_HEAD
    Py_buffer view;
} Pin;

static int visit_pin(PyObject *self, visitproc visit, void *arg) {
    PyObject *exporter = ((Pin *)self)->view.obj;
    /* Before 3.13.1, Python crashes if it collects a memoryview that is still exported. */
    if (!exporter || (Py_Version < 0x030D01F0 && PyMemoryView_Check(exporter))) return 0;
    return visit(exporter, arg);
}

static void free_pin(PyObject *self) {
    PyObject_GC_UnTrack(self);
    PyBuffer_Release(&((Pin *)self)->view);
    PyObject_GC_Del(self);
}

static PyTypeObject PinType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Pin",
    .tp_basicsize = sizeof(Pin),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = visit_pin,
    .tp_dealloc = free_pin,
};

static Py_buffer *hold_pin(Scratch *scratch, PyObject *value) {
    Pin *pin = PyObject_GC_New(Pin, &PinType);
    if (!pin) return NULL;
    pin->view.obj = NULL;
    int is_held = PyObject_GetBuffer(value, &pin->view, PyBUF_ANY_CONTIGUOUS) == 0 && hold(scratch, (PyObject *)pin) == 0;
    if (is_held) PyObject_GC_Track(pin);
    Py_DECREF(pin);
    return is_held ? &pin->view : NULL;
}

/* While a view is held, the object cannot be resized or freed under the library. */
Py_buffer *hold_view(Scratch *scratch, PyObject *value) {
    if (scratch->lasting || scratch->view_count == (int)COUNT_OF(scratch->views)) return hold_pin(scratch, value);
    Py_buffer *view = &scratch->views[scratch->view_count];
    if (PyObject_GetBuffer(value, view, PyBUF_ANY_CONTIGUOUS) < 0) return NULL;
    scratch->view_count++;
    return view;
}

/* By the handle's value, since any equal handle may be the one that destroys it. It is never freed, as finalizers
 * destroy handles while Python shuts down. */
static PyObject *held_by_handle;

int prepare_scratch(void) { return (held_by_handle = PyDict_New()) ? PyType_Ready(&PinType) : -1; }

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
