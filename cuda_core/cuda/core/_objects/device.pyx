"""Devices."""

cimport cython

from cuda.bindings cimport cydriver
from cuda.core._base.checks cimport as_bounded
from cuda.core._base.contexts cimport current_context, initialize, primary_context
from cuda.core._base.deferred cimport collect
from cuda.core._base.ownership cimport Resource, enter_context, hold, leave_context, live, peek
from cuda.core._base.status cimport check
from cuda.core._objects.context cimport Context
from cuda.core._objects.event cimport create_event
from cuda.core._objects.stream cimport Stream, borrow_stream, create_stream, default_stream

from _thread import _local

from cuda.core._base import upward

cdef object per_thread = _local()


cdef tuple thread_devices():
    cdef int count
    cdef DeviceState device
    try:
        return per_thread.devices
    except AttributeError:
        initialize()
    check(cydriver.cuDeviceGetCount(&count))
    devices = []
    for ordinal in range(count):
        device = DeviceState.__new__(Device)
        device.device_id, device.known = ordinal, {}
        devices.append(device)
    per_thread.devices = tuple(devices)
    return per_thread.devices


def find_device(cls, device_id=None):
    """Return this thread's object for a device: the one with this ordinal, or else the current one, or else 0."""
    cdef tuple devices = thread_devices()
    cdef int ordinal = 0
    cdef cydriver.CUcontext current = NULL
    if device_id is None:
        check(cydriver.cuCtxGetCurrent(&current))
        if current != NULL:
            check(cydriver.cuCtxGetDevice(&ordinal))
        return devices[ordinal]
    if isinstance(device_id, DeviceState):
        return device_id
    return devices[as_bounded(device_id, "device_id", 0, len(devices) - 1)]


def device_with_uuid(uuid):
    for device in thread_devices():
        if device.uuid == uuid:
            return device
    raise RuntimeError(f"no device with the UUID {uuid} is visible to this process")


def device_attribute(int device_id, int attribute, if_unknown=None, int since=0):
    cdef int value, version, status
    if since:
        check(cydriver.cuDriverGetVersion(&version))
        if version < since:
            return if_unknown
    # A few attributes are measured on the hardware, which takes a while.
    with nogil:
        status = cydriver.cuDeviceGetAttribute(&value, <cydriver.CUdevice_attribute>attribute, device_id)
    if status == cydriver.CUDA_ERROR_INVALID_VALUE and if_unknown is not None:
        return if_unknown
    check(status)
    return value


