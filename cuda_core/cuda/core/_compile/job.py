"""The checked inputs of a compilation, which the backends and the cache key both work from."""

from __future__ import annotations

import os

from . import toolchain
from .option_table import choice, copy_options
from .program_options import ProgramOptions
from .sources import read_file, read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .sources import Code

TARGETS = {"c++": ("ptx", "cubin", "ltoir"), "ptx": ("cubin",), "nvvm": ("ptx", "ltoir")}

_LINE_FLAGS = ("-lineinfo", "--generate-line-info", "-G", "--device-debug")


class Job:
    __slots__ = ("appendix", "code", "code_type", "extra_sources", "file_name", "name", "options", "precompiles")

    def __init__(self, code: Code, code_type: str, options: ProgramOptions | dict[str, Any] | None) -> None:
        self.code_type = code_type
        self.code = read_source("code", code, code_type)
        self.appendix = b""  # C++ of ours that follows the source. It changes none of the source's own code.
        self.precompiles = False  # Whether headers may be precompiled unasked.
        self.options = copy_options(ProgramOptions, options)
        if self.options.extra_sources and code_type != "nvvm":
            raise ValueError(f'extra_sources is not supported for code_type="{code_type}", only for "nvvm"')
        self.extra_sources = [
            (name, read_source(f"extra_sources[{name!r}]", source, "nvvm"))
            for name, source in self.options.extra_sources or ()
        ]
        (self.name,) = self.options._words("name")
        # What the compiler calls the source, and so where it looks for headers in quotes.
        self.file_name = self.name if isinstance(code, str | bytes | bytearray) else os.path.abspath(code)

    def save_source(self) -> str | None:
        """Profilers and debuggers read the source from a file. Return that of a text whose lines they are told of."""
        wants_lines = self.options.lineinfo or self.options.debug or self.raw_values(*_LINE_FLAGS)
        if self.code_type != "c++" or not wants_lines or os.path.isfile(self.file_name):
            return None
        base = "".join(letter if letter.isalnum() or letter in "._-" else "_" for letter in os.path.basename(self.name))
        stem = f"{base.removesuffix('.cu')[:50]}-{toolchain.digest(self.code).hex()[:16]}"
        path = os.path.join(toolchain.user_cache_folder("sources"), f"{stem}.cu")
        try:
            if not os.path.isfile(path) or read_file(path) != self.code:
                os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
                draft = f"{path}.{os.urandom(8).hex()}"
                with open(draft, "xb") as file:
                    file.write(self.code)
                os.replace(draft, path)
        except OSError:  # The code is right without it.
            return None
        return path

    def raw_values(self, *flags: str) -> list[str]:
        """What follows any of these flags in `options.extra_flags`."""
        if self.options.extra_flags is None:
            return []
        words = [word.strip() for word in self.options._words("extra_flags")]
        return [
            word.removeprefix(flag).lstrip("= ") or following
            for word, following in zip(words, [*words[1:], "true"], strict=False)
            for flag in flags
            if word.startswith(flag)
        ]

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
