"""With CUDA_CORE_TEST_PEER=1 the tests run on NVIDIA's cuda.core, to show that both offer the same API."""

import ctypes
import functools
import os
import subprocess
import sys
import textwrap

import numpy
import pytest

import cuda.core

ON_PEER = os.environ.get("CUDA_CORE_TEST_PEER", "") not in ("", "0")
if ON_PEER:
    # Where there is a GPU, NVRTC 13.0 keeps a cache whose key leaves out options such as ftz, and the peer trusts it.
    os.environ["CUDA_CACHE_DISABLE"] = "1"


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU")
    config.addinivalue_line("markers", "ours_only: tests what goes beyond NVIDIA's cuda.core")
    # Our releases number their third part from 100.
    is_ours = int(cuda.core.__version__.split(".")[2]) >= 100
    if is_ours == ON_PEER:
        wanted = "NVIDIA's" if ON_PEER else "this project's"
        raise pytest.UsageError(f"{cuda.core.__file__} ({cuda.core.__version__}) is not {wanted} cuda.core")


@functools.cache
def gpu_count():
    """Asks the driver directly, so that a fault in the code under test cannot cause a skip."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


def pytest_runtest_setup(item):
    if ON_PEER and item.get_closest_marker("ours_only"):
        pytest.skip("goes beyond NVIDIA's cuda.core")
    if item.get_closest_marker("gpu") and not gpu_count():
        pytest.skip("this machine has no GPU")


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
def stall(build):
    """Keeps a stream busy for about a tenth of a second, so that work which fails to wait for it shows."""
    kernel = build("() { for (long long start = clock64(); clock64() - start < 200000000;) {} }")
    return lambda stream: cuda.core.launch(stream, cuda.core.LaunchConfig(grid=1, block=1), kernel)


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
