from collections.abc import Callable

from _typeshed import ReadableBuffer

from cuda.core.typing import IsStreamType

COPY_FUNCTION_ADDRESS: int

class HostFunction:
    def __init__(self, fn: Callable[..., object], user_data: int | ReadableBuffer | None) -> None: ...

def host_range(memory: ReadableBuffer, is_written: bool) -> tuple[int, int]: ...
def host_launch(
    stream: IsStreamType, fn: Callable[..., object], *, user_data: int | ReadableBuffer | None = None
) -> None: ...
