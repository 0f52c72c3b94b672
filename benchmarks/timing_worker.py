"""Times statements in a process of its own: one JSON request per line in, one answer in seconds out."""

import json
import math
import os
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable
from typing import Any

SAMPLE_SECONDS = 0.01
# Few enough that the driver's queue never fills, so that the host's cost is timed and not the GPU's.
BATCH = 500
UNROLL = 10  # so that the loop's own cost does not blur the ratio
THREAD_BATCHES = 5
MADE_BATCH = 20  # of operations that each use something up


def time_statement(timer: timeit.Timer, names: dict[str, Any]) -> float:
    batches = []
    end = time.perf_counter() + SAMPLE_SECONDS
    while time.perf_counter() < end:
        batches.append(timer.timeit(BATCH // UNROLL) / BATCH)
        names["settle"]()
    return statistics.median(batches)


class Operation:
    """A row of the sweep. These take from nanoseconds to milliseconds, so each finds its own size of batch."""

    def __init__(self, text: str, names: dict[str, Any]) -> None:
        self.maker, _, self.statement = text.rpartition(" => ")
        self.names, self.settle = names, names["settle"]
        fastest = min(self.time_once() for _ in range(3))
        self.size = max(1, min(MADE_BATCH if self.maker else BATCH, int(SAMPLE_SECONDS / 5 / fastest)))
        repeats = UNROLL if self.size == BATCH else 1
        self.timer = self.new_timer(self.size // repeats, repeats)

    def new_timer(self, count: int, repeats: int) -> timeit.Timer:
        loop = f"for it in made: {'; '.join([self.statement] * repeats)}"
        return timeit.Timer(loop, f"made = [{self.maker or None} for _ in range({count})]", globals=self.names)

    def time_once(self) -> float:
        seconds = self.new_timer(1, 1).timeit(1)
        self.settle()
        return seconds

    def sample(self) -> float:
        batches: list[float] = []
        end = time.perf_counter() + SAMPLE_SECONDS / 2
        while not batches or time.perf_counter() < end:
            batches.append(self.timer.timeit(1) / self.size)
            self.settle()
        return statistics.median(batches)


def time_operation(text: str, names: dict[str, Any], known: dict[str, Operation]) -> float:
    """NaN if it fails, as those do that this driver or GPU lacks."""
    try:
        if text not in known:
            known[text] = Operation(text, names)
        return known[text].sample()
    except Exception as error:
        print(f"{text} failed with {error!r}", file=sys.stderr)
        return math.nan


def time_threads(count: int, names: dict[str, Any]) -> float:
    """Each thread launches on a stream of its own, and waits for it after each batch."""
    launch, config, four, x, y, a, n = (names[name] for name in ("launch", "config", "four", "x", "y", "a", "n"))
    starts: list[float] = []
    ends: list[float] = []
    barrier = threading.Barrier(count, action=lambda: starts.append(time.perf_counter()))

    def work() -> None:
        device = names["Device"]()
        device.set_current()
        stream = device.create_stream()
        barrier.wait(timeout=60)
        for _ in range(THREAD_BATCHES):
            for _ in range(BATCH):
                launch(stream, config, four, x, y, a, n)
            stream.sync()
        ends.append(time.perf_counter())

    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if len(ends) != count:
        sys.exit("A launching thread failed.")
    return (max(ends) - starts[0]) / (count * THREAD_BATCHES * BATCH)


def main() -> None:
    names: dict[str, Any] = {"settle": lambda: None}
    exec(json.loads(sys.stdin.readline()), names)
    cores = os.sched_getaffinity(0)
    timers: dict[str, timeit.Timer] = {}
    operations: dict[str, Operation] = {}

    def time_call(code: str) -> float:
        if code not in timers:
            if code.endswith(")") and isinstance(result := eval(code, names), tuple) and result[0]:
                sys.exit(f"{code} failed with {result[0]!r}")
            timers[code] = timeit.Timer("; ".join([code] * UNROLL), globals=names)
        return time_statement(timers[code], names)

    methods: dict[str, Callable[[str], float]] = {
        "call": time_call,
        "operation": lambda code: time_operation(code, names, operations),
        "once": lambda code: timeit.timeit(code, globals=names, number=1),
        "evaluate": lambda code: eval(code, names),
        "threads": lambda code: time_threads(int(code), names),
    }
    for method, code in map(json.loads, sys.stdin):
        # Single threads all run on one core, as cores differ in their distance from the GPU.
        os.sched_setaffinity(0, {max(cores)} if method in ("call", "operation") else cores)
        print(methods[method](code), flush=True)


if __name__ == "__main__":
    main()
