"""The caching resource's bookkeeping, checked against the simulated driver's."""

import gc
import os
import pickle
import signal
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulator
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cuda.bindings import driver
from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    CachingMemoryResource,
    CUDAOutOfMemoryError,
    Device,
    DeviceMemoryResource,
    LegacyPinnedMemoryResource,
    Stream,
    VirtualMemoryResource,
)

pytestmark = [pytest.mark.simulated, pytest.mark.ours_only, pytest.mark.filterwarnings("error")]

MIB = 1 << 20
SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
AT_START = types.SimpleNamespace()


def allocated_bytes():
    return simulator.counters()["allocated_bytes"] - AT_START.allocated_bytes


def live_streams():
    return simulator.live()["stream"] - AT_START.streams


def leave_room_for(size):
    simulator.limit_memory(AT_START.allocated_bytes + size)


@pytest.fixture(autouse=True)
def nothing_is_left(device):
    AT_START.allocated_bytes, AT_START.streams = simulator.counters()["allocated_bytes"], simulator.live()["stream"]
    yield
    gc.collect()
    assert (allocated_bytes(), live_streams()) == (0, 0)


def new_cache(**options):
    return CachingMemoryResource(DeviceMemoryResource(0), **options)


def address(cache, size, stream):
    """Of a buffer that is freed at once."""
    return cache.allocate(size, stream=stream).handle


@pytest.mark.parametrize("make_stream", [Device.create_stream, lambda device: LEGACY_DEFAULT_STREAM])
def test_a_freed_block_is_reused_without_the_driver(device, make_stream):
    cache, stream = new_cache(), make_stream(device)
    first = address(cache, 1000, stream)
    calls = simulator.calls()
    buffer = cache.allocate(600, stream=stream)
    assert (buffer.handle, buffer.size, buffer.memory_resource, buffer.owner) == (first, 600, cache, None)
    assert (cache.used_bytes, cache.cached_bytes) == (1024, 0)
    buffer.close()
    assert (cache.used_bytes, cache.cached_bytes) == (0, 1024)
    assert not {"cuMemAllocFromPoolAsync", "cuMemFreeAsync"} & set(simulator.calls() - calls)


