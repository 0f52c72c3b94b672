import ctypes
import functools
import inspect
import operator

import numpy as np
import pytest

from cuda.bindings import driver, nvml, runtime, utils


def test_how_handles_print_and_compare():
    assert [repr(handle) for handle in (driver.CUstream(16), driver.CUdeviceptr(16), driver.CUdevice(-1))] == [
        "<CUstream 0x10>",
        "<CUdeviceptr 16>",
        "<CUdevice -1>",
    ]
    assert driver.CUstream(0) and driver.CUstream(16) != 16
    assert driver.CUstream(16) == driver.CUstream(16) != driver.CUevent(16)
    assert driver.CUdeviceptr(2**64 - 1) == driver.CUdeviceptr(init_value=2**64 - 1)
    assert {driver.CUdevice(-1): "found"}[driver.CUdevice(-1)] == "found"
    assert operator.index(driver.CUdeviceptr(16)) == 16
    assert driver.CUstream.__module__ == "cuda.bindings.driver"


def test_the_runtimes_handles_are_the_drivers():
    assert issubclass(runtime.cudaStream_t, driver.CUstream)
    assert runtime.cudaStream_t(16) == driver.CUstream(16)
    assert hash(runtime.cudaStream_t(16)) == hash(driver.CUstream(16))
    assert runtime.cudaStream_t(16).__cuda_stream__() == (0, 16)
    assert utils.get_cuda_native_handle(runtime.cudaEvent_t(5)) == 5


def test_c_code_can_write_through_get_ptr():
    stream = driver.CUstream()
    ctypes.c_void_p.from_address(stream.getPtr()).value = 0xABCDEF0123
    assert int(stream) == 0xABCDEF0123

    storage = (ctypes.c_int * 2)(-7, 1)
    assert int(driver.CUdevice(_ptr=ctypes.addressof(storage))) == -7


def test_a_subclass_works_as_an_argument(standin):
    class Named(driver.CUstream):
        def __init__(self, value):
            super().__init__(value)
            self.label = "mine"

    library = standin("driver")
    driver.cuStreamSynchronize(Named(48))
    assert (library.last[0], Named(48).label, driver.sizeof(Named)) == (48, "mine", 8)


@pytest.mark.parametrize(
    ("given", "seen"),
    [(None, 0), (2**63 + 5, 2**63 + 5), (np.uint64(7), 7), (driver.CUstream(9), 9), (runtime.cudaStream_t(9), 9)],
)
def test_what_a_handle_parameter_takes(standin, given, seen):
    library = standin("driver")
    assert driver.cuStreamSynchronize(given) == (0,)
    assert library.last[0] == seen


@pytest.mark.parametrize("whole", [4.0, np.float32(4), np.float64(4)])
def test_a_float_with_no_fraction_is_a_size_a_handle_or_an_enum(standin, whole):
    library = standin("driver")
    driver.cuMemFreeAsync(whole, whole), driver.cuCtxSetLimit(whole, whole)
    assert [(call[0], call[1]) for call in library.calls] == [(4, 4)] * 2
    with pytest.raises(TypeError, match="limit: expected CUlimit, got float"):
        driver.cuCtxSetLimit(whole / 8, 0)


def test_a_handle_of_another_family_is_refused(standin):
    library = standin("driver")
    with pytest.raises(TypeError, match="hEvent: expected CUevent, got CUstream"):
        driver.cuEventRecord(driver.CUstream(1), driver.CUevent(2))
    with pytest.raises(TypeError, match="dptr: expected CUdeviceptr, got CUstream"):
        driver.cuMemFreeAsync(driver.CUstream(1), driver.CUdeviceptr(2))
    with pytest.raises(TypeError, match="dptr: expected CUdeviceptr, got float"):
        driver.cuMemFree(4096.5)
    assert library.calls == []


def test_related_handles_stand_for_each_other(standin):
    library = standin("driver")
    driver.cuFuncGetName(driver.CUkernel(1))
    driver.cuArrayDestroy(runtime.cudaArray_t(2))
    driver.cuCtxSetCurrent(driver.CUgreenCtx(3))
    driver.cuStreamSynchronize(driver.CUstream(driver.CUevent(4)))
    assert [call[-1] for call in library.calls] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("cls", "value"), [(driver.CUstream, -1), (driver.CUdevice, 2**31), (driver.cuuint32_t, 2**32)]
)
def test_a_value_that_does_not_fit(cls, value):
    with pytest.raises(OverflowError, match=f"init_value: {value} is outside the range"):
        cls(value)


def test_functions_can_be_inspected_and_wrapped():
    wrapped = functools.wraps(driver.cuGraphGetNodes)(lambda *args: None)
    assert (wrapped.__name__, wrapped.__module__) == ("cuGraphGetNodes", "cuda.bindings.driver")
    assert str(inspect.signature(wrapped)) == "(hGraph, numNodes=0)"
    assert "CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode* nodes, size_t* numNodes)" in wrapped.__doc__


def test_a_star_import_brings_everything():
    names = {}
    exec("from cuda.bindings.driver import *", names)
    assert {"cuInit", "CUresult", "CUstream", "CUDA_MEMCPY3D", "CUDA_VERSION", "sizeof"} <= set(names)


def test_a_record_is_not_the_address_of_a_handle(standin):
    standin("driver")
    with pytest.raises(TypeError, match="conn: expected CUeglStreamConnection, got FieldValue"):
        driver.cuEGLStreamConsumerDisconnect(nvml.FieldValue(0))
