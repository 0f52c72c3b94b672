"""Memory that a captured graph allocates and frees as it runs."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from cuda.core._base import checks, driver
from cuda.core._base.checks import integer
from cuda.core._base.errors import CUDAError
from cuda.core._base.ownership import resource_of
from cuda.core._objects.device import Device
from cuda.core._objects.memory.buffer import Buffer, MemoryResource
from cuda.core._objects.stream import StreamScope
from cuda.core.graph._allocations import Allocation
from cuda.core.graph._native import free_if_captured, free_through
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core.typing import DevicePointerType


class _Counter:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.attribute = driver.GraphMemAttribute[name.upper()]

    def __get__(self, attributes: "GraphMemoryResourceAttributes | None", owner: type) -> int:
        if attributes is None:
            return self  # type: ignore[return-value]
        value: int = driver.device_get_graph_mem_attribute(attributes._device_id, self.attribute)
        return value

    def __set__(self, attributes: "GraphMemoryResourceAttributes", value: int) -> None:
        if not self.name.endswith("_high"):
            raise AttributeError(f"{self.name} cannot be set")
        if value != 0:
            raise AttributeError(f"{self.name} can only be reset, with zero, and not set to {value!r}")
        driver.device_set_graph_mem_attribute(attributes._device_id, self.attribute, bytes(8))


class GraphMemoryResourceAttributes:
    """Bytes that all graphs on a device hold. Setting anything but a peak to 0 raises `AttributeError`.

    reserved_mem_current: how much has been taken from the system.
    reserved_mem_high: the peak of that. Setting it to 0 resets it.
    used_mem_current: how much of it graphs use.
    used_mem_high: the peak of that. Setting it to 0 resets it.
    """

    __slots__ = ("_device_id",)

    def __init__(self, device_id: int) -> None:
        self._device_id = device_id

    reserved_mem_current = _Counter()
    reserved_mem_high = _Counter()
    used_mem_current = _Counter()
    used_mem_high = _Counter()

    def __repr__(self) -> str:
        names = [name for name, member in vars(type(self)).items() if isinstance(member, _Counter)]
        return f"GraphMemoryResourceAttributes({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


class GraphBuffer(Buffer):
    """A buffer whose `close()`, during a capture, marks the place in the graph where it is freed."""

    __slots__ = ()

    def close(self, stream: IsStreamType | None = None) -> None:
        """Close the buffer. If `stream`, or else the deallocation stream, is being captured, add the free node now."""
        if self.is_closed:
            return
        memory = resource_of(self)
        super().close(stream)
        # Waiting for the last view to go could put the free node in the wrong place, or in no graph.
        free_if_captured(memory)


def _is_mapped(address: int) -> bool:
    attribute = driver.PointerAttribute.MEMORY_TYPE
    return bool(driver.pointer_get_attributes([attribute], address)[0])


class GraphMemoryResource(MemoryResource):
    """Device memory for a `GraphBuilder`. There is one of these for each device.

    device_id: a `Device` or an ordinal.
    """

    _is_graph_memory = True
    _by_device: ClassVar[dict[tuple[type, int], Any]] = {}
    _device_id: int

    def __new__(cls, device_id: Device | int) -> Self:
        key = cls, Device(device_id).device_id
        if key not in cls._by_device:
            resource = super().__new__(cls)
            resource._device_id = key[1]
            cls._by_device.setdefault(key, resource)
        shared: Self = cls._by_device[key]
        return shared

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Add an allocation of `size` bytes to the graph that `stream` is building. It is usable once that has run.

        Raises `RuntimeError` if `stream` is not being captured, and `ValueError` if it is on another device.
        """
        size = integer(size, "size")
        with StreamScope(stream) as scope:
            if not scope.is_capturing:
                raise RuntimeError("a GraphMemoryResource cannot allocate on a non-capturing stream")
            if Device().device_id != self._device_id:
                raise ValueError(f"stream is on device {Device().device_id}, and this resource on {self._device_id}")
            address = driver.mem_alloc_async(size, scope.handle) if size else 0
            buffer = GraphBuffer.from_handle(address, size, self, stream=stream)
            if size:
                allocation = Allocation(buffer.handle)
                free_through(buffer, allocation)
                scope.keep(allocation)
            return buffer

    def deallocate(self, ptr: "DevicePointerType", size: int, *, stream: IsStreamType) -> None:
        """Free the `size` bytes at `ptr`: with a node if `stream` is being captured, and otherwise in stream order."""
        address = checks.address(ptr or 0, "ptr")
        with StreamScope(stream) as scope:
            # If the graph that allocates has not been launched, there is nothing to free.
            if address and (scope.is_capturing or _is_mapped(address)):
                try:
                    driver.mem_free_async(address, scope.handle)
                except CUDAError as error:
                    # An upload maps the memory too.
                    if error._status != driver.Result.ERROR_INVALID_VALUE or scope.is_capturing:
                        raise

    def trim(self) -> None:
        """Give back to the system the memory that no running graph and no live allocation uses."""
        driver.device_graph_mem_trim(self._device_id)

    def close(self) -> None:
        """Do nothing: the memory belongs to the device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def attributes(self) -> GraphMemoryResourceAttributes:
        """The counters of graph memory."""
        return GraphMemoryResourceAttributes(self._device_id)

    @property
    def device_id(self) -> int:
        """The ordinal of the memory's device."""
        return self._device_id

    @property
    def is_device_accessible(self) -> bool:
        """True, as a GPU can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """False, as the CPU cannot use the memory."""
        return False
