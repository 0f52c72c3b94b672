"""Tags, and the files that go with them. Each test runs the real tasks, in a small copy of the repository."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tasks import release
from tasks.project import ROOT, version_of
from tasks.release import Refusal, Release, changelog_section, files_of

PYTHON_TAGS = ["cp311-cp311", "cp312-cp312", "cp313-cp313", "cp314-cp314", "cp314-cp314t"]
PYTHON_TAGS += ["cp315-cp315", "cp315-cp315t"]
PLATFORM_TAGS = ["manylinux_2_24_x86_64.manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64"]
FAKE_GH = """#!{python}
import json, sys
print(json.dumps([sys.argv[1:], open(sys.argv[sys.argv.index("--notes-file") + 1], encoding="utf-8").read()]))
"""


class Repository:
    def __init__(self, root):
        self.root = root
        skip = shutil.ignore_patterns("build", "tests", "__pycache__", "*.egg-info")
        for folder in ("tasks", "cuda_pathfinder"):
            shutil.copytree(ROOT / folder, root / folder, ignore=skip)
        for path in (
            ROOT / "noxfile.py",
            ROOT / "shared_codegen/toolkits.toml",
            *ROOT.glob("cuda_*/cuda/*/_version.py"),
        ):
            self.write(path.relative_to(ROOT), path.read_text())

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def prepare(self, folder, version, changelog=None):
        (path,) = (self.root / folder).glob("cuda/*/_version.py")
        path.write_text(f'__version__ = "{version}"\n')
        text = f"\ufeff# Changelog\r\n\r\n## {version}\r\n\r\nNews: `$(é)`\r\n\r\n## 0.0.100\r\n\r\nOld.\r\n"
        self.write(f"{folder}/CHANGELOG.md", changelog or text)

    def nox(self, task, *arguments):
        """In this environment, which has the tools already."""
        self.write("bin/gh", FAKE_GH.format(python=sys.executable))
        (self.root / "bin/gh").chmod(0o755)
        path = os.pathsep.join([str(self.root / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
        environment = os.environ | {"PATH": path, "GITHUB_OUTPUT": str(self.root / "output")}
        command = [sys.executable, "-m", "nox", "--no-venv", "--no-install", "-s", task, "--", *arguments]
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "a clone")


def compiled_files(*stems):
    return [f"{stem}-{python}-{platform}.whl" for stem in stems for python in PYTHON_TAGS for platform in PLATFORM_TAGS]


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("bindings-12", "cuda_bindings_12"),
        ("bindings-13", "cuda_bindings_13"),
        ("core", "cuda_core"),
        ("pathfinder", "cuda_pathfinder"),
    ],
)
def test_each_package_has_a_tag(name, folder):
    found = release.release_of(f"{name}-v{version_of(folder)}")
    assert (found.folder, found.version) == (folder, version_of(folder))


@pytest.mark.parametrize(
    "tag", ["", "v1.3.100", "core-1.3.100", "bindings-v13.5.100", "bindings-11-v11.8.100", "../core-v1"]
)
def test_a_tag_of_no_package(tag):
    with pytest.raises(Refusal, match=r"names no package.*bindings-12-v<version>"):
        release.release_of(tag)


@pytest.mark.parametrize(
    ("folder", "version", "tag", "changelog", "reason"),
    [
        ("cuda_core", "1.3.101", "core-v1.3.102", None, "cuda_core/cuda/core/_version.py says '1.3.101'"),
        ("cuda_core", "1.3.2", "core-v1.3.2", None, "Z at least 100"),
        ("cuda_bindings_12", "13.5.100", "bindings-12-v13.5.100", None, "another CUDA major"),
        ("cuda_core", "1.3.101", "core-v1.3.101", "## 1.3.1010\nText\n", "no text under '## 1.3.101'"),
        ("cuda_core", "1.3.101", "core-v1.3.101", "## 1.3.101\n\n## 1.3.100\nText\n", "no text under '## 1.3.101'"),
    ],
)
def test_a_refused_tag_builds_nothing(repository, folder, version, tag, changelog, reason):
    repository.prepare(folder, version, changelog)
    done = repository.nox("release-source", tag)
    assert done.returncode == 1 and reason in done.stderr
    assert not (repository.root / "dist").exists() and not (repository.root / "output").exists()


def test_a_section_keeps_its_subheadings_and_code():
    section = "### New\n\n```sh\n## not a heading\n```\n\nEnd."
    assert changelog_section(f"# Log\n\n## 2.0.100\n\n{section}\n\n## 1.0.100\n\nOld.", "2.0.100") == section


def test_a_pure_package_from_tag_to_release(repository):
    repository.prepare("cuda_pathfinder", "1.10.107")
    repository.write("dist/release/left-over.whl", "")
    for task in ("release-source", "release-check", "release-publish"):
        done = repository.nox(task, "pathfinder-v1.10.107")
        assert done.returncode == 0, done.stderr
    assert (repository.root / "output").read_text() == "folder=cuda_pathfinder\ncompiled=false\n"
    arguments, notes = json.loads(done.stdout)
    assert notes == "News: `$(é)`\n"
    assert arguments[:7] == [
        *("release", "create", "pathfinder-v1.10.107"),
        *("--verify-tag", "--latest=false", "--title", "cuda-pathfinder 1.10.107"),
    ]
    files = [Path(path) for path in arguments[9:]]
    assert [path.name for path in files] == [
        "cuda_pathfinder-1.10.107.tar.gz",
        "cuda_pathfinder-1.10.107-py3-none-any.whl",
    ]

    with zipfile.ZipFile(files[1], "a") as wheel:
        wheel.writestr("cuda/__init__.py", "")
    assert "holds cuda/__init__.py" in repository.nox("release-check", "pathfinder-v1.10.107").stderr

    repository.write("dist/release/cuda_core-1.3.100.tar.gz", "")
    done = repository.nox("release-publish", "pathfinder-v1.10.107")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no part of pathfinder-v1.10.107: cuda_core-1.3.100.tar.gz" in done.stderr


@pytest.mark.parametrize("folder", ["cuda_core", "cuda_bindings_12"])
def test_a_compiled_package_needs_all_its_wheels_and_no_others(tmp_path, folder):
    stem = f"{folder.removesuffix('_12')}-{version_of(folder)}"
    stems = [f"{stem}+cu12", f"{stem}+cu13"] if folder == "cuda_core" else [stem]
    names = [f"{stem}.tar.gz", *compiled_files(*stems)]
    for name in names:
        (tmp_path / name).touch()
    tagged = Release("tag", folder, version_of(folder), "Notes")
    assert [path.name for path in files_of(tagged, tmp_path)] == names

    for stray in (compiled_files("cuda_bindings-13.5.100")[0], f"{stems[0]}-cp313-cp313-linux_x86_64.whl"):
        (tmp_path / stray).touch()
        with pytest.raises(Refusal, match="no part of tag") as refusal:
            files_of(tagged, tmp_path)
        assert str(refusal.value).endswith(f": {stray}")
        (tmp_path / stray).unlink()

    (tmp_path / names[-1]).unlink()
    with pytest.raises(Refusal, match=r"lacks these files of tag: [^,]*cp315t-win_amd64\.whl$"):
        files_of(tagged, tmp_path)
