"""What needs several devices, fabric handles, a failing call or a certain version of the driver."""

import gc
import os
import pickle
import uuid
from collections import Counter
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest
import simulator
from sharing_support import MIB, child, read, receive, write

from cuda.bindings import driver
from cuda.core import (
    Buffer,
    ContextOptions,
    CUDAError,
    Device,
    DeviceMemoryResource,
    SMResourceOptions,
    VirtualMemoryResource,
    WorkqueueResourceOptions,
)
from cuda.core._base.pickling import _READERS, restore
from cuda.core._features.ipc.handles import IPCAllocationHandle
from cuda.core._features.virtual_memory.descriptors import (
    VirtualMemoryFabricBufferDescriptor,
    VirtualMemoryFdBufferDescriptor,
)

pytestmark = [pytest.mark.simulated, pytest.mark.ours_only, pytest.mark.filterwarnings("error")]

AT_START = Counter()
POOL_UUID = uuid.UUID(int=7)
needs_cuda_13 = pytest.mark.skipif(driver.CUDA_VERSION < 13010, reason="the bindings are for CUDA 12")


def live():
    counts = simulator.live() - AT_START
    return [counts[kind] for kind in ("physical_memory", "reservation", "mapping", "green_context", "imported_memory")]


@pytest.fixture(autouse=True)
def nothing_leaks(device):
    AT_START.clear()
    AT_START.update(simulator.live())
    yield
    device.set_current()
    gc.collect()
    assert live() == [0] * 5


def access_of(address, device_id):
    location = driver.CUmemLocation()
    location.type, location.id = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, device_id
    return int(driver.cuMemGetAccess(location, address)[1])


def test_each_change_of_peers_is_one_call():
    pool = DeviceMemoryResource(0, {})
    peers = pool.peer_accessible_by
    for change, expected in (
        (lambda: peers.update([1], [Device(2), 0]), {1, 2}),
        (lambda: peers.discard(1), {2}),
        (lambda: peers.__ixor__({1, 2}), {1}),
        (lambda: peers.add(Device(2)), {1, 2}),
        (lambda: peers.__iand__({2, 3, "other"}), {2}),
        (lambda: setattr(pool, "peer_accessible_by", [1]), {1}),
        (lambda: peers.__ior__({2}), {1, 2}),
        (lambda: peers.__isub__({Device(2), 9}), {1}),
        (peers.clear, set()),
    ):
        calls = simulator.calls()["cuMemPoolSetAccess"]
        change()
        assert peers == {Device(each) for each in expected} and len(peers) == len(expected)
        assert (1 in peers, simulator.calls()["cuMemPoolSetAccess"]) == (1 in expected, calls + 1)


@pytest.mark.parametrize(
    ("peers", "error", "message"),
    [([2, 3], ValueError, "device 3 cannot access"), ([None], TypeError, "not None"), (2, TypeError, "iterable")],
)
def test_a_bad_peer_changes_nothing(peers, error, message):
    pool = DeviceMemoryResource(0, {})
    pool.peer_accessible_by |= {1}
    with pytest.raises(error, match=message):
        pool.peer_accessible_by = peers
    assert list(pool.peer_accessible_by) == [Device(1)]


def test_peers_of_virtual_memory():
    resource = VirtualMemoryResource(1, {"peers": iter([2, 1]), "peer_access": "r"})
    buffer = pickle.loads(pickle.dumps(resource)).allocate(1)
    assert buffer.device_id == 1 and [access_of(buffer.handle, each) for each in range(4)] == [0, 3, 1, 0]


@pytest.mark.parametrize(("hint", "failing_call"), [(0, 1), (0, 2), (0, 3), *((MIB, n) for n in range(3, 8))])
def test_a_failed_growth_leaves_nothing_behind(hint, failing_call):
    resource = VirtualMemoryResource(0, {"addr_hint": hint})
    buffer = resource.allocate(1)
    # Running out of memory would be tried again.
    simulator.fail_call(failing_call, status=int(driver.CUresult.CUDA_ERROR_UNKNOWN))
    with pytest.raises(CUDAError):
        resource.modify_allocation(buffer, 4 * MIB)
    assert live()[:3] == [1, 1, 1] and buffer.size == 2 * MIB
    assert (resource.modify_allocation(buffer, 4 * MIB).handle == buffer.handle) == (not hint)


def test_a_buffers_room_is_for_one_growth_at_a_time():
    resource = VirtualMemoryResource(0)
    small = resource.allocate(1)
    first, second = (resource.modify_allocation(small, 4 * MIB) for _ in range(2))
    assert first.handle == resource.modify_allocation(first, 1024 * MIB).handle == small.handle != second.handle
    first.close()
    assert resource.modify_allocation(small, 8 * MIB).handle == small.handle
    assert resource.modify_allocation(small, 1026 * MIB).handle != small.handle


