"""What the headers declare, free of libclang and of any choice about Python."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Primitive:
    """A type of the language or of the C library, such as `unsigned int` or `size_t`."""

    name: str
    const: bool = False


@dataclass(frozen=True)
class Named:
    """A reference to an enum, a record or a typedef."""

    name: str
    const: bool = False


@dataclass(frozen=True)
class Pointer:
    target: "CType"
    const: bool = False


@dataclass(frozen=True)
class Array:
    element: "CType"
    length: int
    const: bool = False


@dataclass(frozen=True)
class Signature:
    result: "CType"
    parameters: tuple["CType", ...]
    const: bool = False


CType: TypeAlias = Primitive | Named | Pointer | Array | Signature
VOID = Primitive("void")


def without_const(ctype: CType) -> CType:
    return replace(ctype, const=False)


@dataclass(frozen=True)
class Variable:
    """A parameter or a member. An anonymous union inside a struct has an empty name."""

    name: str
    type: CType
    direction: str = field(default="", compare=False)  # such as `in` or `in,out`, where the header says


@dataclass(frozen=True)
class Enum:
    name: str
    header: str
    tagged: bool  # C needs `enum` before the name
    enumerators: tuple[tuple[str, int], ...]

    @property
    def signed(self) -> bool:
        return any(value < 0 for _, value in self.enumerators)


@dataclass(frozen=True)
class Record:
    name: str
    header: str
    tagged: bool
    keyword: Literal["struct", "union"]
    members: tuple[Variable, ...] | None  # None where the record is never defined
    # A record with no name in C is known by the record that holds it, and the path to it there.
    inside: tuple[str, str] | None = None
    packed_alignment: int = 0  # of a record whose members have no padding between them


@dataclass(frozen=True)
class Typedef:
    name: str
    header: str
    target: CType


TypeDeclaration: TypeAlias = Enum | Record | Typedef


@dataclass(frozen=True)
class Function:
    name: str
    header: str
    symbol: str
    per_thread_symbol: str
    result: CType
    parameters: tuple[Variable, ...]
    inline: bool


@dataclass(frozen=True)
class Constant:
    name: str
    header: str
    value: int


@dataclass(frozen=True)
class Model:
    types: dict[str, TypeDeclaration]  # each after those that it holds by value
    functions: tuple[Function, ...]
    constants: tuple[Constant, ...]
    left_out: dict[str, str] = field(default_factory=dict)  # name: reason
    texts: dict[str, str] = field(default_factory=dict)  # the macros that are strings
    unsupported: dict[str, str] = field(default_factory=dict)  # name: why it has no model

    def resolve(self, ctype: CType) -> CType:
        """Follow typedefs at the top of a type."""
        while isinstance(ctype, Named) and isinstance(declared := self.types[ctype.name], Typedef):
            ctype = replace(declared.target, const=True) if ctype.const else declared.target
        return ctype

    def declaration(self, ctype: CType) -> TypeDeclaration | None:
        resolved = self.resolve(ctype)
        return self.types[resolved.name] if isinstance(resolved, Named) else None

    def flat_members(self, record: Record) -> list[Variable]:
        """A record's members as C code reaches them, with anonymous unions opened."""
        members = []
        for member in record.members or ():
            inner = self.declaration(member.type)
            members += self.flat_members(inner) if not member.name and isinstance(inner, Record) else [member]
        return members

    @cached_property
    def enumerators(self) -> dict[str, int]:
        enums = [declared for declared in self.types.values() if isinstance(declared, Enum)]
        return {name: value for enum in enums for name, value in enum.enumerators}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Every enumerator and integer macro."""
        return self.enumerators | {constant.name: constant.value for constant in self.constants}


def names_in(ctype: CType) -> list[str]:
    match ctype:
        case Named():
            return [ctype.name]
        case Pointer():
            return names_in(ctype.target)
        case Array():
            return names_in(ctype.element)
        case Signature():
            return [name for part in (ctype.result, *ctype.parameters) for name in names_in(part)]
    return []


def parts_of(declared: TypeDeclaration | Function) -> list[CType]:
    match declared:
        case Function():
            return [declared.result, *(parameter.type for parameter in declared.parameters)]
        case Record():
            return [member.type for member in declared.members or ()]
        case Typedef():
            return [declared.target]
    return []
