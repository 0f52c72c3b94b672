/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/lazy_modules.c. Do not edit: run `nox -s regen`. */
/* Python stops specializing `module.name` once a module has a `__getattr__`. This class wins most of that time back. */
#include "internal.h"

static PyObject *get_from_module(PyObject *self, PyObject *name) {
    PyObject *names = *(PyObject **)((char *)self + PyModule_Type.tp_dictoffset), *found;
#ifdef Py_GIL_DISABLED
    if (PyDict_GetItemRef(names, name, &found) < 0) return NULL;
#else
    if (!(found = Py_XNewRef(PyDict_GetItemWithError(names, name))) && PyErr_Occurred()) return NULL;
#endif
    return found ? found : PyModule_Type.tp_getattro(self, name);
}

/* Picklers that take modules, such as cloudpickle, know them by their exact class. */
static PyObject *reduce_module(PyObject *self, PyObject *unused) {
    return Py_BuildValue("N(N)", import_name("importlib", "import_module"), PyModule_GetNameObject(self));
}

static PyMethodDef methods[] = {{"__reduce__", reduce_module, METH_NOARGS}, {NULL}};

static PyTypeObject LazyModule = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "cuda.bindings._internal._marshal.LazyModule",
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_getattro = get_from_module,
    .tp_methods = methods,
};

int make_lazy(PyObject *module) {
    LazyModule.tp_base = &PyModule_Type;
    if (PyType_Ready(&LazyModule) < 0) return -1;
    if (PyModule_CheckExact(module)) Py_SET_TYPE(module, &LazyModule);
    return 0;
}
