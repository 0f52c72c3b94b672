"""The system loader on Linux. It uses `_ctypes` alone, which imports several times faster than `ctypes`."""

import _ctypes
import os
import sys

from ._majors import entries

assert sys.platform != "win32"

_RTLD_DI_LINKMAP = 2


class _Int(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "i"


class _Address(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "P"


class _String(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "z"


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL
    _restype_ = _Int


def already_loaded(filename: str) -> int | None:
    try:
        return _ctypes.dlopen(filename, os.RTLD_NOLOAD | os.RTLD_NOW)
    except OSError:
        return None


def load(path: str, *, own_symbols_first: bool) -> int:
    """Open a path, or a bare name through the loader's own search. Raises OSError."""
    # CUDA 12's cuFile for Arm calls shm_open without linking librt, which is where glibc kept it before 2.34.
    _ctypes.dlopen("librt.so.1", os.RTLD_NOW | os.RTLD_GLOBAL)
    # Global, because clients look symbols up with RTLD_DEFAULT after a load.
    return _ctypes.dlopen(path, os.RTLD_NOW | os.RTLD_GLOBAL | (os.RTLD_DEEPBIND if own_symbols_first else 0))


def is_absent(error: OSError, filename: str) -> bool:
    """Whether `load` failed for want of this very file, rather than of something that it needs."""
    return str(error).startswith(f"{filename}: ")


def path_of(handle: int) -> str:
    dlinfo = _Function(_ctypes.dlsym(_ctypes.dlopen("libdl.so.2", os.RTLD_NOW), "dlinfo"))
    link_map = _Address()
    if dlinfo(_Address(handle), _RTLD_DI_LINKMAP, _ctypes.byref(link_map)):
        raise OSError(f"dlinfo does not know the library handle {handle:#x}")
    name = _String.from_address(link_map.value + _ctypes.sizeof(_Address)).value  # l_name follows l_addr.
    return os.path.abspath(os.fsdecode(name))


def expose_companions(libname: str, filename: str, path: str) -> None:
    """NVRTC opens its builtins by bare name when it compiles, and not every build has a run path that finds them."""
    if libname != "nvrtc":
        return
    folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
    prefix = filename.replace("libnvrtc", "libnvrtc-builtins") + "."
    for entry in entries(folder):
        if entry.startswith(prefix) and entry[len(prefix) :].isdecimal():
            try:
                _ctypes.dlopen(os.path.join(folder, entry), os.RTLD_NOW)
            except OSError:
                continue  # NVRTC names the file in its log if it turns out to need it.
