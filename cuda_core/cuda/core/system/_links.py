"""How a device is connected: PCIe and NVLink."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cuda.bindings import nvml
from cuda.core._base import upward
from cuda.core.system._arguments import unsigned
from cuda.core.system._library import call_since

if TYPE_CHECKING:
    from cuda.core.system._device import Device

_NVLINK_VERSIONS = {1: (1, 0), 2: (2, 0), 3: (2, 2), 4: (3, 0), 5: (3, 1), 6: (4, 0), 7: (5, 0), 8: (6, 0)}


@dataclass(frozen=True, slots=True)
class PciInfo:
    """A device's address and identity on the bus. The properties ask the driver each time.

    bus_id: the address as text. `domain`, `bus` and `device` are its parts.
    vendor_id: identifies the GPU's maker.
    device_id: identifies its model.
    subsystem_id: identifies the board and its maker.
    base_class: the PCI class code, which `sub_class` refines.
    """

    _handle: int = field(repr=False)
    bus_id: str
    domain: int
    bus: int
    device: int
    vendor_id: int
    device_id: int
    subsystem_id: int
    base_class: int
    sub_class: int

    @property
    def link_generation(self) -> int:
        """The newest generation that both the GPU and its slot support."""
        return nvml.device_get_max_pcie_link_generation(self._handle)

    @property
    def max_link_generation(self) -> int:
        """The newest generation that the GPU supports."""
        return nvml.device_get_gpu_max_pcie_link_generation(self._handle)

    @property
    def max_link_width(self) -> int:
        """The most lanes that both the GPU and its slot support."""
        return nvml.device_get_max_pcie_link_width(self._handle)

    @property
    def current_link_generation(self) -> int:
        """The PCIe generation in use now. It may drop while the GPU is idle."""
        return nvml.device_get_curr_pcie_link_generation(self._handle)

    @property
    def current_link_width(self) -> int:
        """The lanes in use now."""
        return nvml.device_get_curr_pcie_link_width(self._handle)

    @property
    def rx_throughput(self) -> int:
        """KB/s received. The driver measures for 20 ms."""
        return nvml.device_get_pcie_throughput(self._handle, nvml.PcieUtilCounter.RX_BYTES)

    @property
    def tx_throughput(self) -> int:
        """KB/s sent. The driver measures for 20 ms."""
        return nvml.device_get_pcie_throughput(self._handle, nvml.PcieUtilCounter.TX_BYTES)

    @property
    def replay_counter(self) -> int:
        """How many transfers the link has had to repeat."""
        return nvml.device_get_pcie_replay_counter(self._handle)


def read_pci_info(handle: int) -> PciInfo:
    try:
        found = call_since(12040, nvml.device_get_pci_info_ext, handle)
    except nvml.InvalidArgumentError as error:
        raise RuntimeError(
            "NVML reports no PCI details for this device. For a MIG device, ask `mig.parent`."
        ) from error
    return PciInfo(
        handle,
        found.bus_id,
        found.domain,
        found.bus,
        found.device_,
        vendor_id=found.pci_device_id & 0xFFFF,
        device_id=found.pci_device_id >> 16,
        subsystem_id=found.pci_sub_system_id,
        base_class=found.base_class,
        sub_class=found.sub_class,
    )


class _HasMaxLinks(type):
    @property
    def max_links(cls) -> int:
        """Deprecated: call `Device.get_nvlink_count`."""
        warnings.warn("max_links is deprecated: call Device.get_nvlink_count()", DeprecationWarning, stacklevel=2)
        return nvml.NVLINK_MAX_LINKS


class NvlinkInfo(metaclass=_HasMaxLinks):
    """The NVLink numbered `link` of `device`, as from `Device.get_nvlink`. Every property asks the driver."""

    __slots__ = ("__weakref__", "_handle", "_link")

    def __init__(self, device: "Device", link: int) -> None:
        self._handle = upward.handle_of(device, "device")
        self._link = unsigned(link, "link")

    @property
    def version(self) -> tuple[int, int]:
        """The NVLink version, as `(major, minor)`. Raises `RuntimeError` for one that cuda.core does not know."""
        code = nvml.device_get_nvlink_version(self._handle, self._link)
        if code not in _NVLINK_VERSIONS:
            raise RuntimeError(f"NVML gives link {self._link} the version code {code}, which names no known NVLink")
        return _NVLINK_VERSIONS[code]

    @property
    def state(self) -> bool:
        """Whether the link is up."""
        return bool(nvml.device_get_nvlink_state(self._handle, self._link))
