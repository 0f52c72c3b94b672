"""Virtual memory."""

import ctypes
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from sharing_support import MIB, is_known, read, write

from cuda.bindings import driver
from cuda.core import (
    Buffer,
    CUDAError,
    LaunchConfig,
    StreamOptions,
    VirtualMemoryBuffer,
    VirtualMemoryResource,
    VirtualMemoryResourceOptions,
    launch,
)
from cuda.core._utils.cuda_utils import handle_return

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.filterwarnings("error::cuda.core.CUDAWarning")]


@pytest.fixture
def resource(device):
    return VirtualMemoryResource(device)


def access_of(address):
    location = driver.CUmemLocation()
    location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    return int(handle_return(driver.cuMemGetAccess(location, address)))


def test_a_buffer_is_rounded_up_and_unmapped_when_closed(resource, device):
    buffer = resource.allocate(1)
    address = int(buffer.handle)
    assert isinstance(buffer, VirtualMemoryBuffer) and buffer.size == 2 * MIB
    assert (buffer.device_id, buffer.is_host_accessible, buffer.is_mapped, resource.device) == (0, False, False, device)
    write(buffer, 5)
    assert set(read(buffer)) == {5} and is_known(address)
    buffer.close()
    assert not is_known(address)


@pytest.mark.ours_only
def test_growing_in_place(resource):
    small = resource.allocate(2 * MIB)
    write(small, 1)
    large = resource.modify_allocation(small, 5 * MIB)
    assert (int(large.handle), large.size, small.size) == (int(small.handle), 6 * MIB, 2 * MIB)
    small.close()
    assert read(large)[: 2 * MIB] == b"\1" * (2 * MIB)


@pytest.mark.gpu
@pytest.mark.ours_only
def test_a_kernel_reaches_all_of_a_grown_buffer(resource, stream, build):
    with resource.allocate(2 * MIB) as small:
        write(small, 1)
        large = resource.modify_allocation(small, 5 * MIB)
    kernel = build("(char* bytes) { int i = blockIdx.x * 1024 + threadIdx.x; bytes[i] = i >> 21 ? 3 : bytes[i] + 1; }")
    launch(stream, LaunchConfig(grid=6 * 1024, block=1024), kernel, large)
    stream.sync()
    assert read(large) == b"\2" * (2 * MIB) + b"\3" * (4 * MIB)


@pytest.mark.ours_only
def test_growing_with_no_room_maps_the_same_memory_elsewhere(resource):
    small = resource.allocate(2 * MIB)
    in_place, moved = resource.modify_allocation(small, 4 * MIB), resource.modify_allocation(small, 4 * MIB)
    assert int(in_place.handle) == int(small.handle) != int(moved.handle)
    write(in_place, 1)
    write(moved, 2)
    assert set(read(small)) == {2}
    small.close()
    moved.close()
    assert read(in_place) == b"\2" * (2 * MIB) + b"\1" * (2 * MIB)


def test_growing_far_or_from_a_hinted_address(device, resource):
    hinted = VirtualMemoryResource(device, VirtualMemoryResourceOptions(addr_hint=1 << 44))
    for each, size in ((resource, 1026 * MIB), (hinted, 4 * MIB)):
        small = each.allocate(1)
        large = each.modify_allocation(small, size)
        write(large, 7)
        assert large.size == size and set(read(small)) == {7}


def test_a_size_that_is_covered_gives_an_alias_and_an_empty_buffer_grows(resource):
    empty = resource.allocate(0)
    buffer = resource.modify_allocation(empty, 1)
    alias = resource.modify_allocation(buffer, 1)
    assert (empty.size, alias.size, alias is buffer, int(alias.handle)) == (0, 2 * MIB, False, int(buffer.handle))
    alias.close()
    write(buffer, 4)
    assert set(read(buffer)) == {4}


def test_access_belongs_to_each_chunk_even_after_a_move(resource):
    small = resource.allocate(1)
    options = VirtualMemoryResourceOptions(self_access="r")
    for grown in [resource.modify_allocation(small, 4 * MIB, options) for _ in range(2)]:
        assert [access_of(int(grown.handle) + offset) for offset in (0, 2 * MIB)] == [3, 1]
    assert resource.config.self_access == "rw"


def test_alignment_and_pickled_options(device):
    options = VirtualMemoryResourceOptions(addr_align=256 * MIB, granularity="minimum", handle_type=None)
    resource = pickle.loads(pickle.dumps(VirtualMemoryResource(device, options)))
    assert resource.config == options and not resource.is_ipc_enabled
    assert [int(each.handle) % (256 * MIB) for each in [resource.allocate(1) for _ in range(3)]] == [0] * 3


