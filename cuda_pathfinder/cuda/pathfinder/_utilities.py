"""The table of command-line tools, and their finder."""

import os

from . import _platform
from ._errors import UnsupportedBinaryError
from ._installs import nsight_on_windows
from ._products import PRODUCTS
from ._search import Found, Target, cleared_by, find_cached, unknown_name

# name: the product whose wheel folders are searched
BINARIES = {
    "nvcc": "nvcc",
    "ptxas": "nvcc",
    "nvdisasm": "nvcc",
    "cuobjdump": "nvcc",
    "nvprune": "nvcc",
    "fatbinary": "nvcc",
    "bin2c": "nvcc",
    "nvlink": "nvcc",
    "cuda-gdb": "nvcc",
    "cuda-gdbserver": "nvcc",
    "compute-sanitizer": "nvcc",
    "nvprof": "nvcc",
    "nsys": "nsight_systems",
    "nsight-sys": "nsight_systems",
    "ncu": "nsight_compute",
    "nsight-compute": "nsight_compute",
}

SUPPORTED_BINARY_UTILITIES = tuple(BINARIES)

_found: dict[tuple[str, int | None], Found] = {}


def _is_executable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _target(name: str) -> Target:
    if name not in SUPPORTED_BINARY_UTILITIES:
        raise UnsupportedBinaryError(unknown_name("utility_name", name, "CUDA tool", SUPPORTED_BINARY_UTILITIES))
    product = PRODUCTS[BINARIES[name]]
    if not _platform.current.windows:
        return Target(product, {name: None}, ("bin",), usable=_is_executable)
    # Where a tool has a launcher, that picks the right executable.
    filenames = [f"{name}.bat", f"{name}.exe"] if name in ("compute-sanitizer", "ncu") else [f"{name}.exe"]
    folders = ("bin/x64", "bin/x86_64", "bin", *([name] if name == "compute-sanitizer" else []))
    installs = [("registry", folder) for folder in nsight_on_windows(name)] if name in ("nsys", "ncu") else []
    return Target(product, dict.fromkeys(filenames), folders, installs=installs)


@cleared_by(_found.clear)
def find_nvidia_binary_utility(utility_name: str, *, cuda_major: int | None = None) -> str | None:
    """The path of a tool such as "nvcc" or "cuobjdump", or None. `PATH` is not searched for it.

    Raises `UnsupportedBinaryError` for a name outside `SUPPORTED_BINARY_UTILITIES`.
    """
    found = find_cached(_found, _target, utility_name, cuda_major)
    return found.path if found else None
