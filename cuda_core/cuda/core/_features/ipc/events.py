"""Events that several processes record and wait for."""

from dataclasses import dataclass, field
from typing import Any

from cuda.core._base import driver
from cuda.core._base.contexts import current_context
from cuda.core._base.errors import CUDAError
from cuda.core._base.pickling import pickled
from cuda.core._features.ipc.receiving import check_payload
from cuda.core._objects.device import Device, device_with_uuid


@dataclass(frozen=True)
class IPCEventDescriptor:
    """From `Event.ipc_descriptor`, for `Event.from_ipc_descriptor`. It is good for as long as the event lives.

    payload: the driver's opaque handle.
    is_blocking_sync: whether the event's `sync()` sleeps instead of spinning.
    device_uuid: the UUID of the event's device.
    """

    payload: bytes = field(repr=False)
    is_blocking_sync: bool
    device_uuid: str

    def __post_init__(self) -> None:
        check_payload(self.payload, driver.CU_IPC_HANDLE_SIZE, "an event descriptor's payload")

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled("event_descriptor", self.payload, self.is_blocking_sync, self.device_uuid)


def describe_event(event: int, is_blocking_sync: bool, device: Device) -> IPCEventDescriptor:
    exported = driver.ipc_get_event_handle(event)
    return IPCEventDescriptor(exported.reserved, is_blocking_sync, device.uuid)


def open_event(descriptor: object) -> int:
    if not isinstance(descriptor, IPCEventDescriptor):
        raise TypeError(f"ipc_descriptor must come from Event.ipc_descriptor, and is a {type(descriptor).__name__}")
    if current_context() is None:
        device_with_uuid(descriptor.device_uuid).set_current()
    exported = driver.IpcEventHandle_v1()
    exported.reserved = descriptor.payload
    try:
        return driver.ipc_open_event_handle(exported)
    except CUDAError as error:
        error.add_note("An event can be opened only while it lives, and only outside the process that made it.")
        raise
