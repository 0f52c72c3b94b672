"""Numbers go to the device, are doubled there, and come back. Then a pool of our own is used and trimmed."""

import numpy as np

from cuda.core import Device, DeviceMemoryResource, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, launch

SOURCE = "__global__ void twice(int* x) { x[threadIdx.x] *= 2; }"

with Device() as device, device.create_stream() as stream:
    twice = compile_kernel(SOURCE, "twice")

    # start: round-trip
    on_host = LegacyPinnedMemoryResource().allocate(4 * 256)
    numbers = np.frombuffer(on_host, np.int32)
    numbers[:] = np.arange(256)

    with device.allocate(on_host.size, stream=stream) as on_device:
        on_device.copy_from(on_host, stream=stream)
        launch(stream, LaunchConfig(grid=1, block=256), twice, on_device)
        on_device.copy_to(on_host, stream=stream)
    stream.sync()
    # end: round-trip
    assert np.array_equal(numbers, 2 * np.arange(256))

    # start: pool
    pool = DeviceMemoryResource(device, {"max_size": 64 << 20})
    with pool.allocate(1 << 20, stream=stream) as scratch:
        scratch.fill(0, stream=stream)
    stream.sync()
    pool.trim()
    # end: pool
    assert pool.attributes.reserved_mem_high > 0 == pool.attributes.reserved_mem_current
    print(f"{numbers.size} numbers came back doubled, and the pool is empty")
