"""A class for each kind of node. Their properties ask the driver, so they describe captured nodes too."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from cuda.core._base import driver, upward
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
from cuda.core.graph._topology import NodeProperty
from cuda.core.graph._work import NodeType, Operand, Work
from cuda.core.typing import GraphMemoryType

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_Attribute = driver.LaunchAttributeID
_HOST = driver.MemoryType.HOST
_offsets = attrgetter("dst_x_in_bytes", "dst_y", "dst_z", "src_x_in_bytes", "src_y", "src_z")


def _own_context(node: GraphNode, member: str) -> Context | None:
    """The node's context, where the driver can tell."""
    handle = attrgetter(member)(node._ask(driver.graph_node_get_params)) if has_cuda(13020) else 0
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


class EmptyNode(GraphNode, node_type=NodeType.EMPTY):
    """Does nothing but order other nodes."""

    __slots__ = ()


class KernelNode(GraphNode, node_type=NodeType.KERNEL):
    """Launches a kernel."""

    __slots__ = ()
    _shown = ("grid", "block")

    @NodeProperty
    def shmem_size(self) -> int:
        """A block's dynamic shared memory, in bytes."""
        return self._ask(driver.graph_kernel_node_get_params_v2).shared_mem_bytes

    @NodeProperty
    def grid(self) -> tuple[int, int, int]:
        """The number of blocks, even if they form clusters."""
        params = self._ask(driver.graph_kernel_node_get_params_v2)
        return params.grid_dim_x, params.grid_dim_y, params.grid_dim_z

    @NodeProperty
    def block(self) -> tuple[int, int, int]:
        """The number of threads in a block."""
        params = self._ask(driver.graph_kernel_node_get_params_v2)
        return params.block_dim_x, params.block_dim_y, params.block_dim_z

    @NodeProperty
    def kernel(self) -> Kernel:
        """The kernel."""
        params = self._ask(driver.graph_kernel_node_get_params_v2)
        return kernel_at(params.kern or params.func)

    def _attribute(self, attribute: _Attribute) -> driver.LaunchAttributeValue:
        return driver.graph_kernel_node_get_attribute(self._live_handle(), attribute)

    @NodeProperty
    def _grouping(self) -> tuple[tuple[int, int, int] | None, bool]:
        """The cluster, and whether the launch is cooperative."""
        cluster = self._attribute(_Attribute.CLUSTER_DIMENSION).cluster_dim
        is_cooperative = bool(self._attribute(_Attribute.COOPERATIVE).cooperative)
        return (cluster.x, cluster.y, cluster.z) if cluster.x else None, is_cooperative

    def _check_grouping(self, config: LaunchConfig) -> None:
        cluster, is_cooperative = self._grouping
        if (config.cluster, config.is_cooperative) != (cluster, is_cooperative):
            raise NotImplementedError(
                f"config must keep the node's cluster={cluster} and is_cooperative={is_cooperative}, "
                "which an update cannot change"
            )

    @property
    def config(self) -> LaunchConfig:
        """The shape of the launch, and whether it is cooperative."""
        cluster, is_cooperative = self._grouping
        grid, (x, y, z) = self.grid, cluster or (1, 1, 1)
        grid = grid[0] // x, grid[1] // y, grid[2] // z
        return LaunchConfig(grid, cluster, self.block, self.shmem_size, is_cooperative)

    def update(
        self, *, config: LaunchConfig | None = None, kernel: Kernel | None = None, args: Iterable[object] | None = None
    ) -> None:
        """Replace whichever of `config`, `kernel` and `args` is given. Executables that have the node are not affected.

        Raises `ValueError` for a `kernel` without `args`, `NotImplementedError` if `config` changes `cluster` or
        `is_cooperative`, and otherwise as `launch` does.
        """
        if kernel is not None and args is None:
            raise ValueError("changing kernel requires args, which is () for a kernel that takes none")
        shape = self.config if config is None else config
        work: Work | _native.KernelWork
        if args is not None:
            work = _native.KernelWork(shape, self.kernel if kernel is None else kernel, tuple(args))
        else:
            work, current = Work(NodeType.KERNEL), self._ask(driver.graph_kernel_node_get_params_v2)
            params = work.params.kernel
            params.func, params.kern, params.ctx = current.func, current.kern, current.ctx
            params.kernel_params, params.extra = current.kernel_params, current.extra
            _work.set_shape(params, shape)
        if config is not None:
            self._check_grouping(config)
        self._update(work)
        if config is not None:
            _native.set_launch_attributes(self._live_handle(), config)


