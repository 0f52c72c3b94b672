"""The checks on sdists, wheels and installs must be able to fail."""

import tarfile
import zipfile

import pytest

from tasks.archives import sdist_faults, wheel_faults
from tasks.project import MAJORS, version_of
from tasks.routes import HEADINGS, PAGE, documented_commands, not_ours


def test_an_sdist_that_lacks_a_source_or_holds_a_build(tmp_path):
    package = tmp_path / "package"
    names = ["pyproject.toml", "LICENSE", "CHANGELOG.md", "cuda/x/a.pyx", "cuda/x/a.so", "cuda/x/deep/b.pxi"]
    for name in names:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).touch()
    with tarfile.open(tmp_path / "x.tar.gz", "w:gz") as sdist:
        for name in names[:-1]:
            sdist.add(package / name, f"x-1/{name}")
    assert sdist_faults(tmp_path / "x.tar.gz", package) == ["lacks cuda/x/deep/b.pxi", "holds cuda/x/a.so"]


def test_a_wheel_without_nvidias_licence_or_with_a_grafted_library(tmp_path):
    path = tmp_path / "cuda_bindings-13.5.100-cp313-cp313-linux_x86_64.whl"
    licences = [f"cuda_bindings-13.5.100.dist-info/licenses/{name}" for name in ("LICENSE", "NOTICE.md")]
    with zipfile.ZipFile(path, "w") as wheel:
        for name in (*licences, "cuda/bindings/driver.so", "cuda/bindings/cuda.h", "cuda_bindings.libs/libcuda.so"):
            wheel.writestr(name, "text")
    assert wheel_faults(path) == [
        "lacks the licence file NVIDIA-CUDA-RUNTIME.txt",
        "holds cuda/bindings/cuda.h",
        "holds cuda_bindings.libs/libcuda.so",
    ]


@pytest.mark.parametrize("route", HEADINGS)
@pytest.mark.parametrize("major", MAJORS)
def test_the_manual_has_commands_for_each_route_and_major(route, major):
    commands = documented_commands(PAGE.read_text("utf-8-sig"), route, major)
    assert [other for other in MAJORS if f"[cu{other}]" in commands] == [major]
    if route == "wheels":
        assert f",=={version_of('cuda_core').rpartition('.')[0]}.*" in commands


def test_a_block_under_another_heading_is_not_taken():
    with pytest.raises(ValueError, match="has 0 blocks"):
        documented_commands("\n## From git\n\n## Next\n\n```sh\n# CUDA 13\npip\n```\n", "git", "13")


def test_nvidias_packages_are_told_from_ours():
    installed = {
        "cuda-pathfinder": [version_of("cuda_pathfinder"), "It is not NVIDIA's product."],
        "cuda-bindings": [version_of("cuda_bindings_13"), "Python bindings"],
        "cuda-core": [version_of("cuda_core") + "+cu12", "It is not NVIDIA's product."],
    }
    assert [fault.split()[0] for fault in not_ours(installed, "13")] == ["cuda-bindings", "cuda-core"]
