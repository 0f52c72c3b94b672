"""The lines that open a source and read only the toolkit's headers, and how to tell that those have changed."""

from __future__ import annotations

import os
import re
from functools import lru_cache

from . import toolchain
from .includes import Includes, directives, option_macros, user_folders
from .sources import read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from .job import Job

    Listing = tuple[tuple[str, int, int], ...]

_MOST_FILES = 20_000  # A toolkit that is spread over /usr/include takes too long to check.
_SPLICE = re.compile(rb"\\[ \t]*\n|\?\?")
_PIECE = re.compile(
    rb"""\s+ | //[^\n]*\n | /\*.*?\*/
    | \#[ \t]*include[ \t]*(?:<(?P<angled>[^>\n]+)>|"(?P<quoted>[^"\n]+)")[ \t]*(?://[^\n]*)?\n
    | \#[ \t]*(?:define|undef)[ \t](?:(?!/\*)[^\n"])*\n""",
    re.VERBOSE | re.DOTALL,
)
_HEADER_NAME = re.compile(rb"[\w/]\.(?:h|cuh|hpp|hh|hxx|inc|inl)\b|<[\w./-]+>")


def preamble_of(job: Job, in_memory: Container[str]) -> bytes:
    """It ends with the last `#include` that only comments, plain macros and other headers of the toolkit precede."""
    if _HEADER_NAME.search(option_macros(job)):  # The toolkit has an `#include MACRO` or two.
        return b""
    splice = _SPLICE.search(job.code)
    at, end, limit = 0, 0, splice.start() if splice else len(job.code)
    own, toolkit = user_folders(job), toolchain.header_folders()
    while piece := _PIECE.match(job.code, at, limit):
        at = piece.end()
        if name := os.fsdecode(piece["angled"] or piece["quoted"] or b""):
            beside = [os.path.dirname(job.file_name)] if piece["quoted"] else []
            if ".." in name or _holds([*beside, *own], name) or os.path.isabs(name):
                break
            if not _holds(toolkit, name) and name not in in_memory:
                break
            end = at
        elif piece[0].startswith(b"#") and _HEADER_NAME.search(piece[0]):
            break
    return job.code[:end]


def headers_now(job: Job) -> Listing | None:
    """All that a preamble can read, with sizes and dates. None if that may not tell all."""
    listing = _list_toolkit()
    if listing is None or Includes(job).obstacle:
        return None
    for folder in user_folders(job):  # These are searched first, even for what the toolkit's headers include.
        entries = {"..", *os.listdir(folder or ".")} if os.path.isdir(folder or ".") else set()
        if any(name.partition("/")[0] in entries and _holds([folder], name) for name in _names_used_by(listing)):
            return None
    return listing


def _holds(folders: list[str], name: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for folder in folders)


def _list_toolkit() -> Listing | None:
    roots = toolchain.header_folders()
    pending, files = list(roots), []
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_file():
                    status = entry.stat()
                    files.append((entry.path, status.st_size, status.st_ctime_ns))  # No tool can set this date back.
                elif entry.is_dir() and entry.path not in roots:
                    pending.append(entry.path)
        if len(files) + len(pending) > _MOST_FILES:
            return None
    return tuple(files)


@lru_cache(maxsize=1)
def _names_used_by(listing: Listing) -> frozenset[str]:
    return frozenset(name for path, _, _ in listing for name, _ in directives(read_file(path)) if name)
