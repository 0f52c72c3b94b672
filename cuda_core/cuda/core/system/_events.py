"""Waiting for something to happen to a device, or to the driver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

from cuda.bindings import nvml
from cuda.core._base import upward
from cuda.core._base.ownership import Resource, own
from cuda.core.system._arguments import unsigned
from cuda.core.system._codes import DEVICE_EVENTS, SYSTEM_EVENTS
from cuda.core.system._library import call_since, initialize
from cuda.core.system.typing import EventType, SystemEventType

if TYPE_CHECKING:
    from cuda.core.system._device import Device

Result = TypeVar("Result")


class _Registration:
    def __init__(self, handle: int, register: Callable[[int], None], free: Callable[[int], None]) -> None:
        self._set: Resource | None = own(free, handle, is_host_only=True)
        try:
            register(handle)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stop recording. This also happens when the object is collected."""
        self._set = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"{type(self).__name__} cannot be copied or pickled: register again instead")

    def _wait(self, wait: Callable[..., Result], timeout_ms: int, *arguments: int) -> Result:
        event_set = self._set
        if event_set is None:
            raise RuntimeError(f"this {type(self).__name__} is closed")
        try:
            return wait(event_set.handle, unsigned(timeout_ms, "timeout_ms"), *arguments)
        finally:
            del event_set  # A timeout's traceback would keep it alive.


class EventData:
    """Something that happened to a device.

    Only an Xid error has a number and instance IDs. For any other event, they raise `ValueError`.
    """

    __slots__ = ("_device", "_record")

    def __init__(self, device: "Device", record: nvml.EventData) -> None:
        self._device = device
        self._record = record

    @property
    def device(self) -> "Device":
        """The device that it happened to."""
        return self._device._from_handle(self._record.device_)

    @property
    def event_type(self) -> EventType:
        """What happened."""
        return DEVICE_EVENTS.member(self._record.event_type)

    @property
    def event_data(self) -> int:
        """The Xid number."""
        return self._xid_record("event_data").event_data

    @property
    def gpu_instance_id(self) -> int:
        """The MIG GPU instance that had the Xid error, or 0xFFFFFFFF."""
        return self._xid_record("gpu_instance_id").gpu_instance_id

    @property
    def compute_instance_id(self) -> int:
        """The MIG compute instance that had the Xid error, or 0xFFFFFFFF."""
        return self._xid_record("compute_instance_id").compute_instance_id

    def _xid_record(self, name: str) -> nvml.EventData:
        if self.event_type is not EventType.XID_CRITICAL_ERROR:
            raise ValueError(f"only an xid_critical_error event has {name}, and this one is {self.event_type}")
        return self._record


class DeviceEvents(_Registration):
    """The events that one device has recorded since `Device.register_events`."""

    def __init__(self, device: "Device", events: EventType | str | Iterable[EventType | str]) -> None:
        mask = DEVICE_EVENTS.mask(events, "events")
        self._device = device
        super().__init__(
            nvml.event_set_create(),
            lambda event_set: nvml.device_register_events(device._handle, mask, event_set),
            nvml.event_set_free,
        )

    def wait(self, timeout_ms: int = 0) -> EventData:
        """Return the next event. Raises `system.TimeoutError` if none comes within `timeout_ms`."""
        return EventData(self._device, self._wait(nvml.event_set_wait_v2, timeout_ms))


@dataclass(frozen=True, slots=True)
class SystemEvent:
    """A GPU was bound to the driver, or unbound from it.

    event_type: which of the two.
    gpu_id: packs the GPU's PCI address: 16 bits of domain, 8 of bus and 8 of device.
    """

    event_type: SystemEventType
    gpu_id: int

    @property
    def device(self) -> "Device":
        """The GPU at that address. Raises `NvmlError` if the driver does not have it now."""
        address = f"{self.gpu_id >> 16:08X}:{self.gpu_id >> 8 & 0xFF:02X}:{self.gpu_id & 0xFF:02X}.0"
        device: Device = upward.device_at_bus(address)
        return device


class SystemEvents(tuple[SystemEvent, ...]):
    """A tuple of `SystemEvent` records."""

    __slots__ = ()


class RegisteredSystemEvents(_Registration):
    """The events that the driver has recorded since `register_events`."""

    def __init__(self, events: SystemEventType | str | Iterable[SystemEventType | str]) -> None:
        mask = SYSTEM_EVENTS.mask(events, "events")
        initialize()
        super().__init__(
            call_since(12090, nvml.system_event_set_create),
            lambda event_set: nvml.system_register_events(mask, event_set),
            nvml.system_event_set_free,
        )

    def wait(self, timeout_ms: int = 0, buffer_size: int = 1) -> SystemEvents:
        """Return up to `buffer_size` events. Raises `system.TimeoutError` if none comes within `timeout_ms`."""
        if not unsigned(buffer_size, "buffer_size"):
            raise ValueError("buffer_size must be at least 1")
        records = self._wait(nvml.system_event_set_wait, timeout_ms, buffer_size)
        return SystemEvents(SystemEvent(SYSTEM_EVENTS.member(record.event_type), record.gpu_id) for record in records)


def register_events(events: SystemEventType | str | Iterable[SystemEventType | str]) -> RegisteredSystemEvents:
    """Start recording GPUs being bound to the driver, or unbound from it.

    events: "bind", "unbind", or a list of them. Anything else is a `ValueError`.

    Needs a driver for CUDA 12.9.
    """
    return RegisteredSystemEvents(events)
