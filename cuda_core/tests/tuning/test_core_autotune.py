"""What the tuner chooses, on the simulator's clock and with the real compiler."""

import contextlib
import io
import os
import pickle
import sys
import threading

import numpy as np
import pytest
import simulator
from tuning_support import MILLISECOND, SOURCE, blocks, launches, module, set_block_times

from cuda.core import (
    CUDAError,
    Device,
    LaunchConfig,
    Module,
    NVRTCError,
    TuningConfig,
    autotune,
    compile_module,
    zeros,
)
from cuda.core._compile import workers
from cuda.core._tools.tuning import progress

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]
simulated = pytest.mark.simulated


def threads_of(tuned, **keywords):
    """How many threads a call of `witness_count` leaves a trace of."""
    total = zeros(1, "i4")
    tuned(total, **keywords)
    return total.to_numpy()[0]


@simulated
def test_the_fastest_block_wins_and_runs_once():
    set_block_times("witness_count", {32: 9, 64: 4, 128: 6})
    tuned = autotune(module(), "witness_count", blocks(32, 64, 128))
    assert threads_of(tuned, grid=1) == 64
    before = launches()
    assert threads_of(tuned, threads=100) == 128
    result = tuned.tune(zeros(1, "i4"), grid=1)
    assert launches() == before + 1
    assert (result.config, result.skipped, result.from_cache) == (TuningConfig(block=64), {}, False)
    assert [(config.block, timing.median) for config, timing in result.timings.items()] == [(64, 4), (128, 6), (32, 9)]


@simulated
def test_each_key_and_each_device_has_its_own_winner():
    tuned = autotune(module(), "witness_count", [{"block": 32}, {"block": (8, 8)}])
    cases = [(0, None, 32), (0, (3, 4), 64), (0, "text", 32), (0, np.dtype("f4"), 64), (1, None, 64), (1, 2.5, 32)]
    for is_tuned in (False, True):
        for device_id, key, winner in cases:
            set_block_times("witness_count", {32: 9, 64: 9} | {winner: 90 if is_tuned else 3})
            with Device(device_id):
                total = zeros(1, "i4")
            tuned(total, grid=1, key=key)
            assert total.to_numpy()[0] == winner
    before = launches()
    assert threads_of(tuned, grid=1, key=(np.int64(3), 4.0)) == 64 and launches() == before + 1


@simulated
def test_a_candidate_that_was_lucky_at_first_loses_the_final(monkeypatch):
    set_block_times("witness_count", {32: 5.0, 64: 5.5, 128: 9})
    monkeypatch.setattr(
        progress.Progress,
        "show",
        lambda _, step, *counts: "final" in step and set_block_times("witness_count", {32: 5.6}),
    )
    result = autotune(module(), "witness_count", blocks(32, 64, 128)).tune(zeros(1, "i4"), grid=1)
    assert [config.block for config in result.timings] == [64, 32, 128]


@simulated
def test_template_arguments_and_macros_compile_once_for_all_keys(monkeypatch):
    simulator.set_duration("workIfLi4E", 3 * MILLISECOND, shared=4096)
    simulator.set_duration("workIdLi1E", 3 * MILLISECOND)
    built, variant = [], Module._variant
    monkeypatch.setattr(Module, "_variant", lambda *given: (built.append(given[1:]), variant(*given))[1])
    configs = [TuningConfig(block, [n], {"TILE": tile}) for block in (32, 64) for n, tile in ((1, 1), (4, 1), (4, 4))]
    tuned = autotune(module(), "work", configs)
    x = zeros(1, "f4")
    assert tuned[x.dtype] is tuned[x.dtype]
    for key, instance in ((1, tuned[x.dtype]), (2, tuned["float"])):
        config = instance.tune(x, x, grid=1, key=key).config
        assert (config.template, config.macros) == ((4,), {"TILE": 4})
    assert len(built) == 3
    assert tuned[float].tune(zeros(1), zeros(1), grid=1).config.template == (1,)
    assert "work<float, 4>" not in module()


@simulated
def test_a_macro_replaces_the_modules_own_and_others_stay():
    source = "__global__ void idle() { static_assert(A == 1 || A == 2.5 && B == 7 && sizeof(C) == 2); }"
    compiled = compile_module(source, {"define_macro": {"A": 1, "B": 7, "C": "char"}}, cache=False)
    configs = [{"macros": {"A": np.float32(2.5), "C": dtype}} for dtype in (np.int64, np.float16)]
    result = autotune(compiled, "idle", configs).tune(threads=1)
    assert [config.macros["C"] for config in (*result.timings, *result.skipped)] == [np.float16, np.int64]


