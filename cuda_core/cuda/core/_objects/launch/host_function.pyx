"""Host functions in stream order."""

from cpython.buffer cimport PyBUF_ANY_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from cuda.bindings cimport cydriver
from cuda.core._base.checks cimport as_size
from cuda.core._base.deferred cimport collect_if_overdue, drop_later
from cuda.core._base.keeping cimport keep_if_captured
from cuda.core._base.ownership cimport Resource, enter_context, leave_context
from cuda.core._base.process cimport allow_exit, delay_exit, this_thread
from cuda.core._base.status cimport check
from cuda.core._objects.stream cimport Capturer, as_stream

import sys

cdef struct CopyRecord:
    void* dst
    void* src
    size_t nbytes


cdef void copy_on_host(void* record) noexcept nogil:
    cdef CopyRecord* copy = <CopyRecord*>record
    if copy.nbytes:
        memcpy(copy.dst, copy.src, copy.nbytes)


COPY_FUNCTION_ADDRESS = <uintptr_t>copy_on_host


def host_range(memory, bint is_written):
    """Return the address and the size of a contiguous bytes-like object."""
    cdef Py_buffer view
    PyObject_GetBuffer(memory, &view, PyBUF_ANY_CONTIGUOUS | (PyBUF_WRITABLE if is_written else 0))
    try:
        return <uintptr_t>view.buf, view.len
    finally:
        PyBuffer_Release(&view)


cdef uintptr_t native_address(function) except? 0:
    """0 unless it is a ctypes function."""
    ctypes = sys.modules.get("ctypes")
    if ctypes is None or not isinstance(function, ctypes._CFuncPtr):
        return 0
    if function.restype is not None or tuple(function.argtypes or ()) != (ctypes.c_void_p,):
        raise TypeError("fn must have the prototype of a CUhostFn, which is ctypes.CFUNCTYPE(None, ctypes.c_void_p)")
    if not function:
        raise ValueError("fn is a null function pointer")
    # Not ctypes.cast, which would tie the function into a reference cycle.
    return int.from_bytes(bytes(function), sys.byteorder)


cdef class HostFunction:
    """A checked function and its argument, for the driver to call."""

    def __cinit__(self, fn, user_data):
        self.function = fn
        self.native = <NativeFunction>native_address(fn)
        if self.native == NULL:
            if not callable(fn):
                raise TypeError(f"fn must be callable, not {type(fn).__name__}")
            if user_data is not None:
                raise ValueError("user_data is only for ctypes functions: a Python callable takes no arguments")
        elif isinstance(user_data, int):
            self.user_data = <void*>as_size(user_data, "user_data")
        elif user_data is not None:
            try:
                self.payload = bytearray(memoryview(user_data))
            except TypeError:
                raise TypeError(f"user_data must be an address or bytes-like, not {type(user_data).__name__}") from None
            self.user_data = <char*>self.payload if self.payload else NULL
            self.memory = getattr(user_data, "_memory", None)
        if self.native == copy_on_host:
            if self.user_data == NULL or self.payload is not None and len(self.payload) != sizeof(CopyRecord):
                raise ValueError("HOST_COPY_FN needs user_data from pack_host_copy_args()")


cdef void call_python(void* host_function) noexcept with gil:
    # With nobody to catch it, an exception goes to sys.unraisablehook.
    (<HostFunction>host_function).function()


cdef void run_host_function(void* host_function) noexcept nogil:
    if not delay_exit():
        return
    this_thread().is_in_callback = True
    if (<HostFunction>host_function).native == NULL:
        call_python(host_function)
    else:
        (<HostFunction>host_function).native((<HostFunction>host_function).user_data)
    this_thread().is_in_callback = False
    allow_exit()


cdef void run_once(void* host_function) noexcept nogil:
    run_host_function(host_function)
    drop_later(host_function)


def host_launch(stream, fn, *, user_data=None):
    """Queue a call of a function on one of the driver's threads. In a capture, it is called at every replay.

    stream: its later work waits until the function returns.
    fn: a Python callable with no arguments, or a ctypes `CUhostFn`. It must not call CUDA. Its exceptions go to
        `sys.unraisablehook`.
    user_data: what a ctypes function receives: an address, or bytes, which are copied.

    Raises `ValueError` for `user_data` with a Python callable, and `RuntimeError` if `stream` is a `GraphBuilder` that
    is not building.
    """
    cdef Resource queue = as_stream(stream)
    cdef HostFunction function = HostFunction(fn, user_data)
    cdef NativeFunction run = run_once
    cdef int status
    collect_if_overdue()
    cdef bint was_entered = enter_context(queue.context)
    try:
        if keep_if_captured(queue, [function]):
            run = run_host_function
        elif isinstance(stream, Capturer):
            raise RuntimeError("this GraphBuilder is not building: call begin_building() first")
        else:
            Py_INCREF(function)
        with nogil:
            status = cydriver.cuLaunchHostFunc(<cydriver.CUstream>queue.handle, run, <void*>function)
        if status and run == run_once:
            Py_DECREF(function)
    finally:
        leave_context(was_entered)
    check(status)
