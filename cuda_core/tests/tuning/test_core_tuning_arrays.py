"""Trials leave no trace in the arrays, and a reference weeds out wrong results."""

import ctypes
import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
import simulator
from simulator.witnesses import SOURCE as WITNESSES
from tuning_support import blocks, launches, module, set_block_times

from cuda.core import CUDAError, TuningConfig, autotune, compile_module, to_device, zeros
from cuda.core._tools.tuning.backup import Backup
from cuda.core._tools.tuning.search import Search
from cuda.core.utils import StridedMemoryView

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]
simulated = pytest.mark.simulated


class Foreign:
    """Another library's array, with only the CUDA Array Interface."""

    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


@pytest.mark.parametrize("kind", ["device array", "foreign", "buffer", "view", "pinned", "address"])
def test_a_call_that_tunes_has_the_effect_of_one_launch(device, stream, pinned, stall, kind):
    array, keywords = to_device([5, 6], "i4", stream=stream), {"stream": stream}
    argument, read = array, lambda: array.to_numpy(stream=stream)
    if kind == "foreign":
        argument, keywords = Foreign(array), {}
    elif kind == "address":
        argument, keywords["writes"] = array.ptr, [array]
    elif kind == "pinned":
        argument = pinned(2, "i4")
        argument[:], read = [5, 6], lambda: (stream.sync(), argument)[1]
    elif kind != "device array":
        buffer = device.allocate(8, stream=stream)
        buffer.copy_from(np.array([5, 6], "i4"), stream=stream)
        argument = buffer if kind == "buffer" else StridedMemoryView.from_buffer(buffer, (2,), dtype="i4")
        read = lambda: (buffer.copy_to(np.zeros(2, "i4"), stream=stream), stream.sync())[0]  # noqa: E731
    stall(stream)
    module()["witness_append"](argument, 1, threads=1, stream=stream)
    tuned = autotune(module(), "witness_append", [{}, {"block": 1}], reference=lambda *_: np.array([512, 6], "i4"))
    tuned(argument, 2, threads=1, **keywords)
    assert read().tolist() == [512, 6]
    assert not tuned.tune(argument, 2, threads=1, **keywords).skipped


def test_every_launch_finds_the_arrays_as_they_were(monkeypatch):
    total, seen, launch = to_device([5], "i4"), set(), Search._launch
    monkeypatch.setattr(Search, "_launch", lambda *given: (seen.add(total.to_numpy()[0]), launch(*given)))
    autotune(module(), "witness_count", blocks(32, 64)).tune(total, grid=1)
    assert seen == {5} == {total.to_numpy()[0]}


def test_a_view_of_any_layout_is_restored_and_its_gaps_are_left_alone(stream):
    random = np.random.default_rng(0)
    for _ in range(25):
        old = random.integers(1, 100, (4, 5, 6)).astype(random.choice(["i1", "f8"]))
        index = tuple(slice(*random.choice([None, 1, 3], 2), random.choice([1, 2, -1, -2])) for _ in range(3))
        array = to_device(old, stream=stream)
        with Backup([array[index]], stream):
            array[...] = 0
        expected = np.zeros_like(old)
        expected[index] = old[index]
        assert (array.to_numpy() == expected).all()


def test_a_bare_address_that_may_be_written_is_refused():
    total, amount = to_device([1], "i4"), to_device([2], "i4")
    tuned = autotune(module(), "witness_add_from", [{}])
    for address in (total.ptr, np.uint64(total.ptr), ctypes.c_void_p(total.ptr)):
        with pytest.raises(TypeError, match=r"argument 0 is int\*, but a bare address .* writes="):
            tuned(address, amount, threads=1)
    tuned(total, amount.ptr, threads=1)
    assert total.to_numpy()[0] == 3
    assert autotune(module(), "pair", [{}]).tune(None, None, 0, threads=1).timings


def test_ready_made_code_has_all_its_arrays_restored(tmp_path, device):
    from cuda.core import Program

    path = tmp_path / "witnesses.ptx"
    path.write_bytes(Program(WITNESSES, "c++", {"arch": f"compute_{device.arch}"}).compile("ptx").code.rstrip(b"\0"))
    compiled, total = compile_module(path), to_device([1], "i4")
    autotune(compiled, "witness_add", blocks(1))(total, 4, grid=1)
    assert total.to_numpy()[0] == 5
    assert autotune(compiled, "witness_add", blocks(1)).tune(total, 4, grid=1).from_cache
    with pytest.raises(ValueError, match="need a module of CUDA C"):
        autotune(compiled, "witness_add", [{"macros": {"A": 1}}])


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("fatal", [1, 2, 3, 6])
def test_an_interrupted_search_restores_the_arrays_and_can_be_repeated(monkeypatch, error, fatal):
    tuned, total = autotune(module(), "witness_count", blocks(32, 64)), to_device([5], "i4")
    left, launch = iter(range(1, 100)), Search._launch

    def interrupted(*given):
        launch(*given)
        if next(left) == fatal:
            raise error

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(Search, "_launch", interrupted)
        tuned(total, grid=1)
    assert total.to_numpy()[0] == 5 and len(tuned.tune(total, grid=1).timings) == 2


def test_ctrl_c_while_restoring_does_not_stop_it(stream, monkeypatch):
    array, errors, restore = to_device([5], "i4", stream=stream), [KeyboardInterrupt], Backup.restore

    def interrupted(backup):
        if errors:
            raise errors.pop()
        restore(backup)

    monkeypatch.setattr(Backup, "restore", interrupted)
    with pytest.raises(KeyboardInterrupt), Backup([array], stream):
        array[...] = 0
    assert array.to_numpy()[0] == 5


