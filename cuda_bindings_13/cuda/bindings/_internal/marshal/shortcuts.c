/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/shortcuts.c. Do not edit: run `nox -s regen`. */
/* Finds a struct's member by the identity of its interned name, in about half the time of the generic lookup.
 * Each member is an ordinary descriptor too, which serves subclasses, `dir()` and names built at run time.
 */
#include "internal.h"

struct Shortcut {
    PyObject *name;
    const Member *member;
};

/* The slot that holds `name`, or the empty one where it would go. The table is at most half full. */
static inline struct Shortcut *slot_for(const Type *type, PyObject *name) {
    size_t index = (size_t)((uintptr_t)name * 0x9E3779B97F4A7C15u >> 40) & type->shortcut_mask;
    while (type->shortcuts[index].name != name && type->shortcuts[index].name) index = (index + 1) & type->shortcut_mask;
    return &type->shortcuts[index];
}

int add_shortcuts(Type *type) {
    size_t capacity = 4;
    while (capacity < 2 * type->count) capacity *= 2;
    if (!(type->shortcuts = PyMem_RawCalloc(capacity, sizeof(struct Shortcut)))) return PyErr_NoMemory(), -1;
    type->shortcut_mask = capacity - 1;
    PyObject *name, *descriptor;
    for (Py_ssize_t position = 0; PyDict_Next(type->cls->tp_dict, &position, &name, &descriptor);)
        if (Py_IS_TYPE(descriptor, &PyGetSetDescr_Type))
            *slot_for(type, name) = (struct Shortcut){name, ((PyGetSetDescrObject *)descriptor)->d_getset->closure};
    return 0;
}

static inline const Member *find_member(PyObject *self, PyObject *name) {
    Type *type = ((Box *)self)->type;
    return USUALLY(Py_IS_TYPE(self, type->cls)) ? slot_for(type, name)->member : NULL;
}

PyObject *get_attribute(PyObject *self, PyObject *name) {
    const Member *member = find_member(self, name);
    if (!member) return PyObject_GenericGetAttr(self, name);
    Box *box = (Box *)self;
    if (USUALLY(member->shape == SHAPE_VALUE && box->count == 1 && !(member->flags & READS_COLUMN))) {
        if (member->type->kind == KIND_STRUCT) return new_view(box, member->type, box->data + member->offset);
    } else if (box->type->flags & TYPE_RECORD) {
        return record_face.get(self, (void *)member);
    }
    return get_member(self, (void *)member);
}

int set_attribute(PyObject *self, PyObject *name, PyObject *value) {
    const Member *member = find_member(self, name);
    if (!member) return PyObject_GenericSetAttr(self, name, value);
    if (USUALLY(value && set_quickly((Box *)self, member, value))) return 0;
    return (((Box *)self)->type->flags & TYPE_RECORD ? record_face.set : set_member)(self, value, (void *)member);
}
