"""Which section of the library's manual describes a function. The manuals are made from the headers' Doxygen groups."""

import functools
import re
from pathlib import Path

_PART = re.compile(r"(?s:/\*.*?\*/)|//.*|^[ \t]*#(?:.*\\\n)*.*|(\w+)\s*\(", re.MULTILINE)
_COMMAND = re.compile(r"[@\\](?:(def|addto|in)group[ \t]+(\w+)|([{}]))")


@functools.cache
def groups_in(header: Path) -> dict[str, str]:
    """The group of each function that is in one."""
    groups: dict[str, str] = {}
    enclosing, named, chosen = [""], "", ""
    for part in _PART.finditer(header.read_text("latin-1")):
        if part[1] and (chosen or enclosing[-1]):
            groups.setdefault(part[1], chosen or enclosing[-1])
        if part[0].startswith(("/**", "/*!")):
            chosen = ""
        for kind, name, brace in _COMMAND.findall(part[0]):
            if kind == "in":
                chosen = name
            elif kind:
                named = name
            elif brace == "{":
                enclosing.append(named or enclosing[-1])
                named = chosen = ""
            elif len(enclosing) > 1:
                enclosing.pop()
    return groups


def page_of(header: Path, *names: str) -> str:
    """The file that Doxygen writes for the group of the first of `names` that has one, or nothing."""
    group = next(filter(None, map(groups_in(header).get, names)), "")
    return group and f"group__{group.replace('_', '__')}.html"