@SEEDED
@given(st.integers(0, 29), st.integers(0, 16), st.integers(-1, 1))
def test_a_block_is_large_enough_and_wastes_at_most_an_eighth(device, power, sixteenths, nudge):
    size = max(1, min(2**power * (16 + sixteenths) // 16 + nudge, 2**30))
    cache, stream = new_cache(), device.create_stream()
    buffer = cache.allocate(size, stream=stream)
    block_size = allocated_bytes()
    assert size <= block_size == cache.used_bytes < max(size + 512, size * 1.125)
    first = buffer.handle
    buffer.close()
    assert address(cache, block_size, stream) == first != address(cache, block_size + 1, stream)


@SEEDED
@given(st.lists(st.tuples(st.sampled_from("aaaffmtc"), st.integers(0, 2), st.integers(0, 3000)), max_size=60))
def test_a_block_never_serves_two_buffers_or_two_streams(device, steps):
    cache, streams = new_cache(max_cached_bytes=4096), [device.create_stream() for _ in range(3)]
    live, stream_of = [], {}
    for action, which, number in steps:
        if action == "a":
            live.append(cache.allocate(number + 1, stream=streams[which]))
            assert stream_of.setdefault(live[-1].handle, streams[which]) is streams[which]
        elif action in "fm" and live:
            live.pop(number % len(live)).close(streams[which] if action == "m" else None)
        elif action == "t":
            assert (cache.cached_bytes, 0) == (cache.trim(), cache.cached_bytes)
        elif action == "c":
            streams[which].close()
            streams[which] = device.create_stream()
        assert len({buffer.handle for buffer in live}) == len(live)
        assert cache.used_bytes + cache.cached_bytes == allocated_bytes()
        assert cache.cached_bytes <= 4096


def test_a_block_freed_on_another_stream_goes_to_the_driver_in_that_order(device):
    cache, producer, consumer = new_cache(), device.create_stream(), device.create_stream()
    cache.allocate(8, stream=producer).close(consumer)
    assert (cache.cached_bytes, int(simulator.last("cuMemFreeAsync"))) == (0, int(consumer.handle))


def test_each_device_has_its_own_legacy_stream():
    cache = new_cache()
    first = address(cache, 8, LEGACY_DEFAULT_STREAM)
    with Device(1):
        assert address(cache, 8, LEGACY_DEFAULT_STREAM) != first
    assert address(cache, 8, LEGACY_DEFAULT_STREAM) == first


def test_a_stream_that_others_control_caches_nothing(device):
    cache, owned = new_cache(), device.create_stream()
    foreign = types.SimpleNamespace(__cuda_stream__=owned.__cuda_stream__)
    for stream in (PER_THREAD_DEFAULT_STREAM, Stream.from_handle(int(owned.handle)), foreign):
        cache.allocate(8, stream=stream)
        assert (cache.cached_bytes, allocated_bytes()) == (0, 0)


def test_a_stream_takes_its_blocks_with_it(device):
    caches, stream = [new_cache(), new_cache()], device.create_stream()
    kept = caches[0].allocate(8, stream=stream)
    borrowed = caches[0].allocate(8, stream=Stream.from_handle(int(stream.handle)))
    for cache in caches:
        cache.allocate(8, stream=stream)
    stream.close()
    assert (live_streams(), allocated_bytes()) == (1, 4 * 512)
    kept.close()
    borrowed.close()
    assert [cache.cached_bytes for cache in caches] == [0, 0]
    assert (live_streams(), allocated_bytes()) == (0, 0)


def test_sizes_that_are_no_longer_wanted_make_room(device):
    cache, stream = new_cache(max_cached_bytes=4096), device.create_stream()
    cache.allocate(4096, stream=stream)
    assert address(cache, 8, stream) != address(cache, 8, stream) == address(cache, 8, stream)
    assert address(cache, 5000, stream) != address(cache, 5000, stream)
    assert cache.cached_bytes == 512


@pytest.mark.parametrize("make_asker", [lambda cache: cache, lambda cache: cache.upstream, lambda cache: new_cache()])
def test_the_cache_is_given_back_when_memory_runs_out(device, make_asker):
    cache, stream, other = new_cache(), device.create_stream(), device.create_stream()
    leave_room_for(10_000)
    cache.allocate(8192, stream=other)
    # Rounded up, this would not fit.
    buffer = make_asker(cache).allocate(10_000, stream=stream)
    assert (buffer.size, cache.cached_bytes) == (10_000, 0)
    with pytest.raises(CUDAOutOfMemoryError):
        cache.allocate(1, stream=stream)
    buffer.close()
    assert cache.allocate(1, stream=stream).size == 1


ARRAY = {"shape": (2048, 1024), "format": "uint8", "num_channels": 1}


@pytest.mark.parametrize(
    "allocate",
    [
        lambda device: VirtualMemoryResource(device).allocate(2 * MIB),
        lambda device: device.create_opaque_array(ARRAY),
        lambda device: device.create_mipmapped_array(ARRAY | {"num_levels": 1}),
    ],
)
def test_the_cache_is_given_back_for_memory_of_no_pool(device, allocate):
    cache, stream = new_cache(), device.create_stream()
    leave_room_for(3 * MIB)
    with cache.allocate(2 * MIB, stream=stream), pytest.raises(CUDAOutOfMemoryError):
        allocate(device)
    assert cache.cached_bytes == 2 * MIB
    allocate(device)
    assert cache.cached_bytes == 0


def test_threads_that_run_out_together_all_get_the_cache_back(device):
    streams = [device.create_stream() for _ in range(4)]
    together = threading.Barrier(len(streams))

    def allocate(cache, stream):
        together.wait(timeout=60)
        return cache.allocate(250 * 512, stream=stream)

    leave_room_for(1024 * 512)
    with ThreadPoolExecutor(len(streams)) as threads:
        for _ in range(30):
            with new_cache() as cache:
                held = [cache.allocate(512, stream=streams[0]) for _ in range(1024)]
                del held
                for buffer in list(threads.map(allocate, [cache] * 4, streams)):
                    buffer.close()


def test_a_subclass_is_trimmed_whatever_it_overrides(device):
    class Unusual(CachingMemoryResource):
        __hash__ = None

        def __eq__(self, other):
            return True

        def trim(self):
            super().trim()

    caches, stream = [Unusual(DeviceMemoryResource(0)) for _ in range(2)], device.create_stream()
    leave_room_for(10_000)
    for cache in caches:
        cache.allocate(4096, stream=stream)
    caches[0].upstream.allocate(10_000, stream=stream)
    assert [cache.cached_bytes for cache in caches] == [0, 0]


def test_an_upstream_that_returns_no_buffer_is_named(device):
    class Forgetful(DeviceMemoryResource):
        def allocate(self, size, *, stream):
            super().allocate(size, stream=stream)

    with pytest.raises(TypeError, match="must return a Buffer, not NoneType"):
        CachingMemoryResource(Forgetful(0)).allocate(8, stream=device.create_stream())


def test_a_size_that_would_be_rounded_past_the_limit_leaves_the_cache_alone(device):
    cache, stream = new_cache(max_cached_bytes=5000), device.create_stream()
    cache.allocate(4608, stream=stream)
    for _ in range(2):
        with cache.allocate(4609, stream=stream):
            assert (cache.used_bytes, cache.cached_bytes) == (4609, 4608)


def test_a_child_that_is_forked_during_a_trim_can_trim(device):
    entered, forked = threading.Event(), threading.Event()

    class Slow(DeviceMemoryResource):
        def trim(self):
            entered.set()
            forked.wait(60)

    cache, stream = CachingMemoryResource(Slow(0)), device.create_stream()
    cache.allocate(8, stream=stream)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(cache.trim)
        assert entered.wait(60)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            signal.alarm(60)
            os._exit(cache.trim())
        forked.set()
    assert os.waitpid(child, 0)[1] == 0


def test_someone_elses_graph_keeps_what_is_allocated_in_its_capture(device):
    cache, stream = new_cache(), device.create_stream()
    cache.allocate(8, stream=stream)
    assert driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL) == (0,)
    cache.allocate(8, stream=stream)
    assert (cache.trim(), cache.cached_bytes, cache.used_bytes) == (0, 512, 8)
    status, graph = driver.cuStreamEndCapture(stream.handle)
    assert (status, *driver.cuGraphDestroy(graph)) == (0, 0)
    simulator.drain()
    assert (cache.trim(), cache.used_bytes) == (512, 0)


def test_closing_frees_the_cache_and_leaves_buffers_valid(device):
    stream = device.create_stream()
    with new_cache() as cache:
        buffer = cache.allocate(8, stream=stream)
        cache.allocate(8, stream=stream)
    assert (cache.is_closed, cache.upstream.is_closed, allocated_bytes()) == (True, False, 512)
    with pytest.raises(RuntimeError, match="has been closed"):
        cache.allocate(8, stream=stream)
    buffer.close()
    assert allocated_bytes() == 0


def test_a_cycle_that_holds_everything_is_collected(device):
    cache, stream = new_cache(), device.create_stream()
    cache.allocate(2000, stream=stream)
    buffer = cache.allocate(8, stream=stream)
    gc.collect()  # So that the collector reaches the cache's own lists before the cycle.
    cycle = [cache, stream, buffer]
    cycle.append(cycle)
    del cache, stream, buffer, cycle
    gc.collect()
    assert allocated_bytes() == 0


def test_threads_share_a_cache_and_a_stream(device):
    cache, stream, taken, clashes = new_cache(), device.create_stream(), {}, []

    def work():
        for count in range(3000):
            with cache.allocate(1 + count % 2000, stream=stream) as buffer:
                if taken.setdefault(buffer.handle, buffer) is not buffer:
                    clashes.append(buffer.handle)
                if count % 500 == 0:
                    cache.trim()
                del taken[buffer.handle]

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (clashes, cache.used_bytes, cache.cached_bytes) == ([], 0, allocated_bytes())


def test_bad_arguments_are_named(device):
    cache, stream = new_cache(), device.create_stream()
    assert (cache.allocate(0, stream=stream).size, allocated_bytes()) == (0, 0)
    for error, words, call in [
        (TypeError, "upstream must be a Device", lambda: CachingMemoryResource(LegacyPinnedMemoryResource())),
        (OverflowError, "max_cached_bytes must be >= 0", lambda: new_cache(max_cached_bytes=-1)),
        (OverflowError, "size must be >= 0", lambda: cache.allocate(-1, stream=stream)),
        (TypeError, "stream must be", lambda: cache.allocate(1, stream=None)),
        (TypeError, "cannot be pickled", lambda: pickle.dumps(cache)),
        (RuntimeError, "not IPC-enabled", lambda: cache.allocate(1, stream=stream).ipc_descriptor),
        (CUDAOutOfMemoryError, "", lambda: new_cache(max_cached_bytes=2**64 - 1).allocate(2**64 - 1, stream=stream)),
    ]:
        with pytest.raises(error, match=words or None):
            call()
