"""A class for each kind of node. Their properties ask the driver, so they describe captured nodes too."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from cuda.bindings import driver
from cuda.core._base import upward
from cuda.core._base.errors import handle_return
from cuda.core._base.versions import has_cuda
from cuda.core._objects.context import Context
from cuda.core._objects.event import Event
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel, kernel_at
from cuda.core._objects.memory.buffer import Buffer
from cuda.core.graph import _native, _work
from cuda.core.graph._appending import child_state
from cuda.core.graph._node import GraphNode
from cuda.core.graph._owners import event_at
from cuda.core.graph._work import NodeType, Operand, Work
from cuda.core.typing import GraphMemoryType

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_Attribute = driver.CUlaunchAttributeID


def _field(function: str, member: str, description: str) -> int:
    """A property that reads one integer of a node's parameters."""
    return property(lambda node: int(getattr(node._ask(function), member)), doc=description)  # type: ignore[return-value]


def _own_context(node: GraphNode, member: str) -> Context | None:
    """The node's context, where the driver can tell."""
    handle = int(attrgetter(member)(node._ask("cuGraphNodeGetParams"))) if has_cuda(13020) else 0
    return _native.context_at(handle) if handle else None


def _next_operand(node: GraphNode, name: str, memory: object, owner: object, current: int) -> Operand:
    if memory is not None:
        return _work.operand(memory, owner, name)
    if owner is not None:
        raise ValueError(f"{name}_owner needs {name} to be given too")
    # A node's owners start with its operands.
    owners = node._graph.ledger.owners_of(node._live_handle())
    known: Operand | None = owners[("dst", "src").index(name)] if owners else None
    return known if known is not None and known.address == current else Operand(current, None, known)


class EmptyNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_EMPTY):
    """Does nothing but order other nodes."""

    __slots__ = ()


class KernelNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_KERNEL):
    """Launches a kernel."""

    __slots__ = ()
    _shown = ("grid", "block")

    shmem_size = _field("cuGraphKernelNodeGetParams", "sharedMemBytes", "A block's dynamic shared memory, in bytes.")

    @property
    def grid(self) -> tuple[int, int, int]:
        """The number of blocks, even if they form clusters."""
        params = self._ask("cuGraphKernelNodeGetParams")
        return params.gridDimX, params.gridDimY, params.gridDimZ

    @property
    def block(self) -> tuple[int, int, int]:
        """The number of threads in a block."""
        params = self._ask("cuGraphKernelNodeGetParams")
        return params.blockDimX, params.blockDimY, params.blockDimZ

    @property
    def kernel(self) -> Kernel:
        """The kernel."""
        params = self._ask("cuGraphKernelNodeGetParams")
        return kernel_at(params.kern if int(params.kern) else params.func)

    def _attribute(self, attribute: _Attribute) -> Any:
        return handle_return(driver.cuGraphKernelNodeGetAttribute(self._live_handle(), attribute))

    def _grouping(self) -> tuple[tuple[int, int, int] | None, bool]:
        """The cluster, and whether the launch is cooperative."""
        cluster = self._attribute(_Attribute.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim
        is_cooperative = bool(self._attribute(_Attribute.CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative)
        return (cluster.x, cluster.y, cluster.z) if cluster.x else None, is_cooperative

    def _check_grouping(self, config: LaunchConfig) -> None:
        cluster, is_cooperative = self._grouping()
        if (config.cluster, config.is_cooperative) != (cluster, is_cooperative):
            raise NotImplementedError(
                f"config must keep the node's cluster={cluster} and is_cooperative={is_cooperative}, "
                "which an update cannot change"
            )

    @property
    def config(self) -> LaunchConfig:
        """The shape of the launch, and whether it is cooperative."""
        cluster, is_cooperative = self._grouping()
        grid = tuple(blocks // group for blocks, group in zip(self.grid, cluster or (1, 1, 1), strict=True))
        return LaunchConfig(grid, cluster, self.block, self.shmem_size, is_cooperative)

    def update(
        self, *, config: LaunchConfig | None = None, kernel: Kernel | None = None, args: Iterable[object] | None = None
    ) -> None:
        """Replace what is given. A new `kernel` needs `args`."""
        if kernel is not None and args is None:
            raise ValueError("changing kernel requires args, which is () for a kernel that takes none")
        shape = self.config if config is None else config
        if args is not None:
            work = _work.kernel_work(shape, self.kernel if kernel is None else kernel, args)
        else:
            work, current = Work(NodeType.CU_GRAPH_NODE_TYPE_KERNEL), self._ask("cuGraphKernelNodeGetParams")
            for member in ("func", "kern", "ctx", "kernelParams", "extra"):
                setattr(work.params.kernel, member, getattr(current, member))
            _work.set_shape(work.params.kernel, shape)
        self._check_grouping(shape)
        self._update(work)
        if config is not None:
            _native.set_launch_attributes(self._live_handle(), config)


class AllocNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_MEM_ALLOC):
    """Allocates memory, which lasts until a `FreeNode` of this or another graph runs."""

    __slots__ = ()
    _shown = ("dptr", "bytesize")

    dptr = _field("cuGraphMemAllocNodeGetParams", "dptr", "The address.")
    bytesize = _field("cuGraphMemAllocNodeGetParams", "bytesize", "The number of bytes.")

    @property
    def device_id(self) -> int:
        """The ordinal of the memory's device."""
        return int(self._ask("cuGraphMemAllocNodeGetParams").poolProps.location.id)

    @property
    def memory_type(self) -> GraphMemoryType:
        """Where the memory lives."""
        pool = self._ask("cuGraphMemAllocNodeGetParams").poolProps
        if pool.allocType != driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED:
            return GraphMemoryType.MANAGED
        is_device = pool.location.type == driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        return GraphMemoryType.DEVICE if is_device else GraphMemoryType.HOST

    @property
    def peer_access(self) -> tuple[int, ...]:
        """The ordinals of the devices that were given access."""
        return tuple(access.location.id for access in self._ask("cuGraphMemAllocNodeGetParams").accessDescs)


class FreeNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_MEM_FREE):
    """Frees what an `AllocNode` allocated."""

    __slots__ = ()
    _shown = ("dptr",)

    @property
    def dptr(self) -> int:
        """The address."""
        return int(self._ask("cuGraphMemFreeNodeGetParams"))


class MemsetNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_MEMSET):
    """Fills rows of memory."""

    __slots__ = ()
    _shown = ("dptr", "value", "width", "height")

    dptr = _field("cuGraphMemsetNodeGetParams", "dst", "The address of the first row.")
    value = _field("cuGraphMemsetNodeGetParams", "value", "The element, as an unsigned integer.")
    element_size = _field("cuGraphMemsetNodeGetParams", "elementSize", "The bytes in an element.")
    width = _field("cuGraphMemsetNodeGetParams", "width", "The elements in a row.")
    height = _field("cuGraphMemsetNodeGetParams", "height", "The number of rows.")
    pitch = _field("cuGraphMemsetNodeGetParams", "pitch", "The bytes from one row to the next.")

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        value: "int | ReadableBuffer | None" = None,
        width: int | None = None,
        height: int | None = None,
        pitch: int | None = None,
        dst_owner: object = None,
    ) -> None:
        """Replace what is given. Before CUDA 13.2, the node moves to the current context."""
        work = _work.memset_work(
            _next_operand(self, "dst", dst, dst_owner, self.dptr),
            self.value.to_bytes(4, "little")[: self.element_size] if value is None else value,
            self.width if width is None else width,
            self.height if height is None else height,
            self.pitch if pitch is None else pitch,
            _own_context(self, "memset.ctx"),
        )
        self._update(work)


class MemcpyNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_MEMCPY):
    """Copies memory."""

    __slots__ = ()
    _shown = ("dst", "src", "size")

    size = _field("cuGraphMemcpyNodeGetParams", "WidthInBytes", "The number of bytes.")

    def _address(self, side: str) -> int:
        params = self._ask("cuGraphMemcpyNodeGetParams")
        is_host = getattr(params, f"{side}MemoryType") == driver.CUmemorytype.CU_MEMORYTYPE_HOST
        return int(getattr(params, f"{side}Host" if is_host else f"{side}Device"))

    @property
    def dst(self) -> int:
        """The address that is written."""
        return self._address("dst")

    @property
    def src(self) -> int:
        """The address that is read."""
        return self._address("src")

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        src: Buffer | int | None = None,
        size: int | None = None,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> None:
        """Replace what is given. Before CUDA 13.2, the node moves to the current context."""
        params = self._ask("cuGraphMemcpyNodeGetParams")
        offsets = [getattr(params, side + axis) for side in ("dst", "src") for axis in ("XInBytes", "Y", "Z")]
        has_array = driver.CUmemorytype.CU_MEMORYTYPE_ARRAY in (params.dstMemoryType, params.srcMemoryType)
        if has_array or any(offsets) or params.Height > 1 or params.Depth > 1:
            raise NotImplementedError("only a copy of one run of bytes, between two addresses, can be updated")
        target = _next_operand(self, "dst", dst, dst_owner, self.dst)
        source = _next_operand(self, "src", src, src_owner, self.src)
        context = _own_context(self, "memcpy.copyCtx")
        self._update(_work.memcpy_work(target, source, self.size if size is None else size, context))


class ChildGraphNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_GRAPH):
    """Runs its own copy of another graph."""

    __slots__ = ()

    @property
    def child_graph(self) -> "upward.GraphDefinition":
        """The copy, which can be edited. It is valid until the node is updated or destroyed."""
        handle = int(self._ask("cuGraphChildGraphNodeGetGraph"))
        if not self._state.graphs:
            self._graph.set_inner_graphs(self._state, [handle])
        return upward.GraphDefinition._view(self._state.graphs[0])

    def update(self, child: "upward.GraphDefinition") -> None:
        """Replace the graph with a copy of `child`."""
        source = child_state(child)
        if source.root is self._graph.root:
            raise ValueError("child must not be part of the graph that this node is in")
        self._update(_work.child_work(source))


class EventRecordNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_EVENT_RECORD):
    """Records an event."""

    __slots__ = ()

    @property
    def event(self) -> Event:
        """The event."""
        return event_at(int(self._ask("cuGraphEventRecordNodeGetEvent")))

    def update(self, event: Event) -> None:
        """Record another event."""
        self._update(_work.record_work(event))


class EventWaitNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_WAIT_EVENT):
    """Waits for an event."""

    __slots__ = ()

    @property
    def event(self) -> Event:
        """The event."""
        return event_at(int(self._ask("cuGraphEventWaitNodeGetEvent")))

    def update(self, event: Event) -> None:
        """Wait for another event."""
        self._update(_work.wait_work(event))


class HostCallbackNode(GraphNode, node_type=NodeType.CU_GRAPH_NODE_TYPE_HOST):
    """Calls a function on the host."""

    __slots__ = ()

    @property
    def callback(self) -> Any:
        """The Python callable, or None for a C function. It hides the method: `join().callback(fn)` adds another."""
        params = self._ask("cuGraphHostNodeGetParams")
        return _native.python_callable_at(params.userData) if int(params.fn) == _native.HOST_NODE_FUNCTION else None

    def update(self, fn: Callable[..., object], *, user_data: "int | ReadableBuffer | None" = None) -> None:
        """Call another function."""
        self._update(_work.host_work(fn, user_data))
