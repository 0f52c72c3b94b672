"""The resource that allocates, grows and shares virtual memory."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import integer
from cuda.core._base.deferred import collect
from cuda.core._base.options import read_options
from cuda.core._base.pickling import pickled
from cuda.core._features.backing import backing_of, buffer_over, deallocation_stream
from cuda.core._features.ipc.buffers import IPCBufferDescriptor
from cuda.core._features.virtual_memory.descriptors import export_chunks, import_chunks
from cuda.core._features.virtual_memory.mapping import Range, create_chunk, extend_range, map_range
from cuda.core._features.virtual_memory.options import Recipe, VirtualMemoryResourceOptions
from cuda.core._objects.device import Device, device_with_uuid
from cuda.core._objects.memory.buffer import Buffer, MemoryResource
from cuda.core._objects.memory.synchronous import checked_request, finish_work
from cuda.core._objects.stream import LEGACY_DEFAULT_STREAM, StreamScope
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core.typing import DevicePointerType

_Config = VirtualMemoryResourceOptions | dict[str, Any] | None

_LAST_DEFAULT_STREAM_HANDLE = 2


class VirtualMemoryBuffer(Buffer):
    """From `VirtualMemoryResource`. Releasing it waits for its deallocation stream, since unmapping is immediate."""

    __slots__ = ()


def _is_default(stream: IsStreamType | None) -> bool:
    return stream is None or StreamScope(stream).handle <= _LAST_DEFAULT_STREAM_HANDLE


class VirtualMemoryResource(MemoryResource):
    """Memory of a device or of the host, whose buffers can grow without a copy.

    device_id: a `Device` or an ordinal.
    config: a `VirtualMemoryResourceOptions`, or a dict of its fields. Changes to it apply to later allocations.

    The attribute `device` is the memory's `Device`, or None for host memory.

    Raises `ValueError` for options that conflict, and `RuntimeError` if the device does not support them.
    """

    __slots__ = ("__dict__", "config", "device")

    def __init__(self, device_id: Device | int, config: _Config = None) -> None:
        self._device = Device(device_id)
        self.config = read_options(VirtualMemoryResourceOptions, {} if config is None else config)
        self.device = self._device if isinstance(self._recipe().location, Device) else None

    def _recipe(self, config: _Config = None) -> Recipe:
        """It is made afresh each time, as users may change `self.config`."""
        options = read_options(VirtualMemoryResourceOptions, self.config if config is None else config)
        return Recipe(options, self._device)

    def _buffer(self, memory: Range, size: int, stream: IsStreamType | None) -> VirtualMemoryBuffer:
        if not _is_default(stream):
            return buffer_over(VirtualMemoryBuffer, memory.address, size, self, memory, stream, True)
        if self.device is None and stream is None:
            return buffer_over(VirtualMemoryBuffer, memory.address, size, self, memory, None, True)
        # Each thread has its own object for a device.
        with Device(self._device.device_id):
            return buffer_over(VirtualMemoryBuffer, memory.address, size, self, memory, LEGACY_DEFAULT_STREAM, True)

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> VirtualMemoryBuffer:
        """Return a buffer that can be used at once, of `size` bytes rounded up. Its release waits for `stream`.

        Raises `CUDAOutOfMemoryError` if there is no room.
        """
        size = checked_request(size, stream)
        collect()
        recipe = self._recipe()
        size = recipe.round_up(size, "size")
        with RelaxedCapture():
            return self._buffer(map_range([create_chunk(size, recipe)] if size else [], recipe), size, stream)

    def modify_allocation(self, buf: Buffer, new_size: int, config: _Config = None) -> VirtualMemoryBuffer:
        """Return a buffer of at least `new_size` bytes that starts with the memory of `buf`, which stays open.

        It has the same address if the addresses after `buf` are free. `config` is for the added memory alone.

        Raises `TypeError` unless this resource made `buf`, and `ValueError` if `config` has another location or handle
        type.
        """
        memory = backing_of(buf) if isinstance(buf, Buffer) else None
        if not isinstance(memory, Range) or buf.memory_resource is not self:
            raise TypeError(f"buf must be a buffer that this VirtualMemoryResource made, not {buf!r}")
        new_size = integer(new_size, "new_size")
        own, recipe = self._recipe(), self._recipe(config)
        if (recipe.location, recipe.handle_type) != (own.location, own.handle_type):
            raise ValueError("config must have the location_type, numa_id and handle_type of the resource")
        size = buf.size
        if new_size > size:
            size = recipe.round_up(new_size, "new_size")
        if size > memory.size:
            with RelaxedCapture():
                memory = extend_range(memory, create_chunk(size - memory.size, recipe), recipe)
        return self._buffer(memory, size, deallocation_stream(buf))

    def deallocate(self, ptr: "DevicePointerType", size: int, *, stream: IsStreamType | None = None) -> None:
        """Wait for `stream`, then unmap and free the `size` bytes at `ptr`, a whole reservation that the caller made.

        Buffers from this resource release themselves, and never come here.
        """
        if not size:
            return
        if self.device is not None or not _is_default(stream):
            with Device(self.device_id) if self.device else nullcontext():
                finish_work(stream)
        driver.mem_unmap(ptr, size)
        driver.mem_address_free(ptr, size)

    def _export_buffer(self, buffer: Buffer) -> IPCBufferDescriptor:
        if not isinstance(memory := backing_of(buffer), Range):
            raise RuntimeError("this buffer only wraps an address, so it has no physical memory to export")
        if memory.is_mapped:
            raise RuntimeError(
                "this memory was imported, so only its exporter can share it: pass on the descriptor that you got"
            )
        with RelaxedCapture():
            return export_chunks(memory.chunks, buffer.size, self._recipe(), self._device.uuid)

    def _import_buffer(self, descriptor: IPCBufferDescriptor, stream: IsStreamType) -> VirtualMemoryBuffer:
        recipe = self._recipe()
        with RelaxedCapture():
            return self._buffer(map_range(import_chunks(descriptor, recipe), recipe), descriptor.size, stream)

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain strings in place of enums, and UUIDs in place of ordinals, which differ between processes.
        fields = {name: str(value) if isinstance(value, str) else value for name, value in vars(self.config).items()}
        fields["peers"] = [Device(peer).uuid for peer in self.config.peers]
        return pickled("virtual_resource", self._device.uuid, fields)

    def __repr__(self) -> str:
        return f"<VirtualMemoryResource device={self.device}>"

    @property
    def is_device_accessible(self) -> bool:
        """Whether the memory is on a device. It is False for host memory, even with `peers`."""
        return self.device is not None

    @property
    def is_host_accessible(self) -> bool:
        """Whether the memory is on the host."""
        return self.device is None

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether other processes can open the buffers."""
        return self.device is not None and self.config.handle_type in ("posix_fd", "fabric")

    @property
    def device_id(self) -> int:
        """The ordinal of the memory's device, or -1 for host memory."""
        return -1 if self.device is None else self.device.device_id


def receive_resource(device_uuid: str, fields: dict[str, Any]) -> VirtualMemoryResource:
    peers = [device_with_uuid(peer).device_id for peer in fields["peers"]]
    return VirtualMemoryResource(device_with_uuid(device_uuid), fields | {"peers": peers})
