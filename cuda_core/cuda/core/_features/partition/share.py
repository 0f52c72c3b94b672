"""What the kinds of hardware resource have in common."""

from typing import NoReturn, Self

from cuda.core._base import driver


class Share:
    """A description of some of a device's hardware. It reserves nothing."""

    _raw: driver.DevResource_v1
    _device_id: int

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(f"{type(self).__name__} cannot be made directly: start from Device.resources")

    @classmethod
    def _wrap(cls, raw: driver.DevResource_v1, device_id: int) -> Self:
        share = cls.__new__(cls)
        share._raw, share._device_id = raw, device_id
        return share

    @property
    def handle(self) -> int:
        """The address of the `CUdevResource`, which lasts as long as this object."""
        return self._raw.ptr

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} belongs to this process, and cannot be pickled or copied")
