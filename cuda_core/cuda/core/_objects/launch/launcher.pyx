"""Launching kernels."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t, uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base cimport captures
from cuda.core._base.contexts cimport stream_context
from cuda.core._base.keeping cimport CapturedOwners, keep_again, keep_until_done, owners_if_captured
from cuda.core._base.ownership cimport Resource, enter_context, leave_context
from cuda.core._objects.exchange.ordering cimport Consumer
from cuda.core._objects.launch.arguments cimport Owners, Parameters, as_list, drop, items_of, own_passed, pack, start
from cuda.core._objects.launch.config cimport NativeConfig, fill_config
from cuda.core._objects.launch.kernel cimport Kernel, as_kernel, remember, resolved_if_current
from cuda.core._objects.stream cimport as_stream

import sys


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


cdef int explain_failure(int status, config, Kernel kernel, Resource queue) except -1:
    if status == cydriver.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
        raise ValueError(
            f"config.grid {config.grid} exceeds what the device can run at once, as a cooperative launch must: "
            "see kernel.occupancy"
        )
    from cuda.core._base.errors import driver_error
    from cuda.core._objects.launch.limits import explain, is_about_limits

    error = driver_error(status)
    if is_about_limits(status):
        explain(error, kernel, config, stream_context(queue).device_id)
    error.add_note(f"Launching the kernel {kernel.label or kernel.name} with {config}")
    raise error


cdef int queue_kernel(
    Resource queue, Resource context, config, Kernel function, Arguments arguments, int flags
) except -1:
    """`context` is the stream's, or None if that is not known."""
    cdef Consumer consumer
    cdef NativeConfig native
    cdef void* stack_slots[STACK_WORDS]
    cdef uint64_t[STACK_WORDS] stack_storage
    cdef PyObject* stack_owners[STACK_WORDS]
    cdef void** slots = stack_slots
    cdef char* storage = <char*>stack_storage
    cdef Owners owners
    cdef Parameters parameters
    cdef bint is_captured
    cdef CapturedOwners captured = None
    cdef Py_ssize_t index
    cdef int status = 0
    start(&owners, &stack_owners[0])
    owners.device_id, owners.followed_libraries = -1 if context is None else context.device_id, flags & LIBRARY_BITS
    fill_config(&native, config, queue.handle)
    cdef uintptr_t handle = resolved_if_current(function, context)
    cdef unsigned long long context_id = function.home_id if handle else 0
    cdef bint was_entered = not handle and enter_context(context)
    try:
        if not handle:
            handle = function.resolve(context)
        if function._devices is not None:
            function.note_launch(context or stream_context(queue))
        if native.config.sharedMemBytes > function.shared_by_default:
            function.allow_shared(native.config.sharedMemBytes, context or stream_context(queue))
        parameters = function.strict_parameters if flags & IS_STRICT else function.known_parameters
        if parameters is None:
            parameters = function.parameters(arguments, flags & IS_STRICT)
        if parameters.storage_size > sizeof(stack_storage) or parameters.count > STACK_WORDS:
            slots = <void**>PyMem_Malloc(2 * parameters.count * sizeof(void*) + parameters.storage_size)
            if slots == NULL:
                raise MemoryError()
            owners.items = <PyObject**>(slots + parameters.count)
            storage = <char*>(owners.items + parameters.count)
        consumer = pack(parameters, arguments, slots, storage, queue, &owners)
        if flags & CHECKS_ONLY:
            return 0
        # Only now, as following a producer can draw the stream into its capture.
        if (
            owners.count
            or owners.passed_count
            or captures.open_captures
            or function.owner is not None
            or function._devices is not None
        ):
            captured = owners_if_captured(queue.handle)
        is_captured = captured is not None
        if is_captured or owners.outlast_launch:
            own_passed(&owners)
        if is_captured:
            for index in range(owners.count):
                captured.keep(<object>owners.items[index])
            captured.keep(remember(function))
            handle = function.native  # A graph knows its kernels by this.
        with nogil:
            status = cydriver.cuLaunchKernelEx(&native.config, <cydriver.CUfunction>handle, slots, NULL)
        if not is_captured and not status:
            if owners.passed_count:
                owners.passed_count = keep_again(queue, context_id, owners.passed, owners.passed_count)
                own_passed(&owners)
            if owners.outlast_launch:
                keep_until_done(queue, as_list(&owners))
            if consumer is not None:
                consumer.finish(flags & ORDERS_PRODUCERS)
        if status:
            explain_failure(status, config, function, queue)
    finally:
        drop(&owners)
        if slots != stack_slots:
            PyMem_Free(slots)
        if was_entered:
            leave_context(was_entered)
    return 0


cdef inline int launch_on(stream, config, kernel, Arguments arguments) except -1:
    cdef Resource queue = as_stream(stream)
    return queue_kernel(queue, queue.context, config, as_kernel(kernel), arguments, 0)


def launch(stream, config, kernel, *kernel_args):
    """Queue a kernel.

    stream: any library's stream, or a `GraphBuilder`.
    config: the shape and the attributes of the launch.
    kernel: what to run.
    kernel_args: one for each parameter: a number, a struct, a `Buffer`, any library's array, a texture, a surface, a
        tensor map, or None for a null pointer.

    Raises `TypeError` if the arguments do not match the parameters in count and size, `OverflowError` for a number that
    does not fit, and `ValueError` for host memory that the device cannot reach or a cooperative grid that is too large.
    Nothing is then launched.
    """
    launch_on(stream, config, kernel, items_of(kernel_args))


cdef object launch_with_tuple = launch


cdef object launch_in_place(module, PyObject** given, Py_ssize_t count, PyObject* keywords):
    if count < 3 or keywords != NULL:
        return PyObject_Vectorcall(launch_with_tuple, given, count, keywords)
    launch_on(<object>given[0], <object>given[1], <object>given[2], Arguments(given + 3, count - 3))


# For `*kernel_args`, Cython makes two tuples on each call. This `launch` is the same but for that.
cdef PyMethodDef in_place = (<PyCFunctionObject*>launch_with_tuple).m_ml[0]
in_place.ml_meth = <PyCFunction><void*>launch_in_place
in_place.ml_flags = METH_FASTCALL | METH_KEYWORDS
globals()["launch"] = PyCFunction_NewEx(&in_place, sys.modules[__name__], __name__)
