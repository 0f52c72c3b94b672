"""NVML against `nvidia-smi`. Nothing here changes a setting."""

import subprocess

import pytest

from cuda.bindings import nvml

pytestmark = pytest.mark.gpu


@pytest.fixture
def gpu():
    nvml.init_v2()
    print("NVML", nvml.system_get_nvml_version())
    yield nvml.device_get_handle_by_index_v2(0)
    nvml.shutdown()


def smi(field):
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(command, text=True).splitlines()


def test_nvml_agrees_with_nvidia_smi(gpu):
    ours = {
        "name": nvml.device_get_name(gpu),
        "uuid": nvml.device_get_uuid(gpu),
        "driver_version": nvml.system_get_driver_version(),
        "pci.bus_id": nvml.device_get_pci_info_v3(gpu).bus_id,
        "memory.total": str(nvml.device_get_memory_info_v2(gpu).total >> 20),
        "compute_cap": "{}.{}".format(*nvml.device_get_cuda_compute_capability(gpu)),
        "clocks.max.sm": str(nvml.device_get_max_clock_info(gpu, nvml.ClockType.SM)),
        "clocks.max.memory": str(max(nvml.device_get_supported_memory_clocks(gpu))),
    }
    assert list(ours.values()) == smi(",".join(ours))[0].split(", ")
    assert nvml.device_get_count_v2() == len(smi("name"))


def test_a_device_is_found_by_its_uuid(gpu):
    assert nvml.device_get_handle_by_uuid(smi("uuid")[0]) == gpu
    with pytest.raises(nvml.InvalidArgumentError):
        nvml.device_get_handle_by_index_v2(1000)


def test_a_field_value_agrees_with_its_function(gpu):
    (value,) = nvml.device_get_field_values(gpu, [nvml.FieldId.DEV_POWER_MAX_LIMIT])
    assert value.nvml_return == nvml.Return.SUCCESS
    assert value.value.ui_val[0] == nvml.device_get_power_management_limit_constraints(gpu)[1]
