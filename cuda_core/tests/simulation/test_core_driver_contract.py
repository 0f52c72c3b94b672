"""What lifetimes depend on in the driver. These pass on a GPU too, which is what keeps the simulator honest."""

import contextlib
import ctypes
import time
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulator
from simulator import raw
from simulator.raw import GLOBAL, LEGACY, RELAXED, THREAD_LOCAL, Capture, ok, status_of

from cuda.bindings import driver
from cuda.core import Stream

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def busy(stall):
    return lambda handle: stall(Stream.from_handle(int(handle)))


@pytest.fixture
def made(device):
    """One of everything that a release could be about."""
    made = types.SimpleNamespace(other=raw.new_stream(), plain=ok(driver.cuMemAlloc(64)))
    made.pinned, made.pooled = ok(driver.cuMemAllocHost(64)), ok(driver.cuMemAllocAsync(64, made.other))
    made.event, made.graph, made.pool = raw.record(made.other), raw.new_graph(), ok(driver.cuDeviceGetMemPool(0))
    made.executable = ok(driver.cuGraphInstantiate(made.graph, 0))
    (made.unused_library, _), (made.library, made.kernel) = raw.load(), raw.load()
    ok(raw.launch(made.kernel, made.other))
    device.sync()
    return made


def refusal(is_expected=True):
    return simulator.expect_faults("illegal during a capture") if is_expected else contextlib.nullcontext()


def on_another_thread(device, call):
    with ThreadPoolExecutor(1, initializer=device.set_current) as thread:
        return thread.submit(call).result()


UNSAFE_CALLS = {
    "free": lambda made: driver.cuMemFree(made.plain),
    "free pinned": lambda made: driver.cuMemFreeHost(made.pinned),
    "free on another stream": lambda made: driver.cuMemFreeAsync(made.pooled, made.other),
    "allocate on another stream": lambda made: driver.cuMemAllocAsync(64, made.other),
    "trim": lambda made: driver.cuMemPoolTrimTo(made.pool, 0),
    "query an event": lambda made: driver.cuEventQuery(made.event),
    "wait for an event": lambda made: driver.cuEventSynchronize(made.event),
    "query another stream": lambda made: driver.cuStreamQuery(made.other),
    "wait for another stream": lambda made: driver.cuStreamSynchronize(made.other),
    "unload": lambda made: driver.cuLibraryUnload(made.unused_library),
    "destroy an executable": lambda made: driver.cuGraphExecDestroy(made.executable),
}


@pytest.mark.parametrize("name", UNSAFE_CALLS)
def test_an_unsafe_call_needs_a_relaxed_capture_or_thread(made, name):
    with refusal(), Capture(raw.new_stream(), GLOBAL) as capture:
        assert status_of(UNSAFE_CALLS[name](made)) == "UNSUPPORTED"
    assert capture.status == "INVALIDATED"
    with Capture(raw.new_stream(), GLOBAL) as capture, raw.thread_mode(RELAXED):
        ok(UNSAFE_CALLS[name](made))
    assert capture.status == "SUCCESS"


@pytest.mark.parametrize(
    ("mode", "is_same_thread", "is_refused"),
    [(GLOBAL, False, True), (THREAD_LOCAL, True, True), (THREAD_LOCAL, False, False), (RELAXED, True, False)],
)
def test_the_mode_says_which_threads_are_bound(device, made, mode, is_same_thread, is_refused):
    def query():
        return status_of(driver.cuEventQuery(made.event))

    with refusal(is_refused), Capture(raw.new_stream(), mode) as capture:
        status = query() if is_same_thread else on_another_thread(device, query)
    assert (status, capture.status) == (("UNSUPPORTED", "INVALIDATED") if is_refused else ("SUCCESS", "SUCCESS"))


def test_destroying_streams_events_and_graphs_is_safe_in_any_capture(made):
    with Capture(raw.new_stream(), GLOBAL) as capture:
        ok(driver.cuEventRecord(made.event, made.other))
        ok(driver.cuEventDestroy(made.event))
        ok(driver.cuStreamDestroy(made.other))
        ok(driver.cuGraphDestroy(made.graph))
    assert capture.status == "SUCCESS"


