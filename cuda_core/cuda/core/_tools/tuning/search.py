"""Runs the candidates for one call, and finds the fastest."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from cuda.core._base.errors import CUDAError, NVRTCError
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.launch.limits import is_about_limits
from cuda.core._objects.stream import Stream
from cuda.core._tools.timer import Timer
from cuda.core._tools.timing import Timing
from cuda.core._tools.tuning.backup import Backup, is_array, variables_of, written_arrays
from cuda.core._tools.tuning.candidates import Candidates
from cuda.core._tools.tuning.configs import TuningConfig, TuningResult
from cuda.core._tools.tuning.progress import Progress
from cuda.core._tools.tuning.reference import Reference

_FIRST_WARMUP_MS = 25  # For the device's clocks to rise.
_ROUND_MS = 10
# The clocks drift, so the fastest few of the first round then take turns, and only those rounds decide.
_FINAL_ROUNDS = 4
_MOST_FINALISTS = 8
_FINALIST_RATIO = 1.2


class Search:
    """`keywords` has the sizes of each candidate's call. The stream's context must be current."""

    def __init__(
        self,
        stream: Stream,
        arguments: tuple[object, ...],
        keywords: dict[TuningConfig, dict[str, Any]],
        progress: Progress,
    ) -> None:
        self._stream, self._arguments, self._keywords, self._progress = stream, arguments, keywords, progress
        self._kernels: dict[TuningConfig, Kernel] = {}  # Those that are still in the running.
        self._errors: dict[TuningConfig, Exception] = {}  # With no tracebacks, which would keep the arrays in a cycle.
        self._running: TuningConfig | None = None

    def run(
        self, candidates: Candidates, writes: Sequence[object] | None, reference: Reference | None, cold_l2: bool
    ) -> tuple[TuningResult, Kernel] | None:
        """None if the call has no threads."""
        for index, value in enumerate(writes or ()):
            if not is_array(value):
                raise TypeError(f"writes[{index}] must be an array or a Buffer, not {type(value).__name__}")
        self._check_arguments(candidates.compile(list(self._keywords), self._progress))
        if all(_has_no_threads(self._keywords[config]) for config in self._kernels):
            return None
        written = written_arrays(self._kernels.values(), self._arguments) if writes is None else writes
        try:
            with Backup([*written, *variables_of(candidates.module)], self._stream) as backup:
                if reference is not None:
                    self._stream.sync()  # It may read the arrays on any stream.
                    reference.compute(self._arguments, written, self._stream)
                self._try_each(backup, reference)
                with Timer(self._stream, cold_l2) as timer:
                    timings = self._time(timer, backup)
        except CUDAError as error:
            if self._running is not None:
                error.add_note(f"While tuning, in the trial of {self._running}")
            raise
        winner = next(iter(timings))
        return TuningResult(winner, timings, self._reasons(), False), self._kernels[winner]

    def _check_arguments(self, compiled: dict[TuningConfig, Kernel | Exception]) -> None:
        """A call with no threads checks them, and orders the stream after their producers."""
        for config, kernel in compiled.items():
            if isinstance(kernel, Exception):
                self._errors[config] = kernel
                continue
            try:
                kernel(*self._arguments, threads=0, stream=self._stream)
            except (TypeError, ValueError, OverflowError) as error:  # Such as an alignment that only some need.
                self._errors[config] = error.with_traceback(None)
            else:
                self._kernels[config] = kernel
        self._require_any()

    def _try_each(self, backup: Backup, reference: Reference | None) -> None:
        configs = list(self._kernels)
        for done, config in enumerate(configs):
            self._progress.show("tried", done, len(configs))
            backup.restore()
            if error := self._try(config, reference):
                self._errors[config] = error.with_traceback(None)
                del self._kernels[config]
        self._require_any()

    def _try(self, config: TuningConfig, reference: Reference | None) -> Exception | None:
        """Launch it once, and return why it must be skipped."""
        if _has_no_threads(self._keywords[config]):
            return ValueError("its call has no threads")
        try:
            self._launch(config)
        except (TypeError, ValueError, OverflowError) as error:
            return error
        except CUDAError as error:
            if not is_about_limits(error._status):
                raise
            return error
        self._stream.sync()
        difference = "" if reference is None else reference.difference(self._stream)
        return ValueError(difference) if difference else None

    def _launch(self, config: TuningConfig) -> None:
        self._running = config
        self._kernels[config](*self._arguments, **self._keywords[config], stream=self._stream)

    def _time(self, timer: Timer, backup: Backup) -> dict[TuningConfig, Timing]:
        """The winner comes first. Every launch finds the arrays as they were, as its work may depend on them."""

        def measure(config: TuningConfig, warmup: float = 0) -> list[float]:
            return timer.measure(partial(self._launch, config), backup.restore, warmup, _ROUND_MS)

        first = {}
        for done, config in enumerate(self._kernels):
            self._progress.show("timed", done, len(self._kernels))
            first[config] = Timing(tuple(measure(config, 0 if done else _FIRST_WARMUP_MS)))
        first = _fastest_first(first)
        limit = _FINALIST_RATIO * next(iter(first.values())).median
        finalists = [config for config, timing in first.items() if timing.median <= limit][:_MOST_FINALISTS]
        if len(finalists) == 1:
            return first
        samples: dict[TuningConfig, list[float]] = {config: [] for config in finalists}
        for done in range(_FINAL_ROUNDS):
            self._progress.show("final round", done + 1, _FINAL_ROUNDS)
            for config in finalists if done % 2 else reversed(finalists):
                samples[config] += measure(config)
        final = _fastest_first({config: Timing(tuple(times)) for config, times in samples.items()})
        return final | {config: timing for config, timing in first.items() if config not in final}

    def _reasons(self) -> dict[TuningConfig, str]:
        return {config: _reason(self._errors[config]) for config in self._keywords if config in self._errors}

    def _require_any(self) -> None:
        if self._kernels:
            return
        reasons = self._reasons()
        self._running = None
        # A compiler's error is kept for later calls. `copy` would share its notes once Dask has installed tblib.
        first = self._errors[next(iter(reasons))]
        error = type(first)(*first.args)
        vars(error).update(vars(first))
        lines = ["Every config was skipped:", *(f"  {config}: {reason}" for config, reason in reasons.items())]
        error.__notes__ = [*getattr(error, "__notes__", ()), "\n".join(lines)]
        raise error


def _fastest_first(timings: dict[TuningConfig, Timing]) -> dict[TuningConfig, Timing]:
    return dict(sorted(timings.items(), key=lambda item: item[1].median))


def _has_no_threads(keywords: dict[str, Any]) -> bool:
    extents = keywords["grid"] if keywords["threads"] is None else keywords["threads"]
    return any(extent == 0 for extent in (extents if isinstance(extents, tuple | list) else (extents,)))


def _reason(error: Exception) -> str:
    """One line."""
    log = error.log.splitlines() if isinstance(error, NVRTCError) else []
    return next((line for line in log if "error" in line), None) or str(error).partition("\n")[0]
