# Copied from shared_codegen/support/cuda/bindings/_internal/records.pxd. Do not edit: run `nox -s regen`.
# What generated modules need from `records.pyx`.

from cuda.bindings._internal.marshal_api cimport Type

# How often to ask for a list that keeps growing between the calls.
cdef enum:
    FETCH_ATTEMPTS = 8

cdef dict add_dtypes(dict namespace, Type** rows, size_t count)

cdef object new_records(Type* row, size_t count)
cdef object new_request(Type* row, size_t room)
cdef int set_field(record, bytes field, value, const char* name) except -1
cdef int make_room(record, bytes field, size_t count) except -1
cdef size_t count_in(record, bytes field) except? 0
cdef size_t count_items(value, const char* name) except? 0
cdef int require_count(value, size_t count, const char* name, const char* other) except -1

cdef object items_in(block, Type* row, size_t count)
cdef object copy_items(Type* row, const void* first, size_t count)
cdef object as_ndarray(items)
cdef object one_or_all(items)
cdef str text_in(const char* text, size_t room)
