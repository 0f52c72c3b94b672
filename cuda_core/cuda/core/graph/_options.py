"""The options of instantiating and of printing. Wherever one is taken, so is a dict of its fields."""

from dataclasses import dataclass

from cuda.core.typing import IsStreamType


@dataclass
class GraphCompleteOptions:
    """Options for `GraphBuilder.complete` and `GraphDefinition.instantiate`.

    auto_free_on_launch: frees what the last launch left allocated. It rules out `device_launch`.
    upload_stream: uploads the executable on this stream, as `Graph.upload` does.
    device_launch: lets kernels launch the graph.
    use_node_priority: runs each kernel at its own priority instead of the stream's.
    """

    auto_free_on_launch: bool = False
    upload_stream: IsStreamType | None = None
    device_launch: bool = False
    use_node_priority: bool = False


@dataclass
class GraphDebugPrintOptions:
    """What DOT output includes. Each field is the `CU_GRAPH_DEBUG_DOT_FLAGS_` constant of the same name.

    `verbose` includes everything.
    """

    verbose: bool = False
    runtime_types: bool = False
    kernel_node_params: bool = False
    memcpy_node_params: bool = False
    memset_node_params: bool = False
    host_node_params: bool = False
    event_node_params: bool = False
    ext_semas_signal_node_params: bool = False
    ext_semas_wait_node_params: bool = False
    kernel_node_attributes: bool = False
    handles: bool = False
    mem_alloc_node_params: bool = False
    mem_free_node_params: bool = False
    batch_mem_op_node_params: bool = False
    extra_topo_info: bool = False
    conditional_node_params: bool = False
