"""Wheels for every supported Python, by cibuildwheel."""

import argparse
import shlex

import nox

from tasks.archives import REPAIR
from tasks.project import PACKAGE_FOLDERS, ROOT, majors_of

CIBUILDWHEEL = "cibuildwheel>=4.4,<5"
PYTHONS = ["cp311", "cp312", "cp313", "cp314", "cp314t", "cp315", "cp315t"]
# The platform tags, as glob patterns. Each is built on a machine of its own kind.
PLATFORMS = ["manylinux*_x86_64", "manylinux*_aarch64", "win_amd64"]


def settings(folder: str, major: str) -> dict[str, str]:
    # The wheel's test needs our other packages, which no index has.
    siblings = ["cuda_pathfinder", *([f"cuda_bindings_{major}"] if folder == "cuda_core" else [])]
    test = {"CIBW_TEST_COMMAND": 'python -c "from cuda.bindings import driver, nvml, nvrtc, runtime"'}
    if folder == "cuda_core":
        test = {"CIBW_TEST_EXTRAS": f"cu{major}", "CIBW_TEST_COMMAND": 'python "{project}/examples/core_saxpy.py"'}
    return test | {
        "CIBW_BUILD": " ".join(f"{python}-{platform}" for python in PYTHONS for platform in PLATFORMS),
        "CIBW_ENVIRONMENT": f"CUDA_CORE_BUILD_MAJOR={major}",
        "CIBW_BEFORE_TEST": "pip install " + " ".join(f'"{{project}}/{sibling}"' for sibling in siblings),
        "CIBW_REPAIR_WHEEL_COMMAND_LINUX": shlex.join(REPAIR) + " {dest_dir} {wheel}",
        "CIBW_REPAIR_WHEEL_COMMAND_WINDOWS": "",
    }


@nox.session
def wheels(session: nox.Session) -> None:
    """Build a package's wheels for every Python into dist/release. On Linux it needs Docker."""
    parser = argparse.ArgumentParser(prog="nox -s wheels --", epilog="Other options go to cibuildwheel.")
    parser.add_argument("folder", choices=[folder for folder in PACKAGE_FOLDERS if majors_of(folder)])
    arguments, options = parser.parse_known_args(session.posargs)
    session.install("--quiet", CIBUILDWHEEL)
    for major in majors_of(arguments.folder):
        command = ["cibuildwheel", arguments.folder, "--output-dir", str(ROOT / "dist" / "release"), *options]
        session.run(*command, env=settings(arguments.folder, major))
