# Copied from shared_codegen/support/cuda/bindings/_internal/_hints.pyi. Do not edit: run `nox -s regen`.
"""What each kind of argument accepts. These names exist only for type checkers."""

from os import PathLike
from typing import Any, Protocol, SupportsFloat, SupportsIndex, TypeAlias

from typing_extensions import Buffer as Buffer

from cuda.bindings._internal._marshal import Aggregate

class PlainInteger(Protocol):
    """An int or a NumPy integer, but not a handle of another kind."""

    def __index__(self) -> int: ...
    @property
    def denominator(self) -> int: ...

Integer: TypeAlias = SupportsIndex
Real: TypeAlias = SupportsFloat | SupportsIndex
Address: TypeAlias = SupportsIndex | None
Memory: TypeAlias = Address | Buffer | Aggregate
Text: TypeAlias = bytes | bytearray | memoryview | str
String: TypeAlias = Text | PathLike[str] | PathLike[bytes]
KernelParameters: TypeAlias = Memory | tuple[tuple[Any, ...], tuple[type[Any] | None, ...]]
