"""With CUDA_CORE_TEST_PEER=1 the tests run on NVIDIA's cuda.core, to show that both offer the same API."""

import ctypes
import functools
import os
import sys

import pytest

import cuda.core

ON_PEER = os.environ.get("CUDA_CORE_TEST_PEER", "") not in ("", "0")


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
