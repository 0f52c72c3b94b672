"""Each kind of parameter, against a real driver."""

import ctypes
import os
import pickle
import subprocess

import numpy as np
import pytest
from machine import MAJOR, ok, run_python

from cuda.bindings import driver, runtime
from cuda.bindings._internal import driver as driver_loader
from cuda.bindings._internal.utils import FunctionNotFoundError

pytestmark = pytest.mark.gpu
Jit = driver.CUjit_option
PTX = """.version 7.0
.target sm_75
.address_size 64
.visible .entry store_seven(.param .u64 target) {
    .reg .u64 %address;
    ld.param.u64 %address, [target];
    st.u32 [%address], 7;
    ret;
}"""


def launch(function, threads, *pointers):
    ok(driver.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, (pointers, (None,) * len(pointers)), 0))


def test_the_device_is_the_one_that_nvidia_smi_sees(device, code, capsys):
    query = ["nvidia-smi", "--query-gpu=name,uuid", "--format=csv,noheader"]
    name = ok(driver.cuDeviceGetName(128, device)).partition(b"\0")[0].decode()
    uuid = ok(driver.cuDeviceGetUuid(device)).bytes.hex()
    assert f"{name}, GPU{uuid}".replace("-", "") in subprocess.check_output(query, text=True).replace("-", "")
    assert ok(driver.cuDeviceGetByPCIBusId(ok(driver.cuDeviceGetPCIBusId(16, device)))) == device
    assert driver.cuGetErrorName(2) == (0, b"CUDA_ERROR_OUT_OF_MEMORY")
    versions = f"driver {ok(driver.cuDriverGetVersion())}, runtime {ok(runtime.cudaRuntimeGetVersion())}"
    with capsys.disabled():
        print(f"\n{driver.__file__}\n{name}: {versions}, {code('versions').decode()}")


def test_a_failure_gives_none(device):
    assert driver.cuMemAlloc(2**60) == (driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None)


def test_kernel_arguments_of_every_width(module, memory, read):
    class Pair(ctypes.Structure):
        _fields_ = (("first", ctypes.c_short), ("second", ctypes.c_short))

    numbers = -3, 65535, -(2**31), -(2**40), 1.5, 0.1, True
    types = ctypes.c_int8, ctypes.c_uint16, ctypes.c_int, ctypes.c_int64, ctypes.c_float, ctypes.c_double, ctypes.c_bool
    function = ok(driver.cuModuleGetFunction(module, "gather"))
    ok(
        driver.cuLaunchKernel(
            function, 1, 1, 1, 1, 1, 1, 0, None, ((memory, *numbers, Pair(0, -9)), (None, *types, None)), 0
        )
    )
    assert read(memory, 8, "f8") == [*numbers, -9]


def test_a_launch_with_attributes(module, memory, stream, read):
    priority = driver.CUlaunchAttribute()
    priority.id, priority.value.priority = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PRIORITY, -1
    config = driver.CUlaunchConfig()
    config.gridDimX = config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1
    config.blockDimX, config.hStream, config.attrs, config.numAttrs = 3, stream, [priority], 1
    ok(driver.cuLaunchKernelEx(config, ok(driver.cuModuleGetFunction(module, b"add_one")), ((memory,), (None,)), 0))
    assert read(memory, 4) == [1, 1, 1, 0]


def test_a_modules_contents(module, read):
    pointer, size = ok(driver.cuModuleGetGlobal(module, "answer"))
    assert (size, read(pointer, 1)) == (4, [42])
    functions = ok(driver.cuModuleEnumerateFunctions(ok(driver.cuModuleGetFunctionCount(module)), module))
    assert {ok(driver.cuFuncGetName(function)) for function in functions} == {b"add_one", b"gather"}


def test_a_fatbin_from_nvfatbin_runs(code, memory, read):
    library = ok(driver.cuLibraryLoadData(code("fatbin"), [], [], 0, [], [], 0))
    launch(ok(driver.cuLibraryGetKernel(library, "add_one")), 2, memory)
    assert read(memory, 3) == [1, 1, 0]
    ok(driver.cuLibraryUnload(library))


