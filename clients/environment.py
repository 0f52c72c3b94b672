"""Environments that hold every installed package, and exactly one build of each of the three CUDA packages.

PYTHONPATH would not do: a test may start Python with an environment of its own, and get the installed packages.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ("bindings", "core", "pathfinder")


@dataclass(frozen=True)
class Environment:
    root: Path

    @property
    def python(self) -> Path:
        return self.root / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(self.root)}))

    def variables(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return inherited | {
            "PATH": os.pathsep.join([str(self.python.parent), os.environ.get("PATH", os.defpath)]),
            # What one side compiled must not answer for the other.
            "CUDA_CACHE_PATH": str(self.root / "cache" / "driver"),
            "CUPY_CACHE_DIR": str(self.root / "cache" / "cupy"),
            "XDG_CACHE_HOME": str(self.root / "cache"),
        }


def find_wheels(folder: Path) -> dict[str, Path]:
    python_tags = ("py3", f"cp{sys.version_info.major}{sys.version_info.minor}")
    wheels = {}
    for package in PACKAGES:
        found = [path for path in folder.glob(f"cuda_{package}-*.whl") if path.name.split("-")[-3] in python_tags]
        if len(found) != 1:
            raise SystemExit(f"{folder} must hold one wheel of cuda-{package} for this Python, and holds {len(found)}")
        wheels[package] = found[0]
    return wheels


def version_of(wheel: Path) -> str:
    return wheel.name.split("-")[1].partition("+")[0]


def is_ours(wheel: Path) -> bool:
    return int(version_of(wheel).split(".")[2]) >= 100


def link_missing(source: Path, target: Path) -> None:
    """Link what `target` lacks, so that the first folder on the path wins, as it does on import."""
    present = {path.name.partition("-")[0] for path in target.glob("*.dist-info")}
    for entry in source.iterdir():
        link = target / entry.name
        is_other_version = entry.suffix == ".dist-info" and entry.name.partition("-")[0] in present
        if entry.name == "cuda":
            link_missing(entry, link)
        elif link.exists() or is_other_version or entry.name == "__pycache__":
            continue
        elif entry.name == "numba_cuda":
            # Its tests cache kernels beside their own files.
            shutil.copytree(entry, link, ignore=shutil.ignore_patterns("*.nbi", "*.nbc"))
        else:
            link.symlink_to(entry)


def create(root: Path, wheels: dict[str, Path]) -> Environment:
    environment = Environment(root)
    venv.create(root, symlinks=True)
    for wheel in wheels.values():
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(environment.site_packages)
    for folder in map(Path, sys.path):
        if any(folder.glob("*.dist-info")):
            link_missing(folder.resolve(), environment.site_packages)
    for package, wheel in wheels.items():
        probe = f"import cuda.{package} as package; print(package.__version__)"
        imported = subprocess.check_output([environment.python, "-I", "-c", probe], text=True).strip()
        if imported.partition("+")[0] != version_of(wheel):
            raise SystemExit(f"{environment.python} imports cuda.{package} {imported}, not {wheel.name}")
    return environment
