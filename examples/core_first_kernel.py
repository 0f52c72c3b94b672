"""The shortest way from CUDA C++ to a result."""

# start: whole
import numpy as np

from cuda.core import compile_module, to_device

module = compile_module("__global__ void scale(float* y, float a) { y[threadIdx.x] *= a; }")
y = to_device(np.arange(8, dtype=np.float32))
module["scale"](y, 0.5, threads=y.size)
print(y.to_numpy())
# end: whole

assert y.to_numpy().tolist() == [index / 2 for index in range(8)]

# start: mistake
try:
    module["scale"](to_device(np.arange(8.0)), 0.5, threads=8)
except TypeError as error:
    print(error)  # argument 0 of scale(float*, float) is float*, but the array is float64
# end: mistake
else:
    raise SystemExit("The mistake went unnoticed")
