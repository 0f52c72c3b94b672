"""Loaded code, and the kernels in it. Neither belongs to a context.

Code that has been used in any way is never unloaded. Nothing can tell that no other library's graph has captured it,
and unloading it would wait for all work on the device.
"""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.checks cimport as_address
from cuda.core._base.contexts cimport context_for, initialize, is_primary
from cuda.core._base.ownership cimport disown, enter_context, leave_context, new_resource, typed_handle
from cuda.core._base.status cimport check
from cuda.core._objects.launch.arguments cimport guess_parameters
from cuda.core._objects.launch.code_images cimport ABSENT, UNKNOWN, count_in_image
from cuda.core._objects.launch.config cimport NativeConfig, fill_config
from cuda.core._objects.stream cimport as_stream

from _weakref import ref

from cuda.core._base import upward, versions
from cuda.core._base.interning import interned

ctypedef int (*CountParameters)(uintptr_t handle, size_t* count) noexcept nogil

cdef int NAME_VERSION = 12030
cdef int PARAMETER_INFO_VERSION = 12040
cdef int LIBRARY_OF_KERNEL_VERSION = 12050
cdef int PARAMETER_COUNT_VERSION = 13020
cdef int SHARED_WITHOUT_OPTING_IN = 48 << 10
# Weak references to the kernels that have been put in graphs, which the driver describes by their handles.
cdef dict graphed_by_handle = {}
cdef object queries_module = None


cdef object queries():
    """It is imported at its first use, as it needs the Python bindings."""
    global queries_module
    if queries_module is None:
        import cuda.core._objects.launch.queries as queries_module
    return queries_module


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


def unloaded_kernel(str symbol not None, loader):
    """A kernel that needs no GPU until it is used, and that can be moved to other code. It equals only itself."""
    cdef Kernel kernel = new_kernel(0, symbol, None, None)
    kernel.loader = loader
    return kernel


cdef Kernel remember(Kernel kernel):
    """Return the object that a graph must keep, for `kernel_at` to find."""
    kernel._is_fixed = True
    reference = graphed_by_handle.get(kernel.native)
    known = None if reference is None else reference()
    if known is not None and (known is kernel or kernel.owner is None):
        return known
    graphed_by_handle[kernel.native] = ref(kernel)
    return kernel


def kernel_at(handle):
    reference = graphed_by_handle.get(int(handle))
    return (reference and reference()) or Kernel.from_handle(handle)


cdef int check_about(int status, subject) except -1:
    if status:
        from cuda.core._base.errors import driver_error

        error = driver_error(status)
        error.args = (f"{error} {subject}",)
        raise error
    return 0


cpdef object listed_parameter_count(bytes code, bytes name):
    """How many parameters the code gives the kernel, or None if it does not tell."""
    images = [code]
    if code.startswith(b"\x50\xed\x55\xba"):
        from cuda.core._objects.launch.fatbins import images_in

        images = images_in(code)
    # Only the driver knows which image it chose, so all must agree.
    counts = {count_in_image(image, name) for image in images} - {ABSENT}
    return counts.pop() if len(counts) == 1 and UNKNOWN not in counts else None


cdef object parameter_count(Kernel kernel):
    """None if only a call that fails can tell."""
    cdef void* query = NULL
    cdef cydriver.CUdriverProcAddressQueryResult found
    cdef const char* symbol = b"cuKernelGetParamCount"
    cdef size_t count = 0
    cdef int version, status
    check(cydriver.cuDriverGetVersion(&version))
    if version >= PARAMETER_COUNT_VERSION:
        if kernel.is_function:
            symbol = b"cuFuncGetParamCount"
        # CUDA 12's bindings have neither.
        cydriver.cuGetProcAddress(symbol, &query, PARAMETER_COUNT_VERSION, 0, &found)
    if query != NULL:
        with nogil:
            status = (<CountParameters>query)(kernel.native, &count)
        if not status:
            return count
    return None if kernel.code is None else listed_parameter_count(kernel.code, kernel.name.encode())


