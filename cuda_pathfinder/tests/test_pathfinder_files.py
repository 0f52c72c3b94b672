"""Finding headers, link inputs and tools in made-up trees."""

import os
import struct

import pytest

# call: (the place of the file in a wheel, the folder of its CUDA 12 wheel, its place in a toolkit)
KINDS = {
    "find_nvidia_header_directory('cudart'": ("include/cuda_runtime.h", "cuda_runtime", "include/cuda_runtime.h"),
    "find_static_lib('cudadevrt'": ("lib/libcudadevrt.a", "cuda_runtime", "lib64/libcudadevrt.a"),
    "find_bitcode_lib('device'": ("nvvm/libdevice/libdevice.10.bc", "cuda_nvcc", "nvvm/libdevice/libdevice.10.bc"),
    "find_nvidia_binary_utility('ptxas'": ("bin/ptxas", "cuda_nvcc", "bin/ptxas"),
}


def place(world, path):
    """Make a file, and return what its finder should answer."""
    made = world.file(path, mode=0o755)
    return os.path.dirname(made) if path.endswith(".h") else made


@pytest.mark.parametrize("call", KINDS)
def test_search_order(world, call):
    in_wheel, _, in_toolkit = KINDS[call]
    paths = [f"site-packages/nvidia/cu13/{in_wheel}", f"conda/{in_wheel}", f"home/{in_toolkit}", f"seen/{in_toolkit}"]
    answers = [place(world, path) for path in paths]
    world.file("seen/lib64/libcudart.so.12")  # Not loadable: the search must only look at it.
    world.set(CONDA_PREFIX="conda", CUDA_HOME="home", LD_LIBRARY_PATH="seen/lib64")
    for path, answer in zip(paths, answers, strict=True):
        assert world.run(f"report({call}))") == answer
        os.remove(world.root / path)


@pytest.mark.parametrize("call", KINDS)
def test_choice_of_major(world, call):
    in_wheel, folder_12, _ = KINDS[call]
    new = place(world, f"site-packages/nvidia/cu13/{in_wheel}")
    old = place(world, f"site-packages/nvidia/{folder_12}/{in_wheel}")
    code = f"report([{call}, cuda_major=major) for major in (None, 12, 13)])"
    assert world.run(code) == [new, old, new]
    world.bindings("12.9.100")
    assert world.run(code) == [old, old, new]


def test_nested_cccl_headers_take_the_major_of_their_toolkit(world):
    world.toolkit("toolkit", 13)
    world.file("toolkit/include/cccl/cuda/std/version")
    world.set(CUDA_PATH="toolkit")
    found = world.run("report([find_nvidia_header_directory('cccl', cuda_major=major) for major in (12, 13)])")
    assert found == [None, str(world.root / "toolkit/include/cccl")]


def test_located_results(world):
    static = world.file("conda/targets/x86_64-linux/lib/libcufft_static.a")
    bitcode = world.file("nccl/lib/libnccl_device.bc")
    header = world.file("nccl/build/include/nccl.h")
    world.set(CONDA_PREFIX="conda", NCCL_HOME="nccl")
    code = """
        from dataclasses import astuple
        found = locate_static_lib("cufft_static"), locate_bitcode_lib("nccl_device")
        report([*map(astuple, found), astuple(locate_nvidia_header_directory("nccl"))])
    """
    assert world.run(code, platform="linux-x86_64") == [
        ("cufft_static", static, "libcufft_static.a", "conda"),
        ("nccl_device", bitcode, "libnccl_device.bc", "NCCL_HOME"),
        (os.path.dirname(header), "NCCL_HOME"),
    ]


def test_system_header_folders(world):
    for major in (9, 12, 13):
        world.file(f"usr/include/nvshmem_{major}/nvshmem.h")
    found = world.run("""
        from cuda.pathfinder import _header_folders
        _header_folders.SYSTEM_INCLUDE = os.path.abspath("usr/include")
        found = [locate_nvidia_header_directory("nvshmem", cuda_major=major) for major in (None, 12)]
        report([(os.path.basename(one.abs_path), one.found_via) for one in found])
    """)
    assert found == [("nvshmem_13", "supported_install_dir"), ("nvshmem_12", "supported_install_dir")]


def test_a_miss(world):
    header, tool, static, bitcode = world.run("""
        report(
            locate_nvidia_header_directory("cudart"), find_nvidia_binary_utility("nvcc"),
            failure("cudadevrt", function=find_static_lib), failure("nvshmem_device", function=find_bitcode_lib),
        )
    """)
    assert (header, tool, static[0], bitcode[0]) == (None, None, "StaticLibNotFoundError", "BitcodeLibNotFoundError")
    assert str(world.site / "nvidia/cuda_runtime") in static[1]
    assert 'pip install "nvidia-nvshmem-cu13"' in bitcode[1]


def test_a_tool_must_be_an_executable_file_and_is_resolved(world):
    world.file("site-packages/nvidia/cu13/bin/nvcc")
    world.file("site-packages/nvidia/cuda_nvcc/bin/nvcc/inside")
    real = world.file("store/nvcc", mode=0o755)
    (world.root / "conda/bin").mkdir(parents=True)
    (world.root / "conda/bin/nvcc").symlink_to(real)
    world.set(CONDA_PREFIX="conda")
    assert world.run("report(find_nvidia_binary_utility('nvcc'))") == real


@pytest.mark.parametrize("call", KINDS)
def test_a_success_is_cached_until_cleared(world, call):
    in_wheel, folder_12, _ = KINDS[call]
    new = place(world, f"site-packages/nvidia/cu13/{in_wheel}")
    old = place(world, f"site-packages/nvidia/{folder_12}/{in_wheel}")
    assert world.run(f"""
        {call})
        os.remove("site-packages/nvidia/cu13/{in_wheel}")
        cached = {call})
        {call.partition("(")[0]}.cache_clear()
        report(cached, {call}))
    """) == (new, old)


@pytest.mark.parametrize("older_table", [b"", b"ld.so-1.7.0\0\0\0\0\0"])
def test_a_toolkit_is_found_through_the_loaders_cache(world, older_table):
    runtime = world.file("toolkit/lib64/libcudart.so.13")
    tool = world.file("toolkit/bin/nvcc", mode=0o755)
    strings = [b"/lib/libc.so.6\0", os.fsencode(runtime) + b"\0"]
    entries, offset = b"", 48 + 24 * len(strings)
    for string in strings:
        entries += struct.pack("=iIIIQ", 0x303, offset + string.rindex(b"/") + 1, offset, 0, 0)
        offset += len(string)
    cache = older_table + struct.pack("=20sI24x", b"glibc-ld.so.cache1.1", len(strings)) + entries + b"".join(strings)
    code = "_installs.LOADER_CACHE = 'cache'; report(find_nvidia_binary_utility('nvcc'))"
    world.file("cache", cache)
    assert world.run(code) == tool
    world.file("cache", cache[:70])
    assert world.run(code) is None
