from cuda.bindings cimport cydriver
from cuda.core._resource cimport Holder, Resource


cdef class Context(Holder):
    pass


cdef int initialize() except -1
cdef Resource primary_context(int device_id)
cdef Resource context_for(cydriver.CUcontext handle)
cdef Resource current_context()
cdef Resource required_context()
cdef object device_of(Resource context)
