from cpython.object cimport PyObject

from cuda.core._base.ownership cimport Resource
from cuda.core._objects.launch.arguments cimport Arguments
from cuda.core._objects.launch.kernel cimport Kernel


cdef extern from "Python.h":
    """
    static inline void use_vectorcall(PyObject *object, void **field) {
        Py_TYPE(object)->tp_vectorcall_offset = (char *)field - (char *)object;
        Py_TYPE(object)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void use_vectorcall(PyObject* specimen, void** field)
    Py_ssize_t PyVectorcall_NARGS(size_t count_and_flag)

# What the search for a call's stream found out.
cdef struct Route:
    int device_id  # Of the arrays, or -1.
    int flags      # For `queue_kernel`.


cdef Resource stream_of_arrays(Arguments arguments, int* device_id, int* library)
cdef Resource stream_for_call(Arguments arguments, stream, Route* route)
cdef Resource context_for_call(Kernel kernel, Arguments arguments, Resource queue, Route* route)
cpdef int check_sizes(threads, grid, block, shmem_size, config) except -1
cdef int call_on(
    Resource queue, Resource context, int flags, Kernel kernel, Arguments arguments,
    threads, grid, block, shmem_size, config,
) except -1
cdef int read_keywords(tuple known, PyObject* names, PyObject** given, PyObject** chosen) except -1
