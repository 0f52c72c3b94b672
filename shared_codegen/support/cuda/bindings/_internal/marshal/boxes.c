/* The memory of handles, structs and views.
 *
 * Only a root that keeps other objects alive can be part of a cycle, and most never do. So the collector is told of a
 * root, and of its views, when it first keeps something.
 */
#include "internal.h"

/* Boxes are made and dropped on most calls, so a few are kept for reuse. */
#if defined(Py_GIL_DISABLED) || defined(Py_REF_DEBUG) || defined(__SANITIZE_ADDRESS__)
#define POOL_CAPACITY 0
#else
#define POOL_CAPACITY 32
#endif
enum { BARE_POOL, STRUCT_POOL, NO_POOL };
enum { POOLED_BYTES = 128 };
static struct {
    Box *boxes[POOL_CAPACITY + 1];
    unsigned size;
} pools[NO_POOL];

/* Stands for a box's class while it is allocated, as only a type of variable size can ask for more bytes. */
static PyTypeObject Unsized = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Unsized",
    .tp_basicsize = sizeof(Box),
    .tp_itemsize = 1,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = visit_box,
};

static inline Box *start_box(Box *box, Type *type, int pool) {
    box->type = type;
    box->data = (char *)&box->storage;
    box->root = box->next_view = NULL;
    box->link = NULL;
    box->kept = NULL;
    box->count = 1;
    box->pool = (uint8_t)pool;
    box->tracked = box->readonly = box->exposed = box->foreign = box->viewable = 0;
    return box;
}

Py_NO_INLINE static Box *allocate_box(PyTypeObject *cls, Type *type, size_t extra, int pool) {
    Box *box;
    if (cls->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        if ((box = (Box *)cls->tp_alloc(cls, 0))) start_box(box, type, NO_POOL)->tracked = 1;
        return box;
    }
    if (POOL_CAPACITY && pool == STRUCT_POOL) extra = POOLED_BYTES;
    if (!(box = PyObject_GC_NewVar(Box, &Unsized, (Py_ssize_t)extra))) return NULL;
    Py_SET_TYPE(box, cls);
    return start_box(box, type, pool);
}

ALWAYS_INLINE Box *reuse(PyTypeObject *cls, Type *type, int pool) {
    Box *box = pools[pool].boxes[--pools[pool].size];
    Py_SET_TYPE(box, cls);
    Py_SET_REFCNT(box, 1);
    return start_box(box, type, pool);
}

ALWAYS_INLINE Box *take_box(PyTypeObject *cls, Type *type, size_t extra) {
    int pool = !extra ? BARE_POOL : extra <= POOLED_BYTES ? STRUCT_POOL : NO_POOL;
    if (!USUALLY(POOL_CAPACITY && pool != NO_POOL && pools[pool].size && !(cls->tp_flags & Py_TPFLAGS_HEAPTYPE)))
        return allocate_box(cls, type, extra, pool);
    return reuse(cls, type, pool);
}

/* A box followed by `extra` bytes, which the caller fills. */
Box *new_box(PyTypeObject *cls, Type *type, size_t extra) { return take_box(cls, type, extra); }

Box *new_struct(Type *type) {
    Box *box = take_box(type->cls, type, space_for(type));
    if (!box) return NULL;
    uintptr_t mask = type->alignment - 1;
    box->data = (char *)(((uintptr_t)(box + 1) + mask) & ~mask);
    if (type->canonical->initial) memcpy(box->data, type->canonical->initial, type->size);
    else if (POOL_CAPACITY && box->pool == STRUCT_POOL && space_for(type) <= 64) memset(box + 1, 0, 64); /* Inlined. */
    else memset(box->data, 0, type->size);
    return box;
}

static void track(Box *box) {
    if (!box->tracked) PyObject_GC_Track(box);
    box->tracked = 1;
    box->link = NULL;
}

void track_root(Box *root) {
    for (Box *view = root->next_view; view; view = view->next_view) track(view);
    root->next_view = NULL;
    track(root);
}

ALWAYS_INLINE void attach(Box *view, Box *parent, char *data) {
    Box *root = view->root = root_of(parent);
    view->data = data;
    view->readonly = parent->readonly;
#if POOL_CAPACITY && PY_VERSION_HEX < 0x030E0000
    /* Py_INCREF may write only half of the count, which stalls the Py_DECREF that soon reads all of it. */
    Py_SET_REFCNT(root, Py_REFCNT(root) + 1);
#else
    Py_INCREF(root);
#endif
#ifndef Py_GIL_DISABLED /* The list would need a lock. */
    if (USUALLY(!root->tracked && !view->tracked)) {
        if ((view->next_view = root->next_view)) view->next_view->link = &view->next_view;
        *(view->link = &root->next_view) = view;
        return;
    }
#endif
    track(view);
}

/* Gives memory to a box that has none. */
void place_view(PyObject *self, PyObject *parent, char *data, size_t count) {
    Box *view = (Box *)self;
    attach(view, (Box *)parent, data);
    view->stride = view->type->size;
    view->count = count;
}

Py_NO_INLINE PyObject *view_structs(PyTypeObject *cls, Type *type, PyObject *parent, char *data, size_t count) {
    PyObject *view = (PyObject *)new_box(cls, type, 0);
    if (view) place_view(view, parent, data, count);
    return view;
}

PyObject *new_view(Box *parent, Type *type, char *data) {
    if (!USUALLY(POOL_CAPACITY && pools[BARE_POOL].size && !root_of(parent)->tracked))
        return view_structs(type->cls, type, (PyObject *)parent, data, 1);
    Box *view = reuse(type->cls, type, BARE_POOL);
    attach(view, parent, data);
    return (PyObject *)view;
}

