"""Run by test_core_system_on_fakes.py. The expected values come from fake_nvml.c."""

import copy
import ctypes
import operator
import os
import pickle

import pytest

from cuda.bindings import nvml
from cuda.core import system
from cuda.core.system import typing as enums

# These cases change settings, so they must never meet a real NVML.
FAKE = ctypes.CDLL("libnvidia-ml.so.1")
ctypes.c_int.in_dll(FAKE, "live_event_sets")

UUID = "00000100-1111-2222-3333-444444444444"
ours_only = pytest.mark.ours_only


def fake_counter(name):
    return ctypes.c_int.in_dll(FAKE, name).value


def read(owner, names):
    return operator.attrgetter(*names.split())(owner)


def evaluate(expression):
    names = {"system": system, "Device": system.Device, "gpu": system.Device(index=0), "other": system.Device(index=1)}
    return eval(expression, names | vars(enums))


@pytest.fixture
def gpu():
    return system.Device(index=0)


ANSWERS = {
    "system.get_user_mode_driver_version()": (13, 2),
    "system.get_kernel_mode_driver_version()": (580, 65, 6),
    "system.get_nvml_version()": (13, 580, 65, 6),
    "system.get_driver_branch()": "r580_00",
    "system.get_process_name(7)": "process7",
    "system.get_num_devices(), Device.get_device_count()": (2, 2),
    "[each.name for each in Device.get_all_devices()]": ["Fake GPU 0", "Fake GPU 1"],
    "[each.index for each in Device.get_all_devices_with_cpu_affinity(3)]": [1],
    "[each.index for each in gpu.get_topology_nearest_gpus('node')]": [1],
    "list(gpu.get_topology_nearest_gpus('single'))": [],
    "Device(uuid=other.uuid).index, Device(uuid=other.uuid.encode()).index": (1, 1),
    "Device(pci_bus_id='00000000:C2:03.0').index": 1,
    "gpu.uuid, gpu.uuid_without_prefix, gpu.pci_bus_id": (f"GPU-{UUID}", UUID, "00000000:C1:03.0"),
    "gpu.brand, gpu.serial, gpu.cuda_compute_capability": ("GeForce", "serial0", (8, 6)),
    "gpu.arch, gpu.addressing_mode": (enums.DeviceArch.AMPERE, enums.AddressingMode.ATS),
    "gpu.numa_node_id, gpu.module_id, gpu.minor_number": (21, 22, 23),
    "gpu.is_c2c_enabled, gpu.is_display_connected, gpu.is_display_active": (True, True, False),
    "gpu.is_auto_boosted_clocks_enabled": (True, False),
    "gpu.performance_state, gpu.supported_pstates": (2, [0, 4, 8]),
    "gpu.current_clock_event_reasons": [enums.ClocksEventReasons(name) for name in ("gpu_idle", "hw_thermal_slowdown")],
    "gpu.supported_clock_event_reasons": list(enums.ClocksEventReasons)[1:],
    "gpu.get_supported_event_types()": list(
        map(enums.EventType, ("pstate", "xid_critical_error", "mig_config_change"))
    ),
    "[gpu.get_clock(kind).get_current_mhz() for kind in ClockType]": [1000, 1010, 1020, 1030],
    "gpu.get_clock('sm').get_current_mhz('customer_boost_max')": 1013,
    "gpu.get_clock('sm').get_max_mhz(), gpu.get_clock('memory').get_max_customer_boost_mhz()": (2001, 3002),
    "gpu.get_clock('video').get_min_max_clock_of_pstate_mhz(15)": (3, 15),
    "gpu.temperature.get_sensor(), gpu.temperature.margin": (-5, 44),
    "[gpu.temperature.get_threshold(kind) for kind in TemperatureThresholds]": list(range(90, 98)),
    "[gpu.inforom.get_version(part) for part in InforomObject]": [f"object{number}" for number in range(4)],
    "gpu.get_cpu_affinity(), gpu.get_cpu_affinity('socket')": ([0, 2], [1, 3]),
    "gpu.get_memory_affinity(), gpu.get_memory_affinity('socket')": ([1], [2]),
    "gpu.get_nvlink_count(), gpu.get_nvlink(2).version": (3, (5, 0)),
    "[(link.version, link.state) for link in gpu.get_nvlinks()]": [((3, 1), False), ((4, 0), True), ((5, 0), False)],
    "system.get_topology_common_ancestor(gpu, other)": enums.GpuTopologyLevel.HOSTBRIDGE,
    "[system.get_p2p_status(gpu, other, way) for way in GpuP2PCapsIndex]": [
        list(enums.GpuP2PStatus)[code] for code in (0, 1, 2, 3, 4, 4, 5)
    ],
    "gpu.mig.mode, other.mig.mode, gpu.mig.is_mig_device, other.mig.device_count": (False, True, False, 3),
    "other.mig.get_device_by_index(2).uuid_without_prefix[:8]": "00000202",
    "other.mig.get_device_by_index(2).mig.parent.uuid == other.uuid": True,
    "[(each.pid, each.used_gpu_memory) for each in gpu.compute_running_processes]": [(500, 1 << 32), (501, 2 << 32)],
    "len(gpu.get_field_values([])), gpu.get_field_values([]).get_all_values()": (0, []),
}