NEVER_ALLOWED = {
    "wait for the context": (lambda made, stream: driver.cuCtxSynchronize(), "UNSUPPORTED"),
    "wait for the stream": (lambda made, stream: driver.cuStreamSynchronize(stream), "UNSUPPORTED"),
    "query the stream": (lambda made, stream: driver.cuStreamQuery(stream), "UNSUPPORTED"),
    "ask for its flags": (lambda made, stream: driver.cuStreamGetFlags(stream), "UNSUPPORTED"),
    "launch a graph": (lambda made, stream: driver.cuGraphLaunch(made.executable, stream), "UNSUPPORTED"),
    "query its event": (lambda made, stream: driver.cuEventQuery(raw.record(stream)), "CAPTURED_EVENT"),
    "wait for outside work": (lambda made, stream: driver.cuStreamWaitEvent(stream, made.event, 0), "ISOLATION"),
    "use the legacy stream": (lambda made, stream: driver.cuEventRecord(made.event, LEGACY), "IMPLICIT"),
}


@pytest.mark.parametrize("name", NEVER_ALLOWED)
def test_what_spoils_even_a_relaxed_capture(made, name):
    stream, (call, expected) = raw.new_stream(is_blocking=True), NEVER_ALLOWED[name]
    with refusal(), Capture(stream) as capture:
        assert status_of(call(made, stream)) == expected
        assert status_of(raw.launch(made.kernel, stream)) == "INVALIDATED"
    assert capture.status == "INVALIDATED"


@pytest.mark.parametrize(("is_blocking", "expected"), [(True, "IMPLICIT"), (False, "SUCCESS")])
def test_asking_about_the_legacy_stream_spoils_nothing(is_blocking, expected):
    with Capture(raw.new_stream(is_blocking), GLOBAL) as capture:
        assert status_of(driver.cuStreamIsCapturing(LEGACY)) == expected
    assert capture.status == "SUCCESS"


def test_a_captured_stream_cannot_free_ordinary_memory(made):
    with refusal(), Capture(made.other) as capture:
        assert status_of(driver.cuMemFreeAsync(made.pooled, made.other)) == "INVALID_VALUE"
    assert capture.status == "SUCCESS"
    ok(driver.cuMemFreeAsync(made.pooled, made.other))


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_fork_must_be_joined(made, is_joined):
    stream, fork = raw.new_stream(), made.other
    with Capture(stream) as capture:
        ok(driver.cuStreamWaitEvent(fork, raw.record(stream), 0))
        assert len({int(ok(driver.cuStreamGetCaptureInfo(each))[1]) for each in (stream, fork)}) == 1
        ok(raw.launch(made.kernel, fork))
        event = raw.record(fork)
        if is_joined:
            ok(driver.cuStreamWaitEvent(stream, event, 0))
    assert capture.status == ("SUCCESS" if is_joined else "UNJOINED")
    assert raw.is_idle(fork) and status_of(driver.cuEventQuery(event)) == "INVALID_VALUE"


def test_ending_a_capture_on_the_wrong_thread_loses_it(device):
    stream = raw.new_stream()
    with refusal(), Capture(stream, GLOBAL) as capture:
        assert on_another_thread(device, lambda: status_of(driver.cuStreamEndCapture(stream))) == "WRONG_THREAD"
    assert capture.status == "ILLEGAL_STATE"


RELEASES = {
    "free": (UNSAFE_CALLS["free"], True),
    "free pinned": (UNSAFE_CALLS["free pinned"], True),
    "unload code that ran": (lambda made: driver.cuLibraryUnload(made.library), True),
    "unload code that was never used": (UNSAFE_CALLS["unload"], False),
    "free a pool's memory with no stream": (lambda made: driver.cuMemFree(made.pooled), False),
    "free in stream order": (UNSAFE_CALLS["free on another stream"], False),
    "destroy a stream": (lambda made: driver.cuStreamDestroy(made.other), False),
    "destroy an executable": (UNSAFE_CALLS["destroy an executable"], False),
}


@pytest.mark.parametrize("name", RELEASES)
def test_which_releases_wait_for_unrelated_work(made, busy, name):
    stream, (release, waits) = raw.new_stream(), RELEASES[name]
    busy(stream)
    ok(release(made))
    assert raw.is_idle(stream) == waits


