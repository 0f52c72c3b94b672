"""The pinned CUDA releases, and fetching their headers."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bindgen import GeneratorError

CODEGEN = Path(__file__).resolve().parent.parent
REPOSITORY = CODEGEN.parent


@dataclass(frozen=True)
class Toolkit:
    major: int
    version: str
    header_parts: list[str]
    build_parts: list[str]
    linux_build_parts: list[str]
    aarch64_header_wheels: list[str]
    library_parts: list[str]
    linux_library_parts: list[str]
    test_parts: list[str]
    test_pins: list[str]

    @property
    def release(self) -> str:
        return ".".join(self.version.split(".")[:2])

    def requirement(self, parts: list[str], version: str | None = None) -> str:
        return f"cuda-toolkit[{','.join(parts)}]=={version or self.version}"


def load_toolkits() -> list[Toolkit]:
    table = tomllib.loads((CODEGEN / "toolkits.toml").read_text("utf-8-sig"))
    return [Toolkit(major=int(major), **fields) for major, fields in table.items()]


def fetch_headers(toolkit: Toolkit) -> Path:
    """Return one folder that holds the toolkit's headers, downloading them the first time."""
    requirement = toolkit.requirement(toolkit.header_parts)
    cache = Path(os.environ.get("BINDGEN_HEADER_CACHE") or REPOSITORY / "build" / "headers")
    digest = hashlib.sha256(" ".join([requirement, *toolkit.aarch64_header_wheels]).encode()).hexdigest()
    folder = cache / f"cu{toolkit.major}-{digest[:12]}"
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            wheels, merged = Path(scratch, "wheels"), Path(scratch, "include")
            _install([requirement], wheels)
            foreign = ["--no-deps", "--only-binary=:all:", "--platform", "manylinux2014_aarch64"]
            for position, wheel in enumerate(toolkit.aarch64_header_wheels):
                _install([*foreign, wheel], wheels / f"aarch64-{position}")
            for include in sorted(wheels.glob("**/nvidia/**/include")):
                shutil.copytree(include, merged, dirs_exist_ok=True)
            try:
                merged.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process has fetched them meanwhile.
                    raise
    return folder


def _install(arguments: list[str], target: Path) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", str(target), *arguments]
    if subprocess.run(command, check=False).returncode:
        raise GeneratorError(f"pip could not fetch the headers in {arguments[-1]}")
