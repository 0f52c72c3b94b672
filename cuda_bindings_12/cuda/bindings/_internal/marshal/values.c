/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/values.c. Do not edit: run `nox -s regen`. */
/* Single values: integers, reals, enums, handles and addresses, in both directions. */
#include "internal.h"

PyObject *bits_to_int(const Type *type, uint64_t bits) {
    return type->flags & TYPE_SIGNED ? PyLong_FromLongLong((long long)bits) : PyLong_FromUnsignedLongLong(bits);
}

/* Programs pass the result of `/` for counts, where it is truncated, and for the rest, where it must be whole. */
enum { WHOLE_REALS, ANY_REALS };

static int is_whole_real(PyObject *value) {
    double number = PyFloat_AsDouble(value);
    if (number == -1 && PyErr_Occurred()) return PyErr_Clear(), 0;
    return floor(number) == number;
}

/* Any object with `__index__` or `__int__`. */
static uint64_t read_integer(PyObject *value, int64_t minimum, uint64_t maximum, int reals, const char *expected,
                             const char *name) {
    PyNumberMethods *slots = Py_TYPE(value)->tp_as_number;
    int allow_real = reals == ANY_REALS || (slots && slots->nb_float && !slots->nb_index && is_whole_real(value));
    if (!slots || !(slots->nb_index || (slots->nb_int && (allow_real || !slots->nb_float))))
        return (uint64_t)wrong_type(value, expected, name);
    PyObject *number = slots->nb_index && !(allow_real && slots->nb_int) ? PyNumber_Index(value) : PyNumber_Long(value);
    if (!number) {
        if (PyErr_ExceptionMatches(PyExc_TypeError)) {
            PyErr_Clear();
            wrong_type(value, expected, name);
        } else if (PyFloat_Check(value)) {
            PyErr_Format(PyExc_ValueError, "%s: %R is not a finite number", name, value);
        }
        return UINT64_MAX;
    }
    int overflow;
    long long signed_bits = PyLong_AsLongLongAndOverflow(number, &overflow);
    uint64_t bits = overflow > 0 ? PyLong_AsUnsignedLongLong(number) : (uint64_t)signed_bits;
    int is_huge = overflow < 0 || (overflow && bits == UINT64_MAX && PyErr_Occurred());
    if (is_huge || (!overflow && signed_bits < 0 ? signed_bits < minimum : bits > maximum)) {
        PyErr_Clear();
        PyErr_Format(PyExc_OverflowError, "%s: %S is outside the range %lld to %llu", name, number, (long long)minimum,
                     (unsigned long long)maximum);
        bits = UINT64_MAX;
    }
    Py_DECREF(number);
    return bits;
}

uint64_t convert_integer(PyObject *value, int64_t minimum, uint64_t maximum, const char *name) {
    return read_integer(value, minimum, maximum, ANY_REALS, "an integer", name);
}

double to_double(PyObject *value, const char *name) {
    double number = PyFloat_AsDouble(value);
    if (number == -1 && PyErr_Occurred()) {
        if (PyErr_ExceptionMatches(PyExc_TypeError)) wrong_type(value, "a number", name);
        else if (PyErr_ExceptionMatches(PyExc_OverflowError))
            PyErr_Format(PyExc_OverflowError, "%s: too large for a floating-point number", name);
    }
    return number;
}

/* As in C, a number that is too large becomes infinite. */
float to_float(PyObject *value, const char *name) { return (float)to_double(value, name); }

static int64_t minimum_of(const Type *type) { return type->flags & TYPE_SIGNED ? -(int64_t)type->maximum - 1 : 0; }

static int can_stand_for(const Type *given, const Type *wanted) {
    if (given->canonical == wanted->canonical || !((given->flags | wanted->flags) & TYPE_OPAQUE)) return 1;
    return given->family && wanted->family && !strcmp(given->family, wanted->family);
}

/* The bits of an enum or a handle. */
uint64_t convert_named(PyObject *value, Type *type, const char *name) {
    if (type->kind == KIND_HANDLE && value == Py_None) return 0;
    if (is_struct(value)) return (uint64_t)wrong_type(value, type->name, name);
    if (is_handle(value)) {
        Box *box = (Box *)value;
        if (type->kind != KIND_HANDLE || !can_stand_for(box->type, type)) return (uint64_t)wrong_type(value, type->name, name);
        if (box->type->maximum == type->maximum) return read_bits(type, box->data);
    }
    return read_integer(value, minimum_of(type), type->maximum, WHOLE_REALS, type->name, name);
}

