"""What is known about one `CUgraph`. Builders, definitions and nodes are all views of this.

Nothing here points at a view, or from a node to its neighbours, so a graph of any depth is freed without recursion.
"""

import ctypes
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.errors import CUDAError
from cuda.core._base.options import read_options
from cuda.core._base.ownership import handle_of, resource_of, typed_handle
from cuda.core._base.versions import require_cuda
from cuda.core._objects.context import Context
from cuda.core.graph._native import KernelWork, RootGraph
from cuda.core.graph._options import GraphDebugPrintOptions
from cuda.core.graph._owners import Ledger
from cuda.core.graph._topology import NodeState as NodeState
from cuda.core.graph._topology import Topology
from cuda.core.graph._work import NodeType, Work
from cuda.core.typing import GraphConditionalType


class ConditionHandle(int):
    """An integer that also serves as a `CUgraphConditionalHandle` of the bindings."""

    def getPtr(self) -> int:
        """Return the address of a C variable that holds the value. It lasts as long as this object."""
        address: int = vars(self).setdefault("_native", typed_handle("CUgraphConditionalHandle", self)).getPtr()
        return address

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class GraphCondition:
    """The value that steers a conditional node. Pass it to a kernel, which sets it with `cudaGraphSetConditional`."""

    __slots__ = ("__weakref__", "_value")
    _value: int

    def __init__(self) -> None:
        raise RuntimeError("a GraphCondition cannot be made directly: use create_condition()")

    @classmethod
    def _of(cls, handle: int) -> "GraphCondition":
        condition = cls.__new__(cls)
        condition._value = handle
        return condition

    @property
    def handle(self) -> ConditionHandle:
        """The `CUgraphConditionalHandle`, as an integer."""
        return ConditionHandle(self._value)

    def _kernel_argument(self) -> ctypes.c_uint64:
        return ctypes.c_uint64(self._value)

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, GraphCondition) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return f"<GraphCondition handle={self._value:#x}>"

    def __reduce__(self) -> Any:
        raise TypeError("a GraphCondition belongs to this process, and cannot be pickled or copied")


def branches_in(params: driver.ConditionalNodeParams) -> list[int]:
    """The graphs that the driver made for a conditional node."""
    return list((ctypes.c_size_t * params.size_).from_address(params.ph_graph_out))


class GraphState(Topology):
    __slots__ = ("parents",)

    def __init__(self, handle: int, root: RootGraph) -> None:
        self.parents: set[NodeState] = set()  # The nodes that hold graphs.

    def handle_to_copy(self) -> int:
        self.ledger.seal_page()
        return self.live_handle()

    def set_inner_graphs(self, node: NodeState, handles: Iterable[int]) -> None:
        node.graphs = tuple([GraphState(handle, self.root) for handle in handles])
        self.parents.add(node)

    def _invalidate_inner_graphs(self, node: NodeState) -> None:
        if not node.graphs:
            return
        pending, node.graphs = list(node.graphs), ()
        self.parents.discard(node)
        while pending:
            graph = pending.pop()
            graph.is_destroyed, graph.ledger = True, Ledger(graph.handle)
            pending += [inner for parent in graph.parents for inner in parent.graphs]

    def update(self, node: NodeState, work: Work | KernelWork) -> None:
        require_cuda(12020, "Updating a node")
        driver.graph_node_set_params(node.handle, work.address)
        self._invalidate_inner_graphs(node)
        self._keep(node, work)

    def _follow_clone(self, node: NodeState, child: "GraphState") -> None:
        """Learn what each node of an embedded graph keeps, so that changing it releases that. Later is too late."""
        pending = [(self, node, child)]
        while pending:
            parent, holder, original = pending.pop()
            parent.set_inner_graphs(holder, [driver.graph_child_graph_node_get_graph(holder.handle)])
            (clone,) = holder.graphs
            clone.ledger.follow(original.ledger, clone._find_clone)
            for inner in original.parents:
                if inner.condition is None:
                    pending.append((clone, clone.node(clone._find_clone(inner.handle)), inner.graphs[0]))

    def _find_clone(self, original: int) -> int:
        return driver.graph_node_find_in_clone(original, self.handle)

    def destroy(self, node: NodeState) -> None:
        driver.graph_destroy_node(node.handle)
        self._forget(node)
        self._invalidate_inner_graphs(node)
        self.ledger.forget(node.handle)

    def create_condition(self, context: Context, default_value: int | None) -> GraphCondition:
        require_cuda(12030, "A conditional node")
        value = 0 if default_value is None else integer(default_value, "default_value", 0, 2**32 - 1)
        flags = 0 if default_value is None else driver.CU_GRAPH_COND_ASSIGN_DEFAULT
        handle = driver.graph_conditional_handle_create(self.live_handle(), handle_of(context), value, flags)
        return GraphCondition._of(handle)

    def add_conditional(
        self, condition: GraphCondition, kind: GraphConditionalType, count: int, context: Context, after: list[int]
    ) -> NodeState:
        if not isinstance(condition, GraphCondition):
            raise TypeError(f"condition must be a GraphCondition, not {type(condition).__name__}")
        count = integer(count, "count", 1, 2**32 - 1)
        if count > 1 or kind == GraphConditionalType.SWITCH:
            require_cuda(12080, "An if-else or switch node")
        work = Work(NodeType.CONDITIONAL, resource_of(context))
        params = work.params.conditional
        params.handle, params.size_, params.ctx = condition._value, count, handle_of(context)
        params.type = driver.GraphConditionalNodeType[kind.name]
        try:
            node = self.add(work, after)
        except CUDAError as error:
            error.add_note("A condition steers one node, in the graph that it was created for.")
            raise
        node.condition = condition, kind
        self.set_inner_graphs(node, branches_in(params))
        return node

    def write_dot(self, path: Any, options: object) -> None:
        chosen = {} if options is None else asdict(read_options(GraphDebugPrintOptions, options))
        flags = sum(driver.GraphDebugDotFlags[name.upper()] for name, is_on in chosen.items() if is_on)
        try:
            driver.graph_debug_dot_print(self.live_handle(), os.fsencode(path), flags)
        except CUDAError as error:
            error.add_note(f"Writing the graph to {path!r}")
            raise
