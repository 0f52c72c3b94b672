/* The base class of handles: typed integers and pointers with a stable address. */
#include "internal.h"

static uint64_t bits_of(PyObject *self) { return read_bits(((Box *)self)->type, ((Box *)self)->data); }

PyObject *new_handle(Type *type, uint64_t bits) {
    Box *box = new_box(type->cls, type, 0);
    if (!box) return NULL;
    box->storage = 0;
    write_bits(type, box->data, bits);
    return (PyObject *)box;
}

static PyObject *handle_new(PyTypeObject *cls, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"init_value", "_ptr", NULL};
    PyObject *value = Py_None, *address = Py_None;
    Type *type = type_of_class(cls);
    if (!type) return PyErr_Format(PyExc_TypeError, "%s is only a base class", cls->tp_name);
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|OO", keywords, &value, &address)) return NULL;
    char *viewed = to_address(address, "_ptr");
    if (!viewed && PyErr_Occurred()) return NULL;
    /* Making a handle from one of another family is how a program casts. */
    PyObject *plain = is_handle(value) ? PyNumber_Index(value) : Py_NewRef(value);
    if (!plain) return NULL;
    uint64_t bits = to_enum(plain, type, "init_value");
    Py_DECREF(plain);
    if (bits == UINT64_MAX && PyErr_Occurred()) return NULL;
    Box *box = new_box(cls, type, 0);
    if (!box) return NULL;
    box->storage = 0;
    box->foreign = viewed != NULL;
    if (viewed) box->data = viewed;
    else write_bits(type, box->data, bits);
    return (PyObject *)box;
}

static PyObject *handle_int(PyObject *self) { return bits_to_int(((Box *)self)->type, bits_of(self)); }

static PyObject *handle_repr(PyObject *self) {
    Type *type = ((Box *)self)->type;
    const char *format = type->flags & TYPE_POINTER ? "<%s 0x%llx>" : type->flags & TYPE_SIGNED ? "<%s %lld>" : "<%s %llu>";
    char text[160];
    PyOS_snprintf(text, sizeof text, format, short_name(type->canonical->name), (unsigned long long)bits_of(self));
    return PyUnicode_FromString(text);
}

static Py_hash_t handle_hash(PyObject *self) {
    Py_hash_t hash = (Py_hash_t)bits_of(self);
    return hash == -1 ? -2 : hash;
}

static PyObject *handle_compare(PyObject *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !is_instance(other, ((Box *)self)->type)) Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((bits_of(self) == bits_of(other)) == (operation == Py_EQ));
}

static PyObject *cuda_stream(PyObject *self, PyObject *unused) {
    return Py_BuildValue("iK", 0, (unsigned long long)bits_of(self));
}

static PyNumberMethods number_methods = {.nb_int = handle_int, .nb_index = handle_int};

static PyMethodDef methods[] = {
    {"getPtr", get_pointer, METH_NOARGS, "getPtr($self, /)\n--\n\nThe address at which the handle's value is stored."},
    {NULL},
};

static PyMethodDef stream_methods[] = {
    {"__cuda_stream__", cuda_stream, METH_NOARGS, "__cuda_stream__($self, /)\n--\n\nReturn (protocol version, stream)."},
    {NULL},
};

PyTypeObject HandleBase = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Handle",
    .tp_doc = "Handle(init_value=0, _ptr=0)\n--\n\nHolds `init_value`, or views the value stored at the address `_ptr`.",
    .tp_basicsize = sizeof(Box),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = visit_box,
    .tp_new = handle_new,
    .tp_init = accept_any_arguments,
    .tp_dealloc = free_box,
    .tp_repr = handle_repr,
    .tp_hash = handle_hash,
    .tp_richcompare = handle_compare,
    .tp_as_number = &number_methods,
    .tp_methods = methods,
};

int make_handle_class(Type *type) {
    Class *made = start_class(type, &PyType_Type, &HandleBase);
    if (!made) return -1;
    made->cls.tp_doc = type->doc;
    made->cls.tp_vectorcall = call_class;
    if (type->flags & TYPE_STREAM) made->cls.tp_methods = stream_methods;
    return PyType_Ready(&made->cls);
}
