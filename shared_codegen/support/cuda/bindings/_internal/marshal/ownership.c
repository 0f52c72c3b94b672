/* Keeps alive what a struct's pointers point at, and checks that it is large enough.
 *
 * The box that owns a struct's memory maps the address of each pointer to a `Kept`. An entry counts
 * only while the pointer still holds the value we stored: a union or the library may overwrite it.
 *
 * Memory that a struct only views, through `_ptr=`, may outlive the view. So the entries of all such views are in
 * `viewed_memory`, until the pointer is set again or a struct of ours that owns the memory is freed.
 */
#include "internal.h"

static void free_kept(PyObject *self) {
    Py_XDECREF(((Kept *)self)->owner);
    PyObject_Free(self);
}

PyTypeObject KeptType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Kept",
    .tp_basicsize = sizeof(Kept),
    .tp_dealloc = free_kept,
};

/* A box with no class of its own, for the elements of a list. */
PyTypeObject BlockType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Block",
    .tp_basicsize = sizeof(Box),
    .tp_dealloc = free_box,
};

Box viewed_memory = {PyObject_HEAD_INIT(&BlockType)};

Box *new_block(size_t count, size_t size) {
    size_t bytes = size_multiply(count, size);
    Box *block = new_box(&BlockType, NULL, bytes);
    if (block) memset(block->data = (char *)(block + 1), 0, bytes);
    return block;
}

/* The entry for a slot, as a new reference. The caller holds the root's lock. */
static Kept *look_up(Box *root, const char *slot) {
    if (!root->kept) return NULL;
    PyObject *key = PyLong_FromVoidPtr((void *)slot);
    Kept *kept = key ? (Kept *)PyDict_GetItem(root->kept, key) : NULL;
    if (!key) PyErr_Clear();
    Py_XDECREF(key);
    return (Kept *)Py_XNewRef((PyObject *)kept);
}

static Kept *look_up_current(Box *root, const char *slot) {
    Kept *kept = look_up(root, slot);
    if (kept && kept->pointer != read_pointer(slot)) Py_CLEAR(kept);
    /* A view may have set it. `viewed_memory` itself is not viewable. */
    return kept || !root->viewable || !viewed_memory.kept ? kept : find_kept(&viewed_memory, slot, NULL);
}

/* The entry for a slot, if it still counts. `pointer` may be null, or gets what the slot held at the same moment. */
Kept *find_kept(Box *root, const char *slot, void **pointer) {
    Kept *kept;
    root = keeper_of(root);
    LOCK(root)
    kept = look_up_current(root, slot);
    if (pointer) *pointer = read_pointer(slot);
    UNLOCK()
    return kept;
}

/* Makes `kept` (or nothing) a slot's entry. The caller holds the root's lock, and drops `*previous` only once the
 * struct is whole again, as releasing a buffer can run Python code. */
static int swap_entry(Box *root, char *slot, Kept *kept, Kept **previous) {
    *previous = look_up(root, slot);
    if (!kept && !*previous) return 0;
    if (!root->kept && !(root->kept = PyDict_New())) return -1;
    PyObject *key = PyLong_FromVoidPtr(slot);
    int outcome = !key ? -1 : kept ? PyDict_SetItem(root->kept, key, (PyObject *)kept) : PyDict_DelItem(root->kept, key);
    Py_XDECREF(key);
    return outcome;
}

/* Stores `pointer` in a slot, and makes `kept` (or nothing) its entry. */
static int replace(Box *root, char *slot, void *pointer, Kept *kept) {
    Kept *previous;
    int outcome;
    root = keeper_of(root);
    LOCK(root)
    if ((outcome = swap_entry(root, slot, kept, &previous)) == 0) write_pointer(slot, pointer);
    UNLOCK()
    Py_XDECREF((PyObject *)previous);
    return outcome;
}

/* Drops what views stored in a struct that is being freed. */
void forget_views(Box *root) {
    for (size_t offset = 0; offset + sizeof(void *) <= root->type->size; offset += sizeof(void *)) {
        Kept *previous;
        LOCK(&viewed_memory)
        if (swap_entry(&viewed_memory, root->data + offset, NULL, &previous) < 0) PyErr_WriteUnraisable(NULL);
        UNLOCK()
        Py_XDECREF((PyObject *)previous);
    }
}

int keep_pointer(Box *root, char *slot, Kept description) {
    if (!description.owner || !description.pointer) {
        /* `s.member = s.member` gives the address of what is already kept, which stays alive but is not checked. */
        Kept *same = description.pointer == read_pointer(slot) ? find_kept(root, slot, NULL) : NULL;
        if (!same) return replace(root, slot, description.pointer, NULL);
        if (!Py_IS_TYPE(same->owner, &BlockType)) description.owner = same->owner;
        int outcome = description.owner ? keep_pointer(root, slot, description) : 0;
        Py_DECREF(same);
        return outcome;
    }
    Kept *kept = PyObject_New(Kept, &KeptType);
    if (!kept) return -1;
    kept->pointer = description.pointer;
    kept->length = description.length;
    kept->member = description.member;
    kept->owner_size = description.owner_size;
    kept->owner = Py_NewRef(description.owner);
    int outcome = replace(root, slot, kept->pointer, kept);
    Py_DECREF(kept);
    return outcome;
}

