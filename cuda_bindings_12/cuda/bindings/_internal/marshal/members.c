/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/members.c. Do not edit: run `nox -s regen`. */
/* Reading and setting the members of a struct. A set that fails changes nothing. */
#include "internal.h"

/* A list of copies, each of which keeps alive what the original points at. */
static PyObject *read_elements(Box *root, Type *type, const char *source, size_t count) {
    PyObject *list = from_c_array(type, source, count);
    if (!list || !root || type->kind != KIND_STRUCT) return list;
    for (size_t i = 0; i < count; i++) {
        Box *copy = (Box *)PyList_GET_ITEM(list, i);
        copy->exposed = 0;
        if (copy_struct(copy, copy->data, root, source + i * type->size, type->size) < 0) {
            Py_DECREF(list);
            return NULL;
        }
    }
    return list;
}

/* A list that the library has yet to store. A longer one is taken for the bytes of another member of a union. */
static PyObject *read_null_handles(Type *type, size_t count) {
    enum { MOST_ITEMS = 1024 };
    static const uint64_t nulls[MOST_ITEMS];
    return from_c_array(type, nulls, count <= MOST_ITEMS ? count : 0);
}

static PyObject *read_list(Box *box, const Member *member) {
    Box *root = root_of(box);
    void *pointer;
    Kept *kept = find_kept(root, box->data + member->offset, &pointer);
    PyObject *list;
    if (kept && kept->member == member && items_of(kept))
        list = read_elements(root_of(items_of(kept)), member->type, kept->pointer, kept->length);
    else if (pointer && root->exposed && !kept)
        list = read_elements(NULL, member->type, pointer, member->needed(box->data));
    else if (!pointer && (member->flags & ALLOW_WRITE))
        list = read_null_handles(member->type, member->needed(box->data));
    else /* Null, or the bytes of another member of a union. */
        list = PyList_New(0);
    Py_XDECREF((PyObject *)kept);
    return list;
}

/* Where a pointer leads, and how many of its items are in use. The result keeps them alive. */
PyObject *follow_member(PyObject *self, const Member *member, char **first, size_t *count) {
    Box *box = (Box *)self;
    Kept *kept = find_kept(root_of(box), box->data + member->offset, (void **)first);
    *count = member->needed ? member->needed(box->data) : 0;
    if (!kept) return Py_NewRef(self);
    if (kept->length < *count) *count = kept->length;
    PyObject *keeper = items_of(kept) ? Py_NewRef(kept->owner) : borrow_block(kept->owner, 0, 0);
    Py_DECREF(kept);
    return keeper;
}

PyObject *get_member(PyObject *self, void *closure) {
    const Member *member = closure;
    Box *box = (Box *)self;
    Type *type = member->type;
    char *slot = box->data + member->offset, *end;
    switch (member->shape) {
    case SHAPE_VALUE:
        return type->cls && type->kind != KIND_ENUM ? new_view(box, type, slot) : from_c(type, slot);
    case SHAPE_ARRAY:
        return read_elements(root_of(box), type, slot, member->length);
    case SHAPE_TEXT:
        end = memchr(slot, 0, member->length);
        return PyBytes_FromStringAndSize(slot, end ? end - slot : member->length);
    case SHAPE_BYTES:
        return PyBytes_FromStringAndSize(slot, member->length);
    case SHAPE_LIST:
        if (!(member->flags & ALLOW_ADDRESS)) return read_list(box, member);
        /* fall through */
    default:
        return PyLong_FromVoidPtr(read_pointer(slot));
    }
}

/* Fills a `char` array, with zeros after a shorter value. As in C, a value that fills it has no NUL. */
int store_text(char *target, size_t capacity, int is_text, PyObject *value, const char *name) {
    Py_buffer view = {0};
    if (PyUnicode_Check(value) && is_text) {
        if (!(view.buf = (void *)PyUnicode_AsUTF8AndSize(value, &view.len))) return -1;
    } else if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) {
        PyErr_Clear();
        return wrong_type(value, is_text ? "bytes or str" : "bytes", name);
    }
    size_t length = (size_t)view.len;
    if (length <= capacity) {
        memmove(target, view.buf, length);
        memset(target + length, 0, capacity - length);
    } else {
        PyErr_Format(PyExc_ValueError, "%s: has room for %zu bytes, but the value needs %zu", name, capacity, length);
    }
    PyBuffer_Release(&view);
    return length <= capacity ? 0 : -1;
}

