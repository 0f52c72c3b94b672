"""Sharing a pool, and then its buffers."""

import threading
import weakref
from dataclasses import dataclass, field
from multiprocessing import reduction
from typing import Any, TypeVar, cast
from uuid import UUID, uuid4

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import integer
from cuda.core._base.ownership import Resource
from cuda.core._base.pickling import pickled
from cuda.core._features.backing import backing_of, buffer_over
from cuda.core._features.ipc.buffers import IPCBufferDescriptor
from cuda.core._features.ipc.handles import IPCAllocationHandle
from cuda.core._features.ipc.imported_pointers import import_pointer
from cuda.core._features.ipc.receiving import check_payload, ensure_context
from cuda.core._objects.device import Device, device_with_uuid
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.memory.pinned_pool import PinnedMemoryResource
from cuda.core._objects.memory.pool import DeviceMemoryResource, ShareablePool
from cuda.core._objects.stream import StreamScope
from cuda.core.typing import IsStreamType

_Pool = TypeVar("_Pool", bound=ShareablePool)

_FILE = driver.MemAllocationHandleType.POSIX_FILE_DESCRIPTOR
_PAYLOAD_SIZE = 64

_registry: weakref.WeakValueDictionary[UUID, ShareablePool] = weakref.WeakValueDictionary()
_registry_lock = threading.RLock()


@dataclass(frozen=True)
class PoolBufferDescriptor(IPCBufferDescriptor):
    """Describes a pool's buffer to another process. It is good for as long as the buffer lives.

    payload: the driver's opaque data. An empty buffer has none.
    size: the buffer's, in bytes.
    """

    payload: bytes = field(repr=False)
    size: int

    def __post_init__(self) -> None:
        is_empty = integer(self.size, "a buffer descriptor's size") == 0
        check_payload(self.payload, 0 if is_empty else _PAYLOAD_SIZE, "a buffer descriptor's payload")

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled("pool_buffer_descriptor", self.payload, self.size)


@dataclass(frozen=True)
class _Imported:
    descriptor: PoolBufferDescriptor
    pointer: Resource | None
    is_mapped = True


def export_pool(pool: int) -> IPCAllocationHandle:
    with RelaxedCapture():
        return IPCAllocationHandle(driver.mem_pool_export_to_shareable_handle(pool, _FILE, 0), uuid4())


def _find(uuid: UUID | None) -> ShareablePool | None:
    pool = None if uuid is None else _registry.get(uuid)
    return None if pool is None or pool.is_closed else pool


def map_pool(blank: _Pool, device: Device, alloc_handle: int | IPCAllocationHandle) -> _Pool:
    """Return the pool if it is mapped already. Otherwise `blank` becomes it."""
    handle = IPCAllocationHandle._copy_of(alloc_handle, "alloc_handle")
    with _registry_lock:
        if (known := _find(handle.uuid)) is not None:
            if known.device_id != blank.device_id:
                raise ValueError(
                    f"alloc_handle is already mapped as a {type(known).__name__} with device_id {known.device_id}"
                )
            return cast(_Pool, known)
        ensure_context(device)
        with RelaxedCapture():
            pool = driver.mem_pool_import_from_shareable_handle(int(handle), _FILE, 0)
        blank._adopt_mapped(pool, handle)
        return blank if handle.uuid is None else register_pool(blank, handle.uuid)


def register_pool(pool: _Pool, uuid: UUID) -> _Pool:
    if not isinstance(uuid, UUID):
        raise TypeError(f"uuid must be a uuid.UUID, not {type(uuid).__name__}")
    handle = pool.allocation_handle
    with _registry_lock:
        if (known := _find(uuid)) is not None:
            return cast(_Pool, known)
        if pool.uuid not in (None, uuid):
            raise ValueError(f"uuid is {uuid}, but this pool already has the UUID {pool.uuid}")
        pool._uuid = handle.uuid = uuid
        _registry[uuid] = pool
        return pool


def registered_pool(uuid: UUID) -> ShareablePool:
    if (pool := _find(uuid)) is None:
        raise RuntimeError(
            f"Memory resource {uuid} was not found in this process: "
            "send the pool through multiprocessing first, or map and register it, and keep it open"
        )
    return pool


def pickle_by_uuid(pool: ShareablePool) -> tuple[Any, ...]:
    if (uuid := pool.allocation_handle.uuid) is None:
        raise RuntimeError("this pool has no UUID to be pickled under: call register() first")
    return pickled("registered_pool", uuid.hex)


def receive_registered_pool(uuid: str) -> ShareablePool:
    return registered_pool(UUID(uuid))


def _send_pool(pool: ShareablePool) -> tuple[Any, ...]:
    return pickled("pool", None if pool.device_id < 0 else Device(pool.device_id).uuid, pool.allocation_handle)


def send_with_handle(kind: type[ShareablePool]) -> None:
    """`multiprocessing` looks a reducer up by the exact class, which may be a user's."""
    reduction.register(kind, _send_pool)


def receive_pool(device_uuid: str | None, handle: IPCAllocationHandle) -> ShareablePool:
    if device_uuid is not None:
        return DeviceMemoryResource.from_allocation_handle(device_with_uuid(device_uuid), handle)
    return PinnedMemoryResource.from_allocation_handle(handle)


def export_buffer(buffer: Buffer) -> PoolBufferDescriptor:
    if isinstance(backing := backing_of(buffer), _Imported):
        return backing.descriptor
    if not buffer.size:
        return PoolBufferDescriptor(b"", 0)
    with RelaxedCapture():
        exported = driver.mem_pool_export_pointer(buffer.handle)
    return PoolBufferDescriptor(bytes(exported), buffer.size)


def import_buffer(pool: ShareablePool, pool_resource: Resource, descriptor: object, stream: IsStreamType) -> Buffer:
    if not isinstance(descriptor, PoolBufferDescriptor):
        raise TypeError("ipc_descriptor describes virtual memory, so mr must be a VirtualMemoryResource")
    address, pointer = 0, None
    with StreamScope(stream), RelaxedCapture():
        if descriptor.size:
            pointer = import_pointer(pool_resource, descriptor.payload)
            address = pointer.handle
            start, length = driver.mem_get_address_range_v2(address)
            if descriptor.size > (available := start + length - address):
                raise ValueError(f"ipc_descriptor's size ({descriptor.size}) exceeds its allocation's ({available})")
    return buffer_over(Buffer, address, descriptor.size, pool, _Imported(descriptor, pointer), stream, False)
