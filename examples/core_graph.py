"""Captures work once and replays it. The graph keeps its kernel and memory alive."""

import numpy as np

from cuda.core import CUDAError, Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, launch
from cuda.core.graph import Graph
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = "__global__ void add(int* total, const int* step) { total[threadIdx.x] += step[threadIdx.x]; }"


def capture(device: Device, total: np.ndarray, seen: list[int]) -> Graph:
    add, config = compile_kernel(SOURCE, "add"), LaunchConfig(grid=1, block=total.size)
    step = device.allocate(total.nbytes, stream=device.default_stream)
    device.default_stream.sync()
    # start: capture
    builder = device.create_graph_builder().begin_building()
    step.fill(np.int32(2).tobytes(), stream=builder)
    launch(builder, config, add, total, step)
    builder.callback(lambda: seen.append(int(total[-1])))
    graph = builder.end_building().complete()
    # end: capture
    return graph


def replay(times: int = 100) -> None:
    with Device() as device, device.create_stream() as stream:
        total = np.frombuffer(LegacyPinnedMemoryResource().allocate(4 * 32), np.int32)
        total[:] = 0
        seen: list[int] = []
        with capture(device, total, seen) as graph:
            for _ in range(times):
                graph.launch(stream)
        stream.sync()
        assert seen == list(range(2, 2 * times + 1, 2))
        print(f"Each of {times} replays is correct on {device.name}")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU to run a graph on: {str(reason).splitlines()[0]}")
    else:
        replay()
