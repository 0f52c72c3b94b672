from collections.abc import Callable
from typing import Self

from _typeshed import ReadableBuffer

from cuda.core.typing import IsStreamType

COPY_FUNCTION_ADDRESS: int

class HostFunction:
    def __new__(cls, fn: Callable[..., object], user_data: int | ReadableBuffer | None) -> Self: ...

def host_range(memory: ReadableBuffer, is_written: bool) -> tuple[int, int]: ...
def host_launch(
    stream: IsStreamType, fn: Callable[..., object], *, user_data: int | ReadableBuffer | None = None
) -> None: ...
