"""`benchmark`, and what it returns."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import number_of
from cuda.core._base.ownership import ContextScope
from cuda.core._tools.streams import current_place, is_captured, place_of_call
from cuda.core._tools.timer import Timer, Work

if TYPE_CHECKING:
    from cuda.core.typing import IsStreamType


@dataclass(frozen=True, repr=False)
class Timing:
    """How long the GPU took for each call, in milliseconds.

    samples: one time for each call, in order.
    """

    samples: tuple[float, ...]

    @property
    def median(self) -> float:
        """The typical time."""
        return self.quantile(0.5)

    @property
    def spread(self) -> float:
        """The width of the middle half of the samples."""
        return self.quantile(0.75) - self.quantile(0.25)

    def quantile(self, share: float) -> float:
        """The time that this `share` of the samples is within. Raises `ValueError` unless it is from 0 to 1."""
        if not 0 <= share <= 1:
            raise ValueError(f"share must be from 0 to 1, not {share!r}")
        ordered = sorted(self.samples)
        at = share * (len(ordered) - 1)
        below, above = ordered[math.floor(at)], ordered[math.ceil(at)]
        return below + (above - below) * (at % 1)

    def __str__(self) -> str:
        scale, unit = (1e3, "us") if self.median < 1 else (1, "ms") if self.median < 1e3 else (1e-3, "s")
        return f"{scale * self.median:.2f} {unit} (spread {scale * self.spread:.2f} {unit}, {len(self.samples)} calls)"

    def __repr__(self) -> str:
        return f"<Timing: {self}>"


def benchmark(
    function: Work,
    *,
    stream: "IsStreamType | None" = None,
    cold_l2: bool = False,
    setup: Work | None = None,
    warmup_ms: float = 25,
    duration_ms: float = 100,
    repeats: int | None = None,
) -> Timing:
    """Call `function` many times, and return how long its work takes on the GPU, without the host's cost to queue it.

    function: takes no arguments, and queues work on `stream`. Its first two calls are never timed.
    stream: by default the current stream of PyTorch or CuPy, or else the legacy default stream.
    cold_l2: whether to evict the L2 cache before each call.
    setup: is called before each call, and its work is not timed.
    warmup_ms: how long to run before timing, in at most 1,000 calls.
    duration_ms: how long to time for, in 5 to 1,000 calls.
    repeats: how many calls to time, in place of `duration_ms`.

    Raises `TypeError` or `ValueError` for a wrong argument, and `RuntimeError` if the stream is being captured.
    """
    if not callable(function):
        raise TypeError(f"function must be callable, as in lambda: kernel(...), not {type(function).__name__}")
    if setup is not None and not callable(setup):
        raise TypeError(f"setup must be callable or None, not {type(setup).__name__}")
    warmup, duration = non_negative(warmup_ms, "warmup_ms"), non_negative(duration_ms, "duration_ms")
    count = None if repeats is None else number_of(repeats, "repeats", 1)
    queue, context = current_place() if stream is None else place_of_call((), stream)
    with ContextScope(context), RelaxedCapture():
        if is_captured(queue):
            raise RuntimeError("stream is being captured, so its work does not run and cannot be timed")
        with Timer(queue, bool(cold_l2)) as timer:
            return Timing(tuple(timer.measure(function, setup, warmup, duration, count)))


def non_negative(value: object, name: str) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value}")
    return float(value)
