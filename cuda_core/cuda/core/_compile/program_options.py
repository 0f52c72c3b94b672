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
    """Options for a `Program`. `None` leaves the compiler's default, as does `False` for a text, a path or a list.

    name: Names the result, and the source in messages.
    arch: The target, such as `sm_90`. By default, the current device's.
    relocatable_device_code: Make code that can be linked with other code.
    extensible_whole_program: Let whole-program code call `libcudadevrt`.
    debug: Add debug information, and stop optimizing.
    lineinfo: Add line numbers.
    device_code_optimize: Optimize even with `debug`.
    ptxas_options: Options for the PTX assembler.
    max_register_count: The most registers that a thread may use.
    ftz: Treat denormal floats as zero.
    prec_sqrt: Round float square roots exactly.
    prec_div: Round float division exactly.
    fma: Fuse multiplies with adds.
    use_fast_math: Trade accuracy for speed.
    extra_device_vectorization: Vectorize harder.
    link_time_optimization: Compile for link-time optimization.
    gen_opt_lto: Optimize LTO-IR before it is linked.
    define_macro: `"NAME"`, `("NAME", "value")`, a list of those, or a dict.
    undefine_macro: Macros to remove.
    include_path: Folders to search for headers, before the toolkit's.
    use_bundled_headers: Use the headers inside NVRTC, not the toolkit's.
    pre_include: Headers to read before the source.
    no_source_include: Do not look for headers beside the source.
    std: The dialect, such as `c++20`.
    builtin_move_forward: Provide `std::move` and `std::forward`.
    builtin_initializer_list: Provide `std::initializer_list`.
    disable_warnings: Log no warnings.
    restrict: Promise that a kernel's pointers never alias.
    device_as_default_execution_space: Treat unmarked code as `__device__`.
    device_int128: Allow `__int128`.
    optimization_info: Log one kind of optimization, such as `inline`.
    no_display_error_number: Leave warnings' numbers out of the log.
    diag_error: Diagnostics, by number, to make errors.
    diag_suppress: Diagnostics to hide.
    diag_warn: Diagnostics to make warnings.
    brief_diagnostics: Do not quote the source in the log.
    time: A CSV file for the time of each phase.
    split_compile: Threads to optimize with. 0 means all.
    fdevice_syntax_only: Only check the syntax.
    minimal: Leave out textures and the like, to compile faster.
    no_cache: For PTX, bypass the linker's own cache. NVRTC's is always bypassed.
    fdevice_time_trace: A file for a JSON trace of the compilation.
    device_float128: Allow `__float128`, from `sm_100` on.
    frandom_seed: The seed for generated symbol names.
    ofast_compile: Optimize less: `0`, `min`, `mid` or `max`.
    pch: Make and reuse precompiled headers automatically.
    create_pch: A precompiled header to write.
    use_pch: A precompiled header to read.
    pch_dir: The folder for automatic precompiled headers.
    pch_verbose: Log why a precompiled header was passed over.
    pch_messages: Log when a precompiled header is made or used.
    instantiate_templates_in_pch: Put template instances in the precompiled header.
    extra_sources: More NVVM IR, as `(name, source)` pairs.
    use_libdevice: Let NVVM IR call the math functions of libdevice.
    numba_debug: Lay debug information out for Numba, where the compiler can.
    extra_flags: Flags for the compiler, passed on as they are.

    Raises `TypeError` for an unknown option or a value of the wrong type, and `ValueError` for a malformed `arch`.
    """

    name: str | None = option(text, default="default_program", nvrtc="", nvvm="", ptx="")
    arch: str | None = option(architecture, nvrtc="-arch={}", nvvm="", ptx="")
    relocatable_device_code: bool | None = option(boolean, nvrtc="--relocatable-device-code={}")
    extensible_whole_program: bool | None = option(switch, nvrtc="--extensible-whole-program")
    debug: bool | None = option(switch, nvrtc="--device-debug", nvvm="-g", ptx="")
    lineinfo: bool | None = option(switch, nvrtc="--generate-line-info", ptx="")
    device_code_optimize: bool | None = option(boolean, nvrtc=("", "--dopt=on"), nvvm=("-opt=0", "-opt=3"))
    ptxas_options: Texts | None = option(texts, nvrtc="--ptxas-options={}", ptx="")
    max_register_count: int | None = option(integer, nvrtc="--maxrregcount={}", ptx="")
    ftz: bool | None = option(boolean, nvrtc="--ftz={}", nvvm="-ftz={bit}", ptx="")
    prec_sqrt: bool | None = option(boolean, nvrtc="--prec-sqrt={}", nvvm="-prec-sqrt={bit}", ptx="")
    prec_div: bool | None = option(boolean, nvrtc="--prec-div={}", nvvm="-prec-div={bit}", ptx="")
    fma: bool | None = option(boolean, nvrtc="--fmad={}", nvvm="-fma={bit}", ptx="")
    use_fast_math: bool | None = option(switch, nvrtc="--use_fast_math")
    extra_device_vectorization: bool | None = option(switch, nvrtc="--extra-device-vectorization")
    link_time_optimization: bool | None = option(switch, nvrtc="--dlink-time-opt", nvvm="")
    gen_opt_lto: bool | None = option(switch, nvrtc="--gen-opt-lto")
    define_macro: Macros | None = option(macros, nvrtc="--define-macro={}")
    undefine_macro: Texts | None = option(texts, nvrtc="--undefine-macro={}")
    include_path: Paths | None = option(texts, nvrtc="--include-path={}")
    use_bundled_headers: bool | None = option(switch, nvrtc="")
    pre_include: Paths | None = option(texts, nvrtc="--pre-include={}")
    no_source_include: bool | None = option(switch, nvrtc="--no-source-include")
    std: str | None = option(optional_text, nvrtc="--std={}")
    builtin_move_forward: bool | None = option(boolean, nvrtc="--builtin-move-forward={}")
    builtin_initializer_list: bool | None = option(boolean, nvrtc="--builtin-initializer-list={}")
    disable_warnings: bool | None = option(switch, nvrtc="--disable-warnings")
    restrict: bool | None = option(switch, nvrtc="--restrict")
    device_as_default_execution_space: bool | None = option(switch, nvrtc="--device-as-default-execution-space")
    device_int128: bool | None = option(switch, nvrtc="--device-int128")
    optimization_info: str | None = option(optional_text, nvrtc="--optimization-info={}")
    no_display_error_number: bool | None = option(switch, nvrtc="--no-display-error-number")
    diag_error: Integers | None = option(integers, nvrtc="--diag-error={}")
    diag_suppress: Integers | None = option(integers, nvrtc="--diag-suppress={}")
    diag_warn: Integers | None = option(integers, nvrtc="--diag-warn={}")
    brief_diagnostics: bool | None = option(boolean, nvrtc="--brief-diagnostics={}")
    time: Path | bool | None = option(text_or_true, nvrtc="--time={}", ptx="", cache="writes")
    split_compile: int | None = option(integer, nvrtc="--split-compile={}", ptx="")
    fdevice_syntax_only: bool | None = option(switch, nvrtc="--fdevice-syntax-only")
    minimal: bool | None = option(switch, nvrtc="--minimal")
    no_cache: bool | None = option(switch, nvrtc="--no-cache", ptx="")
    fdevice_time_trace: Path | bool | None = option(text_or_true, nvrtc="--fdevice-time-trace={}", cache="writes")
    device_float128: bool | None = option(switch, nvrtc="--device-float128")
    frandom_seed: str | bool | None = option(text_or_true, nvrtc="--frandom-seed={}")
    ofast_compile: str | None = option(optional_text, nvrtc="--Ofast-compile={}")
    pch: bool | None = option(switch, nvrtc="--pch", cache="reads")
    create_pch: Path | bool | None = option(text_or_true, nvrtc="--create-pch={}", cache="writes")
    use_pch: Path | bool | None = option(text_or_true, nvrtc="--use-pch={}", cache="reads")
    pch_dir: Path | bool | None = option(text_or_true, nvrtc="--pch-dir={}", cache="reads")
    pch_verbose: bool | None = option(boolean, nvrtc="--pch-verbose={}")
    pch_messages: bool | None = option(boolean, nvrtc="--pch-messages={}")
    instantiate_templates_in_pch: bool | None = option(boolean, nvrtc="--instantiate-templates-in-pch={}")
    extra_sources: Sequence[tuple[str, Code]] | None = option(_module_names, nvvm="")
    use_libdevice: bool | None = option(switch, nvvm="")
    numba_debug: bool | None = option(switch, nvrtc="--numba-debug", nvvm="-numba-debug")
    extra_flags: Texts | None = option(texts, nvrtc="{}", nvvm="{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is None:
            self.name = self._rows["name"].default
        if self.arch is None:
            self.arch = toolchain.current_arch()

    def as_bytes(self, backend: str, target_type: str | None = None) -> list[bytes]:
        """Return the flags that these options stand for.

        backend: "nvrtc" or "nvvm".
        target_type: for NVVM, "ltoir" adds the flag that asks for it.

        Raises `ValueError` for any other backend, and `CUDAError` for an option that NVVM lacks.
        """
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
