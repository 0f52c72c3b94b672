"""The exceptions, and the statuses that become them."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OUT_OF_MEMORY = 2  # In the driver and in the runtime.
# The faults after which, by cuda.h, every later call fails too. The runtime numbers them alike.
_CONTEXT_LOST = frozenset({226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810})
_AFTER_A_LOSS = (
    "The CUDA context is lost, with all its memory, and every later call fails too: restart the process. "
    "The cause may be a kernel that was queued long before this call. compute-sanitizer can find it."
)
_HINTS = {
    "CUDA_ERROR_NOT_INITIALIZED": "CUDA does not work in a process that was forked after it had started. "
    'If this is one, use the start method "spawn" or "forkserver".',
    "CUDA_ERROR_INVALID_CONTEXT": "Call Device.set_current() on this thread first.",
    "CUDA_ERROR_NO_BINARY_FOR_GPU": "Compile for this GPU's architecture, which is Device().arch.",
}
_first_loss: dict[str, object] = {}  # Of threads that race to fill it, `setdefault` picks one.


class CUDAError(Exception):
    """A call into CUDA failed. The text starts with the name of the status."""

    _status = 0  # What the library returned, or 0 if cuda.core refused the call itself.

    def __init__(self, *args: object) -> None:  # For `inspect.signature`, which cannot read a built-in exception's.
        super().__init__(*args)

    @property
    def _is_context_lost(self) -> bool:
        return self._status in _CONTEXT_LOST


class CUDAOutOfMemoryError(CUDAError, MemoryError):
    """CUDA could not find the memory that a call needed."""


class NVRTCError(CUDAError):
    """A call into NVRTC failed. The text ends with the compiler's log, if there is one.

    log: the compiler's log by itself, or "".
    """

    log: str = ""


class CUDAWarning(RuntimeWarning):
    """CUDA failed where nothing can be raised, such as in a finalizer. A resource may have leaked."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)


class NotAnIntegerError(TypeError, ValueError):
    """Callers catch it as either base."""


class IntegerRangeError(ValueError, OverflowError):
    """Callers catch it as either base."""


class InvalidValueError(CUDAError, ValueError):
    """For a value that the driver would refuse. Callers catch it as either base."""


class NotLoadableError(CUDAError, RuntimeError):
    """For code that the driver would refuse. Callers catch it as either base."""


def format_version(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _error(status: int, name: str, description: str) -> CUDAError:
    hint = _AFTER_A_LOSS if status in _CONTEXT_LOST else _HINTS.get(name, "")
    text = f"{name}: {description or 'no description'}. {hint}".rstrip()
    error = (CUDAOutOfMemoryError if status == OUT_OF_MEMORY else CUDAError)(text)
    error._status = int(status)
    return error


def warn_of_failed_release(handle: int, error: Exception) -> None:
    """A lost context fails every release, so it is reported once."""
    import warnings

    if not getattr(error, "_is_context_lost", False):
        warnings.warn(f"the CUDA resource at {handle:#x} could not be released: {error}", CUDAWarning, stacklevel=2)
    elif _first_loss.setdefault("report", token := object()) is token:
        warnings.warn(f"CUDA resources can no longer be released: {error}", CUDAWarning, stacklevel=2)


def driver_error(status: int) -> CUDAError:
    """The exception for a `CUresult`, even one that is newer than the bindings."""
    from cuda.bindings.v2 import driver

    try:
        name, description = driver.get_error_name(status), driver.get_error_string(status)
    except (RuntimeError, driver.DriverError):  # There is no driver to ask, or it does not know the status.
        name = f"CUDA_{driver.Result(status).name}" if status in driver.Result else f"CUresult {status}"
        return _error(status, name, "")
    error = _error(status, name, description)
    if status == driver.Result.ERROR_UNSUPPORTED_PTX_VERSION:
        error.add_note(
            f"The driver supports CUDA {format_version(driver.driver_get_version())}, and the PTX is from a "
            "newer compiler. Compile to a cubin, or install a newer driver."
        )
    return error


def nvrtc_status_name(status: int) -> str:
    from cuda.bindings.v2 import nvrtc

    return f"NVRTC_{nvrtc.Result(status).name}" if status in nvrtc.Result else "NVRTC error"


def nvrtc_error(status: int, program: "Any" = None) -> NVRTCError:
    """The exception for an `nvrtcResult`, with the log of `program` if it has one."""
    from cuda.bindings.v2 import nvrtc

    text = f"<nvrtcResult.{nvrtc_status_name(status)}: {status}>: {nvrtc.get_error_string(status)}"
    try:
        log = b"" if program is None else nvrtc.get_program_log(program)
    except nvrtc.NvrtcError:
        log = b""
    if log:
        text += ", compilation log:\n\n" + log.rstrip(b"\0").decode(errors="backslashreplace")
    error = NVRTCError(text)
    error._status = status
    return error


def _status_error(status: "Any", program: object) -> Exception:
    kind = type(status).__name__
    if kind == "CUresult":
        return driver_error(int(status))
    if kind == "nvrtcResult":
        return nvrtc_error(int(status), program)
    if kind == "cudaError_t":
        from cuda.bindings import runtime

        return _error(status, status.name, (runtime.cudaGetErrorString(status)[1] or b"").decode())
    return RuntimeError(f"result must start with a status of the driver, the runtime or NVRTC, not {status!r}")


def handle_return(result: "tuple[Any, ...]", handle: object = None) -> "Any":
    """Raise if a binding's `(status, *outputs)` reports failure. Otherwise return None, the output, or the outputs.

    `handle` is the NVRTC program whose log an `NVRTCError` should carry. Clients import this function.
    """
    if result[0]:
        raise _status_error(result[0], handle)
    if len(result) > 2:
        return result[1:]
    return result[1] if len(result) == 2 else None
