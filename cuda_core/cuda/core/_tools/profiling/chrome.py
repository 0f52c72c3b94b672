"""Writes Chrome's Trace Event Format, which Perfetto reads."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from cuda.core._tools.profiling.events import TraceEvent
from cuda.core._tools.profiling.tracks import HOST, Track, place

FORMAT_VERSION = 1  # Of what we put in `cat`, `args` and `otherData`.
_DETAILS = ("nbytes", "grid", "block", "graph")


def _entries(events: Iterable[TraceEvent]) -> Iterator[dict[str, Any]]:
    """The host is process 1, and each GPU one of the next. Each track is a thread."""
    threads: dict[Track, int] = {}
    processes = set()
    for event, track, _ in place(events):
        process = track.device - HOST + 1
        if process not in processes:
            processes.add(process)
            name = "Host" if track.device == HOST else f"GPU {track.device}"
            yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
        if track not in threads:
            # Perfetto takes a thread that has a process's number for its main one.
            threads[track] = 1000 + len(threads)
            yield {
                "ph": "M",
                "name": "thread_name",
                "pid": process,
                "tid": threads[track],
                "args": {"name": track.label},
            }
        entry = {
            "name": event.name,
            "cat": event.kind,
            "pid": process,
            "tid": threads[track],
            "ts": event.start_ns / 1000,
        }
        if event.kind == "mark":
            yield entry | {"ph": "i", "s": "t"}
        else:
            details = {name: value for name in _DETAILS if (value := getattr(event, name)) is not None}
            yield entry | {"ph": "X", "dur": event.duration_ns / 1000, "args": details}


def _pieces(events: Iterable[TraceEvent], other_data: dict[str, Any]) -> Iterator[str]:
    other_data = {"producer": "cuda.core", "format_version": FORMAT_VERSION, **other_data}
    yield f'{{"displayTimeUnit": "ns", "otherData": {json.dumps(other_data)}, "traceEvents": ['
    separator = "\n"
    for entry in _entries(events):
        yield separator + json.dumps(entry)
        separator = ",\n"
    yield "\n]}\n"


def save(path: str, events: Iterable[TraceEvent], other_data: dict[str, Any]) -> None:
    """A file is replaced whole, or not at all."""
    if os.path.exists(path) and not os.path.isfile(path):  # Such as a pipe, which must stay one.
        with open(path, "w", encoding="ascii") as file:
            file.writelines(_pieces(events, other_data))
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".trace-{os.urandom(8).hex()}")
    try:
        with open(draft, "x", encoding="ascii") as file:
            file.writelines(_pieces(events, other_data))
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
