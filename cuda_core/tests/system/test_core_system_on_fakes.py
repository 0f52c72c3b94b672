"""The logic of cuda.core.system, against an NVML that only pretends to have GPUs.

A process keeps the first NVML that it loads, so the cases run in a process of their own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fake is a Linux library")

FAKES = Path(__file__).resolve().parent / "on_fakes"


def test_the_cases_pass(fake_nvml):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", FAKES / "system_cases.py"]
    result = subprocess.run(command, env=os.environ | fake_nvml, capture_output=True, text=True, timeout=200)
    print(result.stdout)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.ours_only
def test_importing_loads_no_library(fake_nvml, run_python):
    source = """
        import sys
        from cuda.core import checkpoint, system
        print([name for name in ("cuda.bindings.nvml", "cuda.bindings.driver") if name in sys.modules])
        from cuda.core.system import *
        def loaded():
            maps = open("/proc/self/maps").read()
            return [name for name in ("libnvidia-ml", "libcuda.so") if name in maps]
        print(loaded(), Device(index=0).name, loaded())
    """
    assert run_python(source, **fake_nvml).splitlines() == ["[]", "[] Fake GPU 0 ['libnvidia-ml']"]


@pytest.mark.ours_only
def test_a_forked_child_starts_nvml_again_and_frees_nothing_of_its_parent(fake_nvml, run_python):
    source = """
        import ctypes, os, warnings
        from cuda.core import system
        warnings.simplefilter("ignore", DeprecationWarning)  # Forking with NumPy's threads.
        events = system.Device(index=0).register_events("pstate")
        def report():
            system.get_num_devices()
            fake = ctypes.CDLL("libnvidia-ml.so.1")
            print(*(ctypes.c_int.in_dll(fake, name).value for name in ("init_calls", "live_event_sets")), flush=True)
        if not os.fork():
            events.close()
            report()
            os._exit(0)
        os.wait()
        report()
    """
    assert run_python(source, **fake_nvml).splitlines() == ["2 1", "1 1"]


@pytest.mark.ours_only
@pytest.mark.parametrize(("init_status", "verdict"), [("0", "1: Fake GPU 1, Ampere"), ("9", "no GPU")])
def test_the_example(fake_nvml, run_python, init_status, verdict):
    example = FAKES.parents[3] / "examples" / "core_system.py"
    assert verdict in run_python(example.read_text(), **fake_nvml, FAKE_FAIL_Init_v2=init_status)