def test_candidates_compile_at_the_same_time(monkeypatch):
    monkeypatch.setattr(workers, "_MOST_WORKERS", max(workers._MOST_WORKERS, len(workers._workers) + 2))
    both, variant = threading.Barrier(2, timeout=60), Module._variant
    monkeypatch.setattr(Module, "_variant", lambda *given: (both.wait(), variant(*given))[1])
    tuned = autotune(module(), ("load",), [{"template": [kind]} for kind in ("int", "const int")])
    assert len(tuned.tune(zeros(1, "i4"), threads=1).timings) == 2


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_compiling_stops_at_ctrl_c_or_at_a_failure_that_is_not_the_sources(monkeypatch, error):
    compiled, begun, is_awaited, result = module(), [], threading.Event(), workers.Call.result

    def variant(*given):
        begun.append(given)
        if error is OSError:
            raise error
        is_awaited.wait(60)
        raise NVRTCError

    def show(*given):
        if error is KeyboardInterrupt:
            raise error

    monkeypatch.setattr(Module, "_variant", variant)
    monkeypatch.setattr(progress.Progress, "show", show)
    monkeypatch.setattr(workers.Call, "result", lambda call: (is_awaited.set(), result(call)))
    with pytest.raises(error):
        autotune(compiled, "load", [{"template": [f"int[{n}]"]} for n in range(1, 40)])(None, threads=1)
    assert len(begun) <= 16


def test_what_the_compiler_the_device_or_the_arguments_refuse_is_skipped():
    x = zeros(1, "f4")
    good = TuningConfig(32, ["float", 1])
    reasons = {
        TuningConfig(32, ["float", 13]): "unlucky",
        TuningConfig(32, ["float", 1], {"TILE": 100}): "too much shared data",
        TuningConfig(2048, ["float", 1]): "The block has 2048 threads",
        TuningConfig(64, ["float", 1]): "bytes of shared memory",
        TuningConfig(32, ["double", 1]): "the array is float32",
    }
    tuned = autotune(module(), "work", [*reasons, good])
    result = tuned.tune(x, x, grid=1, shmem_size=lambda config: 1 << 20 if config.block == 64 else 0)
    assert list(result.timings) == [good] and list(result.skipped) == list(reasons)
    assert all(words in result.skipped[config] for config, words in reasons.items())
    lines = str(result).splitlines()
    assert len(lines) == 6 and lines[0].startswith("TuningConfig(block=32, template=('float', 1))  ")


def test_if_all_are_skipped_the_first_error_is_raised_each_time():
    with contextlib.suppress(ImportError):
        import distributed  # noqa: F401 - It changes how exceptions are copied.
    tuned = autotune(module(), ("work", "float"), [TuningConfig(32, [13]), TuningConfig(2048, [1])])
    for _ in range(2):
        with pytest.raises(NVRTCError, match="unlucky") as caught:
            tuned(zeros(1, "f4"), zeros(1, "f4"), grid=1)
        assert "\n".join(caught.value.__notes__).count("The block has 2048 threads") == 1
    with pytest.raises(TypeError, match="takes 1 arguments, but 0"):
        autotune(module(), "witness_count", blocks(32))(grid=1)
    with pytest.raises(KeyError, match="no kernel absent"):
        autotune(module(), "absent", blocks(32))(grid=1)


