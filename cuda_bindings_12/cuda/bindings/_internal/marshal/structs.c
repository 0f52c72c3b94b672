/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/structs.c. Do not edit: run `nox -s regen`. */
/* The classes of structs and unions: what all have, and the face with C's names. */
#include "internal.h"

/* Stored in every pickle. A change to what is stored needs a new number, and a reader for the old one. */
#define PICKLE_FORMAT 1

RecordFace record_face;

void set_record_face(const RecordFace *face) { record_face = *face; }

/* An instance of a Python subclass has no room after its box. */
static PyObject *new_derived_struct(PyTypeObject *cls, Type *type) {
    PyObject *block = new_block(type, 1), *made = block ? view_structs(cls, type, block, box_data(block), 1) : NULL;
    Py_XDECREF(block);
    return made;
}

/* A struct for a library to fill. */
PyObject *new_output(Type *type) {
    Box *box = new_struct(type);
    if (box) box->exposed = 1;
    return (PyObject *)box;
}

int refuse_scattered(Box *box, const char *name) {
    if (box->count <= 1 || box->stride == (Py_ssize_t)box->type->size) return 0;
    PyErr_Format(PyExc_ValueError, "%s: this %s is not one contiguous piece of memory", name, short_name(box->type->name));
    return -1;
}

int require_one(PyObject *value, Type *type, const char *name) {
    if (!is_instance(value, type)) return wrong_type(value, type->name, name);
    if (((Box *)value)->count == 1) return 0;
    PyErr_Format(PyExc_ValueError, "%s: expected one %s, got %zu", name, short_name(type->name), ((Box *)value)->count);
    return -1;
}

/* The address of the caller's structs, once they are checked. An array of none is NULL. */
void *pass_structs(Box *box, Type *type, size_t needed, int flags, const char *name) {
    /* A view that was made with `_ptr=` is an address, so more structs may follow it. */
    if (needed > box->count && !box->foreign) return too_short(box->count, needed, "items", name), NULL;
    if ((flags & ALLOW_WRITE) && box->readonly)
        return PyErr_Format(PyExc_ValueError, "%s: the call writes to it, but this %s is read-only", name, short_name(type->name));
    if (!box->count || refuse_scattered(box, name) < 0) return NULL;
    if (check_structs(root_of(box), type, box->data, needed < box->count ? needed : box->count, name) < 0) return NULL;
    if (flags & ALLOW_WRITE) root_of(box)->exposed = 1;
    return box->data;
}

void *convert_struct(PyObject *value, Type *type, int flags, const char *name) {
    if (value == Py_None && (flags & ALLOW_NULL)) return NULL;
    if (is_instance(value, type)) return pass_structs((Box *)value, type, 1, flags, name);
    if (!(flags & ALLOW_ADDRESS) || !is_number(value)) return wrong_type(value, type->name, name), NULL;
    void *address = to_address(value, name);
    if (!address && !(flags & ALLOW_NULL) && !PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "%s: the address is null", name);
    return address;
}

/* A record has no memory until its `__init__` runs, which says how many structs it holds. */
static PyObject *record_new(PyTypeObject *cls, PyObject *args, PyObject *kwargs) {
    Type *type = type_of_class(cls);
    if (!type) return PyErr_Format(PyExc_TypeError, "%s is only a base class", cls->tp_name);
    Box *box = new_box(cls, type, 0);
    if (box) box->count = 0;
    return (PyObject *)box;
}

static PyObject *struct_new(PyTypeObject *cls, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"_ptr", NULL};
    PyObject *address = Py_None;
    Type *type = type_of_class(cls);
    if (!type) return PyErr_Format(PyExc_TypeError, "%s is only a base class", cls->tp_name);
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|O", keywords, &address)) return NULL;
    char *viewed = to_address(address, "_ptr");
    if (!viewed && PyErr_Occurred()) return NULL;
    if (!viewed) return cls == type->cls ? (PyObject *)new_struct(type) : new_derived_struct(cls, type);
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

PyTypeObject Aggregate = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Aggregate",
    .tp_doc = "The base class of every struct and union.",
    .tp_basicsize = sizeof(Box),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = record_new,
    .tp_traverse = visit_box,
    .tp_dealloc = free_box,
    .tp_getattro = get_attribute,
    .tp_setattro = set_attribute,
};

PyTypeObject StructBase = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Struct",
    .tp_doc = "Struct(_ptr=0)\n--\n\nOwns a new C struct, or views the one at the address `_ptr`.",
    .tp_base = &Aggregate,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = struct_new,
    .tp_init = accept_any_arguments,
    .tp_repr = struct_repr,
    .tp_methods = methods,
};

static int add_accessors(Type *type, getter get, setter set) {
    PyGetSetDef *accessors = type->cls->tp_getset = PyMem_RawCalloc(type->count + 1, sizeof(PyGetSetDef));
    if (!accessors) return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < type->count; i++) {
        const Member *member = &type->members[i];
        accessors[i] = (PyGetSetDef){member->name, get, set, member->doc, (void *)member};
        if (member->shape == SHAPE_LIST && !(member->flags & ALLOW_NULL)) type->flags |= TYPE_HAS_LISTS;
        if (member->shape < SHAPE_LIST && (member->needed || (member->type->flags & TYPE_HAS_COUNTS))) type->flags |= TYPE_HAS_COUNTS;
    }
    return PyType_Ready(type->cls) < 0 ? -1 : add_shortcuts(type);
}

int make_struct_class(Type *type) {
    PyTypeObject *base = !(type->flags & TYPE_RECORD) ? &StructBase : type->flags & TYPE_ARRAY ? record_face.several : record_face.one;
    Class *made = start_class(type, &PyType_Type, base);
    if (!made) return -1;
    made->cls.tp_doc = type->doc;
    made->cls.tp_vectorcall = call_class;
    made->cls.tp_dealloc = free_box;
    if (type->flags & TYPE_RECORD) return add_accessors(type, record_face.get, record_face.set);
    made->cls.tp_basicsize = (Py_ssize_t)((sizeof(Box) + space_for(type) + 7) & ~(size_t)7);
    if (type->base) type->flags |= type->base->flags;
    if (!type->members) {
        type->shortcuts = type->base->shortcuts;
        type->shortcut_mask = type->base->shortcut_mask;
        return PyType_Ready(&made->cls);
    }
    if (type->flags & TYPE_PORTABLE) made->cls.tp_methods = portable_methods;
    return add_accessors(type, get_member, set_member);
}
