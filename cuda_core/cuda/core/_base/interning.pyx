"""Lets a property give the same object each time, with no cycle between that object and its owner."""

cimport cython
from cpython.weakref cimport PyWeakref_NewRef

# Weak references to the results, by the call that made each.
cdef dict made = {}


@cython.final
cdef class Eviction:
    cdef tuple key

    def __call__(self, reference):
        with cython.critical_section(made):
            if made.get(self.key) is reference:
                del made[self.key]


def interned(make, /, *arguments):
    """`make(*arguments)`, or the result of an equal call if anyone still has that."""
    call = make, arguments
    reference = made.get(call)
    known = None if reference is None else reference()
    if known is not None:
        return known
    result = make(*arguments)
    cdef Eviction eviction = Eviction.__new__(Eviction)
    eviction.key = call
    fresh = PyWeakref_NewRef(result, eviction)
    with cython.critical_section(made):
        known = made.setdefault(call, fresh)()
        if known is None:
            made[call], known = fresh, result
    return known