def test_a_cubin_that_nvjitlink_made_from_nvvm_output_runs(code, memory, read):
    ok(driver.cuMemcpyHtoD(memory, ctypes.c_float(6.25), 4))
    launch(ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(code("linked"))), "square_root")), 1, memory)
    assert read(memory, 1, "f4") == [2.5]


def test_the_drivers_linker_and_its_logs(memory, read):
    info, errors = bytearray(4096), bytearray(4096)
    options = {
        Jit.CU_JIT_INFO_LOG_BUFFER: info,
        Jit.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: len(info),
        Jit.CU_JIT_ERROR_LOG_BUFFER: errors,
        Jit.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: len(errors),
        Jit.CU_JIT_LOG_VERBOSE: True,
        Jit.CU_JIT_WALL_TIME: 0.0,
    }
    state = int(ok(driver.cuLinkCreate(len(options), list(options), list(options.values()))))
    ok(driver.cuLinkAddData(state, driver.CUjitInputType.CU_JIT_INPUT_PTX, PTX.encode(), len(PTX), "a", 0, None, None))
    cubin = ctypes.string_at(*ok(driver.cuLinkComplete(state)))
    ok(driver.cuLinkDestroy(state))
    assert b"store_seven" in info
    launch(ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(cubin)), "store_seven")), 1, memory)
    assert read(memory, 1) == [7]

    broken = PTX.replace("st.u32", "nonsense").encode()
    assert driver.cuModuleLoadDataEx(broken, len(options), list(options), list(options.values()))[0] != 0
    assert b"nonsense" in errors


def test_a_pitched_copy(memory, read):
    plan = driver.CUDA_MEMCPY2D()
    plan.srcMemoryType, plan.srcHost, plan.srcPitch = (
        driver.CUmemorytype.CU_MEMORYTYPE_HOST,
        np.arange(8, dtype="i4"),
        12,
    )
    plan.dstMemoryType, plan.dstDevice, plan.dstPitch = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE, memory, 8
    plan.WidthInBytes, plan.Height = 8, 3
    ok(driver.cuMemcpy2DUnaligned(plan))
    assert read(memory, 7) == [0, 1, 3, 4, 6, 7, 0]


def test_pointer_attributes(memory):
    expected = {
        "CONTEXT": ok(driver.cuCtxGetCurrent()),
        "MEMORY_TYPE": 2,
        "DEVICE_POINTER": memory,
        "IS_MANAGED": False,
        "DEVICE_ORDINAL": 0,
        "RANGE_START_ADDR": memory,
        "RANGE_SIZE": 4096,
        "MAPPED": True,
        "ACCESS_FLAGS": 3,
        "MEMPOOL_HANDLE": driver.CUmemoryPool(0),
    }
    keys = [driver.CUpointer_attribute[f"CU_POINTER_ATTRIBUTE_{name}"] for name in expected]
    assert [ok(driver.cuPointerGetAttribute(key, memory)) for key in keys] == list(expected.values())
    assert ok(driver.cuPointerGetAttributes(len(keys), keys, memory)) == list(expected.values())
    synchronous = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
    ok(driver.cuPointerSetAttribute(True, synchronous, memory))
    assert ok(driver.cuPointerGetAttribute(synchronous, memory)) is True


def test_pool_and_range_attributes(device):
    pool, threshold = ok(driver.cuDeviceGetDefaultMemPool(device)), driver.CUmemPool_attribute(4)
    ok(driver.cuMemPoolSetAttribute(pool, threshold, 2**40 + 1))
    assert int(ok(driver.cuMemPoolGetAttribute(pool, threshold))) == 2**40 + 1
    ok(driver.cuMemPoolSetAttribute(pool, threshold, driver.cuuint64_t(0)))

    managed, attribute = ok(driver.cuMemAllocManaged(4096, 1)), driver.CUmem_range_attribute
    keys = [attribute.CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, attribute.CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY]
    nowhere = driver.CU_DEVICE_INVALID
    assert ok(driver.cuMemRangeGetAttribute(4, keys[0], managed, 4096)) == nowhere
    assert ok(driver.cuMemRangeGetAttributes([4, 8], keys, 2, managed, 4096)) == [nowhere, [nowhere, nowhere]]
    ok(driver.cuMemFree(managed))


