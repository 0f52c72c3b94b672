"""The one search that finds every kind of file."""

import os
import sys

from . import _platform
from ._majors import major_of_file, majors_to_try, root_of
from ._products import MAJORS, PRODUCTS, Product

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., object])

SYSTEM_SEARCH = "system-search"


class Target:
    """
    What to look for.

    files: file names, best first, each with the CUDA major that the name implies, if any.
    folders: where those lie under a root, be it a wheel's, conda's or a toolkit's.
    loadable: whether to ask the system loader too.
    installs: (found_via, folder) for each place where the product's own installer may have put it.
    usable: whether the file at a path is there and will do.
    """

    __slots__ = ("files", "folders", "installs", "loadable", "product", "usable")

    def __init__(
        self,
        product: Product,
        files: dict[str, int | None],
        folders: tuple[str, ...],
        *,
        loadable: bool = False,
        installs: "Sequence[tuple[str, str]]" = (),
        usable: "Callable[[str], bool]" = os.path.isfile,
    ) -> None:
        self.product = product
        self.files = files
        self.folders = folders
        self.loadable = loadable
        self.installs = installs
        self.usable = usable


class Found:
    """A file. `folder` is empty when it is for the system loader to say where, and whether, the file is."""

    __slots__ = ("filename", "folder", "path", "via")

    def __init__(self, via: str, folder: str, filename: str) -> None:
        self.via = via
        self.folder = folder
        self.filename = filename
        self.path = os.path.join(folder, filename)


class Search:
    """One search for one target. It keeps a trail of where it has been, to explain a failure."""

    def __init__(self, target: Target, majors: tuple[int | None, ...]) -> None:
        self.target = target
        self.majors = majors
        self.trail: list[str] = []

    def filenames(self, major: int | None) -> list[str]:
        return [name for name, implied in self.target.files.items() if major is None or implied in (major, None)]

    def major_of(self, filename: str, path: str) -> int | None:
        return self.target.files[filename] or major_of_file(path, self.target.product)

    def accepts(self, filename: str, path: str, major: int | None) -> bool:
        """A file whose major cannot be told is accepted: it is more likely the user's own build than a wrong one."""
        if major is None or (actual := self.major_of(filename, path)) in (major, None):
            return True
        self.trail.append(f"passed over {path}, which belongs to CUDA {actual}")
        return False

    def matches(self, major: int | None, beside: Found | None = None) -> "Iterator[Found]":
        """Every acceptable file, best first. One in the same folder as `beside` is best of all."""
        filenames = self.filenames(major)
        for via, root, folders in self._places(major, beside):
            if not root:
                self.trail.append(f"{via}: the system loader's path")
                yield from (Found(via, "", filename) for filename in filenames)
                continue
            self.trail.append(f"{via}: {root}")
            if not os.path.isdir(root):
                continue
            for folder in folders:
                for filename in filenames:
                    found = Found(via, os.path.normpath(os.path.join(root, folder)), filename)
                    if self.target.usable(found.path) and self.accepts(filename, found.path, major):
                        yield found

    def first(self) -> Found | None:
        return next((found for major in self.majors for found in self.matches(major)), None)

    def _places(self, major: int | None, beside: Found | None) -> "Iterator[tuple[str, str, tuple[str, ...]]]":
        """The search order, as (found_via, root, folders). An empty root stands for the system loader."""
        product, folders = self.target.product, self.target.folders
        if product is PRODUCTS["driver"]:
            # Only the copy that matches the kernel module works. What toolkits carry is a stub to link against.
            yield SYSTEM_SEARCH, "", ()
            return
        if beside:
            yield beside.via, beside.folder, ("",)
        site_folders = _site_folders()
        for wheel_root in product.wheel_roots:
            for site_folder in site_folders:
                yield "site-packages", os.path.join(site_folder, wheel_root), folders
        if prefix := self._root_named_by("CONDA_PREFIX"):
            yield "conda", os.path.join(prefix, "Library") if _platform.current.windows else prefix, folders
        if self.target.loadable:
            yield SYSTEM_SEARCH, "", ()
        if product.variable and (root := self._root_named_by(product.variable)):
            yield product.variable, root, folders
        if cuda_path := get_cuda_path_or_home():
            yield "CUDA_PATH", os.path.abspath(cuda_path), folders
        else:
            self.trail.append("CUDA_PATH and CUDA_HOME are not set")
        for via, folder in self.target.installs:
            yield via, folder, ("",)
        for root in _toolkits_seen_by_loader(major):
            yield "system-ctk-root", root, folders

    def _root_named_by(self, variable: str) -> str | None:
        if value := os.environ.get(variable):
            return os.path.abspath(value)
        self.trail.append(f"{variable} is not set")
        return None

    def explain_failure(self, what: str) -> str:
        product, required = self.target.product, self.majors[-1]
        files = " or ".join(self.filenames(required))
        if product is PRODUCTS["driver"]:
            summary = f"Could not find {what} ({files}). It comes with the NVIDIA display driver."
            advice = "Install the driver or, in a container, give the container access to the GPU."
        else:
            summary = f"Could not find {what} ({files}){f' for CUDA {required}' if required else ''}."
            summary += f" Looked in {', '.join(self.target.folders)} under each of these:"
            advice = f"Install it, and set {product.variable or 'CUDA_PATH'} to the root of the installation."
            if product.requirement and required in (None, *product.wheel_majors):
                requirement = product.requirement.format(major=self.majors[0] or MAJORS[0])
                advice = f'To install it: pip install "{requirement}"'
        return "\n".join([summary, *(f"  {step}" for step in dict.fromkeys(self.trail)), advice])