cdef int read_name(Kernel kernel, const char** name) except -1:
    if kernel.is_function:
        return cydriver.cuFuncGetName(name, <cydriver.CUfunction>kernel.native)
    return cydriver.cuKernelGetName(name, <cydriver.CUkernel>kernel.native)


cdef bytes code_of(uintptr_t handle, mod):
    """The code of `mod`, if the `CUkernel` is really in it."""
    cdef cydriver.CUlibrary home = NULL
    libraries = getattr(mod, "_libraries", None)
    if not libraries or not isinstance(libraries[0], Library) or versions.driver_version() < LIBRARY_OF_KERNEL_VERSION:
        return None
    cdef Library library = libraries[0]
    cydriver.cuKernelGetLibrary(&home, <cydriver.CUkernel>handle)
    return library.code if <uintptr_t>home == library.resource.handle else None


cdef class Library:
    """Code that the driver has loaded, and has its own copy of."""

    cdef Resource resource
    cdef bytes code

    def __cinit__(self, bytes code not None):
        cdef const char* text = code  # Bytes end in the NUL that PTX needs.
        cdef cydriver.CUlibrary handle
        cdef int status
        initialize()
        with nogil:
            status = cydriver.cuLibraryLoadData(&handle, text, NULL, NULL, 0, NULL, NULL, 0)
        check_about(status, "Could not load the code.")
        self.resource = new_resource(<uintptr_t>handle, unload_unused, None, None)
        self.code = code

    @property
    def handle(self):
        """The `CUlibrary`."""
        disown(self.resource)
        return typed_handle("CUlibrary", self.resource.handle)

    def get_kernel(self, bytes name not None):
        """Return the kernel with this mangled name."""
        cdef const char* text = name
        cdef cydriver.CUkernel handle
        cdef int status
        with nogil:
            status = cydriver.cuLibraryGetKernel(&handle, <cydriver.CUlibrary>self.resource.handle, text)
        label = name.decode("utf-8", "replace")
        check_about(status, f"Could not get the kernel {label!r}.")
        cdef Kernel kernel = new_kernel(<uintptr_t>handle, label, self.resource, None)
        kernel.code = self.code
        return kernel

    def get_variable(self, bytes name not None):
        """Return the address and the size of a variable in the current context."""
        cdef const char* text = name
        cdef cydriver.CUdeviceptr address
        cdef size_t size
        cdef int status
        disown(self.resource)
        with nogil:
            status = cydriver.cuLibraryGetGlobal(&address, &size, <cydriver.CUlibrary>self.resource.handle, text)
        check_about(status, f"Could not get the variable {name.decode('utf-8', 'replace')!r}.")
        return address, size


cdef int kernel_attribute(Kernel kernel, cydriver.CUfunction_attribute attribute, int device_id) except? -1:
    cdef uintptr_t handle = kernel.use()
    cdef int value, status
    with nogil:
        if kernel.is_function:
            status = cydriver.cuFuncGetAttribute(&value, attribute, <cydriver.CUfunction>handle)
        else:
            status = cydriver.cuKernelGetAttribute(&value, attribute, <cydriver.CUkernel>handle, device_id)
    check(status)
    return value


