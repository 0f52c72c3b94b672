"""What the operating system knows of things installed outside wheels and conda. Nothing here loads a library."""

import os
import sys

from . import _platform
from ._majors import entries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

LOADER_CACHE = "/etc/ld.so.cache"
LOADER_DEFAULT_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")


def loader_candidates(filename: str) -> "Iterator[str]":
    """The files that the system loader could open under this name, in its order."""
    windows = _platform.current.windows
    folders = os.environ.get("PATH" if windows else "LD_LIBRARY_PATH", "").split(os.pathsep)
    paths = [os.path.abspath(os.path.join(folder, filename)) for folder in folders if folder]
    if not windows:
        paths += _in_loader_cache(filename)
        # Python's own run path, which a conda Python has, is not known here. Callers allow for that.
        paths += [os.path.join(folder, filename) for folder in LOADER_DEFAULT_FOLDERS]
    return filter(os.path.isfile, paths)


def _in_loader_cache(filename: str) -> list[str]:
    """Look a name up in glibc's cache: a 48-byte header, 24-byte entries, then the strings that they point at."""
    try:
        with open(LOADER_CACHE, "rb") as file:
            content = file.read()
    except OSError:
        return []
    start = content.find(b"glibc-ld.so.cache1.1")  # Before glibc 2.32, an older table comes first.
    cache = content[start:]
    key = os.fsencode(filename) + b"\0"
    end = 48 + 24 * int.from_bytes(cache[20:24], sys.byteorder)
    if start < 0 or end > len(cache) or key not in cache:
        return []
    words = memoryview(cache)[48:end].cast("I")
    return [
        os.fsdecode(cache[path : cache.find(b"\0", path)])
        for name, path in zip(words[1::6], words[2::6], strict=True)
        if cache.startswith(key, name)
    ]


def newest_first(parent: str, prefix: str) -> list[str]:
    """The folders in `parent` whose names are `prefix` and a version."""

    def version(name: str) -> list[int]:
        return [int(part) if part.isdecimal() else -1 for part in name.removeprefix(prefix).split(".")]

    names = [name for name in entries(parent) if name.startswith(prefix)]
    return [os.path.join(parent, name) for name in sorted(names, key=version, reverse=True)]


def cudnn_on_windows(folders: tuple[str, ...]) -> list[str]:
    program_files = os.environ.get("PROGRAMFILES")
    roots = newest_first(os.path.join(program_files, "NVIDIA", "CUDNN"), "v9.") if program_files else []
    return [os.path.join(root, folder) for root in roots for folder in folders]


def dll_suits_this_python(path: str) -> bool:
    """Windows on Arm runs both x64 and Arm programs, and one folder name may hold DLLs of either kind."""
    try:
        with open(path, "rb") as file:
            file.seek(0x3C)
            file.seek(int.from_bytes(file.read(4), "little"))
            return file.read(6) == (b"PE\0\0\x64\xaa" if _platform.current.arm else b"PE\0\0\x64\x86")
    except OSError:
        return False


def nsight_on_windows(utility_name: str) -> list[str]:
    """The folders of `nsys` or `ncu`, whose installers record their roots in the registry."""
    import importlib

    winreg = importlib.import_module("winreg")
    product = "Systems" if utility_name == "nsys" else "Compute"
    path = rf"SOFTWARE\NVIDIA Corporation\Installed Products\Nsight\{product}"
    access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path, 0, access) as product_key:
            version, _ = winreg.QueryValueEx(product_key, "CurrentVersion")
            with winreg.OpenKey(product_key, str(version), 0, access) as version_key:
                root, _ = winreg.QueryValueEx(version_key, None)
    except OSError:
        return []
    if not isinstance(root, str) or not root:
        return []
    # A tool is a process of its own, so it follows the machine, even under an emulated x64 Python.
    arm = _platform.current.arm or os.environ.get("PROCESSOR_IDENTIFIER", "").startswith("ARM")
    if utility_name == "nsys":
        return [os.path.join(root, "target-windows-armv8" if arm else "target-windows-x64")]
    return [root, os.path.join(root, "target", "windows-desktop-win10-t23x-a64" if arm else "windows-desktop-win7-x64")]
