"""Graphs that are ready to launch."""

from typing import Self, overload

from cuda.core._base import driver, upward
from cuda.core._base.errors import CUDAError, driver_error
from cuda.core._base.keeping import attach
from cuda.core._base.options import read_options
from cuda.core._base.ownership import resource_of
from cuda.core._base.versions import require_cuda
from cuda.core._objects.stream import Stream, StreamScope
from cuda.core.graph import _executable_nodes as views
from cuda.core.graph import _typed_nodes as nodes
from cuda.core.graph._allocations import Allocation
from cuda.core.graph._native import Executable, KernelWork
from cuda.core.graph._node import GraphNode
from cuda.core.graph._options import GraphCompleteOptions
from cuda.core.graph._state import GraphState
from cuda.core.graph._work import Work

_DEVICE_LAUNCH = int(driver.GraphInstantiateFlags.DEVICE_LAUNCH)
_REASONS = {
    "CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE": "its structure is invalid, as with a cycle",
    "CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED": "it has a node that is not supported there",
    "CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED": "its nodes belong to more than one context",
    "CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED": "it has a condition that no conditional node uses",
    "CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED": "the topology changed",
    "CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED": "the type of a node changed",
    "CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED": "a kernel node now runs another kernel",
    "CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE": "a kernel node's function changed in an unsupported way",
    "CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED": "a node's parameters changed in an unsupported way",
    "CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED": "a node's attributes changed in an unsupported way",
    "CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED": "it has a node that cannot be updated",
}


class GraphError(CUDAError, RuntimeError):
    """The driver refused a graph. Callers catch it as either base."""


_OUTCOMES = {
    "instantiation": ("CUDA_GRAPH_INSTANTIATE_", driver.GraphInstantiateResult),
    "update": ("CU_GRAPH_EXEC_UPDATE_", driver.GraphExecUpdateResult),
}


def _refusal(status: int, action: str, outcome: int) -> CUDAError:
    prefix, outcomes = _OUTCOMES[action]
    error, name = driver_error(status), prefix + outcomes(outcome).name if outcome in outcomes else ""
    if isinstance(error, MemoryError):
        return error
    reason = f", because {_REASONS[name]} ({name})" if name in _REASONS else ""
    return GraphError(f"{error} Graph {action} failed{reason}.")


def _instantiate_params(given: object) -> driver.GraphInstantiateParams:
    params = driver.GraphInstantiateParams()
    if given is None:
        return params
    options = read_options(GraphCompleteOptions, given)
    switches = {
        "AUTO_FREE_ON_LAUNCH": options.auto_free_on_launch,
        "UPLOAD": options.upload_stream is not None,
        "DEVICE_LAUNCH": options.device_launch,
        "USE_NODE_PRIORITY": options.use_node_priority,
    }
    params.flags_ = sum(driver.GraphInstantiateFlags[name] for name, on in switches.items() if on)
    if options.upload_stream is not None:
        params.h_upload_stream = StreamScope(options.upload_stream).handle
    return params


class _UpdatedOwners:
    """What the updates of single nodes brought into an executable.

    An executable takes user objects only from a graph, so the graph holds this one while it is being copied.
    """

    __slots__ = ("by_node", "replaced")

    def __init__(self) -> None:
        self.by_node: dict[int, object] = {}
        self.replaced: list[object] = []  # Launches that are already queued may still use these.


