"""The tests run on a GPU if there is one, and otherwise on the simulated driver.

With CUDA_CORE_TEST_PEER=1 they run on NVIDIA's cuda.core, to show that both offer the same API.
"""

import ctypes
import functools
import gc
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy
import pytest
import simulator
from simulator.witnesses import witness

import cuda.core

FOLDER = Path(__file__).resolve().parent
SEED = int(os.environ.get("CUDA_CORE_TEST_SEED", "0"))
ON_PEER = os.environ.get("CUDA_CORE_TEST_PEER", "") not in ("", "0")
if ON_PEER:
    # Where there is a GPU, NVRTC 13.0 keeps a cache whose key leaves out options such as ftz, and the peer trusts it.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    # These import names that only ours has.
    collect_ignore = ["caching/test_core_caching_bookkeeping.py", "profiling", "sharing/test_core_sharing_simulated.py"]

GPU_PROBE = """
import ctypes, sys
driver, count = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"), ctypes.c_int()
sys.exit(driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value)
"""


@functools.cache
def has_gpu():
    """Asks the driver directly, so that a fault in the code under test cannot cause a skip.

    Another process does the asking, because a driver that is loaded here could not make way for the simulated one.
    """
    if simulator.is_active():
        return False
    return subprocess.run([sys.executable, "-S", "-c", GPU_PROBE], capture_output=True).returncode == 0


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a kernel's result, another GPU library, or hardware")
    config.addinivalue_line("markers", "simulated: needs the simulated driver")
    config.addinivalue_line("markers", "no_driver: must also pass in a process that has no driver")
    config.addinivalue_line("markers", "ours_only: tests what goes beyond NVIDIA's cuda.core")
    # A shell's background job starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Our releases number their third part from 100.
    is_ours = int(cuda.core.__version__.split(".")[2]) >= 100
    if is_ours == ON_PEER:
        wanted = "NVIDIA's" if ON_PEER else "this project's"
        raise pytest.UsageError(f"{cuda.core.__file__} ({cuda.core.__version__}) is not {wanted} cuda.core")
    if sys.platform == "linux" and os.environ.get(simulator.SWITCH) != "0" and not has_gpu():
        simulator.activate()
        simulator.collect_faults()


def pytest_report_header():
    if simulator.is_active():
        return f"CUDA driver: simulated, with CUDA_CORE_TEST_SEED={SEED}"
    return "CUDA driver: real, with a GPU" if has_gpu() else "CUDA driver: no GPU, and no simulator"


def pytest_collection_finish(session):
    if simulator.is_active() and any(FOLDER not in item.path.parents for item in session.items):
        raise pytest.UsageError("run cuda_core/tests alone: other tests would take the simulated driver for a GPU")
    # This makes the collection after each test cheap.
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if ON_PEER and item.get_closest_marker("ours_only"):
        pytest.skip("goes beyond NVIDIA's cuda.core")
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a real GPU")
    if item.get_closest_marker("simulated") and not simulator.is_active():
        pytest.skip("needs the simulated driver")
    if "device" in item.fixturenames and not has_gpu() and not simulator.is_active():
        pytest.skip("needs a GPU or the simulated driver")


@pytest.fixture(autouse=True)
def no_faults():
    """Fails a test that misused the simulated driver, even if that shows only once its work has run."""
    if not simulator.is_active():
        yield
        return
    simulator.reset(SEED)
    yield
    simulator.reset(SEED)
    gc.collect()
    simulator.drain()
    if faults := simulator.take_faults():
        pytest.fail("\n".join(["The simulated driver found:", *faults[:20]]), pytrace=False)


@pytest.fixture
def device():
    device = cuda.core.Device(0)
    device.set_current()
    return device


@pytest.fixture
def stream(device):
    stream = device.create_stream()
    yield stream
    device.sync()


@pytest.fixture
def pinned(device):
    """Makes zeroed NumPy arrays that kernels can use."""

    def make(count, dtype):
        buffer = cuda.core.LegacyPinnedMemoryResource().allocate(count * numpy.dtype(dtype).itemsize)
        array = numpy.from_dlpack(buffer).view(dtype)
        array[...] = 0
        return array

    return make


@pytest.fixture
def download(stream):
    """Returns a buffer's bytes, once the work on the `stream` fixture is done."""

    def read(buffer):
        host = buffer.copy_to(cuda.core.LegacyPinnedMemoryResource().allocate(buffer.size), stream=stream)
        stream.sync()
        return ctypes.string_at(int(host.handle), host.size)

    return read


@pytest.fixture
def build(device):
    """Compiles `__global__ void run(...) {...}`, after any declarations that it needs."""

    def compile_run(signature_and_body, declarations=""):
        source = f'{declarations}\nextern "C" __global__ void run{signature_and_body}'
        options = cuda.core.ProgramOptions(arch=f"sm_{device.arch}")
        return cuda.core.Program(source, "c++", options).compile("cubin").get_kernel("run")

    return compile_run


@pytest.fixture
def stall(device):
    """Keeps a stream busy for a tenth of a second or more, so that work which fails to wait for it shows."""
    kernel = witness("stall")
    return lambda stream: cuda.core.launch(stream, cuda.core.LaunchConfig(grid=1, block=1), kernel)


@pytest.fixture(scope="session")
def fake_nvml(tmp_path_factory):
    """The environment of a process whose NVML only pretends to have GPUs, and whose driver is the simulated one."""
    library = tmp_path_factory.mktemp("nvml") / "libnvidia-ml.so.1"
    flags = ["-shared", "-fPIC", "-Wall", "-Werror", f"-Wl,-soname,{library.name}"]
    subprocess.run(["cc", *flags, "-o", library, FOLDER / "system" / "on_fakes" / "fake_nvml.c"], check=True)
    environment = simulator.environment()
    return environment | {"LD_LIBRARY_PATH": f"{library.parent}{os.pathsep}{environment['LD_LIBRARY_PATH']}"}


@pytest.fixture
def run_python(tmp_path):
    """Runs a program in a new process, and returns its output. Anything on stderr is a failure."""

    def run(source, **environment):
        command = [sys.executable, "-c", textwrap.dedent(source)]
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | environment, timeout=100
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip()

    return run