/* What stands for an address where structs or a list could be given instead. */
int is_number(PyObject *value) {
    return PyLong_Check(value) || (PyNumber_Check(value) && !PySequence_Check(value) && !is_struct(value) && !is_handle(value));
}

void *to_address(PyObject *value, const char *name) {
    if (value == Py_None) return NULL;
    if (is_handle(value) && ((Box *)value)->type->size == sizeof(void *)) return read_pointer(((Box *)value)->data);
    uint64_t bits = read_integer(value, 0, UINTPTR_MAX, WHOLE_REALS, "an address", name);
    return bits == UINT64_MAX && PyErr_Occurred() ? NULL : (void *)(uintptr_t)bits;
}

/* Where a handle is stored, for a function that reads or replaces it there. */
void *to_handle_pointer(PyObject *value, Type *type, const char *name) {
    /* A record converts to its address, but holds no handle. */
    if (PyObject_CheckBuffer(value) && !PyIndex_Check(value)) return wrong_type(value, type->name, name), NULL;
    if (!is_handle(value)) return to_address(value, name);
    Box *box = (Box *)value;
    if (box->type->size == type->size && can_stand_for(box->type, type)) return box->data;
    wrong_type(value, type->name, name);
    return NULL;
}

static int store_real(Type *type, void *target, PyObject *value, const char *name) {
    double number = to_double(value, name);
    if (number == -1 && PyErr_Occurred()) return -1;
    float narrow = (float)number;
    memcpy(target, type->size == sizeof(double) ? (void *)&number : (void *)&narrow, type->size);
    return 0;
}

/* Writes one value, or nothing on failure. `scratch` holds what the value points at. */
int store_value(Scratch *scratch, Type *type, void *target, PyObject *value, const char *name) {
    uint64_t bits;
    void *pointer;
    switch (type->kind) {
    case KIND_REAL:
        return store_real(type, target, value, name);
    case KIND_STRUCT:
        if (require_one(value, type, name) < 0 || !(pointer = to_struct(value, type, 0, name))) return -1;
        memmove(target, pointer, type->size);
        return root_of((Box *)value)->kept || root_of((Box *)value)->viewable ? hold(scratch, value) : 0;
    case KIND_ADDRESS:
    case KIND_STRING:
        pointer = type->kind == KIND_STRING ? to_string(scratch, value, 0, name) : convert_buffer(scratch, value, 0, 0, name);
        if (!pointer && PyErr_Occurred()) return -1;
        write_pointer(target, pointer);
        return 0;
    case KIND_ENUM:
        bits = to_enum(value, type, name);
        break;
    case KIND_HANDLE:
        bits = to_handle(value, type, name);
        break;
    default:
        if (!read_small_integer(value, &bits) || bits > type->maximum)
            bits = convert_integer(value, minimum_of(type), type->maximum, name);
    }
    if (bits == UINT64_MAX && PyErr_Occurred()) return -1;
    write_bits(type, target, type->kind == KIND_BOOLEAN ? bits != 0 : bits);
    return 0;
}

/* A Python value that owns a copy of the C value. */
PyObject *from_c(Type *type, const void *source) {
    switch (type->kind) {
    case KIND_HANDLE:
        return type->cls ? new_handle(type, read_bits(type, source)) : bits_to_int(type, read_bits(type, source));
    case KIND_ENUM:
        return enum_member(type, read_bits(type, source));
    case KIND_BOOLEAN:
        return PyBool_FromLong(read_bits(type, source) != 0);
    case KIND_REAL: {
        union { float narrow; double wide; } number;
        memcpy(&number, source, type->size);
        return PyFloat_FromDouble(type->size == sizeof(float) ? number.narrow : number.wide);
    }
    case KIND_STRING:
        return read_pointer(source) ? PyBytes_FromString(read_pointer(source)) : Py_NewRef(Py_None);
    case KIND_STRUCT: {
        PyObject *copy = new_output(type);
        if (copy) memcpy(box_data(copy), source, type->size);
        return copy;
    }
    default:
        return bits_to_int(type, read_bits(type, source));
    }
}

/* `(status, None, ...)` */
PyObject *failure(Type *status_type, long long status, int output_count) {
    PyObject *member = enum_member(status_type, (uint64_t)status);
    PyObject *result = member ? PyTuple_New(1 + output_count) : NULL;
    for (int i = 0; result && i <= output_count; i++) PyTuple_SET_ITEM(result, i, Py_NewRef(i ? Py_None : member));
    Py_XDECREF(member);
    return result;
}
