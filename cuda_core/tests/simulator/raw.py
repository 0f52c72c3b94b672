"""The driver's own API, made short, for the tests of the simulator."""

import contextlib
import ctypes

from cuda.bindings import driver

GLOBAL, THREAD_LOCAL, RELAXED = map(driver.CUstreamCaptureMode, range(3))
LEGACY, PER_THREAD = 1, 2
PTX = b".version 7.0\n.target sm_70\n.address_size 64\n.entry idle(.param .u64 unused) { ret; }\n\0"
Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def ok(result):
    assert not result[0], result[0].name
    return result[1] if len(result) == 2 else result[1:]


def status_of(result):
    return result[0].name.removeprefix("CUDA_ERROR_").removeprefix("CUDA_").removeprefix("STREAM_CAPTURE_")


def new_stream(is_blocking=False):
    return ok(driver.cuStreamCreate(0 if is_blocking else 1))


def record(stream):
    event = ok(driver.cuEventCreate(0))
    ok(driver.cuEventRecord(event, stream))
    return event


def is_idle(stream):
    return status_of(driver.cuStreamQuery(stream)) == "SUCCESS"


def load():
    """A library, and its kernel, which takes one pointer."""
    library = ok(driver.cuLibraryLoadData(PTX, [], [], 0, [], [], 0))
    return library, driver.CUfunction(int(ok(driver.cuLibraryGetKernel(library, b"idle"))))


def launch(kernel, stream, address=0):
    return driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, ((int(address),), (ctypes.c_void_p,)), 0)


def host_function(callback):
    return driver.CUhostFn(ctypes.cast(callback, ctypes.c_void_p).value)


def new_graph():
    graph = ok(driver.cuGraphCreate(0))
    ok(driver.cuGraphAddEmptyNode(graph, None, 0))
    return graph


def attach(graph, callback, value):
    """Give the graph the only reference to a new user object."""
    user_object = ok(driver.cuUserObjectCreate(value, host_function(callback), 1, 1))
    ok(driver.cuGraphRetainUserObject(graph, user_object, 1, 1))
    return user_object


class Capture:
    """A capture as another library would make it. Afterwards `status` says how it ended, and `graph` is its graph."""

    def __init__(self, stream, mode=RELAXED):
        self.stream, self.mode = stream, mode

    def __enter__(self):
        ok(driver.cuStreamBeginCapture(self.stream, self.mode))
        return self

    def __exit__(self, *_):
        result = driver.cuStreamEndCapture(self.stream)
        self.status, self.graph = status_of(result), result[1]


@contextlib.contextmanager
def thread_mode(mode):
    previous = ok(driver.cuThreadExchangeStreamCaptureMode(mode))
    try:
        yield
    finally:
        ok(driver.cuThreadExchangeStreamCaptureMode(previous))
