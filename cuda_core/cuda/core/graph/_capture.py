"""A capture that a builder began."""

from contextlib import suppress

from cuda.core._base import driver
from cuda.core._base.captures import begin_capture, end_capture
from cuda.core._base.deferred import collect
from cuda.core._base.errors import CUDAError, driver_error
from cuda.core._base.keeping import CapturedOwners, captured_owners
from cuda.core._base.ownership import Resource, own
from cuda.core._objects.stream import Stream, StreamScope
from cuda.core.graph._allocations import Allocation
from cuda.core.graph._native import RootGraph
from cuda.core.graph._state import GraphState


class OpenCapture:
    """It does not refer to its builder, so that dropping the builder can end it."""

    __slots__ = ("_is_root", "_owners", "_stream", "graph", "is_open")

    def __init__(self, stream: Stream, mode: driver.StreamCaptureMode, body: GraphState | None) -> None:
        self._stream, self._is_root = stream, body is None
        self._owners: CapturedOwners | None = None
        collect()  # Another library's array, which finished work still keeps, must not be freed in the capture.
        with StreamScope(stream) as scope:
            handle = begin_capture(scope.handle, mode, 0 if body is None else body.live_handle())
            self.graph = body or GraphState(handle, RootGraph())
            self.is_open = True
            try:
                self._owners = captured_owners(scope.handle, self.graph.root.capture)
                self.graph.root.capture = self._owners.root
                scope.keep(stream.context)
            except BaseException:
                self._abandon(0)
                raise

    def ending(self, outer: Resource | None) -> Resource:
        """A resource whose release ends the capture, before that of `outer`."""
        return own(self._abandon, self.graph.handle, needs=outer, is_host_only=True)

    def end(self) -> None:
        """If this raises, there is no graph, unless the capture is still open."""
        with StreamScope(self._stream) as scope:
            status, is_over = end_capture(scope.handle)
        if is_over:
            self.is_open = False
            self._settle(status)
            collect()
        if status:
            raise driver_error(status)

    def _settle(self, status: int) -> None:
        owners, self._owners = self._owners, None
        if status:
            self.graph.root.lose()
            return
        if self._is_root:
            self.graph.root.adopt(self.graph.handle)
        kept = () if owners is None else owners.by_id.values()
        self.graph.ledger.allocations += [each for each in kept if isinstance(each, Allocation) and not each.is_freed]

    def _abandon(self, graph: int) -> None:
        # Nobody wants the graph, so it does not matter whether the capture was sound.
        if self.is_open:
            with suppress(CUDAError):
                self.end()
