"""What a kernel reads back is what was passed, or else the call is refused."""

import ctypes
import fractions
import math
import re
import struct
import warnings

import ml_dtypes
import numpy as np
import pytest
from calls_support import ARCH, MDSPANS, QUICK, TYPES, address, by_launch, echo, received
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cuda.core
from cuda.core import Program
from cuda.core.utils import StridedMemoryView

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]

INTEGERS = [name for name, (dtype, lanes) in TYPES.items() if dtype.kind in "iu" and lanes == 1 and name[-1] != "1"]
REALS = ["float", "double", "__half", "__nv_bfloat16", "__nv_fp8_e4m3", "__nv_fp8_e5m2"]
NEAR_POWERS = st.builds(lambda s, p, n: s * 2**p + n, st.sampled_from([-1, 1]), st.integers(0, 65), st.integers(-2, 2))
PAIR = np.dtype([("a", "i4"), ("b", "f4")])


@pytest.mark.parametrize("c_type", INTEGERS)
@settings(QUICK, max_examples=25)
@given(number=NEAR_POWERS)
def test_an_integer_arrives_if_it_is_in_range(c_type, number):
    limits = np.iinfo(TYPES[c_type][0])
    highest = 255 if c_type == "char" else limits.max  # Its sign depends on the platform.
    for value in (number, limits.min, limits.min - 1, highest, highest + 1):
        forms = [
            value,
            *([float(value)] if float(value) == value else []),
            *([np.int64(value)] if abs(value) < 2**63 else []),
        ]
        for form in forms:
            if limits.min <= value <= highest:
                assert received(c_type, form) == (value % 2**limits.bits).to_bytes(limits.bits // 8, "little")
            else:
                with pytest.raises(OverflowError, match=f"argument 1 of .* is {c_type}, but {value} is out of range"):
                    received(c_type, form)


@pytest.mark.parametrize("c_type", REALS)
@QUICK
@given(number=st.floats(width=32) | st.floats(width=16) | st.integers(-70000, 70000))
@example(number=-0.0)
@example(number=464)
@example(number=465)
@example(number=65520)
@example(number=2.0**-10)
@example(number=math.nan)
def test_a_real_is_rounded_as_numpy_does_or_refused(c_type, number):
    dtype = TYPES[c_type][0]
    with np.errstate(all="ignore"):
        expected = np.array(number, "f4").astype(dtype)
    if math.isnan(number):
        assert np.isnan(np.frombuffer(received(c_type, number), dtype)[0])
    elif np.isnan(expected) or (np.isinf(expected) and math.isfinite(number)):
        with pytest.raises(OverflowError, match="out of range"):
            received(c_type, number)
    else:
        assert received(c_type, number) == received(c_type, expected[()]) == expected.tobytes()


@settings(QUICK, max_examples=5)
@given(st.lists(NEAR_POWERS.filter(lambda n: abs(n) < 2**63) | st.floats(2e-38, 3e38), min_size=30, max_size=30))
@example([2**60 + 2**36 + 1, -(1 + 2**-24 + 2**-50), 2**-130])
def test_a_float_is_rounded_as_the_compiler_does(numbers):
    """Rounding twice, through a double, would get the example wrong."""
    literals = [number.hex() if isinstance(number, float) else f"{number}LL" for number in numbers]
    source = "".join(f"__device__ float v{index} = {text};" for index, text in enumerate([*literals, "1"]))
    ptx = Program(source, "c++", ARCH | {"relocatable_device_code": True}).compile("ptx").code.decode()
    values = {int(index): bytes.fromhex(digits)[::-1] for index, digits in re.findall(r"v(\d+) = 0f(\w{8})", ptx)}
    assert len(numbers) in values
    assert [received("float", number) for number in numbers] == [values.get(at, bytes(4)) for at in range(len(numbers))]


@pytest.mark.parametrize("c_type", TYPES)
def test_every_type_by_value_and_by_pointer(c_type):
    dtype, lanes = TYPES[c_type]
    numbers = [1, 2, 3, 4][:lanes]
    expected = np.array(numbers).astype(dtype)
    assert received(c_type, numbers) == received(c_type, expected if lanes > 1 else 1) == expected.tobytes()
    with pytest.raises(TypeError, match=f"has {lanes + 1} numbers"):
        received(c_type, [1] * (lanes + 1))
    for other in {each for each, _ in TYPES.values()}:
        array = cuda.core.empty(12, other)
        if other == dtype or (c_type == "char" and other == "u1"):
            assert address(received(f"{c_type}*", array)) == array.ptr
        else:
            with pytest.raises(TypeError, match=rf"is {c_type}\*, but the array is {other}$"):
                received(f"{c_type}*", array)


class Pair(ctypes.Structure):
    _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_float))


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("float", True, struct.pack("f", 1)),
        ("float", fractions.Fraction(1, 4), struct.pack("f", 0.25)),
        ("float", ctypes.c_double(0.5), struct.pack("f", 0.5)),
        ("float", np.array(3), struct.pack("f", 3)),
        ("float", np.int32(3), struct.pack("f", 3)),
        ("int", np.float32(3), struct.pack("i", 3)),
        ("double", ml_dtypes.bfloat16(1.5), struct.pack("d", 1.5)),
        ("long long", fractions.Fraction(2**53 + 1), struct.pack("q", 2**53 + 1)),
        ("bool", np.True_, b"\1"),
        ("char", ctypes.c_char(b"a"), b"a"),
        ("__int128", -(2**100), (-(2**100)).to_bytes(16, "little", signed=True)),
        ("complex<float>", 2, struct.pack("ff", 2, 0)),
        ("complex<double>", np.complex64(1 + 2j), struct.pack("dd", 1, 2)),
        ("float2", 1 + 2j, struct.pack("ff", 1, 2)),
        ("Small", 200, b"\xc8"),
        ("Pair", Pair(1, 2), struct.pack("if", 1, 2)),
        ("Pair", np.array((1, 2), PAIR), struct.pack("if", 1, 2)),
        ("float*", None, bytes(8)),
        ("float*", 4096, struct.pack("Q", 4096)),
        ("float*", ctypes.c_void_p(4096), struct.pack("Q", 4096)),
    ],
)
def test_other_forms_of_a_value(c_type, value, expected):
    assert received(c_type, value) == expected


