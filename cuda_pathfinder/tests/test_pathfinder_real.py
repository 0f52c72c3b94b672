"""Real CUDA wheels of one major, and a real conda environment."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pathfinder_world import clean_environment, run_python

COMPILE = """
import ctypes
from cuda import pathfinder
loaded = pathfinder.load_nvidia_dynamic_lib("nvrtc", cuda_major=MAJOR)
nvrtc = ctypes.CDLL("", handle=loaded._handle_uint)
major, minor, program = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
source = b"#include <cuda/std/cstdint>\\n#include <vector_types.h>\\n__global__ void k(cuda::std::int32_t*) {}"
nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None)
folders = [pathfinder.find_nvidia_header_directory(name, cuda_major=MAJOR) for name in ("cudart", "cccl")]
options = (ctypes.c_char_p * 2)(*(f"-I{folder}".encode() for folder in folders))
report(loaded.found_via, major.value, nvrtc.nvrtcCompileProgram(program, 2, options))
"""


@pytest.fixture(scope="module")
def toolkit():
    return importlib.metadata.distribution("cuda-toolkit")


@pytest.fixture(scope="module")
def major(toolkit):
    return int(toolkit.version.split(".")[0])


@pytest.fixture(scope="module")
def wheels(toolkit):
    return Path(toolkit.locate_file("nvidia"))


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("cudart", "cudaRuntimeGetVersion"),
        ("nvrtc", "nvrtcVersion"),
        ("nvvm", "nvvmVersion"),
        ("nvJitLink", "nvJitLinkVersion"),
        ("nvfatbin", "nvFatbinVersion"),
        ("cufile", "cuFileGetVersion"),
    ],
)
def test_wheel_libraries_load_for_their_own_major_only(major, wheels, name, symbol):
    path, via, has_symbol, other = run_python(f"""
        import ctypes
        from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib as load
        own = load({name!r}, cuda_major={major})
        try:
            other = load({name!r}, cuda_major={12 if major == 13 else 13}).abs_path
        except DynamicLibNotFoundError:
            other = None
        report(own.abs_path, own.found_via, hasattr(ctypes.CDLL("", handle=own._handle_uint), {symbol!r}), other)
    """)
    assert Path(path).is_relative_to(wheels)
    assert (via, has_symbol) == ("site-packages", True)
    assert other is None or not Path(other).is_relative_to(wheels)  # The machine may have a toolkit of its own.


def test_nvrtc_from_a_wheel_compiles_with_the_headers_found(major):
    assert run_python(f"MAJOR = {major}" + COMPILE) == ("site-packages", major, 0)


def test_wheel_files(major, wheels):
    headers, static, bitcode, ptxas = run_python("""
        from cuda.pathfinder import *
        names = ["cccl", "cudart", "cufile", "nvcc", "nvfatbin", "nvjitlink", "nvrtc", "nvvm"]
        report(
            [f"{find_nvidia_header_directory(name)}/{SUPPORTED_HEADERS_CTK[name]}" for name in names],
            [find_static_lib("cudadevrt"), find_static_lib("cudart_static")],
            find_bitcode_lib("device"),
            find_nvidia_binary_utility("ptxas"),
        )
    """)
    for path in map(Path, [*headers, *static, bitcode, ptxas]):
        assert path.is_file()
        assert path.is_relative_to(wheels.resolve())
    emulator = filter(None, [os.environ.get("CUDA_PYTHON_TEST_EMULATOR")])
    assert f"release {major}." in subprocess.check_output([*emulator, ptxas, "--version"], text=True)


@pytest.fixture
def conda(world):
    prefix = os.environ.get("CUDA_PATHFINDER_TEST_CONDA_PREFIX")
    if not prefix:
        pytest.skip("CUDA_PATHFINDER_TEST_CONDA_PREFIX is not set")
    prefix = Path(prefix).resolve()
    world.env["CONDA_PREFIX"] = str(prefix)
    (record,) = prefix.glob("conda-meta/cuda-nvrtc-[0-9]*.json")
    return prefix, int(record.name.removeprefix("cuda-nvrtc-").split(".")[0])


def test_nvrtc_from_conda_compiles_with_the_headers_found(world, conda):
    _, major = conda
    assert world.run(f"MAJOR = {major}" + COMPILE) == ("conda", major, 0)


def test_conda_files(world, conda):
    prefix, major = conda
    found, other_major = world.run(f"""
        def everything(cuda_major):
            return [
                *(load(name, cuda_major=cuda_major).abs_path for name in ("cudart", "nvvm")),
                *(find_nvidia_header_directory(name, cuda_major=cuda_major) for name in ("cudart", "cccl", "nvvm")),
                find_static_lib("cudadevrt", cuda_major=cuda_major),
                find_bitcode_lib("device", cuda_major=cuda_major),
                find_nvidia_binary_utility("cuobjdump", cuda_major=cuda_major),
            ]
        other = {12 if major == 13 else 13}
        report(everything({major}), [find_nvidia_header_directory(n, cuda_major=other) for n in ("cccl", "nvvm")])
    """)
    for path in map(Path, found):
        assert path.exists()
        assert path.is_relative_to(prefix)
    assert other_major == [None, None]


def test_the_loaders_cache_is_read_as_ldconfig_reads_it():
    from cuda.pathfinder._installs import _in_loader_cache

    listing = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True, env=clean_environment())
    expected = [line.partition(" => ")[2] for line in listing.splitlines() if line.strip().startswith("libc.so.6 ")]
    assert expected
    assert _in_loader_cache("libc.so.6") == expected


def test_the_doctor_finds_this_environment_whole():
    done = subprocess.run([sys.executable, "-m", "cuda.pathfinder", "--json"], capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert {(module["error"], *module["foreign_files"]) for module in report["modules"]} == {(None,)}
    assert {len(module["owners"]) for module in report["modules"]} == {1}
    (nvrtc,) = (library for library in report["libraries"] if library["name"] == "nvrtc")
    assert (nvrtc["status"], nvrtc["found_via"]) == ("ok", "site-packages")
    assert importlib.metadata.version(nvrtc["package"]).startswith(nvrtc["version"] + ".")
