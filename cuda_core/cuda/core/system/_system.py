"""Facts about the driver and the machine as a whole."""

import contextlib

from cuda.bindings import nvml
from cuda.core.system._arguments import unsigned
from cuda.core.system._library import call_since, initialize

CUDA_BINDINGS_NVML_IS_COMPATIBLE = True
"""Always True: every release of the bindings that cuda.core accepts has NVML."""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def get_user_mode_driver_version() -> tuple[int, ...]:
    """The newest CUDA that the driver supports, such as `(13, 0)`."""
    initialize()
    major, rest = divmod(nvml.system_get_cuda_driver_version(), 1000)
    return major, rest // 10


def get_kernel_mode_driver_version() -> tuple[int, ...]:
    """The driver's own release, such as `(580, 65, 6)`."""
    initialize()
    return _numbers(nvml.system_get_driver_version())


def get_nvml_version() -> tuple[int, ...]:
    """The version of the NVML library, as its numbers."""
    initialize()
    return _numbers(nvml.system_get_nvml_version())


def get_driver_branch() -> str:
    """The name of the branch that the driver was built from. Needs a driver for CUDA 12.6."""
    initialize()
    return call_since(12060, nvml.system_get_driver_branch)


def get_num_devices() -> int:
    """How many GPUs the machine has, whatever `CUDA_VISIBLE_DEVICES` says."""
    initialize()
    return nvml.device_get_count_v2()


def get_process_name(pid: int) -> str:
    """The name of the process `pid`. Raises `NotFoundError` if NVML does not know it."""
    pid = unsigned(pid, "pid")
    # NVML may know a name only once it has listed that process. A GPU that cannot be listed hides no other's.
    for index in range(get_num_devices()):
        with contextlib.suppress(nvml.NvmlError):
            nvml.device_get_compute_running_processes_v3(nvml.device_get_handle_by_index_v2(index))
    return nvml.system_get_process_name(pid)
