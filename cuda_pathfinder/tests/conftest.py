import importlib.metadata

import pytest
from pathfinder_world import World

import cuda.pathfinder


@pytest.fixture(scope="session", autouse=True)
def _our_installed_wheel_is_under_test():
    distribution = importlib.metadata.distribution("cuda-pathfinder")
    assert "not NVIDIA's product" in distribution.metadata["Summary"]
    assert distribution.locate_file("cuda/pathfinder/__init__.py").samefile(cuda.pathfinder.__file__)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path.resolve() / "a place with spaces [é]")
