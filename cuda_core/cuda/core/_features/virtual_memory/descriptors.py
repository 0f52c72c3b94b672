"""What carries virtual memory to another process: a handle and a size for each of its chunks."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.pickling import pickled
from cuda.core._features.ipc.buffers import IPCBufferDescriptor
from cuda.core._features.ipc.handles import IPCAllocationHandle
from cuda.core._features.ipc.receiving import check_payload
from cuda.core._features.virtual_memory.mapping import Chunk
from cuda.core._features.virtual_memory.options import Recipe
from cuda.core._objects.memory.locations import from_driver
from cuda.core.typing import VirtualMemoryGranularityType, VirtualMemoryHandleType

_FABRIC_HANDLE_SIZE = 64


class _Descriptor(IPCBufferDescriptor):
    handle_type: ClassVar[VirtualMemoryHandleType]

    def __init__(self, handles: Iterable[Any], sizes: Iterable[int], size: int | None) -> None:
        self.handles = tuple(handles)
        self.sizes = tuple(integer(each, "each of sizes", 1) for each in sizes)
        if len(self.handles) != len(self.sizes):
            raise ValueError(f"sizes must have one item for each of {len(self.handles)} handles, not {len(self.sizes)}")
        self.size = sum(self.sizes) if size is None else integer(size, "size")
        if self.size > sum(self.sizes):
            raise ValueError(f"size ({self.size}) exceeds the sum of sizes ({sum(self.sizes)})")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} size={self.size} chunks={len(self.sizes)}>"


class VirtualMemoryFdBufferDescriptor(_Descriptor):
    """Owns a file descriptor for each chunk, and so keeps the memory alive. Only `multiprocessing` can pickle it.

    handles: an `IPCAllocationHandle` for each chunk.
    sizes: the bytes in each chunk.
    size: the buffer's, in bytes.
    handle_type: always "posix_fd".
    """

    handle_type = VirtualMemoryHandleType.POSIX_FD
    handles: tuple[IPCAllocationHandle, ...]

    @classmethod
    def from_fds(
        cls, fds: Iterable[int | IPCAllocationHandle], sizes: Iterable[int], *, size: int | None = None
    ) -> Self:
        """Rebuild a descriptor whose `fds`, `sizes` and `size` came some other way. The files are duplicated.

        Raises `ValueError` if the lengths differ or `size` exceeds the chunks, and `OSError` for a bad file descriptor.
        """
        return cls([IPCAllocationHandle._copy_of(fd, "an item of fds") for fd in fds], sizes, size)

    @property
    def fds(self) -> tuple[int, ...]:
        """The chunks' file descriptors. They are closed with this object, so keep it while you use them."""
        return tuple(map(int, self.handles))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled("fd_descriptor", self.handles, self.sizes, self.size)


class VirtualMemoryFabricBufferDescriptor(_Descriptor):
    """Plain bytes, which keep nothing alive: the exporter keeps its buffer until every importer has opened it.

    handles: the 64 bytes that name each chunk.
    sizes: the bytes in each chunk.
    size: the buffer's, in bytes.
    owner_uuid: the UUID of the exporter's device, or None.
    handle_type: always "fabric".
    """

    handle_type = VirtualMemoryHandleType.FABRIC
    handles: tuple[bytes, ...]

    def __init__(
        self, handles: Iterable[bytes], sizes: Iterable[int], size: int | None, owner_uuid: str | None
    ) -> None:
        super().__init__(handles, sizes, size)
        self.owner_uuid = owner_uuid
        for handle in self.handles:
            check_payload(handle, _FABRIC_HANDLE_SIZE, "each of handles")

    @classmethod
    def from_handles(
        cls, handles: Iterable[bytes], sizes: Iterable[int], *, size: int | None = None, owner_uuid: str | None = None
    ) -> Self:
        """Rebuild a descriptor whose `handles`, `sizes`, `size` and `owner_uuid` came some other way.

        Raises `ValueError` if the lengths differ, or `size` exceeds the chunks.
        """
        return cls(handles, sizes, size, owner_uuid)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled("fabric_descriptor", self.handles, self.sizes, self.size, self.owner_uuid)


def export_chunks(chunks: Sequence[Chunk], size: int, recipe: Recipe, owner_uuid: str) -> IPCBufferDescriptor:
    kind, sizes = recipe.properties.requested_handle_types, [chunk.size for chunk in chunks]
    exported = (driver.mem_export_to_shareable_handle(chunk.handle, kind, 0) for chunk in chunks)
    if recipe.handle_type == "fabric":
        return VirtualMemoryFabricBufferDescriptor([bytes(each) for each in exported], sizes, size, owner_uuid)
    return VirtualMemoryFdBufferDescriptor(map(IPCAllocationHandle, exported), sizes, size)


def _import_chunk(shared: IPCAllocationHandle | bytes, size: int, recipe: Recipe) -> Chunk:
    source, kind = shared if isinstance(shared, bytes) else int(shared), recipe.properties.requested_handle_types
    chunk = Chunk(driver.mem_import_from_shareable_handle(source, kind), size, recipe, True)
    location = driver.mem_get_allocation_properties_from_handle(chunk.handle).location
    if (home := from_driver(location.type, location.id)) != recipe.location:
        raise ValueError(f"mr is for {recipe.location}, but the memory is on {home}: use that device, with peers")
    return chunk


def import_chunks(descriptor: IPCBufferDescriptor, recipe: Recipe) -> list[Chunk]:
    if not isinstance(descriptor, _Descriptor):
        raise TypeError("ipc_descriptor describes a pool's buffer, so mr must be that pool")
    if descriptor.handle_type != recipe.handle_type:
        raise ValueError(
            f"mr has the handle_type '{recipe.handle_type}', and ipc_descriptor '{descriptor.handle_type}'"
        )
    unit = recipe.granularity(VirtualMemoryGranularityType.MINIMUM)
    if any(size % unit for size in descriptor.sizes):
        raise ValueError(f"ipc_descriptor's sizes {descriptor.sizes} must be multiples of the granularity ({unit})")
    return [_import_chunk(*each, recipe) for each in zip(descriptor.handles, descriptor.sizes, strict=True)]
