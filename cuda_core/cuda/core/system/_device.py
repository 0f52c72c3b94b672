"""A GPU or MIG instance as NVML sees it."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Self

from cuda.bindings import nvml
from cuda.core.system import _codes as codes
from cuda.core.system import typing as enums
from cuda.core.system._arguments import below, text, unsigned
from cuda.core.system._clocks import ClockInfo, GpuDynamicPstatesInfo, read_dynamic_pstates
from cuda.core.system._cooling import CoolerInfo, FanInfo, Temperature, read_cooler
from cuda.core.system._events import DeviceEvents
from cuda.core.system._fields import FieldIds, FieldValues, clear_fields, read_fields
from cuda.core.system._inforom import InforomInfo
from cuda.core.system._library import call_since, initialize
from cuda.core.system._links import NvlinkInfo, PciInfo, read_pci_info
from cuda.core.system._mig import MigInfo
from cuda.core.system._readings import (
    BAR1MemoryInfo,
    DeviceAttributes,
    MemoryInfo,
    ProcessInfo,
    RepairStatus,
    Utilization,
)
from cuda.core.system._system import get_num_devices

if TYPE_CHECKING:
    import cuda.core

# In the order of `nvml.BrandType`'s numbers.
_BRANDS = (
    *("Unknown", "Quadro", "Tesla", "NVS", "GRID", "GeForce", "Titan", "NVIDIA vApps", "NVIDIA VPC", "NVIDIA VCS"),
    *("NVIDIA VWS", "NVIDIA vGaming", "Quadro RTX", "NVIDIA RTX", "NVIDIA", "GeForce RTX", "Titan RTX", "NVIDIA DLA"),
    *("NVIDIA vGameDev", "NVIDIA NPU"),
)
_AFFINITY_WORD_BITS = 64


class Device:
    """A GPU or a MIG instance, as NVML sees it. Nothing is cached: each member asks the driver.

    index: NVML's index, which need not be CUDA's ordinal. Go between the two with `to_cuda_device()`.
    uuid: as `nvidia-smi` prints it.
    pci_bus_id: as `domain:bus:device.function`.

    Raises `ValueError` unless exactly one is given, and `NvmlError` if there is no such device. A member raises
    `NotSupportedError` if the GPU lacks the feature, and `NoPermissionError` if it needs more privileges.
    """

    __slots__ = ("__weakref__", "_handle")

    def __init__(
        self, *, index: int | None = None, uuid: bytes | str | None = None, pci_bus_id: bytes | str | None = None
    ) -> None:
        keys = {"index": index, "uuid": uuid, "pci_bus_id": pci_bus_id}
        given = [f"{name}={value!r}" for name, value in keys.items() if value is not None]
        if len(given) != 1:
            raise ValueError(f"Device needs exactly one of index, uuid and pci_bus_id, and got {given or 'none'}")
        initialize()
        try:
            if index is not None:
                self._handle = nvml.device_get_handle_by_index_v2(unsigned(index, "index"))
            elif uuid is not None:
                self._handle = nvml.device_get_handle_by_uuid(text(uuid, "uuid"))
            elif pci_bus_id is not None:
                self._handle = nvml.device_get_handle_by_pci_bus_id_v2(text(pci_bus_id, "pci_bus_id"))
        except nvml.NvmlError as error:
            error.add_note(f"NVML could not open a device with {given[0]}.")
            raise

    @classmethod
    def _from_handle(cls, handle: int) -> Self:
        device = object.__new__(cls)
        device._handle = handle
        return device

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        try:
            return f"<system.Device {self.uuid} ({self.name})>"
        except nvml.NvmlError:  # A lost GPU must still print.
            return f"<system.Device {self._handle:#x}>"

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        # A handle means nothing in another process.
        return functools.partial(type(self), uuid=self.uuid), ()

    # Finding devices

    @classmethod
    def get_device_count(cls) -> int:
        """How many GPUs the machine has, whatever `CUDA_VISIBLE_DEVICES` says."""
        return get_num_devices()

    @classmethod
    def get_all_devices(cls) -> Iterator[Self]:
        """Iterate over every GPU of the machine, in the order of `index`."""
        return (cls(index=index) for index in range(get_num_devices()))

    @classmethod
    def get_all_devices_with_cpu_affinity(cls, cpu_index: int) -> Iterator[Self]:
        """Iterate over the GPUs that are near the CPU numbered `cpu_index`."""
        initialize()
        return map(cls._from_handle, nvml.system_get_topology_gpu_set(unsigned(cpu_index, "cpu_index")))

    def get_topology_nearest_gpus(self, level: enums.GpuTopologyLevel | str) -> Iterator[Self]:
        """Iterate over the GPUs that are nearest this one at `level` of the machine's topology."""
        code = codes.TOPOLOGY_LEVELS.code(level, "level")
        return map(self._from_handle, nvml.device_get_topology_nearest_gpus(self._handle, code))

    def to_cuda_device(self) -> "cuda.core.Device":
        """Return the `cuda.core.Device` with the same UUID. Raises `RuntimeError` if CUDA does not see it."""
        from cuda.core._objects.device import Device as CudaDevice

        uuid = self.uuid_without_prefix
        for device in CudaDevice.get_all_devices():
            if device.uuid == uuid:
                return device
        raise RuntimeError(f"CUDA does not see {self.uuid}: CUDA_VISIBLE_DEVICES hides it, or MIG has divided it")

    # Identity

    @property
    def index(self) -> int:
        """NVML's index, which need not be CUDA's ordinal."""
        return nvml.device_get_index(self._handle)

    @property
    def uuid(self) -> str:
        """The UUID as `nvidia-smi` prints it, usually after `GPU-` or `MIG-`."""
        return nvml.device_get_uuid(self._handle)

    @property
    def uuid_without_prefix(self) -> str:
        """The UUID as `cuda.core.Device.uuid` gives it."""
        uuid = self.uuid
        return uuid[4:] if uuid.startswith(("GPU-", "MIG-", "DLA-")) else uuid

    @property
    def name(self) -> str:
        """The product name."""
        return nvml.device_get_name(self._handle)

    @property
    def brand(self) -> str:
        """The product line, such as "Tesla" or "GeForce", or "Unknown"."""
        code = nvml.device_get_brand(self._handle)
        return _BRANDS[code if 0 <= code < len(_BRANDS) else 0]

    @property
    def arch(self) -> enums.DeviceArch:
        """The architecture, or `DeviceArch.UNKNOWN` for one that is newer than cuda.core."""
        code = nvml.device_get_architecture(self._handle)
        try:
            return enums.DeviceArch(code)
        except ValueError:
            return enums.DeviceArch.UNKNOWN

    @property
    def cuda_compute_capability(self) -> tuple[int, int]:
        """The compute capability, as `(major, minor)`."""
        return nvml.device_get_cuda_compute_capability(self._handle)

    @property
    def serial(self) -> str:
        """The board's serial number."""
        return nvml.device_get_serial(self._handle)

    @property
    def module_id(self) -> int:
        """The GPU's place on its baseboard."""
        return call_since(12020, nvml.device_get_module_id, self._handle)

    @property
    def minor_number(self) -> int:
        """The N of `/dev/nvidiaN`."""
        return nvml.device_get_minor_number(self._handle)

    @property
    def inforom(self) -> InforomInfo:
        """The flash memory in which the board keeps its identity, settings and error counts."""
        return InforomInfo(self._handle)

    @property
    def mig(self) -> MigInfo:
        """The device's Multi-Instance GPU mode and instances."""
        return MigInfo(self)

    @property
    def attributes(self) -> DeviceAttributes:
        """The share of a GPU that a MIG device has."""
        found = nvml.device_get_attributes_v2(self._handle)
        return DeviceAttributes(*(getattr(found, name) for name in DeviceAttributes.__match_args__))

    # Modes

    @property
    def is_persistence_mode_enabled(self) -> bool:
        """Whether the driver stays loaded while nothing uses the GPU. Setting it needs root."""
        return bool(nvml.device_get_persistence_mode(self._handle))

    @is_persistence_mode_enabled.setter
    def is_persistence_mode_enabled(self, enabled: bool) -> None:
        nvml.device_set_persistence_mode(self._handle, int(bool(enabled)))

    @property
    def is_c2c_enabled(self) -> bool:
        """Whether a chip-to-chip link joins the GPU to the CPU."""
        return bool(call_since(12030, nvml.device_get_c2c_mode_info_v, self._handle).is_c2c_enabled)

    @property
    def addressing_mode(self) -> enums.AddressingMode | None:
        """How the GPU reaches pageable host memory, or None if it cannot. Needs a driver for CUDA 13."""
        return codes.ADDRESSING_MODES.find(call_since(13000, nvml.device_get_addressing_mode, self._handle).value)

    @property
    def is_display_connected(self) -> bool:
        """Whether a monitor is plugged in."""
        return bool(nvml.device_get_display_mode(self._handle))

    @property
    def is_display_active(self) -> bool:
        """Whether the GPU has a display set up, even with no monitor."""
        return bool(nvml.device_get_display_active(self._handle))

    # Load and health

    @property
    def memory_info(self) -> MemoryInfo:
        """How much device memory there is, and how much is free."""
        found = nvml.device_get_memory_info_v2(self._handle)
        return MemoryInfo(found.total, found.free, found.used, found.reserved)

    @property
    def bar1_memory_info(self) -> BAR1MemoryInfo:
        """The size and the use of the PCIe window into device memory."""
        found = nvml.device_get_bar1_memory_info(self._handle)
        return BAR1MemoryInfo(found.bar1_total, found.bar1_free, found.bar1_used)

    @property
    def utilization(self) -> Utilization:
        """How busy the GPU and its memory were in the last sampling period."""
        found = nvml.device_get_utilization_rates(self._handle)
        return Utilization(found.gpu, found.memory)

    @property
    def compute_running_processes(self) -> list[ProcessInfo]:
        """The processes that have a CUDA context on the device."""
        found = nvml.device_get_compute_running_processes_v3(self._handle)
        is_mig = len(found) > 0 and self.mig.is_mig_device
        return [
            ProcessInfo(
                one.pid, one.used_gpu_memory, (one.gpu_instance_id, one.compute_instance_id) if is_mig else None
            )
            for one in found
        ]

    @property
    def repair_status(self) -> RepairStatus:
        """Which hardware repairs are waiting. Needs a driver for CUDA 13."""
        found = call_since(13000, nvml.device_get_repair_status, self._handle)
        return RepairStatus(bool(found.b_channel_repair_pending), bool(found.b_tpc_repair_pending))

    def get_field_values(self, field_ids: FieldIds) -> FieldValues:
        """Read several counters or limits in one call. A field that cannot be read raises only when its `value` is.

        field_ids: each a `FieldId`, or one paired with a scope, such as the number of an NVLink.
        """
        return read_fields(self._handle, field_ids)

    def clear_field_values(self, field_ids: FieldIds) -> None:
        """Reset the counters in `field_ids`, which is as in `get_field_values`."""
        clear_fields(self._handle, field_ids)

    def register_events(self, events: enums.EventType | str | Iterable[enums.EventType | str]) -> DeviceEvents:
        """Start recording `events`, one type or several, and return the object to wait on.

        Raises `ValueError` for an unknown type, and `NotSupportedError` for one that the GPU does not report.
        """
        return DeviceEvents(self, events)

    def get_supported_event_types(self) -> list[enums.EventType]:
        """The types of event that `register_events` can record on this GPU."""
        return codes.DEVICE_EVENTS.members(nvml.device_get_supported_event_types(self._handle))

    # Clocks

    def get_clock(self, clock_type: enums.ClockType | str) -> ClockInfo:
        """Return the clock that drives the part of the GPU that `clock_type` names."""
        return ClockInfo(self._handle, clock_type)

    @property
    def is_auto_boosted_clocks_enabled(self) -> tuple[bool, bool]:
        """A pair: whether the clocks boost by themselves now, and whether they do by default."""
        current, default = nvml.device_get_auto_boosted_clocks_enabled(self._handle)
        return bool(current), bool(default)

    @property
    def current_clock_event_reasons(self) -> list[enums.ClocksEventReasons]:
        """Why the clocks are being held down now. It is empty if they are not."""
        mask = call_since(12020, nvml.device_get_current_clocks_event_reasons, self._handle)
        return codes.CLOCK_EVENT_REASONS.members(mask)

    @property
    def supported_clock_event_reasons(self) -> list[enums.ClocksEventReasons]:
        """The reasons that `current_clock_event_reasons` can report on this GPU."""
        mask = call_since(12020, nvml.device_get_supported_clocks_event_reasons, self._handle)
        return codes.CLOCK_EVENT_REASONS.members(mask)

    @property
    def performance_state(self) -> int | None:
        """The performance state, from 0, the fastest, to 15. None if the driver does not know."""
        state = int(nvml.device_get_performance_state(self._handle))
        return None if state == nvml.Pstates.PSTATE_UNKNOWN else state

    @property
    def supported_pstates(self) -> list[int]:
        """The values that `performance_state` can take on this GPU."""
        states = nvml.device_get_supported_performance_states(self._handle)
        return [int(state) for state in states if state != nvml.Pstates.PSTATE_UNKNOWN]

    @property
    def dynamic_pstates_info(self) -> GpuDynamicPstatesInfo:
        """How busy each part of the GPU is, and when that changes the performance state."""
        return read_dynamic_pstates(self._handle)

    # Cooling

    @property
    def temperature(self) -> Temperature:
        """The device's thermometers and thresholds."""
        return Temperature(self._handle)

    @property
    def cooler(self) -> CoolerInfo:
        """How the cooler is controlled, and what it cools. Needs a driver for CUDA 12.8."""
        return read_cooler(self._handle)

    @property
    def num_fans(self) -> int:
        """The number of fans on the board."""
        return nvml.device_get_num_fans(self._handle)

    def get_fan(self, fan: int = 0) -> FanInfo:
        """Return the fan numbered `fan`. Raises `ValueError` unless that is below `num_fans`."""
        return FanInfo(self._handle, fan)

    # Connections

    @property
    def pci_info(self) -> PciInfo:
        """The device's address, identity and link on the PCI bus. Raises `RuntimeError` for a MIG device."""
        return read_pci_info(self._handle)

    @property
    def pci_bus_id(self) -> str:
        """The PCI address, as `domain:bus:device.function`."""
        return self.pci_info.bus_id

    def get_nvlink_count(self) -> int:
        """How many NVLinks the device has, whether or not they are up."""
        return int(self.get_field_values([enums.FieldId.DEV_NVLINK_LINK_COUNT])[0].value)

    def get_nvlink(self, link: int) -> NvlinkInfo:
        """Return the NVLink numbered `link`. Raises `ValueError` unless that is below `get_nvlink_count()`."""
        return NvlinkInfo(self, below(self.get_nvlink_count(), link, "link"))

    def get_nvlinks(self) -> Iterator[NvlinkInfo]:
        """Iterate over all the device's NVLinks."""
        for link in range(self.get_nvlink_count()):
            yield NvlinkInfo(self, link)

    @property
    def numa_node_id(self) -> int:
        """The NUMA node that the GPU's own memory is, on machines where it is one."""
        return call_since(12040, nvml.device_get_numa_node_id, self._handle)

    def get_memory_affinity(self, scope: enums.AffinityScope | str = enums.AffinityScope.NODE) -> list[int]:
        """The NUMA nodes that are near the GPU, within its node or its socket as `scope` says."""
        return self._read_affinity(nvml.device_get_memory_affinity, scope)

    def get_cpu_affinity(self, scope: enums.AffinityScope | str = enums.AffinityScope.NODE) -> list[int]:
        """The CPUs that are near the GPU, within its node or its socket as `scope` says."""
        return self._read_affinity(nvml.device_get_cpu_affinity_within_scope, scope)

    def _read_affinity(self, query: Callable[[int, int, int], Iterable[int]], scope: str) -> list[int]:
        word_count = -(-(os.cpu_count() or 1) // _AFFINITY_WORD_BITS)
        words = query(self._handle, word_count, codes.AFFINITY_SCOPES.code(scope, "scope"))
        return codes.set_bits(sum(int(word) << place * _AFFINITY_WORD_BITS for place, word in enumerate(words)))

    def set_cpu_affinity(self) -> None:
        """Keep the calling thread on the CPUs that are near the GPU."""
        nvml.device_set_cpu_affinity(self._handle)

    def clear_cpu_affinity(self) -> None:
        """Let the calling thread run on any CPU again."""
        nvml.device_clear_cpu_affinity(self._handle)


def device_of_uuid(uuid: str) -> Device:
    return Device(uuid=uuid)


def device_at_bus(pci_bus_id: str) -> Device:
    return Device(pci_bus_id=pci_bus_id)


def handle_of(device: Device, name: str) -> int:
    if not isinstance(device, Device):
        raise TypeError(f"{name} must be a cuda.core.system.Device, not {device!r}")
    return device._handle


def get_topology_common_ancestor(device1: Device, device2: Device) -> enums.GpuTopologyLevel:
    """The nearest part of the machine that both `device1` and `device2` are connected to."""
    code = nvml.device_get_topology_common_ancestor(handle_of(device1, "device1"), handle_of(device2, "device2"))
    return codes.TOPOLOGY_LEVELS.member(code)


def get_p2p_status(device1: Device, device2: Device, index: enums.GpuP2PCapsIndex | str) -> enums.GpuP2PStatus:
    """Whether `device1` and `device2` can reach each other's memory in the way that `index` names."""
    capability = codes.P2P_CAPABILITIES.code(index, "index")
    code = nvml.device_get_p2p_status(handle_of(device1, "device1"), handle_of(device2, "device2"), capability)
    return codes.P2P_STATUSES.find(code) or enums.GpuP2PStatus.UNKNOWN
