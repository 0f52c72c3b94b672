/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/structs.c. Do not edit: run `nox -s regen`. */
/* The base class of structs and unions. */
#include "internal.h"

/* Stored in every pickle. A change to what is stored needs a new number, and a reader for the old one. */
#define PICKLE_FORMAT 1

static size_t space_for(const Type *type) { return type->size + (type->alignment > 8 ? type->alignment - 8 : 0); }

Box *new_struct(PyTypeObject *cls, Type *type) {
    Box *box = new_box(cls, type, space_for(type));
    if (!box) return NULL;
    uintptr_t mask = type->alignment - 1;
    box->data = (char *)(((uintptr_t)(box + 1) + mask) & ~mask);
    if (type->canonical->initial) memcpy(box->data, type->canonical->initial, type->size);
    else memset(box->data, 0, type->size);
    return box;
}

/* An instance of a Python subclass views a block, so that storing one of its own members in it makes no cycle. */
static Box *new_derived_struct(PyTypeObject *cls, Type *type) {
    Box *block = new_struct(&BlockType, type), *box = block ? new_box(cls, type, 0) : NULL;
    if (box) {
        box->data = block->data;
        box->root = block;
    } else {
        Py_XDECREF((PyObject *)block);
    }
    return box;
}

/* A struct for a library to fill. */
PyObject *new_output(Type *type) {
    Box *box = new_struct(type->cls, type);
    if (box) box->exposed = 1;
    return (PyObject *)box;
}

void *convert_struct(PyObject *value, Type *type, int flags, const char *name) {
    if (value == Py_None && (flags & ALLOW_NULL)) return NULL;
    if ((is_instance(value, type) ? check_struct((Box *)value, name) : wrong_type(value, type->name, name)) < 0) return NULL;
    if (flags & ALLOW_WRITE) root_of((Box *)value)->exposed = 1;
    return box_data(value);
}

static PyObject *struct_new(PyTypeObject *cls, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"_ptr", NULL};
    PyObject *address = Py_None;
    Type *type = type_of_class(cls);
    if (!type) return PyErr_Format(PyExc_TypeError, "%s is only a base class", cls->tp_name);
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|O", keywords, &address)) return NULL;
    char *viewed = to_address(address, "_ptr");
    if (!viewed && PyErr_Occurred()) return NULL;
    if (!viewed) return (PyObject *)(cls == type->cls ? new_struct(cls, type) : new_derived_struct(cls, type));
    Box *box = new_box(cls, type, 0);
    if (!box) return NULL;
    box->data = viewed;
    box->exposed = box->foreign = box->viewable = 1;
    return (PyObject *)box;
}

static int is_filler(const Member *member) {
    return member->name[0] == '_' || !strncmp(member->name, "reserved", 8) || !strncmp(member->name, "pad", 3);
}

/* A member's lines in a repr. In a union a pointer may be another member's bytes, so only our own are followed. */
static PyObject *describe_member(Box *box, const Member *member) {
    char *slot = box->data + member->offset;
    int is_pointer = member->shape >= SHAPE_LIST || (member->shape == SHAPE_VALUE && member->type->kind == KIND_ADDRESS);
    if (is_pointer) {
        Kept *kept = member->shape == SHAPE_LIST ? find_kept(root_of(box), slot, NULL) : NULL;
        int is_empty = !read_pointer(slot) && !(member->flags & ALLOW_WRITE);
        int is_list = member->shape == SHAPE_LIST && (is_empty || (kept && kept->member == member));
        Py_XDECREF((PyObject *)kept);
        char address[24];
        PyOS_snprintf(address, sizeof address, "%llx", (unsigned long long)(uintptr_t)read_pointer(slot));
        if (!is_list) return PyUnicode_FromFormat("%s : 0x%s", member->name, address);
    }
    PyObject *value = get_member((PyObject *)box, (void *)member), *text, *described = NULL;
    if (!value) return NULL;
    if (is_struct(value)) {
        text = PyUnicode_FromFormat("%s :\n%R", member->name, value);
        if (text) described = PyObject_CallMethod(text, "replace", "ss", "\n", "\n    ");
    } else {
        text = member->shape == SHAPE_BYTES ? PyObject_CallMethod(value, "hex", NULL) : PyObject_Repr(value);
        if (text) described = PyUnicode_FromFormat("%s : %U", member->name, text);
    }
    Py_XDECREF(text);
    Py_DECREF(value);
    return described;
}

