"""Compiles once, and sends the module to the workers of a Dask cluster, which compile nothing."""

import numpy as np
from distributed import Client, LocalCluster

from cuda.core import Module, compile_module, to_device, zeros

SOURCE = """
template <class T> __global__ void sum_squares(const T* x, int n, double* total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, double(x[i]) * x[i]);
}
"""


# start: workers
def sum_squares(module: Module, chunk: np.ndarray) -> float:
    total = zeros(())
    module["sum_squares", chunk.dtype](to_device(chunk), chunk.size, total, threads=chunk.size)
    return float(total.to_numpy())


if __name__ == "__main__":
    module = compile_module(SOURCE, instances=[("sum_squares", np.float32)])
    chunks = np.split(np.arange(8000, dtype=np.float32), 8)
    with LocalCluster(n_workers=2, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        total = sum(client.gather([client.submit(sum_squares, module, chunk) for chunk in chunks]))
        # end: workers
        assert total == sum(number**2 for number in range(8000))
        print(f"{total:.0f}, summed on {len(client.nthreads())} workers")
