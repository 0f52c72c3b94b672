# Copied from shared_codegen/support/cuda/bindings/_internal/records.pxd. Do not edit: run `nox -s regen`.
# What generated modules need from `records.pyx`.

from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint32_t

cdef extern from "_internal/records.h":
    enum:
        FIELD_VALUE
        FIELD_TEXT
        FIELD_ARRAY
        FIELD_LIST
        FIELD_STRING
        FIELD_ADDRESS

    ctypedef struct RecordRow

    ctypedef struct FieldRow:
        const char* name
        RecordRow* record
        uint32_t offset
        uint32_t item_size
        uint32_t length
        uint32_t count_offset
        uint8_t count_size
        uint8_t shape
        char category

    ctypedef struct RecordRow:
        const char* name
        const char* doc
        const char* dtype_name
        const FieldRow* fields
        uint32_t field_count
        uint32_t size
        uint32_t version
        uint8_t is_array
        PyObject* layout

# How often to ask for a list that keeps growing between the calls.
cdef enum:
    FETCH_ATTEMPTS = 8

cdef dict add_records(dict namespace, RecordRow** rows, size_t count)

cdef object new_records(RecordRow* row, size_t count)
cdef object new_request(RecordRow* row, size_t room)
cdef object to_request(RecordRow* row, value, const char* name)
cdef object to_records(RecordRow* row, value, size_t count, bint writes, const char* name)
cdef size_t count_records(RecordRow* row, value, const char* name) except? 0
cdef void* data_of(records) noexcept
cdef int stamp_version(records) except -1
cdef int set_field(record, str field, value, const char* name) except -1
cdef int make_room(record, str field, size_t count) except -1
cdef size_t count_in(record, str field) except? 0

cdef object new_numbers(char category, size_t item_size, size_t count)
cdef void* numbers_data(numbers) noexcept
cdef object first_items(items, size_t count)
cdef str text_in(const char* text, size_t room)
