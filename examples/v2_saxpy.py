"""Compile a kernel and launch it through `cuda.bindings.v2`, whose functions raise."""

import ctypes
import sys
from array import array

from cuda.bindings.v2 import driver, nvrtc
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, size_t n) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""
COUNT = 100_000
THREADS = 256


# start: compile
def compile_kernel(arch: str) -> bytes:
    program = nvrtc.create_program(SOURCE, "saxpy.cu")
    try:
        nvrtc.compile_program(program, [f"--gpu-architecture={arch}"])
        return nvrtc.get_cubin(program)
    except nvrtc.CompilationError:
        sys.exit(nvrtc.get_program_log(program).rstrip(b"\0").decode())
    finally:
        nvrtc.destroy_program(program)
    # end: compile


def run(cubin: bytes) -> list[float]:
    # start: launch
    module = driver.module_load_data(cubin)
    kernel = driver.module_get_function(module, "saxpy")
    x, y = array("f", range(COUNT)), array("f", [1]) * COUNT
    size = COUNT * x.itemsize
    device_x, device_y = driver.mem_alloc_v2(size), driver.mem_alloc_v2(size)
    driver.memcpy_htod_v2(device_x, x, size)
    driver.memcpy_htod_v2(device_y, y, size)

    values = 2.0, device_x, device_y, COUNT
    types = ctypes.c_float, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
    blocks = (COUNT + THREADS - 1) // THREADS
    driver.launch_kernel(kernel, blocks, 1, 1, THREADS, 1, 1, 0, 0, (values, types), 0)
    driver.memcpy_dtoh_v2(y, device_y, size)
    # end: launch

    driver.mem_free_v2(device_x)
    driver.mem_free_v2(device_y)
    driver.module_unload(module)
    return list(y)


def main() -> None:
    try:
        driver.init(0)
    except (DynamicLibNotFoundError, driver.DriverError) as error:
        print(f"Found no GPU to launch on ({type(error).__name__}).")
        print(f"NVRTC {nvrtc.version()} compiled saxpy for sm_90: a cubin of {len(compile_kernel('sm_90'))} bytes.")
        return
    device = driver.device_get(0)
    major = driver.device_get_attribute(driver.DeviceAttribute.COMPUTE_CAPABILITY_MAJOR, device)
    minor = driver.device_get_attribute(driver.DeviceAttribute.COMPUTE_CAPABILITY_MINOR, device)
    driver.ctx_set_current(driver.device_primary_ctx_retain(device))
    result = run(compile_kernel(f"sm_{major}{minor}"))
    driver.device_primary_ctx_release_v2(device)
    if result != [2 * index + 1 for index in range(COUNT)]:
        sys.exit("The result is wrong.")
    name = driver.device_get_name(100, device).partition(b"\0")[0].decode()
    print(f"{name} ran saxpy from NVRTC {nvrtc.version()}, and all {COUNT} values are right.")


if __name__ == "__main__":
    main()