cdef class Kernel:
    """Kernel()\n--\n
    A `__global__` function, to call or to `launch`. It comes from a `Module`, `compile_kernel` or `ObjectCode`.
    """

    def __call__(self, *arguments, threads=None, grid=None, block=None, shmem_size=None, config=None, stream=None):
        """Queue the kernel. Give `threads`, or `grid` and `block`, or `config`. Each extent is an int or up to three.

        arguments: one for each parameter, checked against its C++ type.
        threads: how many to run, rounded up to whole blocks. With 0, nothing is launched.
        grid: the number of blocks.
        block: the number of threads in a block. With `threads`, it defaults to a size that fills the device.
        shmem_size: a block's dynamic shared memory, in bytes.
        config: a `LaunchConfig`, in place of those four.
        stream: by default, the current stream of the arrays' library, or else the default stream.

        Raises `TypeError` for an argument of the wrong type or the wrong number of them, `OverflowError` for a number
        that does not fit, and `ValueError` for an array that is misaligned, not contiguous, read-only or on another
        device. Nothing is then launched.
        """
        upward.call_kernel(as_kernel(self), arguments, threads, grid, block, shmem_size, config, stream)

    def _declare(self, str label not None, str answer not None):
        self.is_declared, self.label, self.answer = True, label, answer

    def _move(self, str symbol not None, loader):
        """Launch the same function of other code from now on, and keep track of where, as that code has state."""
        with cython.critical_section(self):
            self.name, self.loader, self.native, self.home_id, self.shared_by_device = symbol, loader, 0, 0, None
            self._devices, self._is_fixed = self._devices or set(), False

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Kernel cannot be made directly: use compile_kernel() or ObjectCode.get_kernel()")

    @staticmethod
    def from_handle(handle, mod=None):
        """Wrap a kernel that something else has loaded.

        handle: a `CUkernel`, or a `CUfunction` to launch, or the address of either.
        mod: the `ObjectCode` that it is in, which is kept alive.

        Raises `CUDAError` if the driver says that `handle` is not a kernel.
        """
        cdef uintptr_t address = as_address(handle, "handle")
        cdef const char* name = NULL
        cdef Kernel kernel = new_kernel(address, hex(address), None, mod)
        initialize()
        kernel.is_function = type(handle) is not int and isinstance(handle, type(typed_handle("CUfunction", 0)))
        if versions.driver_version() < NAME_VERSION:
            return kernel
        cdef int status = read_name(kernel, &name)
        if status == cydriver.CUDA_ERROR_INVALID_HANDLE:  # An address does not say which of the two it is.
            kernel.is_function = not kernel.is_function
            check_about(read_name(kernel, &name), "handle is not a kernel.")
        if name != NULL:
            kernel.name = name.decode("utf-8", "replace")
            kernel.code = None if kernel.is_function else code_of(address, mod)
        return kernel

    cdef uintptr_t use(self) except? 0:
        """The handle, for anything that may load the code into a context."""
        cdef Kernel loaded
        while not as_kernel(self).native and self.loader is not None:
            loader = self.loader
            loaded = loader(self.name)
            with cython.critical_section(self):
                if self.loader is loader:
                    self.native, self.library, self.code = loaded.native, loaded.library, loaded.code
        if self.library is not None:
            disown(self.library)
        return self.native

    cdef int note_launch(self, Resource context) except -1:
        self._devices.add(context.device_id)
        # A green context shares the variables of the primary one. Any other has its own.
        self._is_fixed |= context.owner is None and not is_primary(context)
        return 0

    cdef int allow_shared(self, unsigned int size, Resource context) except -1:
        """Opt in to the device's whole shared memory, if a block needs that and fits it. `context` is current."""
        cdef cydriver.CUfunction_attribute dynamic = cydriver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        cdef cydriver.CUdevice_attribute opted_in = cydriver.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        cdef int device_id = context.device_id, most, status = 0
        cdef dict allowed_by_device = self.shared_by_device or {}
        if size <= self.shared_by_default or size <= allowed_by_device.get(device_id, 0):
            return 0
        cdef int static = kernel_attribute(self, cydriver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device_id)
        cdef int allowed = kernel_attribute(self, dynamic, device_id)
        cdef uintptr_t handle = self.use()
        self.shared_by_default = max(0, SHARED_WITHOUT_OPTING_IN - static)
        check(cydriver.cuDeviceGetAttribute(&most, opted_in, device_id))
        if max(<unsigned int>allowed, self.shared_by_default) < size <= <unsigned int>(most - static):
            allowed = most - static
            with nogil:
                if self.is_function:
                    status = cydriver.cuFuncSetAttribute(<cydriver.CUfunction>handle, dynamic, allowed)
                else:
                    status = cydriver.cuKernelSetAttribute(dynamic, allowed, <cydriver.CUkernel>handle, device_id)
            check(status)
        self.shared_by_device = {**allowed_by_device, device_id: allowed}
        return 0

    cdef object read_signature(self):
        if self.known_signature is None:
            from cuda.core._objects.launch.signature import signature_of

            self.known_signature = signature_of(as_kernel(self).name, self.answer or "", self.label or "")
        return self.known_signature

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
        # The launch reports any failure.
        with nogil:
            if not self.is_function and not cydriver.cuKernelGetFunction(&function, <cydriver.CUkernel>handle):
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
        count = parameter_count(self)
        while index != count:
            # The first call may load the code.
            with nogil:
                if self.is_function:
                    status = cydriver.cuFuncGetParamInfo(<cydriver.CUfunction>handle, index, &offset, &size)
                else:
                    status = cydriver.cuKernelGetParamInfo(<cydriver.CUkernel>handle, index, &offset, &size)
            if status == cydriver.CUDA_ERROR_INVALID_VALUE:  # With no count, this is how the list ends.
                break
            check_about(status, f"Could not read the parameters of the kernel {self.name!r}.")
            layout.append((offset, size))
            index += 1
        return layout

    cdef Parameters parameters(self, Arguments arguments, bint is_strict):
        """The driver is asked once. `arguments` matter only if it is too old to answer."""
        cdef Parameters known = self.strict_parameters if is_strict else self.known_parameters
        cdef int version
        if known is not None:
            return known
        check(cydriver.cuDriverGetVersion(&version))
        if version < PARAMETER_INFO_VERSION:
            return guess_parameters(self.name, arguments)
        signature = self.read_signature() if is_strict or self.is_declared else None
        if is_strict and signature is None and self.answer:
            import warnings

            message = f"the compiler did not tell the types of {self.label or self.name}, so only sizes are checked"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        known = Parameters(self.name, [entry[1] for entry in self.parameter_layout()], signature, is_strict)
        # Each is set only once, so readers need no lock.
        with cython.critical_section(self):
            if is_strict and self.strict_parameters is None:
                self.strict_parameters = known
            elif not is_strict and self.known_parameters is None:
                self.known_parameters = known
        return known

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
        self._is_fixed = True
        return typed_handle("CUkernel", self.use())

    @property
    def signature(self):
        """The name and the parameters' types, as C++. None for ready-made code whose name is not mangled."""
        signature = self.read_signature()
        return None if signature is None else signature.text

    @property
    def _address(self):
        return self.use()

    @property
    def _is_function(self):
        return self.is_function

    @property
    def _handle(self):
        return self.handle

    @property
    def arguments_info(self):
        """The `offset` and `size` of each parameter. It needs a driver for CUDA 12.4."""
        from cuda.core._objects.records import ParamInfo

        versions.require_driver(PARAMETER_INFO_VERSION, "Reading a kernel's parameters")
        return [ParamInfo(*entry) for entry in self.parameter_layout()]

    @property
    def num_arguments(self):
        """The number of parameters. It needs a driver for CUDA 12.4."""
        cdef Parameters known = self.known_parameters or self.strict_parameters
        if known is None:
            versions.require_driver(PARAMETER_INFO_VERSION, "Reading a kernel's parameters")
        return len(self.parameter_layout()) if known is None else known.count

    @property
    def attributes(self):
        """The kernel's attributes on the current device. `attributes[device]` gives those on another."""
        return interned(queries().KernelAttributes, self)

    @property
    def occupancy(self):
        """Answers how well a launch would fill the current device."""
        return interned(queries().KernelOccupancy, self)

    def __eq__(self, other):
        if not isinstance(other, Kernel):
            return NotImplemented
        if self.loader is not None or (<Kernel>other).loader is not None:
            return self is other
        return self.native == (<Kernel>other).native

    def __hash__(self):
        return hash(self.native if self.loader is None else id(self))

    def __repr__(self):
        return f"<Kernel {self.label or self.name} handle={self.native:#x}>"

    def __reduce__(self):
        raise TypeError("a Kernel belongs to this process: pickle its Module or its ObjectCode instead")
