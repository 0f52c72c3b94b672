"""The examples check their own results. Each is run by a test, and the manual's code comes from them."""

import importlib.util
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
VERDICTS_ON_A_GPU = {
    "arrays": "shared",
    "caching_resource": "0 bytes are in use, and 1048576 are cached",
    "dask": "summed on 2 workers",
    "first_kernel": "[0.  0.5 1.  1.5 2.  2.5 3.  3.5]",
    "graph_definition": "7 after its update",
    "memory": "came back doubled",
    "module": "on the line",
    "monitor": "Nothing happened",
    "rmsnorm": "all agree with PyTorch",
    "saxpy": "is correct",
    "stencil": "agree with NumPy",
    "streams": "65536",
    "tuning": "a second process tuned nothing",
}
# The test file that runs each of the others.
RUN_BY = {
    "cuda_core/tests/test_core_examples.py": ["core_compile.py"],
    "cuda_core/tests/graph/test_core_graph_lifetime.py": ["core_graph.py"],
    "cuda_core/tests/profiling/test_core_profile.py": ["core_profile.py"],
    "cuda_core/tests/sharing/test_core_sharing_examples.py": [
        "core_green_context.py",
        "core_ipc.py",
        "core_virtual_memory.py",
    ],
    "cuda_core/tests/system/test_core_checkpoint_gpu.py": ["core_checkpoint.py"],
    "cuda_core/tests/system/test_core_system_gpu.py": ["core_system.py"],
    "cuda_core/tests/texture/test_core_opengl.py": [
        "core_opengl.py",
        "core_tensor_map.py",
        "core_texture.py",
        "headless_opengl.py",
    ],
    "shared_codegen/tests/test_examples.py": [
        "compilers_fatbin.py",
        "cython_caller",
        "driver_saxpy.py",
        "nvml_memory.py",
        "pathfinder_find.py",
        "runtime_copy.py",
        "v2_saxpy.py",
    ],
}


@pytest.fixture
def run_example(run_python, tmp_path):
    def run(name, **environment):
        source = f"import runpy; runpy.run_path({str(EXAMPLES / f'core_{name}.py')!r}, run_name='__main__')"
        return run_python(source, CUDA_CORE_CACHE_DIR=str(tmp_path), **environment)

    return run


@pytest.mark.no_driver
def test_the_demo_compiles_with_no_gpu(run_example):
    compiled, verdict = run_example("saxpy", CUDA_VISIBLE_DEVICES="").splitlines()
    assert compiled.startswith("Compiled saxpy") and verdict.startswith("Found no GPU")


@pytest.mark.no_driver
def test_compiling_linking_and_caching_need_no_gpu(run_example):
    output = run_example("compile", CUDA_VISIBLE_DEVICES="")
    assert 'identifier "missing" is undefined' in output and output.endswith("Compiled, linked and cached")


@pytest.mark.parametrize(
    "name",
    [name if name == "caching_resource" else pytest.param(name, marks=pytest.mark.gpu) for name in VERDICTS_ON_A_GPU],
)
def test_an_example_runs(device, run_example, name):
    if name == "arrays" and not any(map(importlib.util.find_spec, ("cupy", "torch"))):
        pytest.skip("neither CuPy nor PyTorch is installed")
    if name in ("rmsnorm", "tuning"):
        pytest.importorskip("torch")
    assert VERDICTS_ON_A_GPU[name] in run_example(name)


def test_every_example_has_a_test():
    tested = {f"core_{name}.py" for name in VERDICTS_ON_A_GPU}
    for test_file, names in RUN_BY.items():
        text = (ROOT / test_file).read_text("utf-8")
        tested |= {name for name in names if name.removeprefix("core_").removesuffix(".py") in text}
    assert {path.name for path in EXAMPLES.glob("[!_.]*")} == tested


def test_the_readme_shows_the_first_example():
    (shown,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert len(shown.splitlines()) <= 8
    assert f"# start: whole\n{shown}# end: whole" in (EXAMPLES / "core_first_kernel.py").read_text("utf-8")
