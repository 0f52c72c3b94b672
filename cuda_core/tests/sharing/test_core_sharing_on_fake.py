"""What needs several GPUs, a fabric or a certain driver, against a library that only pretends to be one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.ours_only, pytest.mark.skipif(sys.platform != "linux", reason="the fake is a Linux library")]

FOLDER = Path(__file__).resolve().parent / "on_fake"


@pytest.fixture(scope="module")
def library_path(tmp_path_factory):
    library = tmp_path_factory.mktemp("fake") / "libcuda.so.1"
    command = f"cc -shared -fPIC -Wall -Werror -Wl,-soname,{library.name} -o".split()
    subprocess.run([*command, library, FOLDER / "fake_driver.c"], check=True)
    return os.pathsep.join(filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")]))


def test_the_cases_pass(library_path):
    environment = os.environ | {
        "LD_LIBRARY_PATH": library_path,
        "FAKE_DRIVER_VERSION": "13010",
        "CUDA_CORE_TEST_SIMULATOR": "0",
    }
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", FOLDER / "sharing_cases.py"]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, timeout=200)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("driver", "call", "needed"),
    [
        ("12020", "Device().resources.sm", "12.4"),
        ("13000", "Device().resources.workqueue", "13.1"),
        ("13000", "Device().resources.sm.split({'count': [4, 8]})", "13.1"),
        ("13000", "Device().resources.sm.split({'count': 4, 'coscheduled_sm_count': 2})", "13.1"),
        ("12020", "VirtualMemoryResource(0, {'handle_type': 'fabric'})", "12.3"),
        ("12080", "VirtualMemoryResource(0, {'location_type': 'host', 'handle_type': None})", "13.0"),
    ],
)
def test_an_old_driver_names_the_version_that_is_needed(library_path, run_python, driver, call, needed):
    source = f"""
        from cuda.core import Device, VirtualMemoryResource
        try:
            {call}
        except NotImplementedError as error:
            print(error)
    """
    assert f"CUDA {needed} or later" in run_python(source, LD_LIBRARY_PATH=library_path, FAKE_DRIVER_VERSION=driver)
