"""Graphs that are laid out node by node."""

import os
from typing import Any, Self

from cuda.bindings import driver
from cuda.core._base.errors import handle_return
from cuda.core._base.portable import call_with_edge_data
from cuda.core._base.versions import require_cuda
from cuda.core.graph import _conditionals  # noqa: F401 - So that `nodes()` knows their classes.
from cuda.core.graph._appending import Appender
from cuda.core.graph._executable import Graph
from cuda.core.graph._native import RootGraph, new_graph, the_current_context
from cuda.core.graph._node import GraphNode
from cuda.core.graph._options import GraphCompleteOptions, GraphDebugPrintOptions
from cuda.core.graph._state import GraphCondition, GraphState
from cuda.core.graph._typed_nodes import EmptyNode


class GraphDefinition(Appender):
    """Nodes and the edges between them. Its methods add a node with no predecessor.

    One thread at a time may use a definition and the graphs inside it.
    """

    __slots__ = ()

    def __init__(self) -> None:
        self._graph = GraphState(new_graph(), RootGraph())
        self._graph.root.adopt(self._graph.handle)

    @classmethod
    def _view(cls, graph: GraphState) -> Self:
        definition = cls.__new__(cls)
        definition._graph = graph
        return definition

    def empty(self) -> EmptyNode:
        """Add a node that does nothing."""
        return self.join()

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Return a condition for one conditional node. Given `default_value`, every launch starts with that."""
        return self._graph.create_condition(the_current_context(), default_value)

    def instantiate(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Return an executable of the graph as it is now."""
        return Graph._instantiate(self._graph, options)

    def debug_dot_print(
        self, path: str | bytes | os.PathLike[str], options: GraphDebugPrintOptions | dict[str, bool] | None = None
    ) -> None:
        """Write the graph to a file in Graphviz's DOT language."""
        self._graph.write_dot(path, options)

    def nodes(self) -> set[GraphNode]:
        """All nodes, but not those of graphs inside this one."""
        count = handle_return(driver.cuGraphGetNodes(self._graph.live_handle()))[-1]
        handles = handle_return(driver.cuGraphGetNodes(self._graph.handle, count))[0]
        return {GraphNode._at(self._graph, int(handle)) for handle in handles}

    def edges(self) -> set[tuple[GraphNode, GraphNode]]:
        """All edges, each as the earlier node and the later one."""
        graph = self._graph
        count = call_with_edge_data("cuGraphGetEdges", graph.live_handle())[-1]
        pairs = zip(*call_with_edge_data("cuGraphGetEdges", graph.handle, count)[:2], strict=True)
        return {(GraphNode._at(graph, int(start)), GraphNode._at(graph, int(end))) for start, end in pairs}

    @property
    def is_valid(self) -> bool:
        """False once the node that holds this graph is destroyed or updated."""
        return self._graph.is_valid

    @property
    def handle(self) -> driver.CUgraph:
        """The `CUgraph`, which is null once it is not valid."""
        return driver.CUgraph(self._graph.handle if self.is_valid else 0)

    @property
    def id(self) -> int:
        """The graph's number, as in DOT output."""
        require_cuda(13010, "GraphDefinition.id")
        return int(handle_return(driver.cuGraphGetId(self._graph.live_handle())))

    def __eq__(self, other: object) -> bool:
        return self._graph is other._graph if isinstance(other, GraphDefinition) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._graph)

    def __repr__(self) -> str:
        return f"<GraphDefinition handle={int(self.handle):#x}>"