@pytest.mark.parametrize("is_blocking", [False, True])
@pytest.mark.parametrize("is_legacy_first", [False, True])
def test_the_legacy_stream_is_ordered_with_blocking_streams(made, busy, is_blocking, is_legacy_first):
    stream = raw.new_stream(is_blocking)
    first, second = (LEGACY, stream) if is_legacy_first else (stream, LEGACY)
    busy(first)
    done = raw.record(first)
    ok(driver.cuMemsetD8Async(made.plain, 0, 1, second))
    ok(driver.cuStreamSynchronize(second))
    assert (status_of(driver.cuEventQuery(done)) == "SUCCESS") == is_blocking


def test_a_pool_counts_a_free_at_the_call(made, busy):
    def used():
        return int(ok(driver.cuMemPoolGetAttribute(made.pool, driver.CUmemPool_attribute(7))))

    before = used()
    busy(made.other)
    ok(driver.cuMemFreeAsync(made.pooled, made.other))
    assert before - used() == 64 and not raw.is_idle(made.other)


def test_graph_memory_is_freed_once_for_each_launch(made):
    stream = made.other
    with Capture(stream) as capture:
        address = ok(driver.cuMemAllocAsync(64, stream))
    executable = ok(driver.cuGraphInstantiate(capture.graph, 0))
    free, launch = lambda: driver.cuMemFreeAsync(address, stream), lambda: driver.cuGraphLaunch(executable, stream)
    statuses = [status_of(call()) for call in (free, launch, launch, free, free)]
    assert statuses == ["INVALID_VALUE", "SUCCESS", "INVALID_VALUE", "SUCCESS", "INVALID_VALUE"]


class Destructions:
    def __init__(self):
        self._values = []
        self.callback = raw.Callback(self._values.append)

    def graph_with(self, value):
        graph = raw.new_graph()
        raw.attach(graph, self.callback, value)
        return graph

    def are(self, *values):
        deadline = time.monotonic() + 10
        time.sleep(0.01)
        while len(self._values) < len(values) and time.monotonic() < deadline:
            time.sleep(0.001)
        return self._values == list(values)


@pytest.fixture(scope="module")
def callbacks():
    """A failed test may leave a user object behind, whose destructor must stay valid."""
    return []


@pytest.fixture
def destroyed(callbacks):
    callbacks.append(Destructions())
    return callbacks[-1]


def test_a_launch_keeps_the_user_objects_of_its_destroyed_executable(made, busy, destroyed):
    with Capture(made.other) as capture:
        busy(made.other)
    raw.attach(capture.graph, destroyed.callback, 1)
    executable = ok(driver.cuGraphInstantiate(capture.graph, 0))
    ok(driver.cuGraphDestroy(capture.graph))
    ok(driver.cuGraphLaunch(executable, made.other))
    ok(driver.cuGraphExecDestroy(executable))
    assert destroyed.are() or raw.is_idle(made.other)
    ok(driver.cuStreamSynchronize(made.other))
    assert destroyed.are(1)


def test_an_update_swaps_the_user_objects(destroyed):
    first, second = destroyed.graph_with(1), destroyed.graph_with(2)
    executable = ok(driver.cuGraphInstantiate(first, 0))
    ok(driver.cuGraphDestroy(first))
    assert destroyed.are()
    ok(driver.cuGraphExecUpdate(executable, second))
    ok(driver.cuGraphDestroy(second))
    assert destroyed.are(1)
    ok(driver.cuGraphExecDestroy(executable))
    assert destroyed.are(1, 2)


@pytest.mark.parametrize("way", ["destroy the node", "release from the copy"])
def test_a_child_is_copied_with_its_user_objects(destroyed, way):
    child, parent = raw.new_graph(), raw.new_graph()
    user_object = raw.attach(child, destroyed.callback, 1)
    node = ok(driver.cuGraphAddChildGraphNode(parent, None, 0, child))
    ok(driver.cuGraphDestroy(child))
    assert destroyed.are()
    if way == "destroy the node":
        ok(driver.cuGraphDestroyNode(node))
    else:
        ok(driver.cuGraphReleaseUserObject(ok(driver.cuGraphChildGraphNodeGetGraph(node)), user_object, 1))
    assert destroyed.are(1)


def test_a_copy_is_done_with_a_pageable_source_when_it_returns(made):
    source = ctypes.create_string_buffer(b"early")
    ok(driver.cuMemcpyHtoDAsync(made.plain, ctypes.addressof(source), 5, made.other))
    source.value = b"later"
    ok(driver.cuMemcpyDtoHAsync(ctypes.addressof(source), made.plain, 5, made.other))
    assert source.value == b"early"
