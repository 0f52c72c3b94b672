import ctypes
import os
import subprocess

import pytest
from machine import MAJOR, has_driver, run_python

from cuda.bindings import driver, runtime
from cuda.bindings._internal import driver as driver_loader
from cuda.bindings._internal.utils import FunctionNotFoundError
from cuda.pathfinder import DynamicLibNotFoundError

without_driver = pytest.mark.skipif(has_driver(), reason="this machine has a driver")


@pytest.fixture(scope="module")
def old_driver(tmp_path_factory):
    """A folder with a libcuda that says it is CUDA 11.4, and has little else."""
    folder = tmp_path_factory.mktemp("old driver")
    source = "int cuDriverGetVersion(int *v) { *v = 11040; return 0; } int cuInit(unsigned f) { return f; }"
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    return folder


def test_importing_loads_no_library_and_nothing_heavy():
    code = """
        import sys
        before = set(sys.modules)
        from cuda.bindings import driver, nvfatbin, nvjitlink, nvrtc, nvvm, runtime, utils
        print([name for name in set(sys.modules) - before if not name.startswith(("cuda.bindings", "_cython"))
               and name not in ("cuda", "cython_runtime", "__future__")])
        print([line for line in open("/proc/self/maps") if "libcuda" in line or "libnv" in line or "_static" in line])
    """
    assert run_python(code) == "[]\n[]"


@without_driver
def test_with_no_driver_the_driver_api_raises_each_time():
    for _ in range(2):
        with pytest.raises(DynamicLibNotFoundError, match=r"libcuda\.so\.1"):
            driver.cuInit(0)


@without_driver
def test_with_no_driver_the_runtime_returns_its_status():
    assert runtime.cudaGetDeviceCount() == (runtime.cudaError_t.cudaErrorInsufficientDriver, None)


def test_the_linked_runtime_answers_for_itself():
    assert runtime.cudaRuntimeGetVersion() == (0, runtime.CUDART_VERSION)
    assert runtime.getLocalRuntimeVersion()[1] // 1000 == runtime.CUDART_VERSION // 1000 == MAJOR
    assert runtime.cudaGetErrorName(2) == (0, b"cudaErrorMemoryAllocation")
    status, description = runtime.cudaCreateChannelDesc(8, 16, 0, 32, 2)
    assert (status, description.y, description.w, description.f.name) == (0, 16, 32, "cudaChannelFormatKindFloat")


def test_a_shared_runtime_in_the_process_is_not_used_in_its_place():
    code = """
        from cuda.pathfinder import load_nvidia_dynamic_lib
        load_nvidia_dynamic_lib("cudart")
        from cuda.bindings._internal import runtime
        address = runtime._inspect_function_pointer("__cudaMalloc")
        for line in open("/proc/self/maps"):
            start, end = (int(part, 16) for part in line.split()[0].split("-"))
            if start <= address < end:
                print(line)
    """
    assert "_runtime_static" in run_python(code)


def test_a_missing_function_names_both_versions(old_driver):
    driver_loader._rebind(ctypes.CDLL(str(old_driver / "libcuda.so.1"))._handle)
    try:
        with pytest.raises(
            FunctionNotFoundError, match=rf"cuMemAlloc_v2 .*\(11\.4\).* CUDA {MAJOR}\..*newer NVIDIA driver"
        ):
            driver.cuMemAlloc(1)
        assert driver.cuInit(0) == (0,)
        pointers = driver_loader._inspect_function_pointers()
        assert (
            pointers["__cuMemAlloc_v2"]
            == 0
            != pointers["__cuInit"]
            == driver_loader._inspect_function_pointer("__cuInit")
        )
    finally:
        driver_loader._rebind(None)


def test_threads_race_to_the_first_call(old_driver):
    code = """
        import sys, threading
        from cuda.bindings import driver
        sys.setswitchinterval(1e-6)
        start, results = threading.Barrier(16), []
        def call(flags):
            start.wait()
            results.append(int(driver.cuInit(flags)[0]))
        threads = [threading.Thread(target=call, args=(flags,)) for flags in range(16)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(sorted(results) == list(range(16)), "cuda.pathfinder" in sys.modules)
    """
    assert run_python(code, LD_LIBRARY_PATH=str(old_driver)) == "True False"


@pytest.mark.parametrize(("switch", "warnings"), [("", "1"), ("0", "1"), ("1", "0")])
def test_an_older_driver_is_warned_of_once(old_driver, switch, warnings):
    code = """
        import warnings
        from cuda.bindings import utils
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            utils.warn_if_cuda_major_version_mismatch(), utils.warn_if_cuda_major_version_mismatch()
        print(sum("stops at CUDA 11" in str(warning.message) for warning in caught))
    """
    environment = {"LD_LIBRARY_PATH": str(old_driver), "CUDA_PYTHON_DISABLE_MAJOR_VERSION_WARNING": switch}
    assert run_python(code, **environment) == warnings


@pytest.mark.parametrize(
    ("switch", "symbols"),
    [
        ("0", ["cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuStreamGetCtx", "cuStreamGetCtx_v2", "cudaMemcpy"]),
        (
            "1",
            [
                "cuMemAlloc_v2",
                "cuMemcpyHtoD_v2_ptds",
                "cuStreamGetCtx_ptsz",
                "cuStreamGetCtx_v2_ptsz",
                "cudaMemcpy_ptds",
            ],
        ),
    ],
)
def test_which_symbol_each_name_calls(standin, monkeypatch, switch, symbols):
    monkeypatch.setenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", switch)
    libraries = standin("driver"), standin("runtime")
    driver.cuMemAlloc(1), driver.cuMemcpyHtoD(0, 0, 0), driver.cuStreamGetCtx(0), driver.cuStreamGetCtx_v2(0)
    runtime.cudaMemcpy(0, 0, 0, 0)
    assert [call.symbol for library in libraries for call in library.calls] == symbols


def test_a_blocking_call_lets_other_threads_run(tmp_path):
    source = """
        static volatile int inside, released;
        int cuCtxSynchronize(void) { inside = 1; while (!released) {} return 0; }
        int cuDeviceGetCount(int *count) { *count = released = inside; return 0; }
    """
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    code = """
        import threading
        from cuda.bindings import driver
        threading.Thread(target=driver.cuCtxSynchronize).start()
        while not driver.cuDeviceGetCount()[1]:
            pass
        print("released")
    """
    assert run_python(code, LD_LIBRARY_PATH=str(tmp_path)) == "released"
