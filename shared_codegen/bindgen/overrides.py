"""Reads a library's TOML file: what its headers cannot say. `docs/generator.md` describes each key."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from bindgen import GeneratorError

Options: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass
class Override:
    """Applies to the declarations that `names` matches, and remembers what it matched."""

    names: list[str]
    why: str
    majors: list[int] = field(default_factory=list)  # empty for all
    _used: set[str] = field(default_factory=set, init=False, repr=False)

    def matches(self, name: str) -> bool:
        patterns = [pattern for pattern in self.names if fnmatchcase(name, pattern)]
        self._used.update(patterns)
        return bool(patterns)

    def unused(self) -> list[str]:
        return [pattern for pattern in self.names if pattern not in self._used]


@dataclass
class PartsOverride(Override):
    """An override with options for named parts: a function's parameters, or a struct's members."""

    def parts(self) -> dict[str, Options]:
        raise NotImplementedError

    def options_for(self, part: str) -> Options | None:
        options = self.parts().get(part)
        if options is not None:
            self._used.add(f".{part}")
        return options

    def unused(self) -> list[str]:
        return super().unused() + [f"{self.names[0]}.{part}" for part in self.parts() if f".{part}" not in self._used]


@dataclass
class FunctionOverride(PartsOverride):
    parameters: dict[str, Options] = field(default_factory=dict)
    keeps_gil: bool = False
    handwritten: bool = False  # the Python function is in `libraries/handwritten`
    returns_status: bool = False  # as its result, in place of raising
    sets_errno: bool = False  # when it returns -1
    graph_buffers: str = ""  # the method of `_graph_buffers.py` that says what it does to a graph's buffers

    def parts(self) -> dict[str, Options]:
        return self.parameters


@dataclass
class TypeOverride(PartsOverride):
    members: dict[str, Options] = field(default_factory=dict)
    family: str = ""
    bases: dict[str, str] = field(default_factory=dict)
    mangle: bool = True
    stream: bool = False
    portable: bool = False
    initial: dict[str, int | str] = field(default_factory=dict)
    reaches: dict[str, str] = field(default_factory=dict)  # a pointer in a nested struct: the bytes used there
    methods: dict[str, str] = field(default_factory=dict)  # hand-written name: its stub
    c_type: str = ""  # what a typedef stands for in the Cython API
    array: bool = False  # a record class that holds any number of structs
    version: str = ""  # the macro for a record's `version` member, where it is not named after the struct
    prefixes: list[str] = field(default_factory=list)  # an enumerator has a name for each that it starts with
    aliases: dict[str, str] = field(default_factory=dict)  # one more Python name: its enumerator

    def parts(self) -> dict[str, Options]:
        return self.members


@dataclass
class ValueOverride(Override):
    """The type of value that goes with some enumerators, as attributes or options."""

    type: str = ""  # empty where they carry no value, and are refused
    shape: str = "value"
    length: int = 0
    sized_by: str = ""


@dataclass
class ConstantOverride(Override):
    value: int = 0


@dataclass
class Group:
    """An enum class for macros, or for another enum's members, that start with one of `prefixes`."""

    prefixes: list[str]
    only: list[str] = field(default_factory=lambda: ["*"])  # patterns of members
    aliases: dict[str, str] = field(default_factory=dict)  # one more member: its macro


_SECTIONS = {
    "omit": Override,
    "function": FunctionOverride,
    "type": TypeOverride,
    "value": ValueOverride,
    "constant": ConstantOverride,
}


@dataclass
class Loading:
    pathfinder: str = ""
    system: dict[str, str] = field(default_factory=dict)  # by platform: linux, windows
    static_archive: str = ""
    look_up: list[str] = field(default_factory=list)  # symbols of the function that serves the others, the best first
    per_thread_define: str = ""
    version_function: str = ""
    exports_inline_functions: bool = False


@dataclass
class LibrarySpec:
    name: str
    title: str
    manual: str
    headers: list[str]
    status: str
    load: Loading
    headers_from_major: int = 0
    style: str = "status"
    prefix: str = ""
    error: str = ""
    error_factory: str = ""  # a hand-written function that makes the exception for a status
    status_struct: str = ""  # returned in place of the status, which is its first member
    too_small: str = ""  # the status that asks for more room
    enumerator_prefix: str = ""  # without it, each enumerator has a second name, and each constant its only one
    linux_only: bool = False
    member_names: dict[str, str] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    loading_error: str = ""
    includes: list[str] = field(default_factory=list)
    linux_only_headers: list[str] = field(default_factory=list)
    prelude: str = ""
    mangle_own_types: bool = False
    rename: dict[str, str] = field(default_factory=dict)
    omit: list[Override] = field(default_factory=list)
    function: list[FunctionOverride] = field(default_factory=list)
    type: list[TypeOverride] = field(default_factory=list)
    value: list[ValueOverride] = field(default_factory=list)
    constant: list[ConstantOverride] = field(default_factory=list)

    def for_major(self, major: int) -> "LibrarySpec":
        sections: Options = {
            section: [found for found in getattr(self, section) if major in (found.majors or [major])]
            for section in _SECTIONS
        }
        return replace(self, **sections)

    def value_of(self, name: str, in_header: int) -> int:
        return next((override.value for override in self.constant if override.matches(name)), in_header)

    def unused(self) -> Iterator[str]:
        for section in _SECTIONS:
            for override in getattr(self, section):
                yield from (f"{self.name}.toml: [[{section}]] {name} matches nothing" for name in override.unused())


def construct(cls: type[T], options: Options, where: str) -> T:
    try:
        return cls(**options)
    except TypeError as error:
        raise GeneratorError(f"{where}: {str(error).partition('__init__() ')[2] or error}") from None


def merged_options(overrides: list[PartsOverride], part: str, where: str) -> Options:
    merged: Options = {}
    for override in overrides:
        options = override.options_for(part) or {}
        if clashes := [key for key in options if merged.get(key, options[key]) != options[key]]:
            raise GeneratorError(f"{where}: two overrides disagree about `{clashes[0]}`")
        merged |= options
    return merged


def load_spec(path: Path) -> LibrarySpec:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise GeneratorError(f"{path.name}: {error}") from None
    for section, cls in _SECTIONS.items():
        table[section] = [
            construct(cls, entry, f"{path.name}: [[{section}]] {entry.get('names')}")
            for entry in table.get(section, [])
        ]
    table["groups"] = {
        name: construct(Group, {"prefixes": [entry]} if isinstance(entry, str) else entry, f"{path.name}: {name}")
        for name, entry in table.get("groups", {}).items()
    }
    table["load"] = construct(Loading, table.get("load", {}), f"{path.name}: [load]")
    if bool(table["load"].pathfinder) == bool(table["load"].static_archive):
        raise GeneratorError(f"{path.name}: [load] needs exactly one of `pathfinder` and `static_archive`")
    return construct(LibrarySpec, {"name": path.stem, **table}, path.name)
