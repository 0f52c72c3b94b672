/* Counted arrays, in both directions. */
#include "internal.h"

/* The items as a tuple, which no other thread or `__index__` method can change. None is empty. */
PyObject *snapshot(PyObject *value, const char *name) {
    if (value == Py_None) return PyTuple_New(0);
    int is_text = PyUnicode_Check(value) || PyBytes_Check(value) || PyByteArray_Check(value);
    if (is_text || !(Py_TYPE(value)->tp_iter || PySequence_Check(value))) return wrong_type(value, "a list", name), NULL;
    return PySequence_Tuple(value);
}

static int store_item(Scratch *scratch, Type *type, char *target, PyObject *item, int flags, const char *name) {
    if (type->kind != KIND_STRING) return store_value(scratch, type, target, item, name);
    char *text = (flags & ALLOW_ADDRESS) && PyLong_Check(item) ? to_address(item, name) : to_string(scratch, item, flags & SKIP_BOM, name);
    write_pointer(target, text);
    return !text && PyErr_Occurred() ? -1 : 0;
}

static void *convert_items(Scratch *scratch, PyObject *items, Type *type, int flags, const char *name) {
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    if (type->kind >= KIND_ADDRESS && hold(scratch, items) < 0) return NULL;
    char *array = allocate(scratch, (size_t)count, type->size);
    for (Py_ssize_t i = 0; array && i < count; i++)
        if (store_item(scratch, type, array + i * type->size, PyTuple_GET_ITEM(items, i), flags, name) < 0) return NULL;
    return array;
}

static void *structs_in_buffer(Scratch *scratch, PyObject *value, Type *type, size_t needed, int flags, const char *name) {
    void *first;
    size_t length, size = size_multiply(needed, type->size);
    if (read_buffer(scratch, value, (flags & ALLOW_WRITE) | REFUSE_BYTES, name, &first, &length) < 0) return NULL;
    if (length < size) return too_short(length, size, "bytes", name), NULL;
    return length == UNKNOWN_LENGTH || check_structs(NULL, type, first, needed, name) == 0 ? first : NULL;
}

void *to_array(Scratch *scratch, PyObject *value, Type *type, size_t needed, int flags, const char *name) {
    if (type->kind == KIND_STRUCT && is_struct(value)) {
        if (!is_instance(value, type)) return wrong_type(value, type->name, name), NULL;
        return pass_structs((Box *)value, type, needed, flags, name);
    }
    if (type->kind == KIND_HANDLE && (type->cls ? is_instance(value, type) : is_handle(value))) {
        if (needed > 1 && !((Box *)value)->foreign) return too_short(1, needed, "items", name), NULL;
        return to_handle_pointer(value, type, name);
    }
    if (is_number(value)) {
        if (flags & ALLOW_ADDRESS) return to_address(value, name);
    } else if ((type->flags & TYPE_RECORD) && PyObject_CheckBuffer(value) && !is_struct(value)) {
        return structs_in_buffer(scratch, value, type, needed, flags, name);
    }
    PyObject *items = snapshot(value, name);
    if (!items) return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(items);
    void *array = NULL;
    if (count < needed && (count || !(flags & ALLOW_NULL))) too_short(count, needed, "items", name);
    else if (count) array = convert_items(scratch, items, type, flags, name);
    Py_DECREF(items);
    return array;
}

/* One zeroed pointer for each of the first `count` items, which `*items` borrows from the scratch. NULL for none. */
void **pointer_slots(Scratch *scratch, PyObject *value, size_t count, PyObject **items, const char *name) {
    if (!(*items = snapshot(value, name))) return NULL;
    size_t given = (size_t)PyTuple_GET_SIZE(*items);
    int outcome = given < count ? too_short(given, count, "items", name) : count ? hold(scratch, *items) : -1;
    Py_DECREF(*items);
    return outcome < 0 ? NULL : allocate(scratch, count, sizeof(void *));
}

/* An array of pointers, each to memory that must hold the size at the same index. */
void *to_buffers(Scratch *scratch, PyObject *value, size_t count, const size_t *sizes, int flags, const char *name) {
    PyObject *items;
    void **pointers = pointer_slots(scratch, value, count, &items, name);
    for (size_t i = 0; pointers && i < count; i++) {
        pointers[i] = to_buffer(scratch, PyTuple_GET_ITEM(items, i), sizes[i], flags, name);
        if (!pointers[i] && PyErr_Occurred()) pointers = NULL;
    }
    return pointers;
}

/* Gives the caller's structs what the library wrote into their copies. */
int write_back(PyObject *value, Type *type, const void *source, size_t count) {
    if (!source || !(PyList_Check(value) || PyTuple_Check(value))) return 0;
    PyObject *items = PySequence_Tuple(value);
    if (!items) return -1;
    for (size_t i = 0; i < count && i < (size_t)PyTuple_GET_SIZE(items); i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        if (is_instance(item, type) && ((Box *)item)->count && !((Box *)item)->readonly)
            memcpy(box_data(item), (const char *)source + i * type->size, type->size);
    }
    Py_DECREF(items);
    return 0;
}

PyObject *from_c_array(Type *type, const void *source, size_t count) {
    if (count > PY_SSIZE_T_MAX) return PyErr_NoMemory();
    PyObject *list = PyList_New(source ? (Py_ssize_t)count : 0);
    for (size_t i = 0; list && source && i < count; i++) {
        PyObject *item = from_c(type, (const char *)source + i * type->size);
        if (item) PyList_SET_ITEM(list, i, item);
        else Py_CLEAR(list);
    }
    return list;
}
