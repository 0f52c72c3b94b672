"""Makes a kernel's symbol readable, and any name safe to show."""

import ctypes
import functools
from collections.abc import Callable

from cuda.core._compile.demangle import demangle, listed


@functools.cache
def _system_demangler() -> Callable[[bytes], str] | None:
    try:
        function, free = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"], ctypes.CDLL(None).free
    except (OSError, AttributeError):
        return None
    function.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

    def call(symbol: bytes) -> str:
        address = function(symbol, None, None, None)
        text = ctypes.string_at(address) if address else b""
        free(address)
        return decoded(text)

    return call


def decoded(name: bytes) -> str:
    return name.decode("utf-8", "backslashreplace")


def kernel_name(symbol: bytes) -> str:
    """As our errors spell it. Libraries' kernels are full of lambdas, which only the C++ runtime reads."""
    text = decoded(symbol)
    if not text.startswith("_Z"):
        return text
    name, parameters = demangle(text)
    if name is not None and parameters is not None:
        return f"{name}({listed(parameters)})"
    system = _system_demangler()
    return (system and system(symbol).removeprefix("void ")) or text


def printable(name: str, width: int) -> str:
    """On one line, with nothing that a terminal would obey, and at most `width` long."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name[: width + 1])
    return text if len(text) <= width else f"{text[: width - 3]}..."
