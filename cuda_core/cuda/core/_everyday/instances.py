"""Spells an instance of a template from Python values."""

from __future__ import annotations

from cuda.core._base.checks import integer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    **{f"int{bits}": name for bits, name in ((16, "short"), (32, "int"), (64, "long long"))},
    **{f"uint{bits}": f"unsigned {name}" for bits, name in ((16, "short"), (32, "int"), (64, "long long"))},
    "float16": "__half",
    "float32": "float",
    "float64": "double",
    "bfloat16": "__nv_bfloat16",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
    "float8_e8m0fnu": "__nv_fp8_e8m0",
    "complex64": "cuda::std::complex<float>",
    "complex128": "cuda::std::complex<double>",
}
_HEADERS = {
    "__half": "cuda_fp16.h",
    "__nv_bfloat16": "cuda_bf16.h",
    "__nv_fp8": "cuda_fp8.h",
    "cuda::std::complex": "cuda/std/complex",
}


def instance_name(key: Any) -> str:
    """`key` is a name, or a tuple of a name and the template's arguments."""
    name, *arguments = key if isinstance(key, tuple) and key else (key,)
    if not isinstance(name, str):
        raise TypeError(f"a kernel's name must be a str, not {type(name).__name__}")
    if arguments:
        words = (spell(value, f"template argument {index}") for index, value in enumerate(arguments))
        name = f"{name}<{', '.join(words)}>"
    if not name.isprintable():
        raise ValueError(f"a kernel's name must be one line of C++, not {name!r}")
    return name


def spell(value: Any, name: str) -> str:
    """The C++ for a dtype, an integer or a bool. `name` is for errors."""
    if isinstance(value, str):
        return value
    if type(value).__name__ in ("bool", "bool_"):
        return "true" if value else "false"
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        dtype = str(value).removeprefix("torch.")
    elif isinstance(value, type) or hasattr(value, "isnative"):
        import numpy

        dtype = numpy.dtype(value).name
    else:
        number = integer(value, f"{name}, unless it is a dtype or C++ text,", -(2**63))
        return f"{number}ull" if number >= 2**63 else str(number)
    if dtype not in _TYPES:
        raise TypeError(f"{name} is {dtype}, which has no C++ type: name one in a str")
    return _TYPES[dtype]


def headers_of(words: list[str]) -> list[str]:
    """Those that declare the types in these pieces of C++."""
    return [header for name, header in _HEADERS.items() if any(name in word for word in words)]


def headers_for(names: list[str]) -> bytes:
    """To follow the source, which need not include the header of each type that it may be given."""
    return "".join(f"\n\n#include <{header}>" for header in headers_of(names)).encode()
