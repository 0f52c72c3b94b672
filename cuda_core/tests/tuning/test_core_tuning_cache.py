"""Winners on disk."""

import numpy as np
import pytest
import simulator
from tuning_support import blocks, launches, set_block_times

from cuda.core import Device, TuningConfig, autotune, compile_module, zeros
from cuda.core._tools.tuning.winners import key_text
from cuda.core.utils import InMemoryProgramCache

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]
simulated = pytest.mark.simulated

IDLE = "__global__ void idle(int*) {}\n__global__ void idle_too(int*) {}"
PROGRAM = """
import sys
import simulator
from cuda.core import autotune, compile_module
if simulator.is_active():
    simulator.set_duration("idle", 0.01)
    simulator.set_duration("idleILi2E", 0.005, block=64)
module = compile_module("template <int> __global__ void idle() {}")
configs = [{"block": block, "template": [n], "macros": {"A": n}} for block in (32, 64) for n in (1, 2)]
result = autotune(module, "idle", configs, cold_l2=False).tune(grid=1, key=("rows", 3))
print(result.config, result.from_cache, "numpy" in sys.modules, "cuda.core._compile.nvrtc" in sys.modules, sep=";")
"""


def tune(source=IDLE, options=None, name="idle", configs=(32, 64), key=1, **keywords):
    return autotune(compile_module(source, options), name, blocks(*configs), **keywords).tune(
        zeros(1, "i4"), grid=1, key=key
    )


def winner_files(tmp_path):
    return [path for path in tmp_path.rglob("*.entry") if path.read_bytes().endswith(b", (), ())")]


def test_a_second_process_tunes_and_compiles_nothing(run_python):
    tests = str(simulator.build.SOURCES.parents[1])
    program = f"import sys; sys.path.append({tests!r})\n{PROGRAM}"
    first, second = (run_python(program).split(";") for _ in range(2))
    assert (first[1], second) == ("False", [first[0], "True", "False", "False"])
    if simulator.is_active():
        assert first[0] == "TuningConfig(block=64, template=(2,), macros={'A': 2})"


def test_importing_cuda_core_and_calling_a_kernel_load_none_of_it(run_python):
    program = "import sys; from cuda.core import compile_module as c; c('__global__ void k() {}')['k'](threads=1)"
    assert "_tools" not in run_python(f"{program}; print(*sys.modules)")


@simulated
def test_what_a_winner_depends_on(monkeypatch):
    set_block_times("idle", {64: 2})
    assert not tune().from_cache
    before = launches()
    with Device(1):  # It is of the same model.
        result = tune(configs=(64, 32, 64), key=np.float32(1))
    assert (str(result), launches()) == ("TuningConfig(block=64), from the cache", before)
    for changes in [
        {"source": IDLE + " "},
        {"options": {"use_fast_math": True}},
        {"name": "idle_too"},
        {"configs": (32, 64, 128)},
        {"key": "1"},
        {"cold_l2": False},
        {"reference": lambda _: [0]},
        {"reference": lambda _: [0], "rtol": 1},
    ]:
        assert [tune(**changes).from_cache for _ in range(2)] == [False, True], changes


@simulated
def test_another_model_of_device_has_its_own_winner():
    from types import SimpleNamespace

    from cuda.core._tools.tuning.winners import Winners

    def winners(name, arch, count):
        device = SimpleNamespace(name=name, arch=arch, properties=SimpleNamespace(multiprocessor_count=count))
        return Winners(cache, compiled, configs, device, ())

    cache, compiled, configs = InMemoryProgramCache(), compile_module(IDLE), blocks(32)
    winners("A", "90", 132).write(configs[0])
    models = [("A", "90", 132), ("B", "90", 132), ("A", "100", 132), ("A", "90", 16)]
    assert [winners(*model).read() for model in models] == [configs[0], None, None, None]


def test_a_changed_header_or_one_that_cannot_be_followed_is_tuned_again(tmp_path):
    header, source = tmp_path / "headers" / "own.h", f'#include "own.h"\n{IDLE}'
    header.parent.mkdir()
    options = {"include_path": header.parent}
    for text in ("// one", "// two"):
        header.write_text(text)
        assert [tune(source, options).from_cache for _ in range(2)] == [False, True]
    hidden = f'#define NAME "own.h"\n#include NAME\n{IDLE}'
    assert [tune(hidden, options).from_cache for _ in range(2)] == [False, False]


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data.replace(b"(32,", b"(64,"), lambda _: b""])
def test_a_damaged_entry_is_tuned_again(tmp_path, damage):
    tune(configs=[32])
    (path,) = winner_files(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert [tune(configs=[32]).from_cache for _ in range(2)] == [False, True]


def test_the_format_and_an_entry_that_names_no_candidate():
    cache = InMemoryProgramCache()
    config = TuningConfig((8, 4), [np.float32], {"B": 0.5, "A": '"é"'})
    compiled = compile_module("template <class> __global__ void idle() {}")
    autotune(compiled, "idle", [config], cache=cache).tune(grid=1)
    ((key, entry),) = cache._entries.items()
    assert key[32:] == b"+tuning1" and entry == rb"""((8, 4), ('float',), (('A', '"\xe9"'), ('B', '0.5')))"""
    cache[key] = b"\xff"
    assert not autotune(compiled, "idle", [config], cache=cache).tune(grid=1).from_cache
    assert cache[key] == entry


def test_the_cache_can_be_left_alone(tmp_path, monkeypatch):
    tune(cache=False)
    autotune(compile_module(IDLE, cache=False), "idle", blocks(32)).tune(None, grid=1)
    monkeypatch.setenv("CUDA_CORE_DISABLE_CACHE", "1")
    tune()
    assert not winner_files(tmp_path)


def test_a_capture_takes_a_winner_from_disk(stream):
    compiled = compile_module("template <int> __global__ void idle() {}")
    configs = [{"template": [1]}]
    autotune(compiled, "idle", configs).tune(threads=1)
    builder, tuned = stream.create_graph_builder().begin_building("global"), autotune(compiled, "idle", configs)
    tuned(threads=1, stream=builder)
    builder.end_building().complete().launch(stream)
    assert tuned.tune(threads=1).from_cache


def test_keys_are_equal_in_text_only_if_they_are_equal():
    groups = [
        [1, 1.0, True, np.int8(1), np.True_],
        ["1"],
        [(1,), (1.0,)],
        [(1, 2)],
        [((1,), 2)],
        ["1, 2"],
        [2**2000],
        [2**2000 + 1],
        [0.5, np.float32(0.5)],
        [float("inf")],
        [None],
        ["None"],
        [np.float32, np.dtype("f4")],
        [np.dtype("f2")],
    ]
    texts = [{key_text(key) for key in group} for group in groups]
    assert all(len(each) == 1 for each in texts) and len(set().union(*texts)) == len(groups)
