"""The key under which a compilation's result is cached."""

from __future__ import annotations

import os

from . import toolchain
from .includes import Includes
from .job import TARGETS, Job, check_name_expressions
from .option_table import choice
from .sources import read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .program_options import ProgramOptions
    from .sources import Code

# Raise this when the same inputs come to mean another compilation, or when what is stored for them changes shape.
KEY_FORMAT_VERSION = 1

_ASSEMBLER_OPTIONS_THAT_READ_FILES = ("-optf", "-options-file", "-apply-controls")
_FILE_WORDS = ("pch", "time", "bundled-headers", "optf", "options-file", "apply-controls")


class UnknownInputsError(ValueError):
    """The source may read something that the key cannot see."""


def make_program_cache_key(
    *,
    code: Code,
    code_type: str,
    options: ProgramOptions,
    target_type: str,
    name_expressions: Iterable[str | bytes] = (),
    extra_digest: bytes | None = None,
) -> bytes:
    """Return 32 bytes that change with the source, its headers, the options, the target or the compiler.

    `code`, `code_type` and `options` are as for `Program`, and `target_type` and `name_expressions` as for its
    `compile`.

    extra_digest: is mixed in, and stands for what the key cannot see: precompiled headers, and headers named by a
        macro.

    Raises `ValueError` if those are used without `extra_digest`, or if an option writes a file, which a cache hit would
    not.
    """
    if not isinstance(extra_digest, bytes | bytearray | memoryview | None):
        raise TypeError(f"extra_digest must be bytes or None, but got {type(extra_digest).__name__}")
    job = Job(code, choice("code_type", code_type, tuple(TARGETS)), options)
    names = check_name_expressions(name_expressions)
    return key_of(job, job.check_target(target_type), names, None if extra_digest is None else bytes(extra_digest))


def option_obstacle(job: Job, *, vouched: bool = False) -> str:
    """Why the job's options rule caching out, or nothing."""
    backend = "nvrtc" if job.code_type == "c++" else job.code_type
    for name, row in job.options._uncacheable.items():
        if getattr(job.options, name) is None or not job.options._words(name):
            continue
        if row.cache == "writes" and backend in row.flags:
            return f"options.{name} cannot be cached: it has a side effect, which a cache hit would skip"
        if row.cache == "reads" and backend in row.flags and not vouched:
            return f"options.{name} cannot be cached without an extra_digest that covers the precompiled header"
    for flag in job.options._words("extra_flags"):
        name = flag.strip().partition("=")[0].partition(" ")[0]
        if name.startswith("-") and not name.startswith(("-I", "-D", "-U")) and any(w in name for w in _FILE_WORDS):
            return f"options.extra_flags cannot be cached: {name} reads or writes a file"
    return ""


def key_of(
    job: Job, target: str, names: list[str | bytes], extra_digest: bytes | None = None, *, compiled: bool = False
) -> bytes:
    """`compiled` says that the compiler has run, so that its identity is a fact rather than a forecast."""
    vouched = extra_digest is not None
    if obstacle := option_obstacle(job, vouched=vouched):
        raise ValueError(obstacle)
    options = [(name, words) for name, _, words in job.options._given()]
    # Debug information names the source by its absolute path.
    folder = os.getcwd() if job.options.debug or job.options.lineinfo else ""
    names = names if job.code_type == "c++" else []
    request = (KEY_FORMAT_VERSION, job.code_type, target, job.file_name, folder, options, names, extra_digest)
    inputs = toolchain.digest(*_other_inputs(job, vouched))
    return toolchain.digest(ascii(request).encode(), job.code, inputs, _compiler(job.code_type, compiled))


def _other_inputs(job: Job, vouched: bool) -> Iterator[bytes]:
    obstacle = ""
    if job.code_type == "c++":
        includes = Includes(job)
        obstacle = includes.obstacle
        yield ascii((list(includes.files), includes.toolkit)).encode()
        yield from includes.files.values()
        if includes.links:
            yield ascii(includes.links).encode()
    elif job.code_type == "nvvm":
        yield from (source for _, source in job.extra_sources)
        if job.options.use_libdevice:
            yield read_file(toolchain.libdevice_path())
    assembler_options = job.options._words("ptxas_options") + job.raw_values("-Xptxas", "--ptxas-options")
    if any(flag in word for word in assembler_options for flag in _ASSEMBLER_OPTIONS_THAT_READ_FILES):
        obstacle = "options.ptxas_options names a file"
    if obstacle and not vouched:
        raise UnknownInputsError(f"{obstacle}, so the key needs an extra_digest that covers it")


def _compiler(code_type: str, compiled: bool) -> bytes:
    if code_type != "ptx":
        return toolchain.library_fingerprint("nvrtc" if code_type == "c++" else "nvvm", load=compiled)
    from .link_backends import nvjitlink_version

    if nvjitlink_version():
        return toolchain.library_fingerprint("nvJitLink", load=True)
    return toolchain.library_fingerprint("cuda", load=True)
