"""What all nodes have in common."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar, TypeVar

from cuda.core._base import driver, upward
from cuda.core._base.errors import handle_return
from cuda.core._base.ownership import typed_handle
from cuda.core._base.versions import require_cuda
from cuda.core.graph._appending import Appender
from cuda.core.graph._edges import Neighbours
from cuda.core.graph._native import KernelWork
from cuda.core.graph._state import GraphState
from cuda.core.graph._topology import NodeProperty, NodeState, node_view
from cuda.core.graph._work import Work

if TYPE_CHECKING:
    from cuda.bindings.driver import CUgraphNode, CUgraphNodeType

_Answer = TypeVar("_Answer")

_class_by_type: "dict[int, type[GraphNode]]" = {}


class GraphNode(Appender):
    """A node of a `GraphDefinition`. Its methods add a node that comes after it.

    Once it is not valid, whatever needs the driver's node raises `RuntimeError`.
    """

    __slots__ = ()
    _shown: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        raise RuntimeError(f"a {self.__class__.__name__} cannot be made directly: use a GraphDefinition's methods")

    def __init_subclass__(cls, node_type: int | None = None) -> None:
        if node_type is not None:
            _class_by_type[int(node_type)] = cls

    @classmethod
    def _found(cls, graph: GraphState, state: NodeState) -> "GraphNode":
        """For a class whose subclasses share a node type."""
        return node_view(cls, graph, state)

    @staticmethod
    def _at(graph: GraphState, handle: int) -> "GraphNode":
        state = graph.node(handle)
        node: GraphNode | None = state.view() if state.view else None
        if node is not None:
            return node
        return _class_by_type.get(driver.graph_node_get_type(handle), GraphNode)._found(graph, state)

    def _ask(self, query: Callable[[int], _Answer]) -> _Answer:
        return query(self._live_handle())

    def _update(self, work: Work | KernelWork) -> None:
        self._live_handle()
        try:
            self._graph.update(self._state, work)
        finally:
            self._drop_answers()

    def destroy(self) -> None:
        """Remove the node and its edges. Executables that have it are not affected. Doing it again does nothing."""
        if self.is_valid:
            self._graph.destroy(self._state)
            self._drop_answers()

    @property
    def is_valid(self) -> bool:
        """False once the node, or a node that holds its graph, is destroyed."""
        return not self._state.is_destroyed and self._graph.is_valid

    @property
    def handle(self) -> "CUgraphNode | None":
        """The `CUgraphNode`, or None once it is not valid."""
        self._graph.root.is_private = False
        handle: CUgraphNode | None = typed_handle("CUgraphNode", self._state.handle) if self.is_valid else None
        return handle

    @NodeProperty
    def type(self) -> "CUgraphNodeType | None":
        """The `CUgraphNodeType`, or None once the node is not valid."""
        from cuda.bindings.driver import cuGraphNodeGetType

        # Only the older module can make a member for a type that is newer than the bindings.
        return handle_return(cuGraphNodeGetType(self._live_handle())) if self.is_valid else None

    @NodeProperty
    def graph(self) -> "upward.GraphDefinition":
        """The graph that the node is in."""
        return upward.GraphDefinition._view(self._graph)

    @property
    def local_id(self) -> int:
        """The node's number within its graph, as in DOT output. Needs CUDA 13.1."""
        require_cuda(13010, "GraphNode.local_id")
        return self._ask(driver.graph_node_get_local_id)

    @property
    def tools_id(self) -> int:
        """The number by which profilers know the node. Needs CUDA 13.1."""
        require_cuda(13010, "GraphNode.tools_id")
        return self._ask(driver.graph_node_get_tools_id)

    @property
    def pred(self) -> Neighbours:
        """The nodes that come right before this one. Changing the set changes the graph."""
        return Neighbours(self, False)

    @pred.setter
    def pred(self, nodes: "Iterable[GraphNode]") -> None:
        self.pred._replace(nodes)

    @property
    def succ(self) -> Neighbours:
        """The nodes that come right after this one. Changing the set changes the graph."""
        return Neighbours(self, True)

    @succ.setter
    def succ(self, nodes: "Iterable[GraphNode]") -> None:
        self.succ._replace(nodes)

    def __eq__(self, other: object) -> bool:
        return self._state is other._state if isinstance(other, GraphNode) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._state)

    def __repr__(self) -> str:
        details = [f"{name}={getattr(self, name)}" for name in self._shown] if self.is_valid else ["destroyed"]
        return f"<{' '.join([self.__class__.__name__, f'handle={self._state.handle:#x}', *details])}>"
