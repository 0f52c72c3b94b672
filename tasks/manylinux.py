"""Wheels that install on glibc 2.28, built with conda-forge's compilers and system root. It needs no Docker."""

import platform
import re
import shutil
import sys
from pathlib import Path

import nox

from tasks.archives import ARCHIVE_TOOLS, finish_wheels
from tasks.build import build_apart
from tasks.project import GLIBC, MAJORS, ROOT, conda_environment, package_folders

_CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def compilers(session: nox.Session, machine: str) -> dict[str, str]:
    """`CC` and `CXX`, which run here and compile for `machine`."""
    target = _CONDA_PLATFORMS[machine]
    packages = [f"gcc_impl_{target}=14", f"gxx_impl_{target}=14", f"sysroot_{target}={GLIBC}"]
    folder = conda_environment(session, f"compilers-{machine}", packages) / "bin"
    return {name: str(folder / f"{machine}-conda-linux-gnu-{tool}") for name, tool in (("CC", "gcc"), ("CXX", "g++"))}


def build_for(session: nox.Session, machine: str, major: str, environment: dict[str, str]) -> Path:
    """Return the folder of a major's wheels, which auditwheel has found fit for that glibc."""
    scratch, target = ROOT / "build" / machine, ROOT / "dist" / machine / f"cu{major}"
    session.install("--quiet", *ARCHIVE_TOOLS)
    for folder in (scratch / "built", target):
        shutil.rmtree(folder, ignore_errors=True)
    (scratch / "built").mkdir(parents=True)
    tools = compilers(session, machine)
    for package in package_folders(major):
        variables = tools | environment | {"LDSHARED": f"{tools['CC']} -shared"}
        shutil.copy(build_apart(session, package, major, scratch, variables), scratch / "built")
    finish_wheels(session, major, scratch / "built", target)
    for wheel in target.glob(f"*_{machine}.whl"):
        needed = min(int(minor) for minor in re.findall(r"manylinux_2_(\d+)", wheel.name))
        if needed > int(GLIBC.removeprefix("2.")):
            session.error(f"{wheel.name} needs a glibc newer than {GLIBC}")
        session.log(f"Built {wheel.relative_to(ROOT)}")
    return target


@nox.session
def manylinux(session: nox.Session) -> None:
    """Build wheels for glibc 2.28 and this Python, into dist/<machine>. Arguments: the majors, by default all."""
    if sys.platform != "linux":
        session.error("this task needs Linux")
    if unknown := [major for major in session.posargs if major not in MAJORS]:
        session.error(f"{unknown[0]!r} is not a major. The majors are: {', '.join(MAJORS)}")
    for major in session.posargs or MAJORS:
        build_for(session, platform.machine(), major, {})
