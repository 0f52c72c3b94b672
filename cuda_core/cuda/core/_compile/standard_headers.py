"""Stand-ins for the C and C++ headers that pasted source includes, and that NVRTC lacks.

They are offered only once a compilation has failed without them, so they change nothing in a source that compiles.
"""

from __future__ import annotations

_INTEGERS = [
    *(f"{sign}int{kind}{bits}_t" for sign in ("", "u") for kind in ("", "_least", "_fast") for bits in (8, 16, 32, 64)),
    *(f"{sign}int{kind}_t" for sign in ("", "u") for kind in ("ptr", "max")),
]
_CONSTANTS = {
    "INFINITY": "__builtin_bit_cast(float, 0x7F800000)",
    "NAN": "__builtin_bit_cast(float, 0x7FC00000)",
    "HUGE_VALF": "INFINITY",
    "HUGE_VAL": "double(INFINITY)",
    "M_E": "2.718281828459045",
    "M_LOG2E": "1.4426950408889634",
    "M_LOG10E": "0.4342944819032518",
    "M_LN2": "0.6931471805599453",
    "M_LN10": "2.302585092994046",
    "M_PI": "3.141592653589793",
    "M_PI_2": "1.5707963267948966",
    "M_PI_4": "0.7853981633974483",
    "M_1_PI": "0.3183098861837907",
    "M_2_PI": "0.6366197723675814",
    "M_2_SQRTPI": "1.1283791670955126",
    "M_SQRT2": "1.4142135623730951",
    "M_SQRT1_2": "0.7071067811865476",
}
# NVRTC has these built in. libcu++'s <cmath> would add a second to each compilation.
_OF_ONE_REAL = [
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "sin", "sinh", "tan", "tanh", "erf", "erfc"),
    *("cbrt", "sqrt", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "logb", "lgamma", "tgamma"),
    *("ceil", "fabs", "floor", "nearbyint", "rint", "round", "trunc"),
]
_OF_OTHERS = [
    *("atan2", "copysign", "fdim", "fma", "fmax", "fmin", "fmod", "frexp", "hypot", "ilogb", "ldexp", "llrint"),
    *("llround", "lrint", "lround", "modf", "nextafter", "pow", "remainder", "remquo", "scalbln", "scalbn"),
]
_FUNCTIONS = [
    *(name + suffix for name in (*_OF_ONE_REAL, *_OF_OTHERS) for suffix in ("", "f")),
    *("abs", "isfinite", "isinf", "isnan", "signbit"),
]


def _using(scope: str, names: list[str]) -> str:
    return "".join(f"using {scope}::{name};\n" for name in names)


# For each C header: its text, and the names that its C++ form also puts in `std`.
_HEADERS = {
    "assert": ("", []),
    "float": ("#include <cuda/std/cfloat>\n", []),
    "limits": ("#include <cuda/std/climits>\n", []),
    "math": ("".join(f"#ifndef {n}\n#define {n} {v}\n#endif\n" for n, v in _CONSTANTS.items()), _FUNCTIONS),
    "stdbool": ("", []),
    "stddef": ("#include <cuda/std/cstddef>\n", ["size_t", "ptrdiff_t"]),
    "stdint": ("#include <cuda/std/cstdint>\n" + _using("cuda::std", _INTEGERS), _INTEGERS),
    "stdio": ("", ["printf", "size_t"]),
    "stdlib": ("", ["abs", "labs", "llabs", "malloc", "free", "size_t"]),
    "string": ("", ["memcpy", "memset", "size_t"]),
}
# What nvcc gives a source that includes nothing.
_IMPLIED = {"math.h": list(_CONSTANTS), "stdint.h": _INTEGERS}
_FOR_INTEGERS = "".join(
    f"template <class __T, class = decltype(__T() % 2)> __device__ double {name}(__T __x) "
    f"{{ return ::{name}(double(__x)); }}\n"
    for name in _OF_ONE_REAL
)


def _guarded(name: str, text: str) -> bytes:
    return f"#ifndef __core_{name}\n#define __core_{name}\n{text}#endif\n".encode()


def stand_ins() -> dict[str, bytes]:
    headers = {}
    for name, (text, in_std) in _HEADERS.items():
        members = _using("", in_std) + (_FOR_INTEGERS if name == "math" else "")
        headers[f"{name}.h"] = _guarded(f"{name}_h", text)
        headers[f"c{name}"] = headers[f"{name}.h"] + _guarded(f"c{name}", f"namespace std {{\n{members}}}\n")
    return headers


def is_missed(log: str) -> bool:
    return any(f'open source file "{name}"' in log for name in stand_ins())


def implied_by(log: str) -> list[str]:
    """The headers that define what the log calls undefined."""
    return [header for header, names in _IMPLIED.items() if any(f'"{name}" is undefined' in log for name in names)]
