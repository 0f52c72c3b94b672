"""Devices, contexts, streams, events and host functions."""

import ctypes
import gc
import pickle
import sys
import threading
import types
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda.bindings import driver
from cuda.core import (
    HOST_COPY_FN,
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    CUDAError,
    Device,
    EventOptions,
    MemoryResource,
    Stream,
    StreamOptions,
    host_launch,
    pack_host_copy_args,
)
from cuda.core._utils.cuda_utils import handle_return

pytestmark = pytest.mark.usefixtures("device")


def on_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def current_context():
    return int(handle_return(driver.cuCtxGetCurrent()))


def test_a_device_is_one_object_per_thread(device):
    assert Device() is Device(0) is Device(device) is Device.get_all_devices()[0] is device
    other = on_new_thread(Device)
    assert other is not device and other == device and hash(other) == hash(device)
    assert pickle.loads(pickle.dumps(device)) is device
    for ordinal in (-1, len(Device.get_all_devices())):
        with pytest.raises(ValueError, match="device_id"):
            Device(ordinal)


def test_a_device_describes_itself(device):
    assert device.name == handle_return(driver.cuDeviceGetName(256, 0)).split(b"\0")[0].decode()
    assert handle_return(driver.cuDeviceGetPCIBusId(32, 0)).decode().startswith(device.pci_bus_id)
    assert str(uuid.UUID(device.uuid)) == device.uuid
    assert device.arch == f"{device.compute_capability.major}{device.compute_capability.minor}"
    assert int(device) == device.device_id == 0
    assert device.can_access_peer(device) is True


def test_every_property_is_the_drivers_answer(device):
    names = [name for name in dir(device.properties) if not name.startswith("_")]
    assert len(names) > 130
    for name in names:
        value = getattr(device.properties, name)
        assert type(value) in (int, bool)
        if (attribute := getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name.upper()}", None)) is not None:
            status, expected = driver.cuDeviceGetAttribute(attribute, 0)
            assert status or value == expected, name


def test_a_device_must_be_made_current_first(device):
    with pytest.raises(CUDAError, match="set_current"):
        on_new_thread(lambda: Device().create_stream())


def test_set_current_returns_the_context_it_replaces(device):
    context = device.context
    assert int(context.handle) == current_context()
    assert device.set_current(context) == context
    assert on_new_thread(lambda: (Device().set_current(context), current_context())) == (None, int(context.handle))
    with pytest.raises(TypeError):
        device.set_current(0)


@pytest.mark.ours_only
def test_with_device_restores_the_context(device):
    def nest():
        with pytest.raises(KeyError), Device(0) as outer:
            with outer:
                outer.create_stream().sync()
            inside = current_context()
            raise KeyError
        return inside, current_context()

    assert on_new_thread(nest) == (int(device.context.handle), 0)


def test_stream_options(device):
    assert (device.create_stream().is_nonblocking, device.create_stream().priority) == (True, 0)
    for options in (StreamOptions(nonblocking=False, priority=-1), {"nonblocking": False, "priority": -1}):
        stream = device.create_stream(options=options)
        assert (stream.is_nonblocking, stream.priority) == (False, -1)
        assert (stream.device, stream.context) == (device, device.context)
    with pytest.raises(ValueError, match="priority"):
        device.create_stream(options={"priority": -1000})
    with pytest.raises(TypeError):
        device.create_stream(options=3)


class Foreign:
    def __init__(self, stream):
        self.__cuda_stream__ = stream.__cuda_stream__


@pytest.mark.ours_only
def test_a_foreign_stream_is_kept_alive(device, stream):
    foreign = Foreign(stream)
    alive, wrapped = weakref.ref(foreign), device.create_stream(foreign)
    del foreign
    assert alive() is not None
    wrapped.close()
    assert alive() is None


def test_foreign_streams(device, stream):
    wrapped = device.create_stream(Foreign(stream))
    assert wrapped == Stream.from_handle(int(stream.handle)) == stream
    assert wrapped.context == stream.context
    wrapped.close()
    stream.sync()
    with pytest.raises(RuntimeError):
        device.create_stream(types.SimpleNamespace(__cuda_stream__=lambda: (1, 2)))
    with pytest.raises(ValueError):
        device.create_stream(stream, StreamOptions())


def test_default_streams(device, run_python):
    for stream in (LEGACY_DEFAULT_STREAM, PER_THREAD_DEFAULT_STREAM, Stream.from_handle(handle=0)):
        stream.record().sync()
        assert (stream.device, stream.context) == (device, device.context)
    program = "from cuda.core import Device; print(int(Device().default_stream.handle))"
    handles = [run_python(program, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=switch) for switch in "01"]
    assert handles == ["1", "2"]


@pytest.mark.parametrize("kind", ["create_stream", "create_event"])
def test_use_after_close_raises(device, kind):
    handle = getattr(device, kind)()
    handle.close()
    handle.close()
    assert handle.is_closed and int(handle.handle) == 0
    with pytest.raises(RuntimeError, match="closed"):
        handle.sync()


@pytest.mark.ours_only
def test_context_managers_close(device):
    with device.create_stream() as stream, stream.record() as event, device.context as context, device.default_stream:
        event.sync()
    assert [each.is_closed for each in (stream, event, context, device.default_stream)] == [True, True, True, False]


