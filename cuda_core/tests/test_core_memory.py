"""Memory resources, copies and fills."""

import contextlib
import gc
import struct
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

from cuda.bindings import driver
from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    Buffer,
    CUDAOutOfMemoryError,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    Host,
    LegacyPinnedMemoryResource,
    ManagedBuffer,
    ManagedMemoryResource,
    MemoryResource,
    PinnedMemoryResource,
    PinnedMemoryResourceOptions,
    utils,
)
from cuda.core._utils.cuda_utils import handle_return

pytestmark = pytest.mark.usefixtures("device")

IS_CUDA_13 = driver.CUDA_VERSION >= 13000
needs_cuda_13 = pytest.mark.skipif(not IS_CUDA_13, reason="the bindings are for CUDA 12")
ON_DEVICE, PINNED, MANAGED = (False, False, 2), (True, False, 3), (True, True, 13)


@pytest.fixture
def pool(device):
    return DeviceMemoryResource(device, DeviceMemoryResourceOptions())


@pytest.fixture
def managed(device):
    """Makes managed buffers in a way that both majors have."""
    addresses = []

    def make(size=1 << 16):
        addresses.append(handle_return(driver.cuMemAllocManaged(size, 1)))
        return ManagedBuffer.from_handle(addresses[-1], size)

    yield make
    device.sync()
    for address in addresses:
        handle_return(driver.cuMemFree(address))


@contextlib.contextmanager
def capturing(stream):
    handle_return(driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    try:
        yield
    finally:
        handle_return(driver.cuGraphDestroy(handle_return(driver.cuStreamEndCapture(stream.handle))))


def synchronous_resource(device):
    from cuda.core._objects.memory.synchronous import SynchronousDeviceMemoryResource

    return SynchronousDeviceMemoryResource(device)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda device: device.memory_resource, ON_DEVICE),
        (lambda device: DeviceMemoryResource(0, {"max_size": 1 << 26}), ON_DEVICE),
        pytest.param(synchronous_resource, ON_DEVICE, marks=pytest.mark.ours_only),
        (lambda device: LegacyPinnedMemoryResource(), PINNED),
        (lambda device: PinnedMemoryResource(), PINNED),
        (lambda device: PinnedMemoryResource(PinnedMemoryResourceOptions(max_size=1 << 26)), PINNED),
        (lambda device: PinnedMemoryResource({"numa_id": 0, "max_size": 1 << 26}), PINNED),
        pytest.param(lambda device: ManagedMemoryResource(), MANAGED, marks=needs_cuda_13),
        pytest.param(lambda device: ManagedMemoryResource({"preferred_location": 0}), MANAGED, marks=needs_cuda_13),
    ],
)
def test_every_resource_allocates_fills_and_copies(device, stream, download, make, expected):
    resource = make(device)
    with resource.allocate(64, stream=stream) as buffer:
        assert (buffer.size, buffer.memory_resource, buffer.is_device_accessible) == (64, resource, True)
        buffer.fill(7, stream=stream)
        assert download(buffer.copy_to(stream=stream)) == b"\7" * 64
        for each in (buffer, Buffer.from_handle(buffer.handle, 64)):
            assert (each.is_host_accessible, each.is_managed, each.__dlpack_device__()[0]) == expected
        assert isinstance(buffer, ManagedBuffer) == (expected is MANAGED)
    assert resource.allocate(0, stream=stream).size == 0


@pytest.mark.parametrize("pattern", [b"a", b"ab", numpy.float32(1.5), struct.pack("i", -2)])
def test_fill_repeats_a_pattern(device, stream, download, pattern):
    buffer = device.allocate(16, stream=stream)
    buffer.fill(pattern, stream=stream)
    assert download(buffer) == (bytes(memoryview(pattern)) * 16)[:16]


@pytest.mark.parametrize(
    ("value", "error"),
    [(256, OverflowError), (-1, OverflowError), (1.5, TypeError), (b"abc", ValueError), (b"abcd", ValueError)],
)
def test_a_bad_fill_is_refused(device, stream, value, error):
    with pytest.raises(error):
        device.allocate(6, stream=stream).fill(value, stream=stream)


