"""The cache on disk. `docs/caching.md` describes its format.

It takes no locks, so a killed process blocks nobody. An entry appears by a rename, and is checked on every read, which
also makes `fsync` needless: what a power cut tears is a miss.
"""

from __future__ import annotations

import os
import time

from .caches import ProgramCacheResource, key_bytes, size_limit, value_bytes
from .sources import read_file
from .toolchain import DIGEST_SIZE, digest, user_cache_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .caches import Key, Value

DISK_FORMAT_VERSION = 1
DEFAULT_MAX_SIZE_BYTES = 1 << 30

_MAGIC = b"CUDACORE" + DISK_FORMAT_VERSION.to_bytes(4, "little")
_HEADER_SIZE = len(_MAGIC) + DIGEST_SIZE
_SUFFIX = ".entry"
_ABANDONED_AFTER_SECONDS = 3600
_LONGEST_LEDGER = 2048  # Writes between two counts of the folder.
_MANY_ENTRIES = 256


def _attempt(action: Callable[..., object], *args: object, **kwargs: object) -> bool:
    """Another process may have got there first, or the folder may be read-only. Neither is an error."""
    try:
        action(*args, **kwargs)
    except OSError:
        return False
    return True


def _files(folder: str, suffix: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(suffix)]
    except OSError:
        return []


def _oldest_first(paths: list[str]) -> list[tuple[int, int, str]]:
    """(time of last use in nanoseconds, size, path) for the files that are still there."""
    found = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        found.append((status.st_mtime_ns, status.st_size, path))
    return sorted(found)


def _mark_used(path: str) -> None:
    now = time.time_ns()  # Finer than the file system's clock, but only a file's owner may use it.
    if not _attempt(os.utime, path, ns=(now, now)):
        _attempt(os.utime, path)


class FileStreamProgramCache(ProgramCacheResource):
    """A cache in a folder, which any number of threads and processes can share.

    A damaged entry reads as absent, and a write that the disk refuses is dropped.

    path: the folder. By default `CUDA_CORE_CACHE_DIR`, or else one in the user's cache folder.
    max_size_bytes: beyond this much code, the least recently used entries are evicted. None sets no limit.

    Raises `NotADirectoryError` if `path` is a file, and `ValueError` if the limit is not positive.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, max_size_bytes: int | None = DEFAULT_MAX_SIZE_BYTES
    ) -> None:
        self._limit = size_limit(max_size_bytes)
        if path is None:
            path = os.path.expanduser(os.environ.get("CUDA_CORE_CACHE_DIR") or user_cache_folder("program-cache"))
            self._mode = 0o700  # Whoever can write here chooses what the GPU runs.
        elif not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a str, a path or None, but got {type(path).__name__}")
        elif os.path.exists(path) and not os.path.isdir(path):
            raise NotADirectoryError(f"path must be a folder, but {os.fspath(path)!r} is a file")
        else:
            self._mode = 0o777
        self._folder = os.path.join(os.path.abspath(path), f"v{DISK_FORMAT_VERSION}")
        self._staging = os.path.join(self._folder, "staging")
        self._ledger = os.path.join(self._folder, "ledger")
        if not os.path.isdir(self._folder):
            _attempt(self._make_folders)

    def __getitem__(self, key: Key) -> bytes:
        name = key_bytes(key)
        path = self._path_of(name)
        try:
            contents = read_file(path)
        except OSError:
            raise KeyError(key) from None
        data = contents[_HEADER_SIZE:]
        if contents[:_HEADER_SIZE] != _MAGIC + digest(name, data):
            _attempt(os.unlink, path)
            raise KeyError(key)
        _mark_used(path)
        return data

    def __setitem__(self, key: Key, value: Value) -> None:
        name, data = key_bytes(key), value_bytes(value)
        path = self._path_of(name)
        self._remove_abandoned_writes()
        if len(data) <= self._limit and _attempt(self._publish, path, _MAGIC + digest(name, data) + data):
            self._account_for(len(data))
        else:
            _attempt(os.unlink, path)  # The key must not go on giving its old value.

    def __delitem__(self, key: Key) -> None:
        try:
            os.unlink(self._path_of(key_bytes(key)))
        except FileNotFoundError:
            raise KeyError(key) from None

    def __len__(self) -> int:
        return len(_files(self._folder, _SUFFIX))

    def clear(self) -> None:
        """Remove every entry. Raises `OSError` if one cannot be deleted."""
        for path in [self._ledger, *_files(self._folder, _SUFFIX)]:
            if not _attempt(os.unlink, path) and os.path.isfile(path):
                os.unlink(path)  # The caller asked for this, so should hear why it cannot be done.
        self._remove_abandoned_writes()

    def _path_of(self, name: bytes) -> str:
        return os.path.join(self._folder, digest(name).hex() + _SUFFIX)

    def _make_folders(self) -> None:
        os.makedirs(self._folder, self._mode, exist_ok=True)
        os.makedirs(self._staging, exist_ok=True)

    def _publish(self, path: str, contents: bytes) -> None:
        self._make_folders()  # Someone may have deleted the cache since it was opened.
        draft = os.path.join(self._staging, f"{os.urandom(12).hex()}.draft")
        try:
            with open(draft, "xb") as file:
                file.write(contents)
            _mark_used(draft)
            os.replace(draft, path)
        except BaseException:
            _attempt(os.unlink, draft)
            raise

    def _remove_abandoned_writes(self) -> None:
        for written, _, path in _oldest_first(_files(self._staging, ".draft")):
            if time.time() - written / 1e9 > _ABANDONED_AFTER_SECONDS:
                _attempt(os.unlink, path)

    def _account_for(self, size: int) -> None:
        """The ledger spares a write from counting the folder. It errs high, and when in doubt the folder is counted."""
        try:
            self._record(b"+%d" % size)
            lines = read_file(self._ledger).split()
            was_counted = any(line.startswith(b"=") for line in lines)
            if was_counted and len(lines) < _LONGEST_LEDGER and sum(int(line[1:]) for line in lines) <= self._limit:
                return
        except (OSError, ValueError):
            pass
        self._count_and_evict()

    def _record(self, line: bytes) -> None:
        with open(self._ledger, "ab", buffering=0) as file:
            file.write(line + b"\n")

    def _count_and_evict(self) -> None:
        _attempt(os.unlink, self._ledger)  # First, so that a write during the count is counted twice rather than never.
        entries = [
            (max(0, size - _HEADER_SIZE), path) for _, size, path in _oldest_first(_files(self._folder, _SUFFIX))
        ]
        total = sum(size for size, _ in entries)
        # Leave room in a large cache, or every write from now on would count it again.
        goal = self._limit * 0.9 if total > self._limit and len(entries) > _MANY_ENTRIES else self._limit
        for size, path in entries:
            if total <= goal:
                break
            if _attempt(os.unlink, path) or not os.path.exists(path):
                total -= size
        _attempt(self._record, b"=%d" % total)
