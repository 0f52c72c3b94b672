"""Which files a C++ source may read.

NVRTC does not say, so the directives are followed here, whatever `#if` they are under. Finding too many costs at worst
a needless compile. Where one cannot be followed, as in `#include MACRO`, the result says so.
"""

from __future__ import annotations

import os

from . import toolchain
from .sources import has_byte_order_mark, plain_text, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .job import Job

_KEYWORDS = (b"include", b"embed")
_CLOCK_MACROS = (b"__DATE__", b"__TIME__", b"__TIMESTAMP__")
# What the toolkit's headers may ask a user's folder for, besides each other and C++'s headers, which have no suffix.
_C_HEADERS = (
    "assert complex ctype errno fenv float inttypes limits math memory stdarg stdbool stddef stdint stdio stdlib "
    "string time wchar"
)
_RAW_FORMS = {
    "define_macro": ("-D", "--define-macro"),
    "include_path": ("-I", "--include-path"),
    "pre_include": ("-include", "--pre-include"),
}


def may_include(job: Job) -> bool:
    return bool(pre_includes(job)) or b"include" in option_macros(job) + job.code.replace(b"\\\n", b"")


def pre_includes(job: Job) -> list[str]:
    return _paths(job, "pre_include")


def user_folders(job: Job) -> list[str]:
    return [folder for folder in _paths(job, "include_path") if not _is_toolkit(folder)]


def _values(job: Job, option: str) -> list[str]:
    return job.options._words(option) + job.raw_values(*_RAW_FORMS[option])


def _paths(job: Job, option: str) -> list[str]:
    """NVRTC strips white space from both ends of a flag, and so only from the end of its value."""
    return [word.rstrip(" \t\n\r\v\f") for word in _values(job, option)]


def option_macros(job: Job) -> bytes:
    """The macros among the options, as source."""
    return b"".join(b"#define %s\n" % os.fsencode(word) for word in _values(job, "define_macro"))


def directives(source: bytes) -> Iterator[tuple[str | None, bool]]:
    """(name, whether the search starts beside the source) for each header named. A macro's name is None."""
    source = source.replace(b"\\\n", b"")
    for keyword in _KEYWORDS:
        end = 0
        while (start := source.find(keyword, end)) >= 0:
            end = start + len(keyword)
            before = source[source.rfind(b"\n", 0, start) + 1 : start]
            after = source[end : end + 4200].removeprefix(b"_next")
            if after[:1].isalnum() or after[:1] == b"_":
                continue
            after = after.lstrip(b" \t")
            if before.endswith(b"__has_"):
                if after.startswith(b"("):
                    after = after[1:].lstrip(b" \t")
                elif b"define" not in before.replace(b"defined", b""):
                    continue  # As in `#ifdef __has_include`. A macro for it could ask about any name.
            elif not _opens_directive(before):
                continue
            closer = {b'"': b'"', b"<": b">"}.get(after[:1])
            yield (os.fsdecode(after[1:].partition(closer)[0].partition(b"\n")[0]) if closer else None), closer == b'"'


def _opens_directive(line: bytes) -> bool:
    """A comment may come before the `#`, or after it."""
    line = line.strip()
    if line.endswith((b"#", b"%:")):
        line = line.rstrip(b"#%:").rstrip()
        return not line or line.endswith(b"*/")
    return line.endswith(b"*/")


