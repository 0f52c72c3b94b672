"""NVML through its stand-in. Layouts and protocols here are written out from the header."""

import ctypes
import pickle
import struct
from collections.abc import Sequence

import numpy
import pytest
from machine import MAJOR

from cuda.bindings import nvml

INSUFFICIENT_SIZE = 7


@pytest.fixture
def library(standin):
    return standin("nvml")


def serve_processes(library, counts):
    """Answer as a GPU whose number of processes is the next of `counts` at each call."""
    remaining = iter(counts)

    @library.on_call
    def answer(call):
        if call.symbol == "nvmlErrorString":
            return
        room, count = call.items(1, ctypes.c_uint, 1)[0], next(remaining)
        call.write(1, ctypes.c_uint(count))
        if count > room:
            call.returns(INSUFFICIENT_SIZE)
        elif count:
            call.write(2, b"".join(struct.pack("IQII", 100 + index, 2**40, 0, 0) for index in range(count)))


@pytest.mark.parametrize("counts", [[0], [2, 2], [1, 3, 3], [4, 2]], ids=["empty", "steady", "grows", "shrinks"])
def test_a_list_is_as_long_as_the_last_answer(library, counts):
    serve_processes(library, counts)
    processes = nvml.device_get_compute_running_processes_v3(1)
    assert [(item.pid, item.used_gpu_memory) for item in processes] == [(100 + n, 2**40) for n in range(counts[-1])]
    assert len(library.calls) == len(counts)


def test_a_list_that_never_stops_growing_raises(library):
    serve_processes(library, range(1, 100))
    with pytest.raises(nvml.InsufficientSizeError):
        nvml.device_get_compute_running_processes_v3(1)


def test_a_list_inside_a_struct_is_fetched_with_its_inputs(library):
    @library.on_call
    def answer(call):
        version, mode, room, address = struct.unpack("IIIP", call.read(1, 24))
        assert (version, mode) == (1 << 24 | 24, 2)
        call.write(1, struct.pack("III", version, mode, 1))
        if room:
            ctypes.c_uint.from_address(address).value = 4242
        else:
            call.returns(INSUFFICIENT_SIZE)

    assert nvml.device_get_running_process_detail_list(1, mode=2).proc_array.pid == 4242


def test_instances_get_room_at_the_first_call(library):
    @library.on_call
    def answer(call):
        call.write(2, struct.pack("7P", *range(1, 8)))
        call.write(3, ctypes.c_uint(7))

    assert list(nvml.device_get_gpu_instances(1, 0)) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("function", "version"),
    [
        (nvml.device_get_memory_info_v2, 2 << 24 | 40),
        (nvml.device_get_pci_info_ext, 1 << 24 | 64),
        (nvml.device_get_gpu_fabric_info_v, 2 << 24 | 36 if MAJOR == 12 else 3 << 24 | 40),
        (nvml.gpm_query_device_support, 1),
    ],
)
def test_a_versioned_struct_has_its_version(library, function, version):
    seen = []
    library.on_call(lambda call: seen.extend(call.items(1, ctypes.c_uint, 1)))
    assert function(1).version == version
    assert seen == [version]


def test_a_struct_that_wraps_one_value_is_unwrapped(library):
    @library.on_call
    def answer(call):
        assert struct.unpack("II", call.read(1, 8)) == (1 << 24 | 12, 1)
        call.write(1, struct.pack("IIi", 0, 1, -5))

    assert nvml.device_get_temperature_v(1, sensorType=1) == -5


def test_an_optional_struct_carries_inputs(library):
    library.on_call(lambda call: call.write(1, struct.pack("II", call.items(1, ctypes.c_uint, 1)[0], 1)))
    question = nvml.AccountingStats_v2()
    question.pid = 321
    assert (nvml.device_get_accounting_stats_v2(1, question).pid, question.is_running) == (321, 1)
    assert nvml.device_get_accounting_stats_v2(1).pid == 0


def test_a_count_larger_than_its_buffer_is_refused(library):
    request = nvml.GetCPER_v1()
    request.buffer, request.buffer_size = bytearray(8), 9
    with pytest.raises(ValueError, match=r"cper\.buffer: holds 8 items, but the call needs 9"):
        nvml.system_get_cper_v1(request)
    metrics = nvml.GpmMetricsGet()
    metrics.num_metrics = 100_000
    with pytest.raises(ValueError, match=r"metrics_get\.metrics: holds"):
        nvml.gpm_metrics_get(metrics)
    with pytest.raises(ValueError, match="in_data: takes at most 496"):
        nvml.device_read_write_prm_v1(1, bytes(497))
    assert library.calls == []


def test_field_values(library):
    @library.on_call
    def answer(call):
        assert [struct.unpack_from("II", call.read(2, 80), start) for start in (0, 40)] == [(1, 0), (83, 3)]
        call.write(2, struct.pack("IIqqiiQ", 1, 0, 0, 0, 3, 0, 2**50))

    values = nvml.device_get_field_values(1, [nvml.FieldId.DEV_ECC_CURRENT, (83, 3)])
    assert values[0].value.ull_val[0] == 2**50
    assert values.nvml_return.tolist() == [nvml.Return.SUCCESS, nvml.Return.ERROR_UNKNOWN]
    assert nvml.device_get_field_values(1, values) is values
    nvml.device_clear_field_values(1, values)
    assert (library.last.symbol, library.last[1]) == ("nvmlDeviceClearFieldValues", 2)
    assert len(nvml.device_get_field_values(1, [])) == 0
    with pytest.raises(ValueError, match="field ID"):
        nvml.device_get_field_values(1, [(1, 2, 3)])


