"""Stand-ins for another library's arrays, captures and memory, which show an early release on a GPU too."""

import contextlib
import ctypes
import gc
import time

import numpy

from cuda.bindings import driver
from cuda.core import Buffer, LaunchConfig, MemoryResource, Stream
from cuda.core.utils import StridedMemoryView

ONE = LaunchConfig(grid=1, block=1)
POISON = -1000
Mode = driver.CUstreamCaptureMode


def ok(result):
    assert result[0] == driver.CUresult.CUDA_SUCCESS, result
    return result[1] if len(result) == 2 else result[1:]


@contextlib.contextmanager
def relaxed():
    previous = ok(driver.cuThreadExchangeStreamCaptureMode(Mode.CU_STREAM_CAPTURE_MODE_RELAXED))
    try:
        yield
    finally:
        ok(driver.cuThreadExchangeStreamCaptureMode(previous))


def eventually(condition, patience=5.0):
    """Calls nothing of cuda.core, so whatever happens meanwhile happens by itself."""
    deadline = time.monotonic() + patience
    while not condition() and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.005)
    return condition()


def used_bytes(pool):
    attribute = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_CURRENT
    with relaxed():
        return int(ok(driver.cuMemPoolGetAttribute(pool.handle, attribute)))


class Cells:
    """Integers that both sides can use. They stay allocated, so that a late use gives a wrong value and no crash."""

    def __init__(self, count=64):
        self.start = int(ok(driver.cuMemHostAlloc(4 * count, 0)))
        self.values = numpy.ctypeslib.as_array((ctypes.c_int * count).from_address(self.start))
        self.values[:] = 0
        self.taken = 0

    def take(self, value=0):
        self.values[self.taken] = value
        self.taken += 1
        return self.start + 4 * (self.taken - 1)

    def __getitem__(self, address):
        return int(self.values[(address - self.start) // 4])

    def free(self):
        ok(driver.cuMemFreeHost(self.start))


class Storage:
    """Poisons its cell when it goes, as an allocator would by handing it out again."""

    def __init__(self, address):
        self.address = address

    def __del__(self):
        ctypes.c_int.from_address(self.address).value = POISON


class Poisoning(MemoryResource):
    """Hands out cells, and poisons them at once when they come back."""

    is_device_accessible, is_host_accessible, device_id = True, True, 0

    def __init__(self, cells):
        self.cells, self.freed = cells, []

    def allocate(self, size, *, stream):
        return Buffer.from_handle(self.cells.take(7), size, self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        Storage(int(ptr))
        self.freed.append(int(ptr))


class InterfaceArray:
    def __init__(self, address, stream=None, length=1):
        self.storage = Storage(address)
        handle = None if stream is None else int(stream.handle)
        interface = {"version": 3, "data": (address, False), "shape": (length,), "typestr": "<i4", "stream": handle}
        self.__cuda_array_interface__ = interface


class DLPackArray:
    """Orders the consumer's stream after its own, which it tells nobody."""

    def __init__(self, address, stream=None):
        self._view, self._stream = StridedMemoryView.from_cuda_array_interface(InterfaceArray(address), -1), stream

    def __dlpack_device__(self):
        return self._view.__dlpack_device__()

    def __dlpack__(self, *, stream=None, max_version=None):
        if self._stream is not None and stream != -1:
            Stream.from_handle(stream or 1).wait(self._stream)
        return self._view.__dlpack__(stream=-1, max_version=max_version)


class ForeignGraph:
    """A capture through the driver, as another library would make it."""

    def __init__(self, stream, mode=Mode.CU_STREAM_CAPTURE_MODE_GLOBAL):
        self._stream, self._mode = int(stream.handle), mode

    def __enter__(self):
        ok(driver.cuStreamBeginCapture(self._stream, self._mode))
        return self

    def __exit__(self, *_):
        graph = ok(driver.cuStreamEndCapture(self._stream))
        self.node_count = ok(driver.cuGraphGetNodes(graph))[-1]
        get_edges = driver.cuGraphGetEdges if driver.CUDA_VERSION >= 13000 else driver.cuGraphGetEdges_v2
        self.edge_count = ok(get_edges(graph))[-1]
        self._executable = ok(driver.cuGraphInstantiate(graph, 0))
        ok(driver.cuGraphDestroy(graph))

    def launch(self, stream):
        ok(driver.cuGraphLaunch(self._executable, stream.handle))

    def close(self):
        with relaxed():
            ok(driver.cuGraphExecDestroy(self._executable))


class OwnGraph:
    def __init__(self, stream, mode=Mode.CU_STREAM_CAPTURE_MODE_GLOBAL):
        self._builder, self._mode = stream.create_graph_builder(), mode.name.rpartition("MODE_")[2].lower()

    def __enter__(self):
        self._builder.begin_building(self._mode)
        return self

    def __exit__(self, *_):
        definition = self._builder.end_building().graph_definition
        self.node_count, self.edge_count = len(definition.nodes()), len(definition.edges())
        graph = self._builder.complete()
        self._builder.close()
        self.launch, self.close = graph.launch, graph.close