@simulated
def test_sizes_can_be_functions_of_the_candidate():
    set_block_times("witness_count", {64: 2})
    tuned = autotune(module(), "witness_count", blocks(32, 64))
    for _ in range(2):
        assert threads_of(tuned, grid=lambda config: config.block // 16, key=1) == 256
        assert threads_of(tuned, threads=lambda config: (config.block, 3), key=2) == 192
        assert threads_of(tuned, config=lambda config: LaunchConfig(2, 2, config.block), key=3) == 256
    untuned_block = autotune(module(), "witness_count", [{}])
    assert threads_of(untuned_block, grid=2, block=lambda _: 5) == 10
    assert threads_of(untuned_block, threads=7) == 7
    total = zeros(1, "i4")
    tuned.__call__(total, **{"".join("grid"): 1, "key": 1})
    assert total.to_numpy()[0] == 64


@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_wrong_call_launches_nothing(is_tuned):
    tuned, total = autotune(module(), "witness_count", blocks(32)), zeros(1, "i4")
    if is_tuned:
        tuned.tune(total, grid=1)
    for keywords, error, words in [
        ({"grid": 1, "block": 32}, TypeError, "block cannot be given"),
        ({"config": LaunchConfig(grid=1, block=1)}, TypeError, "config must be a function"),
        ({}, TypeError, "needs threads="),
        ({"grid": 1, "blok": 1}, TypeError, "no keyword 'blok'"),
        ({"grid": 0.5}, TypeError, "grid must be an integer"),
        ({"grid": lambda config: 1 / 0}, ZeroDivisionError, "division"),
        ({"grid": 1, "key": [1]}, TypeError, "key must be .* not list"),
        ({"grid": 1, "key": (1, total)}, TypeError, "key must be .* not DeviceArray"),
        ({"grid": 1, "key": float("nan")}, ValueError, "key holds a NaN"),
        ({"grid": 1, "key": 5, "writes": total}, TypeError, "writes must be a list"),
        ({"grid": 1, "key": 5, "writes": [3]}, TypeError, r"writes\[0\] must be an array"),
    ]:
        with pytest.raises(error, match=words):
            tuned(total, **keywords)
    assert total.to_numpy()[0] == 0


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"module": SOURCE}, TypeError, "module must be of type Module"),
        ({"name": 3}, TypeError, "name must be a str"),
        ({"configs": []}, ValueError, "configs is empty"),
        ({"configs": {"block": [32, 64]}}, TypeError, "configs must be a list"),
        ({"configs": [32]}, TypeError, r"configs\[0\] must be a TuningConfig"),
        ({"configs": [{}, {"BLOCK": 32}]}, TypeError, r"configs\[1\]: .*'BLOCK'"),
        ({"configs": [{"block": 0}]}, ValueError, "block must be >= 1"),
        ({"configs": [{"block": (1, 1, 1, 1)}]}, ValueError, "one to three"),
        ({"configs": [{"template": "float"}]}, TypeError, r"pass \['float'\]"),
        ({"configs": [{"template": [0.5]}]}, TypeError, r"template\[0\]"),
        ({"configs": [{"macros": ["A"]}]}, TypeError, "macros must be a dict"),
        ({"configs": [{"macros": {"A=1 -DB": 1}}]}, ValueError, "not a C.. identifier"),
        ({"configs": [{"macros": {"A": "1\n#error"}}]}, ValueError, "one line"),
        ({"configs": [{"macros": {"A": float("inf")}}]}, ValueError, "finite"),
        ({"reference": 3}, TypeError, "reference must be callable"),
        ({"rtol": 0.1}, ValueError, "need a reference"),
        ({"reference": print, "atol": -1}, ValueError, "atol must be"),
        ({"cache": "folder"}, TypeError, "cache must be"),
    ],
)
def test_a_wrong_argument_is_named(changes, error, words):
    with pytest.raises(error, match=words):
        autotune(**{"module": module(), "name": "work", "configs": [{}]} | changes)


def test_configs_are_values_and_a_tuned_kernel_is_not():
    config = TuningConfig([8, 4.0], [np.float32, 4], {"B": 1, "A": True})
    same = TuningConfig((8, 4), ("float", "4"), {"A": "true", "B": 1})
    assert len({config, same, pickle.loads(pickle.dumps(config))}) == 1
    tuned = autotune(module(), "work", [config, same])
    assert repr(tuned[int]) == "<TunedKernel work<long long>, with 1 configs>"
    with pytest.raises(TypeError, match="pickle its Module"):
        pickle.dumps(tuned)
    with pytest.raises(TypeError, match="not iterable"):
        list(tuned)


@simulated
def test_a_call_with_no_threads_decides_nothing():
    set_block_times("witness_count", {64: 2})
    tuned, before = autotune(module(), "witness_count", blocks(32, 64)), launches()
    assert threads_of(tuned, threads=0) == 0 and launches() == before
    with pytest.raises(ValueError, match="nothing to time"):
        tuned.tune(zeros(1, "i4"), grid=(4, 0))
    assert tuned.tune(zeros(1, "i4"), grid=lambda config: config.block // 64).skipped == {
        TuningConfig(32): "its call has no threads"
    }


