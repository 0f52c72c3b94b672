"""`Device` and `Host`, to and from the driver's `CUmemLocation`."""

from cuda.core._base import driver
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host

Location = Device | Host
Kind = driver.MemLocationType
NO_ACCESS = driver.MemAccessFlags.NONE
READ = driver.MemAccessFlags.READ
READ_WRITE = driver.MemAccessFlags.READWRITE


def raw_location(kind: Kind, number: int = 0) -> driver.MemLocation_v1:
    location = driver.MemLocation_v1()
    location.type = kind
    location.id = number
    return location


def to_driver(location: object, name: str = "location") -> driver.MemLocation_v1:
    if isinstance(location, Device):
        return raw_location(Kind.DEVICE, location.device_id)
    if location is None:
        raise ValueError(f"{name} is required: give a Device or a Host")
    if not isinstance(location, Host):
        raise TypeError(f"{name} must be a Device or a Host, not {type(location).__name__}")
    if location.is_numa_current:
        return raw_location(Kind.HOST_NUMA_CURRENT)
    if location.numa_id is None:
        return raw_location(Kind.HOST)
    return raw_location(Kind.HOST_NUMA, location.numa_id)


def access_for(location: driver.MemLocation_v1, flags: driver.MemAccessFlags) -> driver.MemAccessDesc_v1:
    access = driver.MemAccessDesc_v1()
    access.location = location
    access.flags_ = flags
    return access


def from_driver(kind: int, number: int) -> Location | None:
    if kind == Kind.DEVICE:
        return Device(number)
    if kind == Kind.HOST_NUMA:
        return Host(number)
    if kind == Kind.HOST_NUMA_CURRENT:
        return Host.numa_current()
    return Host() if kind == Kind.HOST else None


def nearest_numa_node() -> int:
    """The host's NUMA node that is nearest the current device."""
    node = Device().properties.host_numa_id
    if node < 0:
        raise RuntimeError("the driver does not know which NUMA node is nearest the device: name a node in options")
    return node
