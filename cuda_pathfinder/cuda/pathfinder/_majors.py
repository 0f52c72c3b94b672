"""Which CUDA major the caller wants, and which one a file belongs to."""

import os
import sys

from ._products import MAJORS, Product

# Folders that lie between the root of a toolkit, wheel or conda environment and its files.
_LAYOUT_FOLDERS = {
    *("bin", "include", "lib", "lib64", "libdevice", "cccl", "nvvm", "extras", "CUPTI", "compute-sanitizer"),
    *("Library", "targets", "x64", "x86_64", "arm64", "x86_64-linux", "sbsa-linux", "aarch64-linux"),
}


def majors_to_try(cuda_major: object) -> tuple[int | None, ...]:
    """One whole search is made for each of these, until one succeeds. None takes any major."""
    if cuda_major is None:
        preferred = _major_of_bindings()
        return (preferred, None) if preferred in MAJORS else (None,)
    if isinstance(cuda_major, bool) or not hasattr(cuda_major, "__index__"):
        raise TypeError(f"cuda_major must be an int or None, not {type(cuda_major).__name__}")
    major = cuda_major.__index__()
    if major not in MAJORS:
        raise ValueError(f"cuda_major must be {', '.join(map(str, MAJORS))} or None, not {major}")
    return (major,)


def _major_of_bindings() -> int | None:
    version = getattr(sys.modules.get("cuda.bindings._version"), "__version__", None)
    if isinstance(version, str):
        return _leading_number(version)
    # Read rather than imported: importing would run the bindings' __init__, which may itself be our caller.
    for folder in getattr(sys.modules.get("cuda"), "__path__", ()):
        for line in _read(os.path.join(folder, "bindings", "_version.py")).splitlines():
            if line.startswith("__version__") and "=" in line:
                return _leading_number(line.rpartition("=")[2].strip(" '\""))
    return None


def major_of_file(path: str, product: Product) -> int | None:
    """The major of the installation that holds `path`, or None if nothing there tells."""
    real = os.path.realpath(path)
    # A link may lead into another toolkit, which then counts, or into a store of bare files, which says nothing.
    return _major_of_root(root_of(real), product) or (_major_of_root(root_of(path), product) if real != path else None)


def root_of(path: str) -> str:
    """The root of the installation that holds the file at `path`."""
    root = os.path.dirname(path)
    for nested_header_folder in ("std", "cuda"):  # CCCL is known by include/cuda/std/version.
        if path.endswith("version") and os.path.basename(root) == nested_header_folder:
            root = os.path.dirname(root)
    while os.path.basename(root) in _LAYOUT_FOLDERS:
        root = os.path.dirname(root)
    return root


def _major_of_root(root: str, product: Product) -> int | None:
    name = os.path.basename(root)
    for prefix in ("cu", "nvshmem_"):
        if name.startswith(prefix) and len(name) == len(prefix) + 2 and name[-2:].isdecimal():
            return int(name[-2:])
    for wheel_root in product.wheel_roots:
        if root.endswith(os.sep + os.path.normpath(wheel_root)):
            major = 12 if product.in_toolkit else _major_of_wheel(root[: -len(wheel_root)], product)
            if major:
                return major
    return _major_of_conda(root) or _major_of_toolkit(root)


def _major_of_wheel(site_packages: str, product: Product) -> int | None:
    """For products whose wheels for both majors unpack into the same folder."""
    prefix, per_major, _ = product.requirement.replace("-", "_").partition("{major}")
    if not per_major:
        return None
    majors = {_leading_number(entry[len(prefix) :]) for entry in entries(site_packages) if entry.startswith(prefix)}
    return majors.pop() if len(majors) == 1 else None


def _major_of_conda(root: str) -> int | None:
    for entry in entries(os.path.join(root, "conda-meta")):
        if entry.startswith("cuda-version-"):
            return _leading_number(entry.removeprefix("cuda-version-"))
    return None


def _major_of_toolkit(root: str) -> int | None:
    _, found, rest = _read(os.path.join(root, "include", "cuda_runtime_api.h")).partition("#define CUDART_VERSION")
    if found and (version := _leading_number(rest.lstrip())):
        return version // 1000
    runtimes = {
        major
        for major in MAJORS
        for pattern in (
            "lib64/libcudart.so.{}",
            "lib/libcudart.so.{}",
            "bin/x64/cudart64_{}.dll",
            "bin/cudart64_{}.dll",
        )
        if os.path.exists(os.path.join(root, pattern.format(major)))
    }
    if len(runtimes) == 1:
        return runtimes.pop()
    parent, name = os.path.split(root)
    if name.startswith("cuda-"):  # /usr/local/cuda-13.0
        return _leading_number(name.removeprefix("cuda-"))
    if os.path.basename(parent) == "CUDA":  # NVIDIA GPU Computing Toolkit\CUDA\v13.0
        return _leading_number(name.removeprefix("v"))
    return None


def _leading_number(text: str) -> int | None:
    digits = text[: len(text) - len(text.lstrip("0123456789"))]
    return int(digits) if digits else None


def _read(path: str) -> str:
    """The start of a file, which is where versions are stated. Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(16384).decode("latin-1")
    except OSError:
        return ""


def entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
