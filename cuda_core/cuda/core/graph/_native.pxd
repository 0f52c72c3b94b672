cimport cython
from libc.stdint cimport uint64_t

from cuda.bindings cimport cydriver
from cuda.core._base.ownership cimport Resource
from cuda.core._objects.launch.arguments cimport PackedArguments


cdef class RootGraph:
    cdef Resource graph
    cdef readonly bint is_lost
    cdef public bint is_private  # No handle of it has left cuda.core, so nothing else can edit it.
    cdef public uint64_t capture  # The ID of the one that made it, or 0.


@cython.final
cdef class KernelWork:
    cdef cydriver.CUgraphNodeParams params
    cdef PackedArguments packed  # The driver copies the arguments, so the node need not keep them.
    cdef readonly tuple owners
    cdef readonly bint has_attributes
