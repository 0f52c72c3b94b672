"""Two green contexts, whose kernels run on separate multiprocessors."""

import numpy as np

from cuda.core import (
    ContextOptions,
    CUDAError,
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    SMResourceOptions,
    compile_kernel,
    launch,
)
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = """
__global__ void locate(int* multiprocessor) { asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor[blockIdx.x])); }
"""
BLOCKS = 4096


def partition() -> None:
    with Device() as device:
        # start: split
        kernel, whole = compile_kernel(SOURCE, "locate"), device.resources.sm
        groups, _ = whole.split(SMResourceOptions(count=[whole.min_partition_size] * 2))
        used = []
        for group in groups:
            with device.create_context(ContextOptions([group])) as context, context.create_stream() as stream:
                where = np.from_dlpack(LegacyPinnedMemoryResource().allocate(4 * BLOCKS)).view(np.int32)
                launch(stream, LaunchConfig(grid=BLOCKS, block=1), kernel, where)
                stream.sync()
                # end: split
                used.append(set(where.tolist()))
                assert len(used[-1]) <= group.sm_count
        assert not used[0] & used[1]
        print(f"The contexts ran on separate multiprocessors: {sorted(used[0])} and {sorted(used[1])}")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU: {str(reason).splitlines()[0]}")
    else:
        partition()
