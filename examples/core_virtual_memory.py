"""A buffer grows from 2 to 64 MiB, and keeps its contents with no copy."""

import numpy as np

from cuda.core import CUDAError, Device, LegacyPinnedMemoryResource, VirtualMemoryResource
from cuda.pathfinder import DynamicLibNotFoundError

MIB = 1 << 20


def grow() -> None:
    with Device() as device, device.create_stream() as stream:
        # start: grow
        resource = VirtualMemoryResource(device)
        small = resource.allocate(2 * MIB, stream=stream)
        large = resource.modify_allocation(small, 64 * MIB)
        # end: grow
        # Both buffers start with the same memory.
        large.fill(1, stream=stream)
        small.fill(2, stream=stream)
        host = large.copy_to(LegacyPinnedMemoryResource().allocate(large.size), stream=stream)
        stream.sync()
        data = np.from_dlpack(host)
        assert (data[: small.size] == 2).all() and (data[small.size :] == 1).all()
        assert large.handle == small.handle
        print(f"The buffer grew to {large.size // MIB} MiB in place, and kept its contents")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU: {str(reason).splitlines()[0]}")
    else:
        grow()
