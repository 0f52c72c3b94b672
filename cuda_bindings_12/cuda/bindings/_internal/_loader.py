# Copied from shared_codegen/support/cuda/bindings/_internal/_loader.py. Do not edit: run `nox -s regen`.
"""Finds a library's functions. It is imported at the first call, not with the bindings."""

import os
import sys

from cuda.bindings._internal import _marshal
from cuda.bindings._version import __version__

_MAJOR = int(__version__.partition(".")[0])


def envvar_bool(name: str, default: bool = False) -> bool:
    """Read a switch from the environment.

    Unset or blank gives `default`. Zero, `false`, `no` and `off` mean off, and anything else means on.
    """
    text = os.environ.get(name, "").strip().lower()
    if not text:
        return default
    try:
        return int(text, 0) != 0
    except ValueError:
        return text not in ("false", "no", "off") and bool(text.strip("+-0"))


def uses_per_thread_stream() -> bool:
    return envvar_bool("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM")


def open_with_pathfinder(name: str) -> int:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return load_nvidia_dynamic_lib(name, cuda_major=_MAJOR)._handle_uint


def _open_or_name_extra(description: dict[str, str]) -> int:
    from cuda.pathfinder import DynamicLibNotFoundError

    try:
        return open_with_pathfinder(description["pathfinder"])
    except DynamicLibNotFoundError as error:
        if not description["extra"]:
            raise
        command = f'pip install "cuda-bindings[{description["extra"]}]=={__version__}"'
        raise type(error)(f"{description['title']} comes with an extra: {command}\n{error}") from None


def _open(description: dict[str, str]) -> int:
    # What ships with the driver comes only from the system loader, so pathfinder is needed only to explain a failure.
    system_name = description["windows" if sys.platform == "win32" else "linux"]
    return (system_name and _marshal.open_library(system_name)) or _open_or_name_extra(description)


def _find_served(library: int, look_up: int, requests: tuple[tuple[str, int], ...]) -> list[int]:
    """A tool in front of the driver may serve its own function and export the driver's, so what is served wins.

    The exception is a tool that ignores the release, and serves whatever it exports under the bare name.
    """
    addresses = _marshal.find_entry_points(look_up, requests)
    doubtful = {slot: symbol for slot, (symbol, _) in enumerate(requests) if "_" in symbol or not addresses[slot]}
    for slot, exported in zip(doubtful, _marshal.find_symbols(library, tuple(doubtful.values())), strict=True):
        if exported and exported != addresses[slot]:
            (oldest,) = _marshal.find_symbols(library, (doubtful[slot].partition("_")[0],))
            if addresses[slot] in (0, oldest):
                addresses[slot] = exported
    return addresses


def find_addresses(
    description: dict[str, str], requests: tuple[tuple[str, int], ...], library: int | None
) -> list[int]:
    """Look up the very functions that a C program built from the header would link to. A missing one is 0.

    Each request is a symbol, and the release for which the driver gives that version of the function.
    """
    if library is None and description["static_module"]:
        addresses = __import__(f"{__package__}.{description['static_module']}", fromlist=["addresses"]).addresses
        return [addresses.get(symbol, 0) for symbol, _ in requests]
    if library is None:
        library = _open(description)
        for look_up in filter(None, _marshal.find_symbols(library, tuple(description["look_up"].split()))):
            return _find_served(library, look_up, requests)
    return _marshal.find_symbols(library, tuple([symbol for symbol, _ in requests]))


def _loaded_version(description: dict[str, str], missing: str) -> str:
    """Such as `13.0`, or nothing where the library will not say."""
    function = description["version_function"]
    if not function or missing.lower().endswith(function.replace("_", "").lower()):
        return ""
    try:
        result = getattr(__import__(f"cuda.bindings.{description['name']}", fromlist=[function]), function)()
    except Exception:  # The error about the missing function is the one that matters.
        return ""
    parts = [part for part in (result if isinstance(result, tuple) else [result]) if type(part) in (int, str)]
    if len(parts) == 1 and isinstance(parts[0], int):
        parts = [parts[0] // 1000, parts[0] % 1000 // 10]
    return ".".join(map(str, parts))


def missing_function(description: dict[str, str], symbol: str) -> Exception:
    from cuda.bindings._internal.utils import FunctionNotFoundError

    version = _loaded_version(description, symbol)
    return FunctionNotFoundError(
        f"function {symbol} is not found: the loaded version{version and f' ({version})'} of {description['title']} "
        f"lacks it, and these bindings are for CUDA {description['release']}. "
        f"Install {'a newer NVIDIA driver' if description['linux'] else 'a newer version of that library'} to call it."
    )
