"""Reads a library's TOML file: what its headers cannot say. `docs/generator.md` describes each key."""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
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
    faces: list[str] = field(default_factory=list)  # empty for all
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
    variant: str = ""  # the options are for one more Python function, which has this name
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
    majors: list[int] = field(default_factory=list)  # empty for all


_SECTIONS = {
    "omit": Override,
    "function": FunctionOverride,
    "type": TypeOverride,
    "value": ValueOverride,
    "constant": ConstantOverride,
}


@dataclass
class Review:
    """The pointers that are not `const`, of which each was found to lead to one value, by function."""

    parameters: dict[str, list[str]] = field(default_factory=dict)
    _used: set[tuple[str, str]] = field(default_factory=set, init=False, repr=False)

    def settles(self, function: str, parameter: str) -> bool:
        self._used.add((function, parameter))
        return parameter in self.parameters.get(function, ())

    def unused(self) -> list[str]:
        pairs = [(function, name) for function, names in self.parameters.items() for name in names]
        return [f"{function}({name})" for function, name in pairs if (function, name) not in self._used]


@dataclass
class Loading:
    pathfinder: str = ""
    extra: str = ""  # of `cuda-toolkit`, for a library that has an extra of ours to itself, with the same name
    system: dict[str, str] = field(default_factory=dict)  # by platform: linux, windows
    static_archive: str = ""
    look_up: list[str] = field(default_factory=list)  # symbols of the function that serves the others, the best first
    per_thread_define: str = ""
    version_function: str = ""
    exports_inline_functions: bool = False


@dataclass
class FaceSpec:
    """How one Python module shows a library. `style` sets each of `CHOICES` that is left empty."""

    name: str = ""  # its package below `cuda.bindings`. The first face has none
    style: str = "status"
    names: str = ""
    failures: str = ""
    handles: str = ""
    structs: str = ""
    pointers: str = ""
    char_arrays: str = ""
    prefix: str = ""
    error: str = ""
    error_factory: str = ""  # a hand-written function or class that makes the exception for a status
    error_classes: bool = False  # each status has a subclass of `error`
    enumerator_prefix: str = ""  # without it, each enumerator has a second name, and each constant its only one
    also_in: str = ""  # another package in which the module can be imported
    rename: dict[str, str] = field(default_factory=dict)
    member_names: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)  # parts of C names, respelled before they are split
    enum_prefixes: dict[str, str] = field(default_factory=dict)  # by enum: what its members' names leave out
    aliases: dict[str, str] = field(default_factory=dict)  # one more name in the module: what it stands for
    groups: dict[str, Group] = field(default_factory=dict)


@dataclass
class LibrarySpec:
    name: str
    title: str
    manual: str
    headers: list[str]
    status: str
    load: Loading
    faces: list[FaceSpec]
    review: Review
    manual_has_group_pages: bool = False
    majors: list[int] = field(default_factory=list)  # empty for all
    headers_from_major: int = 0
    status_struct: str = ""  # returned in place of the status, which is its first member
    too_small: str = ""  # the status that asks for more room
    linux_only: bool = False
    loading_error: str = ""
    includes: list[str] = field(default_factory=list)
    linux_only_headers: list[str] = field(default_factory=list)
    prelude: str = ""
    mangle_own_types: bool = False
    omit: list[Override] = field(default_factory=list)
    function: list[FunctionOverride] = field(default_factory=list)
    type: list[TypeOverride] = field(default_factory=list)
    value: list[ValueOverride] = field(default_factory=list)
    constant: list[ConstantOverride] = field(default_factory=list)

    def _only(self, applies: Callable[[Override], bool]) -> "LibrarySpec":
        sections: Options = {section: list(filter(applies, getattr(self, section))) for section in _SECTIONS}
        return replace(self, **sections)

    def for_major(self, major: int) -> "LibrarySpec":
        def applies(part: Override | Group) -> bool:
            return major in (part.majors or [major])

        faces = [
            replace(face, groups={key: group for key, group in face.groups.items() if applies(group)})
            for face in self.faces
        ]
        return replace(self._only(applies), faces=faces)

    def for_face(self, face: FaceSpec) -> "LibrarySpec":
        return self._only(lambda override: face.name in (override.faces or [face.name]))

    def value_of(self, name: str, in_header: int) -> int:
        return next((override.value for override in self.constant if override.matches(name)), in_header)

    def unused(self) -> Iterator[str]:
        for section in _SECTIONS:
            for override in getattr(self, section):
                yield from (f"{self.name}.toml: [[{section}]] {name} matches nothing" for name in override.unused())
        yield from (f"reviewed/{self.name}.toml: {name} matches nothing" for name in self.review.unused())