/* A box needs no `tp_clear`: every cycle passes through a dictionary, or through an object of the program's. */
int visit_box(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Box *)self)->root);
    Py_VISIT(((Box *)self)->kept);
    return 0;
}

Py_NO_INLINE static void free_any_box(PyObject *self) {
    Box *box = (Box *)self;
    if (box->tracked) PyObject_GC_UnTrack(self);
    if (box->viewable && viewed_memory.kept && !box->foreign) forget_views(box);
    PyObject *root = (PyObject *)box->root, *kept = box->kept;
    if (USUALLY(POOL_CAPACITY && box->pool != NO_POOL && pools[box->pool].size != POOL_CAPACITY))
        pools[box->pool].boxes[pools[box->pool].size++] = box;
    else
        PyObject_GC_Del(self);
    Py_XDECREF(kept);
    Py_XDECREF(root);
}

/* The collector does not know the usual box, so it keeps nothing. */
void free_box(PyObject *self) {
    Box *box = (Box *)self, *root = box->root;
    if (box->link && (*box->link = box->next_view)) box->next_view->link = box->link;
    if (!USUALLY(POOL_CAPACITY && !((box->pool & NO_POOL) | box->tracked | box->viewable) && pools[box->pool].size != POOL_CAPACITY)) {
        free_any_box(self);
        return;
    }
    pools[box->pool].boxes[pools[box->pool].size++] = box;
    Py_XDECREF((PyObject *)root);
}

/* A root with no class of its own, which Python reaches only through views. */
typedef struct {
    Box box;
    void *allocation;
    PyObject *owner; /* of memory that is not our own */
} Block;

static int visit_block(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Block *)self)->owner);
    return visit_box(self, visit, arg);
}

static void free_block(PyObject *self) {
    void *allocation = ((Block *)self)->allocation;
    PyObject *owner = ((Block *)self)->owner;
    free_box(self);
    PyMem_Free(allocation);
    Py_XDECREF(owner);
}

PyTypeObject BlockType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.Block",
    .tp_basicsize = sizeof(Block),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = visit_block,
    .tp_dealloc = free_block,
};

static Block *start_block(Type *type, size_t count, PyObject *owner) {
    Block *block = (Block *)new_box(&BlockType, type, sizeof(Block) - sizeof(Box));
    if (!block) return NULL;
    block->box.count = count;
    block->allocation = NULL;
    block->owner = Py_XNewRef(owner);
    return block;
}

/* `count` new items. */
PyObject *new_block(Type *type, size_t count) {
    uintptr_t mask = type->alignment > 8 ? type->alignment - 1 : 0;
    Block *block = start_block(type, count, NULL);
    if (!block) return NULL;
    if (!(block->allocation = PyMem_Calloc(size_add(size_multiply(count, type->size), mask), 1))) {
        Py_DECREF(block);
        return PyErr_Format(PyExc_MemoryError, "no memory for %zu items of %u bytes", count, (unsigned)type->size);
    }
    char *data = block->box.data = (char *)(((uintptr_t)block->allocation + mask) & ~mask);
    for (size_t i = 0; type->canonical->initial && i < count; i++) memcpy(data + i * type->size, type->canonical->initial, type->size);
    return (PyObject *)block;
}

/* A root for views of memory that `owner` keeps in place, or that is `foreign`. */
PyObject *borrow_block(PyObject *owner, int readonly, int foreign) {
    Box *root = (Box *)start_block(NULL, 0, owner);
    if (!root) return NULL;
    root->readonly = (uint8_t)readonly;
    root->foreign = root->viewable = (uint8_t)foreign;
    root->exposed = 1;
    track(root);
    return (PyObject *)root;
}

int prepare_boxes(void) {
    return PyType_Ready(&Unsized) < 0 || PyType_Ready(&BlockType) < 0 ? -1 : PyType_Ready(&KeptType);
}

/* `__new__` does the work. This lets a subclass pass its arguments on to `super().__init__`. */
int accept_any_arguments(PyObject *self, PyObject *args, PyObject *kwargs) { return 0; }

PyObject *get_pointer(PyObject *self, PyObject *unused) {
    Box *root = root_of((Box *)self);
    root->exposed = root->viewable = 1;
    return PyLong_FromVoidPtr(((Box *)self)->data);
}

/* Makes the usual instances with no argument tuple, and leaves the rest to `__new__`. */
PyObject *call_class(PyObject *cls, PyObject *const *args, size_t count, PyObject *keywords) {
    Type *type = ((Class *)cls)->type;
    Py_ssize_t given = PyVectorcall_NARGS(count);
    uint64_t number = 0;
    if (USUALLY(!keywords)) {
        if (type->kind == KIND_STRUCT && !given) return (PyObject *)new_struct(type);
        if (type->kind == KIND_HANDLE &&
            (!given || (given == 1 && read_small_integer(args[0], &number) && number <= type->maximum)))
            return new_handle(type, number);
    }
    PyObject *positional = PyTuple_New(given), *named = keywords ? PyDict_New() : NULL, *made = NULL;
    int ready = positional && (named || !keywords);
    for (Py_ssize_t i = 0; ready && i < given; i++) PyTuple_SET_ITEM(positional, i, Py_NewRef(args[i]));
    for (Py_ssize_t i = 0; ready && keywords && i < PyTuple_GET_SIZE(keywords); i++)
        ready = PyDict_SetItem(named, PyTuple_GET_ITEM(keywords, i), args[given + i]) == 0;
    if (ready) made = type->cls->tp_new(type->cls, positional, named);
    if (made && type->cls->tp_init(made, positional, named) < 0) Py_CLEAR(made);
    Py_XDECREF(positional);
    Py_XDECREF(named);
    return made;
}
