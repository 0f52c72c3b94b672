"""The checked inputs of a compilation, which the backends and the cache key both work from."""

from __future__ import annotations

import os

from .option_table import choice, copy_options
from .program_options import ProgramOptions
from .sources import read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .sources import Code

TARGETS = {"c++": ("ptx", "cubin", "ltoir"), "ptx": ("cubin",), "nvvm": ("ptx", "ltoir")}


class Job:
    __slots__ = ("code", "code_type", "extra_sources", "file_name", "name", "options")

    def __init__(self, code: Code, code_type: str, options: ProgramOptions | dict[str, Any] | None) -> None:
        self.code_type = code_type
        self.code = read_source("code", code, code_type)
        self.options = copy_options(ProgramOptions, options)
        if self.options.extra_sources and code_type != "nvvm":
            raise ValueError(f'extra_sources is not supported for code_type="{code_type}", only for "nvvm"')
        self.extra_sources = [
            (name, read_source(f"extra_sources[{name!r}]", source, "nvvm"))
            for name, source in self.options.extra_sources or ()
        ]
        (self.name,) = self.options._words("name")
        # What the compiler calls the source, and so where it looks for headers in quotes.
        self.file_name = os.path.abspath(code) if isinstance(code, os.PathLike) else self.name

    def check_target(self, target_type: str) -> str:
        if self.code_type == target_type == "ptx":
            from .link_errors import LinkTargetError

            raise LinkTargetError("Unsupported ptx target_type='ptx': it must be one of 'cubin'")
        target = choice(f"{self.code_type} target_type", target_type, TARGETS[self.code_type])
        if target == "cubin" and self.code_type == "c++" and not str(self.options.arch).startswith("sm_"):
            raise ValueError(f'arch="{self.options.arch}" gives no cubin: use an "sm_" arch, or target_type="ptx"')
        return target


def check_name_expressions(name_expressions: Iterable[str | bytes] | None) -> list[str | bytes]:
    if isinstance(name_expressions, str | bytes):
        raise TypeError(f"name_expressions must be a list of names: pass [{name_expressions!r}]")
    names = list(name_expressions or ())
    for name in names:
        if not isinstance(name, str | bytes):
            raise TypeError(f"name_expressions must hold str or bytes, but holds a {type(name).__name__}")
        if not name or 0 in encoded(name):
            raise ValueError(f"name_expressions holds {name!r}, which is not a C++ name")
    return sorted(set(names), key=repr)


def encoded(name: str | bytes) -> bytes:
    return name.encode() if isinstance(name, str) else name