static PyObject *struct_repr(PyObject *self) {
    Type *type = ((Box *)self)->type->canonical;
    PyObject *text = NULL;
    for (const Member *member = type->members; member < type->members + type->count; member++) {
        if (is_filler(member) && type->count > 1) continue;
        PyObject *line = describe_member((Box *)self, member);
        Py_XSETREF(text, line && text ? PyUnicode_FromFormat("%U\n%U", text, line) : Py_XNewRef(line));
        Py_XDECREF(line);
        if (!text) return NULL;
    }
    return text ? text : PyUnicode_FromString("");
}

static PyObject *struct_reduce(PyObject *self, PyObject *unused) {
    Box *box = (Box *)self;
    return Py_BuildValue("O()(iy#)", Py_TYPE(self), PICKLE_FORMAT, box->data, (Py_ssize_t)box->type->size);
}

static PyObject *struct_set_state(PyObject *self, PyObject *state) {
    Box *box = (Box *)self;
    const char *name = short_name(box->type->name);
    if (!PyTuple_Check(state) || !PyTuple_GET_SIZE(state)) return wrong_type(state, "(format, bytes)", "state"), NULL;
    uint64_t format;
    if (!read_small_integer(PyTuple_GET_ITEM(state, 0), &format) || format != PICKLE_FORMAT)
        return PyErr_Format(PyExc_ValueError, "this %s was pickled in format %R, and this cuda-bindings reads format %d: upgrade it",
                            name, PyTuple_GET_ITEM(state, 0), PICKLE_FORMAT);
    PyObject *data = PyTuple_GET_ITEM(state, PyTuple_GET_SIZE(state) - 1);
    if (!PyBytes_Check(data) || PyBytes_GET_SIZE(data) != box->type->size)
        return PyErr_Format(PyExc_ValueError, "a pickled %s must hold %u bytes", name, (unsigned)box->type->size);
    memcpy(box->data, PyBytes_AS_STRING(data), box->type->size);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"getPtr", get_pointer, METH_NOARGS, "getPtr($self, /)\n--\n\nThe address of the C struct."},
    {NULL},
};

static PyMethodDef portable_methods[] = {
    {"__reduce__", struct_reduce, METH_NOARGS, NULL},
    {"__setstate__", struct_set_state, METH_O, NULL},
    {NULL},
};

PyTypeObject StructBase = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Struct",
    .tp_doc = "Struct(_ptr=0)\n--\n\nOwns a new C struct, or views the one at the address `_ptr`.",
    .tp_basicsize = sizeof(Box),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = struct_new,
    .tp_init = accept_any_arguments,
    .tp_dealloc = free_box,
    .tp_repr = struct_repr,
    .tp_getattro = get_attribute,
    .tp_setattro = set_attribute,
    .tp_methods = methods,
};

int make_struct_class(Type *type) {
    Class *made = start_class(type, &PyType_Type, &StructBase);
    if (!made) return -1;
    made->cls.tp_doc = type->doc;
    made->cls.tp_vectorcall = call_class;
    made->cls.tp_basicsize = (Py_ssize_t)((sizeof(Box) + space_for(type) + 7) & ~(size_t)7);
    if (type->base) type->flags |= type->base->flags;
    if (!type->members) {
        type->shortcuts = type->base->shortcuts;
        type->shortcut_mask = type->base->shortcut_mask;
        return PyType_Ready(&made->cls);
    }
    if (type->flags & TYPE_PORTABLE) made->cls.tp_methods = portable_methods;
    PyGetSetDef *accessors = made->cls.tp_getset = PyMem_RawCalloc(type->count + 1, sizeof(PyGetSetDef));
    if (!accessors) return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < type->count; i++) {
        const Member *member = &type->members[i];
        accessors[i] = (PyGetSetDef){member->name, get_member, set_member, member->doc, (void *)member};
        if (member->shape == SHAPE_LIST && !(member->flags & ALLOW_NULL)) type->flags |= TYPE_HAS_LISTS;
    }
    return PyType_Ready(&made->cls) < 0 ? -1 : add_shortcuts(type);
}
