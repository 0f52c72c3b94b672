"""Sets of multiprocessors, and splitting them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.errors import CUDAError, handle_return
from cuda.core._base.options import read_options
from cuda.core._base.versions import has_cuda, require_cuda
from cuda.core._features.partition.share import Share
from cuda.core._objects.device import Device

_STRUCTURED_SPLIT = 13010

_Split = tuple[list[driver.DevResource_v1], driver.DevResource_v1]


@dataclass
class SMResourceOptions:
    """Options for `SMResource.split`. With several groups, each field is one value or a sequence as long as `count`.

    count: the multiprocessors in a group. A sequence asks for several groups, and None leaves the number to the driver.
    coscheduled_sm_count: how many of them must be able to run one cluster together. Needs CUDA 13.1.
    preferred_coscheduled_sm_count: a larger such number, to reach where possible. Needs CUDA 13.1.
    backfill: lets the driver fill a group with any multiprocessors. Ignored before CUDA 13.1.
    """

    count: int | Sequence[int | None] | None = None
    coscheduled_sm_count: int | Sequence[int | None] | None = None
    preferred_coscheduled_sm_count: int | Sequence[int | None] | None = None
    backfill: bool | Sequence[bool] = False


class _Group(NamedTuple):
    """0 leaves a number to the driver."""

    sm_count: int
    coscheduled: int
    preferred_coscheduled: int
    backfill: int


def _column(options: SMResourceOptions, name: str) -> list[int]:
    value, group_count = getattr(options, name), len(options.count) if isinstance(options.count, Sequence) else 1
    if not isinstance(value, Sequence):
        value = [value] * group_count
    elif not isinstance(options.count, Sequence):
        raise ValueError(f"{name} is a sequence, so count must be one too")
    elif len(value) != group_count:
        raise ValueError(f"{name} has length {len(value)}, and count has length {group_count}")
    return [0 if each is None else integer(each, name) for each in value]


def _read_groups(options: SMResourceOptions) -> list[_Group]:
    names = ("count", "coscheduled_sm_count", "preferred_coscheduled_sm_count", "backfill")
    groups = [_Group(*row) for row in zip(*(_column(options, name) for name in names), strict=True)]
    if not groups:
        raise ValueError("count must not be empty")
    return groups


def _split_structured(whole: driver.DevResource_v1, groups: list[_Group]) -> _Split:
    requests = [driver.DevSmResourceGroupParams() for _ in groups]
    for request, group in zip(requests, groups, strict=True):
        request.sm_count = group.sm_count
        request.coscheduled_sm_count = group.coscheduled
        request.preferred_coscheduled_sm_count = group.preferred_coscheduled
        request.flags_ = driver.DevSmResourceGroupFlags.BACKFILL if group.backfill else 0
    parts, remainder = driver.dev_sm_resource_split(len(requests), whole, 0, requests)
    return list(parts), remainder


def _split_evenly(whole: driver.DevResource_v1, groups: list[_Group]) -> _Split:
    if any(group.coscheduled or group.preferred_coscheduled for group in groups):
        require_cuda(_STRUCTURED_SPLIT, "A split with coscheduled_sm_count or preferred_coscheduled_sm_count")
    if len({group.sm_count for group in groups}) > 1:
        require_cuda(_STRUCTURED_SPLIT, "A split whose groups differ in count")
    # The form in `v2.driver` takes no number of groups, so it would leave a smaller remainder.
    from cuda.bindings.driver import CUdevResource, cuDevSmResourceSplitByCount

    result = cuDevSmResourceSplitByCount(len(groups), CUdevResource(_ptr=whole.ptr), 0, groups[0].sm_count)
    parts, made, remainder = handle_return(result)
    records = [driver.DevResource_v1.from_ptr(each.getPtr(), owner=each) for each in (*parts[:made], remainder)]
    return records[:-1], records[-1]


class SMResource(Share):
    """Some of a device's streaming multiprocessors. It comes from `resources.sm`, or from `split`."""

    _is_dry_run = False

    def split(
        self, options: SMResourceOptions | dict[str, Any], *, dry_run: bool = False
    ) -> "tuple[list[SMResource], SMResource]":
        """Return a list of disjoint groups, and what is left.

        options: an `SMResourceOptions`, or a dict of its fields. Groups that differ in count need CUDA 13.1.
        dry_run: gives groups that can be read, but cannot make a context.

        Raises `ValueError` if the fields differ in length, and `CUDAError` if the driver refuses the split.
        """
        groups = _read_groups(read_options(SMResourceOptions, options))
        try:
            parts, remainder = (_split_structured if has_cuda(_STRUCTURED_SPLIT) else _split_evenly)(self._raw, groups)
        except CUDAError as error:
            error.add_note(
                f"count asks for {[group.sm_count for group in groups]} of {self.sm_count} multiprocessors. "
                "To split the result of a split, make a context from it, and split that context's resources.sm."
            )
            raise
        results = [SMResource._wrap(raw, self._device_id) for raw in (*parts, remainder)]
        for result in results:
            result._is_dry_run = dry_run
        return results[:-1], results[-1]

    def _documented_limits(self) -> tuple[int, int]:
        """The least size and the alignment, which CUDA 12 gives only in its manual, and 13.0 only for a whole."""
        major = Device(self._device_id).compute_capability.major
        return (8, 8) if major >= 9 else {8: (4, 2), 7: (2, 2)}.get(major, (1, 1))

    @property
    def sm_count(self) -> int:
        """How many multiprocessors there are."""
        return int(self._raw.sm.sm_count)

    @property
    def min_partition_size(self) -> int:
        """The fewest multiprocessors that a group can have."""
        return (self._raw.sm.min_sm_partition_size if has_cuda(13000) else 0) or self._documented_limits()[0]

    @property
    def coscheduled_alignment(self) -> int:
        """How many multiprocessors are sure to be in one processing cluster. A group's size is a multiple of it."""
        return (self._raw.sm.sm_coscheduled_alignment if has_cuda(13000) else 0) or self._documented_limits()[1]

    @property
    def flags(self) -> int:
        """The `CUdevSmResourceGroup_flags` that the group was split with."""
        return int(self._raw.sm.flags_) if has_cuda(_STRUCTURED_SPLIT) else 0

    def __repr__(self) -> str:
        return f"<SMResource sm_count={self.sm_count} device_id={self._device_id}>"
