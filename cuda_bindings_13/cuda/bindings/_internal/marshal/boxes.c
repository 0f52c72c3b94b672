/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/boxes.c. Do not edit: run `nox -s regen`. */
/* The memory of handles, structs and views. */
#include "internal.h"

/* Handles and views are made and dropped on most calls, so a few are kept for reuse. */
#if defined(Py_GIL_DISABLED) || defined(__SANITIZE_ADDRESS__)
#define POOL_CAPACITY 0
#else
#define POOL_CAPACITY 32
#endif
static Box *pool[POOL_CAPACITY + 1];
static unsigned pool_size;

/* A box followed by `extra` bytes, which the caller fills. */
Box *new_box(PyTypeObject *cls, Type *type, size_t extra) {
    Box *box;
    if (cls->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        if (!(box = (Box *)cls->tp_alloc(cls, 0))) return NULL;
    } else {
        box = !extra && pool_size ? pool[--pool_size] : PyObject_Malloc(size_add(sizeof(Box), extra));
        if (!box) return (Box *)PyErr_NoMemory();
        PyObject_Init((PyObject *)box, cls);
        box->root = NULL;
        box->kept = NULL;
        box->exposed = box->foreign = 0;
        box->pooled = !extra;
    }
    box->type = type;
    box->data = (char *)&box->storage;
    return box;
}

PyObject *new_view(Box *parent, Type *type, char *data) {
    Box *view = new_box(type->cls, type, 0);
    if (!view) return NULL;
    view->data = data;
    view->root = (Box *)Py_NewRef((PyObject *)root_of(parent));
    return (PyObject *)view;
}

void free_box(PyObject *self) {
    Box *box = (Box *)self;
    Py_XDECREF((PyObject *)box->root);
    Py_XDECREF(box->kept);
    if (POOL_CAPACITY && box->pooled && pool_size != POOL_CAPACITY)
        pool[pool_size++] = box;
    else
        Py_TYPE(self)->tp_free(self);
}

/* `__new__` does the work. This lets a subclass pass its arguments on to `super().__init__`. */
int accept_any_arguments(PyObject *self, PyObject *args, PyObject *kwargs) { return 0; }

PyObject *get_pointer(PyObject *self, PyObject *unused) {
    root_of((Box *)self)->exposed = 1;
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
