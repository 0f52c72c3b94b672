"""Loaded code, and the kernels in it. Neither belongs to a context.

Code that has been used in any way is never unloaded. Nothing can tell that no other library's graph has captured it,
and unloading it would wait for all work on the device.
"""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.checks cimport as_address
from cuda.core._base.contexts cimport context_for, initialize
from cuda.core._base.ownership cimport disown, enter_context, leave_context, new_resource
from cuda.core._base.status cimport check
from cuda.core._objects.launch.arguments cimport guess_parameters
from cuda.core._objects.launch.config cimport NativeConfig, fill_config
from cuda.core._objects.stream cimport as_stream

from _weakref import ref

from cuda.core._base import versions

cdef int PARAMETER_INFO_VERSION = 12040
# Weak references to the kernels that have been put in graphs, which the driver describes by their handles.
cdef dict graphed_by_handle = {}


cdef int unload_unused(Resource library) except -1:
    cdef cydriver.CUmoduleLoadingMode mode
    check(cydriver.cuModuleGetLoadingMode(&mode))
    if mode != cydriver.CU_MODULE_LAZY_LOADING:  # It is in every context already.
        return 0
    with nogil:
        return cydriver.cuLibraryUnload(<cydriver.CUlibrary>library.handle)


cdef Kernel new_kernel(uintptr_t handle, str name, Resource library, owner):
    cdef Kernel kernel = Kernel.__new__(Kernel)
    kernel.native, kernel.name, kernel.library, kernel.owner = handle, name, library, owner
    return kernel


cdef Kernel remember(Kernel kernel):
    """Return the object that a graph must keep, for `kernel_at` to find."""
    reference = graphed_by_handle.get(kernel.native)
    known = None if reference is None else reference()
    if known is not None and (known is kernel or kernel.owner is None):
        return known
    graphed_by_handle[kernel.native] = ref(kernel)
    return kernel


def kernel_at(uintptr_t handle):
    reference = graphed_by_handle.get(handle)
    return (reference and reference()) or Kernel.from_handle(handle)


cdef int check_about(int status, subject) except -1:
    if status:
        from cuda.core._base.errors import driver_error

        error = driver_error(status)
        error.args = (f"{error} {subject}",)
        raise error
    return 0


cdef class Library:
    """Code that the driver has loaded, and has its own copy of."""

    cdef Resource resource

    def __cinit__(self, bytes code not None):
        cdef const char* text = code  # Bytes end in the NUL that PTX needs.
        cdef cydriver.CUlibrary handle
        cdef int status
        initialize()
        with nogil:
            status = cydriver.cuLibraryLoadData(&handle, text, NULL, NULL, 0, NULL, NULL, 0)
        check_about(status, "Could not load the code.")
        self.resource = new_resource(<uintptr_t>handle, unload_unused, None, None)

    @property
    def handle(self):
        """The `CUlibrary`."""
        from cuda.bindings.driver import CUlibrary

        disown(self.resource)
        return CUlibrary(self.resource.handle)

    def get_kernel(self, bytes name not None):
        """Return the kernel with this mangled name."""
        cdef const char* text = name
        cdef cydriver.CUkernel handle
        cdef int status
        with nogil:
            status = cydriver.cuLibraryGetKernel(&handle, <cydriver.CUlibrary>self.resource.handle, text)
        label = name.decode("utf-8", "replace")
        check_about(status, f"Could not get the kernel {label!r}.")
        return new_kernel(<uintptr_t>handle, label, self.resource, None)


