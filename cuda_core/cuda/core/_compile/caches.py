"""The interface of a program cache, and the one that lives in memory."""

from __future__ import annotations

from _thread import RLock
from abc import ABC, abstractmethod

from cuda.core._base.process import on_fork

from .object_code import ObjectCode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Self

    Key = bytes | str
    Value = bytes | bytearray | memoryview | ObjectCode

# One for all caches in memory, so that a fork can wait for it: the child then has no half-changed or locked cache.
_lock = RLock()
on_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class ProgramCacheResource(ABC):
    """A store of compiled code, for `Program.compile(cache=...)` and `compile_kernel`.

    Keys are bytes, or strings, which stand for their UTF-8. Values come back as bytes. There is no `in`, because an
    entry can be evicted between the question and the read: use `get`.
    """

    @abstractmethod
    def __getitem__(self, key: Key) -> bytes: ...

    @abstractmethod
    def __setitem__(self, key: Key, value: Value) -> None: ...

    @abstractmethod
    def __delitem__(self, key: Key) -> None: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def clear(self) -> None:
        """Remove every entry."""

    def get(self, key: Key, default: bytes | None = None) -> bytes | None:
        """Return the entry for `key`, or `default` if there is none."""
        try:
            return self[key]
        except KeyError:
            return default

    def update(self, items: Mapping[Key, Value] | Iterable[tuple[Key, Value]], /) -> None:
        """Store each of `items`, a mapping or pairs of key and value, in turn."""
        for key, value in items.items() if hasattr(items, "items") else items:
            self[key] = value

    def close(self) -> None:  # noqa: B027 - Most caches hold nothing open.
        """Release whatever the cache holds open. Its entries stay."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exc_type: object, exc_value: object, traceback: object) -> None:
        self.close()


def key_bytes(key: object) -> bytes:
    if type(key) is bytes:
        return key
    if isinstance(key, str):
        return key.encode()
    if isinstance(key, bytes | bytearray):
        return bytes(key)
    raise TypeError(f"A cache key must be bytes or str, but got {type(key).__name__}")


def value_bytes(value: object) -> bytes:
    if type(value) is bytes:
        return value
    if isinstance(value, ObjectCode):
        return value._read()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise TypeError(f"A cache value must be bytes-like or an ObjectCode, but got {type(value).__name__}")


def size_limit(max_size_bytes: float | None) -> float:
    if max_size_bytes is None:
        return float("inf")
    if not hasattr(max_size_bytes, "__float__"):
        raise TypeError(f"max_size_bytes must be a number or None, but got {type(max_size_bytes).__name__}")
    if not max_size_bytes > 0:
        raise ValueError(f"max_size_bytes must be positive or None, but got {max_size_bytes}")
    return max_size_bytes


class InMemoryProgramCache(ProgramCacheResource):
    """A cache for one process, safe across threads.

    max_size_bytes: beyond this much code, the least recently used entries are evicted. None sets no limit.

    Raises `ValueError` if the limit is not positive.
    """

    def __init__(self, *, max_size_bytes: int | None = None) -> None:
        self._limit = size_limit(max_size_bytes)
        self._entries: dict[bytes, bytes] = {}  # Least recently used first.
        self._size = 0

    def __getitem__(self, key: Key) -> bytes:
        name = key_bytes(key)
        with _lock:
            if name not in self._entries:
                raise KeyError(key)
            self._entries[name] = data = self._entries.pop(name)
            return data

    def __setitem__(self, key: Key, value: Value) -> None:
        name, data = key_bytes(key), value_bytes(value)
        with _lock:
            self._size -= len(self._entries.pop(name, b""))
            if len(data) <= self._limit:
                self._entries[name] = data
                self._size += len(data)
            while self._size > self._limit:
                del self[next(iter(self._entries))]

    def __delitem__(self, key: Key) -> None:
        with _lock:
            self._size -= len(self[key])
            del self._entries[key_bytes(key)]

    def __len__(self) -> int:
        with _lock:
            return len(self._entries)

    def clear(self) -> None:
        """Remove every entry."""
        with _lock:
            self._entries.clear()
            self._size = 0
