"""A node's predecessors or successors, as a set that edits the graph."""

from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from cuda.core._base import upward
from cuda.core._base.portable import call_with_edge_data


class Neighbours(MutableSet["upward.GraphNode"]):
    __slots__ = ("_is_forward", "_node")

    def __init__(self, node: "upward.GraphNode", is_forward: bool) -> None:
        self._node = node
        self._is_forward = is_forward

    @classmethod
    def _from_iterable(cls, nodes: Iterable[Any]) -> set[Any]:
        return set(nodes)

    def _query(self, count: int) -> Any:
        name = "cuGraphNodeGetDependentNodes" if self._is_forward else "cuGraphNodeGetDependencies"
        return call_with_edge_data(name, self._node._live_handle(), count)

    def _edges(self) -> list[tuple[int, object]]:
        """The other end of each edge, and its data, which removing it needs."""
        count = len(self)
        nodes, data, _ = self._query(count) if count else ((), (), 0)
        return list(zip(map(int, nodes), data, strict=True))

    def _edit(self, name: str, others: list[int], data: list[object] | None) -> None:
        if others:
            own = [self._node._live_handle()] * len(others)
            ends = (own, others) if self._is_forward else (others, own)
            call_with_edge_data(name, self._node._graph.handle, *ends, data, len(others))

    def _remove(self, edges: list[tuple[int, object]]) -> None:
        self._edit("cuGraphRemoveDependencies", [other for other, _ in edges], [data for _, data in edges])

    def __len__(self) -> int:
        return int(self._query(0)[-1]) if self._node.is_valid else 0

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
            "cuGraphAddDependencies", [each for each in self._node._handles_of(nodes) if each not in present], None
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
