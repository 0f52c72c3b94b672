"""What arrays, textures and surfaces have in common."""

from cuda.core._base.ownership import Holder, Resource, handle_of
from cuda.core._objects.device import Device


class DeviceObject(Holder):
    _factory: str
    _context: Resource

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(f"{type(self).__name__} cannot be made directly: use Device.{self._factory}()")

    @property
    def handle(self) -> int:
        """The driver's handle, which is 0 once closed."""
        return handle_of(self)

    @property
    def device(self) -> "Device":
        """The device that it was made on."""
        return Device(self._context.device_id)
