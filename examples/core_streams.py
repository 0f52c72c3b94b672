"""Two streams, an event between them, a host function, and a kernel that takes a struct."""

import ctypes

import numpy as np

from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, host_launch, launch

SOURCE = """
struct Line { float slope, intercept; };
__global__ void sample(Line line, float* y) { y[threadIdx.x] = line.slope * threadIdx.x + line.intercept; }
"""


class Line(ctypes.Structure):
    _fields_ = (("slope", ctypes.c_float), ("intercept", ctypes.c_float))


with Device() as device, device.create_stream() as compute, device.create_stream() as transfer:
    kernel = compile_kernel(SOURCE, "sample")
    on_device = device.allocate(4 * 256, stream=compute)
    on_host = LegacyPinnedMemoryResource().allocate(on_device.size)
    y = np.frombuffer(on_host, np.float32)
    totals: list[float] = []

    # start: events
    start = compute.record(options={"timing_enabled": True})
    launch(compute, LaunchConfig(grid=1, block=256), kernel, Line(2, 1), on_device)
    end = compute.record(options={"timing_enabled": True})

    transfer.wait(end)
    on_device.copy_to(on_host, stream=transfer)
    on_device.close(transfer)
    host_launch(transfer, lambda: totals.append(float(y.sum())))
    transfer.sync()
    # end: events

    assert totals == [256**2]
    print(f"The first 256 odd numbers add up to {totals[0]:.0f}. The kernel took {end - start:.3f} ms.")
