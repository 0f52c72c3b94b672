from collections.abc import Callable, Hashable
from typing import TypeVar

_Made = TypeVar("_Made")

def interned(make: Callable[..., _Made], /, *arguments: Hashable) -> _Made: ...
