"""NVRTC keeps `--restrict` switched on for the rest of the process, as seen in 12.9 and 13.5.

From then on it miscompiles kernels whose pointers alias. Nothing switches it off, and any library in the process may
have switched it on. What can be done is to warn, and to keep such code out of caches that outlive the process.
"""

from __future__ import annotations

from cuda.core._base.errors import NVRTCError
from cuda.core._base.ownership import own

from . import nvrtc, workers
from .native import without_nvrtc_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .native import Compiled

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


def probe_around(compile: Callable[[], Compiled]) -> tuple[Compiled, bool]:
    """The result, and whether it may have been on for that.

    The probe runs meanwhile, unless there is another thread, which could switch it on just after the probe has looked.
    """
    if _has_leaked or not workers.is_only_thread():
        return compile(), probe()
    probing = workers.least_used().start(probe)
    try:
        compiled = compile()
    finally:
        has_leaked = probing.result()
    return compiled, has_leaked


def probe() -> bool:
    """Whether it is on. The probe's load may go through the read-only cache only if the pointers cannot alias."""
    global _has_leaked
    if _has_leaked:
        return True
    program = own(nvrtc.destroy_program, nvrtc.create_program(_PROBE, b"probe"), is_host_only=True)
    flags = without_nvrtc_cache(_QUICKLY)
    try:
        nvrtc.compile_program(program.handle, flags)
    except NVRTCError:  # Older than that flag.
        nvrtc.compile_program(program.handle)
    if b"ld.global.nc" in nvrtc.get_ptx(program.handle):
        _has_leaked = True
    return _has_leaked
