"""The flash memory in which a board keeps its identity, settings and error counts."""

from cuda.bindings import nvml
from cuda.core.system._codes import INFOROM_OBJECTS
from cuda.core.system._library import call_since
from cuda.core.system.typing import InforomObject


class InforomInfo:
    """The flash memory in which a board keeps its identity, settings and error counts. Every member asks the driver."""

    __slots__ = ("_handle",)

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def get_version(self, inforom: InforomObject | str) -> str:
        """The version of the section that `inforom` names."""
        return nvml.device_get_inforom_version(self._handle, INFOROM_OBJECTS.code(inforom, "inforom"))

    @property
    def image_version(self) -> str:
        """The version of the contents as a whole."""
        return nvml.device_get_inforom_image_version(self._handle)

    @property
    def configuration_checksum(self) -> int:
        """A checksum of the settings, which is equal on boards that are set up alike."""
        return nvml.device_get_inforom_configuration_checksum(self._handle)

    @property
    def bbx_flush_time(self) -> tuple[int, int]:
        """When the black box was last written, and for how many microseconds."""
        return call_since(12030, nvml.device_get_last_bbx_flush_time, self._handle)

    @property
    def board_part_number(self) -> str:
        """The part number of the board that the GPU is on."""
        return nvml.device_get_board_part_number(self._handle)

    def validate(self) -> None:
        """Raise `CorruptedInforomError` if a checksum is wrong."""
        nvml.device_validate_inforom(self._handle)
