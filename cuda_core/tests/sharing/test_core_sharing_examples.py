"""The examples of virtual memory, sharing and partitioning check their own results."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
VERDICTS = {"virtual_memory": "kept its contents", "ipc": "wrote all 1024", "green_context": "separate multiprocessors"}


@pytest.mark.parametrize("name", VERDICTS)
@pytest.mark.parametrize(
    "has_gpu", [pytest.param(False, marks=pytest.mark.no_driver), pytest.param(True, marks=pytest.mark.gpu)]
)
def test_an_example(run_python, tmp_path, name, has_gpu):
    source = f"import runpy; runpy.run_path({str(EXAMPLES / f'core_{name}.py')!r}, run_name='__main__')"
    if has_gpu:
        assert VERDICTS[name] in run_python(source, CUDA_CORE_CACHE_DIR=str(tmp_path))
    else:
        assert run_python(source, CUDA_VISIBLE_DEVICES="").startswith("Found no GPU")
