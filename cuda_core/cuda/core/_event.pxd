from cuda.core._resource cimport Holder, Resource


cdef class Event(Holder):
    cdef unsigned int flags


cdef Event create_event(Resource context, options)
