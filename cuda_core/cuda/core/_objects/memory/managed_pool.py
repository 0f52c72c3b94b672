"""Pools of managed memory."""

from typing import TYPE_CHECKING, Any

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.options import read_options
from cuda.core._base.versions import require_cuda
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host
from cuda.core._objects.memory.locations import Kind, Location, nearest_numa_node, raw_location, to_driver
from cuda.core._objects.memory.managed_buffer import ManagedBuffer
from cuda.core._objects.memory.pool import MemoryPool
from cuda.core._objects.memory.pool_setup import create_pool, current_pool
from cuda.core._objects.options import ManagedMemoryResourceOptions
from cuda.core.typing import IsStreamType, ManagedMemoryLocationType


def _preferred_location(options: ManagedMemoryResourceOptions) -> Location | None:
    number, kind = options.preferred_location, options.preferred_location_type
    if number is not None:
        number = integer(number, "preferred_location", -1)
    if kind is None:
        if number is None:
            return None
        kind, number = ("host", None) if number == -1 else ("device", number)
    if kind not in list(ManagedMemoryLocationType):
        raise ValueError(f"preferred_location_type must be 'device', 'host', 'host_numa' or None, not {kind!r}")
    if kind == "host":
        if number is not None:
            raise ValueError(f"preferred_location must be None when its type is 'host', not {number!r}")
        return Host()
    if kind == "host_numa" and number is None:
        return Host(nearest_numa_node())
    if number is None or number < 0:
        raise ValueError(f"preferred_location must be 0 or more when its type is '{kind}', not {number!r}")
    return Device(number) if kind == "device" else Host(number)


class ManagedMemoryResource(MemoryPool):
    """A pool of managed memory, which migrates between the host and the devices on demand. Needs CUDA 13.

    options: creates a new pool: a `ManagedMemoryResourceOptions`, or a dict of its fields. By default, the driver's
        current pool is used.

    Raises `ValueError` if the location does not suit its type, and `RuntimeError` if the current device lacks
    concurrent managed access.
    """

    def __init__(self, options: ManagedMemoryResourceOptions | dict[str, Any] | None = None) -> None:
        require_cuda(13000, "ManagedMemoryResource")
        self._preferred = _preferred_location(
            read_options(ManagedMemoryResourceOptions, {} if options is None else options)
        )
        if not Device().properties.concurrent_managed_access:
            raise RuntimeError(f"ManagedMemoryResource needs concurrent managed access, which {Device()} lacks")
        location = to_driver(self._preferred) if self._preferred else raw_location(Kind.NONE)
        find_pool = current_pool if options is None else create_pool
        pool = find_pool(location, driver.MemAllocationType.MANAGED)
        self._adopt(pool, options is not None, buffer_type=ManagedBuffer)

    if TYPE_CHECKING:

        def allocate(self, size: int, *, stream: IsStreamType) -> ManagedBuffer:
            """Return a `ManagedBuffer` of `size` bytes, in the order of `stream`. Raises as any pool does."""

    @property
    def preferred_location(self) -> tuple[ManagedMemoryLocationType, int | None] | None:
        """The kind of place and its number, or None if the driver decides."""
        if self._preferred is None:
            return None
        if isinstance(self._preferred, Device):
            return ManagedMemoryLocationType.DEVICE, self._preferred.device_id
        if self._preferred.numa_id is None:
            return ManagedMemoryLocationType.HOST, None
        return ManagedMemoryLocationType.HOST_NUMA, self._preferred.numa_id

    @property
    def device_id(self) -> int:
        """The preferred device, or -1."""
        return self._preferred.device_id if isinstance(self._preferred, Device) else -1

    @property
    def is_host_accessible(self) -> bool:
        """True, as the CPU can use the memory."""
        return True

    @property
    def is_managed(self) -> bool:
        """True, as the memory migrates between the host and the devices."""
        return True
