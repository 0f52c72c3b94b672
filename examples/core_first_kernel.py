"""The shortest way from source text to a result."""

# start: whole
import numpy as np

from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, launch

SOURCE = "__global__ void ramp(float a, float* y) { y[threadIdx.x] = a * threadIdx.x; }"

with Device() as device, device.create_stream() as stream:
    kernel = compile_kernel(SOURCE, "ramp")
    y = np.frombuffer(LegacyPinnedMemoryResource().allocate(4 * 8), np.float32)
    launch(stream, LaunchConfig(grid=1, block=8), kernel, 0.5, y)
    stream.sync()
    print(y)
    # end: whole
    assert np.array_equal(y, np.arange(8) / 2)

    # start: mistake
    try:
        launch(stream, LaunchConfig(grid=1, block=8), kernel, y)
    except TypeError as error:
        print(error)
    # end: mistake
    else:
        raise AssertionError("a launch with a missing argument went through")
