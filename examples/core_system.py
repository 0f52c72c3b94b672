"""A small nvidia-smi: the driver, and each GPU's memory, temperature and clock."""

from cuda.core import system
from cuda.pathfinder import DynamicLibNotFoundError

try:
    gpus = list(system.Device.get_all_devices())
except (DynamicLibNotFoundError, system.DriverNotLoadedError):
    gpus = []

if not gpus:
    print("Found no GPU to describe.")
else:
    print("Driver", ".".join(map(str, system.get_kernel_mode_driver_version())))

for gpu in gpus:
    assert system.Device(pci_bus_id=gpu.pci_bus_id) == gpu
    print(f"{gpu.index}: {gpu.name}, {gpu.arch.name.title()}, {gpu.uuid}")
    try:
        # start: read
        memory = gpu.memory_info
        assert memory.free + memory.used + memory.reserved == memory.total
        print(f"   {memory.free >> 20} of {memory.total >> 20} MiB free")
        print(f"   {gpu.temperature.get_sensor()} C at {gpu.get_clock('sm').get_current_mhz()} MHz")
        # end: read
    except system.NotSupportedError:
        print("   This GPU reports no more.")
