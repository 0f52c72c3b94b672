"""The memory that captured graphs allocate, for as long as a buffer owns it.

The graph that allocates cannot keep such a buffer, as dropping it is what frees the memory for the next launch. So the
free waits for that graph's latest launch instead. Any other graph keeps the buffer as it keeps all others.
"""

import weakref

from cuda.core._objects.event import Event
from cuda.core._objects.stream import Stream, StreamScope

_by_address: "weakref.WeakValueDictionary[int, Allocation]" = weakref.WeakValueDictionary()


class Allocation:
    __slots__ = ("__weakref__", "is_freed", "last_launch")

    def __init__(self, address: int) -> None:
        self.is_freed = False
        self.last_launch: Event | None = None
        # The driver reuses the addresses of a graph that has gone, and an old buffer must not free the new memory.
        if former := _by_address.get(address):
            former.is_freed = True
        _by_address[address] = self

    def prepare_free(self, stream: Stream) -> bool:
        """False if there is nothing to free."""
        was_freed, self.is_freed = self.is_freed, True
        with StreamScope(stream) as scope:
            if not was_freed and self.last_launch is not None and not scope.is_capturing:
                stream.wait(self.last_launch)
        return not was_freed
