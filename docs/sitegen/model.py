"""The API of one major's wheels. Two majors cannot share a process, so this passes through a file."""

import pickle
from dataclasses import dataclass, field
from typing import TypeAlias

from sitegen import BUILD, NEWEST

# Pieces of text, each with the origin of the type that it names, or "".
Code: TypeAlias = list[tuple[str, str]]


@dataclass
class Signature:
    parameters: list[Code] | None = None
    tail: Code = field(default_factory=list)  # a result, a type or a value


@dataclass
class Entry:
    name: str
    kind: str
    origin: str  # the dotted path of its definition
    signatures: list[Signature]
    doc: str = ""
    bases: list[Code] = field(default_factory=list)
    members: list["Entry"] = field(default_factory=list)


@dataclass
class Module:
    name: str
    doc: str
    entries: list[Entry]


@dataclass
class Package:
    name: str
    version: str
    modules: list[Module]
    supporting: list[Entry]  # types that signatures name, and that no public module exports
    names_at_run_time: set[str]


def save(major: str, packages: list[Package]) -> None:
    (BUILD / f"api-{major}.pickle").write_bytes(pickle.dumps(packages))


def load(major: str) -> list[Package]:
    packages: list[Package] = pickle.loads((BUILD / f"api-{major}.pickle").read_bytes())
    return packages


def search_name(major: str, dotted_name: str) -> str:
    """The majors share their names, and an index can hold each only once."""
    return dotted_name if major == NEWEST else f"cu{major}:{dotted_name}"
