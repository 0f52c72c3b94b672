"""The methods that add a node. A definition adds it with no predecessor, and a node adds it after itself."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from cuda.core._base import upward
from cuda.core._objects.device import Device
from cuda.core._objects.event import Event
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.memory.buffer import Buffer
from cuda.core.graph import _work
from cuda.core.graph._native import KernelWork, set_launch_attributes, the_current_context
from cuda.core.graph._state import GraphCondition, GraphState
from cuda.core.graph._topology import View, node_view
from cuda.core.graph._work import Work, operand
from cuda.core.typing import GraphConditionalType, GraphMemoryType

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_Node = TypeVar("_Node", bound="upward.GraphNode")


def child_state(child: object) -> GraphState:
    if not isinstance(child, upward.GraphDefinition):
        raise TypeError(f"child must be a GraphDefinition, not {type(child).__name__}")
    return child._graph


class Appender(View):
    __slots__ = ("__weakref__",)

    def _append_conditional(
        self, kind: type[_Node], condition: GraphCondition, how: GraphConditionalType, count: int
    ) -> _Node:
        node = self._graph.add_conditional(condition, how, count, the_current_context(), self._predecessors())
        return node_view(kind, self._graph, node)

    def launch(self, config: LaunchConfig, kernel: Kernel, *args: object) -> "upward.KernelNode":
        """Add a kernel. The arguments are checked as `launch` checks them."""
        work = KernelWork(config, kernel, args)
        node = self._append(upward.KernelNode, work)
        if work.has_attributes:
            try:
                set_launch_attributes(node._live_handle(), config)
            except BaseException:
                node.destroy()
                raise
        return node

    def join(self, *nodes: "upward.GraphNode") -> "upward.EmptyNode":
        """Add an empty node that also comes after all of `nodes`."""
        after = list(dict.fromkeys(self._predecessors() + self._handles_of(nodes)))
        return node_view(upward.EmptyNode, self._graph, self._graph.add(Work(_work.NodeType.EMPTY), after))

    def allocate(
        self,
        size: int,
        *,
        device: Device | int | None = None,
        memory_type: GraphMemoryType | str = GraphMemoryType.DEVICE,
        peer_access: Iterable[Device | int] | None = None,
    ) -> "upward.AllocNode":
        """Add an allocation. Its address, `dptr`, is the same at every launch."""
        return self._append(upward.AllocNode, _work.alloc_work(size, device, memory_type, peer_access))

    def deallocate(self, dptr: int) -> "upward.FreeNode":
        """Add a release of the memory that an `AllocNode` allocates."""
        return self._append(upward.FreeNode, _work.free_work(dptr))

    def memset(
        self,
        dst: Buffer | int,
        value: "int | ReadableBuffer",
        width: int,
        height: int = 1,
        pitch: int = 0,
        *,
        dst_owner: object = None,
    ) -> "upward.MemsetNode":
        """Add a fill of `height` rows, `pitch` bytes apart, each of `width` copies of a byte or of 2 or 4 bytes."""
        work = _work.memset_work(operand(dst, dst_owner, "dst"), value, width, height, pitch)
        return self._append(upward.MemsetNode, work)

    def memcpy(
        self, dst: Buffer | int, src: Buffer | int, size: int, *, dst_owner: object = None, src_owner: object = None
    ) -> "upward.MemcpyNode":
        """Add a copy of `size` bytes. The graph keeps a `Buffer` alive, and the owner given for an address."""
        work = _work.memcpy_work(operand(dst, dst_owner, "dst"), operand(src, src_owner, "src"), size)
        return self._append(upward.MemcpyNode, work)

    def embed(self, child: "upward.GraphDefinition") -> "upward.ChildGraphNode":
        """Add a copy of `child`, which may not allocate, free or hold conditionals."""
        return self._append(upward.ChildGraphNode, _work.child_work(child_state(child)))

    def record(self, event: Event) -> "upward.EventRecordNode":
        """Add a recording of `event`."""
        return self._append(upward.EventRecordNode, _work.record_work(event))

    def wait(self, event: Event) -> "upward.EventWaitNode":
        """Add a wait for `event`."""
        return self._append(upward.EventWaitNode, _work.wait_work(event))

    def callback(
        self, fn: Callable[..., object], *, user_data: "int | ReadableBuffer | None" = None
    ) -> "upward.HostCallbackNode":
        """Add a call of `fn` at every replay. The rules are those of `host_launch`."""
        return self._append(upward.HostCallbackNode, _work.host_work(fn, user_data))

    def if_then(self, condition: GraphCondition) -> "upward.IfNode":
        """Add a node that runs `then` unless the condition is 0."""
        return self._append_conditional(upward.IfNode, condition, GraphConditionalType.IF, 1)

    def if_else(self, condition: GraphCondition) -> "upward.IfElseNode":
        """Add a node that runs `else_` if the condition is 0, and otherwise `then`."""
        return self._append_conditional(upward.IfElseNode, condition, GraphConditionalType.IF, 2)

    def while_loop(self, condition: GraphCondition) -> "upward.WhileNode":
        """Add a node that runs `body` until the condition is 0."""
        return self._append_conditional(upward.WhileNode, condition, GraphConditionalType.WHILE, 1)

    def switch(self, condition: GraphCondition, count: int) -> "upward.SwitchNode":
        """Add a node that runs the one of `count` branches that the condition numbers, if there is one."""
        return self._append_conditional(upward.SwitchNode, condition, GraphConditionalType.SWITCH, count)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")