def test_a_capture_takes_a_known_winner_and_refuses_to_tune(device, stream):
    tuned, total = autotune(module(), "witness_count", blocks(32)), zeros(1, "i4", stream=stream)
    tuned.tune(total, grid=1, key="known")
    other = device.create_stream()
    builder = stream.create_graph_builder().begin_building()
    tuned(total, grid=1, key="known")
    # In the last, the array's stream would draw the trials into the capture.
    for keywords in ({}, {"stream": builder}, {"stream": other}):
        with pytest.raises(RuntimeError, match=r"witness_count has not been tuned for key='new'.* during a capture"):
            tuned(total, grid=1, key="new", **keywords)
    builder.end_building().complete().launch(stream)
    assert total.to_numpy()[0] == 32


def test_tuning_spoils_no_capture_of_another_stream(device, stream):
    total = zeros(1, "i4", stream=stream)
    builder = device.create_graph_builder().begin_building("global")
    assert len(autotune(module(), "witness_count", blocks(32, 64)).tune(total, grid=1).timings) == 2
    builder.end_building().complete()


def test_threads_that_race_share_one_search():
    searches, totals = [], [zeros(1, "i4") for _ in range(4)]
    tuned = autotune(module(), "witness_count", blocks(32), reference=lambda _: searches.append(1) or [32])
    ready = threading.Barrier(len(totals), timeout=60)
    threads = [threading.Thread(target=lambda each=each: (ready.wait(), tuned(each, grid=1))) for each in totals]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (searches, [total.to_numpy()[0] for total in totals]) == ([1], [32] * 4)


@simulated
def test_a_failure_of_the_driver_is_no_refusal_and_is_not_remembered():
    tuned, total = autotune(module(), "witness_count", blocks(32, 64)), zeros(1, "i4")
    simulator.fail_call(2, "cuLaunchKernelEx")
    with pytest.raises(CUDAError, match="OUT_OF_MEMORY") as caught:
        tuned(total, grid=1)
    assert "While tuning, in the trial of TuningConfig(block=64)" in caught.value.__notes__
    assert total.to_numpy()[0] == 0 and len(tuned.tune(total, grid=1).timings) == 2


def test_candidates_get_the_modules_constants_now_and_later():
    compiled = compile_module(f"#define CONSTANT\n{SOURCE}", cache=False)
    compiled.globals["witness_weight"] = 7
    configs = [{"template": [1]}, {"template": [2], "macros": {"TILE": 2}}]
    tuned, out = autotune(compiled, "witness_weigh", configs, reference=lambda _: [7]), zeros(1, "i4")
    assert not tuned.tune(out, threads=1).skipped
    compiled.globals["witness_weight"] = 9
    tuned(out, threads=1)
    assert out.to_numpy()[0] == 9


def test_macros_cannot_change_a_constants_type_or_add_a_variable():
    source = "__constant__ int table[N];\n#ifdef V\n__device__ int v;\n#endif\n__global__ void idle() {}"
    compiled = compile_module(source, {"define_macro": {"N": 1}}, cache=False)
    result = autotune(compiled, "idle", [{}, {"macros": {"N": 2}}, {"macros": {"V": 1}}]).tune(threads=1)
    resized, added = result.skipped.values()
    assert "change the type of table" in resized and "its own copy of v" in added


def test_variables_that_kernels_change_are_shared_and_restored():
    compiled = compile_module(f"#define VARIABLE\n{SOURCE}", cache=False)
    with pytest.raises(ValueError, match="its own copy of witness_total"):
        autotune(compiled, "witness_tally", [{"macros": {"TILE": 2}}])
    compiled.globals["witness_total"] = 40
    autotune(compiled, "witness_tally", [{"template": [n]} for n in (1, 2)])(threads=2)
    assert compiled.globals["witness_total"] == 42


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_progress_shows_only_on_a_terminal_and_only_after_a_while(monkeypatch):
    def tune(quiet_seconds, stderr):
        with monkeypatch.context() as patch:
            patch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
            patch.setattr(sys, "stderr", stderr)
            autotune(module(), "witness_count", blocks(32, 64)).tune(zeros(1, "i4"), grid=1)

    tune(0, file := io.StringIO())
    tune(0, None)
    assert not file.getvalue()
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "w") as writer:
        tune(3600, writer)
        print("|", end="", file=writer)
        tune(0, writer)
        print("$", end="", file=writer, flush=True)
        shown = b""
        while not shown.endswith(b"$"):
            shown += reader.read(4096)
    before, *lines, erased, after = shown.decode().split("\r")
    assert (before, after, erased) == ("|", "$", " " * max(map(len, lines)))
    assert "Tuning witness_count: timed 1 of 2" in map(str.strip, lines)
