"""`profile()` and other profilers, which are played here by calls into the stand-in for CUPTI."""

import ctypes
import sys
import time
import types

import pytest

from cuda.bindings import cupti
from cuda.core import CUDAWarning, profile, zeros

pytestmark = [pytest.mark.simulated, pytest.mark.usefixtures("device")]
KERNELS = cupti.ActivityKind.CONCURRENT_KERNEL


def address(function):
    return ctypes.cast(function, ctypes.c_void_p).value


class Rival:
    """Does what PyTorch's profiler does: it subscribes once and for good, and has a clock of its own."""

    def __init__(self, flags):
        self.flags, self.is_subscribed, self.received = flags, False, 0
        self.memory = ctypes.create_string_buffer(1 << 16)
        out = ctypes.POINTER(ctypes.c_size_t)
        self.lend = ctypes.CFUNCTYPE(None, out, out, out)(self._lend)
        self.take = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 5)(self._take)
        self.clock = ctypes.CFUNCTYPE(ctypes.c_uint64)(lambda: 5)

    def _lend(self, buffer, size, _):
        buffer[0], size[0] = ctypes.addressof(self.memory), len(self.memory)

    def _take(self, _context, _stream, _buffer, _size, valid_size):
        self.received += valid_size

    def start(self):
        self.is_subscribed = self.is_subscribed or cupti.subscribe(address(self.clock), 0)
        cupti.activity_register_timestamp_callback(address(self.clock))
        cupti.activity_register_callbacks(address(self.lend), address(self.take))
        cupti.activity_enable(KERNELS)
        self.flags._is_profiler_enabled = True

    def stop(self):
        cupti.activity_disable(KERNELS)
        cupti.activity_flush_all(1)
        self.flags._is_profiler_enabled = False


@pytest.fixture
def rival(monkeypatch):
    for name in ("torch", "torch.autograd.profiler", "jax"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    return Rival(types.SimpleNamespace())


@pytest.fixture
def torch(rival, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace())
    monkeypatch.setitem(sys.modules, "torch.autograd.profiler", rival.flags)
    return rival


@pytest.fixture
def run_kernel(controls):
    return lambda: controls.standin_kernels(b"kernel", 1, 7, time.time_ns(), 10, 0)


@pytest.mark.parametrize(("who", "words"), [("rival", "another profiler"), ("torch", "torch.profiler")])
def test_under_another_profiler_it_says_so_and_that_one_gets_the_records(request, run_kernel, who, words):
    other = request.getfixturevalue(who)
    other.start()
    with pytest.warns(CUDAWarning, match=f"Nothing was recorded, as {words} is"), profile() as trace:
        pass
    run_kernel()
    other.stop()
    assert trace.events == () and words in str(trace) and other.received > 0


def test_under_nsight_cupti_is_not_touched(monkeypatch, controls):
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "libToolsInjection64.so")
    with pytest.warns(CUDAWarning, match="Nsight"), profile():
        assert (controls.standin_enabled_kinds(), controls.standin_has_subscriber()) == (0, 0)


def test_another_profiler_is_refused_meanwhile_and_not_afterwards(rival, run_kernel):
    with profile() as trace:
        with pytest.raises(cupti.cuptiError, match="MULTIPLE_SUBSCRIBERS"):
            rival.start()
        run_kernel()
    rival.start()
    rival.stop()
    assert len(trace.events) == 1


def test_it_takes_turns_with_pytorch_and_reads_its_own_clock(torch, run_kernel, controls):
    for _ in range(2):
        torch.start()
        run_kernel()
        torch.stop()
        detachments = controls.standin_detachments()
        with profile() as trace:
            zeros(4)
        assert [(event.name, event.start_ns > 0) for event in trace.events] == [("fill", True)] and not trace.notes
        assert controls.standin_has_subscriber() and controls.standin_detachments() == detachments
        assert torch.received > 0
        torch.received = 0


@pytest.mark.parametrize("has_run_before", [False, True])
@pytest.mark.parametrize("ends_inside", [False, True])
def test_pytorch_may_take_over_and_the_trace_says_so(torch, run_kernel, has_run_before, ends_inside):
    if has_run_before:
        torch.start()
        torch.stop()
    with pytest.warns(CUDAWarning, match="incomplete"), profile() as trace:
        run_kernel()
        torch.start()
        if ends_inside:
            torch.stop()
    assert "another profiler started" in trace.notes[0]
    if not ends_inside:
        cupti.activity_flush_all(1)
    torch.received = 0
    run_kernel()
    torch.stop()
    assert (torch.received > 0) == (not ends_inside)


def test_what_an_earlier_profiler_left_on_is_passed_over(torch, run_kernel):
    torch.start()
    cupti.activity_enable(cupti.ActivityKind.DRIVER)
    run_kernel()
    torch.flags._is_profiler_enabled = False
    with profile() as trace:
        run_kernel()
    assert ([event.name for event in trace.events], trace.dropped) == (["kernel"], 0)
