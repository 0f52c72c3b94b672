"""Keeps alive what the nodes that are added to a graph use. What is captured is kept by `_base.keeping`.

The driver copies a graph's user objects into its clones and executables, and destroys one when nothing can run it any
more. One user object holds a page of many nodes' owners, which keeps their number small. An entry is never taken off a
page, because an executable may share the page: the graph swaps the page for a copy without the entry.

The collector cannot see a user object's reference, so an owner must never refer to its graph.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from cuda.core._base import driver
from cuda.core._base.keeping import attach
from cuda.core._base.ownership import handle_of
from cuda.core._objects.event import Event
from cuda.core.graph._allocations import Allocation
from cuda.core.graph._native import borrow_event, copy_event

_PAGE_SIZE = 256

# The driver describes a node by handles. These lead back to the events that some graph keeps for them.
_events: WeakValueDictionary[int, Event] = WeakValueDictionary()


def event_owners(event: Event) -> tuple[Event, Event]:
    twin = copy_event(event)
    return twin, _events.setdefault(handle_of(twin), twin)


def event_at(handle: int) -> Event:
    event = _events.get(handle)
    return borrow_event(handle) if event is None else copy_event(event)


class _Page:
    __slots__ = ("entries", "user_object")

    def __init__(self, entries: dict[int, object], user_object: int) -> None:
        self.entries = entries
        self.user_object = user_object


class Ledger:
    """The owners of one `CUgraph`."""

    __slots__ = ("_graph", "_key_by_node", "_open_page", "_page_by_node", "allocations")

    def __init__(self, graph: int) -> None:
        self._graph = graph
        self._open_page: _Page | None = None
        self._page_by_node: dict[int, _Page] = {}
        self._key_by_node: dict[int, int] = {}  # A page knows a node that was cloned by its original.
        self.allocations: list[Allocation] = []

    def follow(self, original: "Ledger", find_clone: Callable[[int], int]) -> None:
        """Learn of the pages that the driver gave this graph, as a clone of `original`'s."""
        original.turn_page()
        pages = {page: _Page(page.entries, page.user_object) for page in {*original._page_by_node.values()}}
        for node, page in original._page_by_node.items():
            clone = find_clone(node)
            self._page_by_node[clone] = pages[page]
            self._key_by_node[clone] = original._key_by_node.get(node, node)

    def owners_of(self, node: int) -> Any:
        page = self._page_by_node.get(node)
        return () if page is None else page.entries[self._key_by_node.get(node, node)]

    def keep(self, node: int, owners: object) -> None:
        self.forget(node)
        page = self._open_page
        if page is None or len(page.entries) >= _PAGE_SIZE:
            entries: dict[int, object] = {}
            page = self._open_page = _Page(entries, attach(self._graph, entries))
        page.entries[node] = owners
        self._page_by_node[node] = page

    def forget(self, node: int) -> None:
        page = self._page_by_node.pop(node, None)
        if page is None:
            return
        entries, stale = page.entries.copy(), page.user_object
        del entries[self._key_by_node.pop(node, node)]
        if entries or page is self._open_page:
            page.entries, page.user_object = entries, attach(self._graph, entries)
        driver.graph_release_user_object(self._graph, stale, 1)

    def turn_page(self) -> None:
        """Call this when the graph is copied, so that the copy does not keep what is added later."""
        self._open_page = None
