"""What every shared buffer does. Its resource does the rest, in `_export_buffer` and `_import_buffer`."""

from typing import Any

from cuda.core._features.ipc.receiving import ensure_context
from cuda.core._objects.device import Device
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import default_stream
from cuda.core.typing import IsStreamType


class IPCBufferDescriptor:
    """From `Buffer.ipc_descriptor`, for `Buffer.from_ipc_descriptor`.

    size: the buffer's, in bytes.
    """

    size: int


class NeverSharedError(RuntimeError, AttributeError):
    """For a resource that knows nothing of sharing, whose buffers programs tell apart with `hasattr`."""


def require_ipc(resource: object) -> None:
    if not getattr(resource, "is_ipc_enabled", False):
        kind = "memory with no resource" if resource is None else f"this {type(resource).__name__}"
        raise (RuntimeError if hasattr(resource, "is_ipc_enabled") else NeverSharedError)(
            f"{kind} is not IPC-enabled: use a pool with the option ipc_enabled, "
            "or a device's VirtualMemoryResource whose handle_type is 'posix_fd' or 'fabric'"
        )


def describe_buffer(buffer: Buffer, resource: Any) -> IPCBufferDescriptor:
    require_ipc(resource)
    descriptor: IPCBufferDescriptor = resource._export_buffer(buffer)
    return descriptor


def open_buffer(resource: Any, descriptor: object, stream: IsStreamType) -> Buffer:
    if not hasattr(resource, "deallocate"):
        raise TypeError(f"mr must be a MemoryResource, not {type(resource).__name__}")
    if not isinstance(descriptor, IPCBufferDescriptor):
        raise TypeError(f"ipc_descriptor must come from Buffer.ipc_descriptor, and is a {type(descriptor).__name__}")
    require_ipc(resource)
    buffer: Buffer = resource._import_buffer(descriptor, stream)
    return buffer


def receive_buffer(resource: Any, descriptor: IPCBufferDescriptor) -> Buffer:
    device = Device(None if resource.device_id < 0 else resource.device_id)
    ensure_context(device)
    with device:
        return open_buffer(resource, descriptor, default_stream())
