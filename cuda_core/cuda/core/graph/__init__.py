"""CUDA graphs: captured from streams with `GraphBuilder`, or laid out node by node with `GraphDefinition`."""

from cuda.core._lazy import export_lazily as _export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core.graph._builder import GraphBuilder as GraphBuilder
    from cuda.core.graph._conditionals import ConditionalNode as ConditionalNode
    from cuda.core.graph._conditionals import IfElseNode as IfElseNode
    from cuda.core.graph._conditionals import IfNode as IfNode
    from cuda.core.graph._conditionals import SwitchNode as SwitchNode
    from cuda.core.graph._conditionals import WhileNode as WhileNode
    from cuda.core.graph._definition import GraphDefinition as GraphDefinition
    from cuda.core.graph._executable import Graph as Graph
    from cuda.core.graph._executable_nodes import ExecutableChildGraphNode as ExecutableChildGraphNode
    from cuda.core.graph._executable_nodes import ExecutableEventRecordNode as ExecutableEventRecordNode
    from cuda.core.graph._executable_nodes import ExecutableEventWaitNode as ExecutableEventWaitNode
    from cuda.core.graph._executable_nodes import ExecutableGraphNode as ExecutableGraphNode
    from cuda.core.graph._executable_nodes import ExecutableHostCallbackNode as ExecutableHostCallbackNode
    from cuda.core.graph._executable_nodes import ExecutableKernelNode as ExecutableKernelNode
    from cuda.core.graph._executable_nodes import ExecutableMemcpyNode as ExecutableMemcpyNode
    from cuda.core.graph._executable_nodes import ExecutableMemsetNode as ExecutableMemsetNode
    from cuda.core.graph._node import GraphNode as GraphNode
    from cuda.core.graph._options import GraphCompleteOptions as GraphCompleteOptions
    from cuda.core.graph._options import GraphDebugPrintOptions as GraphDebugPrintOptions
    from cuda.core.graph._state import GraphCondition as GraphCondition
    from cuda.core.graph._typed_nodes import AllocNode as AllocNode
    from cuda.core.graph._typed_nodes import ChildGraphNode as ChildGraphNode
    from cuda.core.graph._typed_nodes import EmptyNode as EmptyNode
    from cuda.core.graph._typed_nodes import EventRecordNode as EventRecordNode
    from cuda.core.graph._typed_nodes import EventWaitNode as EventWaitNode
    from cuda.core.graph._typed_nodes import FreeNode as FreeNode
    from cuda.core.graph._typed_nodes import HostCallbackNode as HostCallbackNode
    from cuda.core.graph._typed_nodes import KernelNode as KernelNode
    from cuda.core.graph._typed_nodes import MemcpyNode as MemcpyNode
    from cuda.core.graph._typed_nodes import MemsetNode as MemsetNode
else:
    _export_lazily(
        globals(),
        {
            "graph._builder": "GraphBuilder",
            "graph._conditionals": "ConditionalNode IfElseNode IfNode SwitchNode WhileNode",
            "graph._definition": "GraphDefinition",
            "graph._executable": "Graph",
            "graph._executable_nodes": "ExecutableChildGraphNode ExecutableEventRecordNode ExecutableEventWaitNode "
            "ExecutableGraphNode ExecutableHostCallbackNode ExecutableKernelNode ExecutableMemcpyNode "
            "ExecutableMemsetNode",
            "graph._node": "GraphNode",
            "graph._options": "GraphCompleteOptions GraphDebugPrintOptions",
            "graph._state": "GraphCondition",
            "graph._typed_nodes": "AllocNode ChildGraphNode EmptyNode EventRecordNode EventWaitNode FreeNode "
            "HostCallbackNode KernelNode MemcpyNode MemsetNode",
        },
    )
