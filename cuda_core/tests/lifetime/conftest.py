from pathlib import Path

import pytest
from lifetime_support import Cells, ForeignGraph, OwnGraph

from cuda.core import DeviceMemoryResource


@pytest.fixture
def cells(device):
    """They are never freed: an array that outlives a failed test still writes to its cell."""
    return Cells()


@pytest.fixture
def pool(device):
    return DeviceMemoryResource(device, {})


@pytest.fixture(params=[OwnGraph, ForeignGraph])
def capture(request):
    return request.param


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.ours_only)
