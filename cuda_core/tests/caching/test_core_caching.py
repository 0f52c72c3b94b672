"""The caching resource keeps to the order of streams and graphs."""

import gc
import time

import numpy
import pytest
from simulator.witnesses import witness

import cuda.core
from cuda.core import DeviceMemoryResource, LaunchConfig, launch

pytestmark = pytest.mark.ours_only

ONE = LaunchConfig(grid=1, block=1)
MIB = 1 << 20


@pytest.fixture
def cache(device):
    with cuda.core.CachingMemoryResource(DeviceMemoryResource(device)) as cache:
        yield cache


@pytest.mark.parametrize("is_handed_over", [False, True])
def test_work_still_queued_on_a_freed_block_touches_no_later_buffer(
    cache, device, stream, stall, download, is_handed_over
):
    busy = device.create_stream()
    early = cache.allocate(MIB, stream=stream if is_handed_over else busy)
    busy.wait(stream)
    stall(busy)
    early.fill(1, stream=busy)
    early.close(busy)
    late = cache.allocate(MIB, stream=stream)
    late.fill(2, stream=stream)
    device.sync()
    assert download(late) == b"\2" * MIB


def test_a_block_is_reused_in_its_streams_order(cache, stream, stall, download):
    with cache.allocate(MIB, stream=stream) as early:
        address = early.handle
        stall(stream)
        early.fill(1, stream=stream)
    late = cache.allocate(MIB, stream=stream)
    late.fill(2, stream=stream)
    assert (late.handle, download(late)) == (address, b"\2" * MIB)


@pytest.mark.parametrize("mode", ["global", "relaxed"])
def test_a_graph_keeps_what_was_allocated_or_freed_during_its_capture(cache, stream, pinned, download, mode):
    total = pinned(1, "i4")
    before = cache.allocate(4, stream=stream)
    cache.allocate(4, stream=stream)
    builder = stream.create_graph_builder().begin_building(mode)
    during = cache.allocate(4, stream=builder)
    for value, buffer in enumerate((before, during), 1):
        buffer.fill(numpy.int32(value), stream=builder)
        launch(builder, ONE, witness("add_from"), total, buffer)
    before.close()
    during.close()
    assert cache.trim() == 0
    graph = builder.end_building().complete()
    later = [cache.allocate(4, stream=stream) for _ in range(4)]
    for buffer in later:
        buffer.fill(9, stream=stream)
    for _ in range(3):
        graph.launch(stream)
    assert ([download(buffer) for buffer in later], total[0]) == ([b"\t" * 4] * 4, 9)

    del graph, builder, later, buffer
    # The driver releases a graph's owners on a thread of its own.
    deadline = time.monotonic() + 10
    while cache.used_bytes and time.monotonic() < deadline:
        gc.collect()
        stream.sync()
    assert cache.used_bytes == 0


def test_a_full_pool_gets_the_cache_back(device, stream, stall):
    pool = DeviceMemoryResource(device, {"max_size": 256 * MIB})
    cache, other = cuda.core.CachingMemoryResource(pool), device.create_stream()
    held = [cache.allocate(32 * MIB, stream=other) for _ in range(7)]
    stall(other)
    del held
    assert cache.cached_bytes == pool.attributes.used_mem_current == 224 * MIB
    buffer = cache.allocate(128 * MIB, stream=stream)
    assert (cache.cached_bytes, cache.used_bytes) == (0, 128 * MIB)
    buffer.close()
    assert (cache.trim(), pool.attributes.reserved_mem_current) == (128 * MIB, 0)


def test_a_device_allocates_from_it_once_it_is_chosen(cache, device, stream):
    previous, device.memory_resource = device.memory_resource, cache
    try:
        buffer = device.allocate(8, stream=stream)
    finally:
        device.memory_resource = previous
    assert (buffer.memory_resource, buffer.device_id, buffer.__dlpack_device__()) == (cache, 0, (2, 0))
