from collections.abc import Callable
from typing import SupportsInt, TypeVar

from cuda.core._base.ownership import Holder, Resource
from cuda.core._objects.memory.buffer import Buffer, MemoryResource
from cuda.core.typing import IsStreamType

_Kind = TypeVar("_Kind", bound=Holder)

def buffer_over(
    kind: type[_Kind],
    address: int,
    size: int,
    resource: MemoryResource,
    backing: object,
    stream: IsStreamType | None,
    dropping_waits: bool,
) -> _Kind: ...
def backing_of(buffer: Buffer) -> object: ...
def deallocation_stream(holder: Holder) -> IsStreamType | None: ...
def lease(
    kind: type[_Kind],
    handle: SupportsInt,
    size: int,
    give_back: Callable[[int], None],
    lender: Resource,
    stream: IsStreamType,
) -> _Kind: ...
