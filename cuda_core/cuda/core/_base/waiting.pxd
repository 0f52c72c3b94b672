from cuda.core._base.ownership cimport Resource


cdef int wait_for_stream(Resource stream) except -1
cdef int wait_for_recorded(Resource event, bint is_blocking) except -1
