"""From source to one kernel in one call."""

from __future__ import annotations

from cuda.core._base.contexts import initialize
from cuda.core._compile.builds import Builder, code_type_of
from cuda.core._objects.launch.kernel import Kernel, unloaded_kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _typeshed import SupportsWrite

    from cuda.core._compile.caches import ProgramCacheResource
    from cuda.core._compile.program_options import ProgramOptions
    from cuda.core._compile.sources import Code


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
    options: a `ProgramOptions`, or a dict of its fields.
    code_type: "c++", "ptx" or "nvvm". By default a file's suffix decides, and text is C++.
    cache: another cache to use, or False for none.
    logs: a text stream for the compiler's warnings. A cache hit writes nothing to it.

    Raises as `Program.compile` does: `NVRTCError`, with the log, for C++ that does not compile or lacks the kernel.
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, but got {type(name).__name__}")
    if not name.strip():
        raise ValueError("name must be the name of a kernel, but is empty")
    names = [] if name.startswith("_Z") else [name]  # A mangled name is no C++ expression.
    with Builder(source, code_type_of(source) if code_type is None else code_type, options) as builder:
        code, symbols = builder.build(names, cache, logs, whole=False)
    if symbols and not _has_gpu():
        kernel = unloaded_kernel(symbols[0].symbol, code.get_kernel)
    else:
        kernel = code.get_kernel(name)
    kernel._declare("", symbols[0].answer if symbols else "")
    return kernel


def _has_gpu() -> bool:
    """With none, a kernel still has its signature, and any other use reports why it cannot be loaded."""
    try:
        initialize()
    except Exception:
        return False
    return True