def test_with_no_addresses_to_spare_a_buffer_gets_just_its_own():
    simulator.fail_call(1, "cuMemAddressReserve")
    resource = VirtualMemoryResource(0)
    small = resource.allocate(1)
    assert resource.modify_allocation(small, 4 * MIB).handle != small.handle


@pytest.mark.parametrize(
    "options",
    [
        {"allocation_type": "managed"},
        {"location_type": "moon"},
        {"location_type": "host"},
        {"location_type": "host_numa"},
        {"location_type": "host_numa_current"},
        {"handle_type": "win32"},
        {"granularity": None},
        {"addr_align": 3},
        {"addr_hint": -1},
        {"peers": [3]},
        {"self_access": "w"},
        {"numa_id": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        VirtualMemoryResource(0, options)


def test_fabric_handles_take_plain_pickle():
    resource = VirtualMemoryResource(1, {"handle_type": "fabric"})
    buffer = resource.modify_allocation(resource.allocate(1), 6 * MIB)
    descriptor, copy = buffer.ipc_descriptor, pickle.loads(pickle.dumps(buffer))
    assert (copy.size, copy.is_mapped, copy.device_id, live()[0]) == (6 * MIB, True, 1, 4)
    assert (list(map(len, set(descriptor.handles))), descriptor.owner_uuid) == ([64, 64], Device(1).uuid)
    write(buffer, 5)
    assert read(copy) == b"\5" * (6 * MIB)
    odd = type(descriptor).from_handles(descriptor.handles, [1, 1])
    for mr, given, message in (
        (VirtualMemoryResource(0, {"handle_type": "fabric"}), descriptor, "memory is on <Device 1"),
        (VirtualMemoryResource(1), descriptor, "handle_type"),
        (resource, odd, "granularity"),
    ):
        with pytest.raises(ValueError, match=message):
            Buffer.from_ipc_descriptor(mr, given, stream=Device().default_stream)


@pytest.mark.parametrize(
    ("handles", "sizes", "size"),
    [([b"x"], [1], 1), ([bytes(64)], [], 0), ([bytes(64)], [0], 0), ([bytes(64)], [1], 2), ([], [], -1)],
)
def test_a_bad_descriptor_is_refused(handles, sizes, size):
    with pytest.raises(ValueError, match=r"size|handles"):
        VirtualMemoryFabricBufferDescriptor.from_handles(handles, sizes, size=size)


@needs_cuda_13
def test_a_structured_split():
    options = SMResourceOptions([8, None], coscheduled_sm_count=[4, 2], preferred_coscheduled_sm_count=8)
    options.backfill = [False, True]
    groups, rest = Device(0).resources.sm.split(options)
    assert [(each.sm_count, each.coscheduled_alignment, each.flags) for each in groups] == [(8, 4, 0), (124, 2, 1)]
    assert simulator.last("cuDevSmResourceSplit").split() == [*"8480", *"0281"]
    with pytest.raises(ValueError, match="no multiprocessors"):
        Device(0).create_context(ContextOptions([rest]))


@needs_cuda_13
def test_work_queues():
    device = Device(1)
    queues = device.resources.workqueue
    assert (queues.sharing_scope, queues.concurrency_limit, queues.device) == ("device_ctx", 8, device)
    queues.configure(WorkqueueResourceOptions(sharing_scope="green_ctx_balanced"))
    queues.configure({"concurrency_limit": 3})
    granted = device.create_context(ContextOptions([device.resources.sm, queues])).resources.workqueue
    assert (granted.sharing_scope, granted.concurrency_limit) == ("green_ctx_balanced", 3)
    for name, value in (("sharing_scope", "all"), ("concurrency_limit", 0)):
        with pytest.raises(ValueError, match=name):
            WorkqueueResourceOptions(**{name: value})


def test_a_green_context_goes_after_its_streams_even_in_a_cycle():
    whole = Device(1).resources.sm
    assert (whole.min_partition_size, whole.coscheduled_alignment) == (8, 8)
    with pytest.raises(ValueError, match="of device 1, not of device 0"):
        Device(0).create_context(ContextOptions([whole]))
    with Device(1).create_context(ContextOptions([whole])) as context:
        cycle = [context.create_stream()]
    cycle.append(cycle)
    assert cycle[0].device == Device(1) and live()[3] == 1
    del cycle
    gc.collect()
    assert live()[3] == 0


class AnyFile:
    """Stands for the duplicate that `multiprocessing` makes, which cannot be stored."""

    fd = None

    def detach(self):
        return os.dup(self.fd)


def export_and_wait(pipe):
    with Device(1) as device:
        pool, stream = DeviceMemoryResource(device, {"ipc_enabled": True}), device.create_stream()
        buffer, event = pool.allocate(100, stream=stream), stream.record(options={"ipc_enabled": True})
        pipe.send((pool.allocation_handle, buffer.ipc_descriptor.payload, event.ipc_descriptor.payload))
        receive(pipe)


@pytest.fixture
def payloads(monkeypatch):
    """A live buffer's and a live event's, to take the places of the letters in the stored pickles."""
    with child(export_and_wait) as pipe:
        handle, buffer, event = receive(pipe)
        monkeypatch.setattr(AnyFile, "fd", int(handle))
        yield {"b": buffer, "e": event}
        gc.collect()
        pipe.send("done")


def stored_pickles(payloads):
    stored = {}
    for name, text in map(str.split, Path(__file__).with_name("version_1_pickles.txt").read_text().splitlines()):
        text = text.encode().decode("unicode_escape")
        for letter, payload in payloads.items():
            text = text.replace(letter * 64, "".join(f"\\u{byte:04x}" for byte in payload))
        stored[name] = text.encode("latin-1")
    return stored


def test_stored_version_1_pickles_open(payloads):
    stored = stored_pickles(payloads)
    assert stored.keys() == _READERS.keys() - {"module"}  # That has a test beside the modules' own.
    pool = pickle.loads(stored["pool"])
    assert (pool.device_id, pool.uuid, pool.is_mapped) == (1, POOL_UUID, True)
    opened = {name: pickle.loads(data) for name, data in stored.items()}
    assert opened["registered_pool"] is opened["pool"] is opened["buffer"].memory_resource is pool
    assert opened["allocation_handle"].uuid == POOL_UUID
    assert opened["buffer"].ipc_descriptor == opened["pool_buffer_descriptor"]
    assert (opened["buffer"].size, opened["pool_buffer_descriptor"].payload) == (100, payloads["b"])
    assert opened["event"].is_blocking_sync and opened["event"].ipc_descriptor == opened["event_descriptor"]
    assert opened["event_descriptor"].payload == payloads["e"]
    assert (opened["fd_descriptor"].sizes, opened["fd_descriptor"].size) == ((2 * MIB,), 5)
    assert (opened["fabric_descriptor"].handles, opened["fabric_descriptor"].size) == ((b"f" * 64,), 5)
    resource = opened["virtual_resource"]
    assert (resource.device_id, resource.config.peers, resource.config.peer_access) == (1, (2,), "r")


@pytest.mark.parametrize(("form", "version"), [("buffer", 2), ("buffer", 0), ("hologram", 1)])
def test_a_pickle_from_a_later_release_says_so(form, version):
    with pytest.raises(pickle.UnpicklingError, match=f"version {version} of '{form}'"):
        restore(form, version)


def test_a_handle_owns_its_file():
    with open(os.devnull) as file:
        descriptor = VirtualMemoryFdBufferDescriptor.from_fds([file.fileno()], [2 * MIB])
    (handle,) = pickle.loads(ForkingPickler.dumps(descriptor)).handles
    fd = int(handle)
    assert isinstance(handle, IPCAllocationHandle) and not os.get_inheritable(fd) and fd not in descriptor.fds
    handle.close()
    with pytest.raises(OSError, match="Bad file"):
        os.fstat(fd)
    with pytest.raises(RuntimeError, match="closed"):
        int(handle)


@pytest.mark.parametrize(
    ("version", "call", "needed"),
    [
        ("12020", "Device().resources.sm", "12.4"),
        ("13000", "Device().resources.workqueue", "13.1"),
        ("13000", "Device().resources.sm.split({'count': [4, 8]})", "13.1"),
        ("13000", "Device().resources.sm.split({'count': 4, 'coscheduled_sm_count': 2})", "13.1"),
        ("12020", "VirtualMemoryResource(0, {'handle_type': 'fabric'})", "12.3"),
        ("12080", "VirtualMemoryResource(0, {'location_type': 'host', 'handle_type': None})", "13.0"),
    ],
)
def test_an_old_driver_names_the_version_that_is_needed(run_python, version, call, needed):
    source = f"""
        from cuda.core import Device, VirtualMemoryResource
        try:
            {call}
        except NotImplementedError as error:
            print(error)
    """
    assert f"CUDA {needed} or later" in run_python(source, CUDA_CORE_TEST_DRIVER_VERSION=version)
