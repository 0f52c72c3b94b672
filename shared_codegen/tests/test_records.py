"""Records: the struct classes of NVML, cuFile, cuDLA and `cuda.bindings.v2`."""

import copy
import ctypes
import gc
import os
import pickle
import subprocess
import weakref

import numpy
import pytest
from machine import EMULATOR, run_python
from standin import compiler_flags, model_of

from cuda.bindings import cudla, cufile, cupti, nvml
from cuda.bindings.v2 import driver as v2_driver
from cuda.bindings.v2 import runtime as v2_runtime


@pytest.mark.parametrize(
    "module", [nvml, cufile, cudla, cupti, v2_driver, v2_runtime], ids=lambda module: module.__name__
)
def test_every_dtype_has_the_layout_of_the_real_header(module, tmp_path):
    library = model_of(module.__name__.removeprefix("cuda.bindings."))
    lines, ours = [], []
    for value in library.values.records:
        record, dtype = library.model.declaration(value.ctype), getattr(module, library.values.dtype_name(value))
        outer = library.model.types[record.inside[0]] if record.inside else record
        c_type = f"{outer.keyword} {outer.name}" if outer.tagged else outer.name
        c_type = f"__typeof__((({c_type}*)0)->{record.inside[1]})" if record.inside else c_type
        lines.append(f'printf("{value.public} 0 %zu\\n", sizeof({c_type}));')
        ours.append(f"{value.public} 0 {dtype.itemsize}")
        for member, name in zip(library.model.flat_members(record), dtype.names, strict=True):
            place = f"__builtin_offsetof({c_type}, {member.name}), sizeof((({c_type}*)0)->{member.name})"
            lines.append(f'printf("{name} %zu %zu\\n", {place});')
            ours.append(f"{name} {dtype.fields[name][1]} {dtype[name].itemsize}")
    includes = [library.spec.prelude, *(f"#include <{header}>" for header in ("stdio.h", *library.spec.headers))]
    (tmp_path / "layout.c").write_text("\n".join([*includes, "int main(void) {", *lines, "}"]))
    flags = compiler_flags(library, tmp_path)
    subprocess.run([os.environ.get("CC", "cc"), *flags, "layout.c", "-o", "layout"], check=True, cwd=tmp_path)
    assert ours
    assert ours == subprocess.check_output([*EMULATOR, tmp_path / "layout"], text=True).splitlines()


def test_numpy_is_imported_only_for_a_dtype_or_a_record_array():
    code = """
        import sys
        from cuda.bindings import cudla, cufile, nvml
        values = nvml.FieldValue(2)
        values[1].field_id = nvml.PciInfo().bus = 7
        print(values[1].field_id, "pci_info_dtype" in dir(nvml), "numpy" in sys.modules)
        print(nvml.pci_info_dtype.itemsize, "numpy" in sys.modules)
    """
    assert run_python(code) == "7 True False\n68 True"


def test_a_star_import_has_the_dtypes():
    namespace = {}
    exec("from cuda.bindings.cudla import *", namespace)
    assert namespace["task_dtype"] is cudla.task_dtype
    assert not hasattr(cudla, "no_such_dtype")


def test_numbers_keep_their_width_and_sign():
    value = nvml.Value()
    value.sll_val = -1
    assert (value.ull_val, value.ui_val, value.us_val, value.si_val) == (2**64 - 1, 2**32 - 1, 2**16 - 1, -1)
    value.d_val = 0.1
    assert value.d_val == 0.1
    for wrong in (-1, 2**16):
        with pytest.raises(OverflowError, match=r"^us_val: "):
            value.us_val = wrong


def test_text_ends_at_a_nul_or_at_the_end_of_its_array():
    info = nvml.PciInfo.from_buffer(bytearray(b"a" * 68))
    assert info.bus_id_legacy == "a" * 16
    info.bus_id = "0000:01:00.0"
    assert info.bus_id == "0000:01:00.0"
    with pytest.raises(ValueError, match="has room for 31 bytes"):
        info.bus_id = "b" * 32


def test_from_ptr_copies_one_struct_unless_it_has_an_owner():
    original = nvml.PciInfo()
    copied, view = nvml.PciInfo.from_ptr(original.ptr), nvml.PciInfo.from_ptr(original.ptr, owner=original)
    original.bus = 5
    assert (copied.bus, view.bus) == (0, 5)
    assert view == original != copied
    with pytest.raises(ValueError, match="read-only"):
        nvml.PciInfo.from_ptr(original.ptr, readonly=True, owner=original).bus = 1
    with pytest.raises(ValueError, match="null"):
        nvml.PciInfo.from_ptr(0)


