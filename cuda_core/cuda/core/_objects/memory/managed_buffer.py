"""Buffers of managed memory, and the advice that the driver keeps about them."""

from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from cuda.core._base import driver
from cuda.core._objects.device import Device
from cuda.core._objects.host import Host
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.memory.locations import Location, from_driver, to_driver
from cuda.core._objects.memory.migration import discard_batch, discard_prefetch_batch, managed_range, prefetch_batch
from cuda.core.typing import IsStreamType

_HOST_ORDINAL = -1


def _advise(buffer: Buffer, advice: str, location: object) -> None:
    """Where the advice takes no location, the driver still wants a valid one."""
    driver.mem_advise_v2(*managed_range(buffer), driver.MemAdvise[advice], to_driver(location))


def _query(buffer: Buffer, name: str, count: int = 1) -> Any:
    attribute = driver.MemRangeAttribute[name]
    return driver.mem_range_get_attribute(4 * count, attribute, *managed_range(buffer))


def _query_location(buffer: Buffer, name: str) -> Location | None:
    kind = _query(buffer, f"{name}_TYPE")
    return from_driver(kind, _query(buffer, f"{name}_ID")) if kind else None


def _check_accessor(location: object) -> None:
    to_driver(location)
    if isinstance(location, Host) and location is not Host():
        raise ValueError(f"accessed_by takes a Device or Host(), and no NUMA node such as {location}")


class AccessedBy(MutableSet[Location]):
    """The processors that keep a buffer mapped. It holds nothing itself: every use goes to the driver."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer

    @classmethod
    def _from_iterable(cls, locations: Iterable[Any]) -> set[Any]:
        return set(locations)

    def _members(self) -> list[Location]:
        ordinals = _query(self._buffer, "ACCESSED_BY", len(Device.get_all_devices()) + 1)
        return [Host() if each == _HOST_ORDINAL else Device(each) for each in ordinals if each >= _HOST_ORDINAL]

    def __contains__(self, location: object) -> bool:
        return location in self._members()

    def __iter__(self) -> Iterator[Location]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())

    def add(self, location: Location) -> None:
        """Have `location`, a `Device` or `Host()`, keep the pages mapped. Raises `ValueError` for a NUMA node."""
        _check_accessor(location)
        _advise(self._buffer, "SET_ACCESSED_BY", location)

    def discard(self, location: Location) -> None:
        """Withdraw that advice for `location`, if it was given."""
        if location in self:
            _advise(self._buffer, "UNSET_ACCESSED_BY", location)

    def __repr__(self) -> str:
        return f"AccessedBy({self._members()})"


class ManagedBuffer(Buffer):
    """Managed memory. It comes from `ManagedMemoryResource`, or from `ManagedBuffer.from_handle`.

    Its properties give advice to the driver when they are set. They and its methods raise `ValueError` if the memory is
    not managed.
    """

    __slots__ = ()

    @property
    def read_mostly(self) -> bool:
        """Whether each processor that reads the pages gets a copy of them."""
        return bool(_query(self, "READ_MOSTLY"))

    @read_mostly.setter
    def read_mostly(self, value: bool) -> None:
        _advise(self, "SET_READ_MOSTLY" if value else "UNSET_READ_MOSTLY", Host())

    @property
    def preferred_location(self) -> Location | None:
        """Where the driver tries to keep the pages."""
        return _query_location(self, "PREFERRED_LOCATION")

    @preferred_location.setter
    def preferred_location(self, value: Location | None) -> None:
        if value is None:
            _advise(self, "UNSET_PREFERRED_LOCATION", Host())
        else:
            _advise(self, "SET_PREFERRED_LOCATION", value)

    @property
    def last_prefetch_location(self) -> Location | None:
        """Where the pages were last asked to go, if that is one place. They may not have arrived."""
        return _query_location(self, "LAST_PREFETCH_LOCATION")

    @property
    def accessed_by(self) -> AccessedBy:
        """A live set of the processors that keep the pages mapped."""
        return AccessedBy(self)

    @accessed_by.setter
    def accessed_by(self, locations: Iterable[Location]) -> None:
        wanted, current = list(locations), AccessedBy(self)
        for location in wanted:
            _check_accessor(location)
        for location in set(current).difference(wanted):
            current.discard(location)
        for location in wanted:
            current.add(location)

    def prefetch(self, location: Location, *, stream: IsStreamType) -> None:
        """Queue on `stream` a move of the pages to `location`, a `Device` or a `Host`."""
        prefetch_batch(stream, [self], [location])

    def discard(self, *, stream: IsStreamType) -> None:
        """Queue on `stream` a release of the pages. Their contents are then undefined. Needs CUDA 13."""
        discard_batch(stream, [self])

    def discard_prefetch(self, location: Location, *, stream: IsStreamType) -> None:
        """Queue on `stream` a discard and then a prefetch to `location`, which moves no data. Needs CUDA 13."""
        discard_prefetch_batch(stream, [self], [location])
