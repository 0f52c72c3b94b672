import time
from pathlib import Path

import pytest
from simulator import standin_cupti

from cuda.core import profile


@pytest.fixture(autouse=True)
def _cupti(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "kernel cache"))
    standin_cupti.attach()
    yield
    standin_cupti.detach()


@pytest.fixture
def controls():
    """Only for tests that are marked `simulated`."""
    return standin_cupti.library()


@pytest.fixture
def made_up(device, controls):
    """A trace of runs of kernels, each a name, a count, a stream, and in nanoseconds a start, duration and period."""

    def make(*runs, **options):
        with profile(**options) as trace:
            now = time.time_ns()
            for name, count, stream, start, duration, period in runs:
                symbol = name if isinstance(name, bytes) else name.encode()
                controls.standin_kernels(symbol, count, stream, now + start, duration, period)
        return trace

    return make


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.ours_only)
