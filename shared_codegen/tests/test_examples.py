from pathlib import Path

import pytest
from machine import has_gpu, run_python

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize("name", ["driver_saxpy.py", "runtime_copy.py"])
def test_an_example_runs_or_says_that_it_found_no_gpu(name):
    output = run_python(f"import runpy; runpy.run_path({str(EXAMPLES / name)!r}, run_name='__main__')")
    assert ("are right" if has_gpu() else "Found no GPU") in output
