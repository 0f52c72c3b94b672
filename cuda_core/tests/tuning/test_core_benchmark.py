"""`benchmark`, on the simulator's clock. No test here reads a real one."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import simulator
from tuning_support import MILLISECOND, launches, module

from cuda.core import Device, Program, Timing, benchmark, zeros
from cuda.core._tools import timer

pytestmark = pytest.mark.ours_only
simulated = pytest.mark.simulated


@pytest.fixture
def count(device):
    """A function that launches a kernel, with the number of those that ran as its `total`."""

    def launch(**keywords):
        module()["witness_count"](launch.total, threads=1, **keywords)

    launch.total = zeros(1, "i4")
    return launch


@pytest.fixture
def simulated_host(monkeypatch):
    monkeypatch.setattr(timer, "perf_counter", lambda: simulator.spend(0))


def test_statistics():
    samples = tuple(np.random.default_rng(0).exponential(size=37))
    timing = Timing(samples)
    assert [timing.quantile(share) for share in (0, 0.3, 1)] == pytest.approx(np.quantile(samples, [0, 0.3, 1]))
    assert timing.median == pytest.approx(np.median(samples))
    assert timing.spread == pytest.approx(np.subtract(*np.quantile(samples, [0.75, 0.25])))
    with pytest.raises(ValueError, match="share"):
        timing.quantile(50)


def test_a_timing_is_printed_in_a_fitting_unit():
    assert str(Timing((0.011, 0.012, 0.013))) == "12.00 us (spread 1.00 us, 3 calls)"
    assert repr(Timing((2.5, 2.5))) == "<Timing: 2.50 ms (spread 0.00 ms, 2 calls)>"
    assert str(Timing((2500.0,))).startswith("2.50 s ")


@pytest.mark.no_driver
def test_the_delay_assembles():
    assert b"cuda_core_delay" in Program(timer.DELAY_PTX.decode(), "ptx", {"arch": "sm_90"}).compile("cubin").code


def test_repeats_are_exact_and_all_the_work_is_done(count):
    setups = []
    timing = benchmark(count, setup=lambda: setups.append(1), warmup_ms=0, repeats=40)
    assert (len(timing.samples), len(setups), count.total.to_numpy()[0]) == (40, 42, 42)


@simulated
@pytest.mark.parametrize(("milliseconds", "warmups", "samples"), [(2, 13, 50), (500, 1, 5), (0.001, 1000, 1000)])
def test_the_number_of_calls_fits_their_time(count, milliseconds, warmups, samples):
    simulator.set_duration("witness_count", milliseconds * MILLISECOND)
    timing = benchmark(count)
    assert timing.samples == pytest.approx([milliseconds] * samples)
    assert count.total.to_numpy()[0] == 2 + warmups + samples


@simulated
def test_slow_first_calls_and_an_outlier_do_not_count(count):
    times = iter([900, 30, 20, 10, 2, 1, 1, 70, 1, 1, 1])

    def varying():
        simulator.set_duration("witness_count", next(times) * MILLISECOND)
        count()

    timing = benchmark(varying, warmup_ms=25, repeats=7)
    assert timing.samples == pytest.approx([2, 1, 1, 70, 1, 1, 1])
    assert timing.median == 1


@simulated
@pytest.mark.parametrize("host_seconds", [20e-6, 3e-3])
def test_the_time_that_the_host_takes_to_launch_is_left_out(count, simulated_host, host_seconds):
    simulator.set_duration("witness_count", 5e-6)
    timing = benchmark(lambda: (simulator.spend(host_seconds), count()), warmup_ms=0, repeats=40)
    assert timing.samples == pytest.approx([0.005] * 40)


@simulated
def test_a_function_that_waits_does_not_lengthen_the_delays(device, count, simulated_host):
    simulator.set_duration("witness_count", 100e-6)
    began = simulator.spend(0)
    assert benchmark(lambda: (count(), device.sync()), warmup_ms=0, repeats=100).median == pytest.approx(0.1)
    assert simulator.spend(0) - began < 4 * 102 * 100e-6


@simulated
def test_eviction_and_setup_come_before_each_call_and_are_not_timed(count):
    simulator.set_duration("cuMemsetD8Async", 7 * MILLISECOND)
    simulator.set_duration("witness_add", 3 * MILLISECOND)
    steps, before, live = [], simulator.calls(), simulator.counters()["allocated_bytes"]

    def note(step):
        steps.append((step, (simulator.calls() - before)["cuMemsetD8Async"]))

    def setup():
        note("setup")
        module()["witness_add"](count.total, 0, threads=1)

    timing = benchmark(lambda: (note("call"), count()), setup=setup, cold_l2=True, warmup_ms=0, repeats=3)
    assert timing.samples == pytest.approx([10] * 3)
    assert steps == [step for done in range(5) for step in (("setup", done), ("call", done + 1))]
    benchmark(count, repeats=1)
    assert (simulator.calls() - before)["cuMemsetD8Async"] == 5
    assert simulator.counters()["allocated_bytes"] == live


@simulated
def test_a_stream_on_another_device(device):
    with Device(1) as other:
        stream = other.create_stream()
    total = zeros(1, "i4", stream=stream)
    timing = benchmark(lambda: module()["witness_count"](total, threads=1), stream=stream, cold_l2=True, repeats=2)
    assert timing.samples == pytest.approx([10, 10]) and Device().device_id == 0


@simulated
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_the_current_stream_of_a_library_is_the_default(stream, count, monkeypatch, library):
    """These stand-ins have only what `benchmark` asks of each."""
    current = SimpleNamespace(cuda_stream=int(stream.handle), ptr=int(stream.handle), device=SimpleNamespace(index=0))
    cuda = SimpleNamespace(is_initialized=lambda: True, current_stream=lambda: current)
    cuda.get_current_stream = cuda.current_stream
    assert benchmark(lambda: count(stream=stream), warmup_ms=0, repeats=2).median == 0
    monkeypatch.setitem(sys.modules, library, SimpleNamespace(cuda=cuda))
    assert benchmark(lambda: count(stream=stream), warmup_ms=0, repeats=2).median == pytest.approx(10)


def test_a_capture_is_refused_and_survives(device, count):
    stream = device.create_stream(options={"nonblocking": False})
    builder = stream.create_graph_builder().begin_building()
    for keywords in ({"stream": builder}, {}):  # The legacy stream would wait for this one.
        with pytest.raises(RuntimeError, match="being captured"):
            benchmark(count, **keywords)
    builder.end_building().complete()
    assert count.total.to_numpy()[0] == 0


@simulated
def test_an_error_passes_through_and_nothing_stays_allocated(count):
    before = simulator.counters()["allocated_bytes"]
    with pytest.raises(ZeroDivisionError):
        benchmark(lambda: 1 / 0, cold_l2=True)
    simulator.drain()
    assert simulator.counters()["allocated_bytes"] == before


@simulated
@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("function", None, TypeError),
        ("setup", 3, TypeError),
        ("stream", 7, TypeError),
        ("warmup_ms", "25", TypeError),
        ("duration_ms", -1, ValueError),
        ("duration_ms", float("nan"), ValueError),
        ("repeats", 0, ValueError),
        ("repeats", True, TypeError),
    ],
)
def test_a_wrong_argument_is_named(count, name, value, error):
    before = launches()
    with pytest.raises(error, match=name):
        benchmark(**{"function": count, name: value})
    assert launches() == before
