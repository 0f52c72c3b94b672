"""The logic of cuda.core.system and cuda.core.checkpoint, against libraries that only pretend to have a GPU.

A process keeps the first NVML and driver that it loads, so each file of cases runs in a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fakes are Linux libraries")

FAKES = Path(__file__).resolve().parent / "on_fakes"


@pytest.fixture(scope="module")
def fakes(tmp_path_factory):
    """The environment in which the fakes are found."""
    folder = tmp_path_factory.mktemp("fakes")
    for source, name in (("fake_nvml.c", "libnvidia-ml.so.1"), ("fake_driver.c", "libcuda.so.1")):
        flags = ["-shared", "-fPIC", "-Wall", "-Werror", f"-Wl,-soname,{name}"]
        subprocess.run(["cc", *flags, "-o", folder / name, FAKES / source], check=True)
    search_path = ":".join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": search_path, "FAKE_DRIVER_VERSION": "13000", "CUDA_CORE_TEST_SIMULATOR": "0"}


@pytest.mark.parametrize("cases", ["system_cases.py", "checkpoint_cases.py"])
def test_the_cases_pass(fakes, cases):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", FAKES / cases]
    result = subprocess.run(command, env=os.environ | fakes, capture_output=True, text=True, timeout=200)
    print(result.stdout)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.ours_only
def test_importing_loads_no_library(fakes, run_python):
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
    assert run_python(source, **fakes).splitlines() == ["[]", "[] Fake GPU 0 ['libnvidia-ml']"]


@pytest.mark.ours_only
def test_a_forked_child_starts_nvml_again_and_frees_nothing_of_its_parent(fakes, run_python):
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
    assert run_python(source, **fakes).splitlines() == ["2 1", "1 1"]


@pytest.mark.ours_only
@pytest.mark.parametrize(
    ("driver", "call", "message"),
    [
        ("12040", "lock()", "Checkpointing needs a driver for CUDA 12.8 or later, and this driver is for CUDA 12.4"),
        ("12080", "restore({'0' * 32: '0' * 32})", "CUDA 13.0 or later"),
    ],
)
def test_an_old_driver_cannot_checkpoint(fakes, run_python, driver, call, message):
    source = f"""
        from cuda.core.checkpoint import Process
        try:
            Process(4242).{call}
        except RuntimeError as error:
            print(error)
    """
    assert message in run_python(source, **fakes | {"FAKE_DRIVER_VERSION": driver})


@pytest.mark.ours_only
@pytest.mark.parametrize(("init_status", "verdict"), [("0", "1: Fake GPU 1, Ampere"), ("9", "no GPU")])
def test_the_example(fakes, run_python, init_status, verdict):
    example = FAKES.parents[3] / "examples" / "core_system.py"
    assert verdict in run_python(example.read_text(), **fakes, FAKE_FAIL_Init_v2=init_status)
