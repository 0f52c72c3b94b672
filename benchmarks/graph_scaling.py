"""What a node costs in a chain of 100,000 kernels, against one of 10,000. It needs a GPU, and fails above 1.5 times."""

import gc
import statistics
import sys
import time
from collections.abc import Callable

from cuda.core import Buffer, Device, Kernel, LaunchConfig, Program, ProgramOptions, launch
from cuda.core.graph import GraphDefinition, GraphNode

SOURCE = 'extern "C" __global__ void add(int* total) { ++*total; }'
CONFIG = LaunchConfig(grid=1, block=1)
SIZES = (10_000, 100_000)
REPEATS = 3
LIMIT = 1.5


def define(count: int, kernel: Kernel, buffer: Buffer) -> object:
    last: GraphDefinition | GraphNode = GraphDefinition()
    for _ in range(count):
        last = last.launch(CONFIG, kernel, buffer)
    return last


def capture(count: int, kernel: Kernel, buffer: Buffer) -> object:
    builder = Device().create_graph_builder().begin_building()
    for _ in range(count):
        launch(builder, CONFIG, kernel, buffer)
    return builder.end_building()


def microseconds_per_node(make: Callable[..., object], count: int, kernel: Kernel, buffer: Buffer) -> float:
    gc.collect()
    start = time.perf_counter()
    graph = make(count, kernel, buffer)
    seconds = time.perf_counter() - start
    del graph
    # The driver hands the graph's owners back a little later, which must not count against the next graph.
    time.sleep(0.1)
    return 1e6 * seconds / count


def main() -> int:
    device = Device()
    device.set_current()
    kernel = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin").get_kernel("add")
    buffer = device.allocate(4, stream=device.default_stream)
    print(f"{device.name}, median of {REPEATS}")
    ratios = []
    for make in (define, capture):
        runs = [[microseconds_per_node(make, count, kernel, buffer) for count in SIZES] for _ in range(REPEATS)]
        small, large = map(statistics.median, zip(*runs, strict=True))
        ratios.append(large / small)
        print(f"{make.__name__}: {small:.1f} us a node of {SIZES[0]:,}, {large:.1f} of {SIZES[1]:,}: {ratios[-1]:.2f}x")
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
