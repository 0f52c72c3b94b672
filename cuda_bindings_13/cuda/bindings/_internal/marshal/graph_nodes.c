/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/graph_nodes.c. Do not edit: run `nox -s regen`. */
/* Finds the buffers that a call gives to a graph node, for `_graph_buffers.py` to keep.
 *
 * `noted` is None, or a dictionary from the argument or member that each buffer was given as to what holds it.
 */
#include "internal.h"

static PyObject *note(PyObject *noted, PyObject *role, PyObject *owner) {
    noted = !role ? NULL : noted == Py_None ? PyDict_New() : Py_NewRef(noted);
    if (noted && PyDict_SetItem(noted, role, owner) < 0) Py_CLEAR(noted);
    Py_XDECREF(role);
    return noted;
}

PyObject *note_buffer(PyObject *noted, PyObject *value, const char *name) {
    if (PyLong_Check(value)) return Py_NewRef(noted);
    Scratch scratch;
    void *pointer;
    size_t length;
    open_scratch(&scratch, 1);
    if (read_buffer(&scratch, value, 0, name, &pointer, &length) < 0) noted = NULL;
    else noted = length == UNKNOWN_LENGTH ? Py_NewRef(noted) : note(noted, PyUnicode_FromString(name), scratch.held);
    close_scratch(&scratch);
    return noted;
}

/* The driver copies a kernel's arguments and the items of a list, but not what those point at. */
static int is_used_later(Kept *kept) {
    if (kept->member->shape == SHAPE_LIST && items_of(kept)) return root_of(items_of(kept))->kept != NULL;
    return kept->member->shape != SHAPE_KERNEL_PARAMETERS;
}

/* `value` is a struct, an address or None. */
PyObject *note_buffers_in(PyObject *noted, PyObject *value) {
    Py_INCREF(noted);
    Box *box = (Box *)value;
    if (!is_struct(value) || !box->count || !(root_of(box)->kept || viewed_memory.kept)) return noted;
    for (size_t offset = 0; noted && offset < box->type->size; offset += sizeof(void *)) {
        Kept *kept = find_kept(root_of(box), box->data + offset, NULL);
        if (kept && is_used_later(kept))
            Py_SETREF(noted, note(noted, PyUnicode_FromFormat("%s at %zu", kept->member->name, offset), kept->owner));
        Py_XDECREF((PyObject *)kept);
    }
    return noted;
}

/* The keeper, or None until a node is first given a buffer. While Python shuts down, all stays as it is. */
PyObject *graph_buffers(PyObject *noted) {
    static PyObject *keeper;
    if (!Py_IsInitialized() || (!keeper && noted == Py_None)) Py_RETURN_NONE;
    if (!keeper) {
        PyObject *found = import_name("cuda.bindings._internal._graph_buffers", "keeper");
        if (!found) return NULL;
        keeper = found;
    }
    return Py_NewRef(keeper);
}
