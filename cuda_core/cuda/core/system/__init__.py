"""The machine's GPUs as NVML sees them, with no CUDA context. Each name is imported on first use.

Whatever asks NVML raises a subclass of `NvmlError` if that fails, such as `NotSupportedError` on a GPU that lacks the
feature. A string that names no member of a parameter's enum is a `ValueError`.
"""

from cuda.core._lazy import export_lazily as _export_lazily

_export_lazily(
    globals(),
    {
        "system._device": "Device get_p2p_status get_topology_common_ancestor",
        "system._events": "register_events",
        "system._links": "NvlinkInfo",
        "system._system": "CUDA_BINDINGS_NVML_IS_COMPATIBLE get_driver_branch get_kernel_mode_driver_version "
        "get_num_devices get_nvml_version get_process_name get_user_mode_driver_version",
        "system.exceptions": "AlreadyInitializedError ArgumentVersionMismatchError CorruptedInforomError "
        "DeprecatedError DriverNotLoadedError FreqNotSupportedError FunctionNotFoundError "
        "GpuIsLostError GpuNotFoundError InUseError InsufficientPowerError "
        "InsufficientResourcesError InsufficientSizeError InvalidArgumentError InvalidStateError "
        "IrqIssueError LibRmVersionMismatchError LibraryNotFoundError MemoryError NoDataError "
        "NoPermissionError NotFoundError NotReadyError NotSupportedError NvmlError "
        "NvmlMemoryError NvmlTimeoutError OperatingSystemError ResetRequiredError "
        "ResetTypeNotSupportedError TimeoutError UninitializedError UnknownError "
        "VgpuEccNotSupportedError",
    },
    submodules=("exceptions", "typing"),
)
