"""`<library>_tables.h`: the library's types as rows of data. The C compiler supplies sizes and offsets."""

from bindgen import GeneratorError
from bindgen.binding import indent
from bindgen.choices import Choices
from bindgen.expressions import Size
from bindgen.kinds.base import flags
from bindgen.library import Library
from bindgen.members import Member
from bindgen.render import entries
from bindgen.render.c_types import CTypes
from bindgen.render.common import c_file, initializer
from bindgen.spelling import plain
from bindgen.values import Value


def _literal(value: int) -> str:
    return str(value) if abs(value) < 2**31 else f"{value}LL" if value < 2**63 else f"(long long){value}ULL"


class _Tables:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.values = library.values
        self.c_types = CTypes(library)

    def _size_function(self, owner: Value, path: str, size: Size) -> list[str]:
        siblings = [other.variable.name for other in self.library.members[owner.name]]

        def spell(name: str) -> str:
            if name not in siblings and name not in self.library.model.enumerators:
                raise GeneratorError(f"{owner.name}.{path}: `{name}` is not a member or an enumerator")
            return f"s->{name}" if name in siblings else str(self.library.model.enumerators[name])

        start = f"static size_t N_{owner.name}_{path.replace('.', '_')}(const void *owner) {{"
        view = f"const {self.c_types.declare(owner.ctype)} *s = owner;"
        return [start, *indent([view, "(void)s;", f"return (size_t)({size.code(spell)});"]), "}"]

    def _position(self, owner: Value, name: str) -> int:
        names = [member.variable.name for member in self.library.members[owner.name]]
        if name not in names:
            raise GeneratorError(f"{owner.name}: setting a count needs a `length` that is one member, not `{name}`")
        return names.index(name)

    def _reads_column(self, owner: Value, member: Member) -> bool:
        """NVIDIA's array classes with live lists read all but numbers and counted items through NumPy."""
        is_number = member.shape == "buffer" or (member.shape == "value" and not member.value.is_struct)
        return self.library.style.has_list_views and self.values.is_array(owner) and not (is_number or member.length)

    def _member(self, owner: Value, member: Member) -> str:
        options = member.options
        fields: dict[str, object] = {
            "name": f'"{member.name}"',
            "doc": f'"{plain(member.variable.type, member.variable.name)}"',
            "type": f"&{member.value.row}",
            "offset": f"offsetof({self.c_types.declare(owner.ctype)}, {member.variable.name})",
            "shape": member.shape != "value" and f"SHAPE_{member.shape.upper()}",
            "length": member.capacity,
            "counter": options.sets_count and self._position(owner, options.length) + 1,
            "needed": member.length and f"N_{owner.name}_{member.variable.name}",
            "flags": flags(
                ALLOW_WRITE=options.writes,
                REFUSE_BYTES=options.writes and not self.library.style.writes_bytes,
                ALLOW_NULL=options.optional,
                ALLOW_ADDRESS=options.reads_address,
                NEEDS_TERMINATOR=member.in_record and member.shape == "text",
                READS_BYTES=options.raw,
                READS_COLUMN=self._reads_column(owner, member),
            ),
        }
        return initializer(fields) + ","

    def _reach_rows(self, owner: Value, reaches: dict[str, str]) -> list[str]:
        return [
            f'{{.name = "{path}", .offset = offsetof({self.c_types.declare(owner.ctype)}, {path}), '
            f".shape = SHAPE_BUFFER, .needed = N_{owner.name}_{path.replace('.', '_')}}},"
            for path in reaches
        ] + ["{NULL},"]

    def _struct_parts(self, value: Value, fields: dict[str, object]) -> list[str]:
        members = self.library.members[value.name]
        reaches = {path: text for found in self.values.overrides(value.name) for path, text in found.reaches.items()}
        sizes = {member.variable.name: member.length for member in members if member.length}
        sizes |= {path: Size(text) for path, text in reaches.items()}
        lines = [line for path, size in sizes.items() for line in self._size_function(value, path, size)]
        rows = [self._member(value, member) for member in members]
        lines += [f"static const Member M_{value.name}[] = {{", *indent(rows), "};"]
        fields |= {"members": f"M_{value.name}", "count": len(members)}
        if reaches:
            lines += [f"static const Member P_{value.name}[] = {{", *indent(self._reach_rows(value, reaches)), "};"]
            fields["reaches"] = f"P_{value.name}"
        initial = {key: start for found in self.values.overrides(value.name) for key, start in found.initial.items()}
        if initial:
            lines.append(
                f"static const {self.c_types.declare(value.ctype)} I_{value.name} = {initializer({**initial})};"
            )
            fields["initial"] = f"&I_{value.name}"
        return lines

    def type_row(self, value: Value) -> list[str]:
        c_type = self.c_types.declare(value.ctype)
        overrides = self.values.overrides(value.name) if value.is_class else []
        family = self.values.family(value) if value.kind == "handle" else ""
        struct = self.library.model.declaration(value.ctype) if value.is_struct else None
        is_record = value.kind == "record"
        base, foreign_base = self.values.base(value), self.values.foreign_base(value)
        fields: dict[str, object] = {
            "name": f'"cuda.bindings.{self.library.module}.{value.public}"' if value.is_class else f'"{value.name}"',
            "kind": "KIND_STRUCT" if struct else f"KIND_{value.kind.upper()}",
            "size": f"sizeof({c_type})",
            "alignment": struct and f"ALIGNMENT_OF({c_type})",
            "flags": flags(
                TYPE_SIGNED=value.signed,
                TYPE_POINTER=value.kind == "handle" and self.values.is_pointer(value),
                TYPE_OPAQUE=bool(family),
                TYPE_FOREIGN=value.is_foreign,
                TYPE_STREAM=any(override.stream for override in overrides),
                TYPE_PORTABLE=any(override.portable for override in overrides),
                TYPE_PLAIN=value.is_plain,
                TYPE_RECORD=is_record,
                TYPE_ARRAY=is_record and self.values.is_array(value),
            ),
            "version": is_record and self.values.version(value),
            "dtype_name": is_record and f'"{self.values.dtype_name(value)}"',
            "doc": value.is_class and f'"The C {"struct" if struct else value.kind} {value.name}."',
            "family": f'"{struct.name}"' if struct else family and f'"{family}"',
            "base": base and f"&{base.row}",
            "foreign_base": foreign_base and f'"cuda.bindings.{foreign_base}"',
        }
        lines = []
        if value.kind == "enum":
            rows = [f'{{"{name}", {_literal(number)}}},' for name, number in self.values.enumerators(value)]
            lines += [f"static const Constant E_{value.name}[] = {{", *indent(rows), "};"]
            fields |= {"constants": f"E_{value.name}", "count": len(rows)}
        elif struct and not base:
            lines += self._struct_parts(value, fields)
        return [*lines, f"static Type {value.row} = {initializer(fields)};", ""]

    def choice_rows(self, choices: Choices) -> list[str]:
        numbers = self.library.model.enumerators
        rows = [
            f"{{{numbers[choice.key]}, &{choice.value.row}, {numbers[choice.sized_by] if choice.sized_by else -1}, "
            f"{choice.length}, SHAPE_{choice.shape.upper()}}}, /* {choice.key} */"
            for choice in choices.rows
        ]
        lines = [f"static const Choice R{choices.symbol}[] = {{", *indent(rows), "};"]
        table = f"{{&{choices.key_type.row}, R{choices.symbol}, {len(rows)}}}"
        return [*lines, f"static const Choices {choices.symbol} = {table};", ""]


def render(library: Library) -> str:
    tables = _Tables(library)
    values = list(library.values.used.values())
    lines = ['#include "_internal/marshal/marshal.h"', "", *(f"static Type {value.row};" for value in values), ""]
    if any("row_bytes(" in text for override in library.spec.type for text in override.reaches.values()):
        lines += ["static size_t row_bytes(size_t array, size_t width), row_count(size_t array, size_t height);", ""]
    lines += [line for value in values for line in tables.type_row(value)]
    lines += [line for choices in library.choice_tables.values() for line in tables.choice_rows(choices)]
    lines += ["static Type *all_types[] = {", *(f"    &{value.row}," for value in values), "};", ""]
    lines += entries.render(library)
    constants = [f'    {{"{name}", {_literal(number)}}},' for name, number in library.constants]
    return c_file(library, [*lines, "static const Constant all_constants[] = {", *constants, "    {NULL, 0},", "};"])