def test_coredump_settings(device):
    setting = driver.CUcoredumpSettings
    ok(driver.cuCoredumpSetAttribute(setting.CU_COREDUMP_FILE, b"a file"))
    assert ok(driver.cuCoredumpGetAttribute(setting.CU_COREDUMP_FILE)) == b"a file"
    assert ok(driver.cuCoredumpGetAttribute(setting.CU_COREDUMP_ENABLE_ON_EXCEPTION)) is False


def test_virtual_memory_exports_a_file_descriptor(device, read):
    kind = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
    properties = driver.CUmemAllocationProp()
    properties.type, properties.requestedHandleTypes = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED, kind
    properties.location.type, properties.location.id = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, device
    size = ok(driver.cuMemGetAllocationGranularity(properties, 0))
    descriptor = ok(driver.cuMemExportToShareableHandle(ok(driver.cuMemCreate(size, properties, 0)), kind, 0))
    imported = ok(driver.cuMemImportFromShareableHandle(descriptor, kind))
    os.close(descriptor)

    access = driver.CUmemAccessDesc()
    access.location, access.flags = properties.location, driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    pointer = ok(driver.cuMemAddressReserve(size, 0, 0, 0))
    ok(driver.cuMemMap(pointer, size, 0, imported, 0))
    ok(driver.cuMemSetAccess(pointer, size, [access], 1))
    ok(driver.cuMemsetD32(pointer, 5, 2))
    assert read(pointer, 2) == [5, 5]


def test_a_pickled_ipc_handle_opens_in_another_process(memory, read):
    code = f"""
        import pickle
        from cuda.bindings import driver
        driver.cuInit(0), driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
        handle = pickle.loads({pickle.dumps(ok(driver.cuIpcGetMemHandle(memory)))})
        status, pointer = driver.cuIpcOpenMemHandle(handle, 1)
        print(int(status), driver.cuMemsetD32(pointer, 9, 1)[0].name, driver.cuCtxSynchronize()[0].name)
    """
    assert run_python(code) == "0 CUDA_SUCCESS CUDA_SUCCESS"
    assert read(memory, 2) == [9, 0]


def test_a_tensor_map(memory, device):
    if (
        ok(
            driver.cuDeviceGetAttribute(
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, device
            )
        )
        == 0
    ):
        pytest.skip("this GPU has no tensor maps")
    encoded = ok(driver.cuTensorMapEncodeTiled(0, 2, memory, [64, 64], [64], [16, 16], [1, 1], 0, 0, 0, 0))
    assert int(encoded.opaque[0]) == int(memory)


def test_splitting_the_multiprocessors(device):
    whole = ok(driver.cuDeviceGetDevResource(device, driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM))
    groups, count, rest = ok(driver.cuDevSmResourceSplitByCount(2, whole, 0, 8))
    assert count == 2 and sum(part.sm.smCount for part in [*groups, rest]) == whole.sm.smCount
    green = ok(driver.cuGreenCtxCreate(ok(driver.cuDevResourceGenerateDesc(groups, 1)), device, 1))
    assert ok(driver.cuGreenCtxGetDevResource(green, whole.type)).sm.smCount == groups[0].sm.smCount
    ok(driver.cuGreenCtxDestroy(green))


def test_a_value_that_goes_both_ways(device):
    relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    before = ok(driver.cuThreadExchangeStreamCaptureMode(relaxed))
    assert ok(driver.cuThreadExchangeStreamCaptureMode(before)) is relaxed


