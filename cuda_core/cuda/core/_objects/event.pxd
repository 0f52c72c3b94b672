from cuda.core._base.ownership cimport Holder, Resource


cdef class Event(Holder):
    cdef unsigned int flags


cdef Event create_event(Resource context, options)
