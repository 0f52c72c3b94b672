"""What is timed. Each statement is written as users write it, and runs unchanged on both packages."""

CALL_SETUP = """
import ctypes
from cuda.bindings import driver
driver.cuInit(0)
device, pointer = driver.CUdevice(0), driver.CUdeviceptr(0x7F0000200000)
event_value, stream_value = 0x5555AAAA2000, 0x5555AAAA3000
event, stream = driver.CUevent(event_value), driver.CUstream(stream_value)
function = driver.CUfunction(0x5555AAAA4000)
threads = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
memory_type = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
host = bytearray(1024)
values = (int(pointer), int(pointer), 2.0, 1000)
types = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_float, ctypes.c_int)
four, sixteen = (values, types), (values * 4, types * 4)
config, attribute = driver.CUlaunchConfig(), driver.CUlaunchAttribute()
"""

_LAUNCH = "driver.cuLaunchKernel(function, 4096, 1, 1, 256, 1, 1, 0, stream, {}, 0)"

CALLS = {
    "query: current device": "driver.cuCtxGetDevice()",
    "query: current context": "driver.cuCtxGetCurrent()",
    "query: stream": "driver.cuStreamQuery(stream)",
    "attribute of a device": "driver.cuDeviceGetAttribute(threads, device)",
    "attribute of a pointer": "driver.cuPointerGetAttribute(memory_type, pointer)",
    "event record, handles": "driver.cuEventRecord(event, stream)",
    "event record, ints": "driver.cuEventRecord(event_value, stream_value)",
    "allocate": "driver.cuMemAlloc(1024)",
    "copy from a host buffer": "driver.cuMemcpyHtoD(pointer, host, 1024)",
    "launch, 0 arguments": _LAUNCH.format(0),
    "launch, 4 arguments": _LAUNCH.format("four"),
    "launch, 16 arguments": _LAUNCH.format("sixteen"),
    "struct: make": "driver.CUlaunchConfig()",
    "struct: set a number": "config.gridDimX = 4096",
    "struct: set a handle": "config.hStream = stream",
    "struct: set a nested member": "attribute.value.clusterDim.x = 2",
}

# Each runs once, in a new process.
STARTS = {
    "import driver": "import cuda.bindings.driver",
    "import runtime": "import cuda.bindings.runtime",
    "import nvrtc": "import cuda.bindings.nvrtc",
    "import, first call and first struct": (
        "from cuda.bindings import driver; driver.cuInit(0); driver.CUlaunchConfig().gridDimX = 1"
    ),
    "import core": "import cuda.core",
    "import core's names for a launch": "from cuda.core import Device, LaunchConfig, launch",
}