@pytest.mark.parametrize(("expression", "expected"), ANSWERS.items(), ids=ANSWERS)
def test_a_query(expression, expected):
    # Comparing the text also compares the types.
    assert repr(evaluate(expression)) == repr(expected)


RECORDS = [
    ("gpu.memory_info", "total reserved free used", (10 << 32, 1 << 32, 6 << 32, 3 << 32)),
    ("gpu.bar1_memory_info", "total free used", (256, 200, 56)),
    ("gpu.utilization", "gpu memory", (70, 30)),
    ("gpu.repair_status", "channel_repair_pending tpc_repair_pending", (True, False)),
    ("gpu.attributes", "multiprocessor_count shared_copy_engine_count shared_decoder_count", (1, 2, 3)),
    ("gpu.attributes", "shared_encoder_count shared_jpeg_count shared_ofa_count", (4, 5, 6)),
    ("gpu.attributes", "gpu_instance_slice_count compute_instance_slice_count memory_size_mb", (7, 8, 9)),
    ("gpu.pci_info", "domain bus device base_class sub_class", (0, 0xC1, 3, 3, 2)),
    ("gpu.pci_info", "vendor_id device_id subsystem_id", (0x10DE, 0x2330, 0x16C110DE)),
    ("gpu.pci_info", "link_generation max_link_generation current_link_generation", (4, 5, 3)),
    ("gpu.pci_info", "max_link_width current_link_width replay_counter", (16, 8, 77)),
    ("gpu.pci_info", "tx_throughput rx_throughput", (900, 901)),
    ("gpu.inforom", "image_version board_part_number", ("image", "part")),
    ("gpu.inforom", "configuration_checksum bbx_flush_time", (0xFEEDF00D, (1 << 40, 9))),
    ("gpu.get_clock('memory').get_offsets(3)", "clock_offset_mhz min_offset_mhz max_offset_mhz", (23, -200, 300)),
    ("gpu.dynamic_pstates_info[1]", "is_present percentage inc_threshold dec_threshold", (True, 11, 21, 31)),
    ("gpu.dynamic_pstates_info[7]", "is_present percentage", (False, 17)),
    ("gpu.get_fan(1)", "speed target_speed speed_rpm min_max_speed", (41, 51, 1501, (30, 100))),
    ("gpu.cooler", "signal_type", enums.CoolerControl.VARIABLE),
    ("gpu.cooler", "target", [enums.CoolerTarget.GPU, enums.CoolerTarget.MEMORY]),
    ("other.mig.get_device_by_index(0).compute_running_processes[0]", "gpu_instance_id compute_instance_id", (3, 4)),
    ("gpu.get_field_values([(2, 5)])[0]", "scope_id timestamp latency_usec", (5, 1 << 50, 12)),
    ("gpu.get_field_values([1, 91])[1]", "field_id", enums.FieldId.DEV_NVLINK_LINK_COUNT),
]


@pytest.mark.parametrize(("expression", "names", "expected"), RECORDS)
def test_a_record(expression, names, expected):
    assert repr(read(evaluate(expression), names)) == repr(expected)


def test_thermal_sensors(gpu):
    sensors = gpu.temperature.get_thermal_settings("all")
    assert [read(each, "controller target default_min_temp default_max_temp current_temp") for each in sensors] == [
        ("gpu_internal", "gpu", -40, 120, 15),
        ("lm99", "power_supply", 0, 99, 61),
    ]


@pytest.mark.parametrize(
    ("function", "value", "expression", "expected"),
    [
        ("DeviceGetArchitecture", 99, "gpu.arch", enums.DeviceArch.UNKNOWN),
        ("DeviceGetBrand", 99, "gpu.brand", "Unknown"),
        ("DeviceGetPerformanceState", 32, "gpu.performance_state", None),
        ("DeviceGetAddressingMode", 0, "gpu.addressing_mode", None),
        ("DeviceGetCoolerInfo", 0, "gpu.cooler.signal_type", None),
        ("DeviceGetP2PStatus", 99, "system.get_p2p_status(gpu, other, 'read')", "unknown"),
        ("DeviceGetThermalSettings", 99, "gpu.temperature.get_thermal_settings('gpu')[1].controller", "unknown"),
        ("DeviceGetCurrentClocksEventReasons", 0, "gpu.current_clock_event_reasons", []),
    ],
)
def test_an_answer_with_no_name(monkeypatch, function, value, expression, expected):
    monkeypatch.setenv(f"FAKE_VALUE_{function}", str(value))
    assert evaluate(expression) == expected


