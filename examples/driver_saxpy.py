"""Compile a CUDA C++ kernel with NVRTC, launch it through the driver API, and check the result."""

import ctypes
import sys
from array import array
from typing import TypeVarTuple

import cuda.bindings
from cuda.bindings import driver, nvrtc
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, size_t n) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""
COUNT = 100_000
THREADS = 256
Outputs = TypeVarTuple("Outputs")


# start: check
def check(result: tuple[driver.CUresult | nvrtc.nvrtcResult, *Outputs]) -> tuple[*Outputs]:
    """Every call returns its status, then its outputs."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[1:]
    # end: check


def find_gpu() -> driver.CUdevice | None:
    try:
        (status,) = driver.cuInit(0)
    except DynamicLibNotFoundError:
        print("Found no GPU to launch on: this machine has no NVIDIA driver.")
        return None
    if status:
        print(f"Found no GPU to launch on: the driver says {status.name}.")
        return None
    return check(driver.cuDeviceGet(0))[0]


def architecture(device: driver.CUdevice) -> str:
    attribute = driver.CUdevice_attribute
    (major,) = check(driver.cuDeviceGetAttribute(attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))
    (minor,) = check(driver.cuDeviceGetAttribute(attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
    return f"sm_{major}{minor}"


def compile_kernel(arch: str) -> bytearray:
    (program,) = check(nvrtc.nvrtcCreateProgram(SOURCE, "saxpy.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"--gpu-architecture={arch}"])
        if status:
            log = bytearray(*check(nvrtc.nvrtcGetProgramLogSize(program)))
            check(nvrtc.nvrtcGetProgramLog(program, log))
            raise RuntimeError(log.rstrip(b"\0").decode())
        cubin = bytearray(*check(nvrtc.nvrtcGetCUBINSize(program)))
        check(nvrtc.nvrtcGetCUBIN(program, cubin))
    finally:
        check(nvrtc.nvrtcDestroyProgram(program))
    major, minor = check(nvrtc.nvrtcVersion())
    print(f"NVRTC {major}.{minor} compiled saxpy for {arch}: a cubin of {len(cubin)} bytes.")
    return cubin


def run(cubin: bytearray, device: driver.CUdevice) -> None:
    (context,) = check(driver.cuDevicePrimaryCtxRetain(device))
    check(driver.cuCtxSetCurrent(context))
    (module,) = check(driver.cuModuleLoadData(cubin))
    (kernel,) = check(driver.cuModuleGetFunction(module, "saxpy"))

    # start: launch
    x, y = array("f", range(COUNT)), array("f", [1]) * COUNT
    size = COUNT * x.itemsize
    (device_x,) = check(driver.cuMemAlloc(size))
    (device_y,) = check(driver.cuMemAlloc(size))
    check(driver.cuMemcpyHtoD(device_x, x, size))
    check(driver.cuMemcpyHtoD(device_y, y, size))

    arguments = (2.0, device_x, device_y, COUNT), (ctypes.c_float, None, None, ctypes.c_size_t)
    blocks = (COUNT + THREADS - 1) // THREADS
    check(driver.cuLaunchKernel(kernel, blocks, 1, 1, THREADS, 1, 1, 0, None, arguments, 0))
    check(driver.cuMemcpyDtoH(y, device_y, size))
    # end: launch

    check(driver.cuMemFree(device_x))
    check(driver.cuMemFree(device_y))
    check(driver.cuModuleUnload(module))
    check(driver.cuDevicePrimaryCtxRelease(device))
    if list(y) != [2 * index + 1 for index in range(COUNT)]:
        sys.exit("The result is wrong.")
    name = check(driver.cuDeviceGetName(100, device))[0].partition(b"\0")[0].decode()
    print(f"{name} computed y = 2x + 1, and all {COUNT} values are right: {list(y[:4])} ...")


def main() -> None:
    print(f"cuda-bindings {cuda.bindings.__version__}")
    device = find_gpu()
    cubin = compile_kernel("sm_90" if device is None else architecture(device))
    if device is not None:
        run(cubin, device)


if __name__ == "__main__":
    main()
