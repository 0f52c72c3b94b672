"""A loop that allocates scratch memory at each step gets the same block each time."""

from cuda.core import CachingMemoryResource, Device

with Device() as device, device.create_stream() as stream:
    # start: cache
    device.memory_resource = cache = CachingMemoryResource(device.memory_resource)
    for step in range(200):
        with device.allocate(1 << 20, stream=stream) as scratch:
            scratch.fill(step, stream=stream)
    print(f"{cache.used_bytes} bytes are in use, and {cache.cached_bytes} are cached")
    given_back = cache.trim()
    # end: cache
    assert (given_back, cache.used_bytes, cache.cached_bytes) == (1 << 20, 0, 0)
