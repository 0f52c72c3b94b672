"""Pools of page-locked host memory."""

import functools
from typing import TYPE_CHECKING, Any, Self

from cuda.core._base import driver, upward
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.options import read_options
from cuda.core._base.versions import has_cuda, require_driver
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host
from cuda.core._objects.memory.locations import READ_WRITE, access_for, nearest_numa_node, to_driver
from cuda.core._objects.memory.pool import ShareablePool
from cuda.core._objects.memory.pool_setup import PINNED, create_pool, current_pool
from cuda.core._objects.options import PinnedMemoryResourceOptions

if TYPE_CHECKING:
    from cuda.core._features.ipc.handles import IPCAllocationHandle


@functools.cache
def _stand_in_pool() -> int:
    """CUDA 12 cannot ask for the host's current pool, so the process shares this one."""
    return create_pool(to_driver(Host()), PINNED)


def _check_support(device: Device, numa_id: int | None) -> None:
    if numa_id is None:
        require_driver(13000, "A PinnedMemoryResource with no numa_id")
        is_supported = device.properties.host_memory_pools_supported
    else:
        is_supported = device.properties.host_numa_memory_pools_supported
    if not is_supported:
        raise RuntimeError(f"{device} does not support this kind of host memory pool: use LegacyPinnedMemoryResource")


class PinnedMemoryResource(ShareablePool):
    """A pool of page-locked memory, for the host and the device that is current when the resource is made.

    options: creates a new pool: a `PinnedMemoryResourceOptions`, or a dict of its fields. By default, the host's
        current pool is used.

    Raises `RuntimeError` if the device or the driver has no such pools. `LegacyPinnedMemoryResource` always works.
    """

    def __init__(self, options: PinnedMemoryResourceOptions | dict[str, Any] | None = None) -> None:
        chosen = read_options(PinnedMemoryResourceOptions, {} if options is None else options)
        self._host = Host(nearest_numa_node() if chosen.numa_id is None and chosen.ipc_enabled else chosen.numa_id)
        device, location = Device(), to_driver(self._host)
        _check_support(device, self._host.numa_id)
        if options is None:
            self._adopt(current_pool(location, PINNED) if has_cuda(13000) else _stand_in_pool(), False)
        else:
            self._adopt(create_pool(location, PINNED, chosen.max_size, chosen.ipc_enabled), True, chosen.ipc_enabled)
        self._open_to(device)

    @classmethod
    def from_allocation_handle(cls, alloc_handle: "int | IPCAllocationHandle") -> Self:
        """Map another process's pool for the current device.

        alloc_handle: the pool's `allocation_handle`, or a plain file descriptor, which stays the caller's to close.

        Raises `OSError` for a bad file descriptor.
        """
        blank = cls.__new__(cls)
        blank._host = Host()
        pool: Self = upward.map_pool(blank, Device(), alloc_handle)
        pool._open_to(Device())
        return pool

    def _open_to(self, device: Device) -> None:
        with RelaxedCapture():
            driver.mem_pool_set_access(self._live_handle(), [access_for(to_driver(device), READ_WRITE)], 1)

    @property
    def numa_id(self) -> int:
        """The memory's NUMA node, or -1 if the system or another process places it."""
        return -1 if self._host.numa_id is None else self._host.numa_id

    @property
    def device_id(self) -> int:
        """-1, as the memory is the host's."""
        return -1

    @property
    def is_host_accessible(self) -> bool:
        """True, as the CPU can use the memory."""
        return True
