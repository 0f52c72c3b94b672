"""A node's predecessors or successors, as a set that edits the graph."""

from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from cuda.core._base import upward
from cuda.core.graph._topology import Edges


class Neighbours(Edges, MutableSet["upward.GraphNode"]):
    """A node's predecessors or successors. Changing this set adds and removes the graph's edges."""

    __slots__ = ()

    @classmethod
    def _from_iterable(cls, nodes: Iterable[Any]) -> set[Any]:
        return set(nodes)

    def __iter__(self) -> "Iterator[upward.GraphNode]":
        graph, node_at = self._node._graph, upward.GraphNode._at
        return iter([node_at(graph, other) for other, _ in self._edges(len(self))])

    def update(self, *others: "Iterable[upward.GraphNode] | upward.GraphNode") -> None:
        """Add an edge for each node that has none yet. Each of `others` is a node, or an iterable of them."""
        self._add([node for group in others for node in ([group] if isinstance(group, upward.GraphNode) else group)])

    def pop(self) -> "upward.GraphNode":
        """Remove the edge to any one node, and return that node. Raises `KeyError` if there is none."""
        if not self:
            raise KeyError("pop from an empty set")
        node = upward.GraphNode._at(self._node._graph, self._edges(1)[0][0])
        self.discard(node)
        return node

    def clear(self) -> None:
        """Remove all these edges."""
        self._remove(self._edges(len(self)))

    def _replace(self, nodes: "Iterable[upward.GraphNode]") -> None:
        """Edges that stay keep their data, and a bad node changes nothing."""
        nodes = list(nodes)
        wanted = set(self._node._handles_of(nodes))
        self._add(nodes)
        self._remove([edge for edge in self._edges(len(self)) if edge[0] not in wanted])

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"
