"""Run by test_core_system_on_fakes.py. The expected values come from fake_driver.c."""

import ctypes

import pytest

from cuda.bindings import driver
from cuda.core import CUDAError
from cuda.core.checkpoint import Process

FAKE = ctypes.CDLL("libcuda.so.1")
STATE = ctypes.c_int.in_dll(FAKE, "state")
CHECKPOINTED = 2
OLD, NEW = "00112233-4455-6677-8899-aabbccddeeff", "ff" * 15 + "00"
needs_13 = pytest.mark.skipif(driver.CUDA_VERSION < 13000, reason="CUDA 12 cannot move a process")


@pytest.fixture
def process():
    STATE.value = 0
    return Process(4242)


def pairs_received():
    size = 32 * ctypes.c_uint.in_dll(FAKE, "pair_count").value
    return bytes((ctypes.c_char * size).in_dll(FAKE, "pairs")).hex()


def test_a_round_trip(process):
    states = [process.state]
    for step in (lambda: process.lock(timeout_ms=250), process.checkpoint, process.restore, process.unlock):
        assert step() is None
        states.append(process.state)
    assert states == ["running", "locked", "checkpointed", "locked", "running"]
    assert (process.pid, process.restore_thread_id) == (4242, 4243)
    assert (ctypes.c_uint.in_dll(FAKE, "lock_timeout").value, pairs_received()) == (250, "")


@pytest.mark.ours_only
def test_the_other_states(process):
    for STATE.value, name in enumerate(("failed", "checkpointing", "restoring"), 3):
        assert process.state == name
    STATE.value = 99
    with pytest.raises(RuntimeError, match="state 99"):
        _ = process.state


@needs_13
def test_a_mapping_reaches_the_driver(process):
    STATE.value = CHECKPOINTED
    uuid = driver.CUuuid()
    ctypes.memmove(uuid.getPtr(), bytes.fromhex(NEW), 16)
    process.restore({OLD: NEW, uuid: OLD.upper()})
    assert pairs_received() == (OLD + NEW + NEW + OLD).replace("-", "")


@needs_13
@pytest.mark.ours_only
def test_a_mapping_takes_uuids_as_nvml_prints_them(process):
    STATE.value = CHECKPOINTED
    process.restore({f"GPU-{OLD}": NEW})
    assert pairs_received() == OLD.replace("-", "") + NEW


def test_failures(process):
    with pytest.raises(CUDAError, match="CUDA_ERROR_ILLEGAL_STATE"):
        process.checkpoint()
    with pytest.raises(RuntimeError, match="not supported"):
        Process(801).lock()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda process: Process(0), ValueError, "pid"),
        (lambda process: Process(True), TypeError, "pid"),
        (lambda process: Process("1"), TypeError, "pid"),
        (lambda process: process.lock(-1), ValueError, "timeout_ms"),
        (lambda process: process.lock(0.5), TypeError, "timeout_ms"),
        (lambda process: process.restore([OLD]), TypeError, "gpu_mapping"),
        pytest.param(lambda process: process.restore({OLD: 1}), TypeError, "UUID", marks=needs_13),
        pytest.param(lambda process: process.restore({OLD: "0z" * 16}), ValueError, "hex", marks=needs_13),
        pytest.param(lambda process: process.restore({OLD[1:]: OLD}), ValueError, "32 hex", marks=needs_13),
    ],
)
def test_bad_input(process, call, error, message):
    with pytest.raises(error, match=message):
        call(process)
    assert process.state == "running"
