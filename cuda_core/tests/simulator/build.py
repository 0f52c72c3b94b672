"""Builds the simulated driver on demand, and keeps it for as long as its sources stay the same."""

import functools
import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "driver"
CACHE = Path(__file__).resolve().parents[3] / "build" / "simulator"
NAME = "libcuda.so.1"
# Unoptimized code builds several times faster, and Python takes most of a test's time anyway.
FLAGS = ["-std=c++17", "-O0", "-g1", "-Wall", "-shared", "-fPIC", "-pthread", "-fvisibility=hidden"]


def find_header():
    """That of the installed wheels, which are of the same major as the bindings."""
    places = [Path(root, "nvidia", part) for root in sys.path for part in ("cu13", "cuda_runtime")]
    places += [Path(os.environ[name]) for name in ("CUDA_PATH", "CUDA_HOME") if os.environ.get(name)]
    for place in places:
        if (header := place / "include" / "cuda.h").is_file():
            return header
    raise FileNotFoundError("the simulated driver needs cuda.h: install cuda-toolkit[cudart]")


@functools.cache
def library():
    """The path of `libcuda.so.1`, in a folder of its own."""
    header = find_header()
    command = [*shlex.split(os.environ.get("CXX", "c++")), *FLAGS]
    command += shlex.split(os.environ.get("CUDA_CORE_TEST_SIMULATOR_FLAGS", ""))
    # A caller in C may pass any integer for an enum.
    command.append("-fno-sanitize=enum")
    digest = hashlib.sha256(repr(command).encode())
    for path in [header, Path(__file__), *sorted(SOURCES.iterdir())]:
        digest.update(path.read_bytes())
    target = CACHE / digest.hexdigest()[:16] / NAME
    if not target.exists():
        compile_into(target, command, header)
    return target


def compile_into(target, command, header):
    target.parent.mkdir(parents=True, exist_ok=True)
    # Runs that build at the same time each move a whole file into place.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        errors = re.findall(r"^\s*(CUDA_SUCCESS|CUDA_ERROR_\w+)\s*=", header.read_text("utf-8"), re.MULTILINE)
        Path(scratch, "error_names.inc").write_text("".join(f"ERROR_NAME({name})\n" for name in errors))
        # As one unit, the standard headers are read only once.
        unit = Path(scratch, "all.cpp")
        unit.write_text("".join(f'#include "{path}"\n' for path in sorted(SOURCES.glob("*.cpp"))))
        built = Path(scratch, NAME)
        options = ["-isystem", header.parent, "-I", scratch, f"-Wl,-soname,{NAME}", "-o", built]
        # A sanitizer that is preloaded for the tests has no business in the compiler.
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        result = subprocess.run([*command, *options, unit, "-ldl"], capture_output=True, text=True, env=environment)
        if result.returncode:
            raise RuntimeError(f"the simulated driver did not compile:\n{result.stderr}")
        built.replace(target)
