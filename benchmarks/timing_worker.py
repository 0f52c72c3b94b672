"""Times statements in a process of its own: one JSON request per line in, one answer in seconds out."""

import json
import os
import statistics
import sys
import threading
import time
import timeit
from typing import Any

SAMPLE_SECONDS = 0.01
# Few enough that the driver's queue never fills, so that the host's cost is timed and not the GPU's.
BATCH = 500
UNROLL = 10  # so that the loop's own cost does not blur the ratio
THREAD_BATCHES = 5


def time_statement(timer: timeit.Timer, names: dict[str, Any]) -> float:
    batches = []
    end = time.perf_counter() + SAMPLE_SECONDS
    while time.perf_counter() < end:
        batches.append(timer.timeit(BATCH // UNROLL) / BATCH)
        names["settle"]()
    return statistics.median(batches)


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
    for line in sys.stdin:
        request = json.loads(line)
        # Single threads all run on one core, as cores differ in their distance from the GPU.
        os.sched_setaffinity(0, {max(cores)} if isinstance(request, str) else cores)
        if isinstance(request, dict):
            print(timeit.timeit(request["once"], globals=names, number=1), flush=True)
            continue
        if isinstance(request, list):
            print(eval(request[0], names), flush=True)
            continue
        if isinstance(request, int):
            print(time_threads(request, names), flush=True)
            continue
        if request not in timers:
            if request.endswith(")") and isinstance(result := eval(request, names), tuple) and result[0]:
                sys.exit(f"{request} failed with {result[0]!r}")
            timers[request] = timeit.Timer("; ".join([request] * UNROLL), globals=names)
        print(time_statement(timers[request], names), flush=True)


if __name__ == "__main__":
    main()
