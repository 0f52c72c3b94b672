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

typedef int (*LookUp)(const char *name, void **function, int release, uint64_t flags, int *status);
enum { PER_THREAD_DEFAULT_STREAM = 2 };

/* The driver knows `cuMemcpyHtoD_v2_ptds` as `cuMemcpyHtoD`: the release picks the version, and a flag the stream. */
static void *find_entry_point(LookUp look_up, const char *symbol, int release) {
    char name[128] = "";
    size_t length = strcspn(symbol, "_");
    if (length >= sizeof name) return NULL;
    memcpy(name, symbol, length);
    const char *suffix = strrchr(symbol, '_');
    int is_per_thread = suffix && (!strcmp(suffix, "_ptds") || !strcmp(suffix, "_ptsz")), status = 0;
    void *function = NULL;
    return look_up(name, &function, release, is_per_thread ? PER_THREAD_DEFAULT_STREAM : 0, &status) ? NULL : function;
}

static int find_installed_release(LookUp look_up) {
    int (*get_version)(int *) = (int (*)(int *))find_entry_point(look_up, "cuDriverGetVersion", 2020), release = 0;
    return get_version && !get_version(&release) && release > 0 ? release : INT_MAX;
}

/* A negative release means that any up to its size will do, as the function has only one version. */
PyObject *find_entry_points(PyObject *module, PyObject *args) {
    unsigned long long address;
    PyObject *requests;
    if (!PyArg_ParseTuple(args, "KO!", &address, &PyTuple_Type, &requests)) return NULL;
    LookUp look_up = (LookUp)(uintptr_t)address;
    int installed = find_installed_release(look_up);
    PyObject *addresses = PyList_New(PyTuple_GET_SIZE(requests));
    for (Py_ssize_t i = 0; addresses && i < PyTuple_GET_SIZE(requests); i++) {
        const char *symbol;
        int release;
        PyObject *found = NULL;
        if (PyArg_Parse(PyTuple_GET_ITEM(requests, i), "(si)", &symbol, &release)) {
            if (release < 0) release = -release < installed ? -release : installed;
            /* Asked for a later release than its own, a driver reports an error, or gives an older version. */
            found = PyLong_FromVoidPtr(release <= installed ? find_entry_point(look_up, symbol, release) : NULL);
        }
        if (found) PyList_SET_ITEM(addresses, i, found);
        else Py_CLEAR(addresses);
    }
    return addresses;
}
