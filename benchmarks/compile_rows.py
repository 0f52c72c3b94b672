"""What the rows about compiling and linking run. Each is an expression that measures itself."""

SMALL = """
extern "C" __global__ void k(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x[i] * EDIT;
}"""
WITH_CUB = """
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void k(const float* x, float* y) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ Reduce::TempStorage storage;
    float sum = Reduce(storage).Sum(x[threadIdx.x]);
    if (threadIdx.x == 0) *y = sum * EDIT;
}"""
EDITS = {"a small kernel": f"after_edits({SMALL!r}, 5)", "a kernel with CUB": f"after_edits({WITH_CUB!r}, 1)"}

# No source comes twice, so every cache misses and is written to. The round that is dropped takes one edit more.
_EDITING = """
import os, statistics, time
seen = set()
def after_edits(source, count):
    times = []
    for _ in range(count + (source not in seen and warms_up)):
        edited = source.replace("EDIT", str(time.time_ns() // 1000 % 10**9))
        start = time.perf_counter()
        build(edited)
        times.append(time.perf_counter() - start)
    seen.add(source)
    return statistics.median(times)
"""
_OURS = """
from cuda.core import Device, compile_module
from cuda.core.utils import FileStreamProgramCache
cache, warms_up = FileStreamProgramCache(os.environ["BENCHMARK_CACHE"]), True
"""
OURS_ON_GPU = f"""{_EDITING}{_OURS}
Device().set_current()
build = lambda source: compile_module(source, cache=cache)["k"].handle
"""
CUPY_ON_GPU = f"""{_EDITING}
import cupy
cupy.cuda.Device().synchronize()
build, warms_up = lambda source: cupy.RawKernel(source, "k", ("--std=c++17",)).compile(), False
"""
OURS_WITH_NO_GPU = f"""{_EDITING}{_OURS}
build = lambda source: compile_module(source, dict(arch="sm_90"), cache=cache)
"""
NVIDIA_WITH_NO_GPU = f"""{_EDITING}
from cuda.core import Program, ProgramOptions
from cuda.pathfinder import find_nvidia_header_directory
folders = [find_nvidia_header_directory(part) for part in ("cudart", "cccl", "nvcc")]
options, warms_up = ProgramOptions(arch="sm_90", include_path=[each for each in folders if each], no_cache=True), False
build = lambda source: Program(source, "c++", options).compile("cubin")
"""

LINKS = {
    "link two cubins": "lost_by_link('cubin')",
    "link two PTX files": "lost_by_link('ptx')",
    "link two LTO-IR files": "lost_by_link('ltoir')",
}
# glibc's count of the bytes in use. Resident memory moves in steps that are larger than what is measured here.
LINKING = """
import ctypes, gc
from cuda.core import Linker, LinkerOptions, Program, ProgramOptions
class Usage(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]
usage = ctypes.CDLL(None).mallinfo2
usage.restype = Usage
def in_use():
    gc.collect()
    counts = usage().counts
    return counts[4] + counts[7]  # hblkhd and uordblks
sources = ["__device__ int f(); __global__ void k(int* x) { *x = f(); }", "__device__ int f() { return 42; }"]
def lost_by_link(kind, count=30):
    # The compilers' own caches need a real driver.
    shared = dict(arch="sm_80", no_cache=True, link_time_optimization=kind == "ltoir" or None)
    options = ProgramOptions(relocatable_device_code=True, **shared)
    parts = [Program(source, "c++", options).compile(kind) for source in sources]
    link = lambda: Linker(*parts, options=LinkerOptions(**shared)).link("cubin")
    link()
    before = in_use()
    for _ in range(count):
        link()
    return 100 * (max(in_use() - before, 0) // count // 100 + 1)  # Rounded up, as malloc's own caches blur less.
"""
