"""Graphs that are laid out node by node."""

import os
from typing import TYPE_CHECKING, Any, Self

from cuda.core._base import driver
from cuda.core._base.ownership import typed_handle
from cuda.core._base.versions import require_cuda
from cuda.core.graph import _conditionals  # noqa: F401 - So that `nodes()` knows their classes.
from cuda.core.graph._appending import Appender
from cuda.core.graph._executable import Graph
from cuda.core.graph._native import RootGraph, new_graph, the_current_context
from cuda.core.graph._node import GraphNode
from cuda.core.graph._options import GraphCompleteOptions, GraphDebugPrintOptions
from cuda.core.graph._state import GraphCondition, GraphState
from cuda.core.graph._topology import require_edge_data
from cuda.core.graph._typed_nodes import EmptyNode

if TYPE_CHECKING:
    from cuda.bindings.driver import CUgraph


class GraphDefinition(Appender):
    """Nodes and the edges between them. Its methods add a node with no predecessor.

    One thread at a time may use a definition and the graphs inside it.
    """

    __slots__ = ()

    def __init__(self) -> None:
        handle, root = new_graph(), RootGraph()
        root.adopt(handle)
        root.is_private = True
        self._graph = GraphState(handle, root)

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
        """Return an executable of the graph as it is now.

        options: a `GraphCompleteOptions`, or a dict of its fields.

        Raises `CUDAError` if the driver refuses the graph, as for a cycle or a condition that no node uses.
        """
        return Graph._instantiate(self._graph, options)

    def debug_dot_print(
        self, path: str | bytes | os.PathLike[str], options: GraphDebugPrintOptions | dict[str, bool] | None = None
    ) -> None:
        """Write the graph to the file `path`, in Graphviz's DOT language.

        options: a `GraphDebugPrintOptions`, or a dict of its fields.

        Raises `CUDAError` if the file cannot be written.
        """
        self._graph.write_dot(path, options)

    def nodes(self) -> set[GraphNode]:
        """All nodes, but not those of graphs inside this one."""
        handles = driver.graph_get_nodes(self._graph.live_handle())
        return {GraphNode._at(self._graph, handle) for handle in handles}

    def edges(self) -> set[tuple[GraphNode, GraphNode]]:
        """All edges, each as the earlier node and the later one."""
        graph, handle = self._graph, self._graph.live_handle()
        require_edge_data()
        pairs = zip(*driver.graph_get_edges_v2(handle)[:2], strict=True)
        return {(GraphNode._at(graph, start), GraphNode._at(graph, end)) for start, end in pairs}

    @property
    def is_valid(self) -> bool:
        """False once the node that holds this graph is destroyed or updated."""
        return self._graph.is_valid

    @property
    def handle(self) -> "CUgraph":
        """The `CUgraph`, which is null once it is not valid."""
        self._graph.root.is_private = False
        handle: CUgraph = typed_handle("CUgraph", self._graph.handle if self.is_valid else 0)
        return handle

    @property
    def id(self) -> int:
        """The graph's number, as in DOT output. Needs CUDA 13.1."""
        require_cuda(13010, "GraphDefinition.id")
        return driver.graph_get_id(self._graph.live_handle())

    def __eq__(self, other: object) -> bool:
        return self._graph is other._graph if isinstance(other, GraphDefinition) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._graph)

    def __repr__(self) -> str:
        return f"<GraphDefinition handle={self._graph.handle if self.is_valid else 0:#x}>"