/* Sets a pointer from an address, a buffer or kernel parameters, and keeps what it points at. */
static int store_pointer(Box *root, char *slot, PyObject *value, const Member *member, size_t owner_size, const char *name) {
    Scratch scratch;
    Kept kept = {.length = UNKNOWN_LENGTH, .member = member, .owner_size = owner_size};
    int outcome;
    open_scratch(&scratch, 1);
    if (member->shape == SHAPE_KERNEL_PARAMETERS) {
        kept.pointer = convert_kernel_parameters(&scratch, value, name);
        outcome = !kept.pointer && PyErr_Occurred() ? -1 : 0;
    } else {
        outcome = read_buffer(&scratch, value, member->flags & (ALLOW_WRITE | REFUSE_BYTES), name, &kept.pointer, &kept.length);
        if (member->shape == SHAPE_LIST && kept.length != UNKNOWN_LENGTH) kept.length /= member->type->size;
    }
    /* The counts in a record that is pointed at are checked too. */
    kept.owner = is_record(value) ? value : scratch.held;
    if (outcome == 0) outcome = keep_pointer(root, slot, kept);
    close_scratch(&scratch);
    return outcome;
}

int store_struct(PyObject *parent, char *target, Type *type, PyObject *value, const char *name) {
    if (require_one(value, type, name) < 0) return -1;
    return copy_struct(root_of((Box *)parent), target, root_of((Box *)value), box_data(value), type->size);
}

static int store_element(Box *root, char *slot, PyObject *value, const Member *member, const char *name) {
    Type *type = member->type;
    if (type->kind == KIND_ADDRESS) return store_pointer(root, slot, value, member, 0, name);
    if (type->kind == KIND_STRUCT) return store_struct((PyObject *)root, slot, type, value, name);
    return store_value(NULL, type, slot, value, name);
}

/* The caller's own record or block, or else a copy of the items in memory of its own. */
static Box *convert_elements(PyObject *value, const Member *member, const char *name) {
    Type *type = member->type;
    if (Py_IS_TYPE(value, &BlockType) && ((Box *)value)->type == type) return (Box *)Py_NewRef(value);
    int is_item = type->cls && is_instance(value, type);
    if (is_item && is_record(value)) return refuse_scattered((Box *)value, name) < 0 ? NULL : (Box *)Py_NewRef(value);
    PyObject *items = is_item ? PyTuple_Pack(1, value) : snapshot(value, name);
    if (!items) return NULL;
    Box *block = (Box *)new_block(type, (size_t)PyTuple_GET_SIZE(items));
    for (size_t i = 0; block && i < block->count; i++)
        if (store_element(block, block->data + i * type->size, PyTuple_GET_ITEM(items, i), member, name) < 0) Py_CLEAR(block);
    Py_DECREF(items);
    return block;
}

static int store_count(Box *box, const Member *member, size_t count, const char *name) {
    if (!member->counter) return 0;
    PyObject *number = PyLong_FromSize_t(count);
    int outcome = number ? store_member((PyObject *)box, &box->type->canonical->members[member->counter - 1], number, name) : -1;
    Py_XDECREF(number);
    return outcome;
}

static int store_elements(Box *box, char *slot, PyObject *value, const Member *member, const char *name) {
    Box *items = convert_elements(value, member, name);
    if (!items) return -1;
    size_t count = items->count;
    int outcome = -1;
    if (member->shape == SHAPE_LIST) {
        Kept kept = {.pointer = count ? items->data : NULL, .length = count, .member = member,
                     .owner_size = box->type->size, .owner = (PyObject *)items};
        if (store_count(box, member, count, name) == 0) outcome = keep_pointer(root_of(box), slot, kept);
    } else if (count > member->length || (count < member->length && !member->counter)) {
        PyErr_Format(PyExc_ValueError, "%s: takes %s%u items, not %zu", name, member->counter ? "at most " : "", (unsigned)member->length, count);
    } else if (store_count(box, member, count, name) == 0) {
        outcome = copy_struct(root_of(box), slot, root_of(items), items->data, count * member->type->size);
    }
    Py_DECREF(items);
    return outcome;
}

int store_member(PyObject *self, const Member *member, PyObject *value, const char *name) {
    Box *box = (Box *)self;
    char *slot = box->data + member->offset;
    int has_terminator = (member->flags & NEEDS_TERMINATOR) != 0;
    switch (member->shape) {
    case SHAPE_VALUE:
        return store_element(root_of(box), slot, value, member, name);
    case SHAPE_TEXT:
    case SHAPE_BYTES:
        if (store_text(slot, member->length - has_terminator, member->shape == SHAPE_TEXT, value, name) < 0) return -1;
        if (has_terminator) slot[member->length - 1] = 0;
        return 0;
    case SHAPE_LIST:
        if ((member->flags & ALLOW_ADDRESS) && !PyList_Check(value) && !PyTuple_Check(value) &&
            !(member->type->kind == KIND_STRUCT && is_struct(value)))
            break;
        /* fall through */
    case SHAPE_ARRAY:
        return store_elements(box, slot, value, member, name);
    }
    return store_pointer(root_of(box), slot, value, member, box->type->size, name);
}

int set_member(PyObject *self, PyObject *value, void *closure) {
    const Member *member = closure;
    if (value) return store_member(self, member, value, member->name);
    PyErr_Format(PyExc_AttributeError, "%s: a struct member cannot be deleted", member->name);
    return -1;
}
