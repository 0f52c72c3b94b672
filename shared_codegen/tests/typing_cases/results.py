"""Checked by mypy, never run: one or more cases for each kind of parameter."""

import ctypes
from pathlib import Path
from typing import Any, assert_type

import numpy as np

from cuda.bindings import driver, nvjitlink, nvrtc, nvvm, runtime
from cuda.bindings.driver import CUresult

stream, graph, node = driver.CUstream(), driver.CUgraph(), driver.CUgraphNode()
Attribute = driver.CUpointer_attribute

# value, out
assert_type(driver.cuInit(0), tuple[CUresult])
assert_type(driver.cuMemAlloc(np.uint64(8)), tuple[CUresult, driver.CUdeviceptr])
assert_type(driver.cuMemAllocHost(8), tuple[CUresult, int])
assert_type(driver.cuEventElapsedTime(None, 16), tuple[CUresult, float])
assert_type(driver.cuStreamIsCapturing(runtime.cudaStream_t()), tuple[CUresult, driver.CUstreamCaptureStatus])
assert_type(runtime.cudaStreamSynchronize(stream), tuple[runtime.cudaError_t])
assert_type(driver.cuStreamSynchronize(np.uint64(0)), tuple[CUresult])
assert_type(driver.cuGetErrorName(CUresult.CUDA_SUCCESS), tuple[CUresult, bytes])
assert_type(runtime.cudaGetDeviceProperties(0), tuple[runtime.cudaError_t, runtime.cudaDeviceProp])
assert_type(runtime.make_cudaExtent(1, 2, 3), runtime.cudaExtent)
# inout, struct, handle_pointer
assert_type(driver.cuThreadExchangeStreamCaptureMode(0), tuple[CUresult, driver.CUstreamCaptureMode])
assert_type(driver.cuMemcpy2D(driver.CUDA_MEMCPY2D()), tuple[CUresult])
assert_type(nvrtc.nvrtcDestroyProgram(nvrtc.nvrtcProgram()), tuple[nvrtc.nvrtcResult])
# buffer, buffers, string, out_bytes, kernel_parameters
assert_type(driver.cuMemcpyHtoD(0, bytearray(4), 4), tuple[CUresult])
assert_type(runtime.cudaMemcpy(0, ctypes.c_int(), 4, 1), tuple[runtime.cudaError_t])
assert_type(runtime.cudaMemcpyBatchAsync([0], [b"ab"], [2], 1, [], [], 0, stream)[0], runtime.cudaError_t)
assert_type(driver.cuModuleLoad(Path("kernel.cubin")), tuple[CUresult, driver.CUmodule])
assert_type(driver.cuDeviceGetName(64, 0), tuple[CUresult, bytes])
assert_type(driver.cuLaunchKernelEx(None, driver.CUkernel(), ((1,), (ctypes.c_int,)), 0), tuple[CUresult])
# array, out_array, borrowed_array
assert_type(driver.cuGraphAddEmptyNode(graph, [node], 1), tuple[CUresult, driver.CUgraphNode])
assert_type(driver.cuGraphGetNodes(graph), tuple[CUresult, list[driver.CUgraphNode], int])
assert_type(driver.cuStreamGetCaptureInfo(stream)[4], list[driver.CUgraphNode])
# out_attribute, supplied_size, attribute, out_attributes, option_values
assert_type(driver.cuPointerGetAttribute(Attribute.CU_POINTER_ATTRIBUTE_CONTEXT, 0), tuple[CUresult, driver.CUcontext])
assert_type(driver.cuPointerGetAttribute(Attribute.CU_POINTER_ATTRIBUTE_IS_MANAGED, 0), tuple[CUresult, bool])
assert_type(driver.cuPointerGetAttribute(1, 0), tuple[CUresult, Any])
assert_type(driver.cuCoredumpGetAttribute(driver.CUcoredumpSettings.CU_COREDUMP_FILE), tuple[CUresult, bytes])
assert_type(driver.cuMemPoolSetAttribute(None, 4, driver.cuuint64_t(1)), tuple[CUresult])
assert_type(driver.cuPointerGetAttributes(1, [Attribute.CU_POINTER_ATTRIBUTE_MAPPED], 0), tuple[CUresult, list[Any]])
assert_type(driver.cuLinkCreate(1, [driver.CUjit_option.CU_JIT_LOG_VERBOSE], [1]), tuple[CUresult, driver.CUlinkState])
# Libraries that raise
assert_type(nvvm.create_program(), int)
assert_type(nvvm.get_error_string(nvvm.Result.SUCCESS), str)
assert_type(nvjitlink.version(), tuple[int, int])
assert_type(nvjitlink.nvJitLinkError(1).status, int)

# Members read as one type, and take several.
config = driver.CUlaunchConfig()
config.hStream = 0
config.attrs = (driver.CUlaunchAttribute(),)
assert_type(config.hStream, driver.CUstream)
assert_type(config.attrs[0].value.clusterDim.x, int)
assert_type(runtime.cudaDeviceProp().name, bytes)
assert_type(driver.CUuuid().bytes, bytes)
assert_type(CUresult.CUDA_SUCCESS.value + driver.CUDA_VERSION, int)
