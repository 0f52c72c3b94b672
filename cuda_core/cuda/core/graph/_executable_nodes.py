"""The nodes of an executable. A change affects its later launches, and never the definition."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from cuda.core._base import driver, upward
from cuda.core._base.ownership import resource_of
from cuda.core._objects.event import Event
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.memory.buffer import Buffer
from cuda.core.graph import _typed_nodes as nodes
from cuda.core.graph import _work
from cuda.core.graph._appending import child_state
from cuda.core.graph._native import KernelWork, RootGraph
from cuda.core.graph._work import Work, operand

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from cuda.core.graph._executable import Graph


class ExecutableGraphNode:
    """An executable's copy of a node, from `graph[node]`. A change affects later launches, and never the definition.

    An update raises as adding such a node does, and `CUDAError` if the driver cannot make the change.
    """

    __slots__ = ("_executable", "_node")
    _executable: "Graph"
    _node: Any

    def __init__(self) -> None:
        raise RuntimeError(f"an {type(self).__name__} cannot be made directly: use graph[node]")

    def _update(self, work: Work | KernelWork) -> None:
        self._executable._update_node(self._node._live_handle(), work)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} graph={int(self._executable.handle):#x} node={self._node._state.handle:#x}>"


class _Switchable(ExecutableGraphNode):
    __slots__ = ()

    def _call(self, function: Callable[..., Any], *arguments: int) -> Any:
        executable = resource_of(self._executable)
        return function(executable.handle, self._node._live_handle(), *arguments)

    @property
    def is_enabled(self) -> bool:
        """Whether the node does its work."""
        return bool(self._call(driver.graph_node_get_enabled))

    def enable(self) -> None:
        """Make the node do its work again."""
        self._call(driver.graph_node_set_enabled, 1)

    def disable(self) -> None:
        """Make the node act as an empty one."""
        self._call(driver.graph_node_set_enabled, 0)


class ExecutableKernelNode(_Switchable):
    """A `KernelNode` in an executable."""

    __slots__ = ()

    def update(self, *, config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> None:
        """Replace the launch with one of `kernel`, `config` and `args`. The priority and scheduling policy stay.

        Raises `NotImplementedError` if `config` changes `cluster` or `is_cooperative`.
        """
        work = KernelWork(config, kernel, tuple(args))
        self._node._check_grouping(config)
        self._update(work)


class ExecutableMemsetNode(_Switchable):
    """A `MemsetNode` in an executable."""

    __slots__ = ()

    def update(
        self, *, dst: Buffer | int, value: "int | ReadableBuffer", width: int, height: int = 1, pitch: int = 0
    ) -> None:
        """Replace the fill. `dst`, `value`, `width`, `height` and `pitch` are as in `GraphNode.memset`."""
        self._update(_work.memset_work(operand(dst, None, "dst"), value, width, height, pitch))


class ExecutableMemcpyNode(_Switchable):
    """A `MemcpyNode` in an executable."""

    __slots__ = ()

    def update(self, *, dst: Buffer | int, src: Buffer | int, size: int) -> None:
        """Replace the copy with one of `size` bytes from `src` to `dst`, each a `Buffer` or an address."""
        self._update(_work.memcpy_work(operand(dst, None, "dst"), operand(src, None, "src"), size))


class ExecutableChildGraphNode(ExecutableGraphNode):
    """A `ChildGraphNode` in an executable."""

    __slots__ = ()

    def update(self, child: "upward.GraphDefinition") -> None:
        """Take the parameters of `child`, which has the topology of the graph that the node holds."""
        source = child_state(child)
        work = _work.child_work(source)
        # A clone holds the owners that the child has now, whatever becomes of the child.
        clone = RootGraph()
        work.owners = (clone,)
        clone.adopt(driver.graph_clone(source.handle))
        self._update(work)


class ExecutableEventRecordNode(ExecutableGraphNode):
    """An `EventRecordNode` in an executable."""

    __slots__ = ()

    def update(self, event: Event) -> None:
        """Record `event` instead."""
        self._update(_work.record_work(event))


class ExecutableEventWaitNode(ExecutableGraphNode):
    """An `EventWaitNode` in an executable."""

    __slots__ = ()

    def update(self, event: Event) -> None:
        """Wait for `event` instead."""
        self._update(_work.wait_work(event))


class ExecutableHostCallbackNode(ExecutableGraphNode):
    """A `HostCallbackNode` in an executable."""

    __slots__ = ()

    def update(self, fn: Callable[..., object], *, user_data: "int | ReadableBuffer | None" = None) -> None:
        """Call `fn` instead. It and `user_data` are as in `host_launch`."""
        self._update(_work.host_work(fn, user_data))


_CLASSES: dict[type, type[ExecutableGraphNode]] = {
    nodes.KernelNode: ExecutableKernelNode,
    nodes.MemsetNode: ExecutableMemsetNode,
    nodes.MemcpyNode: ExecutableMemcpyNode,
    nodes.ChildGraphNode: ExecutableChildGraphNode,
    nodes.EventRecordNode: ExecutableEventRecordNode,
    nodes.EventWaitNode: ExecutableEventWaitNode,
    nodes.HostCallbackNode: ExecutableHostCallbackNode,
}


def executable_node(executable: "Graph", node: "upward.GraphNode") -> ExecutableGraphNode:
    kind = _CLASSES.get(type(node))
    if kind is None:
        choices = ", ".join(each.__name__ for each in _CLASSES)
        raise TypeError(f"node must be one that an executable can update ({choices}), not {type(node).__name__}")
    node._live_handle()
    view = kind.__new__(kind)
    view._executable, view._node = executable, node
    return view
