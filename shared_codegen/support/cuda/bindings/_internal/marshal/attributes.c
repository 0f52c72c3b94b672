/* Values whose C type depends on another argument: attributes and options. */
#include "internal.h"

static const Choice *find_choice(const Choices *choices, long long key, const char *name) {
    for (size_t i = 0; i < choices->count; i++)
        if (choices->rows[i].key == key) return &choices->rows[i];
    PyObject *member = enum_member(choices->key_type, (uint64_t)key);
    PyObject *error = member ? import_name("cuda.bindings._internal.errors", "UnknownAttributeError") : NULL;
    if (error) PyErr_Format(error, "%s: these bindings know no value that goes with %R", name, member);
    Py_XDECREF(error);
    Py_XDECREF(member);
    return NULL;
}

static long long key_at(const Choices *choices, const void *keys, size_t index) {
    return (long long)read_bits(choices->key_type, (const char *)keys + index * choices->key_type->size);
}

static size_t natural_size(const Choice *choice) { return choice->shape == SHAPE_TEXT ? choice->length : choice->type->size; }

/* Zeroed room for a result. A `*size` of SIZE_MAX is replaced by the value's own size. */
void *attribute_space(Scratch *scratch, const Choices *choices, long long key, size_t *size, const char *name) {
    const Choice *choice = find_choice(choices, key, name);
    if (!choice) return NULL;
    if (*size == UNKNOWN_LENGTH) *size = natural_size(choice);
    return allocate(scratch, size_max(*size, size_max(natural_size(choice), sizeof(uint64_t))), 1);
}

PyObject *from_attribute(const Choices *choices, long long key, const void *source, size_t size) {
    const Choice *choice = find_choice(choices, key, "attribute");
    if (!choice) return NULL;
    if (choice->shape == SHAPE_LIST) return from_c_array(choice->type, source, size / choice->type->size);
    if (choice->shape != SHAPE_TEXT) return from_c(choice->type, source);
    const char *end = memchr(source, 0, choice->length);
    return PyBytes_FromStringAndSize(source, end ? end - (const char *)source : choice->length);
}

/* No process has memory at the numbers that a caller is likely to mean as the value itself. */
static void *attribute_at(Scratch *scratch, PyObject *value, size_t size, const char *name) {
    void *pointer = convert_buffer(scratch, value, size, 0, name);
    if ((intptr_t)pointer >= 0x10000) return pointer;
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s: an integer is the address of the value here, and %R is no address. "
                     "Pass a buffer that holds the value, such as a ctypes integer of %zu bytes", name, value, size);
    return NULL;
}

void *to_attribute(Scratch *scratch, const Choices *choices, long long key, PyObject *value, size_t *size, int flags, const char *name) {
    const Choice *choice = find_choice(choices, key, name);
    *size = UNKNOWN_LENGTH;
    char *space = choice ? attribute_space(scratch, choices, key, size, name) : NULL;
    if (!space) return NULL;
    if ((flags & ALLOW_ADDRESS) && !is_handle(value)) return attribute_at(scratch, value, *size, name);
    if (choice->shape != SHAPE_TEXT) return store_value(scratch, choice->type, space, value, name) < 0 ? NULL : space;
    if (store_text(space, choice->length, 1, value, name) < 0) return NULL;
    if (!memchr(space, 0, choice->length))
        return PyErr_Format(PyExc_ValueError, "%s: has room for %u bytes, but the value needs one more for its NUL", name,
                            (unsigned)choice->length);
    *size = strlen(space);
    return space;
}

void *attribute_spaces(Scratch *scratch, const Choices *choices, const void *keys, const size_t *sizes, size_t count,
                       const char *name) {
    void **spaces = allocate(scratch, count, sizeof(void *));
    for (size_t i = 0; spaces && i < count; i++) {
        size_t size = sizes ? sizes[i] : UNKNOWN_LENGTH;
        if (sizes && size == UNKNOWN_LENGTH) return PyErr_NoMemory();
        if (!(spaces[i] = attribute_space(scratch, choices, key_at(choices, keys, i), &size, name))) return NULL;
    }
    return spaces;
}

PyObject *from_attributes(const Choices *choices, const void *keys, const size_t *sizes, void *const *sources, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = from_attribute(choices, key_at(choices, keys, i), sources[i], sizes ? sizes[i] : 0);
        if (item) PyList_SET_ITEM(list, i, item);
        else Py_CLEAR(list);
    }
    return list;
}

/* A number travels in the pointer itself. `needed` is the size that a companion option gives. */
static int store_option(Scratch *scratch, const Choice *choice, void **slot, PyObject *value, size_t needed, const char *name) {
    if (choice->shape == SHAPE_BUFFER) *slot = convert_buffer(scratch, value, needed, ALLOW_WRITE, name);
    else if (choice->shape == SHAPE_LIST && PyLong_Check(value)) *slot = to_address(value, name);
    else if (choice->shape == SHAPE_LIST) *slot = to_array(scratch, value, choice->type, needed, 0, name);
    else return store_value(scratch, choice->type, slot, value, name);
    return !*slot && PyErr_Occurred() ? -1 : 0;
}

static int store_options(Scratch *scratch, const Choices *choices, const void *keys, size_t count, PyObject *items,
                         void **slots, const char *name) {
    /* Sizes go first, so that each buffer and list is checked against the number that the library gets. */
    for (int sized = 0; sized <= 1; sized++) {
        for (size_t i = 0; i < count; i++) {
            const Choice *choice = find_choice(choices, key_at(choices, keys, i), name);
            if (!choice) return -1;
            if ((choice->size_key >= 0) != sized) continue;
            size_t needed = 0;
            for (size_t j = 0; sized && j < count; j++)
                if (key_at(choices, keys, j) == choice->size_key) needed = size_max(needed, (size_t)slots[j]);
            char item_name[100];
            PyOS_snprintf(item_name, sizeof item_name, "%s[%zu]", name, i);
            if (store_option(scratch, choice, &slots[i], PyTuple_GET_ITEM(items, i), needed, item_name) < 0) return -1;
        }
    }
    return 0;
}

void *to_option_values(Scratch *scratch, const Choices *choices, const void *keys, size_t count, PyObject *values,
                       const char *name) {
    if (count && !keys)
        return PyErr_Format(PyExc_ValueError, "%s: the options are given by address, so their values must be too", name);
    PyObject *items;
    void **slots = pointer_slots(scratch, values, count, &items, name);
    return slots && store_options(scratch, choices, keys, count, items, slots, name) == 0 ? slots : NULL;
}
