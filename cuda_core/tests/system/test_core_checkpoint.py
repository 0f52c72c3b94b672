"""What a checkpoint asks of the driver. A real one could not checkpoint the process that the tests run in."""

import ctypes
import os

import pytest
import simulator

from cuda.bindings import driver
from cuda.core import CUDAError
from cuda.core.checkpoint import Process

pytestmark = pytest.mark.simulated

CHECKPOINTED = 2
OLD, NEW = "00112233-4455-6677-8899-aabbccddeeff", "ff" * 15 + "00"
needs_13 = pytest.mark.skipif(driver.CUDA_VERSION < 13000, reason="CUDA 12 cannot move a process")


@pytest.fixture
def process(device):
    return Process(os.getpid())


def pairs_received():
    return simulator.last("cuCheckpointProcessRestore")


def test_a_round_trip(process):
    states = [process.state]
    for step in (lambda: process.lock(timeout_ms=250), process.checkpoint, process.restore, process.unlock):
        assert step() is None
        states.append(process.state)
    assert states == ["running", "locked", "checkpointed", "locked", "running"]
    assert (process.pid, process.restore_thread_id) == (os.getpid(), os.getpid() + 1)
    assert (simulator.last("cuCheckpointProcessLock"), pairs_received()) == ("250", "")


@pytest.mark.ours_only
def test_the_other_states(process):
    for state, name in enumerate(("failed", "checkpointing", "restoring"), 3):
        simulator.set_process_state(state)
        assert process.state == name
    simulator.set_process_state(99)
    with pytest.raises(RuntimeError, match="state 99"):
        _ = process.state


@needs_13
def test_a_mapping_reaches_the_driver(process):
    simulator.set_process_state(CHECKPOINTED)
    uuid = driver.CUuuid()
    ctypes.memmove(uuid.getPtr(), bytes.fromhex(NEW), 16)
    process.restore({OLD: NEW, uuid: OLD.upper()})
    assert pairs_received() == (OLD + NEW + NEW + OLD).replace("-", "")


@needs_13
@pytest.mark.ours_only
def test_a_mapping_takes_uuids_as_nvml_prints_them(process):
    simulator.set_process_state(CHECKPOINTED)
    process.restore({f"GPU-{OLD}": NEW})
    assert pairs_received() == OLD.replace("-", "") + NEW


def test_failures(process):
    with pytest.raises(CUDAError, match="CUDA_ERROR_ILLEGAL_STATE"):
        process.checkpoint()
    simulator.fail_call(1, "cuCheckpointProcessLock", int(driver.CUresult.CUDA_ERROR_NOT_SUPPORTED))
    with pytest.raises(RuntimeError, match="not supported"):
        process.lock()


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


@pytest.mark.ours_only
@pytest.mark.parametrize(
    ("version", "call", "message"),
    [
        ("12040", "lock()", "Checkpointing needs a driver for CUDA 12.8 or later, and this driver is for CUDA 12.4"),
        ("12080", "restore({'0' * 32: '0' * 32})", "CUDA 13.0 or later"),
    ],
)
def test_an_old_driver_cannot_checkpoint(run_python, version, call, message):
    source = f"""
        from cuda.core.checkpoint import Process
        try:
            Process(4242).{call}
        except RuntimeError as error:
            print(error)
    """
    assert message in run_python(source, CUDA_CORE_TEST_DRIVER_VERSION=version)
