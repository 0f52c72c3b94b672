"""A few threads that last as long as the process, as the compilers keep memory for each thread that ever calls them."""

from __future__ import annotations

import _thread
import os
import sys
from _queue import SimpleQueue

from cuda.core._base.process import generation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MOST_WORKERS = os.cpu_count() or 1


class Call:
    """A function that a worker has been asked to run."""

    def __init__(self, function: Callable[..., Any], args: tuple[object, ...]) -> None:
        self._function, self._args = function, args
        self._results: list[object] = []
        self._errors: list[BaseException] = []
        self._finished = _thread.allocate_lock()
        self._finished.acquire()

    def run(self) -> None:
        try:
            self._results.append(self._function(*self._args))
        except BaseException as error:
            self._errors.append(error)
        finally:
            del self._function, self._args  # So that the caller drops them, and not the worker.
            self._finished.release()

    def result(self) -> Any:
        try:
            self._finished.acquire()
        finally:
            if not self._results and not self._errors:  # After Ctrl-C too, as the function is still using its handle.
                self._finished.acquire()
        if self._errors:
            raise self._errors.pop()
        return self._results.pop()


class Worker:
    """Runs calls in order, all on one thread. `users` holds a token for each user that may yet send some."""

    def __init__(self) -> None:
        self.users: set[object] = set()
        self.thread: int | None = None
        self._generation = generation()
        self._calls: SimpleQueue[Call] = SimpleQueue()
        # gevent swaps this for a function that starts a greenlet, which would block its whole thread in the queue.
        can_start = isinstance(_thread.start_new_thread, type(len)) and not sys.is_finalizing()
        try:
            self.thread = _thread.start_new_thread(self._serve, ()) if can_start else None
        except RuntimeError:  # Python is exiting, or has no thread to spare.
            self.thread = None

    @property
    def is_alive(self) -> bool:
        return self.thread is not None and self._generation == generation() and not sys.is_finalizing()

    def start(self, function: Callable[..., Any], *args: object) -> Call:
        call = Call(function, args)
        if self.is_alive and self.thread != _thread.get_ident():  # The collector may run on the worker itself.
            self._calls.put(call)
        else:
            call.run()
        return call

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        return self.start(function, *args).result()

    def _serve(self) -> None:
        while True:
            self._calls.get().run()


_workers: list[Worker] = []


def least_used() -> Worker:
    """Threads that race here at worst share a worker, or start one too many."""
    alive = [worker for worker in _workers if worker.is_alive]
    if len(alive) < _MOST_WORKERS and all(worker.users for worker in alive):
        worker = Worker()
        if worker.is_alive:
            _workers.append(worker)
        if worker.is_alive or not alive:
            return worker
    return min(alive, key=lambda worker: len(worker.users))


def is_only_thread() -> bool:
    """Whether Python has no other thread, the workers aside."""
    ours = {worker.thread for worker in _workers if worker.is_alive}
    return sys._current_frames().keys() - ours == {_thread.get_ident()}
