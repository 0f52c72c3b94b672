"""Helpers that test processes and their children both import."""

import contextlib
import ctypes
import multiprocessing
import os
import traceback

from cuda.bindings import driver
from cuda.core import Device, LegacyPinnedMemoryResource
from cuda.core._utils.cuda_utils import handle_return

MIB = 1 << 20
PATIENCE = 60  # Seconds before a silent child counts as hung.


def read(buffer):
    device = Device()
    device.set_current()
    stream = device.create_stream()
    host = buffer.copy_to(LegacyPinnedMemoryResource().allocate(buffer.size), stream=stream)
    stream.sync()
    return ctypes.string_at(int(host.handle), host.size)


def write(buffer, byte):
    device = Device()
    device.set_current()
    stream = device.create_stream()
    buffer.fill(byte, stream=stream)
    stream.sync()


def is_known(address):
    """Whether the driver has memory at the address."""
    attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    return handle_return(driver.cuPointerGetAttributes(1, [attribute], address))[0] != 0


def open_file_count():
    return len(os.listdir("/proc/self/fd"))


def _report(pipe, function, *arguments):
    try:
        function(pipe, *arguments)
        pipe.send("passed")
    except BaseException:
        pipe.send(traceback.format_exc())


def receive(pipe):
    assert pipe.poll(PATIENCE), "the other process said nothing"
    return pipe.recv()


@contextlib.contextmanager
def child(function, *arguments, method="spawn"):
    """Runs `function(pipe, *arguments)` in a new process, yields the pipe's other end, and fails if it raises."""
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    process = context.Process(target=_report, args=(theirs, function, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
        verdict = receive(ours)
        assert verdict == "passed", verdict
        process.join(PATIENCE)
        assert process.exitcode == 0
    finally:
        process.kill()
