"""Helpers that the tests of graphs share."""

import gc
import time

from cuda.core import LaunchConfig

ONE = LaunchConfig(grid=1, block=1)


def run(graph, stream, times=1):
    for _ in range(times):
        graph.launch(stream)
    stream.sync()


def is_released(reference, patience=5.0):
    """The driver releases a graph's owners on a thread of its own, some time after the last use."""
    deadline = time.monotonic() + patience
    while reference() is not None and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.01)
    return reference() is None


def is_kept(reference):
    return not is_released(reference, patience=0.1)
