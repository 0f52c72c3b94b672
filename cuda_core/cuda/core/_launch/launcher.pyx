"""Launching kernels."""

from cpython.object cimport PyObject
from libc.stdint cimport uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._launch.arguments cimport Arguments, Owners, PackedArguments, Parameters, as_tuple, drop, items_of, pack
from cuda.core._launch.config cimport NativeConfig, fill_config
from cuda.core._launch.kernel cimport Kernel, as_kernel, resolved_if_current
from cuda.core._resource cimport Resource, enter_context, leave_context
from cuda.core._stream cimport as_stream, is_building, keep_if_building

import sys

from cuda.core._resource import OPEN_CAPTURES


cdef extern from "Python.h":
    ctypedef object (*PyCFunction)(object, object)
    ctypedef struct PyMethodDef:
        PyCFunction ml_meth
        int ml_flags
    ctypedef struct PyCFunctionObject:
        PyMethodDef* m_ml
    enum:
        METH_FASTCALL
        METH_KEYWORDS
    object PyCFunction_NewEx(PyMethodDef* method, object owner, object module_name)
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)

# Nearly every kernel's arguments fit on the stack. Each takes at least a word.
cdef enum:
    STACK_WORDS = 128

# The driver evicts this code from the processor's cache at each launch, so the usual one calls few other modules.
cdef dict open_captures = OPEN_CAPTURES


cdef int explain_failure(int status, config, Kernel kernel) except -1:
    if status == cydriver.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
        raise ValueError(
            f"config.grid {config.grid} exceeds what the device can run at once, as a cooperative launch must: "
            "see kernel.occupancy"
        )
    from cuda.core._utils.cuda_utils import driver_error

    error = driver_error(status)
    error.add_note(f"Launching the kernel {kernel.name} with {config}")
    raise error


cdef int queue_kernel(stream, config, kernel, Arguments kernel_args) except -1:
    cdef Resource queue = as_stream(stream)
    cdef Kernel function = as_kernel(kernel)
    cdef NativeConfig native
    cdef void* stack_slots[STACK_WORDS]
    cdef uint64_t[STACK_WORDS] stack_storage
    cdef PyObject* stack_owners[STACK_WORDS]
    cdef void** slots = stack_slots
    cdef Owners owners = Owners(&stack_owners[0], 0)
    cdef Parameters parameters
    cdef PackedArguments packed
    cdef bint fits
    cdef int status
    fill_config(&native, config, queue.handle)
    cdef uintptr_t handle = resolved_if_current(function, queue.context)
    cdef bint was_entered = not handle and enter_context(queue.context)
    try:
        handle = handle or function.resolve(queue.context)
        parameters = function.known_parameters
        if parameters is None:
            parameters = function.parameters(kernel_args)
        fits = parameters.storage_size <= sizeof(stack_storage) and parameters.count <= STACK_WORDS
        # To the packer, 0 means no stream. The null stream is the legacy one, or waits for it.
        if fits and not (open_captures and is_building(queue.handle)):
            pack(parameters, kernel_args, slots, <char*>stack_storage, queue.handle or 1, &owners)
        else:
            packed = PackedArguments(parameters, as_tuple(kernel_args), queue.handle or 1)
            slots = packed.slots
            keep_if_building(queue, packed.owners, function)
            handle = function.resource.handle  # A graph knows its kernels by this.
        with nogil:
            status = cydriver.cuLaunchKernelEx(&native.config, <cydriver.CUfunction>handle, slots, NULL)
    finally:
        drop(&owners)
        if was_entered:
            leave_context(was_entered)
    return explain_failure(status, config, function) if status else 0


def launch(stream, config, kernel, *kernel_args):
    """Queue a kernel on a stream. Nothing is launched unless the arguments match its parameters in count and size."""
    queue_kernel(stream, config, kernel, items_of(kernel_args))


cdef object launch_with_tuple = launch


cdef object launch_in_place(module, PyObject** given, Py_ssize_t count, PyObject* keywords):
    if count < 3 or keywords != NULL:
        return PyObject_Vectorcall(launch_with_tuple, given, count, keywords)
    queue_kernel(<object>given[0], <object>given[1], <object>given[2], Arguments(given + 3, count - 3))


# For `*kernel_args`, Cython makes two tuples on each call. This `launch` is the same but for that.
cdef PyMethodDef in_place = (<PyCFunctionObject*>launch_with_tuple).m_ml[0]
in_place.ml_meth = <PyCFunction><void*>launch_in_place
in_place.ml_flags = METH_FASTCALL | METH_KEYWORDS
globals()["launch"] = PyCFunction_NewEx(&in_place, sys.modules[__name__], __name__)