class AllocNode(GraphNode, node_type=NodeType.MEM_ALLOC):
    """Allocates memory, which lasts until a `FreeNode` of this or another graph runs."""

    __slots__ = ()
    _shown = ("dptr", "bytesize")

    @NodeProperty
    def dptr(self) -> int:
        """The address."""
        return self._ask(driver.graph_mem_alloc_node_get_params).dptr

    @NodeProperty
    def bytesize(self) -> int:
        """The number of bytes."""
        return self._ask(driver.graph_mem_alloc_node_get_params).bytesize

    @NodeProperty
    def device_id(self) -> int:
        """The ordinal of the memory's device."""
        return self._ask(driver.graph_mem_alloc_node_get_params).pool_props.location.id

    @NodeProperty
    def memory_type(self) -> GraphMemoryType:
        """Where the memory lives."""
        pool = self._ask(driver.graph_mem_alloc_node_get_params).pool_props
        if pool.alloc_type != driver.MemAllocationType.PINNED:
            return GraphMemoryType.MANAGED
        is_device = pool.location.type == driver.MemLocationType.DEVICE
        return GraphMemoryType.DEVICE if is_device else GraphMemoryType.HOST

    @NodeProperty
    def peer_access(self) -> tuple[int, ...]:
        """The ordinals of the devices that were given access."""
        params = self._ask(driver.graph_mem_alloc_node_get_params)
        if not params.access_desc_count:
            return ()
        grants = driver.MemAccessDesc_v1.from_ptr(params.access_descs, params.access_desc_count)
        return tuple(access.location.id for access in grants)


class FreeNode(GraphNode, node_type=NodeType.MEM_FREE):
    """Frees what an `AllocNode` allocated."""

    __slots__ = ()
    _shown = ("dptr",)

    @NodeProperty
    def dptr(self) -> int:
        """The address."""
        return self._ask(driver.graph_mem_free_node_get_params)


class MemsetNode(GraphNode, node_type=NodeType.MEMSET):
    """Fills rows of memory."""

    __slots__ = ()
    _shown = ("dptr", "value", "width", "height")

    @NodeProperty
    def dptr(self) -> int:
        """The address of the first row."""
        return self._ask(driver.graph_memset_node_get_params).dst

    @NodeProperty
    def value(self) -> int:
        """The element, as an unsigned integer."""
        return self._ask(driver.graph_memset_node_get_params).value

    @NodeProperty
    def element_size(self) -> int:
        """The bytes in an element."""
        return self._ask(driver.graph_memset_node_get_params).element_size

    @NodeProperty
    def width(self) -> int:
        """The elements in a row."""
        return self._ask(driver.graph_memset_node_get_params).width

    @NodeProperty
    def height(self) -> int:
        """The number of rows."""
        return self._ask(driver.graph_memset_node_get_params).height

    @NodeProperty
    def pitch(self) -> int:
        """The bytes from one row to the next."""
        return self._ask(driver.graph_memset_node_get_params).pitch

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
        """Replace what is given. Before CUDA 13.2, the node moves to the current context.

        `dst`, `value`, `width`, `height`, `pitch`, `dst_owner` and the errors are as in `memset`.
        """
        current = self._ask(driver.graph_memset_node_get_params)
        work = _work.memset_work(
            _next_operand(self, "dst", dst, dst_owner, current.dst),
            current.value.to_bytes(4, "little")[: current.element_size] if value is None else value,
            current.width if width is None else width,
            current.height if height is None else height,
            current.pitch if pitch is None else pitch,
            _own_context(self, "memset.ctx"),
        )
        self._update(work)


def _addresses(copy: driver.MemCpy3d_v2) -> tuple[int, int]:
    """The destination and the source."""
    return (
        copy.dst_host if copy.dst_memory_type == _HOST else copy.dst_device,
        copy.src_host if copy.src_memory_type == _HOST else copy.src_device,
    )


