"""Precompiles a source's preamble once the process has been slow to compile it, and meets it again.

NVRTC's precompiled header is an image of its heap, which only the process that made it can load. So each is a file with
no name: nothing else can alter it, and it goes when the process does, however that ends.
"""

from __future__ import annotations

import os
import re
import time

from cuda.core._base.errors import NVRTCError

from . import nvrtc, toolchain
from .cache_key import option_obstacle
from .includes import pre_includes
from .preamble import headers_now, preamble_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .job import Job
    from .preamble import Listing

    Outcome = tuple[int, str, int]  # NVRTC's status, log and program.
    Attempt = Callable[[list[bytes], int], Outcome]  # Takes more flags, and the length of the preamble to mark.

SLOW_SECONDS = 0.2  # Below this, checking the headers takes most of what there is to save.
MOST_BYTES = 1 << 30  # For NVRTC's heap, which takes memory only as it fills, and for all the files together.
MOST_FILES = 8

_MOST_REMEMBERED = 1024
_OPEN_FILES = "/proc/self/fd"
_OWN_CHOICES = ("pch", "pch_verbose", "pch_messages", "instantiate_templates_in_pch")
# Templates wait for the end of the source, as in a plain compile, where they see its overloads too.
# Warning 20283 says that a `#line` cannot be precompiled, even of those that follow the preamble.
_FLAGS = [b"--pch-messages=true", b"--instantiate-templates-in-pch=false", b"--diag-suppress=20283"]
_NOTICE = re.compile(r'^".*": (?:creating|using) precompiled header file ".*"\n', re.MULTILINE)


class _Header:
    def __init__(self, path: str, listing: Listing) -> None:
        self.listing = listing
        self._descriptor = os.open(path, os.O_RDONLY)
        self.path = f"{_OPEN_FILES}/{self._descriptor}"
        self._made = os.fstat(self._descriptor)
        self.size = self._made.st_size

    def is_intact(self) -> bool:
        now = self._status()
        return now is not None and (now.st_size, now.st_mtime_ns) == (self.size, self._made.st_mtime_ns)

    def close(self) -> None:
        if self._status():
            os.close(self._descriptor)

    def _status(self) -> os.stat_result | None:
        """None in a program that has closed every descriptor, as daemons do, and may have reused the number."""
        try:
            now = os.stat(self.path)
        except OSError:
            return None
        return now if os.path.samestat(now, self._made) and not now.st_nlink else None


# NVRTC parses nothing else while it uses a precompiled header, so compiles that overlap do better without. That also
# leaves `_headers` to one thread at a time.
_running: set[Precompiler] = set()
_headers: dict[bytes, _Header] = {}  # The least recently used is first.
_slow_compiles: dict[bytes, int] = {}


def is_possible(job: Job) -> bool:
    options = job.options
    if any(getattr(options, name) is not None for name in _OWN_CHOICES) or option_obstacle(job) or pre_includes(job):
        return False
    has_toolkit = not options.use_bundled_headers and toolchain.has_core_headers()
    return has_toolkit and nvrtc.version() >= (12, 8) and os.path.isdir(_OPEN_FILES)


class Precompiler:
    """For one program, whose repeated attempts count as one compile. `was_used` is about the last of them."""

    def __init__(self, job: Job) -> None:
        self.was_used = False
        self._job = job
        self._counted: set[bytes] = set()

    def run(self, attempt: Attempt, flags: list[bytes], in_memory: dict[str, bytes]) -> tuple[int, str]:
        self.was_used = False
        try:
            _running.add(self)
            return self._run(attempt, flags, in_memory)
        finally:
            _running.discard(self)

    def _run(self, attempt: Attempt, flags: list[bytes], in_memory: dict[str, bytes]) -> tuple[int, str]:
        preamble = preamble_of(self._job, in_memory)
        if not preamble:
            return attempt([], 0)[:2]
        key = toolchain.digest(preamble, ascii((self._job.file_name, _working_folder(), flags, in_memory)).encode())
        if key in _slow_compiles and len(_running) == 1:
            try:
                outcome = self._use_or_make(key, lambda more: attempt([*more, *_FLAGS], len(preamble)))
            except (OSError, NVRTCError):  # Such as no temporary folder, or no room for the heap.
                outcome = None
            if outcome:
                self.was_used = True
                return outcome[0], _NOTICE.sub("", outcome[1], count=1)
        start = time.perf_counter()
        outcome = attempt([], 0)
        if time.perf_counter() - start >= SLOW_SECONDS:
            self._count(key)
        return outcome[:2]

    def _count(self, key: bytes) -> None:
        if len(_slow_compiles) > _MOST_REMEMBERED:
            _slow_compiles.clear()
        if key not in self._counted:
            self._counted.add(key)
            _slow_compiles[key] = _slow_compiles.get(key, 0) + 1

    def _use_or_make(self, key: bytes, attempt: Callable[[list[bytes]], Outcome]) -> Outcome | None:
        # Only after 1, 2, 4, 8... slow compiles, so that little is spent on a header that fails or is pushed out.
        is_due = key not in self._counted and _slow_compiles.get(key, 0).bit_count() == 1
        if not (is_due or key in _headers) or (listing := headers_now(self._job)) is None:
            return None
        if header := _headers.get(key):
            if header.listing != listing or not header.is_intact():
                _headers.pop(key).close()
            elif _NOTICE.search((outcome := attempt([b"--use-pch=" + header.path.encode()]))[1]):
                _headers[key] = _headers.pop(key)
                return outcome
            else:  # Someone has resized the heap.
                _headers.pop(key).close()
                return None
        self._count(key)
        return self._make(key, attempt, listing)

    def _make(self, key: bytes, attempt: Callable[[list[bytes]], Outcome], listing: Listing) -> Outcome | None:
        import tempfile

        if nvrtc.get_pch_heap_size() < MOST_BYTES:
            nvrtc.set_pch_heap_size(MOST_BYTES)
        with tempfile.TemporaryDirectory(prefix="cuda-core-", ignore_cleanup_errors=True) as folder:
            path = os.path.join(folder, "preamble.pch")
            outcome = attempt([b"--create-pch=" + os.fsencode(path)])
            if nvrtc.get_pch_create_status(outcome[2]) or "catastrophic" in outcome[1].lower():
                return None
            _headers[key] = _Header(path, listing)
        while len(_headers) > MOST_FILES or sum(header.size for header in _headers.values()) > MOST_BYTES:
            _headers.pop(next(iter(_headers))).close()
        return outcome


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # It was deleted.
        return ""
