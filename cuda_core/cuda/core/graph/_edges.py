"""A node's predecessors or successors, as a set that edits the graph."""

from collections.abc import Callable, Iterable, Iterator, MutableSet
from typing import Any

from cuda.core._base import driver, upward
from cuda.core._base.versions import require_driver


def require_edge_data() -> None:
    """For the forms of the graph functions that take or return the data of edges."""
    require_driver(12030, "Adding or listing the nodes and edges of a graph")


class Neighbours(MutableSet["upward.GraphNode"]):
    __slots__ = ("_is_forward", "_node")

    def __init__(self, node: "upward.GraphNode", is_forward: bool) -> None:
        self._node = node
        self._is_forward = is_forward

    @classmethod
    def _from_iterable(cls, nodes: Iterable[Any]) -> set[Any]:
        return set(nodes)

    def _query(self) -> tuple[memoryview, driver.GraphEdgeData]:
        query = driver.graph_node_get_dependent_nodes_v2 if self._is_forward else driver.graph_node_get_dependencies_v2
        handle = self._node._live_handle()
        require_edge_data()
        return query(handle)

    def _edges(self) -> list[tuple[int, object]]:
        """The other end of each edge, and its data, which removing it needs."""
        return list(zip(*self._query(), strict=True)) if self._node.is_valid else []

    def _edit(self, function: Callable[..., None], others: list[int], data: list[object] | None) -> None:
        if others:
            own = [self._node._live_handle()] * len(others)
            ends = (own, others) if self._is_forward else (others, own)
            function(self._node._graph.handle, *ends, data, len(others))

    def _remove(self, edges: list[tuple[int, object]]) -> None:
        self._edit(driver.graph_remove_dependencies_v2, [other for other, _ in edges], [data for _, data in edges])

    def __len__(self) -> int:
        return len(self._query()[0]) if self._node.is_valid else 0

    def __iter__(self) -> "Iterator[upward.GraphNode]":
        return iter([upward.GraphNode._at(self._node._graph, other) for other, _ in self._edges()])

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, upward.GraphNode) or not value.is_valid:
            return False
        return any(other == value._live_handle() for other, _ in self._edges())

    def add(self, value: "upward.GraphNode") -> None:
        self.update([value])

    def update(self, *others: "Iterable[upward.GraphNode] | upward.GraphNode") -> None:
        """Add an edge for each node that has none yet."""
        nodes = [node for group in others for node in ([group] if isinstance(group, upward.GraphNode) else group)]
        present = dict(self._edges())
        self._edit(
            driver.graph_add_dependencies_v2,
            [each for each in self._node._handles_of(nodes) if each not in present],
            None,
        )

    def discard(self, value: object) -> None:
        if isinstance(value, upward.GraphNode) and value.is_valid:
            self._remove([edge for edge in self._edges() if edge[0] == value._live_handle()])

    def clear(self) -> None:
        self._remove(self._edges())

    def _replace(self, nodes: "Iterable[upward.GraphNode]") -> None:
        """Edges that stay keep their data, and a bad node changes nothing."""
        nodes = list(nodes)
        wanted = set(self._node._handles_of(nodes))
        self.update(nodes)
        self._remove([edge for edge in self._edges() if edge[0] not in wanted])

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"
