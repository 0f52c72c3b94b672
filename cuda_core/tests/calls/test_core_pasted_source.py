"""Source that was written for nvcc compiles, raw flags reach the compiler, and tools can find the text."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import cuda.core
from cuda.core import NVRTCError, Program
from cuda.core.utils import InMemoryProgramCache

pytestmark = [pytest.mark.ours_only, pytest.mark.no_driver]

USES = {
    "stdint": 'static_assert(sizeof({std}uint16_t) == 2 && sizeof({std}intptr_t) == 8 && INT8_MIN == -128, "");',
    "math": "*x = {std}sqrt(*x) + {std}pow(*x, 2) + {std}isnan(*x) + {std}expf(*x) + M_PI + HUGE_VAL + NAN;",
    "stdio": '{std}printf("%f", *x);',
    "float": "*x = FLT_MAX + DBL_EPSILON;",
    "limits": "*x = INT_MAX + ULLONG_MAX + CHAR_BIT;",
    "assert": "assert(*x);",
    "stddef": "*x = {std}size_t(1);",
    "stdlib": "{std}free({std}malloc({std}abs(-1)));",
    "string": "{std}memset(x, 0, 4);",
}


def ptx_of(source, cache=None, **options):
    return Program(source, "c++", {"arch": "sm_80", **options}).compile("ptx", cache=cache).code.decode()


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize(("header", "std"), [("{}.h", ""), ("c{}", "std::")])
def test_a_standard_header_is_found(name, header, std):
    source = f"#include <{header.format(name)}>\n__global__ void k(float* x) {{ {USES[name].format(std=std)} }}"
    assert ".entry" in ptx_of(source)


def test_they_all_go_with_each_other_and_with_the_toolkits():
    includes = "".join(f"#include <{name}.h>\n#include <c{name}>\n#include <c{name}>\n" for name in USES)
    toolkit = "#include <cuda_bf16.h>\n#include <cuda/std/cmath>\n#include <cooperative_groups.h>\n#include <cuda.h>\n"
    body = "".join(use.format(std="") for use in USES.values()) + "*x = std::sqrt(threadIdx.x) + exp(1) + uint(1);"
    for start in (includes + toolkit, toolkit + includes):
        assert ".entry" in ptx_of(f"{start}using namespace std; __global__ void k(float* x) {{ {body} }}")


def test_the_constants_are_right_and_need_no_include():
    expected = {"INFINITY": math.inf, "M_PI": math.pi, "M_E": math.e, "M_LN2": math.log(2), "M_LN10": math.log(10)}
    expected |= {"M_LOG2E": math.log2(math.e), "M_LOG10E": math.log10(math.e), "M_PI_2": math.pi / 2}
    expected |= {"M_PI_4": math.pi / 4, "M_1_PI": 1 / math.pi, "M_2_PI": 2 / math.pi, "M_SQRT2": 2**0.5}
    expected |= {"M_SQRT1_2": 0.5**0.5, "M_2_SQRTPI": 2 / math.pi**0.5}
    for prefix, limits in (("FLT", np.finfo("f4")), ("DBL", np.finfo("f8"))):
        facts = {"MAX": limits.max, "MIN": limits.tiny, "EPSILON": limits.eps, "MANT_DIG": limits.nmant + 1}
        facts |= {"DIG": limits.precision, "MAX_EXP": limits.maxexp, "MIN_EXP": limits.minexp + 1}
        expected |= {f"{prefix}_{name}": float(value) for name, value in facts.items()}
    checks = [f"{name} > 1e308" if name == "INFINITY" else f"{name} == {value!r}" for name, value in expected.items()]
    source = "#include <float.h>\n" + "".join(f'static_assert({check}, "");' for check in checks)
    assert ".entry" in ptx_of(source + "__global__ void k(uint32_t) {}")


def test_source_that_compiles_without_them_is_left_alone(tmp_path):
    own = """#if __has_include(<stdint.h>) || defined(INFINITY)
    #error
    #endif
    typedef long uint64_t; constexpr int INFINITY = 7; __global__ void k(uint64_t* x) { *x = INFINITY; }"""
    assert ".entry" in ptx_of(own)
    (tmp_path / "stdint.h").write_text("#define MINE 1\n")
    source = "#include <stdint.h>\n#include <math.h>\n__global__ void k(float* x) { *x = MINE + INFINITY; }"
    assert ".entry" in ptx_of(source, include_path=tmp_path)
    with pytest.raises(NVRTCError, match='"nothing" is undefined'):
        ptx_of("#include <math.h>\n__global__ void k(float* x) { *x = nothing; }")


@pytest.mark.parametrize("flags", [["-I{}"], ["--include-path={}"], ["-I {} "], ["-include={}/value.h", "-I{}"]])
def test_a_header_that_a_raw_flag_leads_to_is_in_the_cache_key(flags, tmp_path):
    cache, flags = InMemoryProgramCache(), ["-DSCALE=1000", *(flag.format(tmp_path) for flag in flags)]
    source = "#include <value.h>\n" * (len(flags) == 2) + "__global__ void k(int* x) { *x = VALUE * SCALE; }"
    for value in (123, 456, 123):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        assert f"{value}000" in ptx_of(source, cache, extra_flags=flags)
    assert len(cache) == 2


def test_raw_flags_that_are_wrong_or_have_side_effects(tmp_path):
    with pytest.raises(NVRTCError, match="no-such-flag"):
        ptx_of("", extra_flags="--no-such-flag")
    for index in range(2):
        cuda.core.compile_module("__global__ void k() {}", {"arch": "sm_80", "extra_flags": f"--time={tmp_path}/t.csv"})
        (tmp_path / "t.csv").rename(tmp_path / f"{index}.csv")


@pytest.mark.parametrize(
    "options", [{"lineinfo": True}, {"debug": True, "name": 'a "b".cu'}, {"extra_flags": "-lineinfo"}]
)
def test_line_information_names_a_file_that_has_the_source(options, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    source, cache = "\n\n__global__ void k(int* x) { *x = __LINE__ * 1111; }", InMemoryProgramCache()
    for _ in range(2):
        ptx = ptx_of(source, cache, **options)
        (path,) = {Path(name) for name in re.findall(r'\.file\s+\d+ "(.*?)"', ptx) if "my cache" in name}
        assert path.read_text() == source and ("3333" in ptx)
        path.unlink()
    with pytest.raises(NVRTCError) as caught:
        ptx_of("\nnonsense", **options)
    assert caught.value.log.startswith(f"{options.get('name', 'default_program')}(2)")
