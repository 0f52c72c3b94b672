"""Keeps alive what the nodes that are added to a graph use. What is captured is kept by `_base.keeping`.

The driver copies a graph's user objects into its clones and executables, and destroys one when nothing can run it any
more. One user object holds a page of many nodes' owners, which keeps their number small. An entry is never taken off a
page, because an executable may share the page: the graph swaps the page for a copy without the entry.

The collector cannot see a user object's reference, so an owner must never refer to its graph.
"""

cimport cython

from weakref import WeakValueDictionary

from cuda.core._base import driver
from cuda.core._base.keeping import attach
from cuda.core._base.ownership import handle_of
from cuda.core.graph._native import borrow_event, copy_event

cdef enum:
    PAGE_LENGTH = 256

# The driver describes a node by handles. These lead back to the events that some graph keeps for them.
cdef object events = WeakValueDictionary()


def event_owners(event):
    twin = copy_event(event)
    return twin, events.setdefault(handle_of(twin), twin)


def event_at(handle):
    event = events.get(handle)
    return borrow_event(handle) if event is None else copy_event(event)


@cython.final
cdef class Page:
    def __cinit__(self, dict entries not None, user_object):
        self.entries, self.user_object = entries, user_object


@cython.final
cdef class Ledger:
    """The owners of one `CUgraph`."""

    def __cinit__(self, graph):
        self.graph, self.page_by_node, self.key_by_node, self.allocations = graph, {}, {}, []

    def follow(self, Ledger original not None, find_clone):
        """Learn of the pages that the driver gave this graph, as a clone of `original`'s."""
        cdef Page page
        cdef dict pages = {}
        original.seal_page()
        for node, page in original.page_by_node.items():
            if page not in pages:
                pages[page] = Page(page.entries, page.user_object)
            clone = find_clone(node)
            self.page_by_node[clone] = pages[page]
            self.key_by_node[clone] = original.key_by_node.get(node, node)

    def owners_of(self, node):
        cdef Page page = self.page_by_node.get(node)
        return () if page is None else page.entries[self.key_by_node.get(node, node)]

    cdef int keep(self, node, owners) except -1:
        self.forget(node)
        cdef Page page = self.open_page
        if page is None or len(page.entries) >= PAGE_LENGTH:
            entries = {}
            page = self.open_page = Page(entries, attach(self.graph, entries))
        page.entries[node] = owners
        self.page_by_node[node] = page
        return 0

    cpdef forget(self, node):
        cdef Page page = self.page_by_node.pop(node, None)
        if page is None:
            return
        entries, stale = page.entries.copy(), page.user_object
        del entries[self.key_by_node.pop(node, node)]
        if entries or page is self.open_page:
            page.entries, page.user_object = entries, attach(self.graph, entries)
        driver.graph_release_user_object(self.graph, stale, 1)

    def seal_page(self):
        """Call this when the graph is copied, so that the copy does not keep what is added later."""
        self.open_page = None
