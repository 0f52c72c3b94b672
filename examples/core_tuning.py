"""Tunes the RMSNorm kernel, and times the winner beside every candidate, PyTorch and, if it is installed, Triton.

With --strict, a winner that is over 5% slower than the best candidate is an error. That needs a GPU to itself.
"""

import importlib.util
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import torch

from cuda.core import TuningConfig, autotune, benchmark, compile_module

SOURCE = """
#ifndef UNROLL
#define UNROLL 1
#endif
constexpr int unroll = UNROLL;

template <class T, int N> struct alignas(N * sizeof(T)) Pack { T items[N]; };

// One block of whole warps for each row. A thread loads N elements at a time, if the rows are aligned for that.
template <class T, int N>
__global__ void rms_norm(const T* x, const T* weight, T* y, int width, float epsilon) {
    using P = Pack<T, N>;
    __shared__ float warp_sums[32];
    x += size_t(blockIdx.x) * width;
    y += size_t(blockIdx.x) * width;
    int packs = (size_t(x) | size_t(weight) | size_t(y)) % sizeof(P) ? 0 : width / N;

    float sum = 0;
    #pragma unroll unroll
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        P in = reinterpret_cast<const P*>(x)[i];
        for (int j = 0; j < N; j++) sum += float(in.items[j]) * float(in.items[j]);
    }
    for (int i = packs * N + threadIdx.x; i < width; i += blockDim.x) sum += float(x[i]) * float(x[i]);
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++) sum += warp_sums[warp];

    float scale = rsqrtf(sum / width + epsilon);
    #pragma unroll unroll
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        P in = reinterpret_cast<const P*>(x)[i], by = reinterpret_cast<const P*>(weight)[i], out;
        for (int j = 0; j < N; j++) out.items[j] = T(float(in.items[j]) * scale * float(by.items[j]));
        reinterpret_cast<P*>(y)[i] = out;
    }
    for (int i = packs * N + threadIdx.x; i < width; i += blockDim.x) y[i] = T(float(x[i]) * scale * float(weight[i]));
}
"""
EPSILON = 1e-5
SHAPES = [(16384, 1024), (4096, 4096), (512, 16384)]


# start: tune
def expected(x: torch.Tensor, weight: torch.Tensor, y: torch.Tensor, width: int, epsilon: float) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x.float(), [width], weight.float(), epsilon)


configs = [
    TuningConfig(block=block, template=[items], macros={"UNROLL": unroll})
    for block in (128, 256, 512, 1024)
    for items in (1, 2, 4, 8)
    for unroll in (1, 4)
]
tuned = autotune(compile_module(SOURCE), "rms_norm", configs, reference=expected)


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    y, (rows, width) = torch.empty_like(x), x.shape
    tuned[x.dtype](x, weight, y, width, EPSILON, grid=rows, key=x.shape)
    return y
    # end: tune


contenders: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "tuned": rms_norm,
    "PyTorch": lambda x, weight: torch.nn.functional.rms_norm(x, weight.shape, weight, EPSILON),
}
if importlib.util.find_spec("triton"):
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({}, num_warps=warps) for warps in (2, 4, 8, 16, 32)], key=["width"])
    @triton.jit
    def whole_row(x, weight, y, width, epsilon, PADDED: tl.constexpr):  # type: ignore[no-untyped-def]
        columns = tl.arange(0, PADDED)
        places = tl.program_id(0).to(tl.int64) * width + columns
        row = tl.load(x + places, mask=columns < width, other=0).to(tl.float32)
        scale = tl.rsqrt(tl.sum(row * row) / width + epsilon)
        by = tl.load(weight + columns, mask=columns < width).to(tl.float32)
        tl.store(y + places, row * scale * by, mask=columns < width)

    def with_triton(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        y, (rows, width) = torch.empty_like(x), x.shape
        whole_row[(rows,)](x, weight, y, width, EPSILON, PADDED=triton.next_power_of_2(width))
        return y

    contenders["Triton"] = with_triton


def arguments_for(rows: int, width: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, int, float]:
    x, weight = (torch.randn(shape, dtype=torch.float16, device="cuda") for shape in ((rows, width), (width,)))
    return x, weight, torch.zeros_like(x), width, EPSILON


def time_every_config(rows: int, width: int) -> dict[TuningConfig, float]:
    """Through plain calls, and for far longer than the tuner does."""
    arguments, medians = arguments_for(rows, width), {}
    for config in configs:
        module = compile_module(SOURCE, {"define_macro": config.macros})
        call = partial(module["rms_norm", torch.float16, *config.template], *arguments, grid=rows, block=config.block)
        medians[config] = benchmark(call, cold_l2=True).median
    return medians


def compare() -> float:
    """Return how much slower than the best candidate a winner was, at worst."""
    worst = 0.0
    for rows, width in SHAPES:
        x, weight, *_ = arguments = arguments_for(rows, width)
        result = tuned[x.dtype].tune(*arguments, grid=rows, key=x.shape)
        assert not result.skipped, result
        medians = time_every_config(rows, width)
        loss = medians[result.config] / min(medians.values()) - 1
        worst = max(worst, loss)
        print(f"{rows} x {width}: {result.config} is {loss:.1%} slower than the best of {len(medians)}")
        for name, function in contenders.items():
            torch.testing.assert_close(function(x, weight).float(), expected(*arguments), rtol=4e-3, atol=4e-3)
            # start: benchmark
            timing = benchmark(partial(function, x, weight), cold_l2=True)
            print(f"  {name:8} {timing}, {2 * x.nbytes / timing.median / 1e6:.0f} GB/s")
            # end: benchmark
    return worst


if "--again" in sys.argv:
    for shape in SHAPES:
        assert tuned[torch.float16].tune(*arguments_for(*shape), grid=shape[0], key=shape).from_cache
else:
    worst_loss = compare()
    subprocess.run([sys.executable, __file__, "--again"], check=True)
    print("All agree with PyTorch, and a second process tuned nothing")
    if "--strict" in sys.argv and worst_loss > 0.05:
        sys.exit(f"A winner was {worst_loss:.1%} slower than the best candidate")
