"""What runs in a probe's own process. Each fact is printed as it is learnt, so a crash loses only what comes after."""

import ctypes
import importlib
import json
import os
import sys

from .._loading import load_nvidia_dynamic_lib

# Sets our lines apart from whatever a library prints.
MARK = "cuda.pathfinder probe: "

_VERSION_AS_PAIR = {"nvrtc": "nvrtcVersion", "nvJitLink": "nvJitLinkVersion", "nvfatbin": "nvFatbinVersion"}
_VERSION_AS_NUMBER = {"cuda": "cuDriverGetVersion", "cudart": "cudaRuntimeGetVersion"}
_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
_TEXT_SIZE = 256


def _tell(**facts: object) -> None:
    print(f"\n{MARK}{json.dumps(facts)}", flush=True)


def _version(name: str, library: ctypes.CDLL) -> str | None:
    first, second = ctypes.c_int(), ctypes.c_int()
    # Old releases lack some of these functions, and still work.
    if name in _VERSION_AS_PAIR and (function := getattr(library, _VERSION_AS_PAIR[name], None)):
        return None if function(ctypes.byref(first), ctypes.byref(second)) else f"{first.value}.{second.value}"
    if name in _VERSION_AS_NUMBER and (function := getattr(library, _VERSION_AS_NUMBER[name], None)):
        return None if function(ctypes.byref(first)) else f"{first.value // 1000}.{first.value % 1000 // 10}"
    if name == "nvml":
        if status := library.nvmlInit_v2():
            library.nvmlErrorString.restype = ctypes.c_char_p
            raise RuntimeError(f"nvmlInit_v2 failed: {library.nvmlErrorString(status).decode(errors='replace')}")
        text = ctypes.create_string_buffer(_TEXT_SIZE)
        return None if library.nvmlSystemGetDriverVersion(text, _TEXT_SIZE) else text.value.decode(errors="replace")
    return None


def library(name: str, major: int | None) -> ctypes.CDLL:
    loaded = load_nvidia_dynamic_lib(name, cuda_major=major)
    _tell(path=loaded.abs_path, found_via=loaded.found_via)
    functions = ctypes.CDLL(loaded.abs_path, handle=loaded._handle_uint)
    _tell(version=_version(name, functions))
    return functions


def driver() -> None:
    cuda = library("cuda", None)

    def call(function: str, *arguments: object) -> None:
        if status := cuda[function](*arguments):
            name = ctypes.c_char_p()
            cuda.cuGetErrorName(status, ctypes.byref(name))
            _tell(status=status)
            raise RuntimeError(f"{function} failed with {(name.value or b'status').decode()} ({status})")

    count, device, number, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    text = ctypes.create_string_buffer(_TEXT_SIZE)
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(count))
    gpus = []
    for index in range(count.value):
        call("cuDeviceGet", ctypes.byref(device), index)
        call("cuDeviceGetName", text, _TEXT_SIZE, device)
        call("cuDeviceTotalMem_v2", ctypes.byref(memory), device)
        capability = []
        for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
            call("cuDeviceGetAttribute", ctypes.byref(number), attribute, device)
            capability.append(str(number.value))
        gpus.append((text.value.decode(errors="replace"), ".".join(capability), memory.value))
        _tell(gpus=gpus)


def module(name: str, attributes: list[str]) -> None:
    package = importlib.import_module(name)
    _tell(version=str(getattr(package, "__version__", "")))
    # Our packages import next to nothing until a name is used.
    __import__(name, fromlist=attributes)
    for attribute in attributes:
        getattr(package, attribute)


def main(probe: str, arguments: list[object]) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        globals()[probe](*arguments)
    except BaseException as error:
        speaks_for_itself = probe != "module" and isinstance(error, RuntimeError)
        _tell(error=str(error) if speaks_for_itself else f"{type(error).__name__}: {error}")
    _tell(finished=True)
    os._exit(0)  # A library's destructors may hang too.
