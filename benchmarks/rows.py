"""What is measured. Each statement is written as users write it, and ours and NVIDIA's run the same one."""

from dataclasses import dataclass, field, replace

import array_rows
import compile_rows
import sweep
import tuning_rows
from graph_rows import GRAPH_CALLS, GRAPH_SETUP
from profile_rows import PROFILE_CALLS, PROFILE_SETUP

OURS, NVIDIA, CUPY, TVM_FFI, C = "ours", "NVIDIA", "CuPy", "tvm-ffi", "C"


@dataclass(frozen=True)
class Row:
    name: str
    code: dict[str, str]
    # For each rival, the least that its cost divided by ours should be.
    goals: dict[str, float]


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    unit: str
    # The method of `Contender` that measures a row's code.
    method: str
    rows: list[Row]
    setup: dict[str, str] = field(default_factory=dict)
    needs_gpu: bool = False
    mean_goal: float | None = None
    # Slow rows take fewer rounds, and rows that differ between processes take more processes.
    rounds: int = 21
    processes: int = 1


def both(code: str) -> dict[str, str]:
    return {OURS: code, NVIDIA: code}


def beside_nvidia(goal: float, codes: dict[str, str]) -> list[Row]:
    return [Row(name, both(code), {NVIDIA: goal}) for name, code in codes.items()]


IDLE_SETUP = """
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
_IDLE_LAUNCH = "driver.cuLaunchKernel(function, 4096, 1, 1, 256, 1, 1, 0, stream, {}, 0)"
IDLE_CALLS = {
    "query: current device": "driver.cuCtxGetDevice()",
    "query: current context": "driver.cuCtxGetCurrent()",
    "query: stream": "driver.cuStreamQuery(stream)",
    "attribute of a device": "driver.cuDeviceGetAttribute(threads, device)",
    "attribute of a pointer": "driver.cuPointerGetAttribute(memory_type, pointer)",
    "event record, handles": "driver.cuEventRecord(event, stream)",
    "event record, ints": "driver.cuEventRecord(event_value, stream_value)",
    "allocate": "driver.cuMemAlloc(1024)",
    "copy from a host buffer": "driver.cuMemcpyHtoD(pointer, host, 1024)",
    "launch, 0 arguments": _IDLE_LAUNCH.format(0),
    "launch, 4 arguments": _IDLE_LAUNCH.format("four"),
    "launch, 16 arguments": _IDLE_LAUNCH.format("sixteen"),
    "struct: make": "driver.CUlaunchConfig()",
    "struct: set a number": "config.gridDimX = 4096",
    "struct: set a handle": "config.hStream = stream",
    "struct: set a nested member": "attribute.value.clusterDim.x = 2",
}
# NVIDIA's `_v2` has no public name. Ours is `cuda.bindings.v2`, and answers to that one too.
V2_SETUP = """
import ctypes
from cuda.bindings._v2 import driver
driver.init(0)
pointer, event, stream, function = 0x7F0000200000, 0x5555AAAA2000, 0x5555AAAA3000, 0x5555AAAA4000
threads, memory_type = driver.DeviceAttribute.MAX_THREADS_PER_BLOCK, driver.PointerAttribute.MEMORY_TYPE
host = bytearray(1024)
values, types = (pointer, pointer, 2.0, 1000), (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_float, ctypes.c_int)
four, sixteen = (values, types), (values * 4, types * 4)
config, attribute = driver.LaunchConfig(), driver.LaunchAttribute()
"""
_V2_LAUNCH = "driver.launch_kernel(function, 4096, 1, 1, 256, 1, 1, 0, stream, {}, 0)"
V2_CALLS = {
    "query: current device": "driver.ctx_get_device()",
    "query: current context": "driver.ctx_get_current()",
    "query: stream": "driver.stream_query(stream)",
    "attribute of a device": "driver.device_get_attribute(threads, 0)",
    "attribute of a pointer": "driver.pointer_get_attribute(memory_type, pointer)",
    "event record": "driver.event_record(event, stream)",
    "allocate": "driver.mem_alloc_v2(1024)",
    "copy from a host buffer": "driver.memcpy_htod_v2(pointer, host, 1024)",
    "launch, 0 arguments": _V2_LAUNCH.format(0),
    "launch, 4 arguments": _V2_LAUNCH.format("four"),
    "launch, 16 arguments": _V2_LAUNCH.format("sixteen"),
    "struct: make": "driver.LaunchConfig()",
    "struct: set a number": "config.grid_dim_x = 4096",
    "struct: set a handle": "config.h_stream = stream",
    "struct: set a nested member": "attribute.value.cluster_dim.x = 2",
}
_FIRST_USE = "from cuda.bindings import driver; driver.cuInit(0); driver.CUlaunchConfig().gridDimX = 1"

# Every contender loads one cubin, which is made from this.
KERNELS = """
#define FOUR(i) const float* x##i, float* y##i, float a##i, int n##i
extern "C" __global__ void four(FOUR(0)) { if (n0 < 0) *y0 = a0 * *x0; }
extern "C" __global__ void sixteen(FOUR(0), FOUR(1), FOUR(2), FOUR(3)) { if (n3 < 0) *y3 = a0 * *x0; }
"""
# The worker calls `settle` between batches, off the clock.
CORE_SETUP = """
import ctypes, os, numpy
from cuda import core
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, launch
device = Device()
device.set_current()
stream = device.create_stream()
settle = stream.sync
with open(os.environ["BENCHMARK_CUBIN"], "rb") as file:
    cubin = file.read()
