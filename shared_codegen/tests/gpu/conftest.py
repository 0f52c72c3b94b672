import pytest
from gpu_code import device_code
from machine import ok

from cuda.bindings import driver


@pytest.fixture
def device():
    """The first GPU, with its primary context current."""
    ok(driver.cuInit(0))
    found = ok(driver.cuDeviceGet(0))
    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(found))))
    return found


@pytest.fixture
def code(device):
    attribute = driver.CUdevice_attribute
    major = ok(driver.cuDeviceGetAttribute(attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))
    minor = ok(driver.cuDeviceGetAttribute(attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
    return lambda name: device_code(name, 10 * major + minor)


@pytest.fixture
def module(code):
    loaded = ok(driver.cuModuleLoadData(code("kernels")))
    yield loaded
    ok(driver.cuModuleUnload(loaded))


@pytest.fixture
def memory(device):
    """4096 zeroed bytes on the GPU."""
    pointer = ok(driver.cuMemAlloc(4096))
    ok(driver.cuMemsetD8(pointer, 0, 4096))
    ok(driver.cuCtxSynchronize())
    yield pointer
    ok(driver.cuMemFree(pointer))


@pytest.fixture
def stream(device):
    made = ok(driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
    yield made
    ok(driver.cuStreamDestroy(made))


@pytest.fixture
def read():
    import numpy as np

    def copy_back(pointer, count, dtype="i4"):
        ok(driver.cuCtxSynchronize())
        host = np.empty(count, dtype)
        ok(driver.cuMemcpyDtoH(host, pointer, host.nbytes))
        return host.tolist()

    return copy_back
