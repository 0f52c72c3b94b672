"""This process gives up its GPU, takes it back, and finds its data still there."""

import os

import numpy as np

from cuda.core import CUDAError, Device, LegacyPinnedMemoryResource
from cuda.core.checkpoint import Process
from cuda.pathfinder import DynamicLibNotFoundError


def round_trip(device: Device, count: int = 100_000) -> None:
    with device, device.create_stream() as stream:
        on_host = LegacyPinnedMemoryResource().allocate(4 * count)
        numbers = np.frombuffer(on_host, np.int32)
        numbers[:] = np.arange(count)
        on_device = on_host.copy_to(device.allocate(on_host.size, stream=stream), stream=stream)
        stream.sync()
        numbers[:] = 0

        # start: checkpoint
        process = Process(os.getpid())
        process.lock()
        process.checkpoint()
        print(f"The process is {process.state}, and holds no GPU.")
        process.restore()
        process.unlock()
        # end: checkpoint

        on_device.copy_to(on_host, stream=stream)
        stream.sync()
        assert np.array_equal(numbers, np.arange(count))
        print(f"The process is {process.state}, and {count} numbers survived.")


try:
    first = Device()
except (DynamicLibNotFoundError, CUDAError):
    print("Found no GPU to checkpoint.")
else:
    round_trip(first)
