# Copied from shared_codegen/support/cuda/bindings/_internal/records.pyx. Do not edit: run `nox -s regen`.
# These few methods need signatures that `inspect` can read.
# cython: binding=True
"""Records: the face of a struct that has `ptr`, `from_ptr` and a NumPy dtype.

Memory, conversions, what is kept alive and what is checked are all `_marshal`'s, as for any other struct.
"""

cimport cython
from cpython.buffer cimport PyBUF_FORMAT, PyBuffer_FillInfo, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.number cimport PyIndex_Check
from cpython.object cimport Py_EQ, Py_NE, PyObject, PyTypeObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp, memcpy, strcmp

from cuda.bindings._internal.marshal_api cimport *

import sys

cdef extern from "_internal/marshal/marshal.h":
    enum: KIND_REAL, KIND_ADDRESS, KIND_STRUCT
    enum: TYPE_SIGNED, TYPE_POINTER, TYPE_RECORD, TYPE_ARRAY, READS_BYTES, READS_COLUMN
    enum: SHAPE_VALUE, SHAPE_ARRAY, SHAPE_TEXT, SHAPE_BYTES, SHAPE_LIST, SHAPE_STRING

    ctypedef class cuda.bindings._internal._marshal.Aggregate [object Box]:
        cdef char* data
        cdef Type* row "type"
        cdef void* root
        cdef PyObject* kept
        cdef size_t count
        cdef Py_ssize_t stride
        cdef uint8_t readonly

    ctypedef object (*getter)(object, void*)
    ctypedef int (*setter)(object, object, void*) except -1
    ctypedef struct RecordFace:
        PyTypeObject* one
        PyTypeObject* several
        getter get
        setter set

    int make_lazy(module) except -1
    void set_record_face(const RecordFace* face)
    object borrow_block(owner, bint readonly, bint foreign)
    object view_structs(PyTypeObject* cls, Type* row, parent, char* data, size_t count)
    void place_view(view, parent, char* data, size_t count)
    object get_pointer(box, PyObject* unused)
    object get_member(box, void* member)
    object follow_member(box, const Member* member, char** first, size_t* count)
    int store_member(box, const Member* member, value, const char* name) except -1
    int store_struct(parent, char* target, Type* row, value, const char* name) except -1

include "record_parts/items.pxi"
include "record_parts/sequences.pxi"
include "record_parts/classes.pxi"
include "record_parts/members.pxi"
include "record_parts/calls.pxi"

import_marshal()
cdef RecordFace face
face.one, face.several = <PyTypeObject*>Record, <PyTypeObject*>RecordArray
face.get, face.set = <getter>read_member, <setter>set_member
set_record_face(&face)