@pytest.mark.parametrize(
    ("c_type", "value", "error", "words"),
    [
        ("int", 2.5, TypeError, "2.5 is not a whole number"),
        ("int", math.nan, TypeError, "nan is not a whole number"),
        ("int", "2", TypeError, "the value is of type str"),
        ("long long", None, TypeError, "the value is None"),
        ("bool", 2, OverflowError, "2 is out of range"),
        ("double", 1j, TypeError, "the value is of type complex"),
        ("double", Pair(), TypeError, "the value is of type Pair"),
        pytest.param("double", 10**5000, OverflowError, "an integer of 16610 bits is out of range", id="huge"),
        ("float2", 1.0, TypeError, "the value is of type float"),
        ("Small", 256, OverflowError, "256 is out of range"),
        ("Lone", 2, TypeError, "the value is of type int"),
        ("Lone", Pair(), TypeError, "this Pair is 8 bytes"),
        ("float*", 1.0, TypeError, "the value is of type float"),
        ("Pair*", np.array((1, 2), PAIR), TypeError, "the value is of type ndarray"),
        ("float*", Pair(), TypeError, "the value is of type Pair"),
        pytest.param("float", np.ma.masked, TypeError, "the value is an array", id="masked"),
        ("float*", True, TypeError, "the value is of type bool"),
        ("float*", -1, OverflowError, "-1 is out of range"),
        ("float*", [1.0], TypeError, "the value is of type list"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(c_type, value, error, words):
    with pytest.raises(error, match=rf"^argument 1 of witness_echo_of<.*\) is .*, but {words}"):
        received(c_type, value)


def test_an_array_must_have_the_layout_that_the_pointer_implies(stream):
    matrix = cuda.core.empty((4, 6), "f4")
    for array in (matrix[1:3], matrix[2], matrix[2:3, :2], matrix[:0, ::2], matrix[1, 1], matrix[:, None]):
        assert address(received("float*", array)) == array.ptr
    transposed = StridedMemoryView.from_buffer(stream.device.allocate(96, stream=stream), (6, 4), (1, 6), dtype="f4")
    for array in (matrix[:, :3], matrix[::2], matrix[::-1], matrix[:, 0], transposed):
        with pytest.raises(ValueError, match="the array is not contiguous"):
            received("float*", array)
        assert address(received("void*", array)) == array.ptr
    with pytest.raises(ValueError, match="not aligned to 16 bytes"):
        received("float4*", matrix[0, 1:5])
    with pytest.raises(ValueError, match="size, 6, is not a multiple of 4"):
        received("float4*", matrix[0])
    with pytest.raises(ValueError, match="size, 4, is not a multiple of 3"):
        received("float(*)[3]", matrix[0, :4])
    with pytest.raises(TypeError, match="is long long, but the value is an array"):
        received("long long", matrix)


def test_only_a_const_pointer_takes_a_read_only_array(stream, pinned):
    buffer, host = stream.device.allocate(16, stream=stream), pinned(4, "f4")
    host.flags.writeable = False
    for array in (StridedMemoryView.from_buffer(buffer, (4,), dtype="f4", is_readonly=True), host):
        assert address(received("const float*", array))
        with pytest.raises(ValueError, match=r"is float\*, but the array is read-only"):
            received("float*", array)
    assert address(received("double*", buffer)) == buffer.handle


def test_arrays_of_structs_complex_numbers_and_pointers():
    for c_type, shape, dtype in (
        ("Pair*", 3, PAIR),
        ("Pair*", (3, 2), "i4"),
        ("complex<float>*", 3, "c8"),
        ("float2*", 3, "c8"),
        ("float**", 3, "u8"),
    ):
        assert address(received(c_type, array := cuda.core.empty(shape, dtype))) == array.ptr
    for c_type, dtype in (("Pair*", "f4"), ("complex<float>*", "c16"), ("double*", "c8"), ("float**", "f8")):
        with pytest.raises(TypeError, match=f"the array is {np.dtype(dtype)}"):
            received(c_type, cuda.core.empty(4, dtype))


def test_an_mdspan_takes_what_its_type_can_describe():
    matrix, cube = cuda.core.empty((2, 3), "f4"), cuda.core.empty((4, 3, 10), "f4")
    assert received(MDSPANS["rows"], matrix)[:16] == struct.pack("Qii", matrix.ptr, 2, 3)
    assert received(MDSPANS["strided"], cube[1:, :, ::2])[:28] == struct.pack("Q5i", cube[1].ptr, 3, 5, 30, 10, 2)
    assert received(MDSPANS["fixed"], cube[:2, :, 0])[:12] == struct.pack("Qhh", cube.ptr, 30, 10)
    assert received(MDSPANS["columns"], matrix[:1])[:24] == struct.pack("Qqq", matrix.ptr, 1, 3)
    assert received(MDSPANS["vectors"], cuda.core.empty((5, 2), "f4"))[8:12] == struct.pack("i", 5)
    for name, array, error, words in (
        ("rows", cube, ValueError, r"shape is \(4, 3, 10\)"),
        ("rows", matrix[:, :2], ValueError, "need layout_stride"),
        ("rows", cuda.core.empty((2, 3)), TypeError, "the array is float64"),
        ("rows", 0, TypeError, "the value is of type int"),
        ("columns", matrix, ValueError, "need layout_stride"),
        ("strided", cube[::-1], ValueError, "not all positive"),
        ("fixed", cube[:3, :, 0], ValueError, r"shape is \(3, 3\)"),
        ("tiny", cuda.core.empty(128, "f4"), OverflowError, "spans 128 elements"),
        ("vectors", matrix, ValueError, "is not one element"),
    ):
        with pytest.raises(error, match=f"is cuda::std::mdspan<.*, but .*{words}"):
            received(MDSPANS[name], array)


@pytest.mark.parametrize("dialect", ["c++17", "c++20"])
def test_an_mdspan_has_the_bytes_that_the_compiler_gives_it(dialect, stream):
    from simulator.witnesses import SOURCE

    types = f"#include <cuda/std/mdspan>\nusing namespace cuda::std; typedef {MDSPANS['strided']} Span;"
    made = "Span((float*)nullptr, Span::mapping_type(Span::extents_type(4, 5), array<int, 3>{30, 10, 2}))"
    source = f"#define TEMPLATE\n{types} __device__ constexpr Span made = {made};\n{SOURCE}"
    source += "__global__ void keep(const void** out) { *out = &made; }"
    module = cuda.core.compile_module(source, {"std": dialect}, instances=["witness_echo_of<Span>"])
    expected = module.globals["made"].tobytes()
    out = cuda.core.zeros(len(expected), "u1")
    arguments = 0, cuda.core.empty((4, 3, 10), "f4")[..., ::2], out
    if len(expected) > 32:  # CUDA 12, in C++20.
        with pytest.raises(TypeError, match="padded its members"):
            module["witness_echo_of<Span>"](*arguments, threads=1)
        return
    module["witness_echo_of<Span>"](*arguments, threads=1)
    assert any(expected) and out.to_numpy().tobytes()[8:] == expected[8:]


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("float", 2, struct.pack("f", 2)),
        ("float", np.int32(2), struct.pack("f", 2)),
        ("float", 1 / np.sqrt(4), struct.pack("f", 0.5)),
        ("int", 4 / 2, struct.pack("i", 2)),
        ("__nv_bfloat16", 1.0, b"\x80\x3f"),
        # These were right before types were known.
        ("__nv_bfloat16", np.uint16(0x3F80), b"\x80\x3f"),
        ("__half", np.int16(0x3C00), b"\0\x3c"),
        ("unsigned short", np.float16(2), b"\0\x40"),
        ("unsigned int", -1, b"\xff" * 4),
        ("short", ctypes.c_int(40000), struct.pack("H", 40000)),
        ("int2", 2**32 + 5, struct.pack("ii", 5, 1)),
        ("Lone", 1.5, struct.pack("f", 1.5)),
        ("long long", None, bytes(8)),
    ],
)
def test_launch_converts_numbers_and_takes_the_rest_by_size(c_type, value, expected):
    assert received(c_type, value, by_launch) == expected


def test_launch_refuses_a_fraction_and_warns_once_of_an_array():
    with pytest.raises(TypeError, match=r"argument 1 of kernel .*: 2.5 is not a whole number"):
        received("int", 2.5, by_launch)
    for c_type, array, words in (
        ("ushort3*", cuda.core.empty(3), "float64"),
        ("uint3*", cuda.core.empty(6, "u4")[::2], "not contiguous"),
    ):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            assert [address(received(c_type, array, by_launch)) for _ in range(3)] == [array.ptr] * 3
        (warning,) = said
        assert words in str(warning.message) and warning.filename.endswith("calls_support.py")
    assert address(received("unsigned long long", array, by_launch)) == array.ptr


def test_ready_made_code_is_called_by_its_mangled_name_and_launched_as_before(stream):
    from simulator.witnesses import SOURCE

    code = Program(f"#define TEMPLATE\n{SOURCE}", "c++").compile("cubin", ["witness_echo_of<float>"])
    kernel, out = code.get_kernel("witness_echo_of<float>"), cuda.core.zeros(1, "f4")
    assert kernel.signature == "witness_echo_of<float>(char, float, void*)"
    kernel(0, 2, out, threads=1)
    assert out.to_numpy() == 2
    by_launch(kernel, 0, 0x40400000, out)
    assert out.to_numpy() == 3
    plain, total = code.get_kernel("witness_add"), cuda.core.zeros(1, "i4")
    plain(total, 3, threads=2)
    assert (plain.signature, total.to_numpy()) == (None, 6)


def test_the_count_is_checked():
    with pytest.raises(TypeError, match=r"\(char, int, void\*\) takes 3 arguments, but 1 were given"):
        echo("int")(0, threads=1)
