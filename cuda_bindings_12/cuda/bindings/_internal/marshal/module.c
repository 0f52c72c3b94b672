/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/module.c. Do not edit: run `nox -s regen`. */
/* The `_marshal` extension: its base classes, and the functions that generated modules import. */
#include "internal.h"

#define AS_INITIALIZER(result, function, parameters) function,
static const MarshalFunctions functions = {MARSHAL_FUNCTIONS(AS_INITIALIZER)};

static PyObject *is_opaque_handle(PyObject *module, PyObject *value) {
    return PyBool_FromLong(is_handle(value) && (((Box *)value)->type->flags & TYPE_OPAQUE));
}

static PyMethodDef methods[] = {
    {"open_library", open_library, METH_O,
     "open_library(name, /)\n--\n\nAsk the system loader for a library. Return its handle, or 0."},
    {"find_symbols", find_symbols, METH_VARARGS,
     "find_symbols(library, names, /)\n--\n\nReturn the address of each symbol, or 0 for one that is missing."},
    {"find_entry_points", find_entry_points, METH_VARARGS,
     "find_entry_points(look_up, requests, /)\n--\n\nReturn what the `cuGetProcAddress` at the address `look_up` gives for "
     "each (symbol, release), or 0."},
    {"is_opaque_handle", is_opaque_handle, METH_O,
     "is_opaque_handle(value, /)\n--\n\nWhether `value` is a handle to an object that a library owns."},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "cuda.bindings._internal._marshal", "Moves values between Python and C.", -1, methods,
};

PyMODINIT_FUNC PyInit__marshal(void) {
    if (prepare_enums() < 0 || prepare_scratch() < 0 || prepare_callbacks() < 0 || prepare_boxes() < 0) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    PyObject *capsule = PyCapsule_New((void *)&functions, MARSHAL_CAPSULE, NULL);
    if (PyModule_AddObjectRef(module, "_functions", capsule) < 0 || PyModule_AddType(module, &HandleBase) < 0 ||
        PyModule_AddType(module, &StructBase) < 0 || PyModule_AddType(module, &EnumMeta) < 0 ||
        PyModule_AddType(module, &EnumBase) < 0 || PyModule_AddType(module, &Aggregate) < 0)
        Py_CLEAR(module);
    Py_XDECREF(capsule);
    return module;
}