class MemcpyNode(GraphNode, node_type=NodeType.MEMCPY):
    """Copies memory."""

    __slots__ = ()
    _shown = ("dst", "src", "size")

    @NodeProperty
    def size(self) -> int:
        """The number of bytes."""
        return self._ask(driver.graph_memcpy_node_get_params).width_in_bytes

    @NodeProperty
    def dst(self) -> int:
        """The address that is written."""
        return _addresses(self._ask(driver.graph_memcpy_node_get_params))[0]

    @NodeProperty
    def src(self) -> int:
        """The address that is read."""
        return _addresses(self._ask(driver.graph_memcpy_node_get_params))[1]

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        src: Buffer | int | None = None,
        size: int | None = None,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> None:
        """Replace what is given. Before CUDA 13.2, the node moves to the current context.

        `dst`, `src`, `size`, `dst_owner`, `src_owner` and the errors are as in `memcpy`. Raises `NotImplementedError`
        unless the node copies one run of bytes between two addresses.
        """
        params = self._ask(driver.graph_memcpy_node_get_params)
        has_array = driver.MemoryType.ARRAY in (params.dst_memory_type, params.src_memory_type)
        if has_array or any(_offsets(params)) or params.height > 1 or params.depth > 1:
            raise NotImplementedError("only a copy of one run of bytes, between two addresses, can be updated")
        written, read = _addresses(params)
        target = _next_operand(self, "dst", dst, dst_owner, written)
        source = _next_operand(self, "src", src, src_owner, read)
        context = _own_context(self, "memcpy.copy_ctx")
        self._update(_work.memcpy_work(target, source, params.width_in_bytes if size is None else size, context))


class ChildGraphNode(GraphNode, node_type=NodeType.GRAPH):
    """Runs its own copy of another graph."""

    __slots__ = ()

    @NodeProperty
    def child_graph(self) -> "upward.GraphDefinition":
        """The copy, which can be edited. It is valid until the node is updated or destroyed."""
        handle = self._ask(driver.graph_child_graph_node_get_graph)
        if not self._state.graphs:
            self._graph.set_inner_graphs(self._state, [handle])
        return upward.GraphDefinition._view(self._state.graphs[0])

    def update(self, child: "upward.GraphDefinition") -> None:
        """Replace the graph with a copy of `child`. Raises `ValueError` if that is a part of this node's graph."""
        source = child_state(child)
        if source.root is self._graph.root:
            raise ValueError("child must not be part of the graph that this node is in")
        self._update(_work.child_work(source))


class EventRecordNode(GraphNode, node_type=NodeType.EVENT_RECORD):
    """Records an event."""

    __slots__ = ()

    @property
    def event(self) -> Event:
        """The event."""
        return event_at(self._event_handle)

    @NodeProperty
    def _event_handle(self) -> int:
        return self._ask(driver.graph_event_record_node_get_event)

    def update(self, event: Event) -> None:
        """Record `event` instead."""
        self._update(_work.record_work(event))


class EventWaitNode(GraphNode, node_type=NodeType.WAIT_EVENT):
    """Waits for an event."""

    __slots__ = ()

    @property
    def event(self) -> Event:
        """The event."""
        return event_at(self._event_handle)

    @NodeProperty
    def _event_handle(self) -> int:
        return self._ask(driver.graph_event_wait_node_get_event)

    def update(self, event: Event) -> None:
        """Wait for `event` instead."""
        self._update(_work.wait_work(event))


class HostCallbackNode(GraphNode, node_type=NodeType.HOST):
    """Calls a function on the host."""

    __slots__ = ()

    @NodeProperty
    def callback(self) -> Any:
        """The Python callable, or None for a C function. It hides the method: `join().callback(fn)` adds another."""
        params = self._ask(driver.graph_host_node_get_params)
        return _native.python_callable_at(params.user_data) if params.fn == _native.HOST_NODE_FUNCTION else None

    def update(self, fn: Callable[..., object], *, user_data: "int | ReadableBuffer | None" = None) -> None:
        """Call `fn` instead. It and `user_data` are as in `host_launch`."""
        self._update(_work.host_work(fn, user_data))