class Includes:
    """The headers of one job.

    files: the contents of the user's headers, by path.
    links: which of `files` a path through a linked folder leads to, where more than one has its file name.
    toolkit: the size and date of the toolkit's folders, and of those of its headers that the user's code names.
    obstacle: why the above may not tell all, or nothing.
    """

    def __init__(self, job: Job) -> None:
        self.files: dict[str, bytes] = {}
        self.toolkit: dict[str, str] = {}
        self.obstacle = ""
        self._meanings: dict[str, set[str]] = {}  # For each name as written, the file that each use of it finds.
        self._followed: dict[str, str] = {}  # By `_place`, the path that was read.
        self._second_names: dict[str, str] = {}
        self._homes: dict[str, str] = {}  # For the real path of a header with a byte order mark, see `_home_of`.
        self._folders = user_folders(job)
        self._pending = [(job.file_name, job.code), (job.file_name, option_macros(job))]
        for name in pre_includes(job):
            self._follow(name, ["", os.path.dirname(job.file_name)])
        while self._pending:
            self._scan(*self._pending.pop())
        self.links = {path: first for path, first in self._second_names.items() if self._has_namesake(first)}

    def _has_namesake(self, path: str) -> bool:
        """Whether another header that was read has this file name, and other contents."""
        name = os.path.basename(path)
        return len({data for other, data in self.files.items() if os.path.basename(other) == name}) > 1

    def _scan(self, path: str, source: bytes) -> None:
        if not source:
            return
        if any(macro in source for macro in _CLOCK_MACROS):
            self.obstacle = f"{path} uses the date or time of compilation"
        if b"??=" in source or b"??/" in source:
            self.obstacle = f"{path} has a trigraph, which may hide a directive"
        for name, quoted in directives(source):
            if name is None:
                self.obstacle = f"{path} names a header with a macro"
            else:
                self._follow(name, [os.path.dirname(path)] if quoted else [])

    def _follow(self, name: str, beside: list[str]) -> None:
        """Every match counts, not only the first, which takes care of `#include_next` and `no_source_include`."""
        folders = [""] if os.path.isabs(name) else [*beside, *self._folders]
        matches = [path for folder in folders if os.path.isfile(path := os.path.join(folder, name))]
        for path in matches:
            self._read(path)
        if matches and os.path.abspath(first := self._followed[_place(matches[0])]) != os.path.abspath(matches[0]):
            self._second_names[matches[0]] = first
        self._meanings.setdefault(name, set()).add(os.path.realpath(matches[0]) if matches else "")
        if not matches or any(b"include_next" in self.files.get(path, b"") for path in matches):
            self._note_toolkit_header(name)

    def _read(self, path: str) -> None:
        place = _place(path)
        if place in self._followed:
            return
        self._followed[place] = path
        try:
            self.files[path] = read_file(path)
        except OSError as error:
            self.obstacle = f"{path} cannot be read: {error.strerror}"
        else:
            source = plain_text(self.files[path])
            self._pending.append((path, source))
            if has_byte_order_mark(self.files[path]):
                home = self._homes.setdefault(os.path.realpath(path), _home_of(place, source))
                if home != place:
                    self._pending.append((home, source))

    def _note_toolkit_header(self, name: str) -> None:
        """The toolkit's headers change by being installed again, so there is no need to read thousands of them."""
        folders = toolchain.header_folders()
        is_first = not self.toolkit
        self.toolkit[name] = ""
        entries = ("", name, *toolchain.CORE_HEADERS)
        for path in (os.path.join(folder, entry) for folder in folders for entry in entries):
            if path not in self.toolkit and os.path.exists(path):
                status = os.stat(path)
                self.toolkit[path] = f"{status.st_size} {status.st_mtime_ns}"
        if is_first:
            self._read_stand_ins(folders)

    def _read_stand_ins(self, toolkit_folders: list[str]) -> None:
        """The user's folders are searched first, so a toolkit header can end up including a file of the user's."""
        if not self._folders:
            return
        names = {f"{name}.h" for name in _C_HEADERS.split()}.union(*map(_entries, toolkit_folders))
        for folder in self._folders:
            for name in _entries(folder):
                path = os.path.join(folder, name)
                if name in names and os.path.isdir(path):
                    for parent, _, files in sorted(os.walk(path)):
                        mirrored = (os.path.join(root, os.path.relpath(parent, folder)) for root in toolkit_folders)
                        for file in sorted(set(files) & set().union(*map(_entries, mirrored))):
                            self._read(os.path.join(parent, file))
                elif name in names or (name.islower() and "." not in name and _is_small_file(path)):
                    self._read(path)

    def without_byte_order_marks(self) -> dict[str, bytes]:
        """Headers to give NVRTC in memory, by name, in place of those that it cannot read from disk.

        A name leads to one path for the file, so that `#pragma once` holds and the header finds its own neighbours.
        """
        marked = {
            self._homes[os.path.realpath(path)]: plain_text(data)
            for path, data in self.files.items()
            if has_byte_order_mark(data)
        }
        aliases = {
            name: b'#include "%s"\n' % os.fsencode(self._homes[path])
            for name, paths in self._meanings.items()
            for path in paths
            if path in self._homes and len(paths) == 1
        }
        return aliases | marked


def _place(path: str) -> str:
    """One spelling for a name in a folder. A cycle through `../` spells it in ever longer ways."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _home_of(path: str, source: bytes) -> str:
    """Where a header that is given in memory looks for its neighbours.

    For a symbolic link, NVRTC looks beside the link. The file's own folder serves where that has more of them.
    """
    real = os.path.realpath(path)
    if real == path:
        return real
    names = [name for name, quoted in directives(source) if name and quoted]
    beside_link, beside_file = (
        {name for name in names if os.path.isfile(os.path.join(os.path.dirname(place), name))} for place in (path, real)
    )
    return path if beside_link and beside_link >= beside_file else real


def _entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder or "."))
    except OSError:
        return []


def _is_small_file(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) < 1 << 20


def _is_toolkit(folder: str) -> bool:
    """Programs often pass the toolkit's own folder, as NVIDIA's cuda.core needs them to."""
    is_candidate = any(os.path.isfile(os.path.join(folder, marker)) for marker in toolchain.CORE_HEADERS)
    return is_candidate and os.path.realpath(folder) in toolchain.header_folders()
