"""The enums of `cuda.core.system`. A parameter that takes a string enum takes its string too."""

from enum import StrEnum, auto

from cuda.bindings._internal._fast_enum import FastEnum
from cuda.bindings.nvml import FieldId

__all__ = [
    "AddressingMode",
    "AffinityScope",
    "ClockId",
    "ClockType",
    "ClocksEventReasons",
    "CoolerControl",
    "CoolerTarget",
    "DeviceArch",
    "EventType",
    "FanControlPolicy",
    "FieldId",
    "GpuP2PCapsIndex",
    "GpuP2PStatus",
    "GpuTopologyLevel",
    "InforomObject",
    "SystemEventType",
    "TemperatureThresholds",
    "ThermalController",
    "ThermalTarget",
]


class DeviceArch(FastEnum):
    """A GPU architecture. Later ones are greater."""

    KEPLER = 2
    MAXWELL = 3
    PASCAL = 4
    VOLTA = 5
    TURING = 6
    AMPERE = 7
    ADA = 8
    HOPPER = 9
    BLACKWELL = 10
    UNKNOWN = 0xFFFFFFFF


class AddressingMode(StrEnum):
    """How a GPU reaches pageable host memory: through the kernel (HMM) or in hardware (ATS)."""

    HMM = auto()
    ATS = auto()


class AffinityScope(StrEnum):
    """How far from a GPU a processor or memory may be, and still count as near."""

    NODE = auto()
    SOCKET = auto()


class ClockId(StrEnum):
    """Which of a clock's speeds to read."""

    CURRENT = auto()
    CUSTOMER_BOOST_MAX = auto()


class ClockType(StrEnum):
    """The part of a GPU that a clock drives."""

    GRAPHICS = auto()
    SM = auto()
    MEMORY = auto()
    VIDEO = auto()


class ClocksEventReasons(StrEnum):
    """Why the clocks are being held down."""

    NONE = auto()
    GPU_IDLE = auto()
    APPLICATIONS_CLOCKS_SETTING = auto()
    SW_POWER_CAP = auto()
    HW_SLOWDOWN = auto()
    SYNC_BOOST = auto()
    SW_THERMAL_SLOWDOWN = auto()
    HW_THERMAL_SLOWDOWN = auto()
    HW_POWER_BRAKE_SLOWDOWN = auto()
    DISPLAY_CLOCK_SETTING = auto()
    BOARD_LIMIT = auto()
    RELIABILITY = auto()


class CoolerControl(StrEnum):
    """Whether a cooler is only on or off, or has levels."""

    TOGGLE = auto()
    VARIABLE = auto()


class CoolerTarget(StrEnum):
    """What a cooler cools."""

    NONE = auto()
    GPU = auto()
    MEMORY = auto()
    POWER_SUPPLY = auto()


class EventType(StrEnum):
    """What can happen to one GPU."""

    NONE = auto()
    SINGLE_BIT_ECC_ERROR = auto()
    DOUBLE_BIT_ECC_ERROR = auto()
    PSTATE = auto()
    XID_CRITICAL_ERROR = auto()
    CLOCK = auto()
    POWER_SOURCE_CHANGE = auto()
    MIG_CONFIG_CHANGE = auto()
    SINGLE_BIT_ECC_ERROR_STORM = auto()
    DRAM_RETIREMENT_EVENT = auto()
    DRAM_RETIREMENT_FAILURE = auto()
    NON_FATAL_POISON_ERROR = auto()
    FATAL_POISON_ERROR = auto()
    GPU_UNAVAILABLE_ERROR = auto()
    GPU_RECOVERY_ACTION = auto()


class FanControlPolicy(StrEnum):
    """Who chooses a fan's speed."""

    TEMPERATURE_CONTROLLED = auto()
    MANUAL = auto()


class GpuP2PCapsIndex(StrEnum):
    """A way for one GPU to reach another's memory. `PROP` means the same as `PCI`."""

    READ = auto()
    WRITE = auto()
    NVLINK = auto()
    ATOMICS = auto()
    PCI = auto()
    PROP = auto()
    UNKNOWN = auto()


class GpuP2PStatus(StrEnum):
    """Whether one GPU can reach another's memory, or why not."""

    OK = auto()
    CHIPSET_NOT_SUPPORTED = "chipset not supported"
    GPU_NOT_SUPPORTED = "GPU not supported"
    IOH_TOPOLOGY_NOT_SUPPORTED = "IOH topology not supported"
    DISABLED_BY_REGKEY = "disabled by regkey"
    NOT_SUPPORTED = "not supported"
    UNKNOWN = auto()


class GpuTopologyLevel(StrEnum):
    """What lies between two GPUs, nearest first. `SINGLE` and `MULTIPLE` count PCIe switches."""

    INTERNAL = auto()
    SINGLE = auto()
    MULTIPLE = auto()
    HOSTBRIDGE = auto()
    NODE = auto()
    SYSTEM = auto()


class InforomObject(StrEnum):
    """A section of a board's InfoROM."""

    OEM = auto()
    ECC = auto()
    POWER = auto()
    DEN = auto()


class SystemEventType(StrEnum):
    """A GPU is unbound from the driver, or bound to it."""

    UNBIND = auto()
    BIND = auto()


class TemperatureThresholds(StrEnum):
    """A temperature at which a GPU changes how it behaves."""

    SHUTDOWN = auto()
    SLOWDOWN = auto()
    MEM_MAX = auto()
    GPU_MAX = auto()
    ACOUSTIC_MIN = auto()
    ACOUSTIC_CURR = auto()
    ACOUSTIC_MAX = auto()
    GPS_CURR = auto()


class ThermalController(StrEnum):
    """The chip or software behind a thermal sensor."""

    GPU_INTERNAL = auto()
    ADM1032 = auto()
    ADT7461 = auto()
    MAX6649 = auto()
    MAX1617 = auto()
    LM99 = auto()
    LM89 = auto()
    LM64 = auto()
    G781 = auto()
    ADT7473 = auto()
    SBMAX6649 = auto()
    VBIOSEVT = auto()
    OS = auto()
    NVSYSCON_CANOAS = auto()
    NVSYSCON_E551 = auto()
    MAX6649R = auto()
    ADT7473S = auto()
    UNKNOWN = auto()


class ThermalTarget(StrEnum):
    """What a thermal sensor measures."""

    NONE = auto()
    GPU = auto()
    MEMORY = auto()
    POWER_SUPPLY = auto()
    BOARD = auto()
    VCD_BOARD = auto()
    VCD_INLET = auto()
    VCD_OUTLET = auto()
    ALL = auto()
