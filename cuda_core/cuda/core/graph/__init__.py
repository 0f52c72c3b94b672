"""CUDA graphs: captured from streams with `GraphBuilder`, or laid out node by node with `GraphDefinition`."""

from cuda.core._lazy import export_lazily as _export_lazily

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
