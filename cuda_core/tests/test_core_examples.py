"""The examples check their own results."""

import importlib.util
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture
def run_example(run_python, tmp_path):
    def run(name, **environment):
        path = Path(__file__).resolve().parents[2] / "examples" / f"core_{name}.py"
        source = f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')"
        return run_python(source, CUDA_CORE_CACHE_DIR=str(tmp_path), **environment)

    return run


def test_the_demo_compiles_with_no_gpu(run_example):
    compiled, verdict = run_example("saxpy", CUDA_VISIBLE_DEVICES="").splitlines()
    assert compiled.startswith("Compiled saxpy") and verdict.startswith("Found no GPU")


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "verdict"), [("saxpy", "is correct"), ("streams", "65536"), ("arrays", "shared")])
def test_an_example_runs(run_example, name, verdict):
    if name == "arrays" and not any(map(importlib.util.find_spec, ("cupy", "torch"))):
        pytest.skip("neither CuPy nor PyTorch is installed")
    assert verdict in run_example(name)
