"""A kernel's parameters are counted from its code, since probing past the last is an error that tools report."""

import ctypes.util
import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.bindings import nvfatbin
from cuda.core import Program, ProgramOptions

pytestmark = pytest.mark.ours_only

TYPES = ["char", "short", "int", "double", "float*", "float4", "Bytes<3>", "Bytes<200>", "Bytes<5000>"]
ARCHITECTURES = ["sm_75", "sm_90", "sm_100", "sm_120"]


def count(code, name=b"k"):
    from cuda.core._objects.launch.kernel import listed_parameter_count

    return listed_parameter_count(code, name)


@functools.cache
def compiled(types, target, arch="sm_90", debug=False):
    source = f"""template <int N> struct Bytes {{ char each[N]; }};
    extern "C" __global__ void kk(int*, int) {{}}
    extern "C" __global__ void k({", ".join(types)}) {{ printf(".entry k(.param"); }}"""
    return Program(source, "c++", ProgramOptions(arch=arch, debug=debug)).compile(target).code


def fatbin(cubin, ptx, *options):
    handle = nvfatbin.create(list(options), len(options))
    nvfatbin.add_cubin(handle, cubin, len(cubin), "90", "cubin")
    nvfatbin.add_ptx(handle, ptx, len(ptx), "90", "ptx", "")
    image = bytearray(nvfatbin.size(handle))
    nvfatbin.get(handle, image)
    nvfatbin.destroy(handle)
    return bytes(image)


@settings(max_examples=25, deadline=None, database=None)
@given(st.lists(st.sampled_from(TYPES), max_size=6), st.sampled_from(ARCHITECTURES), st.booleans())
def test_the_count_is_that_of_the_source(types, arch, debug):
    for target in ("cubin", "ptx"):
        code = compiled(tuple(types), target, arch, debug)
        assert (count(code), count(code, b"kk"), count(code, b"kkk")) == (len(types), 2, None)


@pytest.mark.parametrize("options", [["-compress=false"], ["-compress-all"], ["-compress-all", "-compress-mode=speed"]])
def test_the_images_of_a_fatbin_must_agree(options):
    if "-compress-all" in options and not all(map(ctypes.util.find_library, ("zstd", "lz4"))):
        pytest.skip("this machine lacks libzstd or liblz4")
    cubin = compiled(("int",) * 3, "cubin")
    assert count(fatbin(cubin, compiled(("int",) * 3, "ptx"), *options)) == 3
    assert count(fatbin(cubin, compiled(("int",), "ptx"), *options)) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"// .entry k()\n/* .entry k() */ .entry k(.param .u32 a /* .param */, // )\n.param.u64 b) {}", 2),
        (b'.file 1 ".entry k()"\n.entry k(.param .u32 a) {}', 1),
        (b".entry k {}", 0),
        (b".entry k(.param .u32 a", None),
        (b".entry k /*", None),
    ],
)
def test_ptx_that_people_write(text, expected):
    assert count(text) == expected


@functools.cache
def specimens():
    cubin, ptx = (compiled(("int", "double"), target) for target in ("cubin", "ptx"))
    return cubin, ptx, fatbin(cubin, ptx, "-compress=false"), fatbin(cubin, ptx, "-compress-all")


@settings(max_examples=500, deadline=None, database=None)
@given(st.integers(0, 3), st.randoms(use_true_random=True))
def test_damaged_code_is_never_read_out_of_bounds(kind, random):
    image = bytearray(specimens()[kind])
    assert count(bytes(image[: random.randrange(len(image))])) in (2, None)
    for _ in range(random.randrange(30)):
        image[random.randrange(random.choice([100, len(image)]))] = random.choice([0, 0x7F, 0xFF])
    assert count(bytes(image)) in (0, 1, 2, None)
