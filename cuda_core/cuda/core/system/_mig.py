"""Multi-Instance GPU: one GPU divided into several devices."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cuda.bindings import nvml
from cuda.core.system._arguments import unsigned

if TYPE_CHECKING:
    from cuda.core.system._device import Device


class MigInfo:
    """Multi-Instance GPU, which divides one GPU into several devices. Every member asks the driver."""

    __slots__ = ("_device",)

    def __init__(self, device: "Device") -> None:
        self._device = device

    @property
    def is_mig_device(self) -> bool:
        """Whether the device is an instance, and not a whole GPU."""
        return bool(nvml.device_is_mig_device_handle(self._device._handle))

    @property
    def mode(self) -> bool:
        """Whether MIG is on. A change may have to wait for a reset: until then it shows in `pending_mode`."""
        return bool(nvml.device_get_mig_mode(self._device._handle)[0])

    @mode.setter
    def mode(self, mode: bool) -> None:
        nvml.device_set_mig_mode(self._device._handle, int(bool(mode)))

    @property
    def pending_mode(self) -> bool:
        """Whether MIG will be on after the next reset."""
        return bool(nvml.device_get_mig_mode(self._device._handle)[1])

    @property
    def device_count(self) -> int:
        """How many instances the GPU has room for. Some of these slots may be empty."""
        return nvml.device_get_max_mig_device_count(self._device._handle)

    @property
    def parent(self) -> "Device":
        """The whole GPU that this instance is a part of. Raises `NvmlError` if the device is not an instance."""
        return self._device._from_handle(nvml.device_get_device_handle_from_mig_device_handle(self._device._handle))

    def get_device_by_index(self, index: int) -> "Device":
        """Return the instance in the slot `index`. Raises `NotFoundError` if the slot is empty."""
        handle = nvml.device_get_mig_device_handle_by_index(self._device._handle, unsigned(index, "index"))
        return self._device._from_handle(handle)

    def get_all_devices(self) -> "Iterator[Device]":
        """Iterate over the GPU's instances, skipping empty slots."""
        for index in range(self.device_count):
            try:
                device = self.get_device_by_index(index)
            except nvml.NotFoundError:  # An empty slot.
                continue
            yield device
