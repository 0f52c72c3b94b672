"""The installed CUDA packages, and whether the files of ours are the ones that were installed."""

import base64
import csv
import hashlib
import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from .._majors import entries
from .processes import run_probe
from .report import Module, Package

# Each part, with names that make it load its extension modules.
PARTS = {"cuda.pathfinder": [], "cuda.bindings": ["driver", "runtime", "nvrtc"], "cuda.core": ["Device", "Program"]}


@dataclass
class Distribution:
    package: Package
    # The hash of each file, by its absolute path.
    files: dict[str, str]


def _read(path: Path) -> str:
    """Empty if it cannot be read. `importlib.metadata` would raise, and not say which package is at fault."""
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""


def _read_distribution(folder: Path) -> Distribution:
    headers = dict(re.findall(r"^(Version|Summary): (.*)$", _read(folder / "METADATA").split("\n\n")[0], re.MULTILINE))
    error = None if "Version" in headers else "its METADATA is missing or states no version"
    try:
        rows = [row for row in csv.reader(_read(folder / "RECORD").splitlines()) if len(row) == 3]
    except csv.Error:
        rows = []
    ours = "not NVIDIA's product" in headers.get("Summary", "")
    if ours and not rows:
        error = "its RECORD is missing or lists no file"
    name = folder.stem.partition("-")[0].lower().replace("_", "-")
    files = {os.path.normpath(folder.parent / path): digest for path, digest, _ in rows}
    return Distribution(Package(name, headers.get("Version"), ours, str(folder), error), files)


def read_distributions() -> list[Distribution]:
    sites = dict.fromkeys(os.path.realpath(entry) for entry in sys.path if isinstance(entry, str))
    return [
        _read_distribution(Path(site, name))
        for site in sites
        for name in sorted(entries(site))
        if name.endswith(".dist-info") and name.lower().startswith(("cuda_", "nvidia_"))
    ]


def resolve_folders(path: str) -> str:
    """Some installers link each file to a store, so only the folders on the way are resolved."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _matches(path: str, recorded: str) -> bool:
    algorithm, _, digest = recorded.partition("=")
    try:
        actual = hashlib.new(algorithm, Path(path).read_bytes()).digest()
    except (OSError, ValueError, TypeError):
        return False
    return base64.urlsafe_b64encode(actual).decode().rstrip("=") == digest


def _foreign_files(folder: str, owner: Distribution) -> list[str]:
    recorded = {path: digest for path, digest in owner.files.items() if path.startswith(folder + os.sep)}
    present = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    added = [path for path in present if path.endswith((".py", ".so", ".pyd")) and path not in recorded]
    changed = [path for path, digest in recorded.items() if digest and not _matches(path, digest)]
    return sorted(os.path.relpath(path, folder) for path in added + changed)


def _folder_of(name: str) -> str | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec and spec.origin:
        return resolve_folders(os.path.dirname(spec.origin))
    # A folder with no __init__.py. An uninstall leaves one behind if it holds a cache, and that is no package.
    folders = map(resolve_folders, (spec and spec.submodule_search_locations) or ())
    return next((folder for folder in folders if any(os.path.splitext(entry)[1] for entry in entries(folder))), None)


def examine_part(name: str, distributions: list[Distribution], timeout: float) -> Module | None:
    folder = _folder_of(name)
    if folder is None:
        return None
    owners = [each for each in distributions if any(path.startswith(folder + os.sep) for path in each.files)]
    ours = next((owner for owner in owners if owner.package.ours), None)
    facts = run_probe("module", name, PARTS[name], timeout=timeout)
    stated = re.search(r"""^__version__ = .*?["'](.+?)["']""", _read(Path(folder, "_version.py")), re.MULTILINE)
    version = facts.get("version") or (stated[1] if stated else None)
    if name == "cuda.bindings":
        major = re.match(r"(\d{1,3})\.", version or "")
    else:
        major = re.search(r"^BUILD_MAJOR = (\d{1,3})", _read(Path(folder, "_build_info.py")), re.MULTILINE)
    return Module(
        name=name,
        path=folder,
        version=version,
        cuda_major=int(major[1]) if major else None,
        owners=[owner.package.metadata for owner in owners],
        foreign_files=_foreign_files(folder, ours) if ours else [],
        error=facts.get("error"),
    )
