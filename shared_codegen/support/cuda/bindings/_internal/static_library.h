/* The body of an extension that holds a statically linked library and hands out its addresses.
 * The including file defines MODULE, SYMBOLS and LINUX_SYMBOLS.
 */
#include <Python.h>

#ifdef _WIN32
#undef LINUX_SYMBOLS
#define LINUX_SYMBOLS(X)
#endif

/* Only the addresses are taken, so the real prototypes do not matter. */
#define AS_PROTOTYPE(symbol) void symbol(void);
SYMBOLS(AS_PROTOTYPE)
LINUX_SYMBOLS(AS_PROTOTYPE)

#define AS_ROW(symbol) {#symbol, symbol},
static const struct {
    const char *name;
    void (*address)(void);
} rows[] = {SYMBOLS(AS_ROW) LINUX_SYMBOLS(AS_ROW)};

#define QUOTE(name) #name
#define NAME_OF(name) "cuda.bindings._internal." QUOTE(name)
#define PASTE(name) PyInit_##name
#define INITIALIZER_OF(name) PASTE(name)

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, NAME_OF(MODULE), NULL, -1};

PyMODINIT_FUNC INITIALIZER_OF(MODULE)(void) {
    PyObject *module = PyModule_Create(&definition), *addresses = module ? PyDict_New() : NULL;
    int outcome = addresses ? PyModule_AddObjectRef(module, "addresses", addresses) : -1;
    for (size_t i = 0; outcome == 0 && i < sizeof rows / sizeof rows[0]; i++) {
        PyObject *address = PyLong_FromVoidPtr((void *)rows[i].address);
        outcome = address ? PyDict_SetItemString(addresses, rows[i].name, address) : -1;
        Py_XDECREF(address);
    }
    Py_XDECREF(addresses);
    if (outcome < 0) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
