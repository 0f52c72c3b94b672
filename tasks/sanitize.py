"""Running the tests of the bindings and of cuda.core under AddressSanitizer and UBSan."""

import os
import subprocess
import sys
from pathlib import Path

import nox

from tasks.build import build_apart
from tasks.project import MAJORS, NEWEST, ROOT, package_folders
from tasks.test import install_test_tools

SANITIZERS = "-fsanitize=address,undefined"
# Unoptimized code builds several times faster, and keeps every access that the source makes.
COMPILE_FLAGS = f"{SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer -O0 -g1"
ADDRESS_OPTIONS = [
    "detect_leaks=0",  # Python frees little at exit, so leaks have tests of their own
    "allocator_may_return_null=1",  # a huge count must raise MemoryError
    "detect_stack_use_after_return=1",
    "protect_shadow_gap=0",  # the driver maps memory there
]
FOLDER = ROOT / "build" / "sanitize"
EXAMPLES = "500"
RANDOM_PROGRAMS = "300"


def compiler_library(session: nox.Session, name: str) -> str:
    compiler = os.environ.get("CC", "cc")
    path = subprocess.run([compiler, f"-print-file-name={name}"], capture_output=True, text=True).stdout.strip()
    if not Path(path).is_absolute():
        session.error(f"{compiler} has no {name}: install GCC and G++ with their sanitizer libraries")
    return path


@nox.session
def sanitize(session: nox.Session) -> None:
    """Run the tests under AddressSanitizer and UBSan. Arguments: an optional major, then pytest's."""
    if sys.platform != "linux":
        session.error("this task needs Linux")
    names_major = bool(session.posargs) and session.posargs[0] in MAJORS
    major, arguments = session.posargs[0] if names_major else NEWEST, session.posargs[names_major:]
    environment = {
        # AddressSanitizer wraps C++'s `throw`, which it must find at start-up for NVRTC's sake.
        "LD_PRELOAD": " ".join(compiler_library(session, name) for name in ("libasan.so", "libstdc++.so")),
        "PYTHONMALLOC": "malloc",
        "ASAN_OPTIONS": ":".join(ADDRESS_OPTIONS),
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "CUDA_BINDINGS_TEST_EXAMPLES": os.environ.get("CUDA_BINDINGS_TEST_EXAMPLES", EXAMPLES),
        "CUDA_CORE_TEST_EXAMPLES": os.environ.get("CUDA_CORE_TEST_EXAMPLES", RANDOM_PROGRAMS),
        "CUDA_CORE_TEST_SIMULATOR": "1",
        "CUDA_CORE_TEST_SIMULATOR_FLAGS": COMPILE_FLAGS,
    }
    flags = {"CUDA_PYTHON_EXTRA_CFLAGS": COMPILE_FLAGS, "LDFLAGS": SANITIZERS}
    wheels = [str(build_apart(session, package, major, FOLDER, flags)) for package in package_folders(major)]
    install_test_tools(session, major)
    session.install("--quiet", "--force-reinstall", "--no-deps", "--no-index", *wheels)
    # These tests run compilers and type checkers, and little of the bindings.
    slow = [
        f"--ignore=shared_codegen/tests/test_{name}.py" for name in ("generator", "stubs", "cython_api", "examples")
    ]
    # A sanitizer ends the process, so its report must not be captured.
    command = ["pytest", "--capture=sys"]
    # cuda.core's tests need a process of their own, for the simulated driver.
    core = ["cuda_core/tests", "--ignore=cuda_core/tests/test_core_build.py"]
    for suite in [arguments] if arguments else [["shared_codegen/tests", *slow], core]:
        session.run(*command, *suite, env=environment)