def test_from_buffer_checks_the_size_and_pins_the_buffer():
    memory = bytearray(80)
    values = nvml.FieldValue.from_buffer(memory)
    values[1].field_id = 9
    assert memory[40] == 9
    with pytest.raises(BufferError):
        memory.clear()
    for cls in (nvml.FieldValue, nvml.PciInfo):
        with pytest.raises(ValueError, match="buffer length"):
            cls.from_buffer(bytes(79))
    with pytest.raises(ValueError, match="read-only"):
        nvml.FieldValue.from_buffer(bytes(40)).field_id = 1


def test_from_data_shares_memory_with_numpy():
    data = numpy.zeros(4, nvml.field_value_dtype)
    nvml.FieldValue.from_data(data[::-2]).field_id = [7, 8]
    assert data["field_id"].tolist() == [0, 8, 0, 7]
    with pytest.raises(ValueError, match="field_value_dtype"):
        nvml.FieldValue.from_data(numpy.zeros(4))
    with pytest.raises(ValueError, match="size of 1"):
        nvml.PciInfo.from_data(numpy.zeros(2, nvml.pci_info_dtype))


def test_an_array_reads_as_columns_and_as_items():
    processes = nvml.ProcessInfo(4)
    processes.pid = [10, 11, 12, 13]
    assert [item.pid for item in processes] == numpy.asarray(processes)["pid"].tolist() == [10, 11, 12, 13]
    assert (processes[-1].pid, processes[::-2].pid.tolist(), len(processes[4:])) == (13, [13, 11], 0)
    assert processes[processes.pid > 11].pid.tolist() == [12, 13]
    processes[0] = processes[3]
    assert processes["pid"][0] == 13
    assert nvml.ProcessInfo(0).pid.tolist() == []
    with pytest.raises(IndexError):
        processes[4]


def test_a_view_outlives_the_struct_that_it_came_from():
    outer = nvml.ExcludedDeviceInfo()
    outer.pci_info.bus = 9
    inner, column = outer.pci_info, nvml.PlatformInfo_v2().ib_guid
    del outer
    gc.collect()
    # These would take over the memory if it had been freed.
    others = [cls() for cls in (nvml.ExcludedDeviceInfo, nvml.PlatformInfo_v2) * 20]
    for other in others:
        ctypes.memset(other.ptr, 0xFF, len(bytes(other)))
    assert (inner.bus, column.sum()) == (9, 0)


def test_a_counted_array_never_reads_past_its_end():
    hierarchy = nvml.BridgeChipHierarchy()
    hierarchy.bridge_chip_info = nvml.BridgeChipInfo(3)
    assert (hierarchy.bridge_count, len(hierarchy.bridge_chip_info)) == (3, 3)
    hierarchy.bridge_count = 255
    assert len(hierarchy.bridge_chip_info) == 128
    with pytest.raises(ValueError, match="at most 128 items"):
        hierarchy.bridge_chip_info = nvml.BridgeChipInfo(129)


def test_a_struct_and_its_copies_keep_alive_what_it_points_at():
    request, memory = nvml.GetCPER_v1(), numpy.zeros(16, "u1")
    alive = weakref.ref(memory)
    request.buffer = memory
    duplicate = copy.copy(request)
    del memory, request
    assert alive().ctypes.data == duplicate.buffer
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(duplicate)
    del duplicate
    assert alive() is None


def test_a_string_member_owns_its_text():
    limits = nvml.SetMemoryLimits_v1()
    limits.name_space = "/sys/fs/" + "cgroup" * 2
    address = int.from_bytes(bytes(limits)[:8], "little")
    assert (limits.name_space, ctypes.string_at(address)) == ("/sys/fs/cgroupcgroup", b"/sys/fs/cgroupcgroup")


def test_plain_structs_can_be_pickled():
    processes = nvml.ProcessInfo(2)
    processes.pid = 4, 5
    assert pickle.loads(pickle.dumps(processes)) == processes != nvml.ProcessInfo(2)


def test_an_instance_with_no_memory_raises():
    with pytest.raises(ValueError, match="no memory"):
        _ = nvml.PciInfo.__new__(nvml.PciInfo).bus
    with pytest.raises(TypeError, match="PciInfo"):
        nvml.PciInfo.bus.__get__(nvml.Value(), None)
