"""Where the work that is to be timed goes, and whether it would go into a graph."""

from cpython.object cimport PyObject

from cuda.core._base.captures cimport meets_capture
from cuda.core._base.contexts cimport context_on
from cuda.core._base.ownership cimport Resource, hold
from cuda.core._objects.launch.arguments cimport Arguments, items_of
from cuda.core._objects.launch.calls cimport Route, context_for_call, stream_for_call, stream_of_arrays
from cuda.core._objects.stream cimport Stream, as_stream

import sys

from cuda.core._base.ownership import ContextScope
from cuda.core._objects.stream import LEGACY_DEFAULT_STREAM


def place_of_call(tuple arguments not None, stream):
    """The `Stream` and the context that a kernel's call would use."""
    cdef Route route
    cdef Resource queue = stream_for_call(items_of(arguments), stream, &route)
    return hold(Stream, queue), context_for_call(None, items_of(arguments), queue, &route)


def current_place():
    """The current stream of PyTorch or else of CuPy, and its context. The legacy stream stands for their defaults."""
    cdef int device_id = -1
    handle = 0
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        current = torch.cuda.current_stream()
        handle, device_id = current.cuda_stream, current.device.index
    if cupy is not None and not handle:
        handle = cupy.cuda.get_current_stream().ptr
    with ContextScope(context_on(device_id)):
        return place_of_call((), Stream.from_handle(handle) if handle else LEGACY_DEFAULT_STREAM)


def is_captured(stream):
    """Whether work on the stream would join a capture, or spoil one. Its context must be current."""
    return meets_capture(as_stream(stream).handle)


def streams_of(values):
    """The `Stream` of each value that is an array and has one."""
    cdef int device_id = -1, library = 0
    cdef PyObject* item
    streams = []
    for value in values:
        item = <PyObject*>value
        stream = stream_of_arrays(Arguments(&item, 1), &device_id, &library)
        if stream is not None:
            streams.append(hold(Stream, stream))
    return streams
