"""How a build chooses its major."""

import importlib.util
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture
def target(monkeypatch, tmp_path):
    """The build's helper, with nothing on `sys.path` but an empty folder."""
    spec = importlib.util.spec_from_file_location("target", Path(__file__).parents[1] / "build_support/core_target.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setattr(module, "sys", type("Isolated", (), {"path": [str(tmp_path)], "exit": sys.exit}))
    for name in ("CUDA_CORE_BUILD_MAJOR", "CUDA_PATH", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return module


@pytest.fixture
def bindings_12(tmp_path):
    folder = tmp_path / "cuda" / "bindings"
    folder.mkdir(parents=True)
    (folder / "cydriver.pxd").touch()
    (folder / "_version.py").write_text('__version__ = "12.9.100"\n')
    return folder


def test_installed_bindings_decide(target, bindings_12):
    assert (target.build_major(), target.declarations(12)) == (12, bindings_12)


@pytest.mark.parametrize("major", [12, 13])
def test_an_isolated_build_uses_the_sibling_package(target, monkeypatch, major):
    monkeypatch.setenv("CUDA_CORE_BUILD_MAJOR", str(major))
    assert target.build_major() == major
    assert f"cuda_bindings_{major}" in target.declarations(major).parts
    assert target.header_requirement(major).startswith(f"cuda-toolkit[cudart]=={major}.")


@pytest.mark.parametrize(("named", "reason"), [("", "is not set"), ("11", "not a supported"), ("x", "not a supported")])
def test_no_usable_major_prints_the_commands(target, monkeypatch, named, reason):
    monkeypatch.setenv("CUDA_CORE_BUILD_MAJOR", named)
    with pytest.raises(SystemExit, match=f"(?s){reason}.*CUDA_CORE_BUILD_MAJOR=13 pip.*--no-build-isolation"):
        target.build_major()


def test_disagreement_stops_the_build(target, monkeypatch, bindings_12):
    monkeypatch.setenv("CUDA_CORE_BUILD_MAJOR", "13")
    with pytest.raises(SystemExit, match="installed cuda-bindings are for CUDA 12"):
        target.build_major()


def test_headers_of_another_major_are_not_used(target, monkeypatch, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "cuda.h").write_text("#define CUDA_VERSION 12090\n")
    monkeypatch.setenv("CUDA_PATH", str(tmp_path))
    assert target.header_folder(12) == tmp_path / "include"
    with pytest.raises(SystemExit, match="pip install 'cuda-toolkit"):
        target.header_folder(13)