cdef class Kernel:
    """A `__global__` function, for `launch`. It comes from `compile_kernel` or `ObjectCode.get_kernel`."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Kernel cannot be made directly: use compile_kernel() or ObjectCode.get_kernel()")

    @staticmethod
    def from_handle(handle, mod=None):
        """Borrow a `CUkernel`, or a `CUfunction` to launch. `mod`, the `ObjectCode` that it is in, is kept alive."""
        cdef uintptr_t address = as_address(handle, "handle")
        cdef const char* name = NULL
        initialize()
        if versions.driver_version() >= PARAMETER_INFO_VERSION:
            if cydriver.cuKernelGetName(&name, <cydriver.CUkernel>address) == cydriver.CUDA_ERROR_INVALID_HANDLE:
                check_about(cydriver.cuFuncGetName(&name, <cydriver.CUfunction>address), "handle is not a kernel.")
        return new_kernel(address, hex(address) if name == NULL else name.decode("utf-8", "replace"), None, mod)

    cdef uintptr_t use(self) except? 0:
        """The handle, for anything that may load the code into a context."""
        if as_kernel(self).library is not None:
            disown(self.library)
        return self.native

    cdef uintptr_t resolve(self, Resource context) except? 0:
        """What to launch in `context`, which is current. A `CUfunction` launches sooner than a `CUkernel`."""
        cdef cydriver.CUfunction function = NULL
        cdef unsigned long long context_id
        cdef uintptr_t handle = self.use()
        if context is None or context.owner is not None:
            return handle
        # `context_for` gives the same object again only for a primary context.
        if context is not (self.home or context_for(<cydriver.CUcontext>context.handle)):
            return handle
        check(cydriver.cuCtxGetId(NULL, &context_id))
        with cython.critical_section(self):
            if self.home is context and self.home_id == context_id:
                return self.home_function
        # This fails for a handle that is a `CUfunction` already. The launch reports any other failure.
        with nogil:
            if not cydriver.cuKernelGetFunction(&function, <cydriver.CUkernel>handle):
                handle = <uintptr_t>function
        with cython.critical_section(self):
            if self.home is None or self.home is context:
                self.home, self.home_id, self.home_function = context, context_id, handle
        return handle

    cdef list parameter_layout(self):
        cdef list layout = []
        cdef uintptr_t handle = self.use()
        cdef size_t index = 0, offset, size
        cdef int status
        while True:
            # The first call may load the code.
            with nogil:
                status = cydriver.cuKernelGetParamInfo(<cydriver.CUkernel>handle, index, &offset, &size)
                if status == cydriver.CUDA_ERROR_INVALID_HANDLE:
                    status = cydriver.cuFuncGetParamInfo(<cydriver.CUfunction>handle, index, &offset, &size)
            if status == cydriver.CUDA_ERROR_INVALID_VALUE:  # The only way to learn where the list ends.
                return layout
            check_about(status, f"Could not read the parameters of the kernel {self.name!r}.")
            layout.append((offset, size))
            index += 1

    cdef Parameters parameters(self, Arguments arguments):
        """The driver is asked once. `arguments` matter only if it is too old to answer."""
        if self.known_parameters is not None:
            return self.known_parameters
        cdef int version
        check(cydriver.cuDriverGetVersion(&version))
        if version < PARAMETER_INFO_VERSION:
            return guess_parameters(self.name, arguments)
        cdef Parameters parameters = Parameters(self.name, [entry[1] for entry in self.parameter_layout()])
        with cython.critical_section(self):
            if self.known_parameters is None:  # It is set only once, so readers need no lock.
                self.known_parameters = parameters
        return parameters

    def _cluster_occupancy(self, config, stream, bint counts_clusters):
        cdef Resource queue = as_stream(stream)
        cdef uintptr_t handle = self.use()
        cdef cydriver.CUfunction function = <cydriver.CUfunction>handle
        cdef NativeConfig native
        cdef int answer, status
        fill_config(&native, config, queue.handle)
        cdef bint was_entered = enter_context(queue.context)
        with nogil:
            if counts_clusters:
                status = cydriver.cuOccupancyMaxActiveClusters(&answer, function, &native.config)
            else:
                status = cydriver.cuOccupancyMaxPotentialClusterSize(&answer, function, &native.config)
        leave_context(was_entered)
        check(status)
        return answer

    @property
    def handle(self):
        """The `CUkernel`."""
        from cuda.bindings.driver import CUkernel

        return CUkernel(self.use())

    @property
    def arguments_info(self):
        """The `offset` and `size` of each parameter."""
        from cuda.core._objects.records import ParamInfo

        versions.require_driver(PARAMETER_INFO_VERSION, "Reading a kernel's parameters")
        return [ParamInfo(*entry) for entry in self.parameter_layout()]

    @property
    def num_arguments(self):
        """The number of parameters."""
        return len(self.arguments_info)

    @property
    def attributes(self):
        """The kernel's attributes on the current device. `attributes[device]` gives those on another."""
        from cuda.core._objects.launch.queries import KernelAttributes

        return KernelAttributes(self)

    @property
    def occupancy(self):
        """Answers how well a launch would fill the current device."""
        from cuda.core._objects.launch.queries import KernelOccupancy

        return KernelOccupancy(self)

    def __eq__(self, other):
        if not isinstance(other, Kernel):
            return NotImplemented
        return self.native == (<Kernel>other).native

    def __hash__(self):
        return self.native >> 3

    def __repr__(self):
        return f"<Kernel {self.name} handle={self.native:#x}>"

    def __reduce__(self):
        raise TypeError("a Kernel belongs to this process: pickle its ObjectCode instead")
