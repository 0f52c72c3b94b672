/* The system loader. Going through ctypes would add its import to every program's first call. */
#include "internal.h"

#ifdef _WIN32
#include <windows.h>
#define OPEN(name) LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32)
#define FIND(library, name) GetProcAddress((HMODULE)(library), name)
#else
#include <dlfcn.h>
#define OPEN(name) dlopen(name, RTLD_NOW | RTLD_GLOBAL)
#define FIND(library, name) dlsym(library, name)
#endif

PyObject *open_library(PyObject *module, PyObject *name) {
    PyObject *encoded;
    void *library;
    if (!PyUnicode_FSConverter(name, &encoded)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    library = (void *)OPEN(PyBytes_AS_STRING(encoded));
    Py_END_ALLOW_THREADS
    Py_DECREF(encoded);
    return PyLong_FromVoidPtr(library);
}

PyObject *find_symbols(PyObject *module, PyObject *args) {
    unsigned long long library;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "KO!", &library, &PyTuple_Type, &names)) return NULL;
    PyObject *addresses = PyList_New(PyTuple_GET_SIZE(names));
    for (Py_ssize_t i = 0; addresses && i < PyTuple_GET_SIZE(names); i++) {
        const char *name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(names, i));
        PyObject *address = name ? PyLong_FromVoidPtr((void *)FIND((void *)(uintptr_t)library, name)) : NULL;
        if (address) PyList_SET_ITEM(addresses, i, address);
        else Py_CLEAR(addresses);
    }
    return addresses;
}
