"""Loading a dynamic library, after those that it needs."""

import os
import sys
from _thread import RLock

from . import _platform
from ._libraries import LIBRARIES, is_available, library_target
from ._majors import majors_to_try
from ._products import PRODUCTS
from ._results import LoadedDL
from ._search import Found, Search, cleared_by, unknown_name

if sys.platform == "win32":
    from . import _loader_windows as _loader
else:
    from . import _loader_linux as _loader

_by_request: dict[tuple[str, int | None], LoadedDL] = {}
_by_handle: dict[int, LoadedDL] = {}  # So that what we loaded is never reported as loaded from elsewhere.
_lock = RLock()

if sys.platform != "win32":
    # A fork waits for a load in progress, so the child inherits neither a held lock nor half a load.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _forget() -> None:
    with _lock:
        _by_request.clear()
        _by_handle.clear()


@cleared_by(_forget)
def load_nvidia_dynamic_lib(libname: str, *, cuda_major: int | None = None) -> LoadedDL:
    """Load a library such as "nvrtc" or "cublas", and those that it needs. The result is cached.

    With `cuda_major`, a library of another CUDA major is never returned. Without it, the major of the installed
    cuda-bindings is preferred.

    Raises `DynamicLibNotFoundError`, which says where it looked and what to install. Its subclasses
    `DynamicLibUnknownError` and `DynamicLibNotAvailableError` mean that no installation would help.
    """
    try:
        return _by_request[libname, cuda_major]
    except (KeyError, TypeError):  # An unhashable argument gets a better error below.
        pass
    _check_name(libname)
    majors = majors_to_try(cuda_major)
    if LIBRARIES[libname].product is PRODUCTS["driver"]:
        majors = (None,)  # One driver serves every major.
    with _lock:
        loaded = _by_request.get((libname, cuda_major)) or _load(libname, majors)
        _by_request[libname, cuda_major] = loaded
        return loaded


def _check_name(libname: object) -> None:
    if not isinstance(libname, str) or libname not in LIBRARIES:
        from ._errors import DynamicLibUnknownError

        raise DynamicLibUnknownError(unknown_name("libname", libname, "dynamic library", [*LIBRARIES]))
    if not is_available(libname):
        from ._errors import DynamicLibNotAvailableError

        raise DynamicLibNotAvailableError(f"libname={libname!r} is not made for {_platform.current.tag}")


def _not_found(message: str) -> Exception:
    from ._errors import DynamicLibNotFoundError

    return DynamicLibNotFoundError(message)


def _load(libname: str, majors: tuple[int | None, ...], beside: Found | None = None) -> LoadedDL:
    search = Search(library_target(libname), majors)
    for major in majors:
        name_taken = False  # Some libraries keep one file name across majors.
        for filename in search.filenames(major):
            if handle := _loader.already_loaded(filename):
                path = _loader.path_of(handle)
                if search.accepts(filename, path, major):
                    return _record(libname, filename, path, handle, None)
                name_taken = True
        for found in search.matches(major, beside):
            if found.folder:
                return _load_file(libname, search, found, name_taken)
            if loaded := _ask_loader(libname, search, found, major, name_taken):
                return loaded
    raise _not_found(search.explain_failure(f"the library {libname!r}"))


def _load_file(libname: str, search: Search, found: Found, name_taken: bool) -> LoadedDL:
    _load_dependencies(libname, search, found)
    try:
        # cuFFTMp exports cuFFT's names, as a library's other major exports its own.
        handle = _loader.load(found.path, own_symbols_first=name_taken or libname == "cufftMp")
    except OSError as error:
        # Going on to the next place would hide a broken installation behind some other toolkit.
        raise _not_found(f"Found the library {libname!r} at {found.path}, but could not load it: {error}") from error
    return _record(libname, found.filename, found.path, handle, found.via)


def _ask_loader(libname: str, search: Search, found: Found, major: int | None, name_taken: bool) -> LoadedDL | None:
    filename = found.filename
    # A load cannot be undone, so first see which file the loader would pick, where that matters.
    if LIBRARIES[libname].needs or (major and not search.target.files[filename]):
        from ._installs import loader_candidates

        would_pick_wrongly = name_taken
        for path in loader_candidates(filename):
            if search.accepts(filename, path, major):
                expected = Found(found.via, os.path.dirname(path), filename)
                if would_pick_wrongly:
                    return _load_file(libname, search, expected, name_taken)
                _load_dependencies(libname, search, expected)
                break
            would_pick_wrongly = True
        if would_pick_wrongly:
            return None
    try:
        handle = _loader.load(filename, own_symbols_first=libname == "cufftMp")
    except OSError as error:
        if not _loader.is_absent(error, filename):
            search.trail.append(f"the system loader could not load {filename}: {error}")
        return None
    path = _loader.path_of(handle)
    return _record(libname, filename, path, handle, found.via) if search.accepts(filename, path, major) else None


def _load_dependencies(libname: str, search: Search, found: Found) -> None:
    library = LIBRARIES[libname]
    if not library.needs:
        return
    majors = search.majors
    if major := search.major_of(found.filename, found.path):
        # Outside the toolkit, a file's major is a guess from its surroundings, and binds only if the caller insists.
        majors = (major,) if library.product.in_toolkit or None not in majors else (major, None)
    beside = found if library.product.in_toolkit else None
    optional = library.may_use.split()
    for dependency in library.needs.split() + optional:
        try:
            _load(dependency, majors, beside)
        except RuntimeError as error:
            if dependency not in optional:
                raise _not_found(f"{found.path} needs {dependency!r}. {error}") from None


def _record(libname: str, filename: str, path: str, handle: int, via: str | None) -> LoadedDL:
    """`via` is None for a library that was in the process already."""
    if handle not in _by_handle:
        _loader.expose_companions(libname, filename, path)
        _by_handle[handle] = LoadedDL(path, via is None, handle, via or "was-already-loaded-from-elsewhere")
    return _by_handle[handle]
