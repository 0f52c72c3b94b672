import importlib.metadata
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from machine import has_gpu

import cuda.bindings

# The generator, for the stand-in libraries and for its own tests.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

settings.register_profile("bindings", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("bindings")

_TALLY = Counter()


@pytest.fixture
def tally():
    """Counts what a test tried, for the end of the report."""
    return _TALLY


def pytest_terminal_summary(terminalreporter):
    for what, count in sorted(_TALLY.items()):
        terminalreporter.write_line(f"{what}: {count:,}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("this machine has no GPU")


@pytest.fixture(scope="session", autouse=True)
def _our_bindings_are_under_test():
    distribution = importlib.metadata.distribution("cuda-bindings")
    assert "not NVIDIA's product" in distribution.metadata["Summary"]
    assert distribution.locate_file("cuda/bindings/__init__.py").samefile(cuda.bindings.__file__)


@pytest.fixture(scope="session")
def build_standin(tmp_path_factory):
    """Compiles each library's stand-in once."""
    from standin import StandIn

    built = {}

    def build(name):
        if name not in built:
            built[name] = StandIn(name, tmp_path_factory.mktemp(f"standin-{name}"))
        return built[name]

    return build


@pytest.fixture
def standin(build_standin):
    """`standin("driver")` sends that library's calls to a recorder until the test ends."""
    attached = []

    def attach(name):
        attached.append(build_standin(name))
        attached[-1].attach()
        return attached[-1]

    yield attach
    for library in attached:
        library.detach()
