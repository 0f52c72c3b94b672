"""Getting on with other tools. CUPTI serves one profiler at a time, and NVTX reports to one tool for good."""

import os
import sys

from cuda.core._tools.profiling import ranges

_NVTX_TOOL = "NVTX_INJECTION64_PATH"
# What Nsight's tools and compute-sanitizer set for the program that they start.
_LAUNCHERS = (
    "CUDA_INJECTION64_PATH",
    "NSYS_PROFILING_SESSION_ID",
    "NV_NSIGHT_INJECTION_PORT_BASE",
    "NV_SANITIZER_INJECTION_PORT_BASE",
)
_CUPTI_CLIENTS = ("cupti", "jax", "tensorflow", "triton.profiler")


def launcher() -> str:
    """The tool that started this process, if one did."""
    return next((f"a tool such as Nsight, which set {name}," for name in _LAUNCHERS if os.environ.get(name)), "")


def is_torch_profiling() -> bool:
    return bool(getattr(sys.modules.get("torch.autograd.profiler"), "_is_profiler_enabled", False))


def has_torch() -> bool:
    return "torch" in sys.modules


def only_torch_could_subscribe() -> bool:
    """PyTorch stays subscribed to CUPTI once its profiler has run, and CUPTI does not say who a subscriber is."""
    return has_torch() and not any(name in sys.modules for name in _CUPTI_CLIENTS)


def attach_to_nvtx() -> None:
    """The `nvtx` package looks for a tool once, at its first use, so this has it look now."""
    if ranges.is_attached() or os.environ.get(_NVTX_TOOL) or launcher():
        return
    # Importing it would turn the GIL on.
    if "nvtx" not in sys.modules and not getattr(sys, "_is_gil_enabled", lambda: True)():
        return
    try:
        import nvtx
    except ImportError:
        return
    # Only for this moment, so that no child process inherits it.
    os.environ[_NVTX_TOOL] = ranges.__file__
    try:
        nvtx.push_range("cuda.core")
        nvtx.pop_range()
    finally:
        os.environ.pop(_NVTX_TOOL, None)


def why_ranges_are_missing() -> str:
    nvtx = sys.modules.get("nvtx")
    if nvtx is None or ranges.is_attached() or not getattr(nvtx, "enabled", lambda: False)():
        return ""
    if os.environ.get(_NVTX_TOOL):
        return f"nvtx ranges are missing: they go to the tool that {_NVTX_TOOL} names."
    return "nvtx ranges are missing: import nvtx and then cuda.core.profile before you use nvtx."
