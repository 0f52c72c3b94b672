"""What the doctor learns. The field names are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "missing", "broken"]
Severity = Literal["problem", "warning", "note"]


@dataclass
class Gpu:
    name: str
    compute_capability: str
    memory_bytes: int


@dataclass
class Driver:
    status: Status
    path: str | None
    cuda_version: str | None
    gpus: list[Gpu]
    error: str | None


@dataclass
class Package:
    """An installed distribution. `metadata` is its .dist-info folder."""

    name: str
    version: str | None
    ours: bool
    metadata: str
    error: str | None


@dataclass
class Module:
    """`cuda.pathfinder`, `cuda.bindings` or `cuda.core`, as an import would find it."""

    name: str
    path: str
    version: str | None
    cuda_major: int | None
    # The metadata folders that claim its files. More than one means that an install overwrote another.
    owners: list[str]
    # Files that our wheel did not put there, or that have since been changed or removed.
    foreign_files: list[str]
    error: str | None


@dataclass
class Library:
    name: str
    status: Status
    path: str | None = None
    found_via: str | None = None
    version: str | None = None
    cuda_major: int | None = None
    package: str | None = None
    error: str | None = None


@dataclass
class Finding:
    severity: Severity
    code: str
    message: str
    commands: list[str]


@dataclass
class Report:
    python: str
    executable: str
    platform: str
    cuda_major: int | None
    driver: Driver
    modules: list[Module]
    packages: list[Package]
    libraries: list[Library]
    findings: list[Finding] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(finding.severity != "problem" for finding in self.findings)
