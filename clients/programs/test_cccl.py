from pathlib import Path

import cupy
import numpy as np
import pytest

from cuda import compute
from cuda.cccl import get_include_paths
from cuda.core import Program, ProgramOptions

LARGER = """
#include <cuda/std/cstdint>
using cuda::std::int32_t;
extern "C" __device__ void larger(void* a, void* b, void* out) { *(int32_t*)out = max(*(int32_t*)a, *(int32_t*)b); }
"""


# Its binary links to the driver.
@pytest.mark.gpu
def test_its_modules_import(import_all):
    assert "cuda.compute._cpp_compile" in import_all("cuda.compute", without=["cu12"])
    assert compute._bindings._BINDINGS_AVAILABLE


def test_it_finds_the_toolkits_headers():
    assert Path(get_include_paths().cuda, "cuda_runtime.h").is_file()


def reduce(values, count, operator, stream=None):
    result = cupy.zeros(1, np.int32)
    cupy.cuda.Device().synchronize()
    start = np.zeros(1, np.int32)
    compute.reduce_into(d_in=values, d_out=result, num_items=count, op=operator, h_init=start, stream=stream)
    cupy.cuda.Device().synchronize()
    return result.item()


@pytest.mark.gpu
def test_it_reduces_on_a_stream(device):
    assert reduce(cupy.arange(1000, dtype=np.int32), 1000, compute.OpKind.PLUS, device.create_stream()) == 499500


@pytest.mark.gpu
def test_it_reduces_an_iterator_that_it_compiles(device):
    assert reduce(compute.CountingIterator(np.int32(1)), 100, compute.OpKind.PLUS) == 5050


@pytest.mark.gpu
def test_it_links_an_operator_from_a_program(device):
    headers = [str(path) for path in get_include_paths().as_tuple()]
    options = ProgramOptions(arch=f"sm_{device.arch}", link_time_optimization=True, include_path=headers)
    operator = compute.op.RawOp(name="larger", ltoir=Program(LARGER, "c++", options).compile("ltoir").code)
    assert reduce(cupy.asarray([3, 41, 7], np.int32), 3, operator) == 41


@pytest.mark.gpu
def test_it_sorts(device):
    keys, result = cupy.asarray([5, -2, 9, 0], np.int32), cupy.empty(4, np.int32)
    compute.radix_sort(d_in_keys=keys, d_out_keys=result, num_items=4, order=compute.SortOrder.ASCENDING)
    assert result.tolist() == [-2, 0, 5, 9]


@pytest.mark.gpu
def test_it_compiles_a_python_operator(device):
    assert reduce(cupy.asarray([1, 2, 4], np.int32), 3, lambda a, b: a | b) == 7
