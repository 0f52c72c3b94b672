"""Times each call of a function between two events, with the host kept ahead of the device."""

import functools
import math
from collections.abc import Callable
from time import perf_counter
from typing import Self

from cuda.core._compile.object_code import ObjectCode
from cuda.core._objects.event import Event
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.launch.launcher import launch
from cuda.core._objects.stream import Stream

Work = Callable[[], object]

FEWEST_CALLS, MOST_CALLS = 5, 1000
_MOST_IN_A_BATCH = 16  # Few enough that the driver's queue never fills.
_LONGEST_DELAY_MS = 20.0
_SPARE_DELAY_MS = 0.05

# It ends by itself, so a function that waits for the stream cannot hang. As PTX, it needs no NVRTC.
DELAY_PTX = b"""
.version 7.0
.target sm_50
.address_size 64
.visible .entry cuda_core_delay(.param .u64 nanoseconds) {
    .reg .u64 wanted, start, passed;
    .reg .pred is_early;
    ld.param.u64 wanted, [nanoseconds];
    mov.u64 start, %globaltimer;
again:
    mov.u64 passed, %globaltimer;
    sub.u64 passed, passed, start;
    setp.lt.u64 is_early, passed, wanted;
    @is_early bra again;
    ret;
}
"""


@functools.cache
def _delay_kernel() -> Kernel:
    return ObjectCode.from_ptx(DELAY_PTX).get_kernel("cuda_core_delay")


class Timer:
    """All times are in milliseconds. The stream's context must be current.

    An idle device would reach a call's first event at once, and then wait for the host to launch. So each batch of
    calls is queued behind a kernel that spins for longer than the host needs.
    """

    def __init__(self, stream: Stream, cold_l2: bool) -> None:
        device = stream.device
        self._stream = stream
        self._events: list[Event] = []
        # The cache does not evict strictly the oldest lines, so its own size would not do.
        size = 2 * device.properties.l2_cache_size if cold_l2 else 0
        self._evictor = device.memory_resource.allocate(size, stream=stream) if size else None
        self._host_time = self._round_time = math.inf  # For one call, with what comes before it.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._evictor is not None:
            self._evictor.close()

    def measure(
        self, function: Work, setup: Work | None, warmup: float, duration: float, repeats: int | None = None
    ) -> list[float]:
        """Time `repeats` calls, or else enough to fill `duration`."""
        self._host_time = math.inf
        self._batch(function, setup, 1, 0)  # The first call may compile or load code.
        self._batch(function, setup, 1, 0)
        self._sample(function, setup, warmup, 0, MOST_CALLS)
        return self._sample(function, setup, duration, repeats or FEWEST_CALLS, repeats or MOST_CALLS)

    def _sample(self, function: Work, setup: Work | None, duration: float, fewest: int, most: int) -> list[float]:
        samples: list[float] = []
        while len(samples) < fewest or (duration > 0 and len(samples) < most):
            wanted = max(duration / self._round_time, fewest - len(samples))
            room = _LONGEST_DELAY_MS / (2 * self._host_time)
            count = math.ceil(min(wanted, room, most - len(samples), _MOST_IN_A_BATCH))
            delay = min(2 * count * self._host_time + _SPARE_DELAY_MS, _LONGEST_DELAY_MS)
            samples += self._batch(function, setup, count, delay)
            duration -= count * self._round_time
        return samples

    def _batch(self, function: Work, setup: Work | None, count: int, delay: float) -> list[float]:
        stream, events = self._stream, self._events
        while len(events) < 2 * count + 1:
            events.append(stream.record(options={"timing_enabled": True}))
        origin, starts, ends = events[0], events[1 : count + 1], events[count + 1 : 2 * count + 1]
        if delay:
            launch(stream, LaunchConfig(grid=1, block=1), _delay_kernel(), round(delay * 1e6))
        stream.record(origin)
        began = perf_counter()
        for start, end in zip(starts, ends, strict=True):
            if setup is not None:
                setup()
            if self._evictor is not None:
                self._evictor.fill(0, stream=stream)
            stream.record(start)
            function()
            stream.record(end)
        # The least so far, as a function that waits for the stream also waits for the delay.
        self._host_time = min(self._host_time, max(1e3 * (perf_counter() - began) / count, 1e-6))
        ends[-1].sync()
        self._round_time = max((ends[-1] - origin) / count, 1e-6)
        return [end - start for start, end in zip(starts, ends, strict=True)]
