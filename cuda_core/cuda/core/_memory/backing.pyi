from collections.abc import Callable
from typing import TypeVar

from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._resource import Resource
from cuda.core.typing import IsStreamType

_Buffer = TypeVar("_Buffer", bound=Buffer)

def release_with(
    release: Callable[..., object], *arguments: object, needs: object = None, in_context: bool = False
) -> Resource: ...
def buffer_over(
    kind: type[_Buffer], address: int, size: int, resource: MemoryResource, backing: object, stream: IsStreamType | None
) -> _Buffer: ...
def backing_of(buffer: Buffer) -> object: ...
def deallocation_stream(buffer: Buffer) -> IsStreamType | None: ...
