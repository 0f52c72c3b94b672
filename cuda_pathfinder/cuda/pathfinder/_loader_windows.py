"""The system loader on Windows."""

import ctypes
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"

_ERROR_MOD_NOT_FOUND = 126
_LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR = 0x100
_LOAD_LIBRARY_SEARCH_DEFAULT_DIRS = 0x1000
_LONGEST_PATH = 32768

# An instance of our own, so that these prototypes do not change anyone else's.
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.GetModuleHandleExW.argtypes = [wintypes.DWORD, wintypes.LPCWSTR, ctypes.POINTER(wintypes.HMODULE)]
_kernel32.GetModuleHandleExW.restype = wintypes.BOOL
_kernel32.LoadLibraryExW.argtypes = [wintypes.LPCWSTR, wintypes.HANDLE, wintypes.DWORD]
_kernel32.LoadLibraryExW.restype = wintypes.HMODULE
_kernel32.GetModuleFileNameW.argtypes = [wintypes.HMODULE, wintypes.LPWSTR, wintypes.DWORD]
_kernel32.GetModuleFileNameW.restype = wintypes.DWORD


def already_loaded(filename: str) -> int | None:
    handle = wintypes.HMODULE()
    _kernel32.GetModuleHandleExW(0, filename, ctypes.byref(handle))  # Takes a reference, so it stays loaded.
    return handle.value


def load(path: str, *, own_symbols_first: bool) -> int:
    """Open a path, or a bare name through the loader's own search. A DLL always calls its own symbols."""
    flags = _LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | _LOAD_LIBRARY_SEARCH_DEFAULT_DIRS if os.path.isabs(path) else 0
    handle: int | None = _kernel32.LoadLibraryExW(path, None, flags)
    if not handle:
        raise ctypes.WinError(ctypes.get_last_error())
    return handle


def is_absent(error: OSError, filename: str) -> bool:
    return error.winerror == _ERROR_MOD_NOT_FOUND


def path_of(handle: int) -> str:
    buffer = ctypes.create_unicode_buffer(_LONGEST_PATH)
    if not _kernel32.GetModuleFileNameW(handle, buffer, _LONGEST_PATH):
        raise ctypes.WinError(ctypes.get_last_error())
    return buffer.value


def expose_companions(libname: str, filename: str, path: str) -> None:
    """These libraries open others from their own folder later, by bare name."""
    if libname not in ("nvrtc", "cufft", "cudnn"):
        return
    folder = os.path.dirname(path)
    os.add_dll_directory(folder)
    # A plain LoadLibrary ignores added directories unless the process has opted in, but does read PATH.
    search_path = os.environ.get("PATH", "")
    if folder not in search_path.split(os.pathsep):
        os.environ["PATH"] = folder + os.pathsep + search_path if search_path else folder
