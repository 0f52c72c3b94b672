/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/classes.c. Do not edit: run `nox -s regen`. */
/* Turns a generated module's rows into its classes and constants. */
#include "internal.h"

const char *short_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

int wrong_type(PyObject *value, const char *expected, const char *name) {
    PyErr_Format(PyExc_TypeError, "%s: expected %s, got %s", name, short_name(expected),
                 value == Py_None ? "None" : short_name(Py_TYPE(value)->tp_name));
    return -1;
}

/* The row behind a generated class or a Python subclass of one; NULL for any other class. */
Type *type_of_class(PyTypeObject *cls) {
    while (cls->tp_flags & Py_TPFLAGS_HEAPTYPE) cls = cls->tp_base;
    return cls->tp_vectorcall == call_class ? ((Class *)cls)->type : NULL;
}

Class *start_class(Type *type, PyTypeObject *metaclass, PyTypeObject *base) {
    static const PyTypeObject blank = {PyVarObject_HEAD_INIT(NULL, 0)};
    Class *made = PyMem_RawMalloc(sizeof(Class));
    if (!made) return (Class *)PyErr_NoMemory();
    made->type = type;
    made->cls = blank;
    Py_SET_TYPE((PyObject *)&made->cls, metaclass);
    made->cls.tp_name = type->name;
    made->cls.tp_base = type->base ? type->base->cls : base;
    made->cls.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE;
    type->cls = &made->cls;
    return made;
}

PyObject *import_name(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

static int import_base(Type *type) {
    const char *name = short_name(type->foreign_base);
    char module_name[80];
    PyOS_snprintf(module_name, sizeof module_name, "%.*s", (int)(name - 1 - type->foreign_base), type->foreign_base);
    PyObject *base = import_name(module_name, name);
    if (base && (!PyType_Check(base) || !(type->base = type_of_class((PyTypeObject *)base))))
        PyErr_Format(PyExc_ImportError, "%s has been replaced by %R", type->foreign_base, base);
    Py_XDECREF(base);
    return type->base ? 0 : -1;
}

static int prepare_type(Type *type) {
    if (type->foreign_base && import_base(type) < 0) return -1;
    if (type->flags & TYPE_FOREIGN) {
        *type = *type->base;
        type->flags |= TYPE_FOREIGN;
        return 0;
    }
    type->canonical = type->base ? type->base->canonical : type;
    if (type->kind != KIND_STRUCT) type->maximum = UINT64_MAX >> (64 - 8 * type->size + !!(type->flags & TYPE_SIGNED));
    if (type->kind == KIND_HANDLE && !(type->flags & TYPE_PLAIN)) return make_handle_class(type);
    if (type->kind == KIND_STRUCT) return make_struct_class(type);
    if (type->kind == KIND_ENUM) return make_enum_class(type);
    return 0;
}

/* `types` lists each base before what derives from it. */
int add_types(PyObject *namespace, Type *const *types, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Type *type = types[i];
        if (!type->cls && prepare_type(type) < 0) return -1;
        if (!type->cls || (type->flags & TYPE_FOREIGN)) continue;
        if (PyDict_SetItemString(namespace, short_name(type->name), (PyObject *)type->cls) < 0) return -1;
    }
    return 0;
}

int add_constants(PyObject *namespace, const Constant *constants, size_t count) {
    for (size_t i = 0; i < count; i++) {
        PyObject *value = PyLong_FromLongLong(constants[i].value);
        int outcome = value ? PyDict_SetItemString(namespace, constants[i].name, value) : -1;
        Py_XDECREF(value);
        if (outcome < 0) return -1;
    }
    return 0;
}

int add_method(PyObject *cls, const char *name, PyObject *function) {
    PyObject *method = PyInstanceMethod_New(function);
    if (!method) return -1;
    int outcome = PyDict_SetItemString(((PyTypeObject *)cls)->tp_dict, name, method);
    Py_DECREF(method);
    PyType_Modified((PyTypeObject *)cls);
    return outcome;
}

Type *row_of_class(PyObject *cls, const char *name) {
    Type *type = PyType_Check(cls) ? type_of_class((PyTypeObject *)cls) : NULL;
    if (!type) PyErr_Format(PyExc_TypeError, "%s: expected a struct or handle class, got %R", name, cls);
    return type;
}