cdef class DeviceState:
    """DeviceState(device_id=None)\n--\n
    All of `Device` but `__new__`, which an extension type cannot override.
    """

    cdef readonly int device_id
    """The ordinal, among the devices that are visible to this process."""
    cdef Resource bound_context
    cdef Context shown_context  # The object that users were last given for it, or gave.
    cdef object chosen_memory_resource
    cdef dict known  # What never changes, by the name of its property.

    cdef Resource context_or_none(self):
        with cython.critical_section(self):
            return self.bound_context

    cdef Resource required_context(self):
        cdef Resource context = self.context_or_none()
        if context is None:
            from cuda.core._base.errors import CUDAError

            raise CUDAError(f"Device {self.device_id} is not yet initialized on this thread: call set_current() first")
        return context

    cdef int bind(self, Resource context, Context shown) except -1:
        """What is replaced is dropped after the lock."""
        shown = self.show(context) if shown is None else shown
        with cython.critical_section(self):
            self.bound_context, context = context, self.bound_context
            self.shown_context, shown = shown, self.shown_context
        return 0

    cdef Context show(self, Resource context):
        cdef Context shown
        with cython.critical_section(self):
            shown = self.shown_context
        if shown is not None and shown.identity == context.handle and peek(shown) is not None:
            return shown
        return <Context>hold(Context, context)

    @classmethod
    def get_all_devices(cls):
        """Return every visible device."""
        return thread_devices()

    def set_current(self, ctx=None):
        """Make the device's primary context current on this thread, and return None.

        ctx: a `Context` to make current instead. The call then returns the one that was current, or None.
        """
        cdef Resource context, previous = None
        if ctx is None:
            context = primary_context(self.device_id)
        elif isinstance(ctx, Context):
            context, previous = live(ctx), current_context()
        else:
            raise TypeError(f"ctx must be a Context, not {type(ctx).__name__}")
        check(cydriver.cuCtxSetCurrent(<cydriver.CUcontext>context.handle))
        shown = None if previous is None else self.show(previous)
        (self if context.device_id == self.device_id else <DeviceState>Device(context.device_id)).bind(context, ctx)
        return shown

    def __enter__(self):
        cdef Resource context = self.context_or_none() or primary_context(self.device_id)
        check(cydriver.cuCtxPushCurrent(<cydriver.CUcontext>context.handle))
        self.bind(context, None)
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        leave_context(True)

    def create_stream(self, obj=None, options=None):
        """Create a stream, or wrap another library's.

        obj: a stream to wrap, which has `__cuda_stream__`. It is kept alive.
        options: a `StreamOptions`, or a dict of its fields.

        Raises `ValueError` if both are given, or if the device lacks the priority.
        """
        cdef Resource context = self.required_context()
        if obj is None:
            return create_stream(context, options)
        if options is not None:
            raise ValueError("obj and options cannot both be given: an existing stream's options are fixed")
        return hold(Stream, borrow_stream(obj, "obj"))

    def create_event(self, options=None):
        """Create an event without recording it.

        options: an `EventOptions`, or a dict of its fields.

        Raises `TypeError` if `options` has both `ipc_enabled` and `timing_enabled`.
        """
        return create_event(self.required_context(), options)

    def create_context(self, options=None):
        """Create a green context, which runs on a part of the device. It is not made current.

        options: a `ContextOptions`, or a dict of its fields.

        Raises `ValueError` if there are no resources, or if one is empty, from a dry run or of another device.
        """
        return upward.create_context(self, options)

    def create_graph_builder(self):
        """Create a builder that captures work into a graph, on a stream of its own."""
        return upward.GraphBuilder._create(self.create_stream())

    def create_opaque_array(self, options):
        """Allocate an array in the layout that textures and surfaces use.

        options: an `OpaqueArrayOptions`, or a dict of its fields.

        Raises `CUDAError` if the shape is over the device's limits.
        """
        return upward.create_opaque_array(self, options)

    def create_mipmapped_array(self, options):
        """Allocate an array for textures that has several levels of detail.

        options: a `MipmappedArrayOptions`, or a dict of its fields.

        Raises `CUDAError` if the shape is over the device's limits.
        """
        return upward.create_mipmapped_array(self, options)

    def create_texture_object(self, *, resource, options=None):
        """Create a texture, through which kernels sample memory.

        resource: describes the memory.
        options: a `TextureObjectOptions`, or a dict of its fields.

        Raises `ValueError` if the memory is an array of another device, or a buffer that is misaligned or that no
        device can use.
        """
        return upward.create_texture_object(self, resource=resource, options=options)

    def create_surface_object(self, *, resource):
        """Create a surface, through which kernels read and write an array.

        resource: from `ResourceDescriptor.from_opaque_array`.

        Raises `ValueError` unless the array is on this device and has `is_surface_load_store`.
        """
        return upward.create_surface_object(self, resource=resource)

    def to_system_device(self):
        """Return the same GPU as a `cuda.core.system.Device`."""
        return upward.device_of_uuid(self.uuid)

    def allocate(self, size, *, stream):
        """Return a `Buffer` from `memory_resource`. Its contents are undefined.

        size: in bytes.
        stream: orders the allocation. Work on another stream must wait for this one before it uses the buffer.

        Raises `CUDAOutOfMemoryError` if there is no room. A pool raises `RuntimeError` if `stream` is being captured.
        """
        self.required_context()
        return self.memory_resource.allocate(size, stream=stream)

    def sync(self):
        """Wait until all work in `context` is done. Ctrl-C cannot interrupt the wait.

        Raises `CUDAError` if any of that work failed.
        """
        cdef int status
        cdef bint was_entered = enter_context(self.required_context())
        with nogil:
            status = cydriver.cuCtxSynchronize()
        leave_context(was_entered)
        check(status)
        collect()

    def can_access_peer(self, peer):
        """Whether this device can use the memory of `peer`, a `Device` or an ordinal.

        Raises `ValueError` if there is no such device.
        """
        cdef int other = Device(peer).device_id
        cdef int answer = 1
        if other != self.device_id:
            check(cydriver.cuDeviceCanAccessPeer(&answer, self.device_id, other))
        return answer != 0

    @property
    def context(self):
        """The context that `set_current()` or `with` last chose for this device. Before that, it raises `CUDAError`."""
        cdef Resource context = self.required_context()
        cdef Context shown = self.show(context)
        with cython.critical_section(self):
            if self.bound_context is context:
                self.shown_context = shown
        return shown

    @property
    def resources(self):
        """The multiprocessors and work queues, which can be split among green contexts."""
        if "resources" not in self.known:
            self.known.setdefault("resources", upward.device_resources(self.device_id))
        return self.known["resources"]

    @property
    def default_stream(self):
        """The legacy default stream, or the per-thread one under CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM."""
        return default_stream()

    @property
    def memory_resource(self):
        """Where `allocate()` gets memory. Unless set, it is the device's current pool."""
        with cython.critical_section(self):
            if self.chosen_memory_resource is not None:
                return self.chosen_memory_resource
        if device_attribute(self.device_id, cydriver.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED):
            resource = upward.DeviceMemoryResource(self)
        else:
            from cuda.core._objects.memory.synchronous import SynchronousDeviceMemoryResource

            resource = SynchronousDeviceMemoryResource(self)
        self.memory_resource = resource
        return resource

    @memory_resource.setter
    def memory_resource(self, mr):
        from cuda.core._objects.memory.buffer import MemoryResource

        if not isinstance(mr, MemoryResource):
            raise TypeError(f"memory_resource must be a MemoryResource, not {type(mr).__name__}")
        with cython.critical_section(self):
            self.chosen_memory_resource = mr

    @property
    def name(self):
        """The product name."""
        cdef char[256] text
        check(cydriver.cuDeviceGetName(text, sizeof(text), self.device_id))
        return text.decode("utf-8", "replace")

    @property
    def pci_bus_id(self):
        """The PCI address, as `domain:bus:device.function`."""
        cdef char[32] text
        check(cydriver.cuDeviceGetPCIBusId(text, sizeof(text), self.device_id))
        return text.decode("ascii")

    @property
    def uuid(self):
        """The UUID of the device, or of its MIG instance, in the usual 8-4-4-4-12 form."""
        from cuda.core._base.driver import device_get_uuid_v2

        # Not remembered, as restoring a checkpoint can change it.
        digits = device_get_uuid_v2(self.device_id).bytes.hex()
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    @property
    def properties(self):
        """The device's attributes, such as `multiprocessor_count`."""
        if "properties" not in self.known:
            from cuda.core._objects.device_properties import DeviceProperties

            self.known.setdefault("properties", DeviceProperties(device_attribute, self.device_id))
        return self.known["properties"]

    @property
    def compute_capability(self):
        """A named tuple of `major` and `minor`."""
        if "compute_capability" not in self.known:
            from cuda.core._objects.records import ComputeCapability

            self.known.setdefault("compute_capability", ComputeCapability(*self.capability()))
        return self.known["compute_capability"]

    @property
    def arch(self):
        """The compute capability as digits, such as `"90"`."""
        if "arch" not in self.known:
            self.known["arch"] = "{}{}".format(*self.capability())
        return self.known["arch"]

    cdef tuple capability(self):
        return (
            device_attribute(self.device_id, cydriver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            device_attribute(self.device_id, cydriver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        )

    def __int__(self):
        return self.device_id

    def __eq__(self, other):
        if not isinstance(other, DeviceState):
            return NotImplemented
        return self.device_id == (<DeviceState>other).device_id

    def __hash__(self):
        return self.device_id

    def __repr__(self):
        return f"<Device {self.device_id} ({self.name})>"

    def __reduce__(self):
        # Ordinals differ between processes.
        return device_with_uuid, (self.uuid,)


class Device(DeviceState):
    """A GPU. Each thread has one object for each. `with device:` makes it current for a block.

    device_id: an ordinal or a `Device`. By default, the current device, or else device 0.

    Raises `ValueError` if there is no such device. Allocating, synchronizing and creating streams, events, graph
    builders and textures raise `CUDAError` until the device has been made current on this thread.
    """

    __slots__ = ("__weakref__",)
    __new__ = staticmethod(find_device)
