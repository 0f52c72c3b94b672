"""Reads headers into the model. No later step sees libclang."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from bindgen import GeneratorError
from bindgen.clang_session import MAIN_FILE, SHIMS, Session
from bindgen.model import (
    Array,
    Constant,
    CType,
    Enum,
    Function,
    Model,
    Named,
    Pointer,
    Primitive,
    Record,
    Signature,
    TypeDeclaration,
    Typedef,
    Variable,
)
from bindgen.primitives import PRIMITIVES

_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
_TYPE_DECLARATIONS = (CursorKind.TYPEDEF_DECL, CursorKind.ENUM_DECL, CursorKind.STRUCT_DECL, CursorKind.UNION_DECL)
_DIRECTION = re.compile(r"[\\@]param\s*\[([a-z, ]+)\]\s*(\w+)")
_NO_VALUE = "A macro with no value: it takes arguments, is a fragment of C, or is undefined again by the header."
_BITS_OF_A_UNION = "Bit fields, whose bits another member of the union holds."


def _header(cursor: Cursor) -> str:
    return Path(cursor.location.file.name).name if cursor.location.file else ""


def _comment(cursor: Cursor) -> str:
    try:
        return str(cursor.raw_comment or "")
    except UnicodeDecodeError:
        return ""


def _is_nameless(declaration: Cursor) -> bool:
    return not declaration.spelling.isidentifier()


def _has_bit_fields(member: Cursor) -> bool:
    return any(part.is_bitfield() for part in member.type.get_canonical().get_fields())


def _fills(member: Cursor, union: Cursor) -> bool:
    return (member.type.get_size(), member.type.get_align()) == (union.type.get_size(), union.type.get_align())


class _TypeReader:
    """Collects each type as it is reached, so that only what the bound headers use is in the model."""

    def __init__(self) -> None:
        self.types: dict[str, TypeDeclaration] = {}
        self.unsupported: dict[str, str] = {}
        self.left_out: dict[str, str] = {}
        self._started: set[str] = set()

    def read(self, source: Type, inside: tuple[str, str] | None = None) -> CType:
        const = source.is_const_qualified()
        if source.kind == TypeKind.ELABORATED:
            return replace(self.read(source.get_named_type(), inside), const=const)
        if source.kind == TypeKind.POINTER:
            return Pointer(self.read(source.get_pointee()), const)
        if source.kind == TypeKind.CONSTANTARRAY:
            path = inside and (inside[0], inside[1] + "[0]")
            return Array(self.read(source.element_type, path), source.element_count)
        if source.kind == TypeKind.FUNCTIONPROTO:
            return Signature(self.read(source.get_result()), tuple(map(self.read_parameter, source.argument_types())))
        if source.kind in (TypeKind.TYPEDEF, TypeKind.RECORD, TypeKind.ENUM):
            declaration = source.get_declaration()
            if declaration.spelling in PRIMITIVES:
                return Primitive(declaration.spelling, const)
            return Named(self.declare(declaration, inside), const)
        name = source.spelling.removeprefix("const ").replace("_Bool", "bool")
        if name not in PRIMITIVES and name != "void":
            raise GeneratorError(f"the generator has no model for the C type `{source.spelling}`")
        return Primitive(name, const)

    def read_parameter(self, source: Type) -> CType:
        return Pointer(self.read(source.element_type)) if source.kind in _ARRAYS else self.read(source)

    def declare(self, cursor: Cursor, inside: tuple[str, str] | None = None) -> str:
        cursor = cursor.get_definition() or cursor
        if cursor.kind == CursorKind.TYPEDEF_DECL:
            return self._declare_typedef(cursor)
        if not _is_nameless(cursor):
            name, inside = str(cursor.spelling), None
        elif inside:
            name = f"{inside[0]}_{inside[1].replace('[0]', '').replace('.', '_')}"
        else:
            raise GeneratorError("it has a type with no name, outside any struct")
        if name not in self._started:
            self._started.add(name)
            try:
                self.types[name] = self._read_tag(cursor, name, inside)
            except GeneratorError as error:
                if inside:
                    raise
                self.unsupported[name] = str(error)
        return name

    def _declare_typedef(self, cursor: Cursor) -> str:
        name = str(cursor.spelling)
        if name not in self.types:
            try:
                target = self.read(cursor.underlying_typedef_type)
            except GeneratorError as error:
                self.unsupported[name] = str(error)
                return name
            if target != Named(name):
                self.types[name] = Typedef(name, _header(cursor), target)
        if isinstance(declared := self.types.get(name), Enum | Record):
            # `typedef struct x x;` adds no name, but makes the keyword needless.
            self.types[name] = replace(declared, tagged=False)
        return name

    def _read_tag(self, cursor: Cursor, name: str, inside: tuple[str, str] | None) -> Enum | Record:
        tagged = cursor.type.spelling.startswith(("struct ", "union ", "enum ")) and not inside
        if cursor.kind == CursorKind.ENUM_DECL:
            constants = [part for part in cursor.get_children() if part.kind == CursorKind.ENUM_CONSTANT_DECL]
            return Enum(name, _header(cursor), tagged, tuple((part.spelling, part.enum_value) for part in constants))
        fields = list(cursor.type.get_fields())
        is_union = cursor.kind == CursorKind.UNION_DECL
        if is_union and any(_fills(part, cursor) and not _has_bit_fields(part) for part in fields):
            self.left_out |= {f"{name}.{part.spelling}": _BITS_OF_A_UNION for part in fields if _has_bit_fields(part)}
            fields = [part for part in fields if not _has_bit_fields(part)]
        members = tuple(self._read_member(part, name, inside) for part in fields)
        defined = members if cursor.is_definition() else None
        is_packed = any(part.kind == CursorKind.PACKED_ATTR for part in cursor.get_children())
        alignment = cursor.type.get_align() if is_packed else 0
        return Record(name, _header(cursor), tagged, "union" if is_union else "struct", defined, inside, alignment)

    def _read_member(self, cursor: Cursor, owner: str, inside: tuple[str, str] | None) -> Variable:
        if cursor.is_bitfield():
            raise GeneratorError(f"the generator has no model for the bit field `{cursor.spelling}`")
        name = "" if _is_nameless(cursor) else cursor.spelling
        outer, path = inside or (owner, "")
        inner = (outer, ".".join(filter(None, (path, name))))
        if name:
            return Variable(name, self.read(cursor.type, inner))
        # An anonymous union shares its owner's path, so it needs a name of its own.
        part = f"{owner}_anonymous{sum(started.startswith(f'{owner}_anonymous') for started in self._started)}"
        self._started.add(part)
        self.types[part] = self._read_tag(cursor.type.get_declaration(), part, inner)
        return Variable("", Named(part))

    def read_function(self, cursor: Cursor, name: str, per_thread_symbol: str) -> Function:
        if cursor.type.kind == TypeKind.FUNCTIONPROTO and cursor.type.is_function_variadic():
            raise GeneratorError("the generator has no model for a variable number of arguments")
        directions = {found: way.replace(" ", "") for way, found in _DIRECTION.findall(_comment(cursor))}
        parameters = tuple(
            Variable(
                part.spelling or f"argument{position}",
                self.read_parameter(part.type),
                directions.get(part.spelling, ""),
            )
            for position, part in enumerate(cursor.get_arguments())
        )
        result = self.read(cursor.result_type)
        inline = bool(cursor.is_definition())
        return Function(name, _header(cursor), cursor.spelling, per_thread_symbol, result, parameters, inline)


def _public_names(symbols: Sequence[str], macros: dict[str, str]) -> dict[str, str]:
    """Map names to symbols. `#define f f_v2` hides the name `f_v2`, and any older `f`."""
    names = {}
    for symbol in symbols:
        aliases = [name for name, target in macros.items() if target == symbol]
        if symbol not in macros and not any(symbol.startswith(f"{name}_v") for name in aliases):
            names[symbol] = symbol
        names.update(dict.fromkeys(aliases, symbol))
    return names


def _text(macro: Cursor) -> str:
    """The value of a macro that is one string literal with no escapes."""
    tokens = [str(token.spelling) for token in macro.get_tokens()]
    return tokens[1][1:-1] if len(tokens) == 2 and tokens[1].startswith('"') and "\\" not in tokens[1] else ""


def _source(headers: Sequence[str], prelude: str = "") -> str:
    return prelude + "".join(f"#include <{header}>\n" for header in headers)


def files_behind(include: Path, headers: Sequence[str]) -> frozenset[str]:
    """The headers that a C file gets by including `headers`: the real ones, and the system's that they include."""
    paths = [Path(found.include.name) for found in Session(include, _source(headers)).parse().get_includes()]
    return frozenset(path.name for path in paths if SHIMS not in path.parents or path.parent.name == "sys")