def _site_folders() -> list[str]:
    """Wherever wheels may be installed. sys.path covers `pip --target`, build isolation and layered environments."""
    folders = [*sys.path]
    if site := sys.modules.get("site"):
        folders += site.getsitepackages()
    standard_library = os.path.dirname(getattr(os, "__file__", ""))
    return [
        folder
        for folder in dict.fromkeys(folders)
        # A relative entry follows the working directory, which is no place to load native code from.
        if isinstance(folder, str) and os.path.isabs(folder)
        if folder != standard_library and not folder.endswith((".zip", "lib-dynload"))
    ]


def _toolkits_seen_by_loader(major: int | None) -> "Iterator[str]":
    """Some parts of a toolkit are never on the loader's path, but its runtime library is."""
    from ._installs import loader_candidates
    from ._libraries import filenames

    for filename, implied in filenames("cudart").items():
        if major in (implied, None):
            for path in loader_candidates(filename):
                yield root_of(os.path.realpath(path))


def unknown_name(argument: str, name: object, kind: str, known: "Sequence[str]") -> str:
    return f"{argument}={name!r} is not a known {kind}. The known ones are: {', '.join(sorted(known, key=str.lower))}"


def cleared_by(clear: "Callable[[], None]") -> "Callable[[Function], Function]":
    """Give a function the `cache_clear()` of `functools.cache`, which clients' test suites call."""

    def decorate(function: "Function") -> "Function":
        vars(function)["cache_clear"] = clear
        return function

    return decorate


def find_cached(
    cache: "dict[Any, Found]", make_target: "Callable[[str], Target]", name: str, cuda_major: int | None
) -> Found | None:
    """Only a success is remembered, so that installing what was missing takes effect."""
    try:
        return cache[name, cuda_major]
    except (KeyError, TypeError):  # An unhashable argument gets a better error below.
        pass
    found = Search(make_target(name), majors_to_try(cuda_major)).first()
    if found:
        found.folder, found.path = os.path.realpath(found.folder), os.path.realpath(found.path)
        cache[name, cuda_major] = found
    return found


_cuda_path: list[str | None] = []


@cleared_by(_cuda_path.clear)
def get_cuda_path_or_home() -> str | None:
    """`CUDA_PATH` or, if that is unset or empty, `CUDA_HOME`. Read once. Warns if the two name different folders."""
    for remembered in _cuda_path:
        return remembered
    path, home = os.environ.get("CUDA_PATH"), os.environ.get("CUDA_HOME")
    chosen = path or home or None
    _cuda_path.append(chosen)
    if path and home and os.path.normcase(os.path.realpath(path)) != os.path.normcase(os.path.realpath(home)):
        import warnings

        warnings.warn(f"CUDA_PATH ({path}) and CUDA_HOME ({home}) differ. CUDA_PATH is used.", stacklevel=2)
    return chosen
