/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/kernel_parameters.c. Do not edit: run `nox -s regen`. */
/* A kernel's arguments, given as `(values, ctypes_types)`. */
#include "internal.h"

#define REAL(c_type) {NULL, KIND_REAL, 0, 0, sizeof(c_type)}

/* The ctypes types that are converted without making a ctypes object, the commonest first. */
static struct {
    const char *name;
    Type type;
} simple[] = {
    {"c_void_p", {NULL, KIND_ADDRESS, 0, 0, sizeof(void *), .maximum = UINTPTR_MAX}},
    {"c_int", {NULL, KIND_INTEGER, TYPE_SIGNED, 0, 4, .maximum = INT32_MAX}},
    {"c_float", REAL(float)}, /* C_FLOAT */
    {"c_uint64", {NULL, KIND_INTEGER, 0, 0, 8, .maximum = UINT64_MAX}},
    {"c_uint", {NULL, KIND_INTEGER, 0, 0, 4, .maximum = UINT32_MAX}},
    {"c_int64", {NULL, KIND_INTEGER, TYPE_SIGNED, 0, 8, .maximum = INT64_MAX}},
    {"c_double", REAL(double)},
    {"c_short", {NULL, KIND_INTEGER, TYPE_SIGNED, 0, 2, .maximum = INT16_MAX}},
    {"c_ushort", {NULL, KIND_INTEGER, 0, 0, 2, .maximum = UINT16_MAX}},
    {"c_byte", {NULL, KIND_INTEGER, TYPE_SIGNED, 0, 1, .maximum = INT8_MAX}},
    {"c_ubyte", {NULL, KIND_INTEGER, 0, 0, 1, .maximum = UINT8_MAX}},
};
enum { C_FLOAT = 2 };
static PyObject *simple_classes[COUNT_OF(simple)];
static PyTypeObject *scalar_base; /* ctypes._SimpleCData; set last */

static int import_ctypes(void) {
    PyObject *ctypes = PyImport_ImportModule("ctypes");
    int ready = ctypes != NULL;
    for (size_t i = 0; ready && i < COUNT_OF(simple); i++) {
        PyObject *cls = PyObject_GetAttrString(ctypes, simple[i].name);
        if ((ready = cls != NULL)) simple_classes[i] = cls;
    }
    PyObject *base = ready ? PyObject_GetAttrString(ctypes, "_SimpleCData") : NULL;
    if (base) scalar_base = (PyTypeObject *)base;
    Py_XDECREF(ctypes);
    return base ? 0 : -1;
}

static inline Type *simple_type(PyObject *cls) {
    for (size_t i = 0; i < COUNT_OF(simple); i++)
        if (simple_classes[i] == cls) return &simple[i].type;
    return NULL;
}

static int is_ctypes_class(PyObject *cls) { return PyType_Check(cls) && PyType_IsSubtype((PyTypeObject *)cls, scalar_base->tp_base); }

/* The address of an object's own bytes, so a later change to it reaches a struct that holds it. */
static void *bytes_of(Scratch *scratch, PyObject *value) {
    Py_buffer *view = hold_view(scratch, value);
    return view ? view->buf : NULL;
}

static void *pointer_from_method(PyObject *value, const char *expected, const char *name) {
    if (is_record(value) && ((Box *)value)->count) return box_data(value);
    if (!PyObject_HasAttrString(value, "getPtr")) return wrong_type(value, expected, name), NULL;
    PyObject *address = PyObject_CallMethod(value, "getPtr", NULL);
    void *pointer = address ? to_address(address, name) : NULL;
    Py_XDECREF(address);
    if (!pointer && !PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "%s: getPtr() gave a null address", name);
    return pointer;
}

static void *convert_untyped(Scratch *scratch, PyObject *value, uint64_t *slot, const char *name) {
    if ((is_handle(value) || is_struct(value)) && ((Box *)value)->count) return box_data(value);
    if (is_ctypes_class((PyObject *)Py_TYPE(value))) return bytes_of(scratch, value);
    if (!PyObject_TypeCheck(value, &EnumBase))
        return pointer_from_method(value, "a handle, a struct, an enum or a ctypes object, as its type is None", name);
    *slot = convert_integer(value, INT32_MIN, UINT32_MAX, name);
    return *slot == UINT64_MAX && PyErr_Occurred() ? NULL : slot;
}

/* An integer wraps, as in C, but NVIDIA's bindings refuse an `int` that overflows a signed type other than short.
 * A handle never wraps. */
static void *convert_whole(Type *type, PyObject *value, uint64_t *slot, const char *name) {
    if (!PyIndex_Check(value)) return wrong_type(value, "an integer", name), NULL;
    if (is_handle(value) || (PyLong_CheckExact(value) && (type->flags & TYPE_SIGNED) && type->size != sizeof(short)))
        return store_value(NULL, type, slot, value, name) < 0 ? NULL : slot;
    *slot = PyLong_AsUnsignedLongLongMask(value);
    if (*slot != UINT64_MAX || !PyErr_Occurred()) return slot;
    if (PyErr_ExceptionMatches(PyExc_TypeError)) wrong_type(value, "an integer", name);
    return NULL;
}

