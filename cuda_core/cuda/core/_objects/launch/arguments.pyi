from collections.abc import Sequence
from typing import Self

from cuda.core._objects.launch.signature import Signature

class Parameters:
    def __new__(
        cls, kernel_name: str, sizes: Sequence[int], signature: Signature | None = None, is_strict: bool = False
    ) -> Self: ...

class PackedArguments:
    def __new__(cls, parameters: Parameters, arguments: tuple[object, ...]) -> Self: ...
    def __getitem__(self, index: int, /) -> bytes: ...
    @property
    def owners(self) -> list[object]: ...

class ParamHolder:
    def __new__(cls, kernel_args: Sequence[object]) -> Self: ...
    @property
    def ptr(self) -> int: ...
