"""What the programs share. Importing this loads none of cuda.core's parts, so that their first use can race."""

import ctypes
import gc
import sys
import threading

import simulator

import cuda.core as core

MAJOR = sys.modules["cuda.core._build_info"].BUILD_MAJOR
PTX = b"""
.version 7.0
.target sm_50
.address_size 64
.entry witness_count(.param .u64 total) {
    .reg .u64 address;
    ld.param.u64 address, [total];
    red.add.u32 [address], 1;
    ret;
}
.entry idle(.param .u64 unused) { ret; }
"""
SOURCE = 'extern "C" __global__ void idle(int*) {}'


def start():
    device = core.Device(0)
    device.set_current()
    return device, device.create_stream()


def kernel(name="witness_count"):
    return core.ObjectCode.from_ptx(PTX).get_kernel(name)


def launch(stream, kernel, argument):
    core.launch(stream, core.LaunchConfig(grid=1, block=1), kernel, argument)


def counter():
    """A pinned buffer, and the int in it, which is 0."""
    buffer = core.LegacyPinnedMemoryResource().allocate(4)
    total = ctypes.c_int.from_buffer(buffer)
    total.value = 0
    return buffer, total


def captured(device, work):
    builder = device.create_graph_builder().begin_building()
    work(builder)
    return builder.end_building().complete()


def array_options(side=8):
    return {"shape": (side, side), "format": "uint8", "num_channels": 1, "is_surface_load_store": True}


def assert_works(stream):
    buffer, total = counter()
    launch(stream, kernel(), buffer)
    stream.sync()
    assert total.value == 1


def live_handles():
    """A GPU cannot tell, so there it is 0."""
    return simulator.live().total() if simulator.is_active() else 0


def settle(device):
    """Let what was dropped be released, also by way of the driver's thread."""
    for _ in range(3):
        gc.collect()
        device.sync()
        if simulator.is_active():
            simulator.drain()


def together(*functions):
    """Call each on a thread of its own, all at once, and return the results."""
    sys.setswitchinterval(1e-5)
    barrier, results = threading.Barrier(len(functions)), {}

    def call(index):
        barrier.wait()
        results[index] = functions[index]()

    threads = [threading.Thread(target=call, args=[index]) for index in range(len(functions))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [results[index] for index in range(len(functions))]
