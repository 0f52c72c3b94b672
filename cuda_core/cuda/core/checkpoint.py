"""Moves a process's GPU state into its host memory, and back. Linux only.

The order is `lock()`, `checkpoint()`, `restore()`, `unlock()`.
"""

from cuda.core._base.checks import number_of
from cuda.core._base.errors import CUDAError
from cuda.core._base.versions import require_cuda

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType
    from typing import Any, Literal

    from cuda.bindings.driver import CUuuid
    from cuda.core.typing import ProcessStateType

__all__ = ["Process"]

# In the order of `CUprocessState`'s numbers.
_STATES: "tuple[ProcessStateType | Literal['checkpointing', 'restoring'], ...]" = (
    "running",
    "locked",
    "checkpointed",
    "failed",
    "checkpointing",
    "restoring",
)
_NOT_FOUND, _NOT_SUPPORTED = 500, 801


def _driver() -> "ModuleType":
    require_cuda(12080, "Checkpointing")
    from cuda.core._base import driver

    return driver


def _uuid(value: "str | CUuuid") -> "Any":
    if not isinstance(value, str):
        from cuda.bindings.driver import CUuuid

        if isinstance(value, CUuuid):
            return _driver().Uuid.from_buffer(bytearray(value.bytes))
        raise TypeError(f"a UUID in gpu_mapping must be a str or a CUuuid, not {type(value).__name__}")
    digits = value.removeprefix("GPU-").replace("-", "")
    if len(digits) != 32 or digits.strip("0123456789abcdefABCDEF"):
        raise ValueError(f"a UUID in gpu_mapping must have 32 hexadecimal digits, not {value!r}")
    return _driver().Uuid.from_buffer(bytearray.fromhex(digits))


def _restore_arguments(gpu_mapping: "Mapping[Any, Any] | None") -> object:
    from collections.abc import Mapping

    if gpu_mapping is not None and not isinstance(gpu_mapping, Mapping):
        raise TypeError(f"gpu_mapping must be a mapping from old to new UUID, not {type(gpu_mapping).__name__}")
    if not gpu_mapping:
        return None
    require_cuda(13000, "gpu_mapping")
    pairs = []
    for old, new in gpu_mapping.items():
        pair = _driver().CheckpointGpuPair()
        pair.old_uuid, pair.new_uuid = _uuid(old), _uuid(new)
        pairs.append(pair)
    arguments = _driver().CheckpointRestoreArgs()
    arguments.gpu_pairs, arguments.gpu_pairs_count = pairs, len(pairs)
    return arguments


class Process:
    """The process `pid`, which uses CUDA. It may be this one. Needs CUDA 12.8.

    Each step raises `CUDAError` if the process is not in the state for it, and `RuntimeError` if the driver or the
    system cannot checkpoint it.
    """

    __slots__ = ("_pid",)

    def __init__(self, pid: int) -> None:
        self._pid = number_of(pid, "pid", 1, 2**31 - 1)

    def __repr__(self) -> str:
        return f"Process(pid={self._pid})"

    @property
    def pid(self) -> int:
        """The process's ID."""
        return self._pid

    @property
    def state(self) -> "ProcessStateType | Literal['checkpointing', 'restoring']":
        """How far the process is through locking, checkpointing and restoring."""
        code: int = self._call("get_state")
        if not 0 <= code < len(_STATES):
            raise RuntimeError(f"process {self._pid} is in the state {code}, which is newer than cuda.core")
        return _STATES[code]

    @property
    def restore_thread_id(self) -> int:
        """The driver's thread in that process, which must be able to run during `restore()`."""
        return int(self._call("get_restore_thread_id"))

    def lock(self, timeout_ms: int = 0) -> None:
        """Block the process's CUDA calls, and wait for its work to finish.

        timeout_ms: how long to wait, before raising `CUDAError`. 0 means no limit.
        """
        timeout_ms = number_of(timeout_ms, "timeout_ms", 0, 2**32 - 1)
        arguments = _driver().CheckpointLockArgs()
        arguments.timeout_ms = timeout_ms
        self._call("lock", arguments)

    def checkpoint(self) -> None:
        """Copy a locked process's GPU memory to the host, and release its GPUs."""
        self._call("checkpoint", None)

    def restore(self, gpu_mapping: "Mapping[Any, Any] | None" = None) -> None:
        """Put a checkpointed process back on its GPUs, still locked.

        gpu_mapping: moves it: maps the UUID of every GPU in the machine to the UUID that takes its place. Needs CUDA
            13.

        Raises `ValueError` for a malformed UUID.
        """
        self._call("restore", _restore_arguments(gpu_mapping))

    def unlock(self) -> None:
        """Let a locked process make CUDA calls again."""
        self._call("unlock", None)

    def _call(self, step: str, *arguments: object) -> "Any":
        function = getattr(_driver(), f"checkpoint_process_{step}")
        try:
            return function(self._pid, *arguments)
        except CUDAError as error:
            error.add_note(f"cuCheckpointProcess{step.title().replace('_', '')} failed for process {self._pid}.")
            if error._status in (_NOT_FOUND, _NOT_SUPPORTED):
                raise RuntimeError(
                    f"CUDA checkpointing is not supported for process {self._pid} by this driver and system: {error}"
                ) from error
            raise
