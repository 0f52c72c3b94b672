# Inline, so that success costs one comparison and the exceptions are imported only on failure.

from cpython.module cimport PyImport_ImportModule


cdef inline int raise_status(int status) except -1:
    raise PyImport_ImportModule("cuda.core._base.errors").driver_error(status)


cdef inline int check(int status) except -1:
    return raise_status(status) if status else 0
