"""Every scalar and vector type, stated apart from the package's own tables."""

import functools
import sys

import ml_dtypes
import numpy as np
from hypothesis import HealthCheck, settings
from simulator.witnesses import SOURCE

import cuda.core

QUICK = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
ARCH = {"arch": "sm_90", "device_int128": True}
HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuda_fp8.h>\n"
LONG = "4" if sys.platform == "win32" else "8"
SCALARS = {
    "bool": "?",
    "char": "i1",
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "unsigned short": "u2",
    "int": "i4",
    "unsigned int": "u4",
    "long": f"i{LONG}",
    "unsigned long": f"u{LONG}",
    "long long": "i8",
    "unsigned long long": "u8",
    "char16_t": "u2",
    "char32_t": "u4",
    "float": "f4",
    "double": "f8",
    "__half": "f2",
    "__nv_bfloat16": ml_dtypes.bfloat16,
    "__nv_fp8_e4m3": ml_dtypes.float8_e4m3fn,
    "__nv_fp8_e5m2": ml_dtypes.float8_e5m2,
}
STEMS = {"char": "i1", "short": "i2", "int": "i4", "long": f"i{LONG}", "longlong": "i8"}
STEMS |= {f"u{stem}": f"u{dtype[1]}" for stem, dtype in STEMS.items()} | {"float": "f4", "double": "f8"}
VECTORS = {
    **{f"{stem}{lanes}": (dtype, lanes) for stem, dtype in STEMS.items() for lanes in (1, 2, 3, 4)},
    "__half2": ("f2", 2),
    "__nv_bfloat162": (ml_dtypes.bfloat16, 2),
    **{f"__nv_fp8x{lanes}_e4m3": (ml_dtypes.float8_e4m3fn, lanes) for lanes in (2, 4)},
    **{f"__nv_fp8x{lanes}_e5m2": (ml_dtypes.float8_e5m2, lanes) for lanes in (2, 4)},
    "dim3": ("u4", 3),
}
TYPES = {name: (np.dtype(dtype), 1) for name, dtype in SCALARS.items()}
TYPES |= {name: (np.dtype(dtype), lanes) for name, (dtype, lanes) in VECTORS.items()}
DECLARATIONS = """
#include <cuda/std/complex>
#include <cuda/std/mdspan>
using namespace cuda::std;
struct Pair { int a; float b; };
struct Lone { float a; };
enum class Small : unsigned char {};
"""
OTHERS = ["complex<float>", "complex<double>", "Pair", "Lone", "Small", "__int128", "void*", "float**", "float(*)[3]"]
MDSPANS = {
    "rows": "mdspan<float, dextents<int, 2>>",
    "columns": "mdspan<const float, dextents<long long, 2>, layout_left>",
    "strided": "mdspan<float, extents<int, dynamic_extent, 3, dynamic_extent>, layout_stride>",
    "fixed": "mdspan<float, extents<short, 2, 3>, layout_stride>",
    "tiny": "mdspan<float, dextents<signed char, 1>>",
    "vectors": "mdspan<float2, dextents<int, 1>>",
}
POINTERS = [f"{name}*" for name in [*TYPES, "const float", "Pair", "complex<float>"]]
ECHOED = [*TYPES, *POINTERS, *OTHERS, *MDSPANS.values()]


@functools.cache
def _echoes():
    """One compilation for them all, as the headers take a second."""
    kernels = "".join(f"typedef {_declared(name, f'T{index}')};\n" for index, name in enumerate(ECHOED))
    source = f"#define TEMPLATE\n{HEADERS}{DECLARATIONS}{kernels}{SOURCE}"
    instances = [("witness_echo_of", f"T{index}") for index in range(len(ECHOED))]
    options = {"device_int128": True, "disable_warnings": True}
    return cuda.core.compile_module(source, options, instances=instances, cache=False)


def _declared(c_type, name):
    return c_type.replace("(*)", f"(*{name})") if "(*)" in c_type else f"{c_type} {name}"


def echo(c_type):
    return _echoes()["witness_echo_of", f"T{ECHOED.index(c_type)}"]


def received(c_type, value, call=None):
    """The bytes that a kernel finds in a parameter of this type."""
    kernel = echo(c_type)
    out = cuda.core.zeros(kernel.arguments_info[1].size, "u1")
    if call is None:
        kernel(0, value, out, threads=1)
    else:
        call(kernel, 0, value, out)
    return out.to_numpy().tobytes()


def by_launch(kernel, *arguments):
    cuda.core.launch(cuda.core.LEGACY_DEFAULT_STREAM, cuda.core.LaunchConfig(grid=1, block=1), kernel, *arguments)


def address(data):
    return int.from_bytes(data[:8], "little")


@functools.cache
def witnesses():
    return cuda.core.compile_module(SOURCE, cache=False)
