"""Clock speeds and performance states. State 0 is the fastest, and 15 the slowest."""

from dataclasses import dataclass

from cuda.bindings import nvml
from cuda.core.system._arguments import performance_state
from cuda.core.system._codes import CLOCK_IDS, CLOCK_TYPES
from cuda.core.system._library import call_since
from cuda.core.system.typing import ClockId, ClockType


@dataclass(frozen=True, slots=True)
class ClockOffsets:
    """How far a clock is shifted, `clock_offset_mhz`, within the range `min_offset_mhz` to `max_offset_mhz`."""

    clock_offset_mhz: int
    min_offset_mhz: int
    max_offset_mhz: int


class ClockInfo:
    """One clock of a device. Every method asks the driver."""

    __slots__ = ("_handle", "_type")

    def __init__(self, handle: int, clock_type: ClockType | str) -> None:
        self._handle = handle
        self._type = CLOCK_TYPES.code(clock_type, "clock_type")

    def get_current_mhz(self, clock_id: ClockId | str = ClockId.CURRENT) -> int:
        """The clock's speed now, or the other speed that `clock_id` names."""
        return nvml.device_get_clock(self._handle, self._type, CLOCK_IDS.code(clock_id, "clock_id"))

    def get_max_mhz(self) -> int:
        """The clock's highest speed."""
        return nvml.device_get_max_clock_info(self._handle, self._type)

    def get_max_customer_boost_mhz(self) -> int:
        """The highest boost speed that the board's maker has set."""
        return nvml.device_get_max_customer_boost_clock(self._handle, self._type)

    def get_min_max_clock_of_pstate_mhz(self, pstate: int) -> tuple[int, int]:
        """The lowest and the highest speed in the performance state `pstate`, from 0 to 15."""
        return nvml.device_get_min_max_clock_of_p_state(self._handle, self._type, performance_state(pstate))

    def get_offsets(self, pstate: int) -> ClockOffsets:
        """The clock's offset, and its limits, in the performance state `pstate`. Needs a driver for CUDA 12.5."""
        found = call_since(12050, nvml.device_get_clock_offsets, self._handle, self._type, performance_state(pstate))
        return ClockOffsets(found.clock_offset_m_hz, found.min_clock_offset_m_hz, found.max_clock_offset_m_hz)


@dataclass(frozen=True, slots=True)
class GpuDynamicPstatesUtilization:
    """How busy one part of a GPU is.

    is_present: whether the GPU has this part.
    percentage: how much of the last second it was busy.
    inc_threshold: the percentage above which it moves to a faster state.
    dec_threshold: the percentage below which it moves to a slower one.
    """

    is_present: bool
    percentage: int
    inc_threshold: int
    dec_threshold: int


class GpuDynamicPstatesInfo(tuple[GpuDynamicPstatesUtilization, ...]):
    """The graphics engine, the frame buffer, the video engine and the bus, and then unused slots."""

    __slots__ = ()


def read_dynamic_pstates(handle: int) -> GpuDynamicPstatesInfo:
    found = nvml.device_get_dynamic_pstates_info(handle)
    return GpuDynamicPstatesInfo(
        GpuDynamicPstatesUtilization(bool(part.b_is_present), part.percentage, part.inc_threshold, part.dec_threshold)
        for part in found.utilization
    )
