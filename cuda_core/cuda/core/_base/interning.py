"""Lets a property give the same object each time, with no cycle between that object and its owner."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Made = TypeVar("_Made")

_made: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()


def interned(make: Callable[..., _Made], *arguments: Hashable) -> _Made:
    """`make(*arguments)`, or the result of an equal call if anyone still has that."""
    key = (make, *arguments)
    known: _Made | None = _made.get(key)
    return _made.setdefault(key, make(*arguments)) if known is None else known