code = ObjectCode.from_cubin(cubin)
four, sixteen, config = code.get_kernel("four"), code.get_kernel("sixteen"), LaunchConfig(grid=1, block=32)
x, y, a, n = device.allocate(4, stream=stream), device.allocate(4, stream=stream), numpy.float32(2), numpy.int32(1)
pool = device.memory_resource
fastest = core.CachingMemoryResource(pool) if hasattr(core, "CachingMemoryResource") else pool

queue, module = stream.handle, driver.cuModuleLoadData(cubin)[1]
f4, f16 = (driver.cuModuleGetFunction(module, name)[1] for name in (b"four", b"sixteen"))
values, types = (int(x.handle), int(y.handle), 2.0, 1), (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_float, ctypes.c_int)
typed4, typed16 = (values, types), (values * 4, types * 4)
cells = [kind(value) for value, kind in zip(*typed16)]
addresses = (ctypes.c_void_p * 16)(*map(ctypes.addressof, cells))
packed = ctypes.addressof(addresses)
"""
_CUPY_SETUP = """
import os, cupy, numpy
stream = cupy.cuda.Stream(non_blocking=True)
stream.use()
settle = stream.synchronize
module = cupy.RawModule(path=os.environ["BENCHMARK_CUBIN"])
four, sixteen, grid, block = module.get_function("four"), module.get_function("sixteen"), (1,), (32,)
x, y, a, n = cupy.empty(1, "f4"), cupy.empty(1, "f4"), numpy.float32(2), numpy.int32(1)
pool = cupy.get_default_memory_pool()
"""
_GPU_SETUP = both(CORE_SETUP) | {CUPY: _CUPY_SETUP}
_VIEW_SETUP = """
import cupy, torch
from cuda.core import Device
from cuda.core.utils import StridedMemoryView
Device().set_current()
array, tensor = cupy.empty((64, 64), "f4"), torch.empty(64, 64, device="cuda")
"""


def _launches(kernel: str, count: int) -> list[Row]:
    raw = f"driver.cuLaunchKernel(f{count}, 1, 1, 1, 32, 1, 1, 0, queue, {{}}, 0)"
    arguments = ", ".join(["x, y, a, n"] * (count // 4))
    floor, raw_goals = {C: f"{kernel} 0"}, {C: 1 / 1.05, NVIDIA: 1.0}
    checked = both(f"launch(stream, config, {kernel}, {arguments})") | {CUPY: f"{kernel}(grid, block, ({arguments}))"}
    return [
        Row(f"cuLaunchKernel, {count} packed arguments", both(raw.format("packed")) | floor, raw_goals),
        Row(f"cuLaunchKernel, {count} typed arguments", both(raw.format(f"typed{count}")) | floor, raw_goals),
        Row(f"core's launch, {count} arguments", checked | floor, {C: 1 / 1.08, NVIDIA: 1.0, CUPY: 1.0}),
    ]


def _views(label: str, array: str) -> list[Row]:
    """Both packages put off working out the layout, so the second row shows what the first would hide."""
    make = f"StridedMemoryView.from_any_interface({array}, -1)"
    read = f"view = {make}; view.ptr; view.shape; view.strides; view.dtype"
    return [
        *beside_nvidia(2, {f"view of {label}": make}),
        *beside_nvidia(1, {f"view of {label}, and its layout": read}),
    ]


def _beside_cupy(rows: dict[str, tuple[str, str, float]]) -> list[Row]:
    return [Row(name, {OURS: ours, CUPY: cupys}, {CUPY: goal}) for name, (ours, cupys, goal) in rows.items()]


def _tensor_call(name: str, code: str, most: float) -> Row:
    peer = {TVM_FFI: array_rows.TVM_FFI_CALL[name]} if name in array_rows.TVM_FFI_CALL else {}
    return Row(name, {OURS: code, C: "four 0"} | peer, {C: 1 / most} | dict.fromkeys(peer, 1.0))


_TYPED_CALLS = [
    *(_tensor_call(name, *call) for name, call in array_rows.TENSOR_CALLS.items()),
    *(replace(row, code=row.code | {C: "four 0"}) for row in _beside_cupy(array_rows.ARRAY_CALLS)),
]
_TYPED_SETUP = {OURS: array_rows.OUR_CALLS, CUPY: array_rows.CUPY_CALLS, TVM_FFI: array_rows.TVM_FFI_CALLS}
_COPY_SETUP = {OURS: array_rows.OUR_COPIES, CUPY: array_rows.CUPY_COPIES}

_ANSWER = 'extern "C" __global__ void answer(int* out) { *out = 42; }'
_CORE_FIRST_RESULT = f"""
import ctypes, os
from cuda.core import Buffer, Device, LaunchConfig, Program, ProgramOptions, launch
from cuda.core.utils import FileStreamProgramCache
device = Device()
device.set_current()
program = Program({_ANSWER!r}, "c++", ProgramOptions(arch=f"sm_{{device.arch}}"))
kernel = program.compile("cubin", cache=FileStreamProgramCache(os.environ["BENCHMARK_CACHE"])).get_kernel("answer")
stream, answer = device.default_stream, ctypes.c_int()
out = device.allocate(4, stream=stream)
launch(stream, LaunchConfig(grid=1, block=1), kernel, out)
out.copy_to(Buffer.from_handle(ctypes.addressof(answer), 4), stream=stream)
stream.sync()
print(answer.value, flush=True)
"""
_CUPY_FIRST_RESULT = f"""
import cupy
out = cupy.empty(1, "i4")
cupy.RawKernel({_ANSWER!r}, "answer")((1,), (1,), (out,))
print(out.get()[0], flush=True)
"""

TABLES = [
    Table(
        "calls",
        "Calls over a driver that does nothing",
        "ns",
        "time_call",
        beside_nvidia(1, IDLE_CALLS),
        both(IDLE_SETUP),
        mean_goal=3,
    ),
    Table(
        "imports",
        "Imports",
        "ms",
        "time_start",
        [
            *beside_nvidia(10, {f"import {n}": f"import cuda.bindings.{n}" for n in ("driver", "runtime", "nvrtc")}),
            *beside_nvidia(3, {"import, first call and first struct": _FIRST_USE}),
            *beside_nvidia(8, {"import core": "import cuda.core"}),
            *beside_nvidia(
                8, {"import core's names for a launch": "from cuda.core import Device, LaunchConfig, launch"}
            ),
        ],
        rounds=11,
    ),
    Table(
        "v2-calls",
        "Calls through v2, over a driver that does nothing",
        "ns",
        "time_call",
        beside_nvidia(1, V2_CALLS),
        both(V2_SETUP),
        mean_goal=2,
    ),
    Table(
        "v2-imports",
        "Importing v2",
        "ms",
        "time_start",
        beside_nvidia(20, {"import v2.driver": "import cuda.bindings._v2.driver"}),
        rounds=11,
    ),
    Table(
        "size",
        "Size on disk",
        "MB",
        "installed_size",
        beside_nvidia(3, {"installed bindings": "bindings"}),
        rounds=3,
    ),
    Table(
        "memory",
        "Memory",
        "MB",
        "memory_added",
        beside_nvidia(3, {"memory added by importing driver": "import cuda.bindings.driver"}),
        rounds=5,
    ),
    Table(
        "launches",
        "Launches on a GPU",
        "ns",
        "time_call",
        [*_launches("four", 4), *_launches("sixteen", 16)],
        _GPU_SETUP,
        needs_gpu=True,
        rounds=9,
        processes=5,
    ),
    Table("typed-calls", "Checked calls on a GPU", "ns", "time_call", _TYPED_CALLS, _TYPED_SETUP, needs_gpu=True),
    Table(
        "tuned-calls",
        "Tuned calls beside plain ones",
        "ns",
        "time_call",
        [Row(name, {OURS: code}, {}) for name, code in tuning_rows.TUNED_CALLS.items()],
        {OURS: tuning_rows.TUNING_SETUP},
        needs_gpu=True,
    ),
    Table(
        "profile",
        "Tracing, for each launch",
        "ns",
        "evaluate",
        [Row(name, {OURS: code}, {}) for name, code in PROFILE_CALLS.items()],
        {OURS: PROFILE_SETUP},
        needs_gpu=True,
        rounds=3,
    ),
    Table(
        "small-copies",
        "Small copies, until they are done",
        "ns",
        "time_call",
        _beside_cupy(array_rows.SMALL_COPIES),
        _COPY_SETUP,
        needs_gpu=True,
        rounds=11,
    ),
    Table(
        "large-copies",
        "Large copies of ordinary memory, until they are done",
        "ms",
        "time_once",
        _beside_cupy(array_rows.LARGE_COPIES),
        _COPY_SETUP,
        needs_gpu=True,
        rounds=5,
    ),
    Table(
        "objects",
        "Objects and allocation on a GPU",
        "ns",
        "time_call",
        [
            *beside_nvidia(2, {"Device()": "Device()", "LaunchConfig(...)": "LaunchConfig(grid=4096, block=256)"}),
            Row("allocate and free, the driver's pool", both("pool.allocate(4096, stream=stream)"), {}),
            Row(
                "allocate and free, the fastest resource",
                both("fastest.allocate(4096, stream=stream)") | {CUPY: "pool.malloc(4096)"},
                {CUPY: 1.0, NVIDIA: 1.0},
            ),
        ],
        _GPU_SETUP,
        needs_gpu=True,
    ),
    Table(
        "views",
        "Views on a GPU",
        "ns",
        "time_call",
        [*_views("a CuPy array", "array"), *_views("a PyTorch tensor", "tensor")],
        both(_VIEW_SETUP),
        needs_gpu=True,
    ),
    Table(
        "graphs",
        "Building graphs on a GPU",
        "ns",
        "time_call",
        [Row(name, both(code), {NVIDIA: goal}) for name, code, goal in GRAPH_CALLS],
        both(CORE_SETUP + GRAPH_SETUP),
        needs_gpu=True,
        rounds=11,
    ),
    Table(
        "sweep",
        "Every operation of cuda.core, on a GPU",
        "ns",
        "time_operation",
        beside_nvidia(1 / 1.1, {operation: operation for operation in sweep.OPERATIONS}),
        both(sweep.SETUP),
        needs_gpu=True,
        mean_goal=1.5,
        rounds=5,
    ),
    Table(
        "first-result",
        "A new process on a GPU",
        "ms",
        "time_first_result",
        [
            Row(
                "first result, with a cached kernel",
                both(_CORE_FIRST_RESULT) | {CUPY: _CUPY_FIRST_RESULT},
                {CUPY: 1.0, NVIDIA: 1.0},
            )
        ],
        needs_gpu=True,
        rounds=7,
    ),
    Table(
        "recompiles",
        "Compiling after an edit, and loading on a GPU",
        "ms",
        "evaluate",
        [
            Row(f"edit and load {name}", {OURS: code, CUPY: code}, {CUPY: 5 if "CUB" in name else 1})
            for name, code in compile_rows.EDITS.items()
        ],
        {OURS: compile_rows.OURS_ON_GPU, CUPY: compile_rows.CUPY_ON_GPU},
        needs_gpu=True,
        rounds=3,
    ),
    Table(
        "edits",
        "Compiling after an edit",
        "ms",
        "evaluate",
        [Row(f"edit {name}", both(code), {}) for name, code in compile_rows.EDITS.items()],
        {OURS: compile_rows.OURS_WITH_NO_GPU, NVIDIA: compile_rows.NVIDIA_WITH_NO_GPU},
        rounds=7,
    ),
    Table(
        "links",
        "Memory lost for each link",
        "kB",
        "evaluate",
        beside_nvidia(1, compile_rows.LINKS),
        both(compile_rows.LINKING),
        rounds=5,
    ),
    Table(
        "threads",
        "Launches from threads, as wall time for each launch",
        "ns",
        "time_threads",
        [Row(f"{count} thread{'s' * (count > 1)}", both(str(count)) | {C: f"four {count}"}, {}) for count in (1, 4, 8)],
        _GPU_SETUP,
        needs_gpu=True,
        rounds=11,
    ),
]
