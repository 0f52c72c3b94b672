"""A release that meets a capture happens later, spoils nothing, and is never lost."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulator
from lifetime_support import ONE, ForeignGraph, Poisoning, eventually, ok, used_bytes
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import (
    Buffer,
    CachingMemoryResource,
    GraphMemoryResource,
    LegacyPinnedMemoryResource,
    Stream,
    VirtualMemoryResource,
    launch,
)
from cuda.core.graph import FreeNode

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["here", "on another thread"])
def drop(request):
    def on_another_thread(objects):
        with ThreadPoolExecutor(1) as executor:
            executor.submit(objects.clear).result()

    return list.clear if request.param == "here" else on_another_thread


def is_allocated(address):
    attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    return ok(driver.cuPointerGetAttributes(1, [attribute], address)) != [0]


@pytest.mark.parametrize("role", ["origin", "fork", "legacy"])
def test_pool_memory_is_freed_after_the_capture(device, pool, capture, drop, role):
    origin, fork = device.create_stream(options={"nonblocking": False}), device.create_stream()
    stream = {"origin": origin, "fork": fork, "legacy": Stream.from_handle(1)}[role]
    garbage = [pool.allocate(4096, stream=stream)]
    with capture(origin) as graph:
        fork.wait(origin)
        drop(garbage)
        origin.wait(fork)
    graph.close()
    assert graph.node_count == 0 and eventually(lambda: used_bytes(pool) == 0)


@pytest.mark.parametrize("make", [LegacyPinnedMemoryResource, lambda: VirtualMemoryResource(0)])
def test_memory_whose_release_waits_is_freed_after_the_capture(device, capture, drop, make):
    garbage = [make().allocate(4096)]
    address, blocking = garbage[0].handle, device.create_stream(options={"nonblocking": False})
    with capture(blocking) as graph:
        drop(garbage)
    graph.close()
    assert eventually(lambda: not is_allocated(address))


def test_a_users_resource_is_called_after_the_capture(stream, cells, capture, drop):
    resource = Poisoning(cells)
    garbage = [resource.allocate(4, stream=stream)]
    with capture(stream) as graph:
        drop(garbage)
        time.sleep(0.03)
        assert not resource.freed
    graph.close()
    assert eventually(lambda: len(resource.freed) == 1)


def test_a_cache_that_is_dropped_gives_its_blocks_back_after_the_capture(stream, pool, capture, drop):
    garbage = [CachingMemoryResource(pool)]
    garbage[0].allocate(4096, stream=stream)
    with capture(stream) as graph:
        drop(garbage)
        gc.collect()
    graph.close()
    assert graph.node_count == 0 and eventually(lambda: used_bytes(pool) == 0)


def test_a_stream_outlasts_another_librarys_capture_of_it(device, cells, drop):
    garbage, total, count = [device.create_stream()], cells.take(), witness("count")
    with ForeignGraph(garbage[0]) as graph:
        launch(garbage[0], ONE, count, total)
        drop(garbage)
    graph.launch(device.default_stream)
    device.sync()
    graph.close()
    assert cells[total] == 1


def test_graph_memory_that_another_thread_drops_adds_no_node(device, stream):
    resource, first = GraphMemoryResource(device), stream.create_graph_builder().begin_building()
    garbage = [resource.allocate(64, stream=first)]
    first.end_building().complete().launch(stream)
    stream.sync()
    second = stream.create_graph_builder().begin_building()
    with ThreadPoolExecutor(1) as executor:
        executor.submit(garbage.clear).result()
    assert not any(isinstance(node, FreeNode) for node in second.end_building().graph_definition.nodes())


@pytest.mark.parametrize("is_worker", [False, True])
def test_rebuilding_graphs_frees_their_buffers(device, pool, is_worker):
    def rebuild():
        device.set_current()
        stream, count, deadline = device.create_stream(), witness("count"), time.monotonic() + 1
        while time.monotonic() < deadline:
            buffer = pool.allocate(4096, stream=stream)
            builder = stream.create_graph_builder().begin_building()
            launch(builder, ONE, count, buffer)
            builder.end_building().complete().launch(stream)
        stream.sync()

    with ThreadPoolExecutor(1) as executor:
        work = executor.submit(rebuild if is_worker else int)
        while not work.done():  # The main thread runs the releases meanwhile.
            time.sleep(0.0002)
        work.result() if is_worker else rebuild()
    assert eventually(lambda: used_bytes(pool) == 0)


def test_a_capture_waits_for_a_release_that_has_begun(stream, cells):
    has_begun, seen = threading.Event(), []

    class Slow(Poisoning):
        def deallocate(self, ptr, size, *, stream):
            has_begun.set()
            time.sleep(0.1)
            seen.append(ok(driver.cuStreamIsCapturing(stream.handle)))

    garbage = [Buffer.from_handle(cells.take(), 4, Slow(cells), stream=stream)]
    with ThreadPoolExecutor(1) as executor:
        release = executor.submit(garbage.clear)
        has_begun.wait()
        builder = stream.create_graph_builder().begin_building()
        release.result()
    builder.end_building()
    assert seen == [driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE]


@pytest.mark.simulated
def test_a_dropped_builder_ends_its_captures_inner_ones_first(device):
    builder = device.create_graph_builder().begin_building()
    fork = builder.split(2)[1]
    cycle = [builder, fork, fork.if_then(fork.create_condition(1)).begin_building()]
    cycle.append(cycle)
    builder._queue.wait(fork)
    del builder, fork, cycle
    gc.collect()
    assert simulator.counters()["open_captures"] == 0
