"""What only the real CUPTI can show. Each program has a process of its own, as PyTorch never releases CUPTI."""

import importlib.util

import pytest

pytestmark = pytest.mark.gpu
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")

PRELUDE = '''
        import statistics, warnings
        from collections import Counter
        from cuda.core import Device, compile_module, profile
        Device().set_current()
        module = compile_module("""
            __global__ void nothing() {}
            __global__ void spin(long long nanoseconds) {
                long long start, now;
                asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
                do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < nanoseconds);
            }
        """)
        nothing, spin = module["nothing"], module["spin"]
        nothing(threads=1), spin(0, threads=1), Device().sync()'''
WITH_TORCH = f"""
        import torch
        {PRELUDE}
        warnings.filterwarnings("ignore", module="torch")
        def theirs():
            return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        def spins_in(profiler):
            return [event.device_time * 1000 for event in profiler.events() if event.name.startswith("spin")]"""
# Kineto logs each start and stop otherwise.
QUIET = {"KINETO_LOG_LEVEL": "5"}


def test_a_million_launches_and_none_is_lost(run_python):
    program = f"""{PRELUDE}
        with profile() as trace:
            for _ in range(1_000_000):
                nothing(threads=1)
        print(dict(Counter(event.name for event in trace.events)), trace.dropped, trace.notes)
    """
    assert run_python(program) == "{'nothing()': 1000000} 0 ()"


@needs_torch
def test_durations_are_within_5_percent_of_pytorchs_before_and_after_it_has_run(run_python):
    """This compares two readings of one length of time, and so does not depend on the machine's speed."""
    program = f"""{WITH_TORCH}
        for nanoseconds in (100_000, 1_000_000, 10_000_000):
            with profile() as trace:
                for _ in range(21):
                    spin(nanoseconds, threads=1)
            with theirs() as profiler:
                for _ in range(21):
                    spin(nanoseconds, threads=1)
                Device().sync()
            ours, expected = [event.duration_ns for event in trace.events], spins_in(profiler)
            assert (len(ours), len(expected), trace.notes) == (21, 21, ())
            print(statistics.median(ours) / statistics.median(expected))
    """
    assert [float(ratio) for ratio in run_python(program, **QUIET).split()] == pytest.approx([1, 1, 1], rel=0.05)


@needs_torch
def test_under_and_around_pytorchs_profiler_it_says_so_and_pytorch_loses_nothing(run_python):
    program = f"""{WITH_TORCH}
        warnings.filterwarnings("ignore", "Nothing was recorded|The trace is incomplete")
        with profile() as outer, theirs() as inner:
            spin(1000, threads=1), Device().sync()
        with theirs() as profiler:
            with profile() as trace:
                spin(1000, threads=1)
            spin(1000, threads=1), Device().sync()
        print(len(spins_in(inner)), "incomplete" in str(outer), len(spins_in(profiler)), "torch.profiler" in str(trace))
    """
    assert run_python(program, **QUIET) == "1 True 2 True"


@needs_torch
def test_pytorchs_kernels_copies_and_graphs(run_python):
    program = f"""{WITH_TORCH}
        host, x, graph = torch.ones(1024).pin_memory(), torch.ones(1024, device="cuda"), torch.cuda.CUDAGraph()
        x.mul_(2), x.sin_()
        with torch.cuda.graph(graph):
            x.sin_()
        torch.cuda.synchronize()
        for _ in range(2):
            with profile() as trace:
                x.copy_(host, non_blocking=True), x.mul_(2), graph.replay(), graph.replay()
            assert all("at::native::" in event.name for event in trace.events[1:]), trace
            print([(event.kind, event.nbytes, event.graph is not None) for event in trace.events])
    """
    expected = [("copy", 4096, False), ("kernel", None, False), ("kernel", None, True), ("kernel", None, True)]
    assert run_python(program, **QUIET).splitlines() == [str(expected)] * 2


@pytest.mark.skipif(not importlib.util.find_spec("cupy"), reason="CuPy is not installed")
def test_cupys_kernels_and_copies(run_python):
    program = f"""{PRELUDE}
        import cupy
        x = cupy.ones(1024, "f4")
        (x + x).get()
        with profile() as trace:
            (x + x).get()
        print([(event.name.partition("__")[0], event.nbytes) for event in trace.events])
    """
    assert run_python(program) == "[('cupy_add', None), ('copy device to host', 4096)]"
