"""Results and misuses of the kinds of parameter that NVML, cuFile and cuDLA add."""

from typing import assert_type

from cuda.bindings import cudla, cufile, nvml

assert_type(nvml.device_get_name(1), str)
assert_type(nvml.device_get_memory_info_v2(1).total, int)
assert_type(nvml.device_get_temperature_v(1, nvml.TemperatureSensors.GPU), int)
assert_type(nvml.device_get_supported_memory_clocks(1)[0], int)
assert_type(nvml.device_get_samples(1, 0, 0), tuple[int, nvml.Sample])
assert_type(nvml.device_read_write_prm_v1(1, b""), tuple[int, bytes])
assert_type(nvml.device_get_field_values(1, [1, (2, 3)])[0], nvml.FieldValue)
assert_type(nvml.device_get_accounting_stats_v2(1, nvml.AccountingStats_v2()), nvml.AccountingStats_v2)
assert_type(cufile.handle_register(cufile.Descr()), int)
assert_type(cudla.module_get_attributes(1, cudla.ModuleAttributeType.NUM_INPUT_TENSORS), int)

cufile.handle_register(nvml.PciInfo())  # misuse
cufile.buf_register(bytearray(8), 8, 0)  # misuse
nvml.device_get_fan_speed_rpm(1, "first")  # misuse
nvml.PciInfo().bus_id = 5  # misuse
