"""What this process compiles with and for: the compilers' files, the toolkit's headers and the device."""

from __future__ import annotations

import os
import sys

from cuda.core._base.versions import BUILD_MAJOR

try:
    from _blake2 import blake2b  # What hashlib hands out, without loading OpenSSL.
except ImportError:
    from hashlib import blake2b

DIGEST_SIZE = 32
CORE_HEADERS = ("cuda_runtime.h", "cuda/std/version")  # One of the runtime's, and one of CCCL's.
_SAMPLE_SIZE = 16384

_loaded_fingerprints: dict[str, bytes] = {}


def digest(*parts: bytes) -> bytes:
    """Each part is preceded by its length, so moving bytes from one to the next changes the result."""
    state = blake2b(digest_size=DIGEST_SIZE)
    for part in parts:
        state.update(len(part).to_bytes(8, "little"))
        state.update(part)
    return state.digest()


def current_arch() -> str:
    from cuda.core._base import upward

    try:
        return f"sm_{upward.Device().arch}"
    except Exception as error:
        error.add_note('No arch was given, so the device was asked for one. Pass arch="sm_90", say, to need no GPU.')
        raise


def user_cache_folder(name: str) -> str:
    variable, fallback = ("LOCALAPPDATA", "~/AppData/Local") if os.name == "nt" else ("XDG_CACHE_HOME", "~/.cache")
    root = os.environ.get(variable, "")
    return os.path.join(root if os.path.isabs(root) else os.path.expanduser(fallback), "cuda-python", name)


def bundled_headers_flag() -> str:
    return f"--use-bundled-headers={user_cache_folder('nvrtc-bundled-headers')}"


def header_folders() -> list[str]:
    """One folder in a toolkit, and up to four among wheels. CUDA 12's `crt/` comes with nvcc."""
    from cuda.pathfinder import find_nvidia_header_directory

    parts = ("cudart", "cccl", "nvcc", "curand")
    found = (find_nvidia_header_directory(part, cuda_major=BUILD_MAJOR) for part in parts)
    return [folder for folder in dict.fromkeys(found) if folder]


def has_core_headers() -> bool:
    folders = header_folders()
    return all(any(os.path.isfile(os.path.join(folder, header)) for folder in folders) for header in CORE_HEADERS)


def libdevice_path() -> str:
    from cuda.pathfinder import find_bitcode_lib

    return find_bitcode_lib("device", cuda_major=BUILD_MAJOR)


def library_fingerprint(name: str, *, load: bool) -> bytes:
    """Tells builds of a compiler library apart, even those that report the same version.

    Without `load`, it is that of the file that would be loaded. That is good for looking a result up. A result is
    stored only under the fingerprint of the library that really made it.
    """
    if name not in _loaded_fingerprints:
        if not load and not may_be_loaded(name) and (path := _library_that_would_load(name)):
            return _sample(path)
        from cuda.pathfinder import load_nvidia_dynamic_lib

        _loaded_fingerprints[name] = _sample(str(load_nvidia_dynamic_lib(name, cuda_major=BUILD_MAJOR).abs_path))
    return _loaded_fingerprints[name]


def _sample(path: str) -> bytes:
    """The two ends of a library hold its build ID, its symbols' addresses and the size of every section."""
    with open(path, "rb", buffering=0) as file:
        head = file.read(_SAMPLE_SIZE)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _SAMPLE_SIZE))
        return digest(b"%d" % size, head, file.read(_SAMPLE_SIZE))


def may_be_loaded(name: str) -> bool:
    if sys.platform == "win32":
        return True
    from cuda.pathfinder._libraries import filenames
    from cuda.pathfinder._loader_linux import already_loaded

    return any(already_loaded(filename) for filename, major in filenames(name).items() if major in (BUILD_MAJOR, None))


def _library_that_would_load(name: str) -> str | None:
    """Follows `load_nvidia_dynamic_lib` up to the load."""
    from cuda.pathfinder._installs import loader_candidates
    from cuda.pathfinder._libraries import library_target
    from cuda.pathfinder._search import Search

    search = Search(library_target(name), (BUILD_MAJOR,))
    for found in search.matches(BUILD_MAJOR):
        for path in [found.path] if found.folder else loader_candidates(found.filename):
            if search.accepts(found.filename, path, BUILD_MAJOR):
                return path
    return None
