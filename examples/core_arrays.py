"""CuPy arrays and PyTorch tensors as kernel arguments, and a buffer as their array. Nothing is copied."""

import importlib
import importlib.util

from cuda.core import Device, LaunchConfig, compile_kernel, launch
from cuda.core.utils import StridedMemoryView

SOURCE = "__global__ void square(float* x) { x[threadIdx.x] *= x[threadIdx.x]; }"

installed = [name for name in ("cupy", "torch") if importlib.util.find_spec(name)]
if not installed:
    raise SystemExit("This example needs CuPy or PyTorch.")

with Device() as device, device.create_stream() as stream:
    kernel = compile_kernel(SOURCE, "square")
    for name in installed:
        # start: share
        buffer = device.allocate(4 * 8, stream=stream)
        buffer.fill(0, stream=stream)
        stream.sync()
        array = importlib.import_module(name).from_dlpack(StridedMemoryView.from_buffer(buffer, (8,), dtype="float32"))
        array += 3

        # The launch waits for the addition, though that is on the library's own stream.
        launch(stream, LaunchConfig(grid=1, block=8), kernel, array)
        stream.sync()

        assert array.tolist() == [9] * 8
        # end: share
        assert StridedMemoryView.from_dlpack(array, -1).ptr == buffer.handle
        print(f"{name} and cuda.core shared the memory at {buffer.handle:#x}")
