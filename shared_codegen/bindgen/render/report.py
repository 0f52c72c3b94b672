"""`OMISSIONS.md`: each declaration that is left out, and why."""

from bindgen.library import Library
from bindgen.render.common import join, notice


def render(libraries: list[Library]) -> str:
    lines = [f"<!-- {notice(libraries[0].toolkit)} -->", "", "# Declarations that are not bound"]
    for library in libraries:
        by_reason: dict[str, list[str]] = {}
        for name, reason in sorted(library.model.left_out.items()):
            by_reason.setdefault(reason, []).append(f"  - `{name}`")
        lines += ["", f"## {library.name}", ""]
        lines += [line for reason, names in by_reason.items() for line in (f"- {reason}", *names)] or ["Nothing."]
    return join(lines)
