"""Which other devices can use a pool's memory."""

from collections.abc import Iterable, Iterator, MutableSet
from collections.abc import Set as AbstractSet
from itertools import chain
from typing import Any, Self

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._objects.device import Device
from cuda.core._objects.memory.locations import NO_ACCESS, READ_WRITE, access_for, to_driver
from cuda.core._objects.memory.pool import DeviceMemoryResource


def read_devices(devices: Iterable[Device | int], name: str) -> set[Device]:
    if not isinstance(devices, Iterable):
        raise TypeError(f"{name} must be an iterable of devices or ordinals, not {type(devices).__name__}")
    chosen = list(devices)
    # To `Device`, None means the current one.
    if None in chosen:
        raise TypeError(f"{name} must hold devices or ordinals, not None")
    return {Device(each) for each in chosen}


def check_peers(peers: Iterable[Device], owner: Device, name: str) -> None:
    for peer in peers:
        if not peer.can_access_peer(owner):
            raise ValueError(f"{name}: device {peer.device_id} cannot access the memory of device {owner.device_id}")


def _among(candidates: Iterable[object]) -> set[Device]:
    """What is not a device is in no set of them."""
    listed = list(candidates)
    return {device for device in Device.get_all_devices() if device in listed or device.device_id in listed}


class PeerAccess(MutableSet[Device]):
    """A pool's peers, given as devices or ordinals. The pool's own device is ignored.

    It holds nothing itself. A change remaps every buffer, which is slow, so each is a single call to the driver.

    Adding a device that cannot access the pool's device raises `ValueError`, and changes nothing.
    """

    def __init__(self, pool: DeviceMemoryResource) -> None:
        self._pool = pool

    @classmethod
    def _from_iterable(cls, devices: Iterable[Any]) -> set[Any]:
        return set(devices)

    def __iter__(self) -> Iterator[Device]:
        pool = self._pool._live_handle()
        others = [device for device in Device.get_all_devices() if device.device_id != self._pool.device_id]
        with RelaxedCapture():
            return iter([each for each in others if driver.mem_pool_get_access(pool, to_driver(each))])

    def __contains__(self, device: object) -> bool:
        return any(each in _among([device]) for each in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def replace(self, devices: Iterable[Device | int]) -> None:
        """Give access to `devices` alone. If one of them cannot have it, nothing changes."""
        owner, current = Device(self._pool.device_id), set(self)
        wanted = read_devices(devices, "peer_accessible_by") - {owner}
        check_peers(wanted - current, owner, "peer_accessible_by")
        changes = [
            access_for(to_driver(device), READ_WRITE if device in wanted else NO_ACCESS)
            for device in sorted(wanted ^ current, key=int)
        ]
        if changes:
            with RelaxedCapture():
                driver.mem_pool_set_access(self._pool._live_handle(), changes, len(changes))

    def add(self, value: Device | int) -> None:
        """Give access to the device `value`."""
        self.update([value])

    def discard(self, value: Device | int) -> None:
        """Take access from the device `value`, if it has it."""
        self.difference_update([value])

    def clear(self) -> None:
        """Take access from every peer."""
        self.replace(())

    def update(self, *others: Iterable[Device | int]) -> None:
        """Give access to every device in `others`."""
        self.replace(chain(self, *others))

    def difference_update(self, *others: Iterable[Device | int]) -> None:
        """Take access from every device in `others`."""
        self.replace(set(self) - _among(chain(*others)))

    def intersection_update(self, *others: Iterable[Device | int]) -> None:
        """Keep only the peers that are in all of `others`."""
        self.replace(set(self).intersection(*map(_among, others)))

    def symmetric_difference_update(self, other: Iterable[Device | int]) -> None:
        """Give access to each device in `other` that lacks it, and take it from each that has it."""
        self.replace(set(self) ^ read_devices(other, "peer_accessible_by"))

    def __ior__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __isub__(self, other: AbstractSet[Any]) -> Self:
        self.difference_update(other)
        return self

    def __iand__(self, other: AbstractSet[Any]) -> Self:
        self.intersection_update(other)
        return self

    def __ixor__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.symmetric_difference_update(other)
        return self

    def __repr__(self) -> str:
        return f"PeerAccess({list(self)})"
