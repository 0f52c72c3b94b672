"""The first GPU's free memory, and the processes that use the rest, through NVML."""

import sys

from cuda.bindings import nvml
from cuda.pathfinder import DynamicLibNotFoundError

try:
    nvml.init_v2()
except (DynamicLibNotFoundError, nvml.DriverNotLoadedError):
    print("Found no GPU to describe.")
    sys.exit()

# start: query
gpu = nvml.device_get_handle_by_index_v2(0)
memory = nvml.device_get_memory_info_v2(gpu)
print(f"{nvml.device_get_name(gpu)} has {memory.free >> 20} MiB free")
for process in nvml.device_get_compute_running_processes_v3(gpu):
    print(process.pid, process.used_gpu_memory)
# end: query
assert 0 < memory.free <= memory.total
nvml.shutdown()
