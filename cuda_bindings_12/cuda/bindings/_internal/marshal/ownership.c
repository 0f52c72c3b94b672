/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/ownership.c. Do not edit: run `nox -s regen`. */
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
    PyObject_GC_UnTrack(self);
    Py_DECREF(((Kept *)self)->owner);
    PyObject_GC_Del(self);
}

static int visit_kept(PyObject *self, visitproc visit, void *arg) { return visit(((Kept *)self)->owner, arg); }

PyTypeObject KeptType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Kept",
    .tp_basicsize = sizeof(Kept),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = visit_kept,
    .tp_dealloc = free_kept,
};

/* Nothing refers to it, so the collector must not be told of it. */
Box viewed_memory = {PyObject_HEAD_INIT(&BlockType).tracked = 1};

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
    if (!root->tracked) track_root(root);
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
    for (size_t offset = 0; root->count && offset + sizeof(void *) <= root->count * root->type->size; offset += sizeof(void *)) {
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
    Kept *kept = PyObject_GC_New(Kept, &KeptType);
    if (!kept) return -1;
    kept->pointer = description.pointer;
    kept->length = description.length;
    kept->member = description.member;
    kept->owner_size = description.owner_size;
    kept->owner = Py_NewRef(description.owner);
    PyObject_GC_Track(kept);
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
    return too_short(length, needed, member->shape <= SHAPE_LIST ? "items" : "bytes", path);
}

/* Refuses structs in which a count is larger than the array that it describes. */
static int check_arrays(const Type *type, const char *first, size_t count, const char *name) {
    for (size_t i = 0; (type->flags & TYPE_HAS_COUNTS) && i < count * type->count; i++) {
        const Member *member = &type->members[i % type->count];
        const char *owner = first + i / type->count * type->size;
        if (member->shape >= SHAPE_LIST) continue;
        size_t needed = member->needed ? member->needed(owner) : 0;
        if (needed > member->length) return member_too_short(member, member->length, needed, name);
        if (check_arrays(member->type->canonical, owner + member->offset, size_max(member->length, 1), name) < 0) return -1;
    }
    return 0;
}

/* Records can be made to point at each other in a ring, but no library follows pointers this far. */
enum { DEEPEST_CHECK = 8 };

static int check_range(Box *root, char *start, size_t size, const char *name, int depth);

static int check_entry(Kept *kept, char *slot, char *start, char *end, const char *name, int depth) {
    if (slot < start || slot >= end || read_pointer(slot) != kept->pointer) return 0;
    char *owner = slot - kept->member->offset;
    if (kept->owner_size && kept->member->needed && owner >= start && owner + kept->owner_size <= end) {
        size_t needed = kept->member->needed(owner);
        if (needed > kept->length) return member_too_short(kept->member, kept->length, needed, name);
    }
    Box *items = items_of(kept);
    if (!items || depth == DEEPEST_CHECK) return 0;
    if (!root_of(items)->kept && !root_of(items)->viewable && !(items->type->flags & TYPE_HAS_COUNTS)) return 0;
    char path[200];
    PyOS_snprintf(path, sizeof path, "%s.%s", name, kept->member->name);
    if (check_arrays(items->type->canonical, items->data, items->count, path) < 0) return -1;
    return check_range(root_of(items), items->data, items->count * items->type->size, path, depth + 1);
}

static int check_range(Box *root, char *start, size_t size, const char *name, int depth) {
    int outcome = 0;
    Py_ssize_t position = 0;
    PyObject *key, *kept;
    LOCK(root)
    while (outcome == 0 && root->kept && PyDict_Next(root->kept, &position, &key, &kept)) {
        Py_INCREF(kept);
        outcome = check_entry((Kept *)kept, PyLong_AsVoidPtr(key), start, start + size, name, depth);
        Py_DECREF(kept);
    }
    UNLOCK()
    for (size_t offset = 0; outcome == 0 && root->viewable && viewed_memory.kept && offset < size; offset += sizeof(void *)) {
        Kept *viewed = find_kept(&viewed_memory, start + offset, NULL);
        if (viewed) outcome = check_entry(viewed, start + offset, start, start + size, name, depth);
        Py_XDECREF((PyObject *)viewed);
    }
    return outcome;
}

/* The lists that must not be null, and the pointers in nested structs that this one sizes. */
static int check_outermost(Box *root, const Type *type, char *data, const char *name) {
    for (size_t i = 0; (type->flags & TYPE_HAS_LISTS) && i < type->count; i++) {
        const Member *member = &type->members[i];
        if (member->shape != SHAPE_LIST || (member->flags & ALLOW_NULL) || read_pointer(data + member->offset)) continue;
        if (member->needed(data)) return member_too_short(member, 0, member->needed(data), name);
    }
    for (const Member *reach = type->reaches; reach && reach->name; reach++) {
        Kept *kept = find_kept(root, data + reach->offset, NULL);
        size_t length = kept ? kept->length : UNKNOWN_LENGTH;
        Py_XDECREF((PyObject *)kept);
        /* Working out the size may take a call into the library, so an address is spared that. */
        size_t needed = length == UNKNOWN_LENGTH ? 0 : reach->needed(data);
        if (needed > length) return member_too_short(reach, length, needed, name);
    }
    return 0;
}

/* Refuses structs whose counts reach past their arrays, lists and buffers. Those in a bare buffer have no root. */
int check_structs(Box *root, Type *type, char *first, size_t count, const char *name) {
    type = type->canonical;
    for (size_t i = 0; root && i < count; i++)
        if (check_outermost(root, type, first + i * type->size, name) < 0) return -1;
    if (check_arrays(type, first, count, name) < 0) return -1;
    return root ? check_range(root, first, count * type->size, name, 0) : 0;
}
