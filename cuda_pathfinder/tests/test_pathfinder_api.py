"""The public surface: names, arguments, results and the cost of importing."""

import copy
import dataclasses
import graphlib
import importlib.metadata
import pickle
from pathlib import Path

import pytest
from pathfinder_world import run_python

from cuda import pathfinder
from cuda.pathfinder._libraries import LIBRARIES
from cuda.pathfinder._optional_cuda_import import _optional_cuda_import

# function: (a good name, the argument, the error for a bad name)
FINDERS = {
    "load_nvidia_dynamic_lib": ("nvrtc", "libname", pathfinder.DynamicLibUnknownError),
    "find_nvidia_header_directory": ("nvrtc", "libname", RuntimeError),
    "locate_nvidia_header_directory": ("nvrtc", "libname", RuntimeError),
    "find_static_lib": ("cudadevrt", "name", ValueError),
    "locate_static_lib": ("cudadevrt", "name", ValueError),
    "find_bitcode_lib": ("device", "name", ValueError),
    "locate_bitcode_lib": ("device", "name", ValueError),
    "find_nvidia_binary_utility": ("nvcc", "utility_name", pathfinder.UnsupportedBinaryError),
}
RESULTS = [
    pathfinder.LoadedDL("/a", False, 16, "conda"),
    pathfinder.LocatedHeaderDir("/a", "conda"),
    pathfinder.LocatedStaticLib("a", "/a", "liba.a", "conda"),
    pathfinder.LocatedBitcodeLib("a", "/a", "liba.bc", "conda"),
]


def test_packaging():
    distribution = importlib.metadata.distribution("cuda-pathfinder")
    files = {str(file) for file in distribution.files}
    assert pathfinder.__version__ == distribution.version
    assert not distribution.requires
    assert "cuda/pathfinder/py.typed" in files
    assert "cuda/__init__.py" not in files


def test_names_are_listed_before_they_are_used():
    listed = run_python("import cuda.pathfinder; report(dir(cuda.pathfinder))")
    assert {*pathfinder.__all__, *FINDERS, "__version__"} <= set(listed)
    assert not hasattr(pathfinder, "no_such_name")


def test_type_checkers_see_every_name():
    source = Path(pathfinder.__file__).read_text()
    assert [name for name in pathfinder.__all__ if f"import {name} as {name}\n" not in source] == []


def test_importing_and_loading_pull_in_nothing_heavy():
    after_import, after_load = run_python("""
        import sys
        before = set(sys.modules)
        import cuda.pathfinder
        after_import = set(sys.modules) - before
        cuda.pathfinder.load_nvidia_dynamic_lib("nvrtc")
        cuda.pathfinder.load_nvidia_dynamic_lib("nvvm")
        cuda.pathfinder.locate_nvidia_header_directory("cudart")
        report(after_import, set(sys.modules) - before)
    """)
    assert after_import <= {"cuda", "cuda.pathfinder"}
    assert {name for name in after_load if not name.startswith("cuda")} <= {"_ctypes"}


def test_dependencies_in_the_table_exist_and_have_no_cycle():
    graph = {name: f"{library.needs} {library.may_use}".split() for name, library in LIBRARIES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(LIBRARIES)


@pytest.mark.parametrize("function", FINDERS)
@pytest.mark.parametrize("name", ["nope", "../nvrtc", "", None, ["nvrtc"]])
def test_a_bad_name_is_refused_with_the_good_ones(function, name):
    good, argument, error = FINDERS[function]
    with pytest.raises(error, match=f"^{argument}=.* known .*{good}"):
        getattr(pathfinder, function)(name)


@pytest.mark.parametrize("function", FINDERS)
@pytest.mark.parametrize(
    ("major", "error"), [(11, ValueError), (0, ValueError), ("13", TypeError), (True, TypeError), ([13], TypeError)]
)
def test_a_bad_major_is_refused(function, major, error):
    with pytest.raises(error, match=r"^cuda_major must be"):
        getattr(pathfinder, function)(FINDERS[function][0], cuda_major=major)


def test_errors():
    errors = [getattr(pathfinder, name) for name in pathfinder.__all__ if name.endswith("Error")]
    for error in errors:
        assert error.__module__.startswith("cuda.pathfinder")
        assert str(pickle.loads(pickle.dumps(error("win32")))) == str(error("win32"))
    assert issubclass(pathfinder.DynamicLibUnknownError, pathfinder.DynamicLibNotFoundError)
    assert issubclass(pathfinder.DynamicLibNotAvailableError, pathfinder.DynamicLibNotFoundError)


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: type(result).__name__)
def test_results_behave_as_dataclasses(result):
    fields = dataclasses.asdict(result)
    real = dataclasses.make_dataclass(type(result).__name__, fields)(**fields)
    assert repr(result) == repr(real)
    assert result.__match_args__ == real.__match_args__
    assert result == type(result)(**fields) == pickle.loads(pickle.dumps(result)) == copy.copy(result)
    assert result != real
    assert dataclasses.replace(result, found_via="x") == result.__replace__(found_via="x") != result


def test_which_results_can_change():
    for result in map(copy.copy, RESULTS[:2]):
        result.abs_path = "/b"
        assert result.abs_path == "/b"
    for result in RESULTS[2:]:
        assert len({result, copy.copy(result)}) == 1
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.abs_path = "/b"


@pytest.mark.parametrize(
    ("path", "home", "expected", "warnings"),
    [("/a", "", "/a", 0), ("", "/b", "/b", 0), ("", "", None, 0), ("/a", "/a/", "/a", 0), ("/a", "/b", "/a", 1)],
)
def test_cuda_path_or_home(world, path, home, expected, warnings):
    world.env.update(CUDA_PATH=path, CUDA_HOME=home)
    assert world.run("""
        import warnings
        with warnings.catch_warnings(record=True, action="always") as caught:
            first = get_cuda_path_or_home()
            os.environ["CUDA_PATH"] = "/later"
            report(first, get_cuda_path_or_home(), len(caught))
    """) == (expected, expected, warnings)


def test_optional_import(tmp_path, monkeypatch):
    def lacks_library(module):
        raise pathfinder.DynamicLibNotFoundError

    (tmp_path / "pathfinder_broken.py").write_text("import pathfinder_absent")
    monkeypatch.syspath_prepend(tmp_path)
    assert _optional_cuda_import("pickle", probe_function=repr) is pickle
    assert _optional_cuda_import("pickle", probe_function=lacks_library) is None
    assert _optional_cuda_import("cuda.pathfinder_absent") is None
    with pytest.raises(ModuleNotFoundError, match="pathfinder_absent"):
        _optional_cuda_import("pathfinder_broken")
    with pytest.raises(TypeError):
        _optional_cuda_import("pickle", probe_function=len)
