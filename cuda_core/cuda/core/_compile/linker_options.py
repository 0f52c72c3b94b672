"""The table of linker options. `nvjitlink` gives that library's flag, and `driver` a `CUjit_option` and its value."""

from __future__ import annotations

import os

from . import toolchain
from .option_table import (
    OptionTable,
    architecture,
    boolean,
    choice,
    integer,
    lazy_dataclass,
    option,
    switch,
    text,
    texts,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .program_options import Texts


@lazy_dataclass
class LinkerOptions(OptionTable):
    """Options for a `Linker`. `None` leaves the linker's default.

    name: Names the result.
    arch: The target, such as `sm_90`. By default, the current device's.
    max_register_count: The most registers that a thread may use.
    time: Put timings in the info log.
    verbose: Put more in the info log.
    link_time_optimization: Optimize across LTO-IR inputs.
    ptx: Stop at PTX. Needs `link_time_optimization`.
    optimization_level: 0 or 3.
    debug: Add debug information.
    lineinfo: Add line numbers.
    ftz: Treat denormal floats in LTO-IR as zero.
    prec_div: Round float division in LTO-IR exactly.
    prec_sqrt: Round float square roots in LTO-IR exactly.
    fma: Fuse multiplies with adds in LTO-IR.
    kernels_used: Kernels to keep. Others may be dropped.
    variables_used: Variables to keep. Others may be dropped.
    optimize_unused_variables: Drop variables that no device code uses.
    ptxas_options: Options for the PTX assembler.
    split_compile: Threads to optimize with. 0 means all.
    split_compile_extended: The same, splitting further at some cost to the code.
    no_cache: Bypass the linker's own cache.
    numba_debug: Deprecated, and ignored.
    incremental: Leave references open for a later link. Needs nvJitLink 13.2.

    Raises `TypeError` for an unknown option or a value of the wrong type, and `ValueError` for a malformed `arch`.
    """

    name: str | None = option(text, default="<default linker>", nvjitlink="", driver="")
    arch: str | None = option(architecture, nvjitlink="-arch={}", driver="")
    max_register_count: int | None = option(integer, nvjitlink="-maxrregcount={}", driver="CU_JIT_MAX_REGISTERS={}")
    time: bool | None = option(switch, nvjitlink="-time")
    verbose: bool | None = option(switch, nvjitlink="-verbose", driver="CU_JIT_LOG_VERBOSE=1")
    link_time_optimization: bool | None = option(switch, nvjitlink="-lto")
    ptx: bool | None = option(switch, nvjitlink="-ptx")
    optimization_level: int | None = option(integer, nvjitlink="-O{}", driver="CU_JIT_OPTIMIZATION_LEVEL={}")
    debug: bool | None = option(switch, nvjitlink="-g", driver="CU_JIT_GENERATE_DEBUG_INFO=1")
    lineinfo: bool | None = option(switch, nvjitlink="-lineinfo", driver="CU_JIT_GENERATE_LINE_INFO=1")
    ftz: bool | None = option(boolean, nvjitlink="-ftz={bit}", driver="")
    prec_div: bool | None = option(boolean, nvjitlink="-prec-div={bit}", driver="")
    prec_sqrt: bool | None = option(boolean, nvjitlink="-prec-sqrt={bit}", driver="")
    fma: bool | None = option(boolean, nvjitlink="-fma={bit}", driver="")
    kernels_used: Texts | None = option(texts, nvjitlink="-kernels-used={}", driver="")
    variables_used: Texts | None = option(texts, nvjitlink="-variables-used={}", driver="")
    optimize_unused_variables: bool | None = option(switch, nvjitlink="-optimize-unused-variables", driver="")
    ptxas_options: Texts | None = option(texts, nvjitlink="-Xptxas={}")
    split_compile: int | None = option(integer, nvjitlink="-split-compile={}")
    split_compile_extended: int | None = option(integer, nvjitlink="-split-compile-extended={}")
    no_cache: bool | None = option(switch, nvjitlink="-no-cache", driver="CU_JIT_CACHE_MODE=0")
    numba_debug: bool | None = option(switch, nvjitlink="", driver="")
    incremental: bool | None = option(switch, nvjitlink="-r")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.numba_debug is not None:
            import warnings

            message = "LinkerOptions.numba_debug is deprecated and ignored: set ProgramOptions.numba_debug instead"
            warnings.warn(message, DeprecationWarning, stacklevel=3)

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """Return the flags that these options stand for. Raises `ValueError` unless `backend` is "nvjitlink"."""
        flags = self._flags(choice("backend", backend, ("nvjitlink",)))
        if self.arch is None:
            flags.insert(0, f"-arch={toolchain.current_arch()}")
        return [os.fsencode(flag) for flag in flags]
