"""Checks a node's arguments, and describes it to the driver. Adding a node and both kinds of update start here."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from cuda.core._base import checks, driver
from cuda.core._base.checks import fill_pattern, integer
from cuda.core._base.keeping import claim_of
from cuda.core._base.ownership import handle_of, resource_of
from cuda.core._base.versions import require_cuda
from cuda.core._objects.context import Context
from cuda.core._objects.device import Device
from cuda.core._objects.event import Event
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.host_function import HostFunction
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.memory.locations import READ_WRITE, Kind, access_for, raw_location, to_driver
from cuda.core.graph import _native
from cuda.core.graph._native import the_current_context
from cuda.core.graph._owners import event_owners
from cuda.core.typing import GraphMemoryType

if TYPE_CHECKING:
    from cuda.core.graph._state import GraphState

NodeType = driver.GraphNodeType


class Work:
    """A node's parameters, and what they need to stay valid. With no `owners`, a node keeps those that it has."""

    __slots__ = ("child", "owners", "params")

    def __init__(self, kind: NodeType, *owners: object) -> None:
        self.params = driver.GraphNodeParams()
        self.params.type = kind
        self.owners = owners
        self.child: GraphState | None = None

    @property
    def address(self) -> int:
        return self.params.ptr


class Operand:
    """Memory that a node reads or writes. The size is known only for a `Buffer`."""

    __slots__ = ("address", "owner", "size")

    def __init__(self, address: int, size: int | None, owner: object) -> None:
        self.address, self.size, self.owner = address, size, owner

    def check_fits(self, extent: int, name: str) -> None:
        if self.size is not None and extent > self.size:
            raise ValueError(f"the node would reach {extent} bytes into {name}, which has only {self.size}")


def operand(memory: object, owner: object, name: str) -> Operand:
    if isinstance(memory, Buffer):
        if owner is not None:
            raise ValueError(f"{name}_owner is only for an address, and {name} is a Buffer, which is kept anyway")
        return Operand(memory.handle, memory.size, claim_of(memory))
    try:
        address = checks.address(memory, name)
    except TypeError:
        raise TypeError(f"{name} must be a Buffer or an address, not {type(memory).__name__}") from None
    return Operand(address, None, claim_of(owner))


def set_shape(params: driver.KernelNodeParams_v3, config: LaunchConfig) -> None:
    params.grid_dim_x, params.grid_dim_y, params.grid_dim_z = _native.grid_in_blocks(config)
    params.block_dim_x, params.block_dim_y, params.block_dim_z = config.block
    params.shared_mem_bytes = config.shmem_size


def memcpy_work(dst: Operand, src: Operand, size: int, context: Context | None = None) -> Work:
    size, context = integer(size, "size"), context or the_current_context()
    dst.check_fits(size, "dst")
    src.check_fits(size, "src")
    work = Work(NodeType.MEMCPY, dst, src, resource_of(context))
    params = work.params.memcpy
    params.copy_ctx = handle_of(context)
    copy = params.copy_params
    copy.dst_memory_type = copy.src_memory_type = driver.MemoryType.UNIFIED
    copy.dst_device, copy.src_device = dst.address, src.address
    copy.width_in_bytes, copy.height, copy.depth = size, 1, 1
    return work


def memset_work(
    dst: Operand, value: object, width: int, height: int, pitch: int, context: Context | None = None
) -> Work:
    pattern, context = fill_pattern(value), context or the_current_context()
    width, height, pitch = integer(width, "width"), integer(height, "height"), integer(pitch, "pitch")
    dst.check_fits((height - 1) * pitch + width * len(pattern), "dst")
    work = Work(NodeType.MEMSET, dst, resource_of(context))
    params = work.params.memset
    params.dst, params.value, params.element_size = dst.address, int.from_bytes(pattern, "little"), len(pattern)
    params.width, params.height, params.pitch, params.ctx = width, height, pitch, handle_of(context)
    return work


def host_work(fn: Callable[..., object], user_data: Any) -> Work:
    function = HostFunction(fn, user_data)
    work = Work(NodeType.HOST, function)
    work.params.host.fn = _native.HOST_NODE_FUNCTION
    work.params.host.user_data = id(function)
    return work


def record_work(event: Event) -> Work:
    work = Work(NodeType.EVENT_RECORD, *event_owners(event))
    work.params.event_record.event = handle_of(event)
    return work


def wait_work(event: Event) -> Work:
    work = Work(NodeType.WAIT_EVENT, *event_owners(event))
    work.params.event_wait.event = handle_of(event)
    return work


def child_work(graph: "GraphState") -> Work:
    """The driver clones the graph, with its owners."""
    work = Work(NodeType.GRAPH)
    work.params.graph.graph = graph.handle_to_copy()
    work.child = graph
    return work


def alloc_work(size: int, device: Device | int | None, memory_type: str, peers: Iterable[Device | int] | None) -> Work:
    choices = [str(member) for member in GraphMemoryType]
    if memory_type not in choices:
        raise ValueError(f"Invalid memory_type: {memory_type!r} is not one of {choices}")
    work = Work(NodeType.MEM_ALLOC)
    params = work.params.alloc
    params.bytesize = integer(size, "size")
    is_managed = memory_type == GraphMemoryType.MANAGED
    if is_managed:
        require_cuda(13000, "Allocating managed memory in a graph")
    params.pool_props.alloc_type = driver.MemAllocationType.MANAGED if is_managed else driver.MemAllocationType.PINNED
    is_host = memory_type == GraphMemoryType.HOST
    params.pool_props.location = raw_location(Kind.HOST) if is_host else to_driver(Device(device))
    if access := [access_for(to_driver(Device(peer)), READ_WRITE) for peer in peers or ()]:
        params.access_descs, params.access_desc_count = access, len(access)
    return work


def free_work(dptr: int) -> Work:
    work = Work(NodeType.MEM_FREE)
    work.params.free.dptr = checks.address(dptr, "dptr")
    return work
