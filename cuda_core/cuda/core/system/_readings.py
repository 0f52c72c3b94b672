"""What a query found at one moment. These values do not change afterwards."""

from dataclasses import dataclass, field

from cuda.bindings import nvml


@dataclass(frozen=True, slots=True)
class MemoryInfo:
    """Device memory, in bytes. `reserved` is what the driver and firmware keep for themselves."""

    total: int
    free: int
    used: int
    reserved: int


@dataclass(frozen=True, slots=True)
class BAR1MemoryInfo:
    """The PCIe window through which the CPU and other devices reach device memory, in bytes."""

    total: int
    free: int
    used: int


@dataclass(frozen=True, slots=True)
class Utilization:
    """For what percentage of the last sampling period kernels ran, and memory was in use."""

    gpu: int
    memory: int


@dataclass(frozen=True, slots=True)
class DeviceAttributes:
    """The share of a GPU that a MIG device has."""

    multiprocessor_count: int
    shared_copy_engine_count: int
    shared_decoder_count: int
    shared_encoder_count: int
    shared_jpeg_count: int
    shared_ofa_count: int
    gpu_instance_slice_count: int
    compute_instance_slice_count: int
    memory_size_mb: int


@dataclass(frozen=True, slots=True)
class RepairStatus:
    channel_repair_pending: bool
    tpc_repair_pending: bool


@dataclass(frozen=True, slots=True, weakref_slot=True)
class ProcessInfo:
    """A process with a context on the device. `used_gpu_memory` is in bytes."""

    pid: int
    used_gpu_memory: int
    _mig_ids: tuple[int, int] | None = field(repr=False)

    @property
    def gpu_instance_id(self) -> int:
        return self._require_mig_ids("gpu_instance_id")[0]

    @property
    def compute_instance_id(self) -> int:
        return self._require_mig_ids("compute_instance_id")[1]

    def _require_mig_ids(self, name: str) -> tuple[int, int]:
        if self._mig_ids is None:
            error = nvml.NotSupportedError(nvml.Return.ERROR_NOT_SUPPORTED)
            error.add_note(f"Only a process listed by a MIG device has a {name}.")
            raise error
        return self._mig_ids
