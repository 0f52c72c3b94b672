"""Another process's memory stays mapped while queued work can use it."""

import multiprocessing
import sys

import numpy
import pytest
from lifetime_support import ONE
from simulator.witnesses import witness

from cuda.core import Buffer, Device, DeviceMemoryResource, PinnedMemoryResource, launch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="pools are shared only on Linux")

OPTIONS = {"max_size": 1 << 25, "ipc_enabled": True}


def start():
    Device().set_current()
    return Device().create_stream(), witness("stall"), witness("add")


def close_while_another_stream_writes(pools, descriptor):
    stream, stall, add = start()
    buffer = Buffer.from_ipc_descriptor(pools.pop(), descriptor, stream=Device().default_stream)
    launch(stream, ONE, stall)
    launch(stream, ONE, add, buffer, 42)
    buffer.close()
    Device().default_stream.sync()
    stream.sync()


def drop_and_open_again(pools, descriptor):
    stream, stall, add = start()
    launch(stream, ONE, stall)
    for _ in range(2):
        buffer = Buffer.from_ipc_descriptor(pools[0], descriptor, stream=stream)
        launch(stream, ONE, add, buffer.handle, 21)
        done = stream.record()
        del buffer
        assert not done.is_done, "dropping the buffer waited"
    stream.sync()


def open_twice(pools, descriptor):
    stream, _, add = start()
    first, second = (Buffer.from_ipc_descriptor(pools[0], descriptor, stream=stream) for _ in range(2))
    assert first.handle == second.handle
    first.close()
    launch(stream, ONE, add, second, 42)
    stream.sync()


@pytest.mark.parametrize("make", [lambda: DeviceMemoryResource(0, OPTIONS), lambda: PinnedMemoryResource(OPTIONS)])
@pytest.mark.parametrize("use", [close_while_another_stream_writes, drop_and_open_again, open_twice])
def test_the_importers_writes_arrive(stream, download, make, use):
    pool = make()
    buffer = pool.allocate(4, stream=stream)
    buffer.fill(0, stream=stream)
    stream.sync()
    child = multiprocessing.get_context("spawn").Process(target=use, args=([pool], buffer.ipc_descriptor))
    child.start()
    child.join(100)
    assert child.exitcode == 0 and numpy.frombuffer(download(buffer), "i4")[0] == 42