class Graph(Executable):
    """An executable graph. It keeps alive all that it uses, until it is closed and its last launch is done.

    It comes from `GraphBuilder.complete` or `GraphDefinition.instantiate`. `graph[node]` is its copy of a node, to
    update.
    """

    _owners: _UpdatedOwners
    _allocations: list[Allocation]
    _is_device_launched: bool

    def __init__(self) -> None:
        raise RuntimeError(
            "a Graph cannot be made directly: use GraphBuilder.complete() or GraphDefinition.instantiate()"
        )

    @classmethod
    def _instantiate(cls, source: GraphState, options: object) -> Self:
        params, graph, handle = _instantiate_params(options), cls.__new__(cls), source.handle_to_copy()
        graph._owners, graph._is_device_launched = _UpdatedOwners(), bool(params.flags_ & _DEVICE_LAUNCH)
        user_object = attach(handle, graph._owners)
        try:
            graph._adopt(driver.graph_instantiate_with_params(handle, params))
        except CUDAError as error:
            raise _refusal(error._status, "instantiation", params.result_out) from None
        finally:
            driver.graph_release_user_object(handle, user_object, 1)
        graph._take_allocations(source)
        return graph

    def _take_allocations(self, source: GraphState) -> None:
        self._allocations = source.ledger.allocations
        self._has_allocations = bool(self._allocations)

    def _note_launch(self, stream: Stream) -> None:
        if owned := [each for each in self._allocations if not each.is_freed]:
            event = stream.record()
            for allocation in owned:
                allocation.last_launch = event

    def close(self) -> None:
        """Close the executable. Launches that are queued still run."""
        super().close()
        self._owners = _UpdatedOwners()

    def update(self, source: "upward.GraphBuilder | upward.GraphDefinition") -> None:
        """Take the parameters of every node from `source`, a finished builder or a definition of the same topology.

        Raises `CUDAError`, with the reason, if the driver cannot make the change, and `ValueError` if the builder is
        not finished.
        """
        if isinstance(source, upward.GraphBuilder):
            state = source._finished(ValueError)
        elif isinstance(source, upward.GraphDefinition):
            state = source._graph
        else:
            raise TypeError(f"source must be a GraphBuilder or GraphDefinition, not {type(source).__name__}")
        owners, graph = self._owners, state.handle_to_copy()
        user_object = attach(graph, owners)
        try:
            status, outcome = self._update_from(graph)
        finally:
            driver.graph_release_user_object(graph, user_object, 1)
        if status:
            raise _refusal(status, "update", outcome)
        self._replace_owners(list(owners.by_node.values()))
        owners.by_node.clear()
        self._take_allocations(state)

    def _update_node(self, node: int, work: Work | KernelWork) -> None:
        require_cuda(12020, "Updating a node")
        owners, executable = self._owners, resource_of(self)
        driver.graph_exec_node_set_params(executable.handle, node, work.address)
        if node in owners.by_node:
            self._replace_owners([owners.by_node[node]])
        owners.by_node[node] = work.owners

    def _replace_owners(self, owners: list[object]) -> None:
        self._owners.replaced += owners
        # Nothing on the host can tell when a launch from the device is done.
        self._has_replaced_owners = bool(self._owners.replaced) and not self._is_device_launched

    def _retire_owners(self, stream: Stream) -> None:
        """Called after a launch. Launches of one graph run in order, so when this one is done, so are all before."""
        owners, self._has_replaced_owners = self._owners, False
        with StreamScope(stream) as scope:
            scope.keep(owners.replaced)
        owners.replaced = []

    @property
    def id(self) -> int:
        """The executable's number, as in DOT output. Needs CUDA 13.1."""
        executable = resource_of(self)
        require_cuda(13010, "Graph.id")
        return driver.graph_exec_get_id(executable.handle)

    @overload
    def __getitem__(self, node: nodes.KernelNode) -> views.ExecutableKernelNode: ...
    @overload
    def __getitem__(self, node: nodes.MemsetNode) -> views.ExecutableMemsetNode: ...
    @overload
    def __getitem__(self, node: nodes.MemcpyNode) -> views.ExecutableMemcpyNode: ...
    @overload
    def __getitem__(self, node: nodes.ChildGraphNode) -> views.ExecutableChildGraphNode: ...
    @overload
    def __getitem__(self, node: nodes.EventRecordNode) -> views.ExecutableEventRecordNode: ...
    @overload
    def __getitem__(self, node: nodes.EventWaitNode) -> views.ExecutableEventWaitNode: ...
    @overload
    def __getitem__(self, node: nodes.HostCallbackNode) -> views.ExecutableHostCallbackNode: ...
    def __getitem__(self, node: GraphNode) -> views.ExecutableGraphNode:
        """This executable's copy of a node of the graph that it was instantiated from."""
        resource_of(self)
        return views.executable_node(self, node)