static void *convert_real(Type *type, PyObject *value, uint64_t *slot, const char *name) {
    int is_narrow = simple_type((PyObject *)Py_TYPE(value)) == &simple[C_FLOAT].type;
    PyObject *number = is_narrow ? PyObject_GetAttrString(value, "value") : Py_NewRef(value);
    int outcome = number ? store_value(NULL, type, slot, number, name) : -1;
    Py_XDECREF(number);
    return outcome < 0 ? NULL : slot;
}

static void *convert_simple(Type *type, PyObject *value, uint64_t *slot, const char *name) {
    if (type->kind == KIND_INTEGER) return convert_whole(type, value, slot, name);
    if (type->kind == KIND_REAL) return convert_real(type, value, slot, name);
    /* A handle that was made with `_ptr=` stands for that address, and any other for its value. */
    int is_view = is_handle(value) && ((Box *)value)->foreign;
    int is_number = value == Py_None || (PyIndex_Check(value) && !is_view);
    void *pointer = is_number ? to_address(value, name) : pointer_from_method(value, "an address", name);
    write_pointer(slot, pointer);
    return !pointer && PyErr_Occurred() ? NULL : slot;
}

static void *convert_typed(Scratch *scratch, PyObject *value, PyObject *cls, uint64_t *slot, const char *name) {
    if (!is_ctypes_class(cls)) {
        PyErr_Format(PyExc_TypeError, "%s: its type must be a ctypes type or None, not %R", name, cls);
        return NULL;
    }
    if (PyObject_TypeCheck(value, (PyTypeObject *)cls)) return bytes_of(scratch, value);
    if (simple_type(cls)) return convert_simple(simple_type(cls), value, slot, name);
    PyObject *made = PyType_IsSubtype((PyTypeObject *)cls, scalar_base) ? PyObject_CallOneArg(cls, value) : NULL;
    if (!made && (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_TypeError)))
        wrong_type(value, ((PyTypeObject *)cls)->tp_name, name);
    void *pointer = made ? bytes_of(scratch, made) : NULL;
    Py_XDECREF(made);
    return pointer;
}

/* `name[index]`, without the cost of printf on a path that launches take. */
static void name_item(char *text, size_t capacity, const char *name, size_t index) {
    size_t length = strlen(name), digits = 1;
    for (size_t rest = index; rest >= 10; rest /= 10) digits++;
    if (length > capacity - digits - 3) length = capacity - digits - 3;
    memcpy(text, name, length);
    text[length] = '[';
    for (size_t i = digits; i; i--, index /= 10) text[length + i] = (char)('0' + index % 10);
    memcpy(text + length + digits + 1, "]", 2);
}

static inline void *convert_parameter(Scratch *scratch, PyObject *value, PyObject *cls, uint64_t *slot, const char *name, size_t index) {
    Type *type = cls == Py_None ? NULL : simple_type(cls);
    if (!type) {
        if (cls == Py_None && Py_TYPE(value)->tp_dealloc == free_box && ((Box *)value)->count) return box_data(value);
    } else if (type->kind != KIND_REAL) {
        /* Every supported platform is little-endian, so a narrow integer is the start of its slot. */
        if (USUALLY(read_small_integer(value, slot) && *slot <= type->maximum)) return slot;
    } else if (PyFloat_CheckExact(value)) {
        double number = PyFloat_AS_DOUBLE(value);
        float narrow = (float)number;
        if (type->size == sizeof number) return memcpy(slot, &number, sizeof number);
        return memcpy(slot, &narrow, sizeof narrow);
    }
    char item_name[80];
    name_item(item_name, sizeof item_name, name, index);
    return cls == Py_None ? convert_untyped(scratch, value, slot, item_name) : convert_typed(scratch, value, cls, slot, item_name);
}

static void *convert_pair(Scratch *scratch, PyObject *values, PyObject *classes, const char *name) {
    size_t count = (size_t)PyTuple_GET_SIZE(values);
    if (count != (size_t)PyTuple_GET_SIZE(classes))
        return PyErr_Format(PyExc_ValueError, "%s: has %zu values but %zd types", name, count, PyTuple_GET_SIZE(classes));
    if (!count || (!scalar_base && import_ctypes() < 0) || (scratch->lasting && hold(scratch, values) < 0)) return NULL;
    /* The pointers end with a null, so a kernel that wants one more argument is not given a stray address. */
    void **pointers = allocate(scratch, 2 * count + 1, sizeof(uint64_t));
    if (!pointers) return NULL;
    uint64_t *slots = (uint64_t *)pointers + count + 1;
    for (size_t i = 0; i < count; i++) {
        pointers[i] = convert_parameter(scratch, PyTuple_GET_ITEM(values, i), PyTuple_GET_ITEM(classes, i), &slots[i], name, i);
        if (!pointers[i]) return NULL;
    }
    return pointers;
}

void *convert_kernel_parameters(Scratch *scratch, PyObject *value, const char *name) {
    if (!PyTuple_Check(value)) {
        void *pointer = PyList_Check(value) ? NULL : convert_buffer(scratch, value, 0, 0, name);
        if (pointer || !(PyList_Check(value) || (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)))) return pointer;
    } else if (PyTuple_GET_SIZE(value) == 2 && PyTuple_Check(PyTuple_GET_ITEM(value, 0)) && PyTuple_Check(PyTuple_GET_ITEM(value, 1))) {
        return convert_pair(scratch, PyTuple_GET_ITEM(value, 0), PyTuple_GET_ITEM(value, 1), name);
    }
    wrong_type(value, "an address, a buffer of addresses, or two tuples (values, types)", name);
    return NULL;
}
