"""Has the functions of `cuda.bindings.v2` raise cuda.core's exceptions. A call that succeeds gains no Python frame."""

from cpython.object cimport PyObject

from cuda.bindings.errors import StatusError

cdef extern from "Python.h":
    enum: METH_FASTCALL, METH_KEYWORDS
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags

    bint PyCFunction_Check(object)
    object PyCFunction_New(PyMethodDef* definition, object self)
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)


cdef object call(tuple pair, PyObject** arguments, Py_ssize_t count, PyObject* keywords):
    try:
        return PyObject_Vectorcall(pair[0], arguments, count, keywords)
    except StatusError as error:
        status = error.status
    # Outside the handler, so that users see one exception and not a chain of two.
    raise pair[1](status)


cdef PyMethodDef definition
definition.ml_name, definition.ml_meth, definition.ml_flags = "call", <PyCFunction>call, METH_FASTCALL | METH_KEYWORDS


def translated(module, error_for):
    """The module's names, with functions that raise `error_for(status)`. Its own exceptions are left out."""
    cdef dict names = {}
    for name, value in (<dict>vars(module)).copy().items():
        if (<str>name).startswith("_") or (<str>name).endswith("Error"):
            continue
        names[name] = PyCFunction_New(&definition, (value, error_for)) if PyCFunction_Check(value) else value
    return names
