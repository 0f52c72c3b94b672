"""Doing the same thing many times, whether it works or fails, must cost nothing that lasts."""

import contextlib
import ctypes
import gc
import os
import sys

import faults
import kit
import numpy
import simulator
import specimens

import cuda.core as core
from cuda.bindings import driver
from cuda.core.graph import GraphDefinition
from cuda.core.texture import ResourceDescriptor
from cuda.core.utils import StridedMemoryView

REPEATS = 40
MALLOC = "bytes from malloc, in 32s"


class Foreign:
    def __init__(self, stream):
        self.answer = stream.__cuda_stream__()

    def __cuda_stream__(self):
        return self.answer


def successes(made):
    device, stream = made.device, made.stream

    def capture():
        with device.create_graph_builder().begin_building() as builder:
            kit.launch(builder, made.kernel, device.allocate(64, stream=stream))
            builder.callback(made.function)
            made.graph_memory.allocate(4, stream=builder).close()
            builder.end_building().complete().launch(stream)

    def define():
        definition = GraphDefinition()
        node = definition.memset(device.allocate(64, stream=stream), 0, 4)
        node.launch(made.config, made.kernel, made.buffer).callback(made.function).record(made.event).destroy()
        graph = definition.instantiate()
        graph[node].update(dst=made.other, value=0, width=4)
        graph[node].update(dst=made.buffer, value=0, width=4)
        graph.launch(stream)

    def run_on_device():
        definition = GraphDefinition()
        definition.memset(made.other, 0, 4).launch(made.config, made.kernel, made.other)
        definition.instantiate().launch(stream)

    def sample():
        texels = ResourceDescriptor.from_opaque_array(device.create_opaque_array(kit.array_options()))
        device.create_texture_object(resource=texels), device.create_surface_object(resource=texels)

    def exchange():
        view = StridedMemoryView.from_any_interface(made.other, stream)
        view.shape, view.dtype, view.__dlpack__(max_version=(1, 1)), numpy.from_dlpack(made.pinned), bytes(made.pinned)
        StridedMemoryView.from_any_interface(made.numbers, -1).view(dtype="int64")

    return {
        "streams and events": lambda: device.create_stream().wait(stream),
        "a foreign stream": lambda: device.create_stream(made.foreign).wait(stream.record()),
        "device memory": lambda: device.allocate(64, stream=made.foreign).copy_to(stream=stream).fill(0, stream=stream),
        "cached memory": lambda: made.caching.allocate(64, stream=device.create_stream()).close(),
        "pinned memory": lambda: made.legacy.allocate(64),
        "a pool": lambda: core.DeviceMemoryResource(device, {"ipc_enabled": True, "max_size": 1 << 26}),
        "a pinned pool": lambda: core.PinnedMemoryResource({"max_size": 1 << 26}),
        "virtual memory": lambda: made.virtual.modify_allocation(b := made.virtual.allocate(64), 2 * b.size),
        "launches": lambda: [kit.launch(stream, made.kernel, each) for each in (made.buffer, made.view, made.texture)],
        "code that is never used": kit.kernel,
        "host functions": lambda: core.host_launch(stream, made.function),
        "capturing": capture,
        "defining": define,
        "a graph of device work": run_on_device,
        "textures": sample,
        "exchange": exchange,
        "a program": lambda: core.Program(kit.SOURCE, "c++").handle,
    }


