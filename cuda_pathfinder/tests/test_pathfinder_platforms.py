"""The layouts of Windows and aarch64, on made-up trees. No DLL is loaded."""

import os
import struct

import pytest

MACHINES = {"win-amd64": 0x8664, "win-arm64": 0xAA64}
FIND = """
from cuda.pathfinder._libraries import library_target
from cuda.pathfinder._search import Search
def find(name, major=None):
    return next((found.path for found in Search(library_target(name), (major,)).matches(major) if found.folder), None)
"""


def dll(platform):
    return struct.pack("<2s58xI4sH", b"MZ", 64, b"PE", MACHINES.get(platform, 0))


@pytest.mark.parametrize(
    ("platform", "name", "major", "path"),
    [
        ("win-amd64", "nvrtc", 13, "site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll"),
        ("win-amd64", "nvJitLink", 12, "site-packages/nvidia/nvjitlink/bin/nvJitLink_120_0.dll"),
        ("win-amd64", "nvvm", 12, "site-packages/nvidia/cuda_nvcc/nvvm/bin/nvvm64_40_0.dll"),
        ("win-amd64", "nvvm", 13, "toolkit/nvvm/bin/x64/nvvm64_40_0.dll"),
        ("win-amd64", "cufft", 12, "conda/Library/bin/cufft64_11.dll"),
        ("win-amd64", "cupti", 12, "toolkit/extras/CUPTI/lib64/cupti64_2025.2.1.dll"),
        ("win-amd64", "cutensor", None, "site-packages/cutensor/bin/cutensor.dll"),
        ("win-amd64", "cudnn", None, "programs/NVIDIA/CUDNN/v9.10/bin/x64/cudnn64_9.dll"),
        ("win-arm64", "cudart", 13, "site-packages/nvidia/cu13/bin/arm64/cudart64_13.dll"),
        ("win-arm64", "cudla", 13, "toolkit/bin/arm64/cudla.dll"),
        ("linux-aarch64", "cudla", 13, "site-packages/nvidia/cu13/lib/libcudla.so.1"),
        ("linux-aarch64", "cudla", 12, "toolkit/targets/aarch64-linux/lib/libcudla.so.1"),
    ],
)
def test_dynamic_library_layouts(world, platform, name, major, path):
    expected = world.file(path, dll(platform))
    world.file("programs/NVIDIA/CUDNN/v9.9/bin/x64/cudnn64_9.dll", dll(platform))
    world.set(CONDA_PREFIX="conda", CUDA_PATH="toolkit", PROGRAMFILES="programs")
    assert world.run(FIND + f"report(find({name!r}, {major}))", platform=platform) == expected


@pytest.mark.parametrize(
    ("platform", "call", "path"),
    [
        ("win-amd64", "find_static_lib('cudadevrt')", "site-packages/nvidia/cu13/lib/x64/cudadevrt.lib"),
        ("win-amd64", "find_static_lib('cudart_static')", "conda/Library/lib/cudart_static.lib"),
        ("win-arm64", "find_static_lib('cudadevrt')", "toolkit/lib/arm64/cudadevrt.lib"),
        ("win-amd64", "find_bitcode_lib('device')", "conda/Library/nvvm/libdevice/libdevice.10.bc"),
        ("win-amd64", "find_nvidia_binary_utility('nvcc')", "toolkit/bin/nvcc.exe"),
        ("win-amd64", "find_nvidia_binary_utility('compute-sanitizer')", "toolkit/bin/compute-sanitizer.bat"),
        (
            "win-amd64",
            "find_nvidia_header_directory('cccl') + '/cuda/std/version'",
            "conda/Library/include/targets/x64/cccl/cuda/std/version",
        ),
        (
            "linux-aarch64",
            "find_nvidia_header_directory('cudart') + '/cuda_runtime.h'",
            "conda/targets/sbsa-linux/include/cuda_runtime.h",
        ),
    ],
)
def test_other_layouts(world, platform, call, path):
    expected = world.file(path)
    world.file("conda/targets/x86_64-linux/include/cuda_runtime.h")
    world.set(CONDA_PREFIX="conda", CUDA_PATH="toolkit")
    assert world.run(f"report({call})", platform=platform) == expected


def test_a_dll_for_the_other_architecture_is_passed_over(world):
    path = world.file("site-packages/nvidia/cudnn/bin/cudnn64_9.dll", dll("win-amd64"))
    assert world.run(FIND + "report(find('cudnn'))", platform="win-amd64") == path
    assert world.run(FIND + "report(find('cudnn'))", platform="win-arm64") is None


def test_a_windows_toolkit_is_found_through_path(world):
    world.file("toolkit/bin/x64/cudart64_13.dll")
    header = world.file("toolkit/include/nvrtc.h")
    world.set(PATH="toolkit/bin/x64")
    assert world.run("report(find_nvidia_header_directory('nvrtc'))", platform="win-amd64") == os.path.dirname(header)


@pytest.mark.parametrize(
    ("processor", "name", "path"),
    [
        ("Intel64", "nsys", "Systems/target-windows-x64/nsys.exe"),
        ("ARMv8", "nsys", "Systems/target-windows-armv8/nsys.exe"),
        ("Intel64", "ncu", "Compute/ncu.bat"),
    ],
)
def test_nsight_is_found_through_the_registry(world, processor, name, path):
    expected = world.file(path)
    world.env["PROCESSOR_IDENTIFIER"] = processor
    code = f"""
        import contextlib, types
        sys.modules["winreg"] = types.SimpleNamespace(
            HKEY_LOCAL_MACHINE=[], KEY_READ=1, KEY_WOW64_64KEY=2,
            OpenKey=lambda parent, path, *_: contextlib.nullcontext(parent + path.split(chr(92))),
            QueryValueEx=lambda key, value: ("2026.1" if value else os.path.abspath(key[-2]), 1),
        )
        report(find_nvidia_binary_utility({name!r}))
    """
    assert world.run(code, platform="win-amd64") == expected


def test_a_wheel_is_advised_only_for_a_major_that_has_one(world):
    code = "report([failure('cudla', cuda_major=major)[1].splitlines()[-1] for major in (13, None, 12)])"
    assert world.run(code, platform="linux-aarch64") == [
        'To install it: pip install "nvidia-cudla"',
        'To install it: pip install "nvidia-cudla"',
        "Install it, and set CUDA_PATH to the root of the installation.",
    ]


def test_what_windows_lacks(world):
    code = """
        report(
            failure("nccl")[0], failure("cudla")[0], failure("cufft_static", function=find_static_lib)[0],
            "cufile" in (*SUPPORTED_NVIDIA_LIBNAMES, *SUPPORTED_HEADERS_CTK), SUPPORTED_BITCODE_LIBS,
            failure("win32", function=_platform.Platform)[0],
        )
    """
    assert world.run(code, platform="win-amd64") == (
        "DynamicLibNotAvailableError",
        "DynamicLibNotAvailableError",
        "ValueError",
        False,
        ("device",),
        "UnsupportedArchError",
    )
