"""`OMISSIONS.md` and `PARAMETERS.md`: every decision, so that a new CUDA release is reviewed as a diff."""

import json
from dataclasses import MISSING, fields

from bindgen.kinds.base import Kind
from bindgen.library import Library
from bindgen.render.common import join, notice
from bindgen.spelling import plain


def render(libraries: list[Library]) -> str:
    lines = [f"<!-- {notice(libraries[0].toolkit)} -->", "", "# Declarations that are not bound"]
    for library in libraries:
        by_reason: dict[str, list[str]] = {}
        for name, reason in sorted(library.model.left_out.items()):
            by_reason.setdefault(reason, []).append(f"  - `{name}`")
        lines += ["", f"## {library.name}", ""]
        lines += [line for reason, names in by_reason.items() for line in (f"- {reason}", *names)] or ["Nothing."]
    return join(lines)


def _describe(kind: Kind) -> str:
    options = []
    for option in fields(kind)[2:]:
        value = getattr(kind, option.name)
        if value != (option.default if option.default_factory is MISSING else option.default_factory()):
            options.append(option.name if value is True else f"{option.name} = {json.dumps(value)}")
    declaration = plain(kind.variable.type, kind.variable.name)
    direction = kind.variable.direction and f" [{kind.variable.direction}]"
    return f"  {declaration}{direction}: {', '.join([kind.name, *options])}"


def render_parameters(libraries: list[Library]) -> str:
    lines = [f"<!-- {notice(libraries[0].toolkit)} -->", "", "# The kind of every parameter", ""]
    lines.append(
        "A direction in brackets is the header's. Under a second face stands only what differs from the first."
    )
    for library in libraries:
        shared = {binding.function.symbol: list(map(_describe, binding.kinds)) for binding in library.bindings}
        for face in library.faces:
            lines += ["", f"## {face.module}", "", "```text"]
            for binding in face.bindings:
                known = [] if face is library else shared.get(binding.function.symbol, [])
                own = [line for line in map(_describe, binding.kinds) if line not in known]
                lines += [binding.name, *own] if own else []
            lines.append("```")
    return join(lines)
