cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._objects.launch.arguments cimport Arguments, Parameters
from cuda.core._base.ownership cimport Resource
from cuda.core._base.process cimport this_thread


cdef struct BestBlock:
    int device_id
    unsigned int shared_bytes
    unsigned int size  # 0 until it is known.


cdef class Kernel:
    cdef uintptr_t native  # The `CUkernel`, or a borrowed `CUfunction`.
    cdef Resource library  # None if the kernel is borrowed.
    cdef bint is_function
    cdef bytes code        # What it was loaded from, if that is known.
    cdef object owner
    cdef str name
    cdef Parameters known_parameters
    # The `CUfunction` in the first context that launched the kernel. A reset of the device changes that context's ID.
    cdef Resource home
    cdef unsigned long long home_id
    cdef uintptr_t home_function
    cdef object __weakref__

    cdef object loader     # Given `name`, it returns the loaded kernel. `native` is 0 until the first use.
    cdef bint is_declared  # It was compiled with its types, so `launch` converts numbers too.
    cdef str label
    cdef str answer        # To its type probe.
    cdef object known_signature
    cdef Parameters strict_parameters
    cdef readonly set _devices    # Those that it was launched on, or None if its code has no state.
    cdef readonly bint _is_fixed  # Something that we cannot follow may launch this very code.
    cdef unsigned int shared_by_default  # Dynamic shared memory that is known to need no opting in.
    cdef dict shared_by_device
    cdef BestBlock best_block
    cdef void* vectorcall  # NULL until it has been called.

    cdef uintptr_t use(self) except? 0
    cdef uintptr_t resolve(self, Resource context) except? 0
    cdef int note_launch(self, Resource context) except -1
    cdef int allow_shared(self, unsigned int size, Resource context) except -1
    cdef object read_signature(self)
    cdef Parameters parameters(self, Arguments arguments, bint is_strict)
    cdef list parameter_layout(self)


cdef Kernel remember(Kernel kernel)


cdef inline Kernel as_kernel(kernel):
    if not isinstance(kernel, Kernel) or (<Kernel>kernel).name is None:
        raise TypeError(f"kernel must be a Kernel, not {type(kernel).__name__}")
    return <Kernel>kernel


cdef inline uintptr_t resolved_if_current(Kernel kernel, Resource context) except? 0:
    """What `resolve` would give, or 0 unless that is known and `context` is current."""
    cdef unsigned long long current_id = 0
    cdef cydriver.CUcontext current = NULL
    if context is None or context is not kernel.home:
        return 0
    # Asking for the ID of no context is an error, which tools report.
    if not this_thread().had_context:
        if cydriver.cuCtxGetCurrent(&current) or current == NULL:
            return 0
        this_thread().had_context = True
    if cydriver.cuCtxGetId(NULL, &current_id):
        this_thread().had_context = False
        return 0
    with cython.critical_section(kernel):
        return kernel.home_function if current_id == kernel.home_id else 0
