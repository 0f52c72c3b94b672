"""Calls on the arrays of PyTorch, CuPy and JAX."""

import functools
import gc
import weakref

import numpy as np
import pytest
from calls_support import witnesses

import cuda.core

pytestmark = [pytest.mark.ours_only, pytest.mark.gpu]

SOURCE = """#include <cuda/std/mdspan>
using Matrix = cuda::std::mdspan<float, cuda::std::dextents<int, 2>, cuda::std::layout_stride>;
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
template <class T> __global__ void scale(T* y, T a) { y[threadIdx.x] = T(float(y[threadIdx.x]) * float(a)); }
__global__ void number(Matrix m) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < m.extent(0) && j < m.extent(1)) m(i, j) = 100 * i + j;
}"""


@functools.cache
def module():
    return cuda.core.compile_module(SOURCE)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def test_tensors_are_checked(torch):
    x, y, saxpy = torch.ones(4, 4, device="cuda"), torch.zeros(4, 4, device="cuda"), module()["saxpy"]
    saxpy(2, torch.nn.Parameter(x), y, 16, threads=16)
    assert y.eq(2).all()
    with pytest.raises(TypeError) as caught:
        saxpy(2, x.double(), y, 16, threads=16)
    assert (
        str(caught.value)
        == "argument 1 of saxpy(float, const float*, float*, int) is const float*, but the array is float64"
    )
    for wrong, words in ((x.T, "not contiguous"), (x[0, 0].expand(16), "not contiguous")):
        with pytest.raises(ValueError, match=words):
            saxpy(2, wrong, y, 16, threads=16)
    with pytest.raises(TypeError, match=r"call item\(\)"):
        saxpy(x[0, 0], x, y, 16, threads=16)
    if not cuda.core.Device().properties.pageable_memory_access:
        with pytest.raises(ValueError, match="to_device"):
            saxpy(2, x.cpu(), y, 16, threads=16)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float64", "int64"])
def test_a_tensors_dtype_picks_the_instance(torch, name):
    y = torch.full((4,), 2.0, device="cuda").to(getattr(torch, name))
    module()["scale", y.dtype](y, 3, threads=4)
    assert y.float().tolist() == cuda.core.to_device(y).to_numpy().astype("f4").tolist() == [6] * 4


def test_an_mdspan_indexes_a_transposed_tensor(torch):
    tensor = torch.zeros(140, 50, device="cuda")
    part = tensor.T[:, ::2]
    module()["number"](part, threads=part.shape[::-1])
    assert np.array_equal(part.cpu(), 100 * np.arange(50)[:, None] + np.arange(70)) and not tensor[1::2].any()


def test_a_call_runs_on_pytorchs_current_stream_and_in_its_graph(torch, cupy):
    saxpy, side = module()["saxpy"], torch.cuda.Stream()
    ours, theirs = cuda.core.zeros(4, "f4"), cupy.zeros(4, "f4")
    with torch.cuda.stream(side):
        torch.cuda._sleep(100_000_000)
        x = torch.ones(4, device="cuda")
        saxpy(3, x, ours, 4, threads=4)
        saxpy(5, x, theirs, 4, threads=4)
    assert theirs.get().tolist() == [5] * 4 and ours.to_numpy().tolist() == [3] * 4
    graph, y = torch.cuda.CUDAGraph(), torch.zeros(4, device="cuda")
    with torch.cuda.graph(graph):
        saxpy(1, ours, y, 4, threads=4)
        saxpy(1, x * 2, y, 4, threads=4)
    assert not y.any()
    graph.replay()
    graph.replay()
    assert y.tolist() == [10] * 4


def test_a_call_runs_on_cupys_current_stream(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        witnesses()["witness_stall"](threads=1, stream=cuda.core.Stream.from_handle(stream.ptr))
        y = cupy.ones(4, "f4")
        module()["saxpy"](2, y + 1, y, y.size, threads=y.size)
        assert y.get().tolist() == [5] * 4
        with pytest.raises(ValueError, match="not contiguous"):
            module()["saxpy"](2, y[::-1], y, 4, threads=4)


def test_libraries_share_a_device_array(torch, cupy):
    array = cuda.core.to_device(np.arange(6, dtype="f4").reshape(2, 3))
    for share in (torch.from_dlpack, cupy.from_dlpack, cupy.asarray, lambda a: torch.as_tensor(a, device="cuda")):
        share(array[:, 1:])[...] += 1
    assert array.to_numpy().tolist() == [[0, 5, 6], [3, 8, 9]]
    assert array.copy_to(torch.empty(3, 2, device="cuda").T).tolist() == [[0, 5, 6], [3, 8, 9]]
    assert cuda.core.to_device(torch.ones(2, 3, dtype=torch.bfloat16).T).to_numpy().tolist() == [[1, 1]] * 3
    array[0] = cupy.ones(3, "f4")
    assert cuda.core.to_device(torch.arange(3.0)).to_numpy().tolist() == [0, 1, 2] and array[0].to_numpy().all()


def test_a_jax_array_is_read_and_never_written(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    x, y = pytest.importorskip("jax.numpy").ones(4), cuda.core.zeros(4, "f4")
    module()["saxpy"](2, x + 1, y, 4, threads=4)
    assert y.to_numpy().tolist() == [4] * 4 and cuda.core.to_device(x).to_numpy().all()
    with pytest.raises(ValueError, match="read-only"):
        module()["saxpy"](2, y, x, 4, threads=4)


def test_a_process_that_only_pytorch_has_started(torch, run_python):
    program = """
    import torch
    from cuda.core import compile_module
    source = "__device__ int n; template <int N> __global__ void add(int* x) { *x = n += N; }"
    x, module = torch.zeros(1, dtype=torch.int32, device="cuda"), compile_module(source)
    module["add", 1](x, threads=1)
    module["add", 10](x, threads=1)
    print(x.item(), module.globals["n"])
    """
    assert run_python(program) == "11 11"


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_an_array_that_is_passed_again_is_kept_until_its_last_kernel(device, stream, stall, library, request):
    """From the second launch on, it takes the quick route."""
    arrays = request.getfixturevalue(library)
    where = {"device": "cuda"} if library == "torch" else {}
    total = arrays.zeros(4, dtype=arrays.float32, **where)
    for _ in range(3):
        x = arrays.ones(4, dtype=arrays.float32, **where)
        for _ in range(3):
            module()["saxpy"](1, x, total, 4, threads=4, stream=stream)
        stall(stream)
        module()["saxpy"](1, x, total, 4, threads=4, stream=stream)
        gone = weakref.ref(x)
        del x
        others = [arrays.full((4,), 100, dtype=arrays.float32, **where) for _ in range(4)]
        gc.collect()
        stream.sync()
        assert gone() is None and len(others) == 4
    assert total.tolist() == [12] * 4


def test_the_quick_route_refuses_what_the_slow_one_does(torch):
    x, saxpy = torch.ones(8, device="cuda"), module()["saxpy"]
    saxpy(1, x, torch.nn.Parameter(x), 0, threads=1)
    for wrong, error in ((x._neg_view(), BufferError), (x[::2], ValueError), (x.int(), TypeError)):
        for array in (wrong, torch.nn.Parameter(wrong, requires_grad=False)):
            with pytest.raises(error):
                saxpy(1, array, x, 0, threads=1)
