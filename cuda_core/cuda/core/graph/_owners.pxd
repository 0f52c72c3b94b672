cimport cython


@cython.final
cdef class Page:
    cdef dict entries
    cdef object user_object


@cython.final
cdef class Ledger:
    cdef object graph
    cdef Page open_page
    cdef dict page_by_node
    cdef dict key_by_node  # A page knows a node that was cloned by its original.
    cdef public list allocations

    cdef int keep(self, node, owners) except -1
    cpdef forget(self, node)
