"""Pools, buffers and events, shared with real child processes."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import socket
import sys
import uuid

import pytest
from sharing_support import MIB, child, is_known, open_file_count, read, receive, write
from simulator import raw
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import (
    Buffer,
    CUDAError,
    Device,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    Event,
    EventOptions,
    LaunchConfig,
    PinnedMemoryResource,
    PinnedMemoryResourceOptions,
    Stream,
    VirtualMemoryResource,
    launch,
)

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.skipif(sys.platform != "linux", reason="sharing needs Linux"),
    pytest.mark.filterwarnings("error::cuda.core.CUDAWarning"),
]


@pytest.fixture
def pool(device):
    return DeviceMemoryResource(device, DeviceMemoryResourceOptions(ipc_enabled=True, max_size=32 * MIB))


@pytest.fixture(params=["device", pytest.param("pinned", marks=pytest.mark.ours_only), "virtual"])
def resource(request, device):
    if request.param == "pinned":
        return PinnedMemoryResource(PinnedMemoryResourceOptions(ipc_enabled=True, max_size=32 * MIB))
    return request.getfixturevalue("pool") if request.param == "device" else VirtualMemoryResource(device)


def filled(resource, stream, byte=1):
    buffer = resource.allocate(1000, stream=stream)
    buffer.fill(byte, stream=stream)
    stream.sync()
    return buffer


def answer_buffers(pipe, first):
    for buffer in (first, receive(pipe)):
        assert buffer.is_mapped and set(read(buffer)) == {1}
        write(buffer, 2)
        if buffer.is_host_accessible:
            assert ctypes.string_at(int(buffer.handle), 2) == b"\2\2"
        buffer.close()


def test_buffers_travel_as_arguments_and_through_pipes(resource, stream):
    buffers = [filled(resource, stream) for _ in range(2)]
    with child(answer_buffers, buffers[0]) as pipe:
        pipe.send(buffers[1])
    assert [(each.is_mapped, set(read(each))) for each in buffers] == [(False, {2})] * 2


def double(buffer):
    write(buffer, 2 * read(buffer)[0])
    buffer.close()
    return os.getpid()


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_pool_of_workers(pool, stream, method):
    buffers = [filled(pool, stream, byte) for byte in range(1, 6)]
    with multiprocessing.get_context(method).Pool(1) as workers:
        assert os.getpid() not in workers.map_async(double, buffers, 1).get(60)
    assert [read(each)[-1] for each in buffers] == [2, 4, 6, 8, 10]


def use_registry(pipe, pool, name, pickled):
    assert (pool.is_mapped, pool.is_ipc_enabled, pool.uuid) == (True, True, name)
    assert DeviceMemoryResource.from_registry(name) is pool is receive(pipe)
    buffer = pickle.loads(pickled)
    assert buffer.memory_resource is pool and buffer.size == 1000
    with pytest.raises(TypeError, match="mapped"):
        pool.allocate(8, stream=Device().default_stream)
    write(buffer, 3)


def test_plain_pickle_finds_the_pool_in_the_registry(pool, stream):
    buffer = filled(pool, stream)
    with child(use_registry, pool, pool.uuid, pickle.dumps(buffer)) as pipe:
        pipe.send(pool)
    assert set(read(buffer)) == {3}


def map_by_hand(pipe, channel, name, descriptor, pickled):
    Device().set_current()
    (fd,) = socket.recv_fds(channel, 1, 1)[1]
    pool = DeviceMemoryResource.from_allocation_handle(0, fd)
    os.close(fd)
    assert pool.uuid is None
    write(Buffer.from_ipc_descriptor(pool, descriptor, stream=Device().default_stream), 4)
    assert pool.register(name) is pool and pool.uuid == name
    write(pickle.loads(pickled), 5)
    with pytest.raises(ValueError, match="UUID"):
        pool.register(uuid.uuid4())


def test_a_transport_of_the_users_own(pool, stream):
    first, second = filled(pool, stream), filled(pool, stream)
    ours, theirs = socket.socketpair()
    with ours, theirs, child(map_by_hand, theirs, pool.uuid, first.ipc_descriptor, pickle.dumps(second)):
        socket.send_fds(ours, [b"x"], [int(pool.allocation_handle)])
    assert (set(read(first)), set(read(second))) == ({4}, {5})


def forward(pipe, buffer):
    with child(answer_buffers, buffer) as grandchild:
        grandchild.send(receive(pipe))


def test_a_mapped_buffer_can_be_passed_on(pool, stream):
    buffers = [filled(pool, stream) for _ in range(2)]
    with child(forward, buffers[0]) as pipe:
        pipe.send(buffers[1])
    assert [set(read(each)) for each in buffers] == [{2}, {2}]


def open_twice(pipe, pool, descriptor, empty):
    stream = Device().default_stream
    assert (empty.size, empty.is_mapped) == (0, True)
    with pytest.raises(ValueError, match=r"size \(1073741824\) exceeds"):
        Buffer.from_ipc_descriptor(pool, type(descriptor)(descriptor.payload, 1 << 30), stream=stream)
    first, second = (Buffer.from_ipc_descriptor(pool, descriptor, stream=stream) for _ in range(2))
    address = first.handle
    pool.close()
    first.close()
    write(second, 6)
    second.close()
    assert not is_known(address)
    with pytest.raises(RuntimeError, match="not found"):
        DeviceMemoryResource.from_registry(pool.uuid)


@pytest.mark.ours_only
def test_an_import_is_checked_and_lives_until_its_last_user_closes(pool, stream):
    buffer = filled(pool, stream)
    with child(open_twice, pool, buffer.ipc_descriptor, pool.allocate(0, stream=stream)):
        pass
    assert set(read(buffer)) == {6}


def import_with_the_driver(pipe, pool, payload, second_status):
    Device().set_current()
    exported, stream = driver.CUmemPoolPtrExportData(), raw.new_stream()
    exported.reserved = payload
    first, second = (driver.cuMemPoolImportPointer(pool.handle, exported) for _ in range(2))
    address = int(raw.ok(first))
    assert raw.status_of(second) == second_status and (second[0] or int(second[1]) == address)
    launch(Stream.from_handle(int(stream)), LaunchConfig(grid=1, block=1), witness("stall"))
    raw.ok(driver.cuMemFree(address))
    assert not is_known(address) and not raw.is_idle(stream)


@pytest.mark.ours_only
@pytest.mark.parametrize(
    ("resource", "second_status"), [("device", "SUCCESS"), ("pinned", "ALREADY_MAPPED")], indirect=["resource"]
)
def test_the_driver_counts_no_imports_and_unmaps_one_at_once(resource, stream, second_status):
    buffer = filled(resource, stream)
    with child(import_with_the_driver, resource, buffer.ipc_descriptor.payload, second_status):
        pass


def wait_then_read(pipe, buffer):
    Device().set_current()
    stream, spare = Device().create_stream(), Device().create_stream()
    pipe.send("ready")
    event = receive(pipe)
    assert (event.is_ipc_enabled, event.is_blocking_sync, event.is_timing_enabled) == (True, True, False)
    stream.wait(event)
    stream.sync()
    assert event.is_done and set(read(buffer)) == {7}
    other = Event.from_ipc_descriptor(receive(pipe))
    buffer.fill(8, stream=spare)
    spare.record(other)
    pipe.send("recorded")
    receive(pipe)


@pytest.mark.ours_only
def test_events_order_work_in_both_directions(pool, stream, stall, download):
    buffer, options = filled(pool, stream), EventOptions(ipc_enabled=True, blocking_sync=True)
    reply = stream.record(options=options)
    with child(wait_then_read, buffer) as pipe:
        assert receive(pipe) == "ready"
        for _ in range(3):
            stall(stream)
        buffer.fill(7, stream=stream)
        event = stream.record(options=options)
        pipe.send(event)
        pipe.send(reply.ipc_descriptor)
        assert receive(pipe) == "recorded"
        stream.wait(reply)
        assert set(download(buffer)) == {8}
        pipe.send("done")


def open_pickled_event(pipe, pickled):
    event = pickle.loads(pickled)
    event.sync()
    assert event.device == Device(0) and pickle.dumps(event) == pickled


@pytest.mark.ours_only
def test_an_event_takes_plain_pickle_and_needs_no_context(stream):
    event = stream.record(options={"ipc_enabled": True})
    with child(open_pickled_event, pickle.dumps(event)):
        pass
    with pytest.raises(CUDAError) as caught:
        Event.from_ipc_descriptor(event.ipc_descriptor)
    assert "outside the process" in caught.value.__notes__[0]


def grow_an_import(pipe, resource, descriptor):
    Device().set_current()
    rebuilt = type(descriptor).from_fds(descriptor.fds, descriptor.sizes, size=descriptor.size)
    buffer = Buffer.from_ipc_descriptor(resource, rebuilt, stream=Device().default_stream)
    del descriptor, rebuilt
    pipe.send("opened")
    receive(pipe)
    grown = resource.modify_allocation(buffer, buffer.size + 1)
    assert set(read(grown)[: buffer.size]) == {9}
    for each in (buffer, grown):
        with pytest.raises(RuntimeError, match="export"):
            _ = each.ipc_descriptor


def test_imported_virtual_memory_outlives_the_exporters(device):
    resource = VirtualMemoryResource(device)
    buffer = resource.modify_allocation(resource.allocate(2 * MIB), 6 * MIB)
    write(buffer, 9)
    assert tuple(buffer.ipc_descriptor.sizes) == (2 * MIB, 4 * MIB)
    with child(grow_an_import, resource, buffer.ipc_descriptor) as pipe:
        assert receive(pipe) == "opened"
        buffer.close()
        pipe.send("closed")


def test_no_file_is_left_open(device, stream):
    def share():
        DeviceMemoryResource(device, DeviceMemoryResourceOptions(ipc_enabled=True, max_size=32 * MIB)).close()
        assert len(VirtualMemoryResource(device).allocate(1).ipc_descriptor.handles) == 1
        gc.collect()
        return open_file_count()

    before = share()
    assert [share() for _ in range(3)] == [before] * 3


def test_what_is_not_shared_says_so(device, pool, stream):
    private, descriptor = device.memory_resource, filled(pool, stream).ipc_descriptor
    assert (private.uuid, private.is_mapped, pool.is_mapped) == (None, False, False)
    assert pool.uuid == pool.allocation_handle.uuid and descriptor.size == 1000
    for call in (
        lambda: private.allocation_handle,
        lambda: private.register(uuid.uuid4()),
        lambda: pickle.dumps(private.allocate(8, stream=stream)),
        lambda: Buffer.from_ipc_descriptor(private, descriptor, stream=stream),
        lambda: stream.record().ipc_descriptor,
    ):
        with pytest.raises(RuntimeError, match="not IPC-enabled"):
            call()
    with pytest.raises(RuntimeError, match="was not found"):
        pickle.loads(pickle.dumps(pool))
    for unpicklable in (stream.record(), pool.allocation_handle):
        with pytest.raises(TypeError):
            pickle.dumps(unpicklable)


@pytest.mark.ours_only
def test_arguments_that_do_not_belong_together(device, pool, stream):
    virtual = VirtualMemoryResource(device)
    pooled = filled(pool, stream).ipc_descriptor
    for mr, descriptor, message in (
        (virtual, pooled, "mr must be that pool"),
        (pool, virtual.allocate(1).ipc_descriptor, "mr must be a VirtualMemoryResource"),
        (pool, b"", "ipc_descriptor must come from"),
        (None, pooled, "mr must be a MemoryResource"),
    ):
        with pytest.raises(TypeError, match=message):
            Buffer.from_ipc_descriptor(mr, descriptor, stream=stream)
    with pytest.raises(TypeError, match="ipc_descriptor must come from"):
        Event.from_ipc_descriptor(pooled)
    with pytest.raises(OSError, match="alloc_handle"):
        DeviceMemoryResource.from_allocation_handle(device, 1 << 30)


def test_a_pools_own_device_is_not_its_peer(device, pool):
    pool.peer_accessible_by = [device]
    pool.peer_accessible_by.add(0)
    pool.peer_accessible_by.discard(99)
    assert set(pool.peer_accessible_by) == set() and 0 not in pool.peer_accessible_by
    with pytest.raises(ValueError, match="device_id"):
        pool.peer_accessible_by.add(99)
