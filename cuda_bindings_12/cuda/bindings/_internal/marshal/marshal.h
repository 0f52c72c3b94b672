/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/marshal.h. Do not edit: run `nox -s regen`. */
/* What generated modules use to move values between Python and C.
 *
 * A generated module describes its C types as rows of `Type`, and the one `_marshal` extension
 * makes classes from those rows and converts values. The common cases are inline here.
 * Every `name` parameter is the argument or member that an error should blame.
 */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define ALIGNMENT_OF(type) __alignof__(type)
#else
#define USUALLY(condition) (condition)
#define ALIGNMENT_OF(type) __alignof(type)
#endif
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* ---- Descriptions of C types ---- */

enum { KIND_INTEGER, KIND_ENUM, KIND_HANDLE, KIND_BOOLEAN, KIND_REAL, KIND_ADDRESS, KIND_STRING, KIND_STRUCT };

enum {
    TYPE_SIGNED = 1,
    TYPE_POINTER = 2,   /* a handle that is a C pointer */
    TYPE_OPAQUE = 4,    /* a handle that only its own family can stand for */
    TYPE_STREAM = 8,    /* speaks __cuda_stream__ */
    TYPE_PORTABLE = 16, /* a struct that means the same in another process, so it can be pickled */
    TYPE_FOREIGN = 32,  /* not a class of its own: the row stands for its foreign base */
    TYPE_PLAIN = 64,    /* a handle that Python sees as an integer */
    TYPE_RECORD = 128,  /* a struct whose class has the face in `records.pyx` */
    TYPE_ARRAY = 256,   /* a record class that holds any number of structs */
    /* Set at import. */
    TYPE_HAS_LISTS = 512,  /* a member is a counted input list */
    TYPE_HAS_COUNTS = 1024 /* a member, or one of a nested struct, is an array of which a count says how much is used */
};

/* How a struct member, attribute or option holds values of its type. */
enum { SHAPE_VALUE, SHAPE_ARRAY, SHAPE_TEXT, SHAPE_BYTES, SHAPE_LIST, SHAPE_BUFFER, SHAPE_KERNEL_PARAMETERS, SHAPE_STRING };

enum {
    ALLOW_WRITE = 1,       /* the library writes through this pointer */
    ALLOW_NULL = 2,        /* may be left out, whatever its count says */
    ALLOW_ADDRESS = 4,     /* an integer or a buffer may stand for the whole array */
    ALLOW_SHARED_BYTE = 8, /* a one-byte `bytes` is given a spare byte: see check_spare_byte() */
    NEEDS_TERMINATOR = 16, /* may be read as a C string */
    SKIP_BOM = 32,
    REFUSE_BYTES = 64, /* not even `bytes` may be written in place */
    COPY_TEXT = 128,   /* into the scratch's `held`, for keep_for_handle() */
    READS_BYTES = 256, /* a record's items read as one `bytes` */
    READS_COLUMN = 512 /* a member of an array class goes through NumPy, even if there is one struct */
};

typedef struct Type Type;

typedef struct {
    const char *name;
    const char *doc;
    Type *type;
    size_t (*needed)(const void *owner); /* elements or bytes that the library will reach for */
    uint32_t offset;
    uint32_t length; /* of an array */
    uint8_t shape;
    uint16_t flags;
    uint16_t counter; /* one more than the index of the member that is set to the number of items, or zero */
} Member;

typedef struct {
    const char *name;
    long long value;
} Constant;

struct Type {
    const char *name; /* with its module, for a class */
    uint8_t kind;
    uint16_t flags;
    uint16_t alignment;
    uint32_t size;
    uint32_t version; /* what the library expects in a struct's first member, or zero */
    const char *doc;
    const char *family; /* for a struct, its name in C */
    const char *dtype_name;
    Type *base;
    const char *foreign_base; /* a base class in another module */
    const Member *members;
    const Member *reaches; /* pointers in nested structs that this one sizes; ends with a nameless row */
    const Constant *constants;
    size_t count;
    const void *initial; /* the bytes of a new struct, where they are not all zero */
    /* Set at import. */
    uint64_t maximum;
    Type *canonical;
    PyTypeObject *cls;
    PyObject *by_value;
    struct Shortcut *shortcuts;
    size_t shortcut_mask;
};