def failures(made):
    device, stream, huge = made.device, made.stream, 1 << 50

    def abandon():
        builder = device.create_graph_builder().begin_building()
        kit.launch(builder, made.kernel, made.buffer)
        kit.launch(builder, made.kernel, made.function)

    calls = {
        "too many arguments": lambda: core.launch(stream, made.config, made.kernel, made.buffer, made.view),
        "a wrong argument": lambda: kit.launch(made.foreign, made.kernel, made.function),
        "a wrong priority": lambda: device.create_stream(options={"priority": 99}),
        "a wrong pattern": lambda: made.buffer.fill(made.numbers, stream=made.foreign),
        "a short copy": lambda: made.buffer.copy_to(device.allocate(1, stream=stream), stream=stream),
        "a full pool": lambda: made.pool.allocate(1 << 30, stream=made.foreign),
        "too much pinned memory": lambda: made.legacy.allocate(huge),
        "too much growth": lambda: made.virtual.modify_allocation(made.virtual.allocate(64), 1 << 42),
        "a wrong address": lambda: core.Buffer.from_handle(-1, 1, made.legacy, stream=made.foreign),
        "a view too large": lambda: StridedMemoryView.from_buffer(made.buffer, (huge,), itemsize=1),
        "no stream for a view": lambda: StridedMemoryView.from_any_interface(made.buffer),
        "a refused export": lambda: made.buffer.__dlpack__(stream=-1, max_version=made.function),
        "wrong user data": lambda: core.host_launch(stream, made.function, user_data=made.numbers),
        "a wrong option": lambda: core.Program(kit.SOURCE, "c++", {"arch": "sm_11"}).compile("cubin"),
        "an abandoned capture": abandon,
        "a wrong node": lambda: GraphDefinition().memcpy(made.buffer, made.other, huge),
    }
    return {name: lambda call=call: faults.raised(Exception, call) for name, call in calls.items()}


def prepare():
    made = specimens.make()
    made.foreign, made.function, made.numbers = Foreign(made.stream), lambda: None, numpy.zeros(8)
    gc.freeze()  # So that collecting is quick.
    return made


class MallocInfo(ctypes.Structure):
    _fields_ = [("numbers", ctypes.c_size_t * 10)]


def heap_bytes():
    """0 before glibc 2.33, which cannot tell."""
    malloc_info = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if malloc_info is None:
        return 0
    malloc_info.restype = MallocInfo
    numbers = malloc_info().numbers
    return numbers[4] + numbers[7]  # Mapped, and in use.


def usage(made):
    kit.settle(made.device)
    # The cache of attributes keeps thousands of names.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return {
        "references": sum(map(sys.getrefcount, vars(made).values())),
        "Python's blocks": sys.getallocatedblocks(),
        MALLOC: heap_bytes() / 32,
        "open files": len(os.listdir("/proc/self/fd")),
        "handles": kit.live_handles(),
        "bytes from the pool": made.device.memory_resource.attributes.used_mem_current,
    }


def growth(call, measure):
    """What grows with every call, in each of several rounds. Caches and the driver's tables soon stop growing."""
    growing, before = None, measure()
    for _ in range(5):
        for _ in range(REPEATS):
            call()
        after = measure()
        growing = {name: gain for name in growing or after if (gain := after[name] - before[name]) >= 0.75 * REPEATS}
        if not growing:
            break
        before = after
    return growing


def repeating(group):
    made, hoard = prepare(), []
    assert "references" in growth(lambda: hoard.append(made.buffer), lambda: usage(made))
    calls = {"successes": successes, "failures": failures}[group](made)
    leaks = {(name, kind): gain for name in calls for kind, gain in growth(calls[name], lambda: usage(made)).items()}
    if not simulator.is_active():
        # Driver 580 keeps about 210 bytes for each launched executable that has user objects, with plain ctypes too.
        for name in ("capturing", "defining", "a graph of device work"):
            if leaks.get((name, MALLOC), 0) * 32 < 400 * REPEATS:
                leaks.pop((name, MALLOC), None)
    assert not leaks, leaks


def device_memory():
    made, hoard = prepare(), []

    def measure():
        kit.settle(made.device)
        return {"bytes": -driver.cuMemGetInfo()[1]}

    assert growth(lambda: hoard.append(made.virtual.allocate(1)), measure)
    calls = successes(made) | failures(made)
    leaks = {name: found for name, call in calls.items() if (found := growth(call, measure))}
    assert not leaks, leaks


def failing_each_call():
    """Each call of the driver that makes or queues something fails in turn."""
    made = prepare()
    injected = 0
    calls = successes(made) | {"everything": specimens.make}
    for name, call in calls.items():
        call()
        for step in range(1, 1000):
            before = usage(made)
            simulator.fail_call(step)
            with contextlib.suppress(core.CUDAOutOfMemoryError):
                call()
            has_failed = simulator.fail_call(0) == 0
            after = usage(made)
            for kind in ("references", "open files", "handles"):
                assert after[kind] <= before[kind], f"{name} leaks {kind} when call {step} fails"
            assert simulator.counters()["context_depth"] == 1
            if not has_failed:
                break
            injected += 1
    print(injected)
