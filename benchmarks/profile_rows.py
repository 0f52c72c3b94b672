"""What tracing adds to a launch, beside torch.profiler. `python benchmarks/profile_rows.py` prints it by itself.

A profiler may leave CUPTI attached, so each sample has a process of its own.
"""

import contextlib
import statistics
import subprocess
import sys
import time
from typing import Any

BATCH, BATCHES = 500, 100
# By a row's name: the profiler, and when the launches are timed.
_CASES = {
    "launch, never profiled": ("none", "inside"),
    "launch, inside profile()": ("ours", "inside"),
    "launch, inside torch.profiler": ("torch", "inside"),
    "launch, after profile()": ("ours", "after"),
    "launch, after torch.profiler": ("torch", "after"),
    "ending profile(), for each launch": ("ours", "ending"),
    "ending torch.profiler, for each launch": ("torch", "ending"),
}
PROFILE_SETUP = "from profile_rows import sample"
PROFILE_CALLS = {name: f"sample{case!r}" for name, case in _CASES.items()}


def _profiler(name: str) -> contextlib.AbstractContextManager[Any]:
    if name == "torch":
        import torch

        torch.cuda.init()
        profiler: contextlib.AbstractContextManager[Any]
        profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        return profiler
    from cuda.core import profile

    return profile() if name == "ours" else contextlib.nullcontext()


def _measure(name: str, moment: str) -> float:
    from cuda.core import Device, LaunchConfig, compile_kernel, launch

    device = Device()
    device.set_current()
    stream, config = device.create_stream(), LaunchConfig(grid=1, block=32)
    kernel = compile_kernel("__global__ void nothing() {}", "nothing")

    def time_launches() -> float:
        """In batches that never fill the driver's queue. It is a mean, as a tracer's costs come in bursts."""
        seconds = 0.0
        for _ in range(BATCHES):
            start = time.perf_counter()
            for _ in range(BATCH):
                launch(stream, config, kernel)
            seconds += time.perf_counter() - start
            stream.sync()
        return seconds / (BATCH * BATCHES)

    time_launches()
    with _profiler(name) as result:
        inside = time_launches()
        start = time.perf_counter()
    ending = (time.perf_counter() - start) / (BATCH * BATCHES)
    after = time_launches()
    if name != "none":
        seen = sum("nothing" in event.name for event in (result.events if name == "ours" else result.events()))
        if seen != BATCH * BATCHES:
            sys.exit(f"The profiler `{name}` saw {seen} of {BATCH * BATCHES} launches.")
    return {"inside": inside, "ending": ending, "after": after}[moment]


def sample(name: str, moment: str) -> float:
    """Seconds for each launch."""
    return float(subprocess.check_output([sys.executable, __file__, name, moment], text=True))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(_measure(*sys.argv[1:]))
    else:
        for row, case in _CASES.items():
            print(f"{row:40}{statistics.median(sample(*case) for _ in range(3)) * 1e9:8,.0f} ns", flush=True)
