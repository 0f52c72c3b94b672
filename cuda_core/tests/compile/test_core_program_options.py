"""Each compiler option is shown to have its effect on the real compiler."""

import copy
import dataclasses
import inspect
import json
import pickle
import re
from pathlib import Path

import compile_support as support
import pytest
from compile_support import STORE, build, log_of, needs_nvrtc, needs_nvvm, options, ours_only, storing

from cuda.core import LinkerOptions, ProgramOptions
from cuda.core._utils.cuda_utils import CUDAError, NVRTCError

MATH = 'extern "C" __global__ void math(float *x) { x[0] = sqrtf(x[1]) / x[2] * x[3] + x[4]; }'
HUNGRY = """extern "C" __global__ void hungry(volatile float *x) {
    float kept[48];
    for (int i = 0; i < 48; i++) kept[i] = x[i];
    for (int i = 0; i < 48; i++) x[i] = kept[47 - i];
}"""
UNUSED = 'extern "C" __global__ void idle() { int unused; }'  # Warning 177.
INLINED = "__device__ int inner(int x) { return x * x; }" + storing("inner(*out)")
HIDDEN = "static __device__ int hidden; namespace { __global__ void bump() { hidden++; } } __device__ auto keep = bump;"

# (option, value, source, other options)
CHANGES_THE_CODE = [
    ("arch", "sm_90", STORE, {}),
    ("debug", True, STORE, {}),
    ("lineinfo", True, STORE, {}),
    ("device_code_optimize", True, MATH, {"debug": True}),
    ("ptxas_options", ["-O0", "-v"], MATH, {}),
    ("max_register_count", 24, HUNGRY, {}),
    ("ftz", True, MATH, {}),
    ("prec_sqrt", False, MATH, {}),
    ("prec_div", False, MATH, {}),
    ("fma", False, MATH, {}),
    ("use_fast_math", True, MATH, {}),
    ("fdevice_syntax_only", True, MATH, {}),
    ("ofast_compile", "max", MATH, {}),
    ("frandom_seed", "2", HIDDEN, {"relocatable_device_code": True, "frandom_seed": "1"}),
]
MAKES_IT_COMPILE = [
    ("relocatable_device_code", True, support.CALLER, {}),
    ("extensible_whole_program", True, storing("__CUDACC_EWP__"), {}),
    ("define_macro", "ONE", "static_assert(ONE == 1);", {}),
    ("define_macro", ("TWO", "1 + 1"), "static_assert(TWO == 2);", {}),
    ("define_macro", ["ONE", ("ZERO", "0")], "static_assert(ONE == 1 && ZERO == 0);", {}),
    ("undefine_macro", ["A", "B"], "int __device__ A, B;", {"define_macro": ["A", "B"]}),
    ("std", "c++20", "static_assert(__cplusplus >= 202002L);", {}),
    ("device_as_default_execution_space", True, "int plain() { return 1; }" + storing("plain()"), {}),
    ("device_int128", True, storing("sizeof(__int128) + __CUDACC_RTC_INT128__"), {}),
    ("device_float128", True, storing("__CUDACC_RTC_FLOAT128__"), {"arch": "sm_100"}),
]
STOPS_IT_COMPILING = [
    ("builtin_move_forward", False, storing("std::move(1)"), {}),
    ("builtin_initializer_list", False, storing("sizeof(std::initializer_list<int>)"), {}),
    ("diag_error", 177, UNUSED, {}),
    ("minimal", True, storing("tex1Dfetch<int>(cudaTextureObject_t(), 0)"), {}),
]
CHANGES_THE_LOG = [
    ("name", "mine.cu", UNUSED, {}),
    ("disable_warnings", True, UNUSED, {}),
    ("no_display_error_number", True, UNUSED, {}),
    ("diag_suppress", [550, 177], UNUSED, {}),
    ("diag_warn", 177, UNUSED, {"diag_suppress": 177}),
    ("brief_diagnostics", True, UNUSED, {}),
    ("optimization_info", "inline", INLINED, {}),
]
# These steer how the compiler works, and need not show in a small result. NVRTC refuses flags that it does not know.
IS_ACCEPTED = {
    "extra_device_vectorization": (True, b"--extra-device-vectorization"),
    "split_compile": (0, b"--split-compile=0"),
    "no_cache": (True, b"--no-cache"),
}
HAS_ITS_OWN_TEST = """
    link_time_optimization gen_opt_lto include_path use_bundled_headers pre_include no_source_include time
    fdevice_time_trace pch create_pch use_pch pch_dir pch_verbose pch_messages instantiate_templates_in_pch
    extra_sources use_libdevice numba_debug restrict extra_flags
"""


def cases(table):
    return pytest.mark.parametrize(("name", "value", "source", "others"), table, ids=[row[0] for row in table])


