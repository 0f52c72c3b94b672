"""The driver and the libraries: where pathfinder finds each, and whether it loads."""

import os

from .._installs import loader_candidates
from .._libraries import LIBRARIES, library_target
from .._majors import major_of_file
from .._search import Search
from .packages import Distribution, resolve_folders
from .processes import run_probe
from .report import Driver, Gpu, Library, Status

COMPILERS = ("nvrtc", "nvvm", "nvJitLink", "nvfatbin")
# What the bindings load. These are listed even when absent.
BOUND = (*COMPILERS, "cufile", "nvml")
_CUDA_ERROR_NO_DEVICE = 100


def _locate(name: str, major: int | None) -> tuple[str, str] | None:
    """The path and `found_via` of the file that a load would open, without opening it."""
    search = Search(library_target(name), (major,))
    for found in search.matches(major):
        for path in [found.path] if found.folder else loader_candidates(found.filename):
            if search.accepts(found.filename, path, major):
                return path, found.via
    return None


def _is_missing(facts: dict[str, object]) -> bool:
    return str(facts.get("error")).startswith("Could not find") and "could not load" not in str(facts["error"])


def examine_driver(timeout: float) -> Driver:
    located = _locate("cuda", None)
    facts = run_probe("driver", timeout=timeout)
    if not located and _is_missing(facts):
        return Driver("missing", None, None, [], None)
    error = None if facts.get("status") == _CUDA_ERROR_NO_DEVICE else _reason(facts)
    status: Status = "broken" if error else "ok"
    gpus = [Gpu(*gpu) for gpu in facts.get("gpus", ())]
    return Driver(status, facts.get("path", located and located[0]), facts.get("version"), gpus, error)


def _reason(facts: dict[str, object]) -> str | None:
    """One line. A failed search has many, of which one says why the file would not load."""
    lines = [line.strip() for line in str(facts.get("error", "")).splitlines()]
    return next((line for line in lines if "could not load" in line), lines[0]) if lines else None


def examine_library(name: str, major: int | None, distributions: list[Distribution], timeout: float) -> Library | None:
    if not LIBRARIES[name].product.in_toolkit:
        major = None  # The bindings' major is then a preference, as it is for any caller.
    located = _locate(name, major)
    if major and not located and (located := _locate(name, None)):
        major = None
    if not located and name not in BOUND:
        return None
    facts = run_probe("library", name, major, timeout=timeout)
    if not located and _is_missing(facts):
        return Library(name, "missing")
    path, via = (facts["path"], facts["found_via"]) if "path" in facts else located or (None, None)
    library = Library(name, "broken" if "error" in facts else "ok", path, via, error=_reason(facts))
    if path:
        wheel = next((each.package for each in distributions if resolve_folders(path) in each.files), None)
        library.package = wheel.name if wheel else None
        from_name = os.path.basename(os.path.realpath(path)).partition(".so.")[2]
        library.version = facts.get("version") or (wheel and wheel.version) or (from_name if "." in from_name else None)
        implied = library_target(name).files.get(os.path.basename(path))
        library.cuda_major = implied or major_of_file(path, LIBRARIES[name].product) if name != "nvml" else None
    return library
