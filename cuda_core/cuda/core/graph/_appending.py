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
        """Add a launch of `kernel`. `config`, `args` and the errors are as in `cuda.core.launch`."""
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
        """Add an empty node that also comes after all of `nodes`. Raises `ValueError` if one is in another graph."""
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
        """Add an allocation of `size` bytes. Its address, the node's `dptr`, is the same at every launch.

        device: where the memory is. By default, the current device.
        memory_type: "device", "host" or "managed". The last needs CUDA 13.
        peer_access: other devices that may use the memory.

        Raises `ValueError` for any other type, and `CUDAError` for one that the driver does not support.
        """
        return self._append(upward.AllocNode, _work.alloc_work(size, device, memory_type, peer_access))

    def deallocate(self, dptr: int) -> "upward.FreeNode":
        """Add a release of the memory at `dptr`, which an `AllocNode` allocates."""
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
        """Add a fill of rows of memory.

        dst: a `Buffer`, which the graph keeps alive, or an address.
        value: the element: one byte as an int, or a bytes-like pattern of 1, 2 or 4 bytes.
        width: the elements in a row.
        height: the number of rows.
        pitch: the bytes from one row to the next.
        dst_owner: an object for the graph to keep alive, if `dst` is an address.

        Raises `ValueError` if the rows do not fit in the `Buffer`, or it comes with an owner.
        """
        work = _work.memset_work(operand(dst, dst_owner, "dst"), value, width, height, pitch)
        return self._append(upward.MemsetNode, work)

    def memcpy(
        self, dst: Buffer | int, src: Buffer | int, size: int, *, dst_owner: object = None, src_owner: object = None
    ) -> "upward.MemcpyNode":
        """Add a copy of `size` bytes from `src` to `dst`, each a `Buffer` or an address.

        The graph keeps a `Buffer` alive, and the `dst_owner` or `src_owner` that is given for an address.

        Raises `ValueError` if a `Buffer` is too small, or comes with an owner.
        """
        work = _work.memcpy_work(operand(dst, dst_owner, "dst"), operand(src, src_owner, "src"), size)
        return self._append(upward.MemcpyNode, work)

    def embed(self, child: "upward.GraphDefinition") -> "upward.ChildGraphNode":
        """Add a copy of the graph `child`. Raises `CUDAError` if that allocates, frees or holds conditionals."""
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
        """Add a call of `fn` at every replay. It, `user_data` and the errors are as in `host_launch`."""
        return self._append(upward.HostCallbackNode, _work.host_work(fn, user_data))

    def if_then(self, condition: GraphCondition) -> "upward.IfNode":
        """Add a node that runs its `then` unless `condition` is 0.

        Raises `CUDAError` if the condition already has a node, or was created for another graph.
        """
        return self._append_conditional(upward.IfNode, condition, GraphConditionalType.IF, 1)

    def if_else(self, condition: GraphCondition) -> "upward.IfElseNode":
        """Add a node that runs its `else_` if `condition` is 0, and otherwise its `then`. Needs CUDA 12.8.

        Raises as `if_then` does.
        """
        return self._append_conditional(upward.IfElseNode, condition, GraphConditionalType.IF, 2)

    def while_loop(self, condition: GraphCondition) -> "upward.WhileNode":
        """Add a node that runs its `body` until `condition` is 0. Raises as `if_then` does."""
        return self._append_conditional(upward.WhileNode, condition, GraphConditionalType.WHILE, 1)

    def switch(self, condition: GraphCondition, count: int) -> "upward.SwitchNode":
        """Add a node of `count` branches, which runs the one that `condition` numbers, if any. Needs CUDA 12.8.

        Raises as `if_then` does.
        """
        return self._append_conditional(upward.SwitchNode, condition, GraphConditionalType.SWITCH, count)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")