@pytest.mark.parametrize(("kind", "uuid"), [(1, b"GPU-" + b"a" * 36), (2, bytes(range(16)))])
def test_a_uuid_in_either_format(library, kind, uuid):
    @library.on_call
    def answer(call):
        assert call.read(0, 8 + len(uuid)) == struct.pack("II", 1 << 24 | 52, kind) + uuid
        call.write(1, ctypes.c_void_p(99))

    assert nvml.device_get_handle_by_uuidv(kind, uuid) == 99
    with pytest.raises(ValueError, match=r"^uuid: "):
        nvml.device_get_handle_by_uuidv(kind, uuid[2:])


@pytest.mark.parametrize("nonce", [b"", b"ab\0c", bytearray(b"n" * 31), b"n" * 32])
def test_a_short_nonce_is_padded(library, nonce):
    assert bytes(nvml.device_get_conf_compute_gpu_attestation_report(1, nonce).nonce) == nonce.ljust(32, b"\0")
    with pytest.raises(ValueError, match=r"^nonce: takes 32 items, not 33"):
        nvml.device_get_conf_compute_gpu_attestation_report(1, nonce.ljust(33))


def test_a_list_of_numbers_is_like_both_sorts_of_memoryview(library):
    library.on_call(lambda call: call.write(2, struct.pack("3L", 5, 6, 5)))
    words = nvml.device_get_cpu_affinity(1, 3)
    assert (words.size, words.shape, words.count(5), words.index(5, 1), list(words.T)) == (3, (3,), 2, 2, [5, 6, 5])
    assert (words[1:].size, words[::2].is_c_contig(), words.is_f_contig(), [*reversed(words[1:])]) == (2, 0, 1, [5, 6])
    again = words.copy_fortran()
    assert isinstance(again, memoryview) and isinstance(again, Sequence) and again == words == memoryview(words)
    again[...] = 7
    again[1:] = numpy.array([8, 9], "u8")
    assert (again.tolist(), numpy.asarray(words).tolist(), bytes(words)) == ([7, 8, 9], [5, 6, 5], words.tobytes())
    with pytest.raises(ValueError, match="holds 3 items, but 2 are chosen"):
        again[1:] = words
    match words:
        case [first, *_]:
            again[0] = first
    with again as view:
        assert view.cast("B")[0] == 5
    with pytest.raises(ValueError, match="released"):
        again.tolist()


def test_a_list_of_structs_has_the_members_of_its_first():
    info = nvml.GpuFabricInfo_v4()
    info.cliques.id = 7
    assert (info.cliques, info.cliques.id) == ([], 7)
    info.num_cliques = 2
    assert [clique.id for clique in info.cliques] == [7, 0]


def test_a_counted_array_in_several_structs_is_a_tuple_and_a_numpy_array():
    samples = nvml.PerfMetricsSample(2)
    samples[1].num_controller_data = 3
    runs, dtype = samples.controller_data, nvml.perf_metric_controller_sample_dtype
    assert isinstance(runs, tuple) and [len(run) for run in (*runs, *runs[1:])] == [0, 3, 3]
    assert (type(runs[1]), runs.dtype) == (nvml.PerfMetricControllerSample, dtype)
    assert runs.shape == numpy.asarray(runs).shape == samples._data.controller_data.shape
    runs.controller_type = 4
    runs["controller_type"][1, 2] = 6
    assert (runs[1].controller_type.tolist(), runs[1, 2].controller_type) == ([4, 4, 6], 6)
    others = nvml.PerfMetricsSample(2)
    others.controller_data = runs
    assert others.controller_data[1:].controller_type[0, 2] == 6


def test_system_events_are_cut_to_those_that_came(library):
    @library.on_call
    def answer(call):
        _, timeout, event_set, address, room, _ = struct.unpack("IIPPII", call.read(0, 32))
        assert (timeout, event_set, room) == (10, 55, 4)
        ctypes.c_uint64.from_address(address).value = 2
        ctypes.c_uint.from_address(call[0] + 28).value = 1

    assert [event.event_type for event in nvml.system_event_set_wait(55, 10, 4)] == [2]


@pytest.mark.parametrize(
    ("status", "cls"), [(3, nvml.NotSupportedError), (10, nvml.TimeoutError), (555, nvml.NvmlError)]
)
def test_each_status_has_its_error_with_the_librarys_text(library, status, cls):
    text = ctypes.create_string_buffer(b"the reason")
    library.on_call(lambda call: call.returns(ctypes.addressof(text) if "ErrorString" in call.symbol else status))
    with pytest.raises(nvml.NvmlError, match=r"^the reason$") as raised:
        nvml.device_get_count_v2()
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (type(error), error.status) == (cls, status)
    with pytest.raises(cls):
        nvml.check_status_size(status)
    assert nvml.check_status(0) == nvml.check_status_size(INSUFFICIENT_SIZE) == 0


def test_an_unknown_enum_value_passes_both_ways(library):
    library.on_call(lambda call: call.write(-1, ctypes.c_uint(4000)))
    assert nvml.device_get_brand(1) == nvml.device_get_clock_info(1, 77) == 4000
    assert library.last[1] == 77


def test_enum_members_have_their_short_and_long_names():
    assert nvml.BrandType.BRAND_TESLA is nvml.BrandType.TESLA
    assert (nvml.BrandType(2).name, nvml.Pstates(0).name) == ("TESLA", "PSTATE_0")
    assert (nvml.EventType.PSTATE, nvml.DeviceArch.UNKNOWN) == (4, 0xFFFFFFFF)
