"""Keeps alive what the nodes of a graph use.

The driver copies a graph's user objects into its clones and executables, and destroys one when nothing can run it any
more. One user object holds a page of many nodes' owners, which keeps their number small. An entry is never taken off a
page, because an executable may share the page: the graph swaps the page for a copy without the entry.

The collector cannot see a user object's reference, so an owner must never refer to its graph.
"""

from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from cuda.bindings import driver
from cuda.core._event import Event
from cuda.core._handles import address_of
from cuda.core._launch.kernel import Kernel
from cuda.core._utils.cuda_utils import handle_return
from cuda.core.graph._allocations import BY_ADDRESS, Allocation
from cuda.core.graph._native import attach, borrow_event, copy_event, is_freed_by_capture, resource_of

_PAGE_SIZE = 256

# The driver describes a node by handles. These lead back to the objects that some graph keeps for them.
_kernels: WeakValueDictionary[int, Kernel] = WeakValueDictionary()
_events: WeakValueDictionary[int, Event] = WeakValueDictionary()


def kernel_at(handle: int) -> Kernel:
    return _kernels.get(handle) or Kernel.from_handle(handle)


def event_owners(event: Event) -> tuple[Event, Event]:
    twin = copy_event(event)
    return twin, _events.setdefault(int(twin.handle), twin)


def event_at(handle: int) -> Event:
    event = _events.get(handle)
    return borrow_event(handle) if event is None else copy_event(event)


def lasting(owners: Iterable[object]) -> tuple[Any, ...]:
    """What to keep so that closing any of `owners` does no harm."""
    kept = [resource_of(owner) for owner in owners]
    kept += [_kernels.setdefault(int(owner._borrowed_handle), owner) for owner in kept if isinstance(owner, Kernel)]
    return tuple(kept)


class _Page:
    __slots__ = ("entries", "user_object")

    def __init__(self, graph: int) -> None:
        self.entries: dict[object, object] = {}
        self.user_object = attach(graph, self.entries)


class Ledger:
    """The owners of one `CUgraph`."""

    __slots__ = ("_graph", "_open_page", "_page_by_node", "_unkept", "allocations")

    def __init__(self, graph: int) -> None:
        self._graph = graph
        self._open_page: _Page | None = None
        self._page_by_node: dict[int, _Page] = {}
        self._unkept: set[int] = set()  # The addresses of graph memory that the capture may yet free.
        self.allocations: list[Allocation] = []

    def _write(self, key: object, owners: object) -> _Page:
        page = self._open_page
        if page is None or len(page.entries) >= _PAGE_SIZE:
            page = self._open_page = _Page(self._graph)
        page.entries[key] = owners
        return page

    def keep_captured(self, owners: list[object]) -> None:
        """These stay for the life of the graph. Memory that the capture itself will free is left to do so."""
        kept = []
        for owner in lasting(owners):
            if isinstance(owner, Allocation):
                self.allocations.append(owner)
            elif is_freed_by_capture(owner):
                self._unkept.add(address_of(owner))
            else:
                kept.append(owner)
        self._write(object(), kept)

    def keep_survivors(self) -> None:
        """Call this when the capture has ended, to keep the other graphs' memory that it used and did not free."""
        self.allocations = [each for each in self.allocations if not each.is_freed]
        used = {BY_ADDRESS.get(address) for address in self._unkept} - {*self.allocations}
        buffers = [each.buffer() for each in used if each is not None]
        if survivors := [buffer for buffer in buffers if buffer is not None and not buffer.is_closed]:
            self._write(object(), lasting(survivors))

    def owners_of(self, node: int) -> Any:
        page = self._page_by_node.get(node)
        return () if page is None else page.entries[node]

    def keep(self, node: int, owners: object) -> None:
        self.forget(node)
        self._page_by_node[node] = self._write(node, owners)

    def forget(self, node: int) -> None:
        page = self._page_by_node.pop(node, None)
        if page is None:
            return
        entries, stale = page.entries.copy(), page.user_object
        del entries[node]
        if entries or page is self._open_page:
            page.entries, page.user_object = entries, attach(self._graph, entries)
        handle_return(driver.cuGraphReleaseUserObject(self._graph, stale, 1))

    def turn_page(self) -> None:
        """Call this when the graph is copied, so that the copy does not keep what is added later."""
        self._open_page = None
