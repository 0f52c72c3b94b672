"""Finds where the GPU's time goes. It needs `cuda-bindings[cupti]` and `nvtx`."""

# start: whole
import numpy as np
import nvtx

from cuda.core import compile_module, profile, to_device

module = compile_module("""
__global__ void scale(float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] *= a;
}""")

with profile() as trace:
    y = to_device(np.ones(1 << 21, np.float32))
    for _ in range(10):
        with nvtx.annotate("step"):
            module["scale"](y, 0.5, y.size, threads=y.size)
    y.to_numpy()

print(trace)
trace.save("trace.json")
# end: whole

# Under another tool, such as compute-sanitizer, nothing is recorded.
assert sum(event.kind == "kernel" for event in trace.events) == 10 or "Nothing was recorded" in trace.notes[0]
