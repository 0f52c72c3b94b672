"""Checkpoints a child process on a real GPU."""

import ctypes
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from cuda.bindings import driver
from cuda.core import CUDAError, Device
from cuda.core.checkpoint import Process

EXAMPLE = Path(__file__).resolve().parents[3] / "examples" / "core_checkpoint.py"
CHILD = """
import ctypes, random
from cuda.core import Device, LegacyPinnedMemoryResource

device = Device(0)
device.set_current()
stream = device.create_stream()
data = random.randbytes(1 << 20)
host = LegacyPinnedMemoryResource().allocate(len(data))
ctypes.memmove(int(host.handle), data, len(data))
on_device = host.copy_to(device.allocate(len(data), stream=stream), stream=stream)
stream.sync()
ctypes.memset(int(host.handle), 0, len(data))
input("ready\\n")
on_device.copy_to(host, stream=stream)
stream.sync()
print(ctypes.string_at(int(host.handle), len(data)) == data)
"""


@pytest.fixture
def child():
    """A process that holds data on the GPU, and checks it when sent a line."""
    version = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    if version.value < 12080:
        pytest.skip("this driver is older than checkpointing")
    with Popen([sys.executable, "-c", CHILD], stdin=PIPE, stdout=PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            yield child
        finally:
            child.kill()


@pytest.mark.gpu
@pytest.mark.parametrize("with_mapping", [False, True])
def test_data_survives(child, with_mapping):
    if with_mapping and driver.CUDA_VERSION < 13000:
        pytest.skip("CUDA 12 cannot move a process")
    mapping = {each.uuid: each.uuid for each in Device.get_all_devices()} if with_mapping else None
    process = Process(child.pid)
    assert Path(f"/proc/{child.pid}/task/{process.restore_thread_id}").exists()
    states = [process.state]
    for step in (process.lock, process.checkpoint, lambda: process.restore(mapping), process.unlock):
        step()
        states.append(process.state)
    assert states == ["running", "locked", "checkpointed", "locked", "running"]
    assert child.communicate("\n", timeout=60)[0] == "True\n"


@pytest.mark.gpu
def test_a_running_process_must_be_locked_first(child):
    with pytest.raises(CUDAError, match="CUDA_ERROR_ILLEGAL_STATE"):
        Process(child.pid).checkpoint()


@pytest.mark.gpu
@pytest.mark.ours_only
def test_the_example(run_python):
    assert "survived" in run_python(EXAMPLE.read_text())


@pytest.mark.no_driver
@pytest.mark.ours_only
def test_the_example_with_no_gpu(run_python):
    assert "no GPU" in run_python(EXAMPLE.read_text(), CUDA_VISIBLE_DEVICES="")
