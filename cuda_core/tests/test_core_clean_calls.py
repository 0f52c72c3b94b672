"""A correct program makes no driver call that fails, so that `compute-sanitizer --error-exitcode 1` passes it."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import simulator
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import GraphMemoryResource

pytestmark = pytest.mark.ours_only

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# The others need NVML, OpenGL, the CUDA runtime or another GPU library.
ON_THE_SIMULATOR = [
    "caching_resource",
    "first_kernel",
    "graph",
    "graph_definition",
    "green_context",
    "ipc",
    "memory",
    "saxpy",
    "streams",
    "tensor_map",
    "texture",
    "virtual_memory",
]
# The driver refuses to checkpoint a process that is under the sanitizer. The other is a helper.
NOT_UNDER_THE_SANITIZER = {"core_checkpoint", "headless_opengl"}
NEEDS = {"core_dask": "distributed", "core_profile": "nvtx"}
NEEDS |= dict.fromkeys(("core_arrays", "core_rmsnorm", "core_tuning"), "torch")

PRELUDE = """
import threading
from cuda.bindings import driver
from cuda.core import *
from cuda.core import graph
device = Device()
device.set_current()
stream, one = device.create_stream(), LaunchConfig(grid=1, block=1)
source = 'extern "C" __global__ void k(int* p, char c) {}'
code = Program(source, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
kernel = code.get_kernel("k")

def use(kernel):
    assert kernel.num_arguments == 2
    launch(stream, one, kernel, None, 1)
    graph.GraphDefinition().launch(one, kernel, None, 1).kernel
    stream.sync()
"""
PROGRAMS = {
    "cubin": "use(kernel)",
    "ptx": 'use(Program(source, "c++", ProgramOptions(arch="compute_80")).compile("ptx").get_kernel("k"))',
    "handle and code": "use(Kernel.from_handle(int(kernel.handle), code))",
    "properties": "[getattr(device.properties, name) for name in dir(device.properties)]",
    "thread with no context": """
use(kernel)
buffers = [LegacyPinnedMemoryResource().allocate(8, stream=LEGACY_DEFAULT_STREAM)]
thread = threading.Thread(target=lambda: (Device(), launch(stream, one, kernel, None, 1), buffers.clear()))
thread.start()
thread.join()
""",
    "graph memory that never ran": """
builder = device.create_graph_builder().begin_building()
buffer = GraphMemoryResource(0).allocate(64, stream=builder.stream)
builder.end_building()
buffer.close()
""",
    "after a with block": """
driver.cuCtxSetCurrent(0)
with device:
    use(kernel)
    use(kernel)
launch(stream, one, kernel, None, 1)
""",
}
BORROWED = {
    "kernel": "use(Kernel.from_handle(kernel.handle))",
    "function": "use(Kernel.from_handle(driver.cuKernelGetFunction(kernel.handle)[1]))",
}


def run_strictly(run_python, program, version):
    run_python(PRELUDE + program, CUDA_CORE_TEST_REPORT_ERRORS="1", CUDA_CORE_TEST_DRIVER_VERSION=str(version))


@pytest.mark.simulated
def test_the_simulator_counts_errors(device):
    before = simulator.errors()
    driver.cuDeviceGet(99)
    driver.cuDeviceGet(0)
    assert simulator.errors() - before == {"cuDeviceGet": 1}


@pytest.mark.simulated
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_makes_no_failing_call(run_python, name):
    run_strictly(run_python, PROGRAMS[name], 13000)


@pytest.mark.simulated
@pytest.mark.parametrize("name", BORROWED)
def test_a_newer_driver_counts_a_borrowed_kernels_parameters(run_python, name):
    run_strictly(run_python, BORROWED[name], 13020)


@pytest.mark.simulated
def test_an_older_driver_is_not_asked_for_a_newer_attribute(run_python):
    program = """
        import simulator
        from cuda.core import Device
        print(Device().properties.host_memory_pools_supported, simulator.calls()["cuDeviceGetAttribute"])
    """
    assert run_python(program, CUDA_CORE_TEST_DRIVER_VERSION="12080") == "False 0"


def test_graph_memory_is_freed_while_its_launch_is_queued(device, stream, stall):
    builder = stream.create_graph_builder().begin_building()
    buffer = GraphMemoryResource(0).allocate(64, stream=stream)
    graph = builder.end_building().complete()
    stall(stream)
    graph.launch(stream)
    buffer.close()
    graph.launch(stream)  # This fails if the allocation is still live.


@pytest.mark.parametrize("by_keyword", [False, True])
def test_an_occupancy_callback_is_called(device, by_keyword):
    sizes = []
    callback = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(lambda block: sizes.append(block) or 0)
    address = ctypes.cast(callback, ctypes.c_void_p).value
    handle = driver.CUoccupancyB2DSize(_ptr=address) if by_keyword else driver.CUoccupancyB2DSize(address)
    assert witness("count").occupancy.max_potential_block_size(handle, 256).max_block_size == 256
    assert 256 in sizes


def run_file(command, tmp_path, **environment):
    environment = os.environ | {"CUDA_CORE_CACHE_DIR": str(tmp_path), **environment}
    return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=300)


@pytest.mark.simulated
@pytest.mark.parametrize("name", ON_THE_SIMULATOR)
def test_an_example_makes_no_failing_call(tmp_path, name):
    # Kernels do not run here, so the checks of their results are left out.
    command = [sys.executable, "-O", EXAMPLES / f"core_{name}.py"]
    result = run_file(command, tmp_path, CUDA_CORE_TEST_REPORT_ERRORS="1", CUDA_CORE_TEST_DRIVER_VERSION="13000")
    assert (result.returncode, result.stderr) == (0, "") and "no GPU" not in result.stdout


@pytest.fixture
def under_sanitizer(tmp_path):
    sanitizer = shutil.which("compute-sanitizer")
    if sanitizer is None:
        pytest.skip("compute-sanitizer is not on the PATH")

    def run(*arguments):
        # Some examples never start CUDA. The sanitizer then ignores their exit status, so a shell reports it.
        options = ["--error-exitcode", "1", "--require-cuda-init", "no", "--target-processes", "all"]
        program = ["sh", "-c", '"$@" && echo The program succeeded', "sh", sys.executable, *arguments]
        result = run_file([sanitizer, *options, *program], tmp_path)
        print(result.stdout[:3000], result.stderr[-1000:])
        assert "The program succeeded" in result.stdout
        return result

    return run


@pytest.mark.gpu
def test_the_sanitizer_reports_a_call_that_fails(under_sanitizer):
    result = under_sanitizer("-c", f"{PRELUDE}use(kernel); driver.cuDeviceGet(99)")
    assert result.returncode == 1 and "cuDeviceGet" in result.stdout


@pytest.mark.gpu
@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - NOT_UNDER_THE_SANITIZER))
def test_an_example_is_clean_under_compute_sanitizer(under_sanitizer, name):
    if name in NEEDS and not importlib.util.find_spec(NEEDS[name]):
        pytest.skip(f"{NEEDS[name]} is not installed")
    result = under_sanitizer(EXAMPLES / f"{name}.py")
    assert result.returncode == 0 and "no GPU" not in result.stdout