def test_every_option_is_tested():
    rows = CHANGES_THE_CODE + MAKES_IT_COMPILE + STOPS_IT_COMPILING + CHANGES_THE_LOG
    tested = {row[0] for row in rows} | {*IS_ACCEPTED, *HAS_ITS_OWN_TEST.split()}
    assert tested == {field.name for field in dataclasses.fields(ProgramOptions)}


@needs_nvrtc
class TestNvrtc:
    @cases(CHANGES_THE_CODE)
    def test_changes_the_code(self, name, value, source, others):
        assert build(source, **others | {name: value}).code != build(source, **others).code

    @cases(MAKES_IT_COMPILE)
    def test_makes_it_compile(self, name, value, source, others):
        assert build(source, **others, **{name: value}).code.startswith(support.ELF_MAGIC)
        with pytest.raises(NVRTCError):
            build(source, **others)

    @cases(STOPS_IT_COMPILING)
    def test_stops_it_compiling(self, name, value, source, others):
        build(source, **others)
        with pytest.raises(NVRTCError, match="NVRTC_ERROR_COMPILATION"):
            build(source, **others, **{name: value})

    @cases(CHANGES_THE_LOG)
    def test_changes_the_log(self, name, value, source, others):
        assert log_of(source, **others) != log_of(source, **others, **{name: value})

    @pytest.mark.parametrize("name", IS_ACCEPTED)
    def test_is_accepted(self, name):
        value, flag = IS_ACCEPTED[name]
        assert flag in options(**{name: value}).as_bytes("nvrtc")
        assert b"store" in build(STORE, **{name: value}).code

    def test_restrict(self):
        """In a process of its own, as NVRTC never switches it off again."""
        script = """if True:
            from cuda.core import Program
            source = "__global__ void copy(int *to, int *from) { *to = *from; }"
            programs = [Program(source, "c++", {"arch": "sm_80", "restrict": on}) for on in (False, True)]
            print(len({program.compile("cubin").code for program in programs}))
        """
        assert support.run_python(script) == "2"

    def test_lto_options(self):
        plain = build(INLINED, "ltoir", link_time_optimization=True).code
        assert plain and not plain.startswith(support.ELF_MAGIC)
        assert build(INLINED, "ltoir", link_time_optimization=True, gen_opt_lto=True).code != plain

    def test_header_options(self, tmp_path):
        for name in "ab":
            (tmp_path / f"folder {name}").mkdir()
            (tmp_path / f"folder {name}" / f"{name}.h").write_text(f"constexpr int {name} = 1;\n")
        folders = [str(tmp_path / "folder a"), str(tmp_path / "folder b")]
        build("#include <a.h>\n#include <b.h>\nstatic_assert(a + b == 2);", include_path=folders)
        build("static_assert(a + b == 2);", include_path=folders, pre_include=["a.h", "b.h"])
        build('#include "a.h"', name=f"{folders[0]}/main.cu")
        with pytest.raises(NVRTCError, match=r"a\.h"):
            build('#include "a.h"', name=f"{folders[0]}/main.cu", no_source_include=True)

    @support.needs_bundled_headers
    def test_bundled_headers(self, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        build("#include <cuda/std/version>", use_bundled_headers=True)
        assert list(tmp_path.rglob("cuda_fp16.h"))

    def test_timing_files(self, tmp_path):
        build(STORE, time=str(tmp_path / "phases.csv"), fdevice_time_trace=str(tmp_path / "trace"))
        assert "default_program" in (tmp_path / "phases.csv").read_text()
        assert json.loads(next(tmp_path.glob("trace*")).read_text())["traceEvents"]

    def test_numba_debug_reaches_the_compiler(self):
        """Only some compilers know it, and the others say so."""
        try:
            assert b"store" in build(STORE, debug=True, numba_debug=True).code
        except NVRTCError as error:
            assert "unrecognized option --numba-debug" in str(error)


@needs_nvvm
class TestNvvm:
    MATH = support.ir_storing(
        "%root = call float @llvm.nvvm.sqrt.f(float %x)\n %ratio = fdiv float %x, %root\n"
        "%product = fmul float %ratio, %x\n %sum = fadd float %product, %root\n %value = bitcast float %sum to i32",
        "declare float @llvm.nvvm.sqrt.f(float)",
    )

    @pytest.mark.parametrize(
        ("name", "value"),
        {
            "arch": "sm_90",
            "ftz": True,
            "prec_sqrt": False,
            "prec_div": False,
            "fma": False,
            "device_code_optimize": False,
        }.items(),
    )
    def test_changes_the_code(self, name, value):
        assert (
            build(self.MATH, "ptx", code_type="nvvm", **{name: value}).code
            != build(self.MATH, "ptx", code_type="nvvm").code
        )

    def test_extra_sources(self):
        assert b".extern" in build(support.IR_CALLER, "ptx", code_type="nvvm").code
        joined = build(support.IR_CALLER, "ptx", code_type="nvvm", extra_sources=[("callee", support.IR_CALLEE)])
        assert b".extern" not in joined.code and b"42" in joined.code

    def test_libdevice(self):
        body = "%sine = call float @__nv_sinf(float %x)\n %value = bitcast float %sine to i32"
        source = support.ir_storing(body, "declare float @__nv_sinf(float)")
        assert b".extern" in build(source, "ptx", code_type="nvvm").code
        assert b".extern" not in build(source, "ptx", code_type="nvvm", use_libdevice=True).code


def test_flags():
    given = options(ftz=False, debug=False, max_register_count=0, define_macro=[("A", "1"), "B"], diag_warn=(1, 2))
    assert b" ".join(given.as_bytes("nvrtc")) == (
        b"-arch=sm_80 --maxrregcount=0 --ftz=false --define-macro=A=1 --define-macro=B --diag-warn=1 --diag-warn=2"
    )
    for_nvvm = options(arch="sm_90a", debug=True, fma=False).as_bytes("nvvm", "ltoir")
    assert sorted(for_nvvm) == [b"-arch=compute_90a", b"-fma=0", b"-g", b"-gen-lto"]
    with pytest.raises(CUDAError, match="use_fast_math"):
        options(use_fast_math=True).as_bytes("nvvm")
    with pytest.raises(ValueError, match="backend"):
        given.as_bytes("gcc")


@pytest.mark.parametrize("table", [ProgramOptions, LinkerOptions])
def test_behaves_as_a_dataclass(table):
    given = table("mine", "sm_80", ftz=True)
    assert dataclasses.is_dataclass(given)
    assert dataclasses.asdict(given)["name"] == "mine"
    assert dataclasses.replace(given, ftz=None) == table(name="mine", arch="sm_80") != given
    assert pickle.loads(pickle.dumps(given)) == copy.deepcopy(given) == given
    assert list(inspect.signature(table).parameters) == [field.name for field in dataclasses.fields(table)]
    extended = dataclasses.make_dataclass("Extended", [("extra", int, 5)], bases=(table,))(arch="sm_80", fma=False)
    assert (extended.extra, extended.fma, extended.ftz) == (5, False, None)
    with pytest.raises(TypeError, match="line_info"):
        table(line_info=True)


@ours_only
@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("debug", "0", TypeError),
        ("ftz", "false", TypeError),
        ("max_register_count", 3.5, TypeError),
        ("include_path", [None], TypeError),
        ("std", "c++17\0", TypeError),
        ("define_macro", 3, TypeError),
        ("define_macro", [("A", "B", "C")], TypeError),
        ("extra_sources", "source", TypeError),
        ("extra_sources", [("empty", "")], ValueError),
        ("arch", "90", ValueError),
        ("arch", 90, ValueError),
    ],
)
def test_a_bad_value_is_named(name, value, error):
    with pytest.raises(error, match=f"ProgramOptions.{name} must be"):
        options(**{name: value})
    changed = options()
    setattr(changed, name, value)
    with pytest.raises(error, match=name):
        changed.as_bytes("nvrtc")


