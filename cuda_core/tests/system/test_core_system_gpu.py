"""cuda.core.system against nvidia-smi. Nothing here changes a setting of the GPU."""

import os
import shutil
import subprocess

import pytest

from cuda.core import system

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="nvidia-smi is missing")]

MIB = 2**20
READERS = {
    "index": lambda gpu: gpu.index,
    "name": lambda gpu: gpu.name,
    "uuid": lambda gpu: gpu.uuid,
    "serial": lambda gpu: gpu.serial,
    "compute_cap": lambda gpu: "{}.{}".format(*gpu.cuda_compute_capability),
    "persistence_mode": lambda gpu: "Enabled" if gpu.is_persistence_mode_enabled else "Disabled",
    "mig.mode.current": lambda gpu: "Enabled" if gpu.mig.mode else "Disabled",
    "mig.mode.pending": lambda gpu: "Enabled" if gpu.mig.pending_mode else "Disabled",
    "pci.bus_id": lambda gpu: gpu.pci_bus_id,
    "pci.device_id": lambda gpu: f"0x{gpu.pci_info.device_id:04X}{gpu.pci_info.vendor_id:04X}",
    "pci.sub_device_id": lambda gpu: f"0x{gpu.pci_info.subsystem_id:08X}",
    "pcie.link.gen.max": lambda gpu: gpu.pci_info.link_generation,
    "pcie.link.gen.gpumax": lambda gpu: gpu.pci_info.max_link_generation,
    "pcie.link.width.max": lambda gpu: gpu.pci_info.max_link_width,
    "inforom.img": lambda gpu: gpu.inforom.image_version,
    "inforom.oem": lambda gpu: gpu.inforom.get_version("oem"),
    "inforom.ecc": lambda gpu: gpu.inforom.get_version("ecc"),
    "clocks.max.sm": lambda gpu: gpu.get_clock("sm").get_max_mhz(),
    "clocks.max.memory": lambda gpu: gpu.get_clock("memory").get_max_mhz(),
    "memory.total": lambda gpu: round(gpu.memory_info.total / MIB),
}


@pytest.fixture
def gpu(device):
    return system.Device(uuid=f"GPU-{device.uuid}")


def ask_smi(gpu, field):
    command = ["nvidia-smi", f"--id={gpu.uuid}", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize("field", READERS)
def test_a_fact_matches(gpu, field):
    expected = ask_smi(gpu, field)
    if "N/A" in expected:
        with pytest.raises(system.NvmlError):
            READERS[field](gpu)
    else:
        assert str(READERS[field](gpu)) == expected


def test_the_driver_and_the_count_match(gpu):
    assert system.get_kernel_mode_driver_version() == tuple(map(int, ask_smi(gpu, "driver_version").split(".")))
    assert system.get_num_devices() == int(ask_smi(gpu, "count"))


def test_readings_that_move_are_near(gpu):
    assert gpu.temperature.get_sensor() == pytest.approx(int(ask_smi(gpu, "temperature.gpu")), abs=15)
    limit = gpu.get_field_values([system.typing.FieldId.DEV_POWER_DEFAULT_LIMIT])[0].value
    assert limit / 1000 == pytest.approx(float(ask_smi(gpu, "power.default_limit")))
    memory = gpu.memory_info
    assert memory.free + memory.used + memory.reserved == memory.total


def test_both_kinds_of_device_agree(gpu, device):
    assert gpu.to_cuda_device() is device
    assert system.Device(uuid=device.uuid).uuid == gpu.uuid
    assert gpu.cuda_compute_capability == tuple(device.compute_capability)


def test_the_name_of_this_process(device):
    assert "python" in system.get_process_name(os.getpid()).lower()


def test_waiting_for_an_event_that_does_not_come(gpu):
    events = gpu.register_events("xid_critical_error")
    with pytest.raises(system.TimeoutError):
        events.wait(timeout_ms=10)


@pytest.mark.ours_only
def test_the_example(gpu, run_python, request):
    example = request.path.resolve().parents[3] / "examples" / "core_system.py"
    assert gpu.uuid in run_python(example.read_text())
