"""Each test runs a function of programs/ in a process of its own. A fault on the simulated driver aborts it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import simulator

FOLDER = Path(__file__).resolve().parent
PATIENCE_SECONDS = float(os.environ.get("CUDA_CORE_TEST_PATIENCE", "200"))


@pytest.fixture
def run_program(tmp_path):
    """Runs "module.function", and returns its output. A crash, a hang or anything on stderr is a failure."""

    def run(program, *arguments, **environment):
        source = f"import {program.partition('.')[0]}; result = {program}(*{arguments!r})"
        path = os.pathsep.join(
            filter(None, [str(FOLDER / "programs"), str(FOLDER.parent), os.environ.get("PYTHONPATH")])
        )
        environment = os.environ | environment | {"PYTHONPATH": path, "CUDA_CORE_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-X", "faulthandler", "-c", source]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, cwd=tmp_path, env=environment, start_new_session=True, **pipes) as p:
            try:
                output, errors = p.communicate(timeout=PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(p.pid, signal.SIGABRT)  # Python then prints where each thread is.
                output, errors = p.communicate()
                errors = f"It hung.\n{errors}"
        notes = "".join(path.read_text() for path in tmp_path.glob("*.progress"))
        if p.returncode or errors:
            pytest.fail(f"{program} ended with {p.returncode}\n{notes}\n{output[-2000:]}\n{errors[:6000]}", False)
        return output.strip()

    return run


@pytest.fixture
def on_simulator(run_program, fake_nvml):
    # Memory that the simulator's threads free would fill their own caches, and look like a leak.
    environment = fake_nvml | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    return lambda program, *arguments: run_program(program, *arguments, **environment)


@pytest.fixture
def run(request, device):
    """For a program that needs a device."""
    return request.getfixturevalue("on_simulator" if simulator.is_active() else "run_program")


def pytest_collection_modifyitems(items):
    for item in items:
        if FOLDER in item.path.parents:
            item.add_marker(pytest.mark.ours_only)
            item.add_marker(pytest.mark.skipif(sys.platform != "linux", reason="these programs are for Linux"))
