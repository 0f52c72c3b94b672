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
_WHEEL_FOLDERS = ("cu13", "cuda_runtime", "cuda_nvcc", "cuda_cupti")


def find_header(name="cuda.h"):
    """That of the installed wheels, which are of the same major as the bindings."""
    places = [Path(root, "nvidia", part) for root in sys.path for part in _WHEEL_FOLDERS]
    for root in filter(None, map(os.environ.get, ("CUDA_PATH", "CUDA_HOME"))):
        places += [Path(root), Path(root, "extras", "CUPTI")]
    for place in places:
        if (header := place / "include" / name).is_file():
            return header
    raise FileNotFoundError(f"the simulator needs {name}: install cuda-toolkit[cudart,cupti]")


def _command():
    command = [*shlex.split(os.environ.get("CXX", "c++")), *FLAGS]
    command += shlex.split(os.environ.get("CUDA_CORE_TEST_SIMULATOR_FLAGS", ""))
    # A caller in C may pass any integer for an enum.
    return [*command, "-fno-sanitize=enum"]


def _place_for(name, command, inputs):
    digest = hashlib.sha256(repr(command).encode())
    for path in [Path(__file__), *inputs]:
        digest.update(path.read_bytes())
    return CACHE / digest.hexdigest()[:16] / name


def _run_compiler(command):
    # A sanitizer that is preloaded for the tests has no business in the compiler.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        raise RuntimeError(f"the simulator did not compile:\n{result.stderr}")


@functools.cache
def library():
    """The path of `libcuda.so.1`, in a folder of its own."""
    header, command = find_header(), _command()
    target = _place_for(NAME, command, [header, *sorted(SOURCES.iterdir())])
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
        _run_compiler([*command, *options, unit, "-ldl"])
        built.replace(target)


@functools.cache
def cupti_library():
    """The path of the stand-in for CUPTI."""
    source, command = SOURCES.with_name("cupti") / "cupti.cpp", _command()
    headers = [find_header(name) for name in ("cupti_activity.h", "cuda.h", "crt/host_defines.h")]
    target = _place_for("libcupti_standin.so", command, [*headers, source, SOURCES / "observer.h"])
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        folders = [headers[0].parent, headers[1].parent, headers[2].parents[1]]
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            built = Path(scratch, target.name)
            _run_compiler([*command, *(f"-isystem{folder}" for folder in folders), "-o", built, source])
            built.replace(target)
    return target
