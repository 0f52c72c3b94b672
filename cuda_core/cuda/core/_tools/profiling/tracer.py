"""Starts and stops CUPTI's tracing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cuda.bindings import cupti
from cuda.core._base import contexts, driver
from cuda.core._base.errors import CUDAError, format_version
from cuda.core._base.ownership import ContextScope
from cuda.core._base.versions import BUILD_MAJOR, UnsupportedVersionError, driver_version
from cuda.core._tools.profiling import activity, other_tools

# For each major: the versions of CUPTI whose records `nox -s cupti-layouts` has checked, and the last as a release.
KNOWN_VERSIONS = {12: (range(18, 29), "12.9"), 13: (range(130000, 130600), "13.5")}
# That of CUDA 12.6. With an older one, PyTorch found that attaching a second time can crash a program that has graphs.
_FIRST_SAFE_TO_DETACH = 24
_KINDS = (
    cupti.ActivityKind.CONCURRENT_KERNEL,
    cupti.ActivityKind.MEMCPY,
    cupti.ActivityKind.MEMCPY2,
    cupti.ActivityKind.MEMSET,
)
_LEND, _TAKE, _CLOCK, _IGNORE = activity.callbacks()


class BusyError(Exception):
    """Another profiler has CUPTI. The text names it."""


@contextmanager
def _translating(action: str) -> Iterator[None]:
    try:
        yield
    except cupti.cuptiError as error:
        if error.status == cupti.Result.ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
            raise BusyError("another profiler") from None
        raise CUDAError(f"CUPTI_{error}: CUPTI could not {action}") from None


def _check_version() -> int:
    try:
        version = cupti.get_version()
    except cupti.cuptiError as error:
        # From 13.3 on, even this call goes to the driver.
        release = format_version(driver_version())
        raise CUDAError(
            f"CUPTI_{error}: CUPTI does not work with this driver, which is for CUDA {release}. "
            f'Try the CUPTI of that release: pip install "cuda-toolkit[cupti]=={release}.*"'
        ) from None
    known, newest = KNOWN_VERSIONS[BUILD_MAJOR]
    if version not in known:
        raise UnsupportedVersionError(
            f"profile() reads the records of CUPTI {BUILD_MAJOR}.0 to {newest}, and the loaded CUPTI has API version "
            f'{version}. Install one of those: pip install "cuda-toolkit[cupti]=={newest}.*"'
        )
    return version


def _subscribe() -> int:
    """The subscriber's handle, or 0 if there is one already. It is how CUPTI's clients keep each other out."""
    try:
        return cupti.subscribe(_IGNORE, 0)
    except cupti.cuptiError as error:
        if error.status != cupti.Result.ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
            raise
        return 0


def _wait_for_devices() -> None:
    current = contexts.current_context()
    for device in range(driver.device_get_count()):
        if driver.device_primary_ctx_get_state(device)[1] or (current and current.device_id == device):
            with ContextScope(contexts.context_on(device)):
                driver.ctx_synchronize()


class Tracer:
    """One use of CUPTI: `prepare`, `start` and `stop`. The first two raise `BusyError`, and undo what they did."""

    def __init__(self) -> None:
        self.dropped = 0
        self.was_displaced = False
        self._subscriber = 0
        self._enabled: list[cupti.ActivityKind] = []

    @contextmanager
    def _starting(self) -> Iterator[None]:
        with _translating("start"):
            try:
                yield
            except BaseException:
                self._disable()
                self._unsubscribe()
                raise

    def prepare(self) -> None:
        if rival := "torch.profiler" if other_tools.is_torch_profiling() else other_tools.launcher():
            raise BusyError(rival)
        # With no driver, CUPTI gives no useful error, and one release of it crashes.
        contexts.initialize()
        with self._starting():
            self._version = _check_version()
            self._subscriber = _subscribe()
            self._is_beside_torch = not self._subscriber
            if self._is_beside_torch and not other_tools.only_torch_could_subscribe():
                raise BusyError("another profiler")
            # A PyTorch that is refused once gives up on the GPU for the rest of the process.
            if other_tools.has_torch():
                self._unsubscribe()
            # PyTorch leaves behind a clock that counts processor cycles.
            cupti.activity_register_timestamp_callback(_CLOCK)
            cupti.activity_register_callbacks(_LEND, _TAKE)
            # Whatever an earlier profiler left is no part of this trace.
            self._flush()
            activity.forget_buffers()

    def start(self) -> None:
        with self._starting():
            for kind in _KINDS:
                cupti.activity_enable(kind)
                self._enabled.append(kind)

    def _flush(self) -> int:
        cupti.activity_flush_all(cupti.ActivityFlag.FLUSH_FORCED)
        return cupti.activity_get_num_dropped_records(0, 0)

    def _disable(self) -> None:
        while self._enabled:
            cupti.activity_disable(self._enabled.pop())

    def _unsubscribe(self) -> None:
        subscriber, self._subscriber = self._subscriber, 0
        if subscriber:
            cupti.unsubscribe(subscriber)

    def stop(self) -> None:
        """Wait for the work, and have all its records delivered."""
        has_finished = False
        try:
            # A wait would spoil the capture.
            if not activity.has_open_capture():
                _wait_for_devices()
                has_finished = True
        finally:
            try:
                with _translating("stop"):
                    self._let_go(has_finished)
            except BusyError:
                self.was_displaced = True

    def _let_go(self, has_finished: bool) -> None:
        if not self._subscriber and other_tools.is_torch_profiling():
            raise BusyError
        try:
            self._disable()
            self.dropped = self._flush()
            self._subscriber = self._subscriber or _subscribe()
            is_shared = not self._subscriber
        finally:
            self._unsubscribe()
        # A profiler that came and went has either subscribed, or been handed the buffers that were out.
        if is_shared and (not self._is_beside_torch or activity.has_buffers_out()):
            raise BusyError
        # While it is attached, CUPTI slows each launch a little. It may leave only while nothing else can be using it.
        if has_finished and not is_shared and threading.active_count() == 1 and self._version >= _FIRST_SAFE_TO_DETACH:
            cupti.finalize()
