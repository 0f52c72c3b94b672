/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/boxes.c. Do not edit: run `nox -s regen`. */
/* The memory of handles, structs and views. */
#include "internal.h"

/* Handles and views are made and dropped on most calls, so a few are kept for reuse. */
#if defined(Py_GIL_DISABLED) || defined(Py_REF_DEBUG) || defined(__SANITIZE_ADDRESS__)
#define POOL_CAPACITY 0
#else
#define POOL_CAPACITY 32
#endif
static Box *pool[POOL_CAPACITY + 1];
static unsigned pool_size;

static inline Box *start_box(Box *box, Type *type, int is_pooled) {
    box->type = type;
    box->data = (char *)&box->storage;
    box->root = NULL;
    box->kept = NULL;
    box->exposed = box->foreign = box->viewable = 0;
    box->pooled = (uint8_t)is_pooled;
    return box;
}

Py_NO_INLINE static Box *allocate_box(PyTypeObject *cls, Type *type, size_t extra) {
    int is_subclass = (cls->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0;
    PyObject *box = is_subclass ? cls->tp_alloc(cls, 0) : PyObject_Init(PyObject_Malloc(size_add(sizeof(Box), extra)), cls);
    return box ? start_box((Box *)box, type, !is_subclass && !extra) : NULL;
}

ALWAYS_INLINE Box *reuse_or_allocate(PyTypeObject *cls, Type *type, size_t extra) {
    if (!USUALLY(POOL_CAPACITY && pool_size && !extra && !(cls->tp_flags & Py_TPFLAGS_HEAPTYPE)))
        return allocate_box(cls, type, extra);
    Box *box = pool[--pool_size];
    Py_SET_TYPE(box, cls);
    Py_SET_REFCNT(box, 1);
    return start_box(box, type, 1);
}

/* A box followed by `extra` bytes, which the caller fills. */
Box *new_box(PyTypeObject *cls, Type *type, size_t extra) { return reuse_or_allocate(cls, type, extra); }

PyObject *new_view(Box *parent, Type *type, char *data) {
    Box *view = reuse_or_allocate(type->cls, type, 0), *root = root_of(parent);
    if (!view) return NULL;
    view->data = data;
    view->root = root;
#if POOL_CAPACITY && PY_VERSION_HEX < 0x030E0000
    /* Py_INCREF may write only half of the count, which stalls the Py_DECREF that soon reads all of it. */
    Py_SET_REFCNT(root, Py_REFCNT(root) + 1);
#else
    Py_INCREF(root);
#endif
    return (PyObject *)view;
}

void free_box(PyObject *self) {
    Box *box = (Box *)self;
    if (!USUALLY(!box->viewable) && viewed_memory.kept && !box->foreign) forget_views(box);
    PyObject *root = (PyObject *)box->root, *kept = box->kept;
    if (USUALLY(POOL_CAPACITY && box->pooled && pool_size != POOL_CAPACITY))
        pool[pool_size++] = box;
    else
        Py_TYPE(self)->tp_free(self);
    Py_XDECREF(kept);
    Py_XDECREF(root);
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
        if (type->kind == KIND_STRUCT && !given) return (PyObject *)new_struct(type->cls, type);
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
    Py_XDECREF(positional);
    Py_XDECREF(named);
    return made;
}
