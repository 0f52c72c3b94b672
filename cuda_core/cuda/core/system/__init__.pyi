from cuda.core.system import exceptions as exceptions
from cuda.core.system import typing as typing
from cuda.core.system._device import Device as Device
from cuda.core.system._device import get_p2p_status as get_p2p_status
from cuda.core.system._device import get_topology_common_ancestor as get_topology_common_ancestor
from cuda.core.system._events import register_events as register_events
from cuda.core.system._links import NvlinkInfo as NvlinkInfo
from cuda.core.system._system import CUDA_BINDINGS_NVML_IS_COMPATIBLE as CUDA_BINDINGS_NVML_IS_COMPATIBLE
from cuda.core.system._system import get_driver_branch as get_driver_branch
from cuda.core.system._system import get_kernel_mode_driver_version as get_kernel_mode_driver_version
from cuda.core.system._system import get_num_devices as get_num_devices
from cuda.core.system._system import get_nvml_version as get_nvml_version
from cuda.core.system._system import get_process_name as get_process_name
from cuda.core.system._system import get_user_mode_driver_version as get_user_mode_driver_version
from cuda.core.system.exceptions import *  # noqa: F403
