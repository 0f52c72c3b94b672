"""Tuning and timing on PyTorch's and CuPy's arrays and streams. Nothing here asserts a time."""

import functools

import pytest

from cuda.core import autotune, benchmark, compile_module
from cuda.core._tools.streams import current_place

pytestmark = [pytest.mark.ours_only, pytest.mark.gpu]

SOURCE = """
#ifndef ERROR
#define ERROR 0
#endif
template <class T, int N> __global__ void saxpy(float a, const T* x, T* y, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * N;
    for (int i = first; i < min(first + N, n); i++) y[i] = T(a * float(x[i]) + float(y[i]) + ERROR);
}"""
COUNT = 100_000
CONFIGS = [{"block": block, "template": [n]} for block in (64, 256) for n in (1, 4)]
WRONG = {"block": 64, "template": [1], "macros": {"ERROR": 1}}


@functools.cache
def module():
    return compile_module(SOURCE, cache=False)


def saxpy(x, y):
    tuned = autotune(module(), ("saxpy", x.dtype), [WRONG, *CONFIGS], reference=lambda a, x, y, n: a * x + y)
    keywords = {"threads": lambda config: COUNT // config.template[0], "key": x.shape}
    return functools.partial(tuned, 2, x, y, COUNT, **keywords), functools.partial(
        tuned.tune, 2, x, y, COUNT, **keywords
    )


def test_pytorch_on_a_side_stream_and_in_a_graph():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(side := torch.cuda.Stream()):
        x, y = (torch.ones(COUNT, dtype=torch.float16, device="cuda") for _ in range(2))
        call, tune = saxpy(x, y)
        untuned, _ = saxpy(x, y)
        call()
        assert y.eq(3).all() and [config.macros for config in tune().skipped] == [{"ERROR": 1}]
        assert int(current_place()[0].handle) == side.cuda_stream
        assert len(benchmark(call, setup=lambda: y.fill_(1), cold_l2=True, repeats=20).samples) == 20
        assert side.query() and y.eq(3).all()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
        for refused in (untuned, lambda: benchmark(call)):
            with pytest.raises(RuntimeError, match="capture"):
                refused()
    graph.replay()
    assert y.eq(5).all()


def test_cupy_on_a_stream_of_its_own():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y = (cupy.ones(COUNT, "f4") for _ in range(2))
        call, tune = saxpy(x, y)
        call()
        assert (y == 3).all() and len(tune().timings) == len(CONFIGS)
        assert int(current_place()[0].handle) == stream.ptr
        benchmark(call, warmup_ms=0, repeats=8)
        assert stream.done and (y == 23).all()
