/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/enums.c. Do not edit: run `nox -s regen`. */
/* Enums whose members are bare ints of their own class, so making thousands of them at import is cheap.
 * Names and docs live in dictionaries of the class, by value.
 */
#include "internal.h"

static PyObject *members_key, *by_value_key, *names_key, *docs_key, *doc_key, *doc_descriptor;

/* One of a class's dictionaries, borrowed. Every class under EnumMeta has its own. */
static PyObject *table_of(PyTypeObject *cls, PyObject *key) {
    PyObject *table = PyDict_GetItemWithError(cls->tp_dict, key);
    if (table && PyDict_Check(table)) return table;
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "%s has no %U", cls->tp_name, key);
}

/* A new reference; NULL with no error set where the table has no such key. */
static PyObject *look_up(PyTypeObject *cls, PyObject *table_key, PyObject *key) {
    PyObject *table = table_of(cls, table_key);
    return table ? Py_XNewRef(PyDict_GetItemWithError(table, key)) : NULL;
}

static PyObject *cast_int(PyTypeObject *cls, PyObject *value) {
    PyObject *args = PyTuple_Pack(1, value);
    PyObject *member = args ? PyLong_Type.tp_new(cls, args, NULL) : NULL;
    Py_XDECREF(args);
    return member;
}

/* A value that a newer library returns has no member here. It comes back as a nameless one. */
PyObject *enum_member(Type *type, uint64_t bits) {
    PyObject *value = bits_to_int(type, bits);
    if (!value) return NULL;
    PyObject *member = Py_XNewRef(PyDict_GetItemWithError(type->by_value, value));
    if (!member && !PyErr_Occurred()) member = cast_int(type->cls, value);
    Py_DECREF(value);
    return member;
}

/* ---- Members ---- */

static PyObject *member_new(PyTypeObject *cls, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"value", NULL};
    PyObject *value;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O", keywords, &value)) return NULL;
    PyObject *member = look_up(cls, by_value_key, value);
    if (!member && !PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "%R is not a valid %s", value, short_name(cls->tp_name));
    return member;
}

static PyObject *member_value(PyObject *self, void *unused) { return PyLong_Type.tp_as_number->nb_int(self); }

static PyObject *member_name(PyObject *self, void *unused) {
    PyObject *name = look_up(Py_TYPE(self), names_key, self);
    return name || PyErr_Occurred() ? name : PyUnicode_FromFormat("UNKNOWN_%lld", PyLong_AsLongLong(self));
}

static PyObject *describe(const char *format, PyObject *self) {
    PyObject *name = member_name(self, NULL), *value = name ? member_value(self, NULL) : NULL;
    PyObject *text = value ? PyUnicode_FromFormat(format, short_name(Py_TYPE(self)->tp_name), name, value) : NULL;
    Py_XDECREF(name);
    Py_XDECREF(value);
    return text;
}

static PyObject *member_repr(PyObject *self) { return describe("<%s.%U: %S>", self); }

static PyObject *member_reduce(PyObject *self, PyObject *unused) {
    PyObject *known = look_up(Py_TYPE(self), by_value_key, self);
    Py_XDECREF(known);
    if (PyErr_Occurred()) return NULL;
    return Py_BuildValue("O(N)", known ? Py_TYPE(self) : &PyLong_Type, member_value(self, NULL));
}

/* `__doc__` of both a class and its members. The class's own text is filed under None. */
static PyObject *get_doc(PyObject *descriptor, PyObject *member, PyObject *cls) {
    if (member ? !PyObject_TypeCheck(member, &EnumBase) : !cls || !PyObject_TypeCheck(cls, &EnumMeta)) Py_RETURN_NONE;
    PyObject *doc = look_up(member ? Py_TYPE(member) : (PyTypeObject *)cls, docs_key, member ? member : Py_None);
    if (doc || PyErr_Occurred()) return doc;
    return member ? describe("%s.%U, which has the value %S.", member) : Py_NewRef(Py_None);
}

static PyTypeObject DocDescriptor = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.EnumDoc",
    .tp_basicsize = sizeof(PyObject),
    .tp_descr_get = get_doc,
};

/* A member that NVIDIA's bindings pickled carries its name and its doc, which ours has already. */
static PyObject *ignore_state(PyObject *member, PyObject *state) { Py_RETURN_NONE; }

static PyGetSetDef member_attributes[] = {{"name", member_name}, {"value", member_value}, {NULL}};
static PyMethodDef member_methods[] = {
    {"__reduce__", member_reduce, METH_NOARGS}, {"__setstate__", ignore_state, METH_O}, {NULL}};

PyTypeObject EnumBase = {
    PyVarObject_HEAD_INIT(&EnumMeta, 0)
    .tp_name = "cuda.bindings._internal._fast_enum.FastEnum",
    .tp_doc = "FastEnum(value)\n--\n\nThe base class of every enum: an int with a name.",
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = member_new,
    .tp_repr = member_repr,
    .tp_getset = member_attributes,
    .tp_methods = member_methods,
};

/* ---- Classes ---- */

typedef struct {
    PyObject *members, *by_value, *names, *docs;
} Tables;

static int add_tables(PyTypeObject *cls, PyObject *doc, Tables *tables) {
    PyObject *keys[] = {members_key, by_value_key, names_key, docs_key};
    PyObject **targets[] = {&tables->members, &tables->by_value, &tables->names, &tables->docs};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        PyObject *table = *targets[i] = PyDict_New();
        int outcome = table ? PyDict_SetItem(cls->tp_dict, keys[i], table) : -1;
        Py_XDECREF(table);
        if (outcome < 0) return -1;
    }
    if (PyDict_SetItem(tables->docs, Py_None, doc) < 0) return -1;
    return PyDict_SetItem(cls->tp_dict, doc_key, doc_descriptor);
}

