"""Fans, coolers and temperatures. Temperatures are in degrees Celsius."""

import warnings
from dataclasses import dataclass, field

from cuda.bindings import nvml
from cuda.core.system import _codes as codes
from cuda.core.system._arguments import below, unsigned
from cuda.core.system._library import call_since
from cuda.core.system.typing import (
    CoolerControl,
    CoolerTarget,
    DeviceArch,
    FanControlPolicy,
    TemperatureThresholds,
    ThermalController,
    ThermalTarget,
)

_THRESHOLDS_WITH_FIELDS = ("shutdown", "slowdown", "mem_max", "gpu_max")


class FanInfo:
    """One fan. Speeds are what the driver asks of it, as a percentage unless the name says otherwise."""

    __slots__ = ("_fan", "_handle")

    def __init__(self, handle: int, fan: int) -> None:
        self._handle = handle
        self._fan = below(nvml.device_get_num_fans(handle), fan, "fan")

    @property
    def speed(self) -> int:
        """The speed that the driver is asking for now, which a blocked fan may not reach.

        Setting it takes the fan out of the driver's control, until `set_default_speed()`.
        """
        return nvml.device_get_fan_speed_v2(self._handle, self._fan)

    @speed.setter
    def speed(self, speed: int) -> None:
        nvml.device_set_fan_speed_v2(self._handle, self._fan, unsigned(speed, "speed"))

    @property
    def speed_rpm(self) -> int:
        """The speed in revolutions per minute. Needs a driver for CUDA 12.8."""
        return call_since(12080, nvml.device_get_fan_speed_rpm, self._handle, self._fan)

    @property
    def target_speed(self) -> int:
        """The speed that the driver is moving the fan towards."""
        return nvml.device_get_target_fan_speed(self._handle, self._fan)

    @property
    def min_max_speed(self) -> tuple[int, int]:
        """The lowest and the highest value that `speed` can be set to."""
        return nvml.device_get_min_max_fan_speed(self._handle)

    @property
    def control_policy(self) -> FanControlPolicy:
        """Whether the temperature or the user chooses the speed."""
        return codes.FAN_POLICIES.member(nvml.device_get_fan_control_policy_v2(self._handle, self._fan))

    def set_default_speed(self) -> None:
        """Return the fan to the driver's control."""
        nvml.device_set_default_fan_speed_v2(self._handle, self._fan)


@dataclass(frozen=True, slots=True)
class CoolerInfo:
    """A device's cooler.

    signal_type: whether it is only on or off, or has levels. None if it is neither.
    target: what it cools.
    """

    signal_type: CoolerControl | None
    target: list[CoolerTarget] = field(hash=False)


def read_cooler(handle: int) -> CoolerInfo:
    found = call_since(12080, nvml.device_get_cooler_info, handle)
    return CoolerInfo(codes.COOLER_CONTROLS.find(found.signal_type), codes.COOLER_TARGETS.members(found.target))


@dataclass(frozen=True, slots=True)
class ThermalSensor:
    """One sensor's reading, in degrees Celsius.

    controller: the chip or software behind it.
    target: what it measures.
    current_temp: the temperature.
    default_min_temp: the bottom of its default range.
    default_max_temp: the top of that range.
    """

    controller: ThermalController
    target: ThermalTarget
    current_temp: int
    default_min_temp: int
    default_max_temp: int


class ThermalSettings(tuple[ThermalSensor, ...]):
    """A tuple of `ThermalSensor` readings."""

    __slots__ = ()


class Temperature:
    """A device's thermometers, in degrees Celsius. Every member asks the driver."""

    __slots__ = ("_handle",)

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def get_sensor(self) -> int:
        """The temperature of the GPU's die."""
        return call_since(12080, nvml.device_get_temperature_v, self._handle, nvml.TemperatureSensors.GPU)

    @property
    def margin(self) -> int:
        """How much hotter the GPU can get before it slows down."""
        return call_since(12080, nvml.device_get_margin_temperature, self._handle)

    def get_threshold(self, threshold_type: TemperatureThresholds | str) -> int:
        """The temperature at which the GPU does what `threshold_type` names.

        From Ada on, the shutdown, slowdown and maximum thresholds give a `DeprecationWarning`, which names the field to
        read instead.
        """
        code = codes.THRESHOLDS.code(threshold_type, "threshold_type")
        if threshold_type in _THRESHOLDS_WITH_FIELDS and nvml.device_get_architecture(self._handle) >= DeviceArch.ADA:
            warnings.warn(
                f"From Ada on, NVML deprecates this way to read the {threshold_type} threshold. "
                f"Pass FieldId.DEV_TEMPERATURE_{threshold_type.upper()}_TLIMIT to Device.get_field_values.",
                DeprecationWarning,
                stacklevel=2,
            )
        return nvml.device_get_temperature_threshold(self._handle, code)

    def get_thermal_settings(self, sensor_index: ThermalTarget | str) -> ThermalSettings:
        """Read the sensors that `sensor_index` selects. "all" selects every one."""
        found = nvml.device_get_thermal_settings(self._handle, codes.THERMAL_TARGETS.code(sensor_index, "sensor_index"))
        return ThermalSettings(
            ThermalSensor(
                codes.THERMAL_CONTROLLERS.find(sensor.controller) or ThermalController.UNKNOWN,
                codes.THERMAL_TARGETS.find(sensor.target) or ThermalTarget.NONE,
                sensor.current_temp,
                sensor.default_min_temp,
                sensor.default_max_temp,
            )
            for sensor in list(found.sensor)[: found.count]
        )
