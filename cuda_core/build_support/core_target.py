"""Decides which CUDA major to build for, and finds that major's declarations and headers."""

import os
import re
import sys
import tomllib
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).resolve().parent.parent
# Where an sdist carries the bindings' declarations.
CARRIED_DECLARATIONS = "bindings_pxd"

_EXTRAS = tomllib.loads((PACKAGE / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
BINDINGS_REQUIREMENTS: dict[int, str] = {
    int(name.removeprefix("minimal-sysctk")): requirements[0]
    for name, requirements in _EXTRAS.items()
    if name.startswith("minimal-sysctk")
}


def _stop(reason: str) -> NoReturn:
    majors = " or ".join(map(str, BINDINGS_REQUIREMENTS))
    newest = max(BINDINGS_REQUIREMENTS)
    sys.exit(
        f"Cannot build cuda-core: {reason}.\n"
        f"Name the major ({majors}), for an isolated build:\n"
        f"    CUDA_CORE_BUILD_MAJOR={newest} pip wheel --no-deps ./cuda_core\n"
        f"Or leave CUDA_CORE_BUILD_MAJOR unset, and build against the installed cuda-bindings:\n"
        f"    pip install setuptools Cython '{header_requirement(newest)}'\n"
        f"    pip install --no-build-isolation --no-deps ./cuda_core"
    )


def read_version(path: Path) -> str:
    return str(re.findall(r"""__version__ = (?:version = )?["']([^"']+)""", path.read_text("utf-8"))[0])


def _installed_bindings() -> Path | None:
    """Found without importing them, so that a build loads no extension."""
    folders = (Path(entry, "cuda", "bindings") for entry in sys.path)
    return next((folder for folder in folders if (folder / "cydriver.pxd").exists()), None)


def build_major() -> int:
    named = os.environ.get("CUDA_CORE_BUILD_MAJOR", "").strip()
    bindings = _installed_bindings()
    installed = read_version(bindings / "_version.py").partition(".")[0] if bindings else ""
    if named and installed and named != installed:
        _stop(f"CUDA_CORE_BUILD_MAJOR is {named!r}, but the installed cuda-bindings are for CUDA {installed}")
    major = named or installed
    if not major:
        _stop("no cuda-bindings are visible (an isolated build hides them), and CUDA_CORE_BUILD_MAJOR is not set")
    if major not in map(str, BINDINGS_REQUIREMENTS):
        _stop(f"{major!r} is not a supported CUDA major")
    return int(major)


def header_requirement(major: int) -> str:
    return f"cuda-toolkit[cudart]=={BINDINGS_REQUIREMENTS[major].rpartition('==')[2]}"


def source_declarations(major: int) -> Path:
    """The folder of `cy*.pxd` files in an sdist, or in the sibling package of a checkout."""
    carried = PACKAGE / CARRIED_DECLARATIONS / f"cu{major}"
    sibling = PACKAGE.parent / f"cuda_bindings_{major}" / "cuda" / "bindings"
    for folder in (carried, sibling):
        if (folder / "cydriver.pxd").exists():
            return folder
    _stop(f"cydriver.pxd is in neither {carried} nor {sibling}")


def declarations(major: int) -> Path:
    return _installed_bindings() or source_declarations(major)


def header_folder(major: int) -> Path:
    wheel = "cuda_runtime" if major == 12 else f"cu{major}"
    folders = [Path(entry, "nvidia", wheel, "include") for entry in sys.path]
    if toolkit := os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME"):
        folders.append(Path(toolkit, "include"))
    for header in (folder / "cuda.h" for folder in folders):
        if header.exists() and f"#define CUDA_VERSION {major}0".encode() in header.read_bytes():
            return header.parent
    sys.exit(
        f"Cannot build cuda-core: CUDA {major}'s cuda.h is missing. Run: pip install '{header_requirement(major)}'"
    )
