cimport cython
from libc.stdint cimport uint64_t, uintptr_t

from cuda.core._base.ownership cimport Resource


cdef enum:
    RECENT_OWNERS = 61


cdef class GraphMemory(Resource):
    cdef uint64_t allocating_capture
    cdef uint64_t claiming_capture  # 0 unless just one has claimed it.
    cdef long thread                # The last that captured work on it.


# Another library's array, and the address that work was given for it.
cdef struct Passed:
    void* array
    uintptr_t address


@cython.final
cdef class CapturedOwners:
    cdef readonly dict by_id
    cdef readonly uint64_t root  # The capture itself, unless it is of a conditional's body.
    cdef uint64_t capture
    cdef uintptr_t[RECENT_OWNERS] recent  # Some of the keys of `by_id`.
    cdef object __weakref__

    cdef int keep(self, owner) except -1


cpdef object claim_of(owner)
cdef CapturedOwners owners_if_captured(uintptr_t stream)
cdef uint64_t root_capture(uintptr_t stream) except? 0
cdef Resource array_use(uintptr_t address, size_t size, keeper, bint may_block)
cdef Resource passed_use(Resource use, Passed passed)
cdef int keep_again(Resource stream, unsigned long long context_id, Passed* arrays, int count) except -1
cpdef bint keep_if_captured(Resource stream, list owners) except -1
cpdef int keep_until_done(Resource stream, list owners) except -1
