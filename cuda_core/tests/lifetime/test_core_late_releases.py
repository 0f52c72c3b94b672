"""A release that comes later than the program's own drop must not hang it, or use the wrong stream."""

import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import simulator
from lifetime_support import ONE, POISON, InterfaceArray, Poisoning, eventually, ok, used_bytes
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    Device,
    GraphMemoryResource,
    LegacyPinnedMemoryResource,
    MemoryResource,
    Stream,
    VirtualMemoryResource,
    host_launch,
    launch,
)
from cuda.core.graph import AllocNode, FreeNode
from cuda.core.utils import StridedMemoryView


def idle(seconds=0.05):
    """The main thread can be interrupted meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.002)


def on_worker(function):
    with ThreadPoolExecutor(1, initializer=lambda: Device(0).set_current()) as executor:
        work = executor.submit(function)
        while not work.done():
            idle(0.002)
        return work.result()


def view_of(buffer):
    return StridedMemoryView.from_buffer(buffer, (1,), dtype="i4")


def test_pool_memory_comes_back_with_no_call_and_no_collection(device, stream, pool):
    launch(stream, ONE, witness("count"), view_of(pool.allocate(4, stream=device.default_stream)))
    deadline = time.monotonic() + 5
    while used_bytes(pool) and time.monotonic() < deadline:
        idle(0.002)
    assert used_bytes(pool) == 0


@pytest.mark.parametrize("is_ours", [False, True])
def test_the_programs_own_code_runs_only_in_a_call(device, stream, cells, pool, is_ours):
    """It may take a lock that the main thread holds."""
    address = cells.start
    array = view_of(Poisoning(cells).allocate(4, stream=LEGACY_DEFAULT_STREAM)) if is_ours else None
    launch(stream, ONE, witness("add"), array or InterfaceArray(cells.take(7)), 0)
    del array
    ok(driver.cuStreamSynchronize(stream.handle))
    idle()
    pool.allocate(4, stream=stream)
    assert cells[address] == 7
    stream.sync()
    assert cells[address] == POISON


def test_the_main_thread_is_not_interrupted_to_wait_for_the_device(stream):
    array, go, outcome = numpy.from_dlpack(LegacyPinnedMemoryResource().allocate(4)), threading.Event(), []
    launch(stream, ONE, witness("count"), array)
    host_launch(stream, lambda: outcome.append(go.wait(5)))
    del array
    idle(0.1)
    go.set()
    stream.sync()
    assert outcome == [True]


def test_ctrl_c_in_a_release_is_not_lost(stream, cells):
    class Interrupted(Poisoning):
        def deallocate(self, ptr, size, *, stream):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        Interrupted(cells).allocate(4, stream=stream).close()
        idle()


def test_a_capture_does_not_wait_for_ever_on_a_release_that_waits_for_it(stream, cells):
    lock, has_begun = threading.Lock(), threading.Event()

    class Locked(Poisoning):
        def deallocate(self, ptr, size, *, stream):
            has_begun.set()
            self.freed.append(lock.acquire(timeout=20))

    resource = Locked(cells)
    with ThreadPoolExecutor(1) as executor, lock:
        executor.submit(resource.allocate(4, stream=stream).close)
        has_begun.wait()
        stream.create_graph_builder().begin_building().end_building()
    assert resource.freed == [True]


def test_captures_of_other_streams_put_nothing_off(device, cells):
    resource, is_done = Poisoning(cells), threading.Event()

    def capture_often():
        Device(0).set_current()
        while not is_done.is_set():
            Device().create_graph_builder().begin_building().end_building()

    with ThreadPoolExecutor(1) as executor:
        capturing, stream = executor.submit(capture_often), device.create_stream()
        try:
            for count in range(2000):
                Buffer.from_handle(cells.start, 4, resource, stream=stream).close()
                assert len(resource.freed) == count + 1
                time.sleep(0)
        finally:
            is_done.set()
        capturing.result()


@pytest.mark.simulated
@pytest.mark.parametrize("reason", ["a capture", "an array"])
def test_a_late_release_follows_the_stream_of_the_thread_that_dropped(pool, reason):
    stream, count = PER_THREAD_DEFAULT_STREAM, witness("count")

    def work():
        buffer = pool.allocate(4, stream=stream)
        if reason == "an array":
            launch(stream, ONE, count, InterfaceOf(buffer))
        with simulator.Hold(stream):
            launch(stream, ONE, count, buffer)
            builder = stream.create_graph_builder().begin_building() if reason == "a capture" else None
            del buffer
            time.sleep(0.1)
            if builder is not None:
                builder.end_building()
        stream.sync()

    on_worker(work)
    assert eventually(lambda: used_bytes(pool) == 0)


class InterfaceOf:
    def __init__(self, buffer):
        self.buffer = buffer
        self.__cuda_array_interface__ = {"version": 3, "data": (buffer.handle, False), "shape": (1,), "typestr": "<i4"}


@pytest.mark.simulated
def test_each_device_has_a_default_stream_of_its_own(device, cells):
    buffer, other = VirtualMemoryResource(device, {"peers": [1]}).allocate(4), Device(1)
    buffer.fill(1, stream=LEGACY_DEFAULT_STREAM)
    device.sync()
    with other:
        total = cells.take()
        with simulator.Hold(other.default_stream):
            launch(other.default_stream, ONE, witness("add_from"), total, buffer)
            del buffer
        other.sync()
    assert cells[total] == 0x01010101


def test_a_borrowed_stream_may_go_once_its_work_is_done(device, pool):
    raw = ok(driver.cuStreamCreate(1))
    stream = Stream.from_handle(raw)
    view = StridedMemoryView.from_dlpack(pool.allocate(4, stream=stream), -1)
    launch(Stream.from_handle(raw), ONE, witness("count"), view)
    ok(driver.cuStreamSynchronize(raw))
    del view
    ok(driver.cuStreamDestroy(raw))
    assert eventually(lambda: used_bytes(pool) == 0)


@pytest.mark.parametrize("pause", [0, 0.05])
def test_another_librarys_array_is_not_freed_in_a_capture(stream, cells, capture, pause):
    seen = []

    class FreedInOrder(InterfaceArray):
        def __del__(self):
            seen.append(ok(driver.cuStreamIsCapturing(stream.handle)))

    launch(stream, ONE, witness("count"), FreedInOrder(cells.take()))
    ok(driver.cuStreamSynchronize(stream.handle))
    time.sleep(pause)  # The alarm then finds the work done, and leaves the array for the next call.
    with capture(stream) as graph:
        eventually(lambda: seen, 0.05)
    graph.close()
    stream.sync()
    assert seen == [driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE]


@pytest.mark.simulated
def test_a_forked_child_releases_nothing_of_other_threads(device):
    local, is_ready, is_done = threading.local(), threading.Event(), threading.Event()

    def hold():
        Device(0).set_current()
        local.buffer = Device().allocate(4, stream=Device().create_stream())
        is_ready.set()
        is_done.wait()

    with ThreadPoolExecutor(1) as executor, warnings.catch_warnings(action="ignore"):
        executor.submit(hold)
        is_ready.wait()
        if not (child := os.fork()):
            os._exit(min(1, simulator.counters()["calls_after_fork"]))
        is_done.set()
    assert os.waitpid(child, 0)[1] == 0


class InOrder(MemoryResource):
    is_device_accessible, is_host_accessible, device_id = True, False, 0

    def allocate(self, size, *, stream):
        address = ok(driver.cuMemAllocAsync(size, stream.__cuda_stream__()[1]))
        return Buffer.from_handle(address, size, self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        ok(driver.cuMemFreeAsync(ptr, stream.handle))


@pytest.mark.parametrize("make", [InOrder, lambda: GraphMemoryResource(0)])
@pytest.mark.parametrize("use", ["plain", "in a body", "a part"])
def test_graph_memory_that_is_dropped_in_its_capture_gets_a_free_node(device, stream, make, use):
    builder, count = device.create_graph_builder().begin_building(), witness("count")
    buffer = make().allocate(8, stream=builder)
    if use == "in a body":
        body = builder.if_then(builder.create_condition(1)).begin_building()
        launch(body, ONE, count, buffer)
        body.end_building()
    else:
        launch(builder, ONE, count, buffer if use == "plain" else Buffer.from_handle(buffer.handle + 4, 4))
    del buffer
    graph = builder.end_building().complete()
    assert {AllocNode, FreeNode} <= {type(node) for node in builder.graph_definition.nodes()}
    for _ in range(2):
        graph.launch(stream)
    stream.sync()
