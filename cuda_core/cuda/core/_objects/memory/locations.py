"""`Device` and `Host`, to and from the driver's `CUmemLocation`."""

from cuda.bindings import driver
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host

Location = Device | Host
Kind = driver.CUmemLocationType
NO_ACCESS = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_NONE
READ = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READ
READ_WRITE = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE


def raw_location(kind: Kind, number: int = 0) -> driver.CUmemLocation:
    location = driver.CUmemLocation()
    location.type = kind
    location.id = number
    return location


def to_driver(location: object, name: str = "location") -> driver.CUmemLocation:
    if isinstance(location, Device):
        return raw_location(Kind.CU_MEM_LOCATION_TYPE_DEVICE, location.device_id)
    if location is None:
        raise ValueError(f"{name} is required: give a Device or a Host")
    if not isinstance(location, Host):
        raise TypeError(f"{name} must be a Device or a Host, not {type(location).__name__}")
    if location.is_numa_current:
        return raw_location(Kind.CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    if location.numa_id is None:
        return raw_location(Kind.CU_MEM_LOCATION_TYPE_HOST)
    return raw_location(Kind.CU_MEM_LOCATION_TYPE_HOST_NUMA, location.numa_id)


def access_for(location: driver.CUmemLocation, flags: driver.CUmemAccess_flags) -> driver.CUmemAccessDesc:
    access = driver.CUmemAccessDesc()
    access.location = location
    access.flags = flags
    return access


def from_driver(kind: int, number: int) -> Location | None:
    if kind == Kind.CU_MEM_LOCATION_TYPE_DEVICE:
        return Device(number)
    if kind == Kind.CU_MEM_LOCATION_TYPE_HOST_NUMA:
        return Host(number)
    if kind == Kind.CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT:
        return Host.numa_current()
    return Host() if kind == Kind.CU_MEM_LOCATION_TYPE_HOST else None


def nearest_numa_node() -> int:
    """The host's NUMA node that is nearest the current device."""
    node = Device().properties.host_numa_id
    if node < 0:
        raise RuntimeError("the driver does not know which NUMA node is nearest the device: name a node in options")
    return node