@ours_only
def test_an_event_from_a_newer_driver_can_be_registered(gpu, monkeypatch):
    monkeypatch.setenv("FAKE_VALUE_DeviceGetSupportedEventTypes", str(1 << 40 | 4))
    known, new = gpu.get_supported_event_types()
    assert (known, new, new.name, type(new)) == ("pstate", "unknown_0x10000000000", new.upper(), enums.EventType)
    assert gpu.register_events(new).wait().event_type is new


def test_affinity_beyond_the_first_word(gpu, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr("multiprocessing.cpu_count", os.cpu_count)
    monkeypatch.setenv("FAKE_VALUE_DeviceGetCpuAffinityWithinScope", "3")
    assert gpu.get_cpu_affinity() == [0, 2, 64, 65]


@pytest.mark.parametrize("enabled", [True, False])
def test_setting_modes(gpu, enabled):
    gpu.is_persistence_mode_enabled = gpu.mig.mode = enabled
    assert (gpu.is_persistence_mode_enabled, gpu.mig.pending_mode, gpu.mig.mode) == (enabled, enabled, False)
    gpu.set_cpu_affinity() if enabled else gpu.clear_cpu_affinity()
    assert fake_counter("affinity_is_set") == enabled


def test_setting_a_fan(gpu):
    fan = gpu.get_fan(1)
    fan.speed = 80
    assert (fan.speed, fan.control_policy, gpu.get_fan().speed, gpu.num_fans) == (80, "manual", 40, 2)
    fan.set_default_speed()
    assert (fan.speed, fan.control_policy) == (41, "temperature_controlled")


def test_each_type_of_field(gpu):
    values = gpu.get_field_values([1, 2, 4, 5, (6, 4), 7]).get_all_values()
    assert repr(values) == repr([2.5, 2**32 - 1, 2**64 - 1, -1, -5, 2**16 - 1])


@ours_only
def test_an_unsigned_long_field_keeps_every_bit(gpu):
    assert gpu.get_field_values([(3, 0)])[0].value == 2**64 - 1


def test_a_failed_field_spares_the_others(gpu):
    fields = gpu.get_field_values([1, 50])
    assert fields[0].value == 2.5
    for fails in (lambda: fields[1].value, fields.validate, fields.get_all_values):
        with pytest.raises(system.NotSupportedError):
            fails()


def test_clearing_a_field(gpu):
    assert gpu.get_field_values([3])[0].value
    gpu.clear_field_values([3])
    assert gpu.get_field_values([3])[0].value == 0
    gpu.clear_field_values([50])  # The fake remembers only the last one.


def test_device_events():
    events = system.Device(index=1).register_events(["xid_critical_error", enums.EventType.PSTATE, "pstate"])
    plain, xid = events.wait(), events.wait(timeout_ms=5)
    assert plain.event_type == "pstate"
    assert read(xid, "event_type event_data gpu_instance_id compute_instance_id") == ("xid_critical_error", 79, 1, 2)
    for name in ("event_data", "gpu_instance_id", "compute_instance_id"):
        with pytest.raises(ValueError, match=name):
            getattr(plain, name)
    with pytest.raises(system.TimeoutError):
        events.wait()


@ours_only
def test_an_event_knows_its_device():
    assert system.Device(index=1).register_events("clock").wait().device.index == 1


@pytest.mark.parametrize("room", [1, 2, 5])
def test_system_events(room):
    events = system.register_events(["bind", "unbind"]).wait(buffer_size=room)
    found = [(each.event_type, each.gpu_id, each.device.index) for each in events]
    assert found == [("unbind", 0xC203, 1), ("bind", 0xC203, 1)][:room]


@ours_only
@pytest.mark.parametrize("register", ["gpu.register_events('clock')", "system.register_events('bind')"])
def test_an_event_set_is_freed_once(register, monkeypatch):
    before = fake_counter("live_event_sets")
    with evaluate(register) as events:
        assert fake_counter("live_event_sets") == before + 1
        with pytest.raises(TypeError, match="copied"):
            copy.copy(events)
    events.close()
    with pytest.raises(RuntimeError, match="closed"):
        events.wait()
    evaluate(register)
    monkeypatch.setenv("FAKE_FAIL_DeviceRegisterEvents", "3")
    monkeypatch.setenv("FAKE_FAIL_SystemRegisterEvents", "3")
    with pytest.raises(system.NotSupportedError):
        evaluate(register)
    assert fake_counter("live_event_sets") == before


@ours_only
def test_closing_during_a_wait_frees_the_set_afterwards(gpu, monkeypatch):
    events = gpu.register_events("clock")
    real_wait, live = nvml.event_set_wait_v2, fake_counter("live_event_sets")

    def close_and_wait(*arguments):
        events.close()
        assert fake_counter("live_event_sets") == live
        return real_wait(*arguments)

    monkeypatch.setattr(nvml, "event_set_wait_v2", close_and_wait)
    assert events.wait().event_type == "clock"
    assert fake_counter("live_event_sets") == live - 1


def test_empty_mig_slots_are_skipped():
    assert [each.uuid[:12] for each in system.Device(index=1).mig.get_all_devices()] == ["MIG-00000200", "MIG-00000202"]


@ours_only
def test_a_device_is_a_value(gpu, monkeypatch):
    assert len({gpu, system.Device(uuid=gpu.uuid), pickle.loads(pickle.dumps(gpu)), system.Device(index=1)}) == 2
    assert repr(gpu) == f"<system.Device GPU-{UUID} (Fake GPU 0)>"
    monkeypatch.setenv("FAKE_FAIL_DeviceGetUUID", "15")
    assert repr(gpu) == "<system.Device 0x100>"


def test_a_lost_gpu_hides_no_process_name(monkeypatch):
    monkeypatch.setenv("FAKE_FAIL_DeviceGetComputeRunningProcesses_v3", "15")
    assert system.get_process_name(7) == "process7"


@ours_only
def test_a_missing_function_names_both_versions(gpu, monkeypatch):
    # A real function of the bindings that the fake does not export.
    monkeypatch.setattr(nvml, "device_get_repair_status", nvml.device_get_power_usage)
    monkeypatch.setenv("FAKE_VALUE_SystemGetCudaDriverVersion", "12040")
    with pytest.raises(RuntimeError, match=r"CUDA 13\.0 or later, and this driver is for CUDA 12\.4"):
        read(gpu, "repair_status")


def test_deprecations(gpu, monkeypatch):
    with pytest.deprecated_call(match="get_nvlink_count"):
        assert system.NvlinkInfo.max_links == nvml.NVLINK_MAX_LINKS
    monkeypatch.setenv("FAKE_VALUE_DeviceGetArchitecture", "8")
    with pytest.deprecated_call(match="get_field_values"):
        assert gpu.temperature.get_threshold("slowdown") == 91


def test_a_status_becomes_its_exception(gpu, monkeypatch):
    assert gpu.inforom.validate() is None
    monkeypatch.setenv("FAKE_FAIL_DeviceValidateInforom", "14")
    with pytest.raises(system.CorruptedInforomError):
        gpu.inforom.validate()


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("Device()", ValueError, "pci_bus_id"),
        ("Device(index=0, uuid='x')", ValueError, "one of"),
        ("Device(index=2)", system.InvalidArgumentError, "index=2"),
        ("Device(index=-1)", OverflowError, "index must"),
        ("Device(index='0')", TypeError, "index must"),
        ("Device(uuid='x')", system.NotFoundError, "uuid='x'"),
        ("Device(uuid=3)", TypeError, "uuid must"),
        ("gpu.get_clock('wall')", ValueError, "clock_type must.*'graphics'"),
        ("gpu.get_clock('sm').get_offsets(16)", ValueError, "pstate must be .* not 16"),
        ("gpu.get_fan(2)", ValueError, "fan must be .* not 2"),
        ("gpu.get_nvlink(3)", ValueError, "link must be .* not 3"),
        ("gpu.get_nvlink(-1)", ValueError, "link must be .* not -1"),
        ("gpu.register_events(3)", TypeError, "events must"),
        ("gpu.register_events(['bind'])", ValueError, "events must"),
        ("gpu.register_events('clock').wait(-1)", OverflowError, "timeout_ms"),
        ("gpu.get_field_values([1, 'x'])", (TypeError, ValueError), r"field_ids\[1\]"),
        ("gpu.get_field_values([(1, 2, 3)])", ValueError, r"field_ids\[0\]"),
        ("gpu.compute_running_processes[0].gpu_instance_id", system.NotSupportedError, "MIG"),
        ("other.mig.get_device_by_index(0).pci_info", RuntimeError, "PCI"),
        ("system.get_p2p_status(gpu, 1, 'read')", TypeError, "device2"),
    ],
)
def test_bad_input(expression, error, message):
    # NVIDIA's raises the same types, in other words.
    with pytest.raises(error, match=message if os.environ.get("CUDA_CORE_TEST_PEER", "") in ("", "0") else None):
        evaluate(expression)
