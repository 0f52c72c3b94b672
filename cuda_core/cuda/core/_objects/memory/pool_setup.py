"""Making pools, and reading and changing their attributes."""

import sys
from typing import Generic, TypeVar

from cuda.bindings import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import integer
from cuda.core._base.deferred import collect
from cuda.core._base.errors import handle_return
from cuda.core._base.options import read_options
from cuda.core._base.ownership import Resource
from cuda.core._objects.memory.locations import Kind, raw_location
from cuda.core._objects.memory.pool import DeviceMemoryResource
from cuda.core._objects.options import DeviceMemoryResourceOptions

_Value = TypeVar("_Value", int, bool)

PINNED = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED


def create_pool(
    location: driver.CUmemLocation, kind: driver.CUmemAllocationType, max_size: int = 0, ipc_enabled: bool = False
) -> driver.CUmemoryPool:
    properties = driver.CUmemPoolProps()
    properties.allocType = kind
    properties.location = location
    properties.maxSize = integer(max_size, "max_size")
    if ipc_enabled:
        if sys.platform != "linux":
            raise RuntimeError("ipc_enabled needs Linux")
        properties.handleTypes = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
    with RelaxedCapture():
        pool: driver.CUmemoryPool = handle_return(driver.cuMemPoolCreate(properties))
    return pool


def current_pool(location: driver.CUmemLocation, kind: driver.CUmemAllocationType) -> driver.CUmemoryPool:
    """Needs CUDA 13."""
    with RelaxedCapture():
        pool: driver.CUmemoryPool = handle_return(driver.cuMemGetMemPool(location, kind))
    return pool


def create_device_pool(resource: DeviceMemoryResource, options: object) -> None:
    chosen = read_options(DeviceMemoryResourceOptions, options)
    location = raw_location(Kind.CU_MEM_LOCATION_TYPE_DEVICE, resource.device_id)
    resource._adopt(create_pool(location, PINNED, chosen.max_size, chosen.ipc_enabled), True, chosen.ipc_enabled)


class _Attribute(Generic[_Value]):
    def __init__(self, kind: type[_Value], is_writable: bool = True) -> None:
        self.kind: type[_Value] = kind
        self.is_writable = is_writable

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.attribute = getattr(driver.CUmemPool_attribute, f"CU_MEMPOOL_ATTR_{name.upper()}")

    def __get__(self, attributes: "PoolAttributes | None", owner: type) -> _Value:
        if attributes is None:
            return self  # type: ignore[return-value]
        collect()
        with RelaxedCapture():
            value = handle_return(driver.cuMemPoolGetAttribute(attributes._pool.handle, self.attribute))
        return self.kind(int(value))

    def __set__(self, attributes: "PoolAttributes", value: _Value) -> None:
        if not self.is_writable:
            raise AttributeError(f"{self.name} is read-only")
        raw = int(bool(value)) if self.kind is bool else driver.cuuint64_t(integer(value, self.name))
        with RelaxedCapture():
            handle_return(driver.cuMemPoolSetAttribute(attributes._pool.handle, self.attribute, raw))


class PoolAttributes:
    """Named after the `CU_MEMPOOL_ATTR_` constants. Sizes are in bytes. Setting a `_high` mark to 0 resets it."""

    __slots__ = ("__weakref__", "_pool")

    def __init__(self, pool: Resource) -> None:
        self._pool = pool

    reuse_follow_event_dependencies = _Attribute(bool)
    reuse_allow_opportunistic = _Attribute(bool)
    reuse_allow_internal_dependencies = _Attribute(bool)
    release_threshold = _Attribute(int)
    reserved_mem_current = _Attribute(int, is_writable=False)
    reserved_mem_high = _Attribute(int)
    used_mem_current = _Attribute(int, is_writable=False)
    used_mem_high = _Attribute(int)

    def __repr__(self) -> str:
        names = [name for name, member in vars(PoolAttributes).items() if isinstance(member, _Attribute)]
        return f"PoolAttributes({', '.join(f'{name}={getattr(self, name)}' for name in names)})"
