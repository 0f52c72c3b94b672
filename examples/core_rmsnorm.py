"""One templated kernel on PyTorch tensors of three dtypes: eagerly, in a CUDA graph, and under torch.compile."""

import torch

from cuda.core import compile_module

SOURCE = """
// One block of whole warps for each row.
template <class T>
__global__ void rms_norm(const T* x, const T* weight, T* y, int width, float epsilon) {
    __shared__ float warp_sums[32];
    x += size_t(blockIdx.x) * width;
    y += size_t(blockIdx.x) * width;

    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) sum += float(x[i]) * float(x[i]);
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++) sum += warp_sums[warp];

    float scale = rsqrtf(sum / width + epsilon);
    for (int i = threadIdx.x; i < width; i += blockDim.x) y[i] = T(float(x[i]) * scale * float(weight[i]));
}
"""
EPSILON = 1e-5

# start: wrap
module = compile_module(SOURCE)


@torch.library.custom_op("example::rms_norm", mutates_args=())
def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    y, width = x.new_empty(x.shape), x.shape[-1]
    module["rms_norm", x.dtype](x.contiguous(), weight, y, width, EPSILON, grid=x.numel() / width, block=256)
    return y


@rms_norm.register_fake
def _(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape)
    # end: wrap


def check(found: torch.Tensor, x: torch.Tensor, weight: torch.Tensor) -> None:
    expected = torch.nn.functional.rms_norm(x.float(), weight.shape, weight.float(), EPSILON)
    torch.testing.assert_close(found, expected.to(x.dtype))


compiled = torch.compile(lambda x, weight: -rms_norm(2 * x, weight), fullgraph=True)
for dtype in (torch.float32, torch.float16, torch.bfloat16):
    x, weight = torch.randn(3, 50, 1000, dtype=dtype, device="cuda"), torch.randn(1000, dtype=dtype, device="cuda")
    check(rms_norm(x, weight), x, weight)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = rms_norm(x, weight)
    x.normal_()
    graph.replay()
    check(y, x, weight)

    check(-compiled(x, weight), 2 * x, weight)
print("Eager, captured and compiled, in three dtypes: all agree with PyTorch")
