"""Copies in batches, and copies with hints."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from cuda.core._base import driver
from cuda.core._base.versions import has_cuda, require_cuda
from cuda.core._objects.memory.batches import buffer_list, one_for_each
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.memory.locations import Location, to_driver
from cuda.core._objects.stream import StreamScope
from cuda.core.typing import IsStreamType


class MemcpySrcAccessOrder(StrEnum):
    """When the source may be read: in stream order, before the call returns, or at any time until the copy is done."""

    STREAM = "stream"
    DURING_API_CALL = "during_api_call"
    ANY = "any"


class MemcpyOverlapMode(StrEnum):
    """Whether the driver should try to run the copy beside kernels."""

    DEFAULT = "default"
    PREFER_OVERLAP_WITH_COMPUTE = "prefer_overlap_with_compute"


_CHOICES: dict[str, list[StrEnum]] = {
    "src_access_order": list(MemcpySrcAccessOrder),
    "overlap_mode": list(MemcpyOverlapMode),
}


@dataclass(frozen=True)
class CopyOptions:
    """Hints for a copy. The locations matter only for memory that can migrate.

    src_access_order: when the source may be read. "during_api_call" needs CUDA 13.
    src_location_hint: the `Device` or `Host` where the source is.
    dst_location_hint: the same for the destination.
    overlap_mode: whether to try to run the copy beside kernels.

    Raises `ValueError` for an unknown order or mode.
    """

    src_access_order: MemcpySrcAccessOrder | str = "stream"
    src_location_hint: Location | None = None
    dst_location_hint: Location | None = None
    overlap_mode: MemcpyOverlapMode | str = "default"

    def __post_init__(self) -> None:
        for name, members in _CHOICES.items():
            value = getattr(self, name)
            if value not in members:
                raise ValueError(f"invalid {name}: {value!r} is not one of {list(map(str, members))}")
            object.__setattr__(self, name, members[members.index(value)])


_NO_HINTS = CopyOptions()


def _attributes(options: object) -> driver.MemCpyAttributes_v1:
    if not isinstance(options, CopyOptions):
        raise TypeError(f"options must be CopyOptions, not {type(options).__name__}")
    if options.src_access_order == MemcpySrcAccessOrder.DURING_API_CALL:
        # A plain copy keeps every promise but this one.
        require_cuda(13000, "src_access_order=DURING_API_CALL")
    attributes = driver.MemCpyAttributes_v1()
    attributes.src_access_order = driver.MemCpySrcAccessOrder[options.src_access_order.upper()]
    attributes.flags_ = driver.MemCpyFlags[options.overlap_mode.upper()]
    if options.src_location_hint is not None:
        attributes.src_loc_hint = to_driver(options.src_location_hint, "src_location_hint")
    if options.dst_location_hint is not None:
        attributes.dst_loc_hint = to_driver(options.dst_location_hint, "dst_location_hint")
    return attributes


def _submit(copies: list[tuple[int, int, int, driver.MemCpyAttributes_v1]], stream: int) -> None:
    # The batched call crashes on a green context's stream (seen in driver 580).
    if copies and has_cuda(13000) and not driver.stream_get_green_ctx(stream):
        targets, sources, sizes, attributes = zip(*copies, strict=True)
        count = len(copies)
        driver.memcpy_batch_async_v2(targets, sources, sizes, count, attributes, list(range(count)), count, stream)
        return
    for target, source, size, _ in copies:
        driver.memcpy_async(target, source, size, stream)
    during_call = driver.MemCpySrcAccessOrder.DURING_API_CALL if has_cuda(13000) else None
    if any(attributes.src_access_order == during_call for *_, attributes in copies):
        driver.stream_synchronize(stream)


def copy_batch(
    stream: IsStreamType,
    srcs: Sequence[Buffer],
    dsts: Sequence[Buffer],
    *,
    options: CopyOptions | Sequence[CopyOptions] | None = None,
) -> None:
    """Queue a copy from each source to its destination. They run in any order, so none may depend on another.

    stream: where the copies are queued.
    srcs: the buffers to read.
    dsts: as many buffers to write, each of its source's size.
    options: hints for all the copies, or for each.

    Raises `ValueError` if the lists are empty, or their lengths or sizes differ, and `TypeError` if `stream` is the
    legacy default stream or is being captured.
    """
    sources, targets = buffer_list(srcs, "srcs"), buffer_list(dsts, "dsts")
    if len(sources) != len(targets):
        raise ValueError(f"srcs has length {len(sources)}, which does not match the {len(targets)} of dsts")
    hints = one_for_each(_NO_HINTS if options is None else options, len(sources), "options")
    copies = []
    described = {id(hint): hint for hint in hints}
    attributes = {key: _attributes(hint) for key, hint in described.items()}
    for index, (source, target, hint) in enumerate(zip(sources, targets, hints, strict=True)):
        if source.size != target.size:
            raise ValueError(f"size mismatch: srcs[{index}] has {source.size} bytes, and dsts[{index}] {target.size}")
        if source.size:
            copies.append((target.handle, source.handle, source.size, attributes[id(hint)]))
    with StreamScope(stream) as scope:
        if scope.is_legacy:
            raise TypeError("stream cannot be LEGACY_DEFAULT_STREAM for a batch or a copy with options")
        if scope.is_capturing:
            raise TypeError("stream cannot be in graph capture for a batch or a copy with options")
        scope.keep(*sources, *targets)
        _submit(copies, scope.handle)
