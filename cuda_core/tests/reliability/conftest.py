"""Each test runs a function of programs/ in a process of its own, on a GPU and on a driver that only pretends."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent
PATIENCE_SECONDS = float(os.environ.get("CUDA_CORE_TEST_PATIENCE", "200"))


@pytest.fixture(scope="session")
def pretenders(tmp_path_factory):
    """The environment in which the pretend libraries are found."""
    folder = tmp_path_factory.mktemp("pretenders")
    sources = {"libcuda.so.1": "strict_driver.c", "libnvidia-ml.so.1": "../system/on_fakes/fake_nvml.c"}
    for name, source in sources.items():
        flags = ["-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-Wno-unused-value", f"-Wl,-soname,{name}"]
        subprocess.run(["cc", *flags, "-o", folder / name, FOLDER / source], check=True)
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": search_path, "DRIVER_PRETENDS": "1"}


@pytest.fixture
def run_program(tmp_path):
    """Runs "module.function", and returns its output. A crash, a hang or anything on stderr is a failure."""

    def run(program, *arguments, **environment):
        source = f"import {program.partition('.')[0]}; result = {program}(*{arguments!r})"
        path = os.pathsep.join(filter(None, [str(FOLDER / "programs"), os.environ.get("PYTHONPATH")]))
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
def on_pretender(run_program, pretenders):
    return lambda program, *arguments: run_program(program, *arguments, **pretenders)


@pytest.fixture(params=["pretender", pytest.param("gpu", marks=pytest.mark.gpu)])
def run(request):
    return request.getfixturevalue("run_program" if request.param == "gpu" else "on_pretender")


def pytest_collection_modifyitems(items):
    for item in items:
        if FOLDER in item.path.parents:
            item.add_marker(pytest.mark.ours_only)
            item.add_marker(pytest.mark.skipif(sys.platform != "linux", reason="these programs are for Linux"))