def test_the_interop_functions_are_reached(device):
    assert driver.cuGLGetDevices(1, 1)[0].name in ("CUDA_ERROR_INVALID_GRAPHICS_CONTEXT", "CUDA_ERROR_OPERATING_SYSTEM")
    pointers = driver_loader._inspect_function_pointers()
    assert pointers["__cuEGLStreamConsumerConnect"] and pointers["__cuVDPAUGetDevice"]


@pytest.mark.parametrize(("name", "version", "symbol"), [("cuMemAlloc", 3020, "_v2"), ("cuStreamGetCtx", 9020, "")])
def test_a_symbol_is_the_version_that_the_header_declares(device, name, version, symbol):
    address, _ = ok(driver.cuGetProcAddress(name, version, 0))
    assert address == driver_loader._inspect_function_pointer(f"__{name}{symbol}")


def test_a_function_newer_than_the_driver(device):
    if MAJOR < 13 or hasattr(ctypes.CDLL("libcuda.so.1"), "cuLaunchHostFunc_v2"):
        pytest.skip("this driver is not older than these bindings")
    with pytest.raises(FunctionNotFoundError, match=r"cuLaunchHostFunc_v2 .*\(13\.0\).* CUDA 13\.\d"):
        driver.cuLaunchHostFunc_v2(0, 0, 0, 0)


@pytest.mark.parametrize(("switch", "expected"), [("0", "False False"), ("1", "True True")])
def test_only_the_per_thread_default_stream_can_be_captured(switch, expected):
    code = """
        from cuda.bindings import driver, runtime
        runtime.cudaFree(0)
        first = driver.cuStreamBeginCapture(0, 0)[0] == 0 and driver.cuStreamEndCapture(0)[0] == 0
        print(first, runtime.cudaStreamBeginCapture(0, 0)[0] == 0 and runtime.cudaStreamEndCapture(0)[0] == 0)
    """
    assert run_python(code, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=switch) == expected


def test_the_per_thread_switch_loses_no_function():
    code = """
        from cuda.bindings._internal import driver
        print([name for name, address in driver._inspect_function_pointers().items() if not address])
    """
    assert run_python(code, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM="1") == run_python(code)


def test_calls_that_keep_the_gil_never_wait_for_a_callback():
    """Other threads block in the driver behind a Python callback, which waits until those calls have returned."""
    code = """
        import ctypes, faulthandler, threading, time
        from cuda.bindings import driver
        faulthandler.dump_traceback_later(30, exit=True)
        driver.cuInit(0)
        context = driver.cuDevicePrimaryCtxRetain(0)[1]
        driver.cuCtxSetCurrent(context)
        pointer, pinned, finished = driver.cuMemAlloc(2**26)[1], driver.cuMemAllocHost(2**26)[1], threading.Event()
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: finished.wait() and None)
        driver.cuLaunchHostFunc(0, ctypes.cast(callback, ctypes.c_void_p).value, 0)
        calls = driver.cuCtxSynchronize, lambda: driver.cuMemFree(pointer), lambda: driver.cuMemFreeHost(pinned)
        for call in calls:
            threading.Thread(target=lambda call=call: (driver.cuCtxSetCurrent(context), call())).start()
        time.sleep(0.3)
        for attribute in driver.CUdevice_attribute:
            driver.cuDeviceGetAttribute(attribute, 0)
        results = [driver.cuGetErrorName(1), driver.cuGetErrorString(1), driver.cuDriverGetVersion(),
                   driver.cuDeviceGet(0), driver.cuDeviceGetCount(), driver.cuCtxGetCurrent(), driver.cuCtxGetDevice()]
        finished.set()
        print(sum(status for status, _ in results))
    """
    assert run_python(code) == "0"


def test_the_drivers_log_stays_inside_the_size_given(device):
    for _ in range(30):
        driver.cuMemFree(5)
    log = bytearray(b"#" * 1000)
    _, written = ok(driver.cuLogsDumpToMemory(None, log, 300, 0))
    assert b"[CUDA]" in log[:written] and log[written] == 0 and log[300:] == b"#" * 700
