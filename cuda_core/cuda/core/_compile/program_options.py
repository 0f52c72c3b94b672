"""The table of compiler options.

`nvrtc` and `nvvm` give those compilers' flags. `ptx` marks what a PTX program hands to the linker, under the same name.
"""

from __future__ import annotations

import os

from . import toolchain
from .option_table import (
    OptionTable,
    architecture,
    boolean,
    choice,
    integer,
    integers,
    is_off,
    lazy_dataclass,
    macros,
    option,
    optional_text,
    switch,
    text,
    text_or_true,
    texts,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .sources import Code

    Path = str | os.PathLike[str]
    Paths = Path | Sequence[Path]
    Texts = str | Sequence[str]
    Integers = int | Sequence[int]
    Macros = str | Sequence[str | tuple[str, str | float]] | tuple[str, float] | dict[str, str | float]


def _module_names(modules: object) -> list[str]:
    expected = "a list of (name, source) pairs"
    if is_off(modules) or (isinstance(modules, str) and not modules):
        return []
    if not isinstance(modules, list | tuple):
        raise TypeError(expected)
    for module in modules:
        if not isinstance(module, list | tuple) or len(module) != 2 or not isinstance(module[0], str):
            raise TypeError(expected)
        if not isinstance(module[1], str | bytes | bytearray | os.PathLike):
            raise TypeError(f"{expected}, each source a str, bytes or a path")
        if not module[1]:
            raise ValueError(f"{expected} with no empty source")
    return [name for name, _ in modules]


@lazy_dataclass
class ProgramOptions(OptionTable):
    """Options for a `Program`. `None` leaves the compiler's default, as does `False` for a text, a path or a list."""

    name: str | None = option(
        text, "Names the result, and the source in messages.", default="default_program", nvrtc="", nvvm="", ptx=""
    )
    arch: str | None = option(
        architecture,
        "The target, such as `sm_90`. By default, the current device's.",
        nvrtc="-arch={}",
        nvvm="",
        ptx="",
    )
    relocatable_device_code: bool | None = option(
        boolean, "Make code that can be linked with other code.", nvrtc="--relocatable-device-code={}"
    )
    extensible_whole_program: bool | None = option(
        switch, "Let whole-program code call `libcudadevrt`.", nvrtc="--extensible-whole-program"
    )
    debug: bool | None = option(
        switch, "Add debug information, and stop optimizing.", nvrtc="--device-debug", nvvm="-g", ptx=""
    )
    lineinfo: bool | None = option(switch, "Add line numbers.", nvrtc="--generate-line-info", ptx="")
    device_code_optimize: bool | None = option(
        boolean, "Optimize even with `debug`.", nvrtc=("", "--dopt=on"), nvvm=("-opt=0", "-opt=3")
    )
    ptxas_options: Texts | None = option(texts, "Options for the PTX assembler.", nvrtc="--ptxas-options={}", ptx="")
    max_register_count: int | None = option(
        integer, "The most registers that a thread may use.", nvrtc="--maxrregcount={}", ptx=""
    )
    ftz: bool | None = option(boolean, "Treat denormal floats as zero.", nvrtc="--ftz={}", nvvm="-ftz={bit}", ptx="")
    prec_sqrt: bool | None = option(
        boolean, "Round float square roots exactly.", nvrtc="--prec-sqrt={}", nvvm="-prec-sqrt={bit}", ptx=""
    )
    prec_div: bool | None = option(
        boolean, "Round float division exactly.", nvrtc="--prec-div={}", nvvm="-prec-div={bit}", ptx=""
    )
    fma: bool | None = option(boolean, "Fuse multiplies with adds.", nvrtc="--fmad={}", nvvm="-fma={bit}", ptx="")
    use_fast_math: bool | None = option(switch, "Trade accuracy for speed.", nvrtc="--use_fast_math")
    extra_device_vectorization: bool | None = option(switch, "Vectorize harder.", nvrtc="--extra-device-vectorization")
    link_time_optimization: bool | None = option(
        switch, "Compile for link-time optimization.", nvrtc="--dlink-time-opt", nvvm=""
    )
    gen_opt_lto: bool | None = option(switch, "Optimize LTO-IR before it is linked.", nvrtc="--gen-opt-lto")
    define_macro: Macros | None = option(
        macros, '`"NAME"`, `("NAME", "value")`, a list of those, or a dict.', nvrtc="--define-macro={}"
    )
    undefine_macro: Texts | None = option(texts, "Macros to remove.", nvrtc="--undefine-macro={}")
    include_path: Paths | None = option(
        texts, "Folders to search for headers, before the toolkit's.", nvrtc="--include-path={}"
    )
    use_bundled_headers: bool | None = option(switch, "Use the headers inside NVRTC, not the toolkit's.", nvrtc="")
    pre_include: Paths | None = option(texts, "Headers to read before the source.", nvrtc="--pre-include={}")
    no_source_include: bool | None = option(
        switch, "Do not look for headers beside the source.", nvrtc="--no-source-include"
    )
    std: str | None = option(optional_text, "The dialect, such as `c++20`.", nvrtc="--std={}")
    builtin_move_forward: bool | None = option(
        boolean, "Provide `std::move` and `std::forward`.", nvrtc="--builtin-move-forward={}"
    )
    builtin_initializer_list: bool | None = option(
        boolean, "Provide `std::initializer_list`.", nvrtc="--builtin-initializer-list={}"
    )
    disable_warnings: bool | None = option(switch, "Log no warnings.", nvrtc="--disable-warnings")
    restrict: bool | None = option(switch, "Promise that a kernel's pointers never alias.", nvrtc="--restrict")
    device_as_default_execution_space: bool | None = option(
        switch, "Treat unmarked code as `__device__`.", nvrtc="--device-as-default-execution-space"
    )
    device_int128: bool | None = option(switch, "Allow `__int128`.", nvrtc="--device-int128")
    optimization_info: str | None = option(
        optional_text, "Log one kind of optimization, such as `inline`.", nvrtc="--optimization-info={}"
    )
    no_display_error_number: bool | None = option(
        switch, "Leave warnings' numbers out of the log.", nvrtc="--no-display-error-number"
    )
    diag_error: Integers | None = option(integers, "Diagnostics, by number, to make errors.", nvrtc="--diag-error={}")
    diag_suppress: Integers | None = option(integers, "Diagnostics to hide.", nvrtc="--diag-suppress={}")
    diag_warn: Integers | None = option(integers, "Diagnostics to make warnings.", nvrtc="--diag-warn={}")
    brief_diagnostics: bool | None = option(
        boolean, "Do not quote the source in the log.", nvrtc="--brief-diagnostics={}"
    )
    time: Path | bool | None = option(
        text_or_true, "A CSV file for the time of each phase.", nvrtc="--time={}", ptx="", cache="writes"
    )
    split_compile: int | None = option(
        integer, "Threads to optimize with. 0 means all.", nvrtc="--split-compile={}", ptx=""
    )
    fdevice_syntax_only: bool | None = option(switch, "Only check the syntax.", nvrtc="--fdevice-syntax-only")
    minimal: bool | None = option(switch, "Leave out textures and the like, to compile faster.", nvrtc="--minimal")
    no_cache: bool | None = option(
        switch, "Has no effect: NVRTC's own cache is always bypassed.", nvrtc="--no-cache", ptx=""
    )
    fdevice_time_trace: Path | bool | None = option(
        text_or_true, "A file for a JSON trace of the compilation.", nvrtc="--fdevice-time-trace={}", cache="writes"
    )
    device_float128: bool | None = option(switch, "Allow `__float128`, from `sm_100` on.", nvrtc="--device-float128")
    frandom_seed: str | bool | None = option(
        text_or_true, "The seed for generated symbol names.", nvrtc="--frandom-seed={}"
    )
    ofast_compile: str | None = option(
        optional_text, "Optimize less: `0`, `min`, `mid` or `max`.", nvrtc="--Ofast-compile={}"
    )
    pch: bool | None = option(switch, "Make and reuse precompiled headers automatically.", nvrtc="--pch", cache="reads")
    create_pch: Path | bool | None = option(
        text_or_true, "A precompiled header to write.", nvrtc="--create-pch={}", cache="writes"
    )
    use_pch: Path | bool | None = option(
        text_or_true, "A precompiled header to read.", nvrtc="--use-pch={}", cache="reads"
    )
    pch_dir: Path | bool | None = option(
        text_or_true, "The folder for automatic precompiled headers.", nvrtc="--pch-dir={}", cache="reads"
    )
    pch_verbose: bool | None = option(
        boolean, "Log why a precompiled header was passed over.", nvrtc="--pch-verbose={}"
    )
    pch_messages: bool | None = option(
        boolean, "Log when a precompiled header is made or used.", nvrtc="--pch-messages={}"
    )
    instantiate_templates_in_pch: bool | None = option(
        boolean, "Put template instances in the precompiled header.", nvrtc="--instantiate-templates-in-pch={}"
    )
    extra_sources: Sequence[tuple[str, Code]] | None = option(
        _module_names, "More NVVM IR, as `(name, source)` pairs.", nvvm=""
    )
    use_libdevice: bool | None = option(switch, "Let NVVM IR call the math functions of libdevice.", nvvm="")
    numba_debug: bool | None = option(
        switch,
        "Lay debug information out for Numba, where the compiler can.",
        nvrtc="--numba-debug",
        nvvm="-numba-debug",
    )
    extra_flags: Texts | None = option(texts, "Flags for the compiler, passed on as they are.", nvrtc="{}", nvvm="{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is None:
            self.name = self._rows["name"].default
        if self.arch is None:
            self.arch = toolchain.current_arch()

    def as_bytes(self, backend: str, target_type: str | None = None) -> list[bytes]:
        """The flags that these options stand for, for the backend "nvrtc" or "nvvm"."""
        backend = choice("backend", backend, ("nvrtc", "nvvm"))
        flags = self._flags(backend)
        if backend == "nvrtc":
            if self.use_bundled_headers:
                flags.append(toolchain.bundled_headers_flag())
        elif unsupported := self._unsupported(backend):
            from cuda.core._base.errors import CUDAError

            raise CUDAError(f"NVVM has no equivalent of these options: {', '.join(unsupported)}")
        else:
            flags.insert(0, f"-arch=compute_{(self.arch or toolchain.current_arch()).partition('_')[2]}")
            if target_type and target_type.lower() == "ltoir":
                flags.append("-gen-lto")
        return [os.fsencode(flag) for flag in flags]
