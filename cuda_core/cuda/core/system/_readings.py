"""What a query found at one moment. These values do not change afterwards."""

from dataclasses import dataclass, field

from cuda.bindings import nvml


@dataclass(frozen=True, slots=True)
class MemoryInfo:
    """Device memory in bytes: the `total`, and how much is `free`, `used`, or `reserved` for the driver's use."""

    total: int
    free: int
    used: int
    reserved: int


@dataclass(frozen=True, slots=True)
class BAR1MemoryInfo:
    """The PCIe window through which the CPU and other devices reach device memory: `total`, `free` and `used` bytes."""

    total: int
    free: int
    used: int


@dataclass(frozen=True, slots=True)
class Utilization:
    """Percentages of the last sampling period.

    gpu: for how much of it a kernel was running.
    memory: for how much of it device memory was being read or written.
    """

    gpu: int
    memory: int


@dataclass(frozen=True, slots=True)
class DeviceAttributes:
    """The share of a GPU that a MIG device has.

    multiprocessor_count: its streaming multiprocessors.
    shared_copy_engine_count: the copy engines that it shares with the rest of its GPU instance.
    shared_decoder_count: the same for video decoders.
    shared_encoder_count: the same for video encoders.
    shared_jpeg_count: the same for JPEG engines.
    shared_ofa_count: the same for optical flow accelerators.
    gpu_instance_slice_count: the slices of the GPU in its GPU instance.
    compute_instance_slice_count: those of them in its compute instance.
    memory_size_mb: its memory, in MiB.
    """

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
    """Whether faulty hardware is waiting to be replaced by a spare.

    channel_repair_pending: for a memory channel.
    tpc_repair_pending: for a texture processing cluster.
    """

    channel_repair_pending: bool
    tpc_repair_pending: bool


@dataclass(frozen=True, slots=True, weakref_slot=True)
class ProcessInfo:
    """The process `pid`, which has a context on the device, and its `used_gpu_memory` in bytes."""

    pid: int
    used_gpu_memory: int
    _mig_ids: tuple[int, int] | None = field(repr=False)

    @property
    def gpu_instance_id(self) -> int:
        """The GPU instance that it runs on. Raises `NotSupportedError` unless a MIG device listed it."""
        return self._require_mig_ids("gpu_instance_id")[0]

    @property
    def compute_instance_id(self) -> int:
        """The compute instance that it runs on. Raises `NotSupportedError` unless a MIG device listed it."""
        return self._require_mig_ids("compute_instance_id")[1]

    def _require_mig_ids(self, name: str) -> tuple[int, int]:
        if self._mig_ids is None:
            error = nvml.NotSupportedError(nvml.Return.ERROR_NOT_SUPPORTED)
            error.add_note(f"Only a process listed by a MIG device has a {name}.")
            raise error
        return self._mig_ids
