from cuda.core._objects.exchange.arrays cimport Array


cdef object capsule_of(Array view, owner, max_version)
cdef int order_export(Array view, stream) except -1
cdef object table_capsule()
cdef void set_view_class(cls) noexcept
