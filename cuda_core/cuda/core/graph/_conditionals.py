"""Nodes whose branches run, or not, as a value on the device says."""

from cuda.core._base import driver, upward
from cuda.core._base.interning import interned
from cuda.core._base.versions import has_cuda
from cuda.core.graph._node import GraphNode
from cuda.core.graph._state import GraphCondition, GraphState, branches_in
from cuda.core.graph._topology import NodeProperty, NodeState, node_view
from cuda.core.graph._work import NodeType
from cuda.core.typing import GraphConditionalType


class ConditionalNode(GraphNode, node_type=NodeType.CONDITIONAL):
    """The base of the nodes whose branches run, or not, as a value on the device says.

    A node is of this very class only if another library added it, and the driver is too old to describe it.
    """

    __slots__ = ()
    _shown = ("cond_type",)

    @classmethod
    def _found(cls, graph: GraphState, state: NodeState) -> GraphNode:
        if state.condition is None:
            node = node_view(cls, graph, state)
            if not has_cuda(13020):
                return node
            params = node._ask(driver.graph_node_get_params).conditional
            kind = GraphConditionalType[driver.GraphConditionalNodeType(params.type).name]
            state.condition = GraphCondition._of(params.handle), kind
            graph.set_inner_graphs(state, branches_in(params))
        if state.condition[1] == GraphConditionalType.IF:
            return node_view(IfNode if len(state.graphs) == 1 else IfElseNode, graph, state)
        return node_view(WhileNode if state.condition[1] == GraphConditionalType.WHILE else SwitchNode, graph, state)

    @NodeProperty
    def condition(self) -> GraphCondition | None:
        """The condition, if it is known."""
        return self._state.condition and self._state.condition[0]

    @NodeProperty
    def cond_type(self) -> GraphConditionalType | None:
        """The kind of conditional, if it is known."""
        return self._state.condition and self._state.condition[1]

    @NodeProperty
    def branches(self) -> "tuple[upward.GraphDefinition, ...]":
        """The graphs to fill with each branch's work."""
        self._live_handle()
        return tuple([interned(upward.GraphDefinition._view, graph) for graph in self._state.graphs])


class IfNode(ConditionalNode):
    """Runs one branch or nothing."""

    __slots__ = ()

    @NodeProperty
    def then(self) -> "upward.GraphDefinition":
        """What runs unless the condition is 0."""
        return self.branches[0]


class IfElseNode(ConditionalNode):
    """Runs one of two branches."""

    __slots__ = ()

    @NodeProperty
    def then(self) -> "upward.GraphDefinition":
        """What runs unless the condition is 0."""
        return self.branches[0]

    @NodeProperty
    def else_(self) -> "upward.GraphDefinition":
        """What runs if the condition is 0."""
        return self.branches[1]


class WhileNode(ConditionalNode):
    """Runs its body again and again."""

    __slots__ = ()

    @NodeProperty
    def body(self) -> "upward.GraphDefinition":
        """What runs until the condition is 0."""
        return self.branches[0]


class SwitchNode(ConditionalNode):
    """Runs the branch that the condition numbers."""

    __slots__ = ()
