"""`profile()`."""

import threading
import warnings
from contextlib import AbstractContextManager

from cuda.core._base import checks, process
from cuda.core._base.errors import CUDAWarning
from cuda.core._tools.profiling import other_tools, store
from cuda.core._tools.profiling.events import Recording
from cuda.core._tools.profiling.trace import Trace
from cuda.core._tools.profiling.tracer import BusyError, Tracer

_turn = threading.Lock()


def _renew_turn() -> None:
    global _turn
    _turn = threading.Lock()


process.on_fork(after_in_child=_renew_turn)
other_tools.attach_to_nvtx()


class _Session(AbstractContextManager[Trace, None]):
    def __init__(self, max_events: int) -> None:
        self._max_events = max_events

    def __enter__(self) -> Trace:
        if not _turn.acquire(blocking=False):
            raise RuntimeError("profile() is already recording, and it covers the whole process")
        try:
            self._generation, self._trace = process.generation(), Trace._unfinished()
            self._tracer = self._start()
        except BaseException:
            _turn.release()
            raise
        return self._trace

    def _start(self) -> Tracer | None:
        other_tools.attach_to_nvtx()
        tracer = Tracer()
        try:
            tracer.prepare()
            self._origin = store.open_store(self._max_events)
            tracer.start()
        except BaseException as error:
            store.close_store()
            if not isinstance(error, BusyError):
                raise
            self._refusal = f"Nothing was recorded, as {error} is profiling this process."
            warnings.warn(self._refusal, CUDAWarning, stacklevel=3)
            return None
        return tracer

    def __exit__(self, *_: object) -> None:
        if self._generation != process.generation():
            self._trace._finish(Recording(), 0, ["Nothing was recorded: this is a forked child."])
            return
        try:
            if self._tracer is None:
                self._trace._finish(Recording(), 0, [self._refusal])
                return
            try:
                self._tracer.stop()
            finally:
                losses = self._collect(self._tracer)
        finally:
            _turn.release()
        for loss in losses:
            warnings.warn(loss, CUDAWarning, stacklevel=2)

    def _collect(self, tracer: Tracer) -> list[str]:
        """Finish the trace, and say what it lacks."""
        rows, names, unkept, end = store.close_store()
        recording, dropped, losses = Recording(rows, names, self._origin, end), unkept + tracer.dropped, []
        if dropped:
            cause = "their work had not finished, or there was no memory for them"
            if len(recording) == self._max_events:
                cause = f"the trace reached max_events={self._max_events}"
            losses.append(f"{dropped:,} of {dropped + len(recording):,} events were dropped: {cause}.")
        if tracer.was_displaced:
            losses.append("The trace is incomplete: another profiler started meanwhile, and took over.")
        self._trace._finish(recording, dropped, [*losses, *filter(None, [other_tools.why_ranges_are_missing()])])
        return losses


def profile(*, max_events: int = 2_000_000) -> AbstractContextManager[Trace, None]:
    """Record every kernel, copy and fill of the process, and the ranges of `nvtx`: `with profile() as trace:`.

    The end of the block waits for the GPU, and the `Trace` can be read from then on. Under another profiler, the block
    runs unrecorded, with a `CUDAWarning`.

    `max_events` bounds the trace, which takes 64 bytes for each. Any more are counted in `trace.dropped`.

    Raises `TypeError` or `ValueError` for a bad `max_events`. Entering the block raises `RuntimeError` if CUPTI is
    missing or of an unknown version, or if a profile is being recorded, and `CUDAError` if the driver or CUPTI fails.
    """
    return _Session(checks.number_of(max_events, "max_events", 1, 2**31))
