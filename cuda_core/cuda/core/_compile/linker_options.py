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
    """Options for a `Linker`. `None` leaves the linker's default."""

    name: str | None = option(text, "Names the result.", default="<default linker>", nvjitlink="", driver="")
    arch: str | None = option(
        architecture, "The target, such as `sm_90`. By default, the current device's.", nvjitlink="-arch={}", driver=""
    )
    max_register_count: int | None = option(
        integer,
        "The most registers that a thread may use.",
        nvjitlink="-maxrregcount={}",
        driver="CU_JIT_MAX_REGISTERS={}",
    )
    time: bool | None = option(switch, "Put timings in the info log.", nvjitlink="-time")
    verbose: bool | None = option(
        switch, "Put more in the info log.", nvjitlink="-verbose", driver="CU_JIT_LOG_VERBOSE=1"
    )
    link_time_optimization: bool | None = option(switch, "Optimize across LTO-IR inputs.", nvjitlink="-lto")
    ptx: bool | None = option(switch, "Stop at PTX. Needs `link_time_optimization`.", nvjitlink="-ptx")
    optimization_level: int | None = option(integer, "0 or 3.", nvjitlink="-O{}", driver="CU_JIT_OPTIMIZATION_LEVEL={}")
    debug: bool | None = option(switch, "Add debug information.", nvjitlink="-g", driver="CU_JIT_GENERATE_DEBUG_INFO=1")
    lineinfo: bool | None = option(
        switch, "Add line numbers.", nvjitlink="-lineinfo", driver="CU_JIT_GENERATE_LINE_INFO=1"
    )
    ftz: bool | None = option(boolean, "Treat denormal floats in LTO-IR as zero.", nvjitlink="-ftz={bit}", driver="")
    prec_div: bool | None = option(
        boolean, "Round float division in LTO-IR exactly.", nvjitlink="-prec-div={bit}", driver=""
    )
    prec_sqrt: bool | None = option(
        boolean, "Round float square roots in LTO-IR exactly.", nvjitlink="-prec-sqrt={bit}", driver=""
    )
    fma: bool | None = option(boolean, "Fuse multiplies with adds in LTO-IR.", nvjitlink="-fma={bit}", driver="")
    kernels_used: Texts | None = option(
        texts, "Kernels to keep. Others may be dropped.", nvjitlink="-kernels-used={}", driver=""
    )
    variables_used: Texts | None = option(
        texts, "Variables to keep. Others may be dropped.", nvjitlink="-variables-used={}", driver=""
    )
    optimize_unused_variables: bool | None = option(
        switch, "Drop variables that no device code uses.", nvjitlink="-optimize-unused-variables", driver=""
    )
    ptxas_options: Texts | None = option(texts, "Options for the PTX assembler.", nvjitlink="-Xptxas={}")
    split_compile: int | None = option(integer, "Threads to optimize with. 0 means all.", nvjitlink="-split-compile={}")
    split_compile_extended: int | None = option(
        integer, "The same, splitting further at some cost to the code.", nvjitlink="-split-compile-extended={}"
    )
    no_cache: bool | None = option(
        switch, "Bypass the linker's own cache.", nvjitlink="-no-cache", driver="CU_JIT_CACHE_MODE=0"
    )
    numba_debug: bool | None = option(switch, "Deprecated, and ignored.", nvjitlink="", driver="")
    incremental: bool | None = option(
        switch, "Leave references open for a later link. Needs nvJitLink 13.2.", nvjitlink="-r"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.numba_debug is not None:
            import warnings

            message = "LinkerOptions.numba_debug is deprecated and ignored: set ProgramOptions.numba_debug instead"
            warnings.warn(message, DeprecationWarning, stacklevel=3)

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """The flags that these options stand for. Only the backend "nvjitlink" takes flags."""
        flags = self._flags(choice("backend", backend, ("nvjitlink",)))
        if self.arch is None:
            flags.insert(0, f"-arch={toolchain.current_arch()}")
        return [os.fsencode(flag) for flag in flags]