def test_events_time_work(device, stream, stall):
    start = stream.record(options=EventOptions(timing_enabled=True, blocking_sync=True))
    end = device.create_event({"timing_enabled": True})
    with pytest.raises(RuntimeError, match="recorded"):
        end - start
    stall(stream)
    assert stream.record(end) is end
    end.sync()
    assert end.is_done and end - start > 0
    assert (start.is_timing_enabled, start.is_blocking_sync, start.is_ipc_enabled) == (True, True, False)
    assert (end.device, end.context) == (device, device.context)
    with pytest.raises(RuntimeError, match="timing"):
        stream.record() - start
    with pytest.raises(TypeError):
        device.create_event({"timing_enabled": True, "ipc_enabled": True})


@pytest.mark.parametrize("by_event", [False, True])
def test_wait_orders_streams(device, stream, by_event):
    gate, other = threading.Event(), device.create_stream()
    host_launch(stream, lambda: gate.wait(20))
    other.wait(stream.record() if by_event else stream)
    after = other.record()
    was_done = after.is_done
    gate.set()
    after.sync()
    assert (was_done, after.is_done) == (False, True)
    with pytest.raises(ValueError):
        other.wait(3)


def test_host_functions_run_in_order_and_survive_errors(stream, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    host_launch(stream, lambda: seen.append(1))
    host_launch(stream, lambda: 1 / 0)
    host_launch(stream, lambda: seen.append(2))
    gc.collect()
    stream.sync()
    assert seen == [1, ZeroDivisionError, 2]


def test_native_host_functions(stream):
    seen, target, source = [], bytearray(3), b"abc"
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    host_launch(stream, prototype(seen.append), user_data=64)
    host_launch(stream, prototype(lambda data: seen.append(ctypes.string_at(data, 2))), user_data=b"hi")
    host_launch(stream, HOST_COPY_FN, user_data=pack_host_copy_args(target, source, 3))
    stream.sync()
    assert (seen, target) == ([64, b"hi"], source)


@pytest.mark.parametrize(
    ("fn", "user_data", "error"),
    [
        (3, None, TypeError),
        (ctypes.CFUNCTYPE(ctypes.c_int)(int), None, TypeError),
        (print, 1, ValueError),
        (HOST_COPY_FN, b"short", ValueError),
        (HOST_COPY_FN, None, ValueError),
    ],
)
def test_bad_host_functions_are_refused(stream, fn, user_data, error):
    with pytest.raises(error):
        host_launch(stream, fn, user_data=user_data)


@pytest.mark.ours_only
def test_what_a_host_function_drops_is_released_elsewhere(stream):
    threads = {}

    class Resource(MemoryResource):
        is_device_accessible = True

        def deallocate(self, ptr, size, *, stream):
            threads["release"] = threading.get_ident()

    def drop(buffers=[Buffer.from_handle(64, 1, Resource())]):  # noqa: B006, B008
        threads["callback"] = threading.get_ident()
        buffers.clear()

    alive = weakref.ref(drop)
    host_launch(stream, drop)
    del drop
    stream.sync()
    assert threads["release"] == threading.get_ident() != threads["callback"]
    assert alive() is None


def test_a_process_with_live_objects_exits_quietly(run_python):
    output = run_python("""
        import numpy
        from cuda.core import *

        device = Device()
        device.set_current()
        stream = device.create_stream()
        pool = DeviceMemoryResource(device, DeviceMemoryResourceOptions())
        cycle = [stream.record(), pool.allocate(64, stream=stream)]
        cycle += [numpy.from_dlpack(LegacyPinnedMemoryResource().allocate(64)), cycle]
        print("done")
    """)
    assert output == "done"


@pytest.mark.ours_only
def test_a_process_with_queued_host_functions_exits_quietly(run_python):
    output = run_python("""
        import time
        from cuda.core import Device, host_launch

        with Device() as device:
            stream = device.create_stream()
            for _ in range(200):
                host_launch(stream, lambda: time.sleep(0.002))
        print("done")
    """)
    assert output == "done"


@pytest.mark.ours_only
def test_pools_and_graphs_load_one_face_of_the_driver_and_no_numpy(device, run_python):
    loaded = run_python("""
        import sys
        from cuda.core import Device, DeviceMemoryResource, LegacyPinnedMemoryResource
        from cuda.core.graph import GraphDefinition

        device = Device()
        device.set_current()
        stream, pool = device.create_stream(), DeviceMemoryResource(device, {"max_size": 0})
        pool.attributes.release_threshold = 1 << 20
        buffer, host = pool.allocate(8, stream=stream), LegacyPinnedMemoryResource().allocate(8)
        graph = GraphDefinition()
        last = graph.memset(buffer, 1, 8).memcpy(host, buffer, 8).record(device.create_event())
        assert len(graph.edges()) == 2 and [node.size for node in last.pred] == [8] and device.uuid
        graph.instantiate().launch(stream)
        stream.sync()
        print(*sys.modules)
    """).split()
    assert "cuda.bindings.v2.driver" in loaded and not {"cuda.bindings.driver", "numpy"} & set(loaded)
