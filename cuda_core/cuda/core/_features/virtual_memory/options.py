"""The options of virtual memory, and what they mean to the driver."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.errors import InvalidValueError
from cuda.core._base.options import read_choice
from cuda.core._base.versions import require_driver
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host
from cuda.core._objects.memory.locations import READ, READ_WRITE, Location, access_for, to_driver
from cuda.core._objects.memory.peer_access import check_peers, read_devices
from cuda.core.typing import (
    VirtualMemoryAccessType,
    VirtualMemoryAllocationType,
    VirtualMemoryGranularityType,
    VirtualMemoryHandleType,
    VirtualMemoryLocationType,
)

_Handle = driver.MemAllocationHandleType
_DRIVER_HANDLE_TYPES = {
    None: _Handle.NONE,
    VirtualMemoryHandleType.POSIX_FD: _Handle.POSIX_FILE_DESCRIPTOR,
    VirtualMemoryHandleType.WIN32_KMT: _Handle.WIN32_KMT,
    VirtualMemoryHandleType.FABRIC: _Handle.FABRIC,
}
_DEFAULT_HANDLE_TYPE = None if sys.platform == "win32" else VirtualMemoryHandleType.POSIX_FD


@dataclass
class VirtualMemoryResourceOptions:
    """Where virtual memory lives, who may use it, and how it can be shared.

    allocation_type: only "pinned" is supported.
    location_type: "device", "host" or "host_numa".
    handle_type: what shares the memory with other processes, or None. The location "host" needs None.
    granularity: the unit that sizes are rounded up to.
    gpu_direct_rdma: lets other devices, such as network cards, reach the memory through GPUDirect RDMA.
    addr_hint: an address to ask for. 0 or None means any.
    addr_align: the alignment of the address, a power of two.
    peers: other devices that get `peer_access`.
    self_access: what the memory's own location may do: "rw", "r", or None for nothing.
    peer_access: the same for `peers`.
    numa_id: the NUMA node, which goes with the location "host_numa" and no other.
    """

    allocation_type: VirtualMemoryAllocationType | str = VirtualMemoryAllocationType.PINNED
    location_type: VirtualMemoryLocationType | str = VirtualMemoryLocationType.DEVICE
    handle_type: VirtualMemoryHandleType | str | None = _DEFAULT_HANDLE_TYPE
    granularity: VirtualMemoryGranularityType | str = VirtualMemoryGranularityType.RECOMMENDED
    gpu_direct_rdma: bool = False
    addr_hint: int | None = 0
    addr_align: int | None = None
    peers: Iterable[Device | int] = ()
    self_access: VirtualMemoryAccessType | str | None = VirtualMemoryAccessType.READ_WRITE
    peer_access: VirtualMemoryAccessType | str | None = VirtualMemoryAccessType.READ_WRITE
    numa_id: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.peers, Iterable):
            self.peers = tuple(self.peers)


def _location(options: VirtualMemoryResourceOptions, device: Device) -> Location:
    kind = read_choice(VirtualMemoryLocationType, options.location_type, "location_type")
    if kind == "host_numa_current":
        raise ValueError("location_type cannot be 'host_numa_current': use 'host_numa', with a numa_id")
    if (kind == "host_numa") != (options.numa_id is not None):
        raise ValueError(f"numa_id is needed with location_type 'host_numa' and no other, and is {options.numa_id!r}")
    if kind == "host_numa":
        require_driver(12020, "Virtual memory on a NUMA node")
        return Host(integer(options.numa_id, "numa_id"))
    if kind == "host":
        if options.handle_type is not None:
            raise ValueError("memory with location_type 'host' cannot be exported: pass handle_type=None")
        require_driver(13000, "Virtual memory with location_type 'host'")
        return Host()
    return device


def _check_support(options: VirtualMemoryResourceOptions, device: Device) -> None:
    if not device.properties.virtual_memory_management_supported:
        raise RuntimeError(f"{device} does not support virtual memory management")
    if options.gpu_direct_rdma and not device.properties.gpu_direct_rdma_supported:
        raise RuntimeError(f"gpu_direct_rdma is set, but {device} does not support GPUDirect RDMA")
    if options.handle_type == "fabric":
        require_driver(12030, "The handle_type 'fabric'")
        if not device.properties.handle_type_fabric_supported:
            raise RuntimeError(f"handle_type is 'fabric', but {device} does not support fabric handles")


def _grants(locations: Iterable[Location], access: object, name: str) -> list[driver.MemAccessDesc_v1]:
    if access is None:
        return []
    flags = READ if read_choice(VirtualMemoryAccessType, access, name) == "r" else READ_WRITE
    return [access_for(to_driver(location), flags) for location in locations]


class Recipe:
    """Options that have been checked, in the driver's terms."""

    def __init__(self, options: VirtualMemoryResourceOptions, device: Device) -> None:
        if options.allocation_type != "pinned":
            raise ValueError(
                f"allocation_type must be 'pinned', not {options.allocation_type!r}: "
                "for managed memory, use ManagedMemoryResource"
            )
        self.handle_type = (
            None
            if options.handle_type is None
            else read_choice(VirtualMemoryHandleType, options.handle_type, "handle_type")
        )
        self.location = _location(options, device)
        _check_support(options, device)

        self.hint = integer(options.addr_hint or 0, "addr_hint")
        self.alignment = integer(options.addr_align or 0, "addr_align")
        if self.alignment & (self.alignment - 1):
            raise InvalidValueError(f"addr_align must be a power of two, not {self.alignment}")

        peers = sorted((peer for peer in read_devices(options.peers, "peers") if peer != self.location), key=int)
        if isinstance(self.location, Device):
            check_peers(peers, device, "peers")
        self.access = _grants([self.location], options.self_access, "self_access")
        self.access += _grants(peers, options.peer_access, "peer_access")

        self.properties = driver.MemAllocationProp_v1()
        self.properties.type = driver.MemAllocationType.PINNED
        self.properties.location = to_driver(self.location)
        self.properties.requested_handle_types = _DRIVER_HANDLE_TYPES[self.handle_type]
        self.properties.alloc_flags.gpu_direct_rdma_capable = int(bool(options.gpu_direct_rdma))
        self._granularity = read_choice(VirtualMemoryGranularityType, options.granularity, "granularity")

    def granularity(self, choice: VirtualMemoryGranularityType | None = None) -> int:
        flag = driver.MemAllocationGranularityFlags[(choice or self._granularity).name]
        return driver.mem_get_allocation_granularity(self.properties, flag)

    def round_up(self, size: int, name: str) -> int:
        rounded = size + -size % self.granularity()
        if rounded >= 2**64:
            raise OverflowError(f"{name} ({size}) does not fit in 64 bits once it is rounded up")
        return rounded
