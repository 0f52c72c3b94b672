"""From source text to a checked launch. With no GPU, it stops after compiling."""

import numpy as np

from cuda.core import CUDAError, Device, LaunchConfig, LegacyPinnedMemoryResource, Program, compile_kernel, launch
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""


def saxpy(n: int = 1000) -> None:
    with Device() as device, device.create_stream() as stream:
        kernel = compile_kernel(SOURCE, "saxpy")
        x, y = (np.frombuffer(LegacyPinnedMemoryResource().allocate(4 * n), np.float32) for _ in range(2))
        x[:], y[:] = np.arange(n), 1
        launch(stream, LaunchConfig(grid=(n + 255) // 256, block=256), kernel, 2.0, x, y, n)
        stream.sync()
        assert np.array_equal(y, 2 * x + 1)
        print(f"saxpy of {n} elements is correct on {device.name}")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        cubin = Program(SOURCE, "c++", {"arch": "sm_80"}).compile("cubin")
        print(f"Compiled saxpy to {len(cubin.code)} bytes for sm_80.")
        print(f"Found no GPU to launch it on: {str(reason).splitlines()[0]}")
    else:
        saxpy()
