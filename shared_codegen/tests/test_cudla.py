"""cuDLA through its stand-in and, on Arm, the real library. Layouts here are written out from the header."""

import ctypes
import ctypes.util
import gc
import struct
import sys
from pathlib import Path

import pytest
from machine import MAJOR, run_python
from standin import model_of

from cuda.bindings import cudla
from cuda.pathfinder import DynamicLibNotFoundError

WHEEL_LIBRARIES = [path for folder in sys.path for path in Path(folder).glob(f"nvidia/cu{MAJOR}/lib/libcudla.so.1")]


@pytest.fixture
def library(standin):
    return standin("cudla")


@pytest.mark.skipif(not WHEEL_LIBRARIES, reason="it needs the wheel nvidia-cudla, which only CUDA 13 on Arm has")
def test_the_real_library_has_every_function_and_answers():
    symbols = [function.symbol for function in model_of("cudla").model.functions]
    code = f"""
        import ctypes
        from cuda.bindings import cudla
        try:
            ours = 0, cudla.get_version()
        except cudla.CudlaError as error:  # As on a machine that has no such accelerator.
            ours = error.status, 0
        version = ctypes.c_uint64()
        library = ctypes.CDLL({str(WHEEL_LIBRARIES[0])!r})
        assert ours == (library.cudlaGetVersion(ctypes.byref(version)), version.value) != (0, 0)
        print([symbol for symbol in {symbols!r} if not hasattr(library, symbol)])
    """
    assert len(symbols) > 10 and run_python(code) == "[]"


@pytest.mark.skipif(bool(WHEEL_LIBRARIES or ctypes.util.find_library("cudla")), reason="this machine has cuDLA")
def test_without_the_library_a_call_says_what_is_missing():
    with pytest.raises(DynamicLibNotFoundError, match=r"libcudla\.so"):
        cudla.get_version()


def test_a_task_keeps_its_tensors_and_events(library):
    @library.on_call
    def answer(call):
        module, outputs, output_count, input_count, inputs, waits, signals = struct.unpack("PPIIPPP", call.read(1, 48))
        assert (module, output_count, input_count, signals) == (7, 1, 2, 0)
        assert ctypes.string_at(outputs, 8) + ctypes.string_at(inputs, 16) == struct.pack("3P", 30, 10, 20)
        fences, count = struct.unpack("PI", ctypes.string_at(waits, 12))
        assert (count, ctypes.string_at(fences, 12)) == (1, struct.pack("Pi", 99, 1))

    task, waits, fence = cudla.Task(), cudla.WaitEvents(), cudla.Fence()
    fence.fence, fence.type = 99, cudla.FenceType.NVSCISYNC_FENCE
    waits.pre_fences = [fence]
    task.module_handle, task.input_tensor, task.output_tensor, task.wait_events = 7, [10, 20], [30], waits
    del waits, fence
    gc.collect()
    for tasks in (task, task.ptr, [task]):
        cudla.submit_task(1, tasks, 1, None, 0)
    assert len(library.calls) == 3


def test_counts_larger_than_their_lists_are_refused(library):
    task, signals = cudla.Task(), cudla.SignalEvents()
    with pytest.raises(ValueError, match="holds 1 items, but the call needs 2"):
        cudla.submit_task(1, task, 2, 0, 0)
    signals.eof_fences = [cudla.Fence()]
    signals.dev_ptrs = [1, 2]
    task.signal_events = signals
    with pytest.raises(ValueError, match=r"signal_events\.eof_fences: holds 1 items, but the call needs 2"):
        cudla.submit_task(1, task, 1, 0, 0)
    assert library.calls == []


@pytest.mark.parametrize(("counter", "descriptors"), [(0, 2), (1, 3), (4, 5)])
def test_descriptors_are_counted_first(library, counter, descriptors):
    @library.on_call
    def answer(call):
        if call[1] == counter:
            call.write(2, ctypes.c_uint32(2))
        else:
            second = call.items(2, ctypes.c_void_p, 1)[0] + 168
            ctypes.memmove(second, struct.pack("81sQ", b"second", 512), 96)

    assert cudla.module_get_attributes(1, counter) == 2
    found = cudla.module_get_attributes(1, descriptors)
    assert [(item.name, item.size_) for item in found] == [("", 0), ("second", 512)]
    assert [call[1] for call in library.calls] == [counter, counter, descriptors]
    with pytest.raises(ValueError, match="attr_type"):
        cudla.module_get_attributes(1, 6)


def test_the_last_error_is_returned_and_others_are_raised(library):
    library.on_call(lambda call: call.returns(0x40000003))
    assert cudla.get_last_error(1) == cudla.Status.ErrorDlaErrNoMem
    with pytest.raises(cudla.CudlaError, match=r"^ERROR_DLA_ERR_NO_MEM \(1073741827\)$"):
        cudla.destroy_device(1)
    with pytest.raises(cudla.CudlaError, match=r"^UNKNOWN \(444\)$"):
        cudla.check_status(444)
