"""Calls the extension that build_extension.py compiled."""

import round_trip  # type: ignore[import-not-found]

from cuda.core import CUDAError, Device
from cuda.pathfinder import DynamicLibNotFoundError

try:
    device = Device()
except (DynamicLibNotFoundError, CUDAError):
    print(f"Found no GPU to call {round_trip.through_the_gpu.__name__} on.")
else:
    with device, device.create_stream() as stream:
        assert round_trip.through_the_gpu(42, stream.handle) == 42
    print("42 went through the GPU, and is right")
