from cuda.bindings cimport cydriver
from cuda.core._base.ownership cimport Resource


cpdef int initialize() except -1
cdef Resource primary_context(int device_id)
cdef Resource context_for(cydriver.CUcontext handle)
cpdef Resource current_context()
cpdef Resource required_context()
cpdef Resource context_on(int device_id)
cdef Resource recognized(Resource context)
cdef bint is_primary(Resource context) except -1
cdef object lasting_id(Resource context)
cdef Resource stream_context(Resource stream)
