"""From source to a kernel in one call."""

from __future__ import annotations

import os

from .cache_key import option_obstacle
from .disk_cache import FileStreamProgramCache
from .program import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _typeshed import SupportsWrite

    from cuda.core._objects.launch.kernel import Kernel

    from .caches import ProgramCacheResource
    from .program_options import ProgramOptions
    from .sources import Code

_CODE_TYPE_OF_SUFFIX = {".ptx": "ptx", ".ll": "nvvm", ".bc": "nvvm"}


def compile_kernel(
    source: Code,
    name: str,
    options: ProgramOptions | dict[str, Any] | None = None,
    *,
    code_type: str | None = None,
    cache: ProgramCacheResource | bool | None = True,
    logs: SupportsWrite[str] | None = None,
) -> Kernel:
    """Compile `source` for the current device, or find it in the cache on disk, and return the kernel `name`.

    source: the text, or a `pathlib.Path`.
    name: as written in the source, such as `"saxpy"` or `"ops::scale<float>"`. It need not be `extern "C"`.
    code_type: "c++", "ptx" or "nvvm". By default a file's suffix decides, and text is C++.
    cache: another cache to use, or False for none.
    logs: a text stream for the compiler's warnings. A cache hit writes nothing to it.
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, but got {type(name).__name__}")
    if not name.strip():
        raise ValueError("name must be the name of a kernel, but is empty")
    if code_type is None:
        suffix = os.path.splitext(source)[1] if isinstance(source, os.PathLike) else ""
        code_type = _CODE_TYPE_OF_SUFFIX.get(suffix.lower(), "c++")
    with Program(source, code_type, options) as program:
        job = program._job
        store = None if option_obstacle(job) else _choose_cache(cache)
        wants_ptx = job.code_type != "ptx" and str(job.options.arch).startswith("compute_")
        names = [] if name.startswith("_Z") else [name]  # A mangled name is no C++ expression.
        code = program.compile("ptx" if wants_ptx or job.code_type == "nvvm" else "cubin", names, logs, cache=store)
    if code.code_type == "ptx" and not wants_ptx:
        # NVVM stops at PTX, which a driver older than the compiler would refuse.
        with Program(
            code._read().decode(), "ptx", job.options.__replace__(extra_sources=None, numba_debug=None)
        ) as ptx:
            code = ptx.compile("cubin", logs=logs, cache=store)
    return code.get_kernel(name)


def _choose_cache(cache: ProgramCacheResource | bool | None) -> ProgramCacheResource | None:
    if not isinstance(cache, bool):
        return cache
    is_disabled = os.environ.get("CUDA_CORE_DISABLE_CACHE", "").strip().lower() not in ("", "0", "false", "no", "off")
    return FileStreamProgramCache() if cache and not is_disabled else None