def test_a_bad_copy_or_allocation_is_refused(device, stream):
    small, large = device.allocate(4, stream=stream), device.allocate(8, stream=stream)
    for copy in (small.copy_from, small.copy_to):
        with pytest.raises(ValueError, match="sizes mismatch"):
            copy(large, stream=stream)
    with pytest.raises(ValueError):
        Buffer.from_handle(small.handle, 4).copy_to(stream=stream)
    with pytest.raises(TypeError, match="stream"):
        device.allocate(4, stream=None)
    with pytest.raises(OverflowError):
        device.allocate(-1, stream=stream)
    with pytest.raises(CUDAOutOfMemoryError, match="CUDA_ERROR_OUT_OF_MEMORY"):
        device.allocate(1 << 50, stream=stream)
    large.close()
    with pytest.raises(RuntimeError, match="closed"):
        large.fill(0, stream=stream)


def test_pool_attributes_and_trim(pool, stream):
    pool.attributes.release_threshold = 1 << 30
    pool.attributes.reuse_allow_opportunistic = False
    with pool.allocate(1 << 20, stream=stream):
        assert pool.attributes.used_mem_current == 1 << 20
    stream.sync()
    assert (pool.attributes.used_mem_current, pool.attributes.used_mem_high) == (0, 1 << 20)
    assert pool.attributes.reuse_allow_opportunistic is False and pool.attributes.reserved_mem_current > 0
    pool.trim()
    pool.attributes.used_mem_high = 0
    assert (pool.attributes.reserved_mem_current, pool.attributes.used_mem_high) == (0, 0)
    with pytest.raises(AttributeError):
        pool.attributes.used_mem_current = 0


def test_the_default_pool_is_borrowed_and_keeps_its_memory(device):
    resource = DeviceMemoryResource(device)
    assert resource.handle == handle_return(driver.cuDeviceGetMemPool(0))
    assert (resource.is_handle_owned, resource.is_ipc_enabled, resource.device_id) == (False, False, 0)
    assert resource.attributes.release_threshold > 0
    resource.close()
    assert resource.is_closed
    assert DeviceMemoryResource(device).allocate(8, stream=device.default_stream).size == 8


def test_a_buffer_outlives_its_pool_and_its_stream(device, pool, download):
    with warnings.catch_warnings(action="error"):
        stream = device.create_stream()
        buffer = pool.allocate(8, stream=stream)
        buffer.fill(1, stream=stream)
        stream.sync()
        pool.close()
        stream.close()
        assert download(buffer) == b"\1" * 8
        buffer.close()
    with pytest.raises(RuntimeError, match="closed"):
        pool.allocate(8, stream=device.default_stream)


@pytest.mark.parametrize("on_default_stream", [False, True])
def test_release_on_a_thread_with_no_context(device, stream, pool, on_default_stream):
    buffers = [pool.allocate(8, stream=device.default_stream if on_default_stream else stream)]
    with ThreadPoolExecutor(1) as thread:
        thread.submit(buffers.clear).result()
        assert int(handle_return(thread.submit(driver.cuCtxGetCurrent).result())) == 0
    device.sync()
    assert pool.attributes.used_mem_current == 0


def test_freeing_pinned_memory_waits_for_its_users(device, stream, stall, download):
    source, target = LegacyPinnedMemoryResource().allocate(1 << 22), device.allocate(1 << 22, stream=stream)
    source.fill(9, stream=stream)
    stall(stream)
    target.copy_from(source, stream=stream)
    source.close()
    assert set(download(target)) == {9}


def test_a_users_resource_is_told_the_deallocation_stream(device, stream):
    streams = []

    class Resource(MemoryResource):
        is_device_accessible = True

        def deallocate(self, ptr, size, *, stream):
            streams.append(int(stream.handle))

    other = device.create_stream()
    Buffer.from_handle(64, 1, Resource()).close()
    Buffer.from_handle(64, 1, Resource(), stream=stream).close()
    Buffer.from_handle(64, 1, Resource(), stream=stream).close(other)
    buffer = Buffer.from_handle(64, 1, Resource())
    buffer.set_deallocation_stream(other)
    del buffer
    assert streams == [int(each.handle) for each in (device.default_stream, stream, other, other)]


def test_a_capture_refuses_what_it_cannot_hold(device, stream):
    buffers = [device.allocate(8, stream=stream) for _ in range(2)]
    with capturing(stream):
        with pytest.raises(RuntimeError, match="captur"):
            device.allocate(8, stream=stream)
        with pytest.raises(TypeError, match="captur"):
            utils.copy_batch(stream, buffers[:1], buffers[1:])


