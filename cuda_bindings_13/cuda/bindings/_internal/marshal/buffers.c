/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/buffers.c. Do not edit: run `nox -s regen`. */
/* Pointers to the caller's bytes: buffers and strings. */
#include "internal.h"

int too_short(size_t length, size_t needed, const char *unit, const char *name) {
    PyErr_Format(PyExc_ValueError, "%s: holds %zu %s, but the call needs %zu", name, length, unit, needed);
    return -1;
}

/* Programs written for NVIDIA's bindings pass `bytes` for outputs, so those are written in place. */
static int prepare_bytes_for_writing(Scratch *scratch, PyObject *value, int flags, const char *name, void **pointer) {
    if (PyBytes_GET_SIZE(value) == 1) {
        if (flags & ALLOW_SHARED_BYTE) return (*pointer = scratch->spare_byte = allocate(scratch, 1, 1)) ? 0 : -1;
        PyErr_Format(PyExc_ValueError, "%s: Python shares one-byte bytes objects, so pass a bytearray", name);
        return -1;
    }
    _Py_COMP_DIAG_PUSH
    _Py_COMP_DIAG_IGNORE_DEPR_DECLS
    ((PyBytesObject *)value)->ob_shash = -1;
    _Py_COMP_DIAG_POP
    return 0;
}

int check_spare_byte(Scratch *scratch, const char *name) {
    if (!scratch->spare_byte || !*scratch->spare_byte) return 0;
    PyErr_Format(PyExc_ValueError, "%s: Python shares one-byte bytes objects, so pass a bytearray", name);
    return -1;
}

static int read_address(PyObject *value, const char *name, void **pointer) {
    if ((*pointer = to_address(value, name)) || !PyErr_Occurred()) return 0;
    return PyErr_ExceptionMatches(PyExc_TypeError) ? wrong_type(value, "an address, a buffer or None", name) : -1;
}

/* The length is UNKNOWN_LENGTH for an address, which is the caller's promise. */
int read_buffer(Scratch *scratch, PyObject *value, int flags, const char *name, void **pointer, size_t *length) {
    *length = UNKNOWN_LENGTH;
    if (!PyObject_CheckBuffer(value)) {
        if (!is_struct(value)) return read_address(value, name, pointer);
        *pointer = box_data(value);
        *length = ((Box *)value)->type->size;
        if (flags & ALLOW_WRITE) root_of((Box *)value)->exposed = 1;
        return scratch->lasting ? hold(scratch, value) : 0;
    }
    Py_buffer *view = hold_view(scratch, value);
    if (!view) {
        if (PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_BufferError))
            PyErr_Format(PyExc_ValueError, "%s: this %s is not one contiguous piece of memory", name, Py_TYPE(value)->tp_name);
        return -1;
    }
    /* A NumPy integer is both a buffer and a number, and stands for an address. An array never does. */
    if (PyIndex_Check(value) && !PySequence_Check(value)) return read_address(value, name, pointer);
    *pointer = view->buf;
    *length = (size_t)view->len;
    if (!(flags & ALLOW_WRITE) || !view->readonly) return 0;
    if (PyBytes_Check(value) && !(flags & REFUSE_BYTES)) return prepare_bytes_for_writing(scratch, value, flags, name, pointer);
    PyErr_Format(PyExc_ValueError, "%s: the call writes to it, but this %s is read-only", name, Py_TYPE(value)->tp_name);
    return -1;
}

static char *terminated_copy(Scratch *scratch, const void *text, size_t length) {
    char *copy = allocate(scratch, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

/* Never on the stack, as keep_for_handle() may have to keep it. */
static char *held_copy(Scratch *scratch, const char *text, size_t length) {
    PyObject *copy = PyBytes_FromStringAndSize(text, (Py_ssize_t)length);
    char *held = copy && hold(scratch, copy) == 0 ? PyBytes_AS_STRING(copy) : NULL;
    Py_XDECREF(copy);
    return held;
}

void *convert_buffer(Scratch *scratch, PyObject *value, size_t needed, int flags, const char *name) {
    void *pointer;
    size_t length;
    if (read_buffer(scratch, value, flags, name, &pointer, &length) < 0) return NULL;
    if (length < needed) return too_short(length, needed, "bytes", name), NULL;
    /* A library that reports an empty log may still write its NUL. */
    if (!length && (flags & ALLOW_WRITE)) return allocate(scratch, 1, 1);
    /* Binary images have a zero within their first bytes, so only text is ever copied. */
    int is_terminated = length == UNKNOWN_LENGTH || PyBytes_Check(value) || PyByteArray_Check(value);
    if (!(flags & NEEDS_TERMINATOR) || is_terminated || memchr(pointer, 0, length)) return pointer;
    return held_copy(scratch, pointer, length);
}

static char *string_from_path(Scratch *scratch, PyObject *value, const char *name) {
    PyObject *encoded = NULL;
    if (!PyUnicode_FSConverter(value, &encoded)) {
        if (PyErr_ExceptionMatches(PyExc_TypeError)) wrong_type(value, "bytes or str", name);
        return NULL;
    }
    char *text = hold(scratch, encoded) < 0 ? NULL : PyBytes_AS_STRING(encoded);
    Py_DECREF(encoded);
    return text;
}

/* Such as a ctypes array of `char`. A `c_char_p` is a buffer too, but of a pointer. */
static int holds_chars(Scratch *scratch, PyObject *value) {
    Py_buffer *view = PyObject_CheckBuffer(value) && !is_struct(value) ? hold_view(scratch, value) : NULL;
    if (!view) PyErr_Clear();
    return view && view->itemsize == 1 && view->ndim;
}

/* Bytes end at their first NUL, as a buffer that a library filled is often passed straight back. */
char *to_string(Scratch *scratch, PyObject *value, int flags, const char *name) {
    char *text;
    Py_ssize_t length;
    if (value == Py_None && (flags & ALLOW_NULL)) return NULL;
    if ((flags & ALLOW_ADDRESS) && is_number(value)) return to_address(value, name);
    if (PyBytes_Check(value)) {
        text = PyBytes_AS_STRING(value);
    } else if (PyUnicode_Check(value)) {
        if (!(text = (char *)PyUnicode_AsUTF8AndSize(value, &length))) {
            PyErr_Clear(); /* Surrogates stand for the bytes of a file name. */
            if (!(text = string_from_path(scratch, value, name)) && PyErr_ExceptionMatches(PyExc_UnicodeError))
                PyErr_Format(PyExc_ValueError, "%s: the string cannot be encoded as UTF-8", name);
        } else if (strlen(text) != (size_t)length) {
            PyErr_Format(PyExc_ValueError, "%s: the string contains a NUL character", name);
            return NULL;
        }
    } else if (PyByteArray_Check(value) || PyMemoryView_Check(value) || ((flags & ALLOW_ADDRESS) && holds_chars(scratch, value))) {
        void *pointer;
        size_t size;
        text = read_buffer(scratch, value, 0, name, &pointer, &size) < 0 ? NULL : terminated_copy(scratch, pointer, size);
    } else if (flags & SKIP_BOM) { /* Source text: a path here would be compiled as code. */
        return wrong_type(value, "bytes or str", name), NULL;
    } else {
        text = string_from_path(scratch, value, name);
    }
    if (!text || (scratch->lasting && hold(scratch, value) < 0)) return NULL;
    if (flags & COPY_TEXT) return held_copy(scratch, text, strlen(text));
    return (flags & SKIP_BOM) && !strncmp(text, "\xEF\xBB\xBF", 3) ? text + 3 : text;
}
