"""Cross-building for 64-bit Arm, and testing the wheels under QEMU."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nox

from tasks.manylinux import build_for, compilers
from tasks.project import MAJORS, ROOT, TOOLKITS, conda_environment, toolkit
from tasks.test import requirements_of_tests

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
FOLDER = ROOT / "build" / "aarch64"
# Emulation is ten times as slow, so these leave out the tests of tools, endurance, and many processes or compiles.
SUITES = {
    "cuda_pathfinder/tests shared_codegen/tests": "differential doctor generator stubs cython_api examples describe "
    "hostile_arguments test_leaks threads_fork_and_exit test_loading",
    "cuda_core/tests": "comparison reliability core_build core_help core_layers clean_calls examples without_a_driver "
    "pasted_source precompiled cached_paths program_caches JustWorks graph_costs long_chain dask core_ipc "
    "imported_memory tuning_cache fork",
}


def install_into(session: nox.Session, folder: Path, requirements: list[str]) -> None:
    tags = [f"manylinux_2_{minor}_aarch64" for minor in range(17, 29)] + ["manylinux2014_aarch64"]
    options = [word for tag in tags for word in ("--platform", tag)]
    session.install("--quiet", "--upgrade", "--only-binary=:all:", *options, "--target", str(folder), *requirements)


def write_script(path: Path, command: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8")
    path.chmod(0o755)


def cross_settings(session: nox.Session, python: Path, major: str) -> dict[str, str]:
    """With these, this machine's Python runs the build, and takes its settings from the other."""
    folder = FOLDER / f"for-building-cu{major}"
    install_into(
        session, folder, [toolkit(major, TOOLKITS[major]["build_parts"] + TOOLKITS[major]["linux_build_parts"])]
    )
    (settings,) = python.glob(f"lib/python{VERSION}/_sysconfigdata__linux_*.py")
    shutil.copy(settings, folder)
    return {
        "PYTHONPATH": str(folder),
        "_PYTHON_SYSCONFIGDATA_NAME": settings.stem,
        "_PYTHON_HOST_PLATFORM": "linux-aarch64",
    }


def emulated_environment(session: nox.Session, python: Path, major: str, wheels: Path) -> dict[str, str]:
    """Its `python` is a script, so that child processes are emulated too, with no need for binfmt_misc."""
    home, tools = FOLDER / f"cu{major}", compilers(session, "aarch64")
    system = subprocess.check_output([tools["CC"], "-print-sysroot"], text=True).strip()
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):  # NVIDIA's libraries expect them of the system.
        shutil.copy(python / "lib" / name, Path(system, "lib64"))
    # Before version 8, QEMU runs out of memory on the terabytes of addresses that the simulated driver reserves.
    qemu = conda_environment(session, "qemu", ["qemu-execve-aarch64=10"]) / "bin" / "qemu-execve-aarch64"
    emulator = shlex.join([str(qemu), "-L", system])
    write_script(home / "bin" / "python", f'{emulator} -0 "$0" {shlex.quote(str(python / "bin" / f"python{VERSION}"))}')
    write_script(home / "bin" / "emulate", emulator)
    for name, tool in {"cc": "CC", "gcc": "CC", "c++": "CXX", "g++": "CXX"}.items():
        write_script(home / "bin" / name, shlex.quote(tools[tool]))
    (home / "pyvenv.cfg").write_text(f"home = {python / 'bin'}\ninclude-system-site-packages = false\n", "utf-8")
    packages = home / "lib" / f"python{VERSION}" / "site-packages"
    shutil.rmtree(packages, ignore_errors=True)
    ours = [str(wheel) for wheel in wheels.glob("*.whl")]
    install_into(session, packages, [*requirements_of_tests(major), *TOOLKITS[major]["aarch64_header_wheels"], *ours])
    return {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CC": "cc",
        "CXX": "c++",
        "CUDA_PYTHON_TEST_EMULATOR": str(home / "bin" / "emulate"),
    }


@nox.session
def aarch64(session: nox.Session) -> None:
    """Cross-build for Arm, and run the tests under QEMU. Arguments: an optional major, then pytest's."""
    names_major = bool(session.posargs) and session.posargs[0] in MAJORS
    majors, arguments = session.posargs[:1] if names_major else MAJORS, session.posargs[names_major:]
    python = conda_environment(
        session, f"python-{VERSION}-aarch64", [f"python={VERSION}", "libstdcxx", "lz4-c", "zstd"], "linux-aarch64"
    )
    with session.chdir("shared_codegen"):  # The tests need the headers, and the emulated Python has no pip.
        session.run("python", "-c", "import bindgen.toolkits as t; list(map(t.fetch_headers, t.load_toolkits()))")
    for major in majors:
        wheels = build_for(session, "aarch64", major, cross_settings(session, python, major))
        environment = emulated_environment(session, python, major, wheels)
        names_tests = any((ROOT / argument.partition("::")[0]).exists() for argument in arguments)
        command = [str(FOLDER / f"cu{major}" / "bin" / "python"), "-m", "pytest", "--numprocesses=auto"]
        # Each has a process of its own, as core's tests load a simulated driver.
        suites = [[*paths.split(), "-k", f"not ({' or '.join(left.split())})"] for paths, left in SUITES.items()]
        for suite in [[]] if names_tests else suites:
            session.run(*command, "--dist=loadfile", *suite, *arguments, env=environment, external=True)