/* The type of value that goes with one attribute or option. */
typedef struct {
    long long key;
    Type *type;
    long long size_key; /* the option that holds this one's size, or -1 */
    uint32_t length;
    uint8_t shape;
} Choice;

typedef struct {
    Type *key_type;
    const Choice *rows;
    size_t count;
} Choices;

/* ---- Objects ---- */

/* An instance of any handle or struct class. */
typedef struct Box {
    PyObject_HEAD
    char *data;
    Type *type;
    struct Box *root; /* for a view, the box that owns `data` */
    PyObject *kept;   /* what the pointers in `data` point at, by the pointer's own address */
    size_t count;     /* of structs. Only in a record can it be other than 1 */
    union {
        uint64_t storage;  /* a handle's value; a struct's bytes follow the box */
        Py_ssize_t stride; /* from one struct to the next, where there are several */
    };
    struct Box *next_view, **link; /* a root's list of the views that the collector does not know yet */
    uint8_t pool;
    uint8_t tracked;  /* by the collector */
    uint8_t readonly;
    uint8_t foreign;  /* `data` is an address that the caller gave */
    uint8_t exposed;  /* C code may have stored pointers in `data` */
    uint8_t viewable; /* Python knows the address of `data`, so another box may have stored pointers in it */
} Box;

/* What `records.pyx` adds to a struct: its base classes, and the reading and setting of all but single values. */
typedef struct {
    PyTypeObject *one, *several;
    getter get;
    setter set;
} RecordFace;

/* Memory and buffers that must last until a call returns. */
typedef struct {
    size_t used;
    int view_count;
    int lasting; /* put everything in `held`, which then outlives the call */
    PyObject *held;
    char *spare_byte;
    Py_buffer views[2];
    uint64_t space[64];
} Scratch;

/* A caller's callback, which the library reaches through a function of ours that takes the GIL. */
typedef struct {
    void *function;
    void *data;
    int runs_once;
    PyGILState_STATE state;
} Callback;

