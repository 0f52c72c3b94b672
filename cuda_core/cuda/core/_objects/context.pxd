from cuda.core._base.ownership cimport Holder


cdef class Context(Holder):
    pass
