"""Moving and discarding the pages of managed memory."""

from collections.abc import Sequence

from cuda.core._base import driver
from cuda.core._base.versions import has_cuda, require_cuda
from cuda.core._objects.memory.batches import buffer_list, one_for_each
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.memory.locations import Location, to_driver
from cuda.core._objects.stream import StreamScope
from cuda.core.typing import IsStreamType


def managed_range(buffer: Buffer, name: str = "the buffer") -> tuple[int, int]:
    if not buffer.is_managed:
        raise ValueError(f"{name} is not managed memory")
    return buffer.handle, buffer.size


def _ranges(buffers: Sequence[Buffer]) -> tuple[list[int], list[int], int]:
    """The first three arguments of the driver's batched calls."""
    ranges = [managed_range(each, f"buffers[{index}]") for index, each in enumerate(buffer_list(buffers, "buffers"))]
    return [address for address, _ in ranges], [size for _, size in ranges], len(ranges)


def _targets(locations: object, count: int) -> tuple[list[driver.MemLocation_v1], list[int], int]:
    """The next three."""
    return [to_driver(location) for location in one_for_each(locations, count, "locations")], list(range(count)), count


def prefetch_batch(stream: IsStreamType, buffers: Sequence[Buffer], locations: Location | Sequence[Location]) -> None:
    """Queue on `stream` a move of the pages of each of `buffers`.

    locations: a `Device` or a `Host` for each buffer, or one for them all.

    Raises `ValueError` if there are no buffers, one is not managed memory, or the lengths differ.
    """
    ranges = _ranges(buffers)
    targets = _targets(locations, len(buffers))
    with StreamScope(stream) as scope:
        scope.keep(*buffers)
        if len(buffers) > 1 and has_cuda(13000) and not scope.is_legacy:
            driver.mem_prefetch_batch_async(*ranges, *targets, 0, scope.handle)
        else:
            for address, size, target in zip(ranges[0], ranges[1], targets[0], strict=True):
                driver.mem_prefetch_async_v2(address, size, target, 0, scope.handle)


def discard_batch(stream: IsStreamType, buffers: Sequence[Buffer]) -> None:
    """Queue on `stream` a release of the pages of `buffers`. Their contents are then undefined. Needs CUDA 13.

    Raises `ValueError` if there are no buffers, or one is not managed memory.
    """
    require_cuda(13000, "Discarding managed memory")
    ranges = _ranges(buffers)
    with StreamScope(stream) as scope:
        scope.keep(*buffers)
        driver.mem_discard_batch_async(*ranges, 0, scope.handle)


def discard_prefetch_batch(
    stream: IsStreamType, buffers: Sequence[Buffer], locations: Location | Sequence[Location]
) -> None:
    """Queue a discard and then a prefetch, which moves no data. Needs CUDA 13.

    `stream`, `buffers`, `locations` and the errors are as in `prefetch_batch`.
    """
    require_cuda(13000, "Discarding managed memory")
    ranges = _ranges(buffers)
    targets = _targets(locations, len(buffers))
    with StreamScope(stream) as scope:
        scope.keep(*buffers)
        driver.mem_discard_and_prefetch_batch_async(*ranges, *targets, 0, scope.handle)
