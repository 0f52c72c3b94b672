"""Another process fills this one's buffer, and an event orders its work before ours."""

import multiprocessing

import numpy as np

from cuda.core import Buffer, CUDAError, Device, DeviceMemoryResource, Event, LegacyPinnedMemoryResource
from cuda.pathfinder import DynamicLibNotFoundError


# start: receive
def fill(buffer: Buffer, filled: Event) -> None:
    with Device(buffer.device_id) as device, device.create_stream() as stream:
        buffer.fill(42, stream=stream)
        stream.record(filled)
        # An importer must close a pool's buffer before its owner does.
        buffer.close(stream)
        # end: receive


def share() -> None:
    with Device() as device, device.create_stream() as stream:
        # start: send
        pool = DeviceMemoryResource(device, {"ipc_enabled": True, "max_size": 32 << 20})
        buffer, filled = pool.allocate(1024, stream=stream), device.create_event({"ipc_enabled": True})
        stream.sync()
        # CUDA does not survive a fork.
        with multiprocessing.get_context("spawn").Pool(1) as workers:
            workers.apply(fill, (buffer, filled))
            stream.wait(filled)
            # end: send
            host = buffer.copy_to(LegacyPinnedMemoryResource().allocate(buffer.size), stream=stream)
            stream.sync()
        assert (np.from_dlpack(host) == 42).all()
        print(f"Another process wrote all {buffer.size} bytes")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU: {str(reason).splitlines()[0]}")
    else:
        share()
