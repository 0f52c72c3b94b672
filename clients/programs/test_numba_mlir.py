"""Its launcher is in C++, and knows cuda.core's streams and the bindings' tensor maps by their types."""

import ctypes

import cupy
import pytest
import torch
from numba_cuda_mlir import cuda
from numba_cuda_mlir.cuda import tensor_map

from cuda.bindings import driver


def test_it_names_the_drivers_enums():
    swizzle = tensor_map.TensorMapSwizzle.SWIZZLE_64B
    assert swizzle == driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_64B


@pytest.mark.gpu
def test_it_launches_on_a_stream(device, add_late):
    @cuda.jit
    def double(values):
        values[cuda.grid(1)] *= 2

    stream, values = device.create_stream(), cupy.ones(32, cupy.int32)
    double[1, 32](values)
    device.sync()
    add_late(stream, values.data.ptr, 1)
    double[1, 32, stream](values)
    stream.sync()
    assert values.tolist() == [6] * 32


@pytest.mark.gpu
def test_it_makes_a_tensor_map_and_passes_it(device):
    if device.compute_capability < (9, 0):
        pytest.skip("tensor maps need compute capability 9.0")

    @cuda.jit
    def mark(descriptor, result):
        result[0] = 7

    tensor, result = torch.zeros(64, 32, device="cuda"), cupy.zeros(1)
    descriptor = tensor_map.create_tensor_map_from_tensor(tensor, (32, 8))
    assert ctypes.c_uint64.from_address(descriptor.getPtr()).value == tensor.data_ptr()
    mark[1, 1](descriptor, result)
    device.sync()
    assert result.item() == 7