@pytest.mark.ours_only
def test_collecting_garbage_does_not_break_a_capture(device, stream):
    other = device.create_stream()
    garbage = [LegacyPinnedMemoryResource().allocate(8), DeviceMemoryResource(0, {}).allocate(8, stream=other)]
    with capturing(stream):
        garbage.clear()
        gc.collect()
        status = handle_return(driver.cuStreamIsCapturing(stream.handle))
    assert status == driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_ACTIVE


def test_batched_copies(device, stream, download):
    sources = [device.allocate(size, stream=stream) for size in (4, 8)]
    for value, options in enumerate((None, utils.CopyOptions(), [utils.CopyOptions(dst_location_hint=device)] * 2)):
        targets = [device.allocate(source.size, stream=stream) for source in sources]
        for source in sources:
            source.fill(source.size + value, stream=stream)
        utils.copy_batch(stream, sources, targets, options=options)
        assert [download(target) for target in targets] == [bytes([size + value]) * size for size in (4, 8)]
    hints = utils.CopyOptions(overlap_mode="prefer_overlap_with_compute")
    assert download(sources[0].copy_to(stream=stream, options=hints)) == b"\6" * 4
    for arguments, error in (
        ((stream, sources, targets[:1]), ValueError),
        ((stream, sources, targets[::-1]), ValueError),
        ((stream, sources[0], targets[0]), TypeError),
        ((LEGACY_DEFAULT_STREAM, sources, targets), TypeError),
    ):
        with pytest.raises(error):
            utils.copy_batch(*arguments)


def test_managed_advice(device, managed):
    buffer = managed()
    assert (buffer.read_mostly, buffer.preferred_location, set(buffer.accessed_by)) == (False, None, set())
    buffer.read_mostly = True
    assert buffer.read_mostly is True
    for location in (device, Host(), None):
        buffer.preferred_location = location
        assert buffer.preferred_location == location
    buffer.accessed_by = [device, Host()]
    assert set(buffer.accessed_by) == {device, Host()}
    buffer.accessed_by.discard(Host())
    assert list(buffer.accessed_by) == [device]
    with pytest.raises((TypeError, ValueError)):
        buffer.accessed_by.add(Host(0))


def test_prefetch(device, stream, managed):
    buffers = [managed(), managed()]
    assert buffers[0].last_prefetch_location is None
    buffers[0].prefetch(device, stream=stream)
    stream.sync()
    assert buffers[0].last_prefetch_location == device
    utils.prefetch_batch(stream, buffers, [Host(), device])
    stream.sync()
    assert [buffer.last_prefetch_location for buffer in buffers] == [Host(), device]
    with pytest.raises(ValueError, match="managed"):
        utils.prefetch_batch(stream, [buffers[0], device.allocate(8, stream=stream)], device)
    with pytest.raises(ValueError, match="length"):
        utils.prefetch_batch(stream, buffers, [device])


@needs_cuda_13
def test_discard(device, stream, managed, download):
    buffers = [managed(1 << 21), managed(1 << 21)]
    buffers[0].discard(stream=stream)
    utils.discard_batch(stream, buffers)
    utils.discard_prefetch_batch(stream, buffers, device)
    buffers[0].discard_prefetch(Host(), stream=stream)
    stream.sync()
    assert [buffer.last_prefetch_location for buffer in buffers] == [Host(), device]
    buffers[1].fill(3, stream=stream)
    assert set(download(buffers[1])) == {3}


@needs_cuda_13
def test_a_managed_resources_preferred_location(device):
    assert ManagedMemoryResource().preferred_location is None
    assert ManagedMemoryResource({"preferred_location": -1}).preferred_location == ("host", None)
    resource = ManagedMemoryResource({"preferred_location": 0, "preferred_location_type": "device"})
    assert (resource.preferred_location, resource.device_id) == (("device", 0), 0)
    for number, kind in ((-2, None), (0, "host"), (None, "device"), (0, "moon")):
        with pytest.raises(ValueError, match=r"preferred_location|moon"):
            ManagedMemoryResource({"preferred_location": number, "preferred_location_type": kind})


@pytest.mark.skipif(IS_CUDA_13, reason="the bindings are for CUDA 13")
def test_cuda_12_names_the_version_that_a_feature_needs(stream, managed):
    early = utils.CopyOptions(src_access_order="during_api_call")
    for feature in (
        ManagedMemoryResource,
        lambda: managed().discard(stream=stream),
        lambda: managed().copy_from(managed(), stream=stream, options=early),
    ):
        with pytest.raises(RuntimeError, match="CUDA 13"):
            feature()