/* A second name for a value is an alias of the first. */
static int add_member(PyTypeObject *cls, Tables *tables, PyObject *name, PyObject *value) {
    PyObject *fresh = cast_int(cls, value);
    PyObject *member = fresh ? PyDict_SetDefault(tables->by_value, fresh, fresh) : NULL;
    int failed = !member || !PyDict_SetDefault(tables->names, member, name) ||
                 PyDict_SetItem(tables->members, name, member) < 0 || PyDict_SetItem(cls->tp_dict, name, member) < 0;
    Py_XDECREF(fresh);
    return -failed;
}

int make_enum_class(Type *type) {
    Class *made = start_class(type, &EnumMeta, &EnumBase);
    if (!made || PyType_Ready(&made->cls) < 0) return -1;
    Tables tables;
    PyObject *doc = PyUnicode_FromString(type->doc);
    int outcome = doc ? add_tables(&made->cls, doc, &tables) : -1;
    Py_XDECREF(doc);
    for (size_t i = 0; outcome == 0 && i < type->count; i++) {
        PyObject *name = PyUnicode_InternFromString(type->constants[i].name);
        PyObject *value = name ? bits_to_int(type, (uint64_t)type->constants[i].value) : NULL;
        outcome = value ? add_member(&made->cls, &tables, name, value) : -1;
        Py_XDECREF(name);
        Py_XDECREF(value);
    }
    if (outcome == 0) type->by_value = Py_NewRef(tables.by_value);
    PyType_Modified(&made->cls);
    return outcome;
}

/* In a class statement, `NAME = 1` and `NAME = (1, "doc")` define members. */
static int class_init(PyObject *self, PyObject *args, PyObject *kwargs) {
    PyTypeObject *cls = (PyTypeObject *)self;
    if (!(cls->tp_flags & Py_TPFLAGS_HEAPTYPE) || !PyType_IsSubtype(cls, &EnumBase))
        return PyErr_Format(PyExc_TypeError, "%s is not a new subclass of FastEnum", cls->tp_name), -1;
    PyObject *body = PyDict_Copy(cls->tp_dict), *name, *value;
    if (!body) return -1;
    Tables tables;
    PyObject *class_doc = PyDict_GetItem(body, doc_key);
    int outcome = add_tables(cls, class_doc ? class_doc : Py_None, &tables);
    for (Py_ssize_t position = 0; outcome == 0 && PyDict_Next(body, &position, &name, &value);) {
        PyObject *doc = NULL;
        if (!PyUnicode_Check(name) || !PyUnicode_GET_LENGTH(name) || PyUnicode_READ_CHAR(name, 0) == '_') continue;
        if (PyTuple_Check(value) && PyTuple_GET_SIZE(value) == 2) {
            doc = PyTuple_GET_ITEM(value, 1);
            value = PyTuple_GET_ITEM(value, 0);
        }
        if (!PyLong_Check(value)) continue;
        outcome = add_member(cls, &tables, name, value);
        if (outcome == 0 && doc && !PyDict_SetDefault(tables.docs, value, doc)) outcome = -1;
    }
    Py_DECREF(body);
    PyType_Modified(cls);
    return outcome;
}

static PyObject *class_repr(PyObject *self) { return PyUnicode_FromFormat("<enum '%s'>", short_name(((PyTypeObject *)self)->tp_name)); }

static PyObject *class_iterate(PyObject *self) {
    PyObject *table = table_of((PyTypeObject *)self, by_value_key);
    return table ? PyObject_GetIter(table) : NULL;
}

static Py_ssize_t class_length(PyObject *self) {
    PyObject *table = table_of((PyTypeObject *)self, by_value_key);
    return table ? PyDict_Size(table) : -1;
}

static int class_contains(PyObject *self, PyObject *value) {
    PyObject *table = table_of((PyTypeObject *)self, by_value_key);
    return table ? PyDict_Contains(table, value) : -1;
}

static PyObject *class_subscript(PyObject *self, PyObject *name) {
    PyObject *table = table_of((PyTypeObject *)self, members_key);
    return table ? PyObject_GetItem(table, name) : NULL;
}

static PyMappingMethods class_mapping = {.mp_length = class_length, .mp_subscript = class_subscript};
static PySequenceMethods class_sequence = {.sq_contains = class_contains};

PyTypeObject EnumMeta = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._fast_enum.FastEnumMetaclass",
    .tp_doc = "Lets an enum class be iterated, measured and indexed by name.",
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_init = class_init,
    .tp_repr = class_repr,
    .tp_iter = class_iterate,
    .tp_as_mapping = &class_mapping,
    .tp_as_sequence = &class_sequence,
};

int prepare_enums(void) {
    EnumMeta.tp_base = &PyType_Type;
    EnumBase.tp_base = &PyLong_Type;
    if (PyType_Ready(&EnumMeta) < 0 || PyType_Ready(&EnumBase) < 0 || PyType_Ready(&DocDescriptor) < 0) return -1;
    Tables tables;
    int ready = (members_key = PyUnicode_InternFromString("__members__")) &&
                (by_value_key = PyUnicode_InternFromString("_value2member_map_")) &&
                (names_key = PyUnicode_InternFromString("_names_")) && (docs_key = PyUnicode_InternFromString("_docs_")) &&
                (doc_key = PyUnicode_InternFromString("__doc__")) &&
                (doc_descriptor = PyObject_New(PyObject, &DocDescriptor)) && add_tables(&EnumBase, Py_None, &tables) == 0;
    PyType_Modified(&EnumBase);
    return ready ? 0 : -1;
}
