"""What the backends share: owning a compiler's handle, and reading its output."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def without_nvrtc_cache(flags: list[bytes]) -> list[bytes]:
    """NVRTC's own cache leaves options such as `ftz` out of its key (seen in 13.0), and then returns the wrong code."""
    from cuda.bindings import nvrtc

    has_cache = nvrtc.nvrtcVersion()[1:] >= (12, 9)
    return [*flags, b"--no-cache"] if has_cache and b"--no-cache" not in flags else flags


class OwnedHandle:
    """Destroyed with its last reference, so closing from one thread never pulls it from under another."""

    __slots__ = ("_destroy", "_process", "value")

    def __init__(self, value: Any, destroy: Callable[[Any], object]) -> None:
        self.value = value
        self._destroy = destroy
        self._process = os.getpid()

    def __del__(
        self, is_finalizing: Callable[[], bool] = sys.is_finalizing, getpid: Callable[[], int] = os.getpid
    ) -> None:
        # The defaults outlive the modules that they come from.
        if not is_finalizing() and getpid() == self._process:
            self._destroy(self.value)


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