def parse(include: Path, headers: Sequence[str], prelude: str = "", per_thread_define: str = "") -> Model:
    """Model everything that `headers` and `prelude` declare, and the types that it uses."""
    source = _source(headers, prelude)
    session = Session(include, source)
    bound = {MAIN_FILE, *(Path(header).name for header in headers)}
    cursors = [cursor for cursor in session.parse().cursor.get_children() if _header(cursor) in bound]
    macros = {
        cursor.spelling: _header(cursor)
        for cursor in cursors
        if cursor.kind == CursorKind.MACRO_DEFINITION
        and not cursor.spelling.startswith("_")
        and len(list(cursor.get_tokens())) > 1
    }
    reader = _TypeReader()
    constants = []
    for cursor in cursors:
        if cursor.kind == CursorKind.ENUM_DECL and _is_nameless(cursor):
            constants += [Constant(part.spelling, _header(cursor), part.enum_value) for part in cursor.get_children()]
        elif cursor.kind in _TYPE_DECLARATIONS and not _is_nameless(cursor):
            reader.declare(cursor)

    declared = {cursor.spelling: cursor for cursor in cursors if cursor.kind == CursorKind.FUNCTION_DECL}
    aliases = session.functions_behind(macros)
    symbols = _public_names(list(declared), aliases)
    per_thread = {}
    if per_thread_define:
        # A variant that the header defines inline is in no library, so the plain symbol serves.
        per_thread = Session(include, source, [per_thread_define]).functions_behind(symbols, exported_only=True)
    functions = []
    for name, symbol in symbols.items():
        try:
            functions.append(reader.read_function(declared[symbol], name, per_thread.get(name, symbol)))
        except GeneratorError as error:
            reader.unsupported[name] = str(error)

    values = session.integer_values(name for name in macros if name not in aliases)
    constants += [Constant(name, macros[name], value) for name, value in values.items()]
    texts = {cursor.spelling: text for cursor in cursors if cursor.spelling in macros and (text := _text(cursor))}
    used = {*aliases, *values, *texts, *reader.types}
    left_out = {name: _NO_VALUE for name in macros if name not in used}
    variables = [cursor.spelling for cursor in cursors if cursor.kind == CursorKind.VAR_DECL]
    left_out |= dict.fromkeys(variables, "A variable.") | reader.left_out
    return Model(reader.types, tuple(functions), tuple(constants), left_out, texts, reader.unsupported)
