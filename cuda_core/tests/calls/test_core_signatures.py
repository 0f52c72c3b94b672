"""Signatures come from the real compiler, and need no GPU."""

import pickle

import numpy as np
import pytest
from calls_support import ARCH, HEADERS, QUICK, TYPES
from hypothesis import given, settings
from hypothesis import strategies as st

import cuda.core
from cuda.core import ObjectCode, Program

pytestmark = [pytest.mark.ours_only, pytest.mark.no_driver]

SAXPY = 'typedef float real; extern "C" __global__ void saxpy(real a, const real* __restrict__ x, real* y, int n) {}'
SAXPY_SIGNATURE = "saxpy(float, const float*, float*, int)"
QUALIFIERS = ["", "const ", "volatile ", "const volatile "]
NAMED = [*TYPES, "__int128", "unsigned __int128", "wchar_t", "ops::Box<int, -3>", "ops::Box<ops::Box<float*, 2>, 2>"]
NAMED += ["ops::Box<int, 1>::Inner", "Mode"]
PRELUDE = f"{HEADERS} enum Mode {{}}; namespace ops {{ template <class, int> struct Box {{ struct Inner {{}}; }}; }}\n"
# How a parameter is written, and how its type prints.
FORMS = [
    ("{q}{t}*", "{q}{t}*"),
    ("{q}{t}* __restrict__", "{q}{t}*"),
    ("{q}{t}* const", "{q}{t}*"),
    ("{q}{t}* const*", "{q}{t}* const*"),
    ("{q}{t}[]", "{q}{t}*"),
    ("{q}{t}[4][3]", "{q}{t} (*)[3]"),
    ("int (*)({q}{t}*)", "int (*)({q}{t}*)"),
    ("{t}", "{t}"),
    ("const {t}", "{t}"),
]


def check_signatures(kernels):
    """Each kernel is compiled with C linkage, with C++'s and as a template, and is read both ways."""
    from cuda.core._objects.launch.signature import signature_of

    source, expected = PRELUDE, []
    for index, parameters in enumerate(kernels):
        written, printed = (", ".join(form[at].format(q=q, t=t) for form, q, t in parameters) for at in (0, 1))
        source += f'extern "C" __global__ void c{index}({written}) {{}}\n__global__ void m{index}({written}) {{}}\n'
        source += f"template <class... T> __global__ void t{index}(T*..., {written or 'int'}) {{}}\n".replace(
            "T*..., ", ""
        )
        expected += [f"c{index}({printed})", f"m{index}({printed})", f"t{index}<int, Mode>({printed or 'int'})"]
    instances = [f"t{index}<int, Mode>" for index in range(len(kernels))]
    module = cuda.core.compile_module(source, ARCH | {"disable_warnings": True}, instances=instances, cache=False)
    assert [module[text.partition("(")[0]].signature for text in expected] == expected
    mangled = [symbol.symbol for symbol in module._units[0].symbols if symbol.symbol.startswith("_Z")]
    assert {signature_of(symbol).text for symbol in mangled} == {text for text in expected if text[0] != "c"}


def test_every_type_under_every_qualifier():
    check_signatures([[(form, q, name) for form in FORMS for q in QUALIFIERS] for name in NAMED])


PARAMETER = st.tuples(*map(st.sampled_from, (FORMS, QUALIFIERS, NAMED)))


@settings(QUICK, max_examples=5)
@given(st.lists(st.lists(PARAMETER, max_size=24), min_size=12, max_size=12))
def test_any_mixture_of_types(kernels):
    check_signatures(kernels)


def test_a_templates_symbol_gives_its_types():
    from cuda.core._objects.launch.signature import signature_of

    source = """template <class T, int N> struct Tile {}; template <class T> struct Traits { typedef T type; };
    namespace ops { template <class T, int N, bool B> __global__ void a(const T*, T, Tile<T, N>, T (*)[N]) {} }
    template <class... T> __global__ void b(int, const T*...) {}
    template <class T> __global__ void c(typename Traits<T>::type) {}
    template <int N> __global__ void d(Tile<int, N + 1>) {}"""
    names = ["ops::a<float, 4, true>", "b<char, double>", "c<int>", "d<1>"]
    symbols = Program(source, "c++", ARCH).compile("cubin", names).symbol_mapping
    found = [signature_of(symbols[name].decode()) for name in names]
    assert [each and each.text for each in found] == [
        "ops::a<float, 4, true>(const float*, float, Tile<float, 4>, float (*)[4])",
        "b<char, double>(int, const char*, const double*)",
        "c<int>(Traits<int>::type)",
        None,
    ]
    module = cuda.core.compile_module(source, ARCH)
    assert [module[name].signature for name in names[2:]] == ["c<int>(int)", "d<1>(Tile<int, 2>)"]


