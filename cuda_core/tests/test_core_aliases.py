"""The modules that pickles and clients name still work, wherever the code now lives."""

import importlib
import pickle
from operator import attrgetter
from pathlib import Path

import pytest

from cuda.core import Host, LaunchConfig, StreamOptions
from cuda.core._aliases import FOR_CLIENTS

pytestmark = pytest.mark.ours_only


def test_every_name_that_release_1_3_100_could_pickle_still_loads():
    for line in Path(__file__).with_name("released_names.txt").read_text("utf-8").splitlines():
        module, *names = line.split()
        for name in names:
            assert pickle.loads(f"c{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (b"ccuda.core._host\nHost\n(I1\ntR.", Host(1)),
        (b"ccuda.core._launch.config\nLaunchConfig\n(I2\nNI3\ntR.", LaunchConfig(grid=2, block=3)),
        (
            b"\x80\x02ccuda.core._options\nStreamOptions\n)\x81}(Vnonblocking\n\x89Vpriority\nK\x01ub.",
            StreamOptions(False, 1),
        ),
    ],
)
def test_a_stored_value_opens(stored, expected):
    assert pickle.loads(stored) == expected


@pytest.mark.parametrize("name", ["_nothing", "_memory.nothing", "_stream.nothing"])
def test_an_alias_invents_no_module(name):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"cuda.core.{name}")


def test_an_alias_invents_no_name():
    with pytest.raises(ImportError):
        from cuda.core._tensor_map import Nothing  # noqa: F401


def test_every_name_for_a_client_is_there_and_in_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "compatibility.md").read_text("utf-8")
    for alias, names, home, clients in FOR_CLIENTS:
        module, source = (importlib.import_module(f"cuda.core.{each}") for each in (alias, home))
        rows = [line for line in page.splitlines() if line.startswith(f"| `cuda.core.{alias}` |") and clients in line]
        assert rows
        for name in names.split():
            assert attrgetter(name)(module) is attrgetter(name)(source)
            assert any(f"`{name}`" in row for row in rows)
