"""The table of headers, and their finders."""

import os

from . import _platform
from ._installs import cudnn_on_windows, newest_first
from ._products import PRODUCTS
from ._results import LocatedHeaderDir
from ._search import Found, Target, cleared_by, find_cached, unknown_name

# name: (product, a header by which its directory is known)
HEADERS = {
    "cccl": ("cccl", "cuda/std/version"),
    "cublas": ("cublas", "cublas.h"),
    "cudart": ("cudart", "cuda_runtime.h"),
    "cufft": ("cufft", "cufft.h"),
    "curand": ("curand", "curand.h"),
    "cusolver": ("cusolver", "cusolverDn.h"),
    "cusparse": ("cusparse", "cusparse.h"),
    "npp": ("npp", "npp.h"),
    "profiler": ("profiler", "cuda_profiler_api.h"),
    "nvcc": ("nvcc", "fatbinary_section.h"),
    "nvfatbin": ("nvfatbin", "nvFatbin.h"),
    "nvjitlink": ("nvjitlink", "nvJitLink.h"),
    "nvjpeg": ("nvjpeg", "nvjpeg.h"),
    "nvrtc": ("nvrtc", "nvrtc.h"),
    "nvvm": ("nvvm", "nvvm.h"),
    "cufile": ("cufile", "cufile.h"),
    "cudla": ("cudla", "cudla.h"),
    "cudensitymat": ("cudensitymat", "cudensitymat.h"),
    "cudnn": ("cudnn", "cudnn.h"),
    "cupauliprop": ("cupauliprop", "cupauliprop.h"),
    "cusolverMp": ("cusolvermp", "cusolverMp.h"),
    "cusparseLt": ("cusparselt", "cusparseLt.h"),
    "custabilizer": ("custabilizer", "custabilizer.h"),
    "custatevec": ("custatevec", "custatevec.h"),
    "cute": ("cutlass", "cute/tensor.hpp"),
    "cutensor": ("cutensor", "cutensor.h"),
    "cutensornet": ("cutensornet", "cutensornet.h"),
    "cutlass": ("cutlass", "cutlass/cutlass.h"),
    "mathdx": ("mathdx", "libmathdx.h"),
    "nccl": ("nccl", "nccl.h"),
    "nvshmem": ("nvshmem", "nvshmem.h"),
}

SUPPORTED_HEADERS_CTK = {
    name: header
    for name, (product, header) in HEADERS.items()
    if PRODUCTS[product].in_toolkit and not (_platform.current.windows and name in ("cufile", "cudla"))
}

SYSTEM_INCLUDE = "/usr/include"
LOCAL_INCLUDE = "/usr/local/include"

_found: dict[tuple[str, int | None], Found] = {}


def _folders(libname: str) -> tuple[str, ...]:
    platform = _platform.current
    folders = (*platform.in_targets("include"), "include")
    if libname == "cccl":
        if platform.windows:
            folders = ("include/targets/x64", *folders)  # conda
        return tuple(folder + nested for folder in folders for nested in ("/cccl", ""))  # Nested since CUDA 13.
    if libname == "nvvm":
        return ("nvvm/include", *folders)
    if libname == "nccl":
        return (*folders, "build/include")  # NCCL_HOME may name a source tree.
    return folders


def _system_folders(libname: str) -> list[str]:
    platform = _platform.current
    if platform.windows:
        return cudnn_on_windows(("include",)) if libname == "cudnn" else []
    if libname == "cudnn":
        multiarch = "aarch64-linux-gnu" if platform.arm else "x86_64-linux-gnu"
        return [os.path.join(SYSTEM_INCLUDE, multiarch), SYSTEM_INCLUDE, LOCAL_INCLUDE]
    if libname == "nccl":
        return [SYSTEM_INCLUDE, LOCAL_INCLUDE]
    return newest_first(SYSTEM_INCLUDE, "nvshmem_") if libname == "nvshmem" else []


def _target(libname: str) -> Target:
    if not isinstance(libname, str) or libname not in HEADERS:
        raise RuntimeError(unknown_name("libname", libname, "set of headers", [*HEADERS]))
    product, header = HEADERS[libname]
    installs = [("supported_install_dir", folder) for folder in _system_folders(libname)]
    return Target(PRODUCTS[product], {header: None}, _folders(libname), installs=installs)


@cleared_by(_found.clear)
def locate_nvidia_header_directory(libname: str, *, cuda_major: int | None = None) -> LocatedHeaderDir | None:
    """The include directory of a library such as "cudart" or "cccl" and how it was found, or None.

    Raises `RuntimeError` for an unknown name.
    """
    found = find_cached(_found, _target, libname, cuda_major)
    return LocatedHeaderDir(found.folder, found.via) if found else None


@cleared_by(_found.clear)
def find_nvidia_header_directory(libname: str, *, cuda_major: int | None = None) -> str | None:
    """The path alone of `locate_nvidia_header_directory`."""
    found = find_cached(_found, _target, libname, cuda_major)
    return found.folder if found else None
