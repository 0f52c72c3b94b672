/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/internal.h. Do not edit: run `nox -s regen`. */
/* Shared by the files of the `_marshal` extension, and by nothing else. */
#pragma once
#define MARSHAL_IMPLEMENTATION
#include "marshal.h"

#ifdef Py_GIL_DISABLED
#define LOCK(object) Py_BEGIN_CRITICAL_SECTION(object);
#define UNLOCK() Py_END_CRITICAL_SECTION();
#define LOCK_BOTH(first, second) Py_BEGIN_CRITICAL_SECTION2(first, second);
#define UNLOCK_BOTH() Py_END_CRITICAL_SECTION2();
#else
#define LOCK_BOTH(first, second) {
#define UNLOCK_BOTH() }
#define LOCK(object) {
#define UNLOCK() }
#endif

#define UNKNOWN_LENGTH SIZE_MAX

/* A class made from a row. Like a static type it is never freed, which makes it cheap to build. */
typedef struct {
    PyTypeObject cls;
    Type *type;
} Class;

extern PyTypeObject HandleBase, Aggregate, StructBase, BlockType, KeptType, EnumBase, EnumMeta;
extern RecordFace record_face;

/* classes.c */
Class *start_class(Type *type, PyTypeObject *metaclass, PyTypeObject *base);
Type *type_of_class(PyTypeObject *cls);
const char *short_name(const char *name);
PyObject *import_name(const char *module_name, const char *name);
int wrong_type(PyObject *value, const char *expected, const char *name);

/* boxes.c */
int prepare_boxes(void);
Box *new_box(PyTypeObject *cls, Type *type, size_t extra);
Box *new_struct(Type *type);
PyObject *new_view(Box *parent, Type *type, char *data);
void track_root(Box *root);
int visit_box(PyObject *self, visitproc visit, void *arg);
void free_box(PyObject *self);
int accept_any_arguments(PyObject *self, PyObject *args, PyObject *kwargs);
PyObject *call_class(PyObject *cls, PyObject *const *args, size_t count, PyObject *keywords);

/* values.c */
PyObject *bits_to_int(const Type *type, uint64_t bits);
int store_value(Scratch *scratch, Type *type, void *target, PyObject *value, const char *name);

/* handles.c, structs.c, enums.c */
int make_handle_class(Type *type);
int make_struct_class(Type *type);
int make_enum_class(Type *type);
PyObject *new_handle(Type *type, uint64_t bits);
int refuse_scattered(Box *box, const char *name);
int require_one(PyObject *value, Type *type, const char *name);
void *pass_structs(Box *box, Type *type, size_t needed, int flags, const char *name);
PyObject *enum_member(Type *type, uint64_t bits);
int prepare_enums(void);

/* members.c, shortcuts.c */
int set_member(PyObject *self, PyObject *value, void *member);
int add_shortcuts(Type *type);
PyObject *get_attribute(PyObject *self, PyObject *name);
int set_attribute(PyObject *self, PyObject *name, PyObject *value);
int store_text(char *target, size_t capacity, int is_text, PyObject *value, const char *name);

/* ownership.c */
typedef struct {
    PyObject_HEAD
    void *pointer;
    size_t length; /* in the unit of `member->needed` */
    const Member *member;
    size_t owner_size;
    PyObject *owner; /* a box of items, or a list of whatever holds a buffer */
} Kept;
extern Box viewed_memory;
int keep_pointer(Box *root, char *slot, Kept description);
Kept *find_kept(Box *root, const char *slot, void **pointer);
int copy_struct(Box *target_root, char *target, Box *source_root, const char *source, size_t size);
void forget_views(Box *root);
int check_structs(Box *root, Type *type, char *first, size_t count, const char *name);

/* scratch.c, buffers.c, arrays.c */
int prepare_scratch(void);
int hold(Scratch *scratch, PyObject *object);
Py_buffer *hold_view(Scratch *scratch, PyObject *value);
int read_buffer(Scratch *scratch, PyObject *value, int flags, const char *name, void **pointer, size_t *length);
int too_short(size_t length, size_t needed, const char *unit, const char *name);
PyObject *snapshot(PyObject *value, const char *name);
void **pointer_slots(Scratch *scratch, PyObject *value, size_t count, PyObject **items, const char *name);

/* callbacks.c */
int prepare_callbacks(void);

/* libraries.c */
PyObject *open_library(PyObject *module, PyObject *name);
PyObject *find_symbols(PyObject *module, PyObject *args);
PyObject *find_entry_points(PyObject *module, PyObject *args);

static inline size_t space_for(const Type *type) { return type->size + (type->alignment > 8 ? type->alignment - 8 : 0); }
static inline Box *root_of(Box *box) { return box->root ? box->root : box; }
static inline Box *keeper_of(Box *root) { return root->foreign ? &viewed_memory : root; }
static inline int is_handle(PyObject *value) { return PyObject_TypeCheck(value, &HandleBase); }
static inline int is_struct(PyObject *value) { return PyObject_TypeCheck(value, &Aggregate); }
static inline int is_record(PyObject *value) { return is_struct(value) && (((Box *)value)->type->flags & TYPE_RECORD); }

static inline Box *items_of(Kept *kept) { return PyList_Check(kept->owner) ? NULL : (Box *)kept->owner; }

/* Each face of a library has its own row for a struct. */
static inline int is_same_struct(const Type *given, const Type *wanted) {
    return wanted->kind == KIND_STRUCT && given->size == wanted->size &&
           (!strcmp(given->family, wanted->family) || !strcmp(given->canonical->family, wanted->family));
}

static inline int is_instance(PyObject *value, Type *type) {
    if (Py_IS_TYPE(value, type->cls)) return 1;
    Box *box = (Box *)value;
    if (is_struct(value)) return box->type->canonical == type->canonical || is_same_struct(box->type, type);
    return is_handle(value) && box->type->canonical == type->canonical;
}

static inline void write_bits(const Type *type, void *target, uint64_t bits) {
#define WRITE_AS(c_type) { c_type number = (c_type)bits; memcpy(target, &number, sizeof number); }
    if (USUALLY(type->size == 4)) WRITE_AS(uint32_t)
    else if (USUALLY(type->size == 8)) WRITE_AS(uint64_t)
    else if (type->size == 2) WRITE_AS(uint16_t)
    else WRITE_AS(uint8_t)
}

/* Sets a member from the usual values, a small int or a handle of its own class. Returns whether it did. */
static inline int set_quickly(Box *box, const Member *member, PyObject *value) {
    Type *type = member->type;
    uint64_t bits;
    if (member->shape != SHAPE_VALUE || type->kind > KIND_HANDLE || box->count != 1 || box->readonly) return 0;
    if (!USUALLY(read_small_integer(value, &bits) && bits <= type->maximum)) {
        if (type->kind != KIND_HANDLE || !Py_IS_TYPE(value, type->cls)) return 0;
        bits = read_bits(type, box_data(value));
    }
    write_bits(type, box->data + member->offset, bits);
    return 1;
}

static inline void *read_pointer(const void *source) {
    void *pointer;
    memcpy(&pointer, source, sizeof pointer);
    return pointer;
}

static inline void write_pointer(void *target, const void *pointer) { memcpy(target, &pointer, sizeof pointer); }