@pytest.mark.parametrize("place", [{"location_type": "host"}, {"location_type": "host_numa", "numa_id": 0}])
def test_host_memory_grows(device, place):
    resource = VirtualMemoryResource(device, VirtualMemoryResourceOptions(handle_type=None, **place))
    assert (resource.device, resource.device_id, resource.is_device_accessible) == (None, -1, False)
    small = resource.allocate(1)
    ctypes.memset(int(small.handle), 7, small.size)
    large = resource.modify_allocation(small, 2 * small.size)
    ctypes.memset(int(large.handle) + small.size, 8, small.size)
    assert ctypes.string_at(int(large.handle) + small.size - 1, 2) == b"\7\x08"


@pytest.mark.parametrize("is_collected", [False, True])
def test_a_release_waits_for_the_stream(resource, stream, stall, is_collected):
    cycle = [resource.modify_allocation(resource.allocate(1, stream=stream), 4 * MIB)]
    cycle.append(cycle)
    address = int(cycle[0].handle)
    gc.collect()
    stall(stream)
    cycle[0].fill(1, stream=stream)
    done = stream.record()
    if is_collected:
        del cycle
        gc.collect()
    else:
        cycle[0].close()
    assert done.is_done and not is_known(address)


@pytest.mark.ours_only
@pytest.mark.parametrize("is_own_stream", [True, False])
def test_a_release_that_would_break_a_capture_is_put_off(device, resource, is_own_stream):
    stream = device.create_stream(options=StreamOptions(nonblocking=False))
    buffer = resource.allocate(1, stream=stream if is_own_stream else None)
    address = buffer.handle
    handle_return(driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    buffer.close()
    was_kept = is_known(address)  # Once the capture has ended, it may go at any moment.
    handle_return(driver.cuGraphDestroy(handle_return(driver.cuStreamEndCapture(stream.handle))))
    assert was_kept
    resource.allocate(0)
    assert not is_known(address)


@pytest.mark.ours_only
def test_a_graph_keeps_the_memory_that_it_captured_mapped(device, resource, stream, download):
    source, result = resource.modify_allocation(resource.allocate(1), 4 * MIB), resource.allocate(4 * MIB)
    builder = device.create_graph_builder().begin_building()
    source.fill(9, stream=builder)
    result.copy_from(source, stream=builder)
    source.close()
    graph = builder.end_building().complete()
    builder.close()
    graph.launch(stream)
    assert set(download(result)) == {9}


def test_threads_with_no_context_grow_one_buffer(resource):
    small = resource.allocate(1)
    write(small, 6)
    with ThreadPoolExecutor(4) as threads:
        grown = list(threads.map(lambda count: resource.modify_allocation(small, count * 2 * MIB), range(2, 10)))
        assert [(each.size, read(each)[0]) for each in grown] == [(count * 2 * MIB, 6) for count in range(2, 10)]
        list(threads.map(lambda each: each.close(), grown))
    assert set(read(small)) == {6}


def test_deallocate_frees_the_callers_own_mapping(resource):
    properties = driver.CUmemAllocationProp()
    properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    memory = handle_return(driver.cuMemCreate(2 * MIB, properties, 0))
    address = int(handle_return(driver.cuMemAddressReserve(2 * MIB, 0, 0, 0)))
    handle_return(driver.cuMemMap(address, 2 * MIB, 0, memory, 0))
    handle_return(driver.cuMemRelease(memory))
    assert is_known(address)
    Buffer.from_handle(address, 2 * MIB, resource).close()
    assert not is_known(address)


def test_bad_requests(device, resource, stream):
    buffer = resource.allocate(1)
    for foreign in (device.allocate(8, stream=stream), VirtualMemoryResource(device).allocate(1)):
        with pytest.raises(TypeError):
            resource.modify_allocation(foreign, 4 * MIB)
    with pytest.raises(ValueError, match="handle_type"):
        resource.modify_allocation(buffer, 4 * MIB, VirtualMemoryResourceOptions(handle_type=None))
    for size in (-1, 2**64 - 1):
        with pytest.raises(OverflowError):
            resource.allocate(size)
    with pytest.raises(CUDAError):
        resource.modify_allocation(buffer, 1 << 42)
    write(buffer, 1)
    buffer.close()
    with pytest.raises(RuntimeError, match="closed"):
        resource.modify_allocation(buffer, 4 * MIB)
