"""The events of a trace, which are kept as the store's rows and unpacked when they are read."""

import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy

from cuda.core._tools.profiling.names import decoded, kernel_name

Kind: TypeAlias = Literal["kernel", "copy", "fill", "range", "mark"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_ROW = struct.Struct("=4Q3I3i3HBx")


class TraceEvent(NamedTuple):
    """One piece of work on a GPU, or one `nvtx` range or mark on the host. What does not apply is None.

    kind: "kernel", "copy", "fill", "range" or "mark".
    name: the kernel's name, the copy's direction, "fill", or the annotation's text.
    start_ns: counts from the start of the profile.
    duration_ns: how long it took. A range that was still open ends with the profile.
    device: the number of the GPU, as CUPTI gives it.
    stream: CUPTI's number for the stream.
    thread: of a range or a mark, as `threading.get_native_id()` gives it.
    nbytes: the size of a copy or a fill.
    grid: a kernel's number of blocks.
    block: a kernel's number of threads in a block.
    graph: CUPTI's number for the graph that ran it.
    """

    kind: Kind
    name: str
    start_ns: int
    duration_ns: int
    device: int | None = None
    stream: int | None = None
    thread: int | None = None
    nbytes: int | None = None
    grid: tuple[int, int, int] | None = None
    block: tuple[int, int, int] | None = None
    graph: int | None = None


class Recording:
    """What the store held between the times `origin` and `end`. It yields its events in the order of their starts."""

    def __init__(self, rows: bytes = b"", names: bytes = b"", origin: int = 0, end: int = 0) -> None:
        table = numpy.frombuffer(rows, numpy.uint64).reshape(-1, _ROW.size // 8)
        self._rows = table[numpy.argsort(table[:, 0], kind="stable")].reshape(-1)
        self._names, self._end = names, end
        # The GPU's times are converted, and may fall a little early. Perfetto drops an event that starts before 0.
        self._origin = min(origin, int(self._rows[0])) if rows else origin

    def __len__(self) -> int:
        return self._rows.nbytes // _ROW.size

    def __iter__(self) -> Iterator[TraceEvent]:
        names: dict[tuple[int, int], str] = {}
        for row in _ROW.iter_unpack(self._rows.data):
            start, end, size, lane, place, device, graph = row[:7]
            kind = KINDS[row[13]]
            if (name := names.get(key := (place, row[13]))) is None:
                text = self._names[place : self._names.index(0, place)]
                name = names[key] = kernel_name(text) if kind == "kernel" else decoded(text)
            # A range that is still open ends with the profile.
            times = start - self._origin, (end or max(self._end, start)) - start
            if kind == "kernel":
                yield TraceEvent(kind, name, *times, device, lane, None, None, row[7:10], row[10:13], graph or None)
            elif kind in ("copy", "fill"):
                yield TraceEvent(kind, name, *times, device, lane, None, size, None, None, graph or None)
            else:
                yield TraceEvent(kind, name, *times, None, None, lane)
