"""Translation between our string enums and NVML's numbers."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Generic, TypeVar

from cuda.bindings import nvml
from cuda.core.system import typing as enums

Member = TypeVar("Member", bound=StrEnum)


def set_bits(mask: int) -> list[int]:
    return [position for position in range(mask.bit_length()) if mask >> position & 1]


class Codes(Generic[Member]):
    """Pairs members by name. NVML's name may start with one of `prefixes`, or be given in `renamed`."""

    def __init__(self, ours: type[Member], theirs: type[int], *prefixes: str, **renamed: str) -> None:
        self._enum = ours
        self._code_of: dict[str, int] = {}
        self._member_of: dict[int, Member] = {}
        for member in ours:
            names = (prefix + renamed.get(member.name, member.name) for prefix in ("", *prefixes))
            code = next(int(getattr(theirs, name)) for name in names if hasattr(theirs, name))
            self._code_of[member] = code
            self._member_of.setdefault(code, member)

    def code(self, value: str, name: str) -> int:
        if isinstance(value, str) and value in self._code_of:
            return self._code_of[value]
        choices = ", ".join(repr(member.value) for member in self._enum)
        raise ValueError(f"{name} must be a member of {self._enum.__name__} or one of {choices}, not {value!r}")

    def mask(self, values: str | Iterable[str], name: str) -> int:
        if not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a member of {self._enum.__name__}, a str or a list, not {values!r}")
        return sum({self.code(value, name) for value in ([values] if isinstance(values, str) else values)})

    def find(self, code: int) -> Member | None:
        return self._member_of.get(code)

    def member(self, code: int) -> Member:
        """A code from a newer driver gets a member of its own, which can be passed back like any other."""
        if code not in self._member_of:
            value = f"unknown_{code:#x}"
            member = str.__new__(self._enum, value)
            member._name_, member._value_ = value.upper(), value
            self._code_of[member] = code
            self._member_of.setdefault(code, member)
        return self._member_of[code]

    def members(self, mask: int) -> list[Member]:
        return [self.member(1 << position) for position in set_bits(mask)]


ADDRESSING_MODES = Codes(enums.AddressingMode, nvml.DeviceAddressingModeType)
AFFINITY_SCOPES = Codes(enums.AffinityScope, nvml.AffinityScope)
CLOCK_EVENT_REASONS = Codes(enums.ClocksEventReasons, nvml.ClocksEventReasons, "EVENT_REASON_", "THROTTLE_REASON_")
CLOCK_IDS = Codes(enums.ClockId, nvml.ClockId)
CLOCK_TYPES = Codes(enums.ClockType, nvml.ClockType, MEMORY="MEM")
COOLER_CONTROLS = Codes(enums.CoolerControl, nvml.CoolerControl)
COOLER_TARGETS = Codes(enums.CoolerTarget, nvml.CoolerTarget)
DEVICE_EVENTS = Codes(enums.EventType, nvml.EventType)
FAN_POLICIES = Codes(enums.FanControlPolicy, nvml.FanControlPolicy, TEMPERATURE_CONTROLLED="TEMPERATURE_CONTINUOUS_SW")
INFOROM_OBJECTS = Codes(enums.InforomObject, nvml.InforomObject)
P2P_CAPABILITIES = Codes(enums.GpuP2PCapsIndex, nvml.GpuP2PCapsIndex, PROP="PCI")
P2P_STATUSES = Codes(enums.GpuP2PStatus, nvml.GpuP2PStatus)
SYSTEM_EVENTS = Codes(enums.SystemEventType, nvml.SystemEventType, "GPU_DRIVER_")
THERMAL_CONTROLLERS = Codes(enums.ThermalController, nvml.ThermalController)
THERMAL_TARGETS = Codes(enums.ThermalTarget, nvml.ThermalTarget)
THRESHOLDS = Codes(enums.TemperatureThresholds, nvml.TemperatureThresholds)
TOPOLOGY_LEVELS = Codes(enums.GpuTopologyLevel, nvml.GpuTopologyLevel)
