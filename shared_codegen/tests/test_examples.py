import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from machine import has_gpu, run_python

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
VERDICTS = {
    "driver_saxpy.py": "are right",
    "v2_saxpy.py": "are right",
    "runtime_copy.py": "are right",
    "nvml_memory.py": "MiB free",
}


def run_example(name):
    return run_python(f"import runpy; runpy.run_path({str(EXAMPLES / name)!r}, run_name='__main__')")


@pytest.mark.parametrize("name", VERDICTS)
def test_an_example_runs_or_says_that_it_found_no_gpu(name):
    assert (VERDICTS[name] if has_gpu() else "Found no GPU") in run_example(name)


def test_the_pathfinder_example_finds_a_library_and_headers():
    library, headers = run_example("pathfinder_find.py").splitlines()
    assert "nvrtc" in library and headers.endswith("include")


def test_the_compilers_example_makes_a_fatbin():
    assert "cubins for sm_80 and sm_90" in run_example("compilers_fatbin.py")


def test_the_cython_example_builds_and_runs(tmp_path):
    folder = shutil.copytree(EXAMPLES / "cython_caller", tmp_path / "a caller")
    built = subprocess.run([sys.executable, "build_extension.py"], cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    assert ("is right" if has_gpu() else "Found no GPU") in run_python("import main", cwd=folder)
