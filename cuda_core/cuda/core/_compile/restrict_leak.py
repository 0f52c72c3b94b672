"""NVRTC keeps `--restrict` switched on for the rest of the process, as seen in 12.9 and 13.5.

From then on it miscompiles kernels whose pointers alias. Nothing switches it off, and any library in the process may
have switched it on. What can be done is to warn, and to keep such code out of caches that outlive the process.
"""

from cuda.bindings import nvrtc
from cuda.core._base.errors import handle_return
from cuda.core._base.ownership import own

from .native import without_nvrtc_cache

_PROBE = b"__global__ void copy(int *to, int *from) { *to = *from; }"
_QUICKLY = [b"--minimal"]

_has_leaked = False


def warn_if_known(stacklevel: int) -> None:
    if _has_leaked:
        import warnings

        warnings.warn(
            "NVRTC compiled a program with restrict=True in this process, and now assumes of every kernel that its "
            "pointers do not alias. Mark parameters __restrict__ in the source instead.",
            RuntimeWarning,
            stacklevel=stacklevel + 1,
        )


def probe() -> bool:
    """Whether it is on. The probe's load may go through the read-only cache only if the pointers cannot alias."""
    global _has_leaked
    if _has_leaked:
        return True
    created = nvrtc.nvrtcCreateProgram(_PROBE, b"probe", 0, [], [])
    program = own(nvrtc.nvrtcDestroyProgram, handle_return(created), is_host_only=True)
    flags = without_nvrtc_cache(_QUICKLY)
    if nvrtc.nvrtcCompileProgram(program.handle, len(flags), flags)[0]:  # Older than that flag.
        handle_return(nvrtc.nvrtcCompileProgram(program.handle, 0, []))
    ptx = bytearray(handle_return(nvrtc.nvrtcGetPTXSize(program.handle)))
    handle_return(nvrtc.nvrtcGetPTX(program.handle, ptx))
    if b"ld.global.nc" in ptx:
        _has_leaked = True
    return _has_leaked
