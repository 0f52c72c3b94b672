"""Every name that a module uses from one that stands above it, each imported at its first use.

The public API has low objects offer high features, such as `Stream.create_graph_builder`, and has objects lead to each
other, such as `Event.device`. Those calls go through `upward.name`, so that imports themselves go one way.
"""

from cuda.core._lazy import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cuda.core._objects.device import Device as Device
    from cuda.core._objects.launch.kernel import Library as Library
    from cuda.core.graph import AllocNode as AllocNode
    from cuda.core.graph import ChildGraphNode as ChildGraphNode
    from cuda.core.graph import EmptyNode as EmptyNode
    from cuda.core.graph import EventRecordNode as EventRecordNode
    from cuda.core.graph import EventWaitNode as EventWaitNode
    from cuda.core.graph import FreeNode as FreeNode
    from cuda.core.graph import GraphBuilder as GraphBuilder
    from cuda.core.graph import GraphDefinition as GraphDefinition
    from cuda.core.graph import GraphNode as GraphNode
    from cuda.core.graph import HostCallbackNode as HostCallbackNode
    from cuda.core.graph import IfElseNode as IfElseNode
    from cuda.core.graph import IfNode as IfNode
    from cuda.core.graph import KernelNode as KernelNode
    from cuda.core.graph import MemcpyNode as MemcpyNode
    from cuda.core.graph import MemsetNode as MemsetNode
    from cuda.core.graph import SwitchNode as SwitchNode
    from cuda.core.graph import WhileNode as WhileNode

    def __getattr__(name: str) -> Any: ...


HOMES = {
    # Objects that lead to each other.
    "_objects.device": "Device",
    "_objects.event": "receive_event",
    "_objects.exchange.strided_copy": "copy_view host_array",
    "_objects.launch.calls": "call_kernel",
    "_objects.launch.kernel": "Library",
    "_objects.memory.copying": "copy_batch",
    "_objects.memory.peer_access": "PeerAccess",
    "_objects.memory.pool": "DeviceMemoryResource",
    "_objects.memory.pool_setup": "PoolAttributes create_device_pool",
    "_objects.stream": "create_green_stream",
    # Sharing, and the readers of its pickles.
    "_features.ipc.buffers": "describe_buffer open_buffer receive_buffer require_ipc",
    "_features.ipc.events": "IPCEventDescriptor describe_event open_event",
    "_features.ipc.handles": "receive_handle",
    "_features.ipc.pools": "PoolBufferDescriptor export_buffer export_pool import_buffer map_pool pickle_by_uuid "
    "receive_pool receive_registered_pool register_pool registered_pool send_with_handle",
    "_features.virtual_memory.descriptors": "VirtualMemoryFabricBufferDescriptor VirtualMemoryFdBufferDescriptor",
    "_features.virtual_memory.resource": "receive_resource",
    # Other features.
    "_features.partition.contexts": "context_resources create_context device_resources",
    "_features.tensor_map.descriptor": "TensorMapDescriptor",
    "system._device": "device_at_bus device_of_uuid handle_of",
    "texture._create": "create_mipmapped_array create_opaque_array create_surface_object create_texture_object",
    # The reader of a pickled module.
    "_everyday.module": "receive_module",
    # Graphs, whose nodes make each other.
    "graph._builder": "GraphBuilder",
    "graph._conditionals": "IfElseNode IfNode SwitchNode WhileNode",
    "graph._definition": "GraphDefinition",
    "graph._node": "GraphNode",
    "graph._typed_nodes": "AllocNode ChildGraphNode EmptyNode EventRecordNode EventWaitNode FreeNode HostCallbackNode "
    "KernelNode MemcpyNode MemsetNode",
}
export_lazily(globals(), HOMES)
