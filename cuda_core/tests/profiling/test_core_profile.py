"""What `profile()` records. With no GPU, the simulated driver feeds a stand-in for CUPTI."""

import os
import sysconfig
import threading
import time
from pathlib import Path

import numpy
import nvtx
import pytest
import simulator
from simulator.witnesses import witness

from cuda.bindings import cupti
from cuda.core import (
    CUDAError,
    CUDAWarning,
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Trace,
    compile_module,
    launch,
    profile,
    zeros,
)

# For a program in a process of its own.
PRELUDE = f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from simulator import standin_cupti
        standin_cupti.attach()"""
ONE = LaunchConfig(grid=1, block=1)


@pytest.fixture
def count(stream):
    """Launches a kernel, which has run once already so that loading it is in no trace."""
    kernel, total = witness("count"), zeros(1, "i4", stream=stream)
    launch(stream, ONE, kernel, total)
    stream.sync()
    return lambda target=stream, config=ONE: launch(target, config, kernel, total)


def names(trace):
    return [event.name for event in trace.events]


def test_known_work_gives_exactly_its_events(device, stream, count):
    host = LegacyPinnedMemoryResource().allocate(4096)
    first, second = (device.allocate(4096, stream=stream) for _ in range(2))
    count()
    stream.sync()
    before = time.time_ns()
    with profile() as trace:
        first.copy_from(host, stream=stream)
        count(config=LaunchConfig(grid=(70_000, 3, 2), block=(4, 5, 6)))
        second.fill(7, stream=stream)
        first.copy_to(second, stream=stream)
        second.copy_to(host, stream=stream)
    elapsed = time.time_ns() - before
    count()
    stream.sync()
    assert [(event.kind, event.name, event.nbytes, event.grid, event.block) for event in trace.events] == [
        ("copy", "copy host to device", 4096, None, None),
        ("kernel", "witness_count", None, (70_000, 3, 2), (4, 5, 6)),
        ("fill", "fill", 4096, None, None),
        ("copy", "copy device to device", 4096, None, None),
        ("copy", "copy device to host", 4096, None, None),
    ]
    assert {(event.device, event.stream, event.thread, event.graph) for event in trace.events} == {
        (0, trace.events[0].stream, None, None)
    }
    assert all(0 <= event.start_ns <= event.start_ns + event.duration_ns < elapsed for event in trace.events)
    assert (trace.dropped, trace.notes) == (0, ())


def test_the_end_waits_for_every_stream_and_thread(device, stream, stall, count):
    other = device.create_stream()

    def work():
        device.set_current()
        count(other)

    with profile() as trace:
        stall(stream)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert sorted(names(trace)) == ["witness_count", "witness_stall"]
    assert len({event.stream for event in trace.events}) == 2


def test_each_launch_of_a_graph_gives_its_nodes_and_capturing_gives_none(device, stream, count):
    buffer = device.allocate(64, stream=stream)
    with profile() as trace:
        builder = device.create_graph_builder().begin_building()
        buffer.fill(0, stream=builder)
        count(builder)
        graph = builder.end_building().complete()
        for _ in range(3):
            graph.launch(stream)
        count()
    assert names(trace) == ["fill", "witness_count"] * 3 + ["witness_count"]
    assert [event.graph is not None for event in trace.events] == [True] * 6 + [False]


def test_ending_inside_a_capture_spoils_nothing(device, stream, count):
    builder = device.create_graph_builder().begin_building()
    with profile() as trace:
        count(builder)
    builder.end_building().complete().launch(stream)
    assert trace.events == ()


def test_a_templates_name_is_demangled(stream):
    module = compile_module("namespace app { template <class T, int N> __global__ void scale(T* y, T a) { *y *= a; } }")
    kernel, y = module["app::scale<float, 4>"], zeros(1, "f4", stream=stream)
    stream.sync()
    with profile() as trace:
        kernel(y, 2, threads=1)
    assert names(trace) == ["app::scale<float, 4>(float*, float)"]


def test_events_over_the_limit_are_counted_and_the_next_trace_is_whole(count):
    with pytest.warns(CUDAWarning, match="7 of 10 events were dropped.*max_events=3"), profile(max_events=3) as trace:
        for _ in range(10):
            count()
    assert (len(trace.events), trace.dropped) == (3, 7)
    assert "7 of 10 events were dropped" in str(trace)
    with profile() as trace:
        count()
    assert (names(trace), trace.dropped) == (["witness_count"], 0)


def test_an_exception_passes_through_and_leaves_the_trace(count):
    with pytest.raises(KeyError), profile() as trace:
        count()
        raise KeyError
    assert names(trace) == ["witness_count"]


def test_a_trace_is_read_only_after_its_block_and_blocks_do_not_nest(count, tmp_path):
    with profile() as trace:
        for read in (lambda: trace.events, lambda: trace.dropped, lambda: trace.save(tmp_path / "early.json")):
            with pytest.raises(RuntimeError, match="still being recorded"):
                read()
        assert "still being recorded" in trace._repr_html_()
        with pytest.raises(RuntimeError, match="already recording"), profile():
            pass
        count()
    assert names(trace) == ["witness_count"] and not (tmp_path / "early.json").exists()
    with pytest.raises(RuntimeError, match="directly"):
        Trace()


@pytest.mark.parametrize(
    ("value", "error"), [(0, ValueError), (2**40, ValueError), ("5", TypeError), (None, TypeError), (True, TypeError)]
)
def test_a_bad_limit_is_named(value, error):
    with pytest.raises(error, match="max_events"):
        profile(max_events=value)


def test_ranges_nest_overlap_and_keep_their_domains_apart(count):
    @nvtx.annotate()
    def step():
        count()

    nvtx.push_range("before")
    earlier = nvtx.start_range("before")
    with profile() as trace:
        nvtx.pop_range()
        with nvtx.annotate("outer"):
            nvtx.push_range("other domain", domain="mine")
            loose = nvtx.start_range("loose")
            step()
            nvtx.end_range(earlier)
        nvtx.mark("here")
        nvtx.pop_range(domain="mine")
        nvtx.end_range(loose)
        left_open = nvtx.start_range("left open")
    nvtx.end_range(left_open)
    events = [event for event in trace.events if event.device is None]
    assert [event.name for event in events] == ["outer", "other domain", "loose", "step", "here", "left open"]
    events.sort(key=lambda event: event.start_ns + event.duration_ns)
    assert [event.name for event in events] == ["step", "outer", "here", "other domain", "loose", "left open"]
    assert [event.name for event in events if event.kind == "mark"] == ["here"]
    assert {event.thread for event in events} == {threading.get_native_id()}


def test_threads_keep_their_own_ranges(device):
    barrier, threads_by_name = threading.Barrier(4), {}

    def work(name):
        threads_by_name[name] = threading.get_native_id()
        for _ in range(50):
            with nvtx.annotate(name):
                barrier.wait(60)

    with profile() as trace:
        threads = [threading.Thread(target=work, args=(name,)) for name in "abcd"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert {(event.name, event.thread) for event in trace.events} == set(threads_by_name.items())
    for name in "abcd":
        times = [(event.start_ns, event.start_ns + event.duration_ns) for event in trace.events if event.name == name]
        assert len(times) == 50 and numpy.all(numpy.diff(numpy.ravel(times)) >= 0)


def test_the_end_of_a_dropped_range_or_an_earlier_traces_ends_no_other(device):
    with profile():
        stale = nvtx.start_range("stale")
    with pytest.warns(CUDAWarning, match="2 of 3"), profile(max_events=1) as trace, nvtx.annotate("kept"):
        with nvtx.annotate("dropped"), nvtx.annotate("dropped"):
            nvtx.end_range(stale)
        since = time.time_ns()
        time.sleep(0.01)
        inside = time.time_ns() - since
    assert names(trace) == ["kept"] and trace.events[0].duration_ns >= inside


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        # Where there is no GIL, cuda.core does not import nvtx, which would turn it on.
        (
            "import nvtx; " * bool(sysconfig.get_config_var("Py_GIL_DISABLED")) + "from cuda.core import profile",
            "['step'] ()",
        ),
        ("", "[] ('nvtx ranges are missing: import nvtx and then cuda.core.profile before you use nvtx.',)"),
    ],
)
def test_ranges_need_profile_imported_first_and_the_trace_says_so(device, run_python, first, expected):
    program = f"""{PRELUDE}
        {first}
        import os, nvtx
        step = nvtx.annotate("step")(lambda: None)
        step()
        from cuda.core import profile
        with profile() as trace:
            step()
        assert "NVTX_INJECTION64_PATH" not in os.environ
        print([event.name for event in trace.events], trace.notes)
    """
    assert run_python(program) == expected


def test_a_fork_inside_the_block_and_an_exit_inside_one_are_clean(device, run_python):
    program = f"""{PRELUDE}
        import os, warnings
        from cuda.core import profile, zeros
        warnings.simplefilter("ignore", DeprecationWarning)
        with profile() as trace:
            zeros(4)
            if child := os.fork():
                os.waitpid(child, 0)
        print([event.name for event in trace.events], trace.notes, flush=True)
        if not child:
            os._exit(0)
        profile().__enter__()
        zeros(4)
    """
    assert run_python(program) == "[] ('Nothing was recorded: this is a forked child.',)\n['fill'] ()"


def test_the_example_prints_its_table_and_saves_its_trace(device, run_python, tmp_path):
    example = Path(__file__).parents[3] / "examples" / "core_profile.py"
    output = run_python(f"{PRELUDE}\n        import runpy; runpy.run_path({str(example)!r})")
    assert "scale(float*, float, int)" in output and "copy device to host" in output and "Ranges on the host" in output
    assert os.path.getsize(tmp_path / "trace.json") > 1000


@pytest.mark.simulated
def test_a_copy_between_devices_and_work_on_the_second(device, stream):
    here = device.allocate(256, stream=stream)
    with Device(1) as other:
        far_stream = other.create_stream()
        there = other.allocate(256, stream=far_stream)
        far_stream.sync()
    with profile() as trace:
        here.copy_to(there, stream=stream)
        stream.sync()
        there.fill(0, stream=far_stream)
    assert [(event.name, event.device, event.nbytes) for event in trace.events] == [
        ("copy peer to peer", 0, 256),
        ("fill", 1, 256),
    ]


@pytest.mark.simulated
def test_many_buffers_and_names_come_through_with_the_gil_held_elsewhere(made_up):
    """The stand-in delivers on a thread of its own, and waits for that while this one keeps the GIL."""
    trace = made_up(*[(f"kernel_{index}", 50, 7, index * 100_000, 50, 100) for index in range(1000)])
    rows = [line.split() for line in str(trace).splitlines()[1:]]
    assert {row[-1] for row in rows} == {f"kernel_{index}" for index in range(1000)}
    assert {" ".join(row[:-1]) for row in rows} == {"0.1% 2.50 us 50 50 ns"} and trace.dropped == 0


@pytest.mark.simulated
def test_what_cupti_dropped_or_could_not_time_is_counted(device, controls):
    with pytest.warns(CUDAWarning, match="7 of 8 events were dropped"), profile() as trace:
        controls.standin_drop(5)
        controls.standin_kernels(b"untimed", 2, 7, 0, 0, 0)
        controls.standin_kernels(b"timed", 1, 7, time.time_ns(), 10, 0)
    assert (names(trace), trace.dropped) == (["timed"], 7)


@pytest.mark.simulated
@pytest.mark.parametrize("version", [17, 29, 130600])
def test_a_cupti_whose_records_were_never_checked_is_refused(device, controls, version):
    controls.standin_reset(version, 0)
    with pytest.raises(RuntimeError, match=rf"API version {version}\. .*cuda-toolkit\[cupti\]=="), profile():
        pass
    assert controls.standin_enabled_kinds() == 0


@pytest.mark.simulated
def test_a_cupti_that_the_driver_does_not_suit_names_the_drivers_release(device, controls):
    controls.standin_reset(-1, 0)
    with pytest.raises(CUDAError, match=r"for CUDA (\d+\.\d)\. .*cuda-toolkit\[cupti\]==\1\."), profile():
        pass


@pytest.mark.simulated
def test_a_failure_to_start_or_to_wait_leaves_nothing_on(device, controls, count):
    controls.standin_reset(0, int(cupti.ActivityKind.MEMSET))
    with pytest.raises(CUDAError, match=r"^CUPTI_ERROR_NOT_COMPATIBLE"), profile():
        pass
    assert (controls.standin_enabled_kinds(), controls.standin_has_subscriber()) == (0, 0)
    controls.standin_reset(0, 0)
    with pytest.raises(CUDAError, match="ILLEGAL_ADDRESS"), profile() as trace:
        count()
        device.sync()
        simulator.lose_context()
    simulator.lose_context(0)
    assert (names(trace), controls.standin_enabled_kinds(), controls.standin_has_subscriber()) == (
        ["witness_count"],
        0,
        0,
    )


@pytest.mark.simulated
def test_cupti_is_detached_afterwards_unless_another_thread_could_be_using_it(run_python):
    program = f"""{PRELUDE}
        import threading
        from cuda.core import profile
        controls, stop = standin_cupti.library(), threading.Event()
        for _ in range(2):
            before = controls.standin_detachments()
            with profile():
                pass
            print(controls.standin_detachments() - before, controls.standin_enabled_kinds())
            threading.Thread(target=stop.wait).start()
        stop.set()
    """
    assert run_python(program) == "1 0\n0 0"
