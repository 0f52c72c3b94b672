"""`<library>.pyi`."""

import ast

from bindgen.binding import Binding, indent
from bindgen.kinds.attributes import AttributeOutput
from bindgen.kinds.base import Kind
from bindgen.library import Library
from bindgen.members import Member
from bindgen.render.common import join, python_file
from bindgen.render.python_api import path_of
from bindgen.values import Value

_HINTS = "Address, Buffer, Integer, KernelParameters, Memory, PlainInteger, Real, String, Text"
_RECORD_IMPORTS = [
    "from collections.abc import Iterable",
    "from typing import Never",
    "",
    "import numpy",
    "from numpy.typing import NDArray",
    "",
    "from cuda.bindings._internal.records import Numbers, Record, RecordArray, RecordBase",
    "",
]


def _member(member: Member, hidden: set[str]) -> list[str]:
    name = member.name
    # A member called `bytes` or `list` would hide the builtin from the rest of its class.
    gives, accepts = (_qualify_builtins(text, hidden) for text in (member.gives, member.accepts))
    if gives == accepts:
        return [f"{name}: {gives}"]
    return [
        "@property",
        f"def {name}(self) -> {gives}: ...",
        f"@{name}.setter",
        f"def {name}(self, value: {accepts}) -> None: ...",
    ]


def _qualify_builtins(annotation: str, hidden: set[str]) -> str:
    return " | ".join(f"builtins.{part}" if part in hidden else part for part in annotation.split(" | "))


def _class(value: Value, library: Library) -> list[str]:
    values = library.values
    overrides = values.overrides(value.name)
    body = [stub for override in overrides for stub in override.methods.values()]
    if value.kind == "enum":
        base, body = "FastEnum", [f"{name} = {number}" for name, number in values.enumerators(value)]
    elif value.kind == "handle":
        base = values.foreign_base(value) or "Handle"
        if any(override.stream for override in overrides):
            body.append("def __cuda_stream__(self) -> tuple[int, int]: ...")
    elif parent := values.base(value):
        base = parent.public
    else:
        base = values.foreign_base(value) or "Struct"
        body += [line for member in library.members[value.name] for line in _member(member, {"bytes"})]
    marker = ["@disjoint_base"] if base == "Struct" else []
    return (
        [*marker, f"class {value.public}({base}):", *indent(body)] if body else [f"class {value.public}({base}): ..."]
    )


def _record(value: Value, library: Library) -> list[str]:
    fields = library.members[value.name]
    if library.values.is_array(value):
        # What a member reads as depends on the array's length.
        base, body = "RecordArray", [f"{field.name}: Any" for field in fields]
    else:
        base, body = "Record", [line for field in fields for line in _member(field, {found.name for found in fields})]
    dtype = f"{library.values.dtype_name(value)}: numpy.dtype[numpy.void]"
    return ["", f"class {value.public}({base}):", *indent(body), "", dtype]


def _with_exports(stub: str) -> str:
    """A module with lazy names has an `__all__`, so that `import *` finds them."""
    names = set()
    for node in ast.parse(stub).body:
        match node:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                names.add(name)
            case ast.Assign(targets=[ast.Name(id=name)]):
                names.add(name)
    return stub + "\n".join(["", "__all__ = [", *(f'    "{name}",' for name in sorted(names)), "]", ""])


def _definition(binding: Binding, replaced: dict[int, str]) -> str:
    def parameter(kind: Kind) -> str:
        default = f" = {kind.default()}" if kind.default() else ""
        return f"{kind.argument_name}: {replaced.get(id(kind), kind.accepts())}{default}"

    whole = binding.result_type([replaced.get(id(kind), str(kind.gives())) for kind in binding.outputs])
    return f"def {binding.name}({', '.join(map(parameter, binding.inputs))}) -> {whole}: ..."


def _function(binding: Binding) -> list[str]:
    output = next((kind for kind in binding.outputs if isinstance(kind, AttributeOutput)), None)
    if output is None:
        return [_definition(binding, {})]
    keys: dict[str, list[str]] = {}
    members = dict(binding.values.enumerators(output.choices.key_type))
    for choice in output.choices.rows:
        number = binding.library.model.enumerators[choice.key]
        name = choice.key if choice.key in members else next(name for name in members if members[name] == number)
        keys.setdefault(choice.gives, []).append(f"{output.choices.key_type.public}.{name}")
    key = id(binding.sibling(output.key))
    cases = [{key: f"Literal[{', '.join(names)}]", id(output): gives} for gives, names in keys.items()]
    return [line for case in [*cases, {}] for line in ("@overload", _definition(binding, case))]


def render(library: Library) -> str:
    classes = [value for value in library.values.used.values() if value.is_class and value.kind != "record"]
    others = sorted({base.partition(".")[0] for value in classes if (base := library.values.foreign_base(value))})
    lines = [
        "import builtins",
        "from collections.abc import Sequence",
        "from typing import Any, Final, Literal, overload",
        "",
    ]
    lines += ["from typing_extensions import disjoint_base", ""]
    lines += [f"from cuda.bindings import {other}" for other in others]
    lines += ["from cuda.bindings._internal._fast_enum import FastEnum"]
    records = library.values.records
    hints = [hint for hint in _HINTS.split(", ") if hint not in {value.public for value in records}]
    lines += [f"from cuda.bindings._internal._hints import {', '.join(hints)}"]
    lines += ["from cuda.bindings._internal._marshal import Handle, Struct"]
    lines += ["from cuda.bindings._internal.errors import StatusError", ""]
    functions = [line for binding in library.bindings for line in _function(binding)]
    if records or any("Numbers" in line for line in functions):
        lines += _RECORD_IMPORTS
    lines += [f"{name}: Final = {value!r}" for name, value in (*library.constants, *library.texts)]
    lines += [line for value in records for line in _record(value, library)]
    lines += [line for value in classes if not value.is_foreign for line in ("", *_class(value, library))]
    lines.append("")
    lines += functions
    if not library.style.has_records:
        lines.append("def sizeof(objType: type[Handle | Struct]) -> int: ...")
    lines += library.style.failures.stub(library.failure)
    aliases = [f"{alias} = {target}" for alias, target in library.aliases.items()]
    stub = join([python_file(library, lines, f"{path_of(library)}.pyi"), *aliases])
    return _with_exports(stub) if records else stub


def render_alias(library: Library) -> str:
    lines = [f"from cuda.bindings.{library.module} import *"]
    if library.values.records:
        lines.append(f"from cuda.bindings.{library.module} import __all__ as __all__")
    return python_file(library, lines)