@QUICK
@given(st.text("_ZNEIS0123PKTLJDpFAvif", max_size=30))
def test_no_symbol_makes_the_reader_fail(tail):
    from cuda.core._objects.launch.signature import signature_of

    found = signature_of(f"_Z1k{tail}")
    assert found is None or found.text.startswith("k")


def test_a_signature_costs_no_second_compilation_and_comes_with_a_cache_hit(compilations):
    source = (
        SAXPY
        + "__constant__ float w[3]; constexpr int N = 2; namespace n { __global__ void __launch_bounds__(N) k() {} }"
    )
    for _ in range(2):
        assert cuda.core.compile_module(source, ARCH)["saxpy"].signature == SAXPY_SIGNATURE
        assert len(compilations) <= 2  # One may be the check for a `restrict` that was left on.
        compilations[:] = [1, 1]


def test_compile_kernel_gives_a_signature_with_no_gpu(run_python):
    program = f"""
    from cuda.core import compile_kernel
    for _ in range(2):
        kernel = compile_kernel({SAXPY!r}, "saxpy", {{"arch": "sm_90"}})
        print(kernel.signature)
    try:
        kernel(1, 0, 0, 0, threads=1)
    except Exception:
        print("no GPU")
    """
    assert run_python(program, CUDA_VISIBLE_DEVICES="").splitlines() == [SAXPY_SIGNATURE, SAXPY_SIGNATURE, "no GPU"]


def test_code_that_was_cached_without_types_is_used_and_gains_them(device, compilations):
    """The first release stored only this entry. It is swapped for other code here, to show that it is the one read."""
    from cuda.core.utils import InMemoryProgramCache

    cache = InMemoryProgramCache()
    Program(SAXPY, "c++").compile("cubin", ["saxpy"], cache=cache)
    (key,) = cache._entries
    marked = Program(SAXPY.replace("void", "void __launch_bounds__(64)"), "c++").compile("cubin").code
    cache[key] = b"saxpy\0" + marked
    assert cuda.core.compile_kernel(SAXPY, "saxpy", cache=cache).signature == SAXPY_SIGNATURE
    assert cache[key] == b"saxpy\0" + marked
    compilations.clear()
    assert cuda.core.compile_kernel(SAXPY, "saxpy", cache=cache).signature == SAXPY_SIGNATURE
    assert not compilations


def test_kernels_that_the_text_hides_or_only_seems_to_have(tmp_path):
    (tmp_path / "more kernels.cuh").write_bytes(b'\xef\xbb\xbfextern "C" __global__ void in_header(short) {}\r\n')
    (path := tmp_path / "my kernels.cu").write_text("""#include "more kernels.cuh"
    #define T double
    #define MAKE(name) extern "C" __global__ void made_##name(T) {}
    MAKE(one)
    #if 0
    __global__ void absent() {}
    #endif
    /* __global__ void comment() {} */
    namespace a::b { extern "C" __global__ void nested(long) {} namespace { __global__ void hidden(char) {} } }
    class Sealed { static constexpr int secret = 1; };
    __global__ void twice(int) {} __global__ void twice(float) {} // \\""")
    module = cuda.core.compile_module(path, ARCH)
    assert list(module) == ["a::b::hidden", "a::b::nested", "in_header", "made_one", "twice"]
    expected = ["a::b::hidden(char)", "a::b::nested(long)", "in_header(short)", "made_one(double)", "twice(float)"]
    assert [module[text].signature for text in expected] == expected
    assert module["nested"] is module["a::b::nested"] and module["_Z5twicei"] is module["twice(int)"]
    with pytest.raises(KeyError, match=r"twice must be one of 'twice\(float\)' or 'twice\(int\)'"):
        module["twice"]
    with pytest.raises(KeyError, match=r"no kernel absent. It has a::b::hidden"):
        module["absent"]


