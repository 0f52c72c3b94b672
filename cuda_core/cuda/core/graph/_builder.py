"""Graphs that are captured from streams."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self
from weakref import ref

from cuda.core._base import captures, driver
from cuda.core._base.checks import integer
from cuda.core._base.errors import CUDAError, warn_of_failed_release
from cuda.core._base.ownership import Resource, resource_of
from cuda.core._base.process import generation
from cuda.core._objects.launch.host_function import host_launch
from cuda.core._objects.stream import Capturer, Stream, StreamScope
from cuda.core.graph._capture import OpenCapture
from cuda.core.graph._definition import GraphDefinition
from cuda.core.graph._executable import Graph
from cuda.core.graph._options import GraphCompleteOptions, GraphDebugPrintOptions
from cuda.core.graph._state import GraphCondition, GraphState, NodeState
from cuda.core.graph._work import child_work
from cuda.core.typing import GraphConditionalType

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_MODES = {name: driver.StreamCaptureMode[name.upper()] for name in ("global", "thread_local", "relaxed")}
_MODE_NAMES = tuple(_MODES)
_ACTIVE, _INVALIDATED = driver.StreamCaptureStatus.ACTIVE, driver.StreamCaptureStatus.INVALIDATED


class GraphBuilder(Capturer):
    """Turns the work queued on it into a graph. It is accepted wherever a stream is.

    A builder is the primary one of a graph, a fork from `split`, or the body of a conditional.

    It comes from `Device.create_graph_builder` or `Stream.create_graph_builder`. A method that adds to the graph raises
    `RuntimeError` unless the builder is building.
    """

    _stream: Stream
    _graph: GraphState | None  # None until a primary builder begins.
    _parent: "GraphBuilder | None"  # A capture must not end because its builder was dropped before a fork or body.
    _bodies: "dict[ref[GraphBuilder], None]"  # Of the whole graph, oldest first.
    _lock: threading.RLock  # Over beginning and ending, so that any thread can close the builder.
    _capture: OpenCapture | None = None  # The one that this builder began, and has to end.
    _ending: Resource | None = None  # Ends it if the builder is dropped.
    _generation: int
    _is_fork = False
    _has_ended = False

    def __init__(self) -> None:
        raise NotImplementedError(
            "a GraphBuilder cannot be made directly: use Device.create_graph_builder() or Stream.create_graph_builder()"
        )

    @classmethod
    def _create(cls, stream: Stream, graph: GraphState | None = None, parent: "GraphBuilder | None" = None) -> Self:
        builder = cls.__new__(cls)
        builder._hold(stream)
        builder._stream, builder._graph, builder._parent = stream, graph, parent
        builder._bodies = {} if parent is None else parent._bodies
        builder._lock = threading.RLock() if parent is None else parent._lock
        builder._generation = generation()
        return builder

    def begin_building(self, mode: str | None = "relaxed") -> Self:
        """Start capturing, and return the builder.

        mode: "relaxed", "global" or "thread_local". With the last two, CUDA refuses calls that are unsafe meanwhile.

        Raises `RuntimeError` if the builder is building or has ended, and `ValueError` for any other mode.
        """
        resource_of(self)
        with self._lock:
            self._begin(mode)
        return self

    def _begin(self, mode: str | None) -> None:
        if self._has_ended:
            raise RuntimeError("this GraphBuilder has ended, and cannot resume: create another")
        if self._is_open or self._is_fork:
            raise RuntimeError("this GraphBuilder is already building")
        if (mode or "relaxed") not in _MODE_NAMES:
            raise ValueError(f"mode must be one of {_MODE_NAMES}, not {mode!r}")
        capture = OpenCapture(self._queue, _MODES[mode or "relaxed"], self._graph)
        self._graph, self._capture = capture.graph, capture
        self._ending = capture.ending(self._outer_ending())

    def _outer_ending(self) -> Resource | None:
        builder = self._parent
        while builder is not None and builder._ending is None:
            builder = builder._parent
        return None if builder is None else builder._ending

    @property
    def _is_open(self) -> bool:
        capture = self._capture  # Read once, here and below, as another thread may close the builder.
        return capture is not None and capture.is_open

    def end_building(self) -> Self:
        """Stop capturing, and return the builder.

        Raises `RuntimeError` if it is a fork or is not building. If the capture failed, raises `CUDAError`, and the
        builder is left with no graph.
        """
        resource_of(self)
        with self._lock:
            self._end()
        return self

    def _end(self) -> None:
        resource_of(self)
        if self._is_fork:
            raise RuntimeError("a builder from split() is ended by GraphBuilder.join(), not by end_building()")
        if self._capture is None or not self._capture.is_open:
            raise RuntimeError("this graph is not being built: call begin_building() first")
        try:
            self._capture.end()
        finally:
            if not self._capture.is_open:
                self._has_ended, self._capture, self._ending = True, None, None

    def close(self) -> None:
        """Close the builder, ending its capture if need be. Executables and definitions from it stay valid."""
        if self.is_closed:
            return
        if self._generation != generation():  # The capture is the parent process's, and so may be the lock.
            super().close()
            return
        with self._lock:
            try:
                for reference in list(self._bodies) if self._parent is None else ():
                    if (body := reference()) is not None and body._is_open:
                        body.close()
                if self._is_open:
                    self._end()
            except CUDAError as error:
                if not error._is_context_lost:
                    raise
                warn_of_failed_release(0, error)
            finally:
                super().close()
                self._graph = self._parent = self._capture = self._ending = None

    @property
    def is_building(self) -> bool:
        """Whether work is being captured. Raises `RuntimeError` if a forbidden call has invalidated the capture."""
        with StreamScope(self) as scope:
            status = captures.capture_status(scope.handle)
        if not self._is_open and not self._is_fork:
            return False
        if status == _INVALIDATED:
            raise RuntimeError("the capture has been invalidated by an earlier error: call end_building() or close()")
        return status == _ACTIVE

    @property
    def is_join_required(self) -> bool:
        """Whether this is a fork, which must be joined before building ends."""
        return self._is_fork

    @property
    def stream(self) -> Stream:
        """The stream that is captured."""
        return self._stream

    def _building(self, error: type[Exception] = RuntimeError) -> GraphState:
        graph = self._graph
        if not self.is_building or graph is None:
            raise error("this graph is not being built: call begin_building() first")
        return graph

    def _finished(self, error: type[Exception] = RuntimeError) -> GraphState:
        graph = self._graph
        resource_of(self)
        if not self._has_ended or graph is None:
            raise error("this graph is not finished: call end_building() first")
        graph.live_handle()
        return graph

    @property
    def graph_definition(self) -> GraphDefinition:
        """The graph, to inspect or edit once building has ended. A body's is also there before building begins.

        Raises `RuntimeError` at any other time, and for a fork.
        """
        resource_of(self)
        if self._is_fork:
            raise RuntimeError("a forked builder has no graph of its own: ask the primary builder")
        if (graph := self._graph) is not None and not self._is_open and not self._has_ended:
            return GraphDefinition._view(graph)
        return GraphDefinition._view(self._finished())

    def complete(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Return an executable of the graph.

        options: a `GraphCompleteOptions`, or a dict of its fields.

        Raises `RuntimeError` before `end_building()`, and `CUDAError` if the driver refuses the graph.
        """
        with StreamScope(self):
            return Graph._instantiate(self._finished(), options)

    def debug_dot_print(
        self, path: str | bytes | os.PathLike[str], options: GraphDebugPrintOptions | dict[str, bool] | None = None
    ) -> None:
        """Write the graph to the file `path`, in Graphviz's DOT language.

        options: a `GraphDebugPrintOptions`, or a dict of its fields.

        Raises `RuntimeError` before `end_building()`, and `CUDAError` if the file cannot be written.
        """
        self._finished().write_dot(path, options)

    def split(self, count: int) -> "tuple[GraphBuilder, ...]":
        """Return this builder and `count - 1` forks, whose work comes after all so far and runs side by side.

        count: 2 or more. The forks must be joined before building ends.
        """
        count = integer(count, "count", 2)
        graph, event = self._building(), self._queue.record()
        forks = [self._create(self._new_stream(), graph, self) for _ in range(count - 1)]
        for fork in forks:
            fork._is_fork = True
            fork._queue.wait(event)
        return self, *forks

    @staticmethod
    def join(*graph_builders: "GraphBuilder") -> "GraphBuilder":
        """Return one of `graph_builders`, whose work now comes after that of them all, and close the others.

        Raises `ValueError` if there are fewer than two, or they are building different graphs.
        """
        if not all(isinstance(builder, GraphBuilder) for builder in graph_builders):
            raise TypeError("graph_builders must each be a GraphBuilder")
        if len(graph_builders) < 2:
            raise ValueError(f"graph_builders must be two or more, not {len(graph_builders)}")
        graphs = [builder._building() for builder in graph_builders]
        if any(graph is not graphs[0] for graph in graphs):
            raise ValueError("graph_builders must all be building the same graph")
        survivor = min(graph_builders, key=lambda builder: builder._is_fork)
        others = [builder for builder in dict.fromkeys(graph_builders) if builder is not survivor]
        try:
            for builder in others:
                survivor._queue.wait(builder._queue)
        finally:
            for builder in others:
                builder.close()
        return survivor

    def _splice(self, add: Callable[[list[int]], NodeState]) -> NodeState:
        """Add a node that no stream call can, after the work so far and before all that follows."""
        with StreamScope(self) as scope:
            node = add(captures.frontier(scope.handle))
            replace = driver.StreamUpdateCaptureDependenciesFlags.SET_CAPTURE_DEPENDENCIES
            driver.stream_update_capture_dependencies_v2(scope.handle, [node.handle], None, 1, replace)
        return node

    def embed(self, child: "GraphBuilder | GraphDefinition") -> None:
        """Add a copy of `child`, a finished builder or a definition.

        Raises `ValueError` if `child` is not finished, or this builder is not building.
        """
        if not isinstance(child, GraphBuilder | GraphDefinition):
            raise TypeError(f"child must be a GraphBuilder or GraphDefinition, not {type(child).__name__}")
        source = child._finished(ValueError) if isinstance(child, GraphBuilder) else child._graph
        graph, work = self._building(ValueError), child_work(source)
        self._splice(lambda after: graph.add(work, after))

    def callback(self, fn: Callable[..., object], *, user_data: "int | ReadableBuffer | None" = None) -> None:
        """Add a call of `fn` at every replay. It, `user_data` and the errors are as in `host_launch`."""
        host_launch(self, fn, user_data=user_data)

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Return a condition for one conditional node. Given `default_value`, every launch starts with that."""
        return self._building().create_condition(self._queue.context, default_value)

    def _branch(self, condition: GraphCondition, kind: GraphConditionalType, count: int) -> "tuple[GraphBuilder, ...]":
        graph = self._building()
        node = self._splice(lambda after: graph.add_conditional(condition, kind, count, self._queue.context, after))
        bodies = tuple(self._create(self._new_stream(), body, self) for body in node.graphs)
        self._bodies.update(dict.fromkeys(map(ref, bodies)))
        return bodies

    def if_then(self, condition: GraphCondition) -> "GraphBuilder":
        """Return a builder for work that runs unless `condition` is 0.

        Raises `CUDAError` if the condition already has a node, or was created for another graph.
        """
        return self._branch(condition, GraphConditionalType.IF, 1)[0]

    def if_else(self, condition: GraphCondition) -> "tuple[GraphBuilder, GraphBuilder]":
        """Return builders for the work that runs unless `condition` is 0, and for the work that runs if it is.

        Needs CUDA 12.8. Raises as `if_then` does.
        """
        then, otherwise = self._branch(condition, GraphConditionalType.IF, 2)
        return then, otherwise

    def switch(self, condition: GraphCondition, count: int) -> "tuple[GraphBuilder, ...]":
        """Return builders for `count` branches. The one that `condition` numbers runs, if there is one.

        Needs CUDA 12.8. Raises as `if_then` does.
        """
        return self._branch(condition, GraphConditionalType.SWITCH, count)

    def while_loop(self, condition: GraphCondition) -> "GraphBuilder":
        """Return a builder for work that runs until `condition` is 0. Raises as `if_then` does."""
        return self._branch(condition, GraphConditionalType.WHILE, 1)[0]

    # Builders that share a stream are still different builders.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    def __hash__(self) -> int:
        return id(self) >> 4
