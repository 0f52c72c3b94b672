"""Copies one tile of a matrix into shared memory with the tensor memory accelerator (TMA)."""

import numpy as np

from cuda.core import CUDAError, Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, launch
from cuda.core.utils import StridedMemoryView
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = r"""
struct alignas(64) TensorMap { unsigned long long opaque[16]; };

__global__ void fetch(const __grid_constant__ TensorMap map, int row, int column, float* out) {
    __shared__ alignas(128) float tile[8 * 16];
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(tile), arrived = __cvta_generic_to_shared(&barrier);
    if (threadIdx.x == 0) {
        // Coordinates go from the innermost axis outwards.
        asm volatile(R"({
            .reg .pred done;
            mbarrier.init.shared.b64 [%0], 1;
            fence.proxy.async;
            mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;
            cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3, {%4, %5}], [%0];
            again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;
            @!done bra again;
        })" :: "r"(arrived), "n"(sizeof tile), "r"(to), "l"(&map), "r"(column), "r"(row) : "memory");
    }
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}
"""


def fetch_tile(row: int = 24, column: int = 32) -> None:
    matrix = np.arange(64 * 128, dtype=np.float32).reshape(64, 128)
    with Device() as device, device.create_stream() as stream:
        # start: map
        memory = device.allocate(matrix.nbytes, stream=stream)
        view = StridedMemoryView.from_buffer(memory, matrix.shape, dtype=np.float32)
        view.copy_from(StridedMemoryView.from_any_interface(matrix), stream)
        tile = np.frombuffer(LegacyPinnedMemoryResource().allocate(8 * 16 * 4), np.float32).reshape(8, 16)
        tensor_map, kernel = view.as_tensor_map(box_dim=tile.shape), compile_kernel(SOURCE, "fetch")
        launch(stream, LaunchConfig(grid=1, block=tile.size), kernel, tensor_map, row, column, tile)
        # end: map
        stream.sync()
    assert np.array_equal(tile, matrix[row : row + 8, column : column + 16])
    print(f"The tile that {tensor_map} fetched is correct")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU to copy a tile on: {str(reason).splitlines()[0]}")
    else:
        if Device().compute_capability >= (9, 0):
            fetch_tile()
        else:
            print(f"{Device().name} has no TMA, which came with compute capability 9.0")