def construct(cls: type[T], options: Options, where: str) -> T:
    try:
        return cls(**options)
    except TypeError as error:
        raise GeneratorError(f"{where}: {str(error).partition('__init__() ')[2] or error}") from None


def _agreed(overrides: Sequence[PartsOverride], part: str, where: str) -> Options:
    merged: Options = {}
    for override in overrides:
        options = override.options_for(part) or {}
        if clashes := [key for key in options if merged.get(key, options[key]) != options[key]]:
            raise GeneratorError(f"{where}: two overrides disagree about `{clashes[0]}`")
        merged |= options
    return merged


def merged_options(overrides: Sequence[PartsOverride], part: str, where: str) -> Options:
    """A face's options go over the shared ones. If it changes the kind, only what says how long it is stays."""
    shared = _agreed([found for found in overrides if not found.faces], part, where)
    own = _agreed([found for found in overrides if found.faces], part, where)
    if "kind" in own and own["kind"] != shared.get("kind"):
        shared = {key: shared[key] for key in ("length", "sized_by") if key in shared}
    return shared | own


def _respell_lengths(options: Options, is_member: bool) -> None:
    """The first release had several words for a length."""
    if options.get("kind") == "out_attributes" and "size" in options:
        options["sizes_in"] = options.pop("size")
    for word in ("size", "count", "measured_in"):
        if word in options:
            options["length"] = options.pop(word)
    if is_member and options.pop("address", False):
        options |= {"reads_address": True} if "length" in options else {"shape": "buffer"}


def _load_face(table: Options, where: str) -> FaceSpec:
    table["groups"] = {
        name: construct(Group, {"prefixes": [entry]} if isinstance(entry, str) else entry, f"{where}: {name}")
        for name, entry in table.get("groups", {}).items()
    }
    return construct(FaceSpec, table, where)


def _read(path: Path, where: str) -> Options:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise GeneratorError(f"{where}: {error}") from None


def _load_review(path: Path) -> Review:
    table = _read(path, f"reviewed/{path.name}") if path.exists() else {}
    for function, names in table.items():
        if not isinstance(names, list):
            raise GeneratorError(f'reviewed/{path.name}: {function} needs a list of parameters, such as ["{names}"]')
    return Review(table)


def load_spec(path: Path) -> LibrarySpec:
    table = _read(path, path.name)
    table["review"] = _load_review(path.parent / "reviewed" / path.name)
    first = {key.name: table.pop(key.name) for key in fields(FaceSpec) if key.name in table}
    others = table.get("faces", {})
    table["faces"] = [_load_face(first, path.name)]
    table["faces"] += [
        _load_face({"name": name, **keys}, f"{path.name}: [faces.{name}]") for name, keys in others.items()
    ]
    for section, cls in _SECTIONS.items():
        table[section] = [
            construct(cls, entry, f"{path.name}: [[{section}]] {entry.get('names')}")
            for entry in table.get(section, [])
        ]
    for override in (*table["function"], *table["type"]):
        for options in override.parts().values():
            _respell_lengths(options, isinstance(override, TypeOverride))
    table["load"] = construct(Loading, table.get("load", {}), f"{path.name}: [load]")
    if bool(table["load"].pathfinder) == bool(table["load"].static_archive):
        raise GeneratorError(f"{path.name}: [load] needs exactly one of `pathfinder` and `static_archive`")
    return construct(LibrarySpec, {"name": path.stem, **table}, path.name)
