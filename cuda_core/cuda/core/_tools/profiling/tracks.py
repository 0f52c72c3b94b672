"""Lays events out for a picture, so that none hides another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda.core._tools.profiling.events import TraceEvent

HOST = -1
# Beyond this many events at once, the last track takes them all, so that laying out stays linear.
_MAX_TRACKS = 64


class Track(NamedTuple):
    """A stream or a thread has more than one where its events overlap without nesting."""

    device: int  # or HOST
    lane: int
    number: int

    @property
    def label(self) -> str:
        text = f"{'Thread' if self.device == HOST else 'Stream'} {self.lane}"
        return f"{text} ({self.number + 1})" if self.number else text


def place(events: Iterable[TraceEvent]) -> Iterator[tuple[TraceEvent, Track, int]]:
    """Each event with its track, and how many ranges of that track it is inside. They come sorted by their starts."""
    lanes: dict[tuple[int, int], list[tuple[Track, list[int]]]] = {}
    for event in events:
        key = (HOST, event.thread or 0) if event.device is None else (event.device, event.stream or 0)
        tracks, end = lanes.setdefault(key, []), event.start_ns + event.duration_ns
        for track, ends in tracks:  # noqa: B007
            while ends and ends[-1] <= event.start_ns:
                ends.pop()
            if not ends or (event.device is None and end <= ends[-1]):
                break
        else:
            track, ends = Track(*key, min(len(tracks), _MAX_TRACKS)), []
            if len(tracks) < _MAX_TRACKS:
                tracks.append((track, ends))
        yield event, track, len(ends)
        ends.append(end)
