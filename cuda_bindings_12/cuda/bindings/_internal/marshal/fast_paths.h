/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/fast_paths.h. Do not edit: run `nox -s regen`. */
/* The common case of each conversion, inline. Anything else goes to the `_marshal` extension. */
#pragma once

/* In a module this large, the compiler would stop inlining long before the last function. */
#define ALWAYS_INLINE static inline Py_ALWAYS_INLINE

/* Whether `value` is an int from 0 to 2**60, which covers every user-space address. */
ALWAYS_INLINE int read_small_integer(PyObject *value, uint64_t *result) {
    if (!USUALLY(PyLong_Check(value))) return 0;
#if PY_VERSION_HEX < 0x030F0000
#if PY_VERSION_HEX >= 0x030C0000
    uintptr_t tag = ((PyLongObject *)value)->long_value.lv_tag;
    const digit *digits = ((PyLongObject *)value)->long_value.ob_digit;
    size_t length = tag >> 3 | (tag & 2) << 1; /* A negative number counts as too long. */
#else
    const digit *digits = ((PyLongObject *)value)->ob_digit;
    size_t length = (size_t)Py_SIZE(value);
#endif
    if (USUALLY(length <= 1)) {
        *result = digits[0] & (digit)(0 - length); /* Zero has a digit too, but it may hold anything. */
        return 1;
    }
    if (length != 2) return 0;
    *result = digits[0] | (uint64_t)digits[1] << PyLong_SHIFT;
    return 1;
#else
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *result = (uint64_t)number;
    return number >= 0;
#endif
}

/* An integer, enum or handle in C memory, extended to 64 bits. */
static inline uint64_t read_bits(const Type *type, const void *source) {
    int is_signed = type->flags & TYPE_SIGNED;
#define READ_AS(bits) { \
        uint##bits##_t number; \
        memcpy(&number, source, sizeof number); \
        return is_signed ? (uint64_t)(int##bits##_t)number : number; \
    }
    if (USUALLY(type->size == 8)) READ_AS(64)
    if (USUALLY(type->size == 4)) READ_AS(32)
    if (type->size == 2) READ_AS(16)
    READ_AS(8)
}

#define INTEGER_CONVERTER(function, type, minimum, maximum) \
    ALWAYS_INLINE type function(PyObject *value, const char *name) { \
        uint64_t number; \
        if (USUALLY(read_small_integer(value, &number) && number <= (uint64_t)(maximum))) return (type)number; \
        return (type)convert_integer(value, minimum, maximum, name); \
    }
INTEGER_CONVERTER(to_int8, int8_t, INT8_MIN, INT8_MAX)
INTEGER_CONVERTER(to_int16, int16_t, INT16_MIN, INT16_MAX)
INTEGER_CONVERTER(to_int32, int32_t, INT32_MIN, INT32_MAX)
INTEGER_CONVERTER(to_int64, int64_t, INT64_MIN, INT64_MAX)
INTEGER_CONVERTER(to_long, long, LONG_MIN, LONG_MAX)
INTEGER_CONVERTER(to_uint8, uint8_t, 0, UINT8_MAX)
INTEGER_CONVERTER(to_uint16, uint16_t, 0, UINT16_MAX)
INTEGER_CONVERTER(to_uint32, uint32_t, 0, UINT32_MAX)
INTEGER_CONVERTER(to_uint64, uint64_t, 0, UINT64_MAX)
INTEGER_CONVERTER(to_ulong, unsigned long, 0, ULONG_MAX)
/* A count that C declares as signed. */
INTEGER_CONVERTER(to_count32, int32_t, 0, INT32_MAX)
INTEGER_CONVERTER(to_count64, int64_t, 0, INT64_MAX)

ALWAYS_INLINE uint64_t to_enum(PyObject *value, Type *type, const char *name) {
    uint64_t number;
    if (USUALLY(read_small_integer(value, &number) && number <= type->maximum)) return number;
    return convert_named(value, type, name);
}

ALWAYS_INLINE uint64_t to_handle(PyObject *value, Type *type, const char *name) {
    if (USUALLY(Py_IS_TYPE(value, type->cls))) {
        const void *data = ((Box *)value)->data;
        uint64_t number;
        if (!USUALLY(type->size == sizeof number)) return read_bits(type, data);
        memcpy(&number, data, sizeof number);
        return number;
    }
    return to_enum(value, type, name);
}

static inline void *box_data(PyObject *box) { return ((Box *)box)->data; }

static inline void *to_struct(PyObject *value, Type *type, int flags, const char *name) {
    Box *box = (Box *)value;
    if (USUALLY(Py_IS_TYPE(value, type->cls) && box->count && !box->kept && !box->root && !box->viewable &&
                !(type->flags & (TYPE_HAS_LISTS | TYPE_HAS_COUNTS)))) {
        if (flags & ALLOW_WRITE) box->exposed = 1;
        return box->data;
    }
    return convert_struct(value, type, flags, name);
}

/* For a library that wants to be told which version of a struct it is given. */
static inline void stamp_version(const Type *type, void *target) {
    if (type->version && target) memcpy(target, &type->version, sizeof type->version);
}

static inline void open_scratch(Scratch *scratch, int lasting) {
    scratch->used = 0;
    scratch->view_count = 0;
    scratch->lasting = lasting;
    scratch->held = NULL;
    scratch->spare_byte = NULL;
}

static inline void close_scratch(Scratch *scratch) {
    if (scratch->view_count || scratch->held) drop_scratch(scratch);
}

ALWAYS_INLINE void *to_buffer(Scratch *scratch, PyObject *value, size_t needed, int flags, const char *name) {
    uint64_t number;
    if (read_small_integer(value, &number)) return (void *)(uintptr_t)number;
    if (PyBytes_CheckExact(value) && !(flags & ALLOW_WRITE) && (size_t)PyBytes_GET_SIZE(value) >= needed && !scratch->lasting)
        return PyBytes_AS_STRING(value);
    return convert_buffer(scratch, value, needed, flags, name);
}

ALWAYS_INLINE void *to_kernel_parameters(Scratch *scratch, PyObject *value, const char *name) {
    uint64_t number;
    if (read_small_integer(value, &number)) return (void *)(uintptr_t)number;
    return convert_kernel_parameters(scratch, value, name);
}

static inline void leave_callback(Callback *copy) { PyGILState_Release(copy->state); }

static inline PyObject *from_text(const char *text) {
    return PyUnicode_DecodeUTF8(text ? text : "", text ? (Py_ssize_t)strlen(text) : 0, "replace");
}
