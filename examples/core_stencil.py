"""Smooths a grid until it settles, with a loop that runs on the GPU. It needs only NumPy."""

import numpy as np

from cuda.core import Device, compile_module, to_device

SOURCE = """
#include <cuda/std/mdspan>
#include <cuda_device_runtime_api.h>
#include <math.h>

using Grid = cuda::std::mdspan<float, cuda::std::dextents<int, 2>>;
constexpr int TILE = 128;  // With a rim of one cell.

__constant__ float weights[3][3];
__device__ int largest_change;  // The bits of a float, which sort as it does.
__device__ int rounds;

__global__ void smooth(Grid from, Grid to) {
    extern __shared__ float tile[][TILE];
    int top = blockIdx.y * (TILE - 2), left = blockIdx.x * (TILE - 2);
    int height = min(TILE, from.extent(0) - top), width = min(TILE, from.extent(1) - left);
    for (int i = threadIdx.y; i < height; i += blockDim.y)
        for (int j = threadIdx.x; j < width; j += blockDim.x) tile[i][j] = from(top + i, left + j);
    __syncthreads();

    float change = 0;
    for (int i = 1 + threadIdx.y; i < height - 1; i += blockDim.y)
        for (int j = 1 + threadIdx.x; j < width - 1; j += blockDim.x) {
            float sum = 0;
            for (int k = 0; k < 9; k++) sum += weights[k / 3][k % 3] * tile[i + k / 3 - 1][j + k % 3 - 1];
            to(top + i, left + j) = sum;
            change = fmaxf(change, fabsf(sum - tile[i][j]));
        }
    atomicMax(&largest_change, __float_as_int(change));
}

__global__ void go_on(cudaGraphConditionalHandle condition, float tolerance) {
    cudaGraphSetConditional(condition, __int_as_float(largest_change) > tolerance);
    largest_change = 0;
    rounds++;
}
"""
TILE, TOLERANCE = 128, 1e-3
weights = np.outer([1, 2, 1], [1, 2, 1]) / 16
start = np.random.default_rng(0).random((300, 500), np.float32)

with Device() as device:
    module = compile_module(SOURCE)
    module.globals["weights"] = weights
    a, b = to_device(start), to_device(start)
    tiles = [-(-(extent - 2) // (TILE - 2)) for extent in start.shape[::-1]]

    # start: loop
    builder = device.create_graph_builder().begin_building()
    condition = builder.create_condition(default_value=1)
    body = builder.while_loop(condition).begin_building()
    for source, target in ((a, b), (b, a)):
        module["smooth"](source, target, grid=tiles, block=(32, 8), shmem_size=4 * TILE**2, stream=body)
    module["go_on"](condition, TOLERANCE, threads=1, stream=body)
    body.end_building()
    graph = builder.end_building().complete()
    graph.launch(device.default_stream)
    # end: loop
    result, rounds = a.to_numpy(), module.globals["rounds"]


def smoothed(grid: np.ndarray) -> np.ndarray:
    after = grid.copy()
    after[1:-1, 1:-1] = (np.lib.stride_tricks.sliding_window_view(grid, (3, 3)) * weights).sum(axis=(2, 3))
    return after


expected, expected_rounds, change = start, 0, np.inf
while change > TOLERANCE:
    halfway = smoothed(expected)
    change = max(abs(halfway - expected).max(), abs((expected := smoothed(halfway)) - halfway).max())
    expected_rounds += 1
assert rounds == expected_rounds > 1
np.testing.assert_allclose(result, expected, atol=1e-5)
print(f"After {rounds} rounds, the GPU's results agree with NumPy")
