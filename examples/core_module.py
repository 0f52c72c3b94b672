"""A module with a template, a matrix and a constant. It needs only NumPy."""

import numpy as np

from cuda.core import compile_module, to_device

# start: whole
module = compile_module("""
#include <cuda/std/mdspan>

__constant__ float line[2];  // The slope and the offset.

template <class T>
__global__ void apply(cuda::std::mdspan<T, cuda::std::dextents<int, 2>> matrix) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < matrix.extent(0) && column < matrix.extent(1))
        matrix(row, column) = T(line[0] * float(matrix(row, column)) + line[1]);
}
""")
module.globals["line"] = [2, 1]
matrix = to_device(np.arange(1500).reshape(30, 50) % 100, np.float16)
module["apply", matrix.dtype](matrix, threads=(50, 30))  # x comes first
# end: whole

np.testing.assert_array_equal(matrix.to_numpy(), np.arange(1500).reshape(30, 50) % 100 * 2 + 1)
print("Each element is on the line")
