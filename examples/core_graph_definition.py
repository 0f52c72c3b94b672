"""Lays a graph out node by node, runs it, changes one node, and runs it again."""

import numpy as np

from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel
from cuda.core.graph import GraphDefinition

SOURCE = "__global__ void add(int* x, int step) { x[threadIdx.x] += step; }"

with Device() as device, device.create_stream() as stream:
    add, config = compile_kernel(SOURCE, "add"), LaunchConfig(grid=1, block=32)
    data = device.allocate(4 * 32, stream=stream)
    result = LegacyPinnedMemoryResource().allocate(data.size)
    stream.sync()

    # start: define
    definition = GraphDefinition()
    clear = definition.memset(data, 0, data.size)
    step = clear.launch(config, add, data, 1)
    step.memcpy(result, data, data.size)
    graph = definition.instantiate()
    graph.launch(stream)
    # end: define
    stream.sync()
    assert (np.frombuffer(result, np.int32) == 1).all()

    # start: update
    graph[step].update(config=config, kernel=add, args=(data, 7))
    graph.launch(stream)
    # end: update
    stream.sync()
    assert (np.frombuffer(result, np.int32) == 7).all()
    print("The graph gave 1, and 7 after its update")