@ours_only
def test_paths_and_dicts_are_values_too():
    flags = options(include_path=Path("a b"), define_macro={"N": 0, "X": 0.5}).as_bytes("nvrtc")
    assert flags[1:] == [b"--define-macro=N=0", b"--define-macro=X=0.5", b"--include-path=a b"]


def documented(table, backends):
    """The table as docs/compiling.md has it."""
    lines = [f"| Option | Meaning | {' | '.join(backends.values())} |", "| --- " * (len(backends) + 2) + "|"]
    summaries = dict(re.findall(r"(?m)^ *(\w+): (.*)$", table.__doc__))
    for name, row in table._rows.items():
        cells = []
        for backend in backends:
            flag = row.flags.get(backend)
            flag = flag[1] if isinstance(flag, tuple) else flag
            word = flag and flag.partition("{")[0].partition("=")[0]
            cells.append("" if flag is None else f"`{word}`" if word else "yes")
        lines.append(f"| `{name}` | {summaries[name]} | {' | '.join(cells)} |")
    return "\n".join(lines)


DOCUMENTED_BACKENDS = {
    ProgramOptions: {"nvrtc": "C++", "nvvm": "NVVM IR", "ptx": "PTX"},
    LinkerOptions: {"nvjitlink": "nvJitLink", "driver": "Driver"},
}


@ours_only
@pytest.mark.parametrize("table", DOCUMENTED_BACKENDS)
def test_the_manual_has_the_table(table):
    expected = documented(table, DOCUMENTED_BACKENDS[table])
    manual = (Path(__file__).parents[3] / "docs" / "compiling.md").read_text()
    assert expected in manual, f"Put this in docs/compiling.md:\n{expected}"
