"""Making pools, and reading and changing their attributes."""

import sys
from typing import Generic, TypeVar

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import integer
from cuda.core._base.deferred import collect
from cuda.core._base.options import read_options
from cuda.core._base.ownership import Resource
from cuda.core._objects.memory.locations import Kind, raw_location
from cuda.core._objects.memory.pool import DeviceMemoryResource
from cuda.core._objects.options import DeviceMemoryResourceOptions

_Value = TypeVar("_Value", int, bool)

PINNED = driver.MemAllocationType.PINNED


def create_pool(
    location: driver.MemLocation_v1, kind: driver.MemAllocationType, max_size: int = 0, ipc_enabled: bool = False
) -> int:
    properties = driver.MemPoolProps_v1()
    properties.alloc_type = kind
    properties.location = location
    properties.max_size = integer(max_size, "max_size")
    if ipc_enabled:
        if sys.platform != "linux":
            raise RuntimeError("ipc_enabled needs Linux")
        properties.handle_types = driver.MemAllocationHandleType.POSIX_FILE_DESCRIPTOR
    with RelaxedCapture():
        return driver.mem_pool_create(properties)


def current_pool(location: driver.MemLocation_v1, kind: driver.MemAllocationType) -> int:
    """Needs CUDA 13."""
    with RelaxedCapture():
        return driver.mem_get_mem_pool(location, kind)


def create_device_pool(resource: DeviceMemoryResource, options: object) -> None:
    chosen = read_options(DeviceMemoryResourceOptions, options)
    location = raw_location(Kind.DEVICE, resource.device_id)
    resource._adopt(create_pool(location, PINNED, chosen.max_size, chosen.ipc_enabled), True, chosen.ipc_enabled)


class _Attribute(Generic[_Value]):
    def __init__(self, kind: type[_Value], is_writable: bool = True) -> None:
        self.kind: type[_Value] = kind
        self.is_writable = is_writable

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.attribute = driver.MemPoolAttribute[name.upper()]

    def __get__(self, attributes: "PoolAttributes | None", owner: type) -> _Value:
        if attributes is None:
            return self  # type: ignore[return-value]
        collect()
        with RelaxedCapture():
            value = driver.mem_pool_get_attribute(attributes._pool.handle, self.attribute)
        return self.kind(value)

    def __set__(self, attributes: "PoolAttributes", value: _Value) -> None:
        if not self.is_writable:
            raise AttributeError(f"{self.name} is read-only")
        # An integer would be taken for the value's address.
        number, size = (bool(value), 4) if self.kind is bool else (integer(value, self.name), 8)
        raw = number.to_bytes(size, sys.byteorder)
        with RelaxedCapture():
            driver.mem_pool_set_attribute(attributes._pool.handle, self.attribute, raw)


class PoolAttributes:
    """A pool's settings and counters. Sizes are in bytes. Setting a `_current` counter raises `AttributeError`.

    reuse_follow_event_dependencies: whether a stream may reuse memory that was freed on a stream that it waits for.
    reuse_allow_opportunistic: whether any stream may reuse memory whose release has already run.
    reuse_allow_internal_dependencies: whether the driver may make one stream wait for another, to reuse memory.
    release_threshold: how much the pool holds on to at a synchronization, before it frees unused memory.
    reserved_mem_current: how much the pool has taken from the system.
    reserved_mem_high: the peak of that. Setting it to 0 resets it.
    used_mem_current: how much is allocated from the pool.
    used_mem_high: the peak of that. Setting it to 0 resets it.
    """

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
