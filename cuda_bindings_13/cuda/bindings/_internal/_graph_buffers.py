# Copied from shared_codegen/support/cuda/bindings/_internal/_graph_buffers.py. Do not edit: run `nox -s regen`.
"""Keeps a buffer that was given to a graph node for as long as a graph, clone or executable has that node.

It is imported when a node is first given one. Buffers are filed by node, as setting a node does not name its graph.
Each method that the bindings call takes the module of status tuples, then the call's handles in their order in C.
"""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

# By the argument or member that each was given as. Never changed once made, so graphs can share them.
Buffers = dict[str, object]

_CHILD_GRAPH, _CONDITIONAL = 4, 13  # types of node


def _ask(module: str, function: str, *arguments: int) -> list[Any] | None:
    """The outputs of `cuGraph<function>` or of its twin in the runtime, or None if it fails."""
    prefix = "cuGraph" if module.endswith("driver") else "cudaGraph"
    status, *outputs = getattr(import_module(module), prefix + function)(*arguments)
    return None if status else outputs


def _nodes_of(module: str, graph: int) -> list[int]:
    _, count = _ask(module, "GetNodes", graph, 0) or ([], 0)
    nodes, count = (count and _ask(module, "GetNodes", graph, count)) or ([], 0)
    return [int(node) for node in nodes[:count]]


def _with_descendants(module: str, node: int) -> Iterator[tuple[int, int]]:
    """The node and those of its child graph, each with its type."""
    (kind,) = _ask(module, "NodeGetType", node) or [-1]
    yield node, kind
    if kind == _CHILD_GRAPH:
        for child in _ask(module, "ChildGraphNodeGetGraph", node) or []:
            for inner in _nodes_of(module, int(child)):
                yield from _with_descendants(module, inner)


def _child_in(parameters: Any) -> int:
    """The graph in a struct that describes any type of node, or 0."""
    return int(parameters.graph.graph) if getattr(parameters, "type", None) == _CHILD_GRAPH else 0


class Keeper:
    def __init__(self) -> None:
        self._by_node: dict[int, Buffers] = {}
        self._by_executable: dict[int, dict[int, Buffers]] = {}

    def _gather(self, module: str, graph: int) -> dict[int, Buffers]:
        """What a copy of the graph needs, by node."""
        gathered = {}
        for node in _nodes_of(module, graph) if self._by_node else []:
            found = list(_with_descendants(module, node))
            buffers = self._by_node.get(node, {})
            if any(kind == _CONDITIONAL for _, kind in found):
                # Before CUDA 13.2 nothing says which graphs are its bodies, so any node may be in them.
                buffers = buffers | {"nested": list(self._by_node.copy().values())}
            elif nested := [kept for inner, _ in found[1:] if (kept := self._by_node.get(inner))]:
                buffers = buffers | {"nested": [buffers.get("nested"), *nested]}
            if buffers:
                gathered[node] = buffers
        return gathered

    def _replace(self, module: str, nodes: dict[int, Buffers], node: int, given: Buffers | None, child: int) -> None:
        """An address replaces nothing, as `GetParams` gives the buffers that are kept here as addresses."""
        if child and (nested := self._gather(module, child)):
            given = (given or {}) | {"child graph": nested}
        if given:
            nodes[node] = nodes.get(node, {}) | given

    def add_node(
        self, module: str, node: int, graph: int, child: int = 0, *, given: Buffers | None, parameters: Any
    ) -> None:
        self.set_node(module, node, child, given=given, parameters=parameters)

    def set_node(self, module: str, node: int, child: int = 0, *, given: Buffers | None, parameters: Any) -> None:
        self._replace(module, self._by_node, node, given, child or _child_in(parameters))

    def set_executable_node(
        self, module: str, executable: int, node: int, child: int = 0, *, given: Buffers | None, parameters: Any
    ) -> None:
        nodes = self._by_executable.setdefault(executable, {})
        self._replace(module, nodes, node, given, child or _child_in(parameters))

    def fill_executable(self, module: str, executable: int, graph: int) -> None:
        if gathered := self._gather(module, graph):
            self._by_executable[executable] = gathered
        else:
            self._by_executable.pop(executable, None)

    def clone(self, module: str, clone: int, original: int) -> None:
        for node, buffers in self._gather(module, original).items():
            for twin in _ask(module, "NodeFindInClone", node, clone) or []:
                self._by_node[int(twin)] = buffers

    # These run before the call, as another thread may get the same handle right after it.
    # Each returns what to call if it succeeds.

    def destroy_graph(self, module: str, graph: int) -> Callable[[], None]:
        return self._destroy_nodes(module, _nodes_of(module, graph) if self._by_node else [])

    def destroy_node(self, module: str, node: int) -> Callable[[], None]:
        return self._destroy_nodes(module, [node] if self._by_node else [])

    def destroy_executable(self, module: str, executable: int) -> Callable[[], None]:
        return _releaser(self._by_executable, [executable])

    def _destroy_nodes(self, module: str, nodes: list[int]) -> Callable[[], None]:
        return _releaser(self._by_node, [inner for node in nodes for inner, _ in _with_descendants(module, node)])


def _releaser(table: dict[int, Any], handles: list[int]) -> Callable[[], None]:
    doomed = [(handle, kept) for handle in handles if (kept := table.get(handle)) is not None]

    def release() -> None:
        for handle, kept in doomed:
            if table.get(handle) is kept:
                table.pop(handle, None)

    return release


keeper = Keeper()