@simulated
def test_whichever_call_of_the_driver_fails_nothing_is_lost():
    total = to_device([5], "i4")
    autotune(module(), "witness_count", blocks(32)).tune(total, grid=1)
    gc.collect()
    simulator.drain()
    before, failures = simulator.counters()["allocated_bytes"], 0
    for number in range(1, 1000):
        simulator.fail_call(number)
        try:
            autotune(module(), "witness_count", blocks(32)).tune(total, grid=1)
        except CUDAError:
            failures += 1
        if simulator.fail_call(0):
            break
        assert total.to_numpy()[0] == 5, number
    gc.collect()
    simulator.drain()
    assert failures > 20 and number < 999 and simulator.counters()["allocated_bytes"] == before


@simulated
def test_a_fault_names_the_candidate(monkeypatch):
    total, launch = zeros(1, "i4"), Search._launch
    monkeypatch.setattr(Search, "_launch", lambda *given: (launch(*given), simulator.lose_context()))
    monkeypatch.setattr("warnings.warn", lambda *given, **keywords: None)  # Releases fail too.
    with pytest.raises(CUDAError, match="ILLEGAL_ADDRESS") as caught:
        autotune(module(), "witness_count", blocks(32, 64))(total, grid=1)
    assert "While tuning, in the trial of TuningConfig(block=32)" in caught.value.__notes__


def test_a_tuned_kernel_keeps_no_array():
    tuned, array = autotune(module(), "witness_count", blocks(32, 2048)), zeros(1, "i4")
    gc.disable()
    try:
        tuned(array, grid=1)
        array, reference = None, weakref.ref(array)
        assert reference() is None
    finally:
        gc.enable()


@simulated
def test_the_fastest_loses_if_its_result_is_wrong():
    set_block_times("witness_count", {32: 1, 64: 9, 128: 2})
    total = to_device([5], "i4")
    tuned = autotune(module(), "witness_count", blocks(32, 64, 128), reference=lambda total: total.to_numpy() + 64)
    result = tuned.tune(total, grid=1)
    assert list(result.timings) == blocks(64)
    assert result.skipped[TuningConfig(32)] == "element 0 of output 0 is 37, and the reference has 69"
    with pytest.raises(ValueError, match=r"element 0 of output 0 is 101(?s:.*)Every config was skipped"):
        tuned(total, grid=3, key=3)
    assert total.to_numpy()[0] == 5


@pytest.mark.parametrize(
    ("dtype", "found", "expected", "tolerances", "agrees"),
    [
        ("f4", 100, 100.005, {}, True),
        ("f4", 100, 100.1, {}, False),
        ("f4", 100, 100.1, {"rtol": 0.01}, True),
        ("f4", 0, 1e-5, {"atol": 0}, False),
        ("f4", 0, 1e-5, {}, False),
        ("f2", 0, 1e-3, {}, False),
        (ml_dtypes.bfloat16, 0, 1e-3, {}, False),
        (ml_dtypes.bfloat16, 1e-3, 1e-3, {}, True),
        ("f2", 1e-7, 1e-7, {}, True),
        ("f4", 1e-5, 0, {}, True),
        ("f4", np.nan, np.nan, {}, True),
        ("f4", np.nan, 1, {}, False),
        ("f8", 100, 100.005, {}, False),
        ("f2", 100, 100.2, {}, True),
        (ml_dtypes.bfloat16, 100, 101, {}, True),
        (ml_dtypes.bfloat16, 100, 110, {}, False),
        ("c8", 1 + 1j, 1 - 1j, {}, False),
        ("i8", 2**60, 2**60 + 1, {}, False),
        ("i4", 10, 11, {"atol": 1}, True),
    ],
)
def test_tolerances(stream, dtype, found, expected, tolerances, agrees):
    from cuda.core._tools.tuning.reference import Reference

    array = to_device(np.array([0, found], dtype))
    reference = Reference(lambda: to_device([0, expected]), tolerances.get("rtol"), tolerances.get("atol"))
    reference.compute((), [array], stream)
    assert reference.difference(stream).startswith("element 1 of output 0") is not agrees


@pytest.mark.parametrize("dtype", ["V4", "i2,i2"])
def test_records_and_plain_bytes_must_be_equal(stream, dtype):
    from cuda.core._tools.tuning.reference import Reference

    reference = Reference(lambda: np.array([1, 3], "i4").view(dtype), None, None)
    reference.compute((), [to_device(np.array([1, 2], "i4").view(dtype))], stream)
    assert reference.difference(stream).startswith("element 1 of output 0")


def test_a_reference_returns_one_value_for_each_written_array():
    arrays = [to_device([number], "i4") for number in (1, 2, 3)]

    def tune(answer):
        return autotune(module(), "pair", [{}], reference=lambda *_: answer).tune(*arrays, threads=1)

    assert tune(([1], arrays[2])).timings and tune((None, [3])).timings
    for answer, error, words in [
        (([1], [4]), ValueError, "element 0 of output 1 is 3"),
        ([1], ValueError, "returned 1 values, but the kernel writes 2"),
        ((None, None), ValueError, "returned None"),
        (([1, 1], [3]), ValueError, "returned 2 elements for output 0, which has 1"),
        (("text", [3]), TypeError, "arrays of numbers"),
    ]:
        with pytest.raises(error, match=words):
            tune(answer)


@simulated
def test_with_no_room_for_the_copies_nothing_is_launched():
    array, before = zeros(1 << 20, "i4"), launches()
    simulator.limit_memory(simulator.counters()["allocated_bytes"] + 1024)
    with pytest.raises(MemoryError):
        autotune(module(), "witness_count", blocks(32))(array, grid=1)
    assert launches() == before