#define MARSHAL_FUNCTIONS(X) \
    X(int, add_types, (PyObject *namespace, Type *const *types, size_t count)) \
    X(int, add_constants, (PyObject *namespace, const Constant *constants, size_t count)) \
    X(int, add_method, (PyObject *cls, const char *name, PyObject *function)) \
    X(Type *, row_of_class, (PyObject *cls, const char *name)) \
    X(uint64_t, convert_integer, (PyObject *value, int64_t minimum, uint64_t maximum, const char *name)) \
    X(float, to_float, (PyObject *value, const char *name)) \
    X(double, to_double, (PyObject *value, const char *name)) \
    X(uint64_t, convert_named, (PyObject *value, Type *type, const char *name)) \
    X(int, is_number, (PyObject *value)) \
    X(void *, to_address, (PyObject *value, const char *name)) \
    X(void *, to_handle_pointer, (PyObject *value, Type *type, const char *name)) \
    X(void *, convert_struct, (PyObject *value, Type *type, int flags, const char *name)) \
    X(PyObject *, from_c, (Type *type, const void *source)) \
    X(PyObject *, from_c_array, (Type *type, const void *source, size_t count)) \
    X(PyObject *, new_output, (Type *type)) \
    X(void, set_record_face, (const RecordFace *face)) \
    X(PyObject *, new_block, (Type *type, size_t count)) \
    X(PyObject *, borrow_block, (PyObject *owner, int readonly, int foreign)) \
    X(PyObject *, view_structs, (PyTypeObject *cls, Type *type, PyObject *parent, char *data, size_t count)) \
    X(void, place_view, (PyObject *view, PyObject *parent, char *data, size_t count)) \
    X(PyObject *, get_pointer, (PyObject *self, PyObject *unused)) \
    X(PyObject *, get_member, (PyObject *self, void *member)) \
    X(PyObject *, follow_member, (PyObject *self, const Member *member, char **first, size_t *count)) \
    X(int, store_member, (PyObject *self, const Member *member, PyObject *value, const char *name)) \
    X(int, store_struct, (PyObject *parent, char *target, Type *type, PyObject *value, const char *name)) \
    X(PyObject *, failure, (Type *status_type, long long status, int output_count)) \
    X(void, drop_scratch, (Scratch *scratch)) \
    X(void *, allocate, (Scratch *scratch, size_t count, size_t size)) \
    X(void *, convert_buffer, (Scratch *scratch, PyObject *value, size_t needed, int flags, const char *name)) \
    X(int, check_spare_byte, (Scratch *scratch, const char *name)) \
    X(char *, to_string, (Scratch *scratch, PyObject *value, int flags, const char *name)) \
    X(void *, to_array, (Scratch *scratch, PyObject *value, Type *type, size_t needed, int flags, const char *name)) \
    X(void *, to_buffers, (Scratch *scratch, PyObject *value, size_t count, const size_t *sizes, int flags, const char *name)) \
    X(int, write_back, (PyObject *value, Type *type, const void *source, size_t count)) \
    X(void *, convert_kernel_parameters, (Scratch *scratch, PyObject *value, const char *name)) \
    X(void *, attribute_space, (Scratch *scratch, const Choices *choices, long long key, size_t *size, const char *name)) \
    X(PyObject *, from_attribute, (const Choices *choices, long long key, const void *source, size_t size)) \
    X(void *, to_attribute, (Scratch *scratch, const Choices *choices, long long key, PyObject *value, size_t *size, int flags, const char *name)) \
    X(void *, attribute_spaces, (Scratch *scratch, const Choices *choices, const void *keys, const size_t *sizes, size_t count, const char *name)) \
    X(PyObject *, from_attributes, (const Choices *choices, const void *keys, const size_t *sizes, void *const *sources, size_t count)) \
    X(void *, to_option_values, (Scratch *scratch, const Choices *choices, const void *keys, size_t count, PyObject *values, const char *name)) \
    X(int, keep_for_handle, (Scratch *scratch, uint64_t handle)) \
    X(PyObject *, take_from_handle, (uint64_t handle)) \
    X(Callback *, new_callback, (void *function, void *data, int runs_once)) \
    X(void, cancel_callback, (Callback *callback)) \
    X(int, enter_callback, (Callback *copy, void *callback)) \
    X(PyObject *, note_buffer, (PyObject *noted, PyObject *value, const char *name)) \
    X(PyObject *, note_buffers_in, (PyObject *noted, PyObject *value)) \
    X(PyObject *, graph_buffers, (PyObject *noted)) \
    X(int, make_lazy, (PyObject *module))

#define MARSHAL_CAPSULE "cuda.bindings._internal._marshal._functions"
#define AS_POINTER(result, function, parameters) result(*function) parameters;
typedef struct {
    MARSHAL_FUNCTIONS(AS_POINTER)
} MarshalFunctions;

#ifdef MARSHAL_IMPLEMENTATION
#define AS_PROTOTYPE(result, function, parameters) result function parameters;
MARSHAL_FUNCTIONS(AS_PROTOTYPE)
#else
#define AS_VARIABLE(result, function, parameters) static result(*function) parameters;
MARSHAL_FUNCTIONS(AS_VARIABLE)

static inline int import_marshal(void) {
    PyObject *module = PyImport_ImportModule("cuda.bindings._internal._marshal");
    PyObject *capsule = module ? PyObject_GetAttrString(module, "_functions") : NULL;
    MarshalFunctions *functions = capsule ? (MarshalFunctions *)PyCapsule_GetPointer(capsule, MARSHAL_CAPSULE) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    if (!functions) return -1;
#define AS_ASSIGNMENT(result, function, parameters) function = functions->function;
    MARSHAL_FUNCTIONS(AS_ASSIGNMENT)
    return 0;
}
#endif

#include "fast_paths.h"
#include "sizes.h"
