# cython: nonecheck=True
# A Kernel that only `__new__` made has no resource.
"""Loaded code, and the kernels in it. Neither belongs to a context."""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._context cimport context_for, initialize
from cuda.core._launch.arguments cimport guess_parameters
from cuda.core._launch.config cimport NativeConfig, fill_config
from cuda.core._resource cimport enter_context, leave_context, new_resource
from cuda.core._stream cimport as_stream
from cuda.core._utils.numbers cimport as_address
from cuda.core._utils.status cimport check

import os

from cuda.core._utils import versions

cdef int PARAMETER_INFO_VERSION = 12040


cdef int unload_library(Resource library) except -1:
    with nogil:
        return cydriver.cuLibraryUnload(<cydriver.CUlibrary>library.handle)


cdef Kernel new_kernel(uintptr_t handle, str name, owner):
    cdef Kernel kernel = Kernel.__new__(Kernel)
    kernel.resource = new_resource(handle, NULL, None, owner)
    kernel.name = name
    return kernel


cdef int check_about(int status, subject) except -1:
    if status:
        from cuda.core._utils.cuda_utils import driver_error

        error = driver_error(status)
        error.args = (f"{error} {subject}",)
        raise error
    return 0


cdef class Library:
    """Code that the driver has loaded, from bytes or from a file's path."""

    cdef Resource resource

    def __init__(self, code):
        cdef bint is_path = isinstance(code, (str, os.PathLike))
        # The driver may read the code again, whenever a context first needs it. Bytes also end in the NUL PTX needs.
        if not is_path and type(code) is not bytes:
            code = bytes(memoryview(code))
        cdef bytes kept = os.fsencode(code) if is_path else code
        cdef const char* text = kept
        cdef cydriver.CUlibrary handle
        cdef int status
        initialize()
        with nogil:
            if is_path:
                status = cydriver.cuLibraryLoadFromFile(&handle, text, NULL, NULL, 0, NULL, NULL, 0)
            else:
                status = cydriver.cuLibraryLoadData(&handle, text, NULL, NULL, 0, NULL, NULL, 0)
        check_about(status, f"Could not load {code}." if is_path else "Could not load the code.")
        self.resource = new_resource(<uintptr_t>handle, unload_library, None, kept)

    @staticmethod
    def from_handle(handle):
        """Borrow a `CUlibrary`. The caller keeps it loaded."""
        cdef Library library = Library.__new__(Library)
        library.resource = new_resource(as_address(handle, "handle"), NULL, None, None)
        return library

    @property
    def handle(self):
        """The `CUlibrary`."""
        from cuda.bindings.driver import CUlibrary

        return CUlibrary(self.resource.handle)

    def disown(self):
        """Leave unloading to whoever has the handle."""
        self.resource.release = NULL

    def get_kernel(self, bytes name not None):
        """Return the kernel with this mangled name. It keeps the library loaded."""
        cdef const char* text = name
        cdef cydriver.CUkernel handle
        cdef int status
        with nogil:
            status = cydriver.cuLibraryGetKernel(&handle, <cydriver.CUlibrary>self.resource.handle, text)
        label = name.decode("utf-8", "replace")
        check_about(status, f"Could not get the kernel {label!r}.")
        return new_kernel(<uintptr_t>handle, label, self.resource)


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
        return new_kernel(address, hex(address) if name == NULL else name.decode("utf-8", "replace"), mod)

    cdef uintptr_t resolve(self, Resource context) except? 0:
        """What to launch in `context`, which is current. A `CUfunction` launches sooner than a `CUkernel`."""
        cdef cydriver.CUfunction function = NULL
        cdef unsigned long long context_id
        cdef uintptr_t handle = self.resource.handle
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
        cdef uintptr_t handle = self.resource.handle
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
        cdef cydriver.CUfunction function = <cydriver.CUfunction>self.resource.handle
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
        """The `CUkernel`. Once it is asked for, its code stays loaded, as the handle may outlive this object."""
        library = self.resource.owner
        if isinstance(library, Resource):
            (<Resource>library).release = NULL
        return self._borrowed_handle

    @property
    def _borrowed_handle(self):
        from cuda.bindings.driver import CUkernel

        return CUkernel(self.resource.handle)

    @property
    def arguments_info(self):
        """The `offset` and `size` of each parameter."""
        from cuda.core._records import ParamInfo

        versions.require_driver(PARAMETER_INFO_VERSION, "Reading a kernel's parameters")
        return [ParamInfo(*entry) for entry in self.parameter_layout()]

    @property
    def num_arguments(self):
        """The number of parameters."""
        return len(self.arguments_info)

    @property
    def attributes(self):
        """The kernel's attributes on the current device. `attributes[device]` gives those on another."""
        from cuda.core._launch.queries import KernelAttributes

        return KernelAttributes(self)

    @property
    def occupancy(self):
        """Answers how well a launch would fill the current device."""
        from cuda.core._launch.queries import KernelOccupancy

        return KernelOccupancy(self)

    def __eq__(self, other):
        if not isinstance(other, Kernel):
            return NotImplemented
        return self.resource.handle == (<Kernel>other).resource.handle

    def __hash__(self):
        return self.resource.handle >> 3

    def __repr__(self):
        return f"<Kernel {self.name} handle={self.resource.handle:#x}>"

    def __reduce__(self):
        raise TypeError("a Kernel belongs to this process: pickle its ObjectCode instead")