@pytest.mark.parametrize(
    "source", ["__global__ void k(nope x) {}", "__global__ void k(int x) {", "__global__ void k() { x; }"]
)
def test_an_error_shows_only_the_users_code(source):
    with pytest.raises(cuda.core.NVRTCError) as caught:
        cuda.core.compile_module(source, ARCH)
    assert "default_program(1)" in caught.value.log and "__core" not in str(caught.value)


@pytest.mark.parametrize("options", [{"std": "c++11"}, {"std": "c++20"}, {"arch": "compute_80"}, {"debug": True}])
def test_other_dialects_and_targets(options, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    module = cuda.core.compile_module(SAXPY + "__constant__ int c[2]; __device__ float d;", ARCH | options)
    assert (module["saxpy"].signature, list(module.globals)) == (SAXPY_SIGNATURE, ["c", "d"])


def test_template_arguments_are_spelled_from_python_values():
    module = cuda.core.compile_module("template <class T, long long N, bool B> __global__ void k(T*) {}", ARCH)
    assert module["k", np.dtype("f2"), np.int8(-4), True].signature == "k<__half, -4, true>(__half*)"
    assert module["k", np.int64, 8 / 2, np.False_].signature == "k<long long, 4, false>(long long*)"
    assert module["k", "int2", 1, True] is module["k<int2,1,true>"] is module["k", "::int2", "2 - 1", True]
    for argument, words in ((1.5, "must be an integer"), (np.dtype("S3"), "has no C.. type"), ([1], "not list")):
        with pytest.raises(TypeError, match=f"template argument 0.*{words}"):
            module["k", argument]
    with pytest.raises(ValueError, match="one line"):
        module["k<int, 1, true>\n#error"]


def test_a_pickle_has_the_instances_so_far_and_can_make_more(compilations, tmp_path):
    (path := tmp_path / "k.cu").write_text(SAXPY + "template <class T> __global__ void k(T) {}")
    module = cuda.core.compile_module(path, ARCH, cache=False)
    module["k", np.float32]
    path.unlink()
    compilations.clear()
    twin = pickle.loads(pickle.dumps(module))
    assert (twin["saxpy"].signature, twin["k", np.float32].signature) == (SAXPY_SIGNATURE, "k<float>(float)")
    assert not compilations
    assert twin["k", np.int32].signature == "k<int>(int)"


def test_version_1_of_a_modules_pickle_opens():
    from cuda.core._pickling import restore

    code = ObjectCode.from_ptx(b".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .f32 a) { ret; }")
    table = b"kernel\tk\tk\t0\t_ZN12__core_probeIJP12__core_factsIfLi4ELi4EvEEE6__byteE\n"
    fields = ('extern "C" __global__ void k(float) {}', {"name": "k.cu", "arch": "compute_80"}, [(code, table)], True)
    module = restore("module", 1, *fields)
    assert module["k"].signature == "k(float)"
    assert module.__reduce__()[1] == ("module", 1, *fields)
    with pytest.raises(pickle.UnpicklingError, match="version 2 of 'module'"):
        restore("module", 2, *fields)


def test_a_kernel_that_shares_its_name_still_has_its_types():
    source = """struct Triple { int a[3]; }; enum Mode {};
    template <class T> __device__ T relu(T value) { return value; }
    extern "C" __global__ void relu(float a, /* out */ float* x, int n = 1) {}
    template <class T> struct Box {};
    __global__ void pick(Triple*, Mode) {} __global__ void pick(Box<int>*) {}
    namespace cuda { __global__ void mine(short) {} }"""
    module = cuda.core.compile_module(source, ARCH)
    expected = ["relu(float, float*, int)", "pick(Triple*, Mode)", "pick(Box<int>*)", "cuda::mine(short)"]
    assert [module[text].signature for text in expected] == expected
    assert all(symbol.answer.startswith("_Z") for symbol in module._units[0].symbols)


@pytest.mark.parametrize("options", [{}, {"relocatable_device_code": True}, {"arch": "compute_80"}])
def test_only_what_a_kernel_can_change_is_state(options):
    source = """namespace nv { __device__ int total; } __constant__ int weight; constexpr int N = 2;
    __global__ void k(int* x) {
        static const int table[] = {1, 5, 7}; static int calls; __shared__ int tile[N];
        tile[*x] = 1; nv::total = table[*x] + calls++ + weight + tile[0];
    }"""
    (unit,) = cuda.core.compile_module(source, ARCH | options)._units
    assert sorted(unit.state) == ["_ZZ1kPiE5calls", "nv::total"] and "weight" in unit.variables
