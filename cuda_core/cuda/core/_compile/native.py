"""What the backends share: reading a compiler's output."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def without_nvrtc_cache(flags: list[bytes]) -> list[bytes]:
    """NVRTC's own cache leaves options such as `ftz` out of its key (seen in 13.0), and then returns the wrong code."""
    from . import nvrtc

    has_cache = nvrtc.version() >= (12, 9)
    return [*flags, b"--no-cache"] if has_cache and b"--no-cache" not in flags else flags


def read_output(handle: int, size_of: Callable[[int], int], read: Callable[[int, bytearray], object]) -> bytes:
    buffer = bytearray(size_of(handle))
    if buffer:
        read(handle, buffer)
    return bytes(buffer)


def log_text(log: bytes | bytearray) -> str:
    return log.partition(b"\0")[0].decode(errors="backslashreplace")


def attach_log(error: Exception, title: str, log: str) -> Exception:
    """Put the log in the error's text, and in its `log` attribute."""
    if log:
        error.args = (f"{error}\n{title} log:\n{log.rstrip()}", *error.args[1:])
    vars(error)["log"] = log
    return error


class Compiled:
    """What a backend returns. `symbols` holds the mangled form of each name expression, in order."""

    __slots__ = ("code", "log", "symbols")

    def __init__(self, code: bytes, log: str, symbols: list[bytes] | None = None) -> None:
        self.code = code
        self.log = log
        self.symbols = symbols or []