/* Copies bytes together with the entries of the pointers among them. */
int copy_struct(Box *target_root, char *target, Box *source_root, const char *source, size_t size) {
    Kept **entries = NULL; /* the source's, then those that they replace */
    size_t slots;
    int outcome = 0, is_exposed = source_root->exposed;
    target_root = keeper_of(target_root);
    source_root = keeper_of(source_root);
    LOCK_BOTH(target_root, source_root)
    target_root->exposed |= is_exposed;
    slots = source_root->kept || target_root->kept || (source_root->viewable && viewed_memory.kept) ? size / sizeof(void *) : 0;
    if (slots && !(entries = PyMem_Calloc(2 * slots, sizeof(Kept *)))) {
        PyErr_NoMemory();
        outcome = -1, slots = 0;
    }
    /* Two members of a union may overlap, so every entry is found before a byte moves. */
    for (size_t i = 0; i < slots; i++) entries[i] = look_up_current(source_root, source + i * sizeof(void *));
    if (outcome == 0) memmove(target, source, size);
    for (size_t i = 0; i < slots; i++) {
        char *slot = target + i * sizeof(void *);
        if (outcome == 0) outcome = swap_entry(target_root, slot, entries[i], &entries[slots + i]);
        if (outcome < 0 && entries[i]) write_pointer(slot, NULL);
    }
    UNLOCK_BOTH()
    for (size_t i = 0; i < 2 * slots; i++) Py_XDECREF((PyObject *)entries[i]);
    PyMem_Free(entries);
    return outcome;
}

static int member_too_short(const Member *member, size_t length, size_t needed, const char *name) {
    char path[200];
    PyOS_snprintf(path, sizeof path, "%s.%s", name, member->name);
    return too_short(length, needed, member->shape == SHAPE_LIST ? "items" : "bytes", path);
}

static int check_range(Box *root, char *start, size_t size, const char *name);

static int check_entry(Kept *kept, char *slot, char *start, char *end, const char *name) {
    if (slot < start || slot >= end || read_pointer(slot) != kept->pointer) return 0;
    char *owner = slot - kept->member->offset;
    if (kept->owner_size && kept->member->needed && owner >= start && owner + kept->owner_size <= end) {
        size_t needed = kept->member->needed(owner);
        if (needed > kept->length) return member_too_short(kept->member, kept->length, needed, name);
    }
    if (!Py_IS_TYPE(kept->owner, &BlockType) || !((Box *)kept->owner)->kept) return 0;
    if (Py_EnterRecursiveCall(" while checking a chain of structs")) return -1;
    int outcome = check_range((Box *)kept->owner, kept->pointer, kept->length * kept->member->type->size, name);
    Py_LeaveRecursiveCall();
    return outcome;
}

static int check_range(Box *root, char *start, size_t size, const char *name) {
    int outcome = 0;
    Py_ssize_t position = 0;
    PyObject *key, *kept;
    LOCK(root)
    while (outcome == 0 && root->kept && PyDict_Next(root->kept, &position, &key, &kept)) {
        Py_INCREF(kept);
        outcome = check_entry((Kept *)kept, PyLong_AsVoidPtr(key), start, start + size, name);
        Py_DECREF(kept);
    }
    UNLOCK()
    for (size_t offset = 0; outcome == 0 && root->viewable && viewed_memory.kept && offset < size; offset += sizeof(void *)) {
        Kept *viewed = find_kept(&viewed_memory, start + offset, NULL);
        if (viewed) outcome = check_entry(viewed, start + offset, start, start + size, name);
        Py_XDECREF((PyObject *)viewed);
    }
    return outcome;
}

/* Refuses a struct whose counts reach past the lists and buffers that it holds. */
int check_struct(Box *box, const char *name) {
    Type *type = box->type->canonical;
    for (size_t i = 0; (type->flags & TYPE_HAS_LISTS) && i < type->count; i++) {
        const Member *member = &type->members[i];
        if (member->shape != SHAPE_LIST || (member->flags & ALLOW_NULL) || read_pointer(box->data + member->offset)) continue;
        if (member->needed(box->data)) return member_too_short(member, 0, member->needed(box->data), name);
    }
    for (const Member *reach = type->reaches; reach && reach->name; reach++) {
        Kept *kept = find_kept(root_of(box), box->data + reach->offset, NULL);
        size_t length = kept ? kept->length : UNKNOWN_LENGTH;
        Py_XDECREF((PyObject *)kept);
        /* Working out the size may take a call into the library, so an address is spared that. */
        size_t needed = length == UNKNOWN_LENGTH ? 0 : reach->needed(box->data);
        if (needed > length) return member_too_short(reach, length, needed, name);
    }
    return check_range(root_of(box), box->data, type->size, name);
}
