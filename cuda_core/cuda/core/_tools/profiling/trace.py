"""What `profile()` gives."""

from __future__ import annotations

import os
from html import escape

from cuda.core._tools.profiling import chrome
from cuda.core._tools.profiling.events import Recording, TraceEvent
from cuda.core._tools.profiling.table import table_text
from cuda.core._tools.profiling.timeline import timeline_svg

_UNFINISHED = "The trace is still being recorded: read it after its `with` block."


class Trace:
    """What `profile()` recorded. It prints as a table, and a notebook shows it as a timeline.

    Reading it inside its `with` block raises `RuntimeError`.
    """

    __slots__ = ("_dropped", "_events", "_notes", "_recording")
    _recording: Recording | None
    _events: tuple[TraceEvent, ...] | None

    def __init__(self) -> None:
        raise RuntimeError("a Trace cannot be made directly: use `with profile() as trace:`")

    @classmethod
    def _unfinished(cls) -> Trace:
        trace = cls.__new__(cls)
        trace._recording = trace._events = None
        return trace

    def _finish(self, recording: Recording, dropped: int, notes: list[str]) -> None:
        self._dropped, self._notes, self._recording = dropped, tuple(notes), recording

    def _finished(self) -> Recording:
        if self._recording is None:
            raise RuntimeError(_UNFINISHED)
        return self._recording

    @property
    def events(self) -> tuple[TraceEvent, ...]:
        """Every event, in the order of their starts."""
        if self._events is None:
            self._events = tuple(self._finished())
        return self._events

    @property
    def dropped(self) -> int:
        """How many events happened, but are not in `events`."""
        self._finished()
        return self._dropped

    @property
    def notes(self) -> tuple[str, ...]:
        """What the trace lacks, and why. It is empty if the trace is whole."""
        self._finished()
        return self._notes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, which is JSON that Perfetto opens, to the file `path`.

        Raises `TypeError` if `path` is not a path, and `OSError` if it cannot be written. An older file is then intact.
        """
        if not isinstance(path, str | bytes | os.PathLike):
            raise TypeError(f"path must be a str or a path, not {type(path).__name__}")
        if not (name := os.fsdecode(path)):
            raise FileNotFoundError("path is empty")
        chrome.save(name, self._finished(), {"dropped": self._dropped, "notes": self._notes})

    def __repr__(self) -> str:
        if self._recording is None:
            return _UNFINISHED
        return "\n\n".join([table_text(self._recording), *self._notes])

    def _repr_html_(self) -> str:
        picture = timeline_svg(self._recording) if self._recording else ""
        # MathJax would take the text between two dollar signs for a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{picture}<pre>{escape(repr(self))}</pre></div>'
