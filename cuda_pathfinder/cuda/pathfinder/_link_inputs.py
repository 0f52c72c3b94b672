"""The tables of static and bitcode libraries, and their finders."""

import os

from . import _platform
from ._errors import BitcodeLibNotFoundError, StaticLibNotFoundError
from ._majors import majors_to_try
from ._products import PRODUCTS
from ._results import LocatedBitcodeLib, LocatedStaticLib
from ._search import Search, Target, cleared_by, unknown_name

# name: (product, whether Windows has it)
STATIC_LIBS = {
    "cudadevrt": ("cudart", True),
    "cudart_static": ("cudart", True),
    "cufft_static": ("cufft_static", False),
}

# name: (product, whether Windows has it, folder, file)
BITCODE_LIBS = {
    "device": ("nvvm", True, "nvvm/libdevice", "libdevice.10.bc"),
    "nccl_device": ("nccl", False, "lib", "libnccl_device.bc"),
    "nvshmem_device": ("nvshmem", False, "lib", "libnvshmem_device.bc"),
}

SUPPORTED_STATIC_LIBS = tuple(name for name, row in STATIC_LIBS.items() if row[1] or not _platform.current.windows)
SUPPORTED_BITCODE_LIBS = tuple(name for name, row in BITCODE_LIBS.items() if row[1] or not _platform.current.windows)

_static_paths: dict[tuple[str, int | None], str] = {}
_bitcode_paths: dict[tuple[str, int | None], str] = {}


def _check_name(name: object, kind: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise ValueError(unknown_name("name", name, f"{kind} on {_platform.current.tag}", known))


def locate_static_lib(name: str, *, cuda_major: int | None = None) -> LocatedStaticLib:
    """Find a static library such as "cudadevrt".

    Raises `StaticLibNotFoundError`, or `ValueError` for a name outside `SUPPORTED_STATIC_LIBS`.
    """
    _check_name(name, "static library", SUPPORTED_STATIC_LIBS)
    platform = _platform.current
    folders: tuple[str, ...]
    if platform.windows:
        filename, folders = f"{name}.lib", ("lib/arm64",) if platform.arm else ("lib/x64", "lib")
    else:
        filename, folders = f"lib{name}.a", ("lib64", "lib", *platform.in_targets("lib"))
    search = Search(Target(PRODUCTS[STATIC_LIBS[name][0]], {filename: None}, folders), majors_to_try(cuda_major))
    if not (found := search.first()):
        raise StaticLibNotFoundError(search.explain_failure(f"the static library {name!r}"))
    return LocatedStaticLib(name, os.path.realpath(found.path), filename, found.via)


def locate_bitcode_lib(name: str, *, cuda_major: int | None = None) -> LocatedBitcodeLib:
    """Find an LLVM bitcode library such as "device".

    Raises `BitcodeLibNotFoundError`, or `ValueError` for a name outside `SUPPORTED_BITCODE_LIBS`.
    """
    _check_name(name, "bitcode library", SUPPORTED_BITCODE_LIBS)
    product, _, folder, filename = BITCODE_LIBS[name]
    search = Search(Target(PRODUCTS[product], {filename: None}, (folder,)), majors_to_try(cuda_major))
    if not (found := search.first()):
        raise BitcodeLibNotFoundError(search.explain_failure(f"the bitcode library {name!r}"))
    return LocatedBitcodeLib(name, os.path.realpath(found.path), filename, found.via)


@cleared_by(_static_paths.clear)
def find_static_lib(name: str, *, cuda_major: int | None = None) -> str:
    """The path alone of `locate_static_lib`. The result is cached."""
    try:
        return _static_paths[name, cuda_major]
    except (KeyError, TypeError):  # An unhashable argument gets a better error below.
        pass
    path = _static_paths[name, cuda_major] = locate_static_lib(name, cuda_major=cuda_major).abs_path
    return path


@cleared_by(_bitcode_paths.clear)
def find_bitcode_lib(name: str, *, cuda_major: int | None = None) -> str:
    """The path alone of `locate_bitcode_lib`. The result is cached."""
    try:
        return _bitcode_paths[name, cuda_major]
    except (KeyError, TypeError):
        pass
    path = _bitcode_paths[name, cuda_major] = locate_bitcode_lib(name, cuda_major=cuda_major).abs_path
    return path
