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
# Under NVRTC, the <cfloat> of CUDA 13.0 and before is empty. Each pair is of float and of double.
_FLOAT_FACTS = {
    "MAX": ("3.4028234663852886e+38f", "1.7976931348623157e+308"),
    "MIN": ("1.1754943508222875e-38f", "2.2250738585072014e-308"),
    "TRUE_MIN": ("1.401298464324817e-45f", "4.9406564584124654e-324"),
    "EPSILON": ("1.1920928955078125e-7f", "2.220446049250313e-16"),
    "MANT_DIG": ("24", "53"),
    "DIG": ("6", "15"),
    "DECIMAL_DIG": ("9", "17"),
    "MAX_EXP": ("128", "1024"),
    "MIN_EXP": ("(-125)", "(-1021)"),
    "MAX_10_EXP": ("38", "308"),
    "MIN_10_EXP": ("(-37)", "(-307)"),
}
_FLOAT_LIMITS = {"FLT_RADIX": "2"} | {
    f"{kind}_{name}": pair[at] for name, pair in _FLOAT_FACTS.items() for at, kind in enumerate(("FLT", "DBL"))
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
_FOR_INTEGERS = "".join(
    f"template <class __T, class = decltype(__T() % 2)> __device__ double {name}(__T __x) "
    f"{{ return ::{name}(double(__x)); }}\n"
    for name in _OF_ONE_REAL
)


def _defining(macros: dict[str, str]) -> str:
    return "".join(f"#ifndef {name}\n#define {name} {value}\n#endif\n" for name, value in macros.items())


def _using(scope: str, names: list[str]) -> str:
    return "".join(f"using {scope}::{name};\n" for name in names)


# For each C header: its text, and the names that its C++ form also puts in `std`.
_HEADERS = {
    "assert": ("", []),
    "float": ("#include <cuda/std/cfloat>\n" + _defining(_FLOAT_LIMITS), []),
    "inttypes": ("#include <stdint.h>\n", _INTEGERS),
    "limits": ("#include <cuda/std/climits>\n", []),
    "math": (_defining(_CONSTANTS) + _FOR_INTEGERS, _FUNCTIONS),
    "stdbool": ("", []),
    "stddef": ("#include <cuda/std/cstddef>\n", ["size_t", "ptrdiff_t"]),
    "stdint": ("#include <cuda/std/cstdint>\n" + _using("cuda::std", _INTEGERS), _INTEGERS),
    "stdio": ("", ["printf", "size_t"]),
    "stdlib": ("", ["abs", "labs", "llabs", "malloc", "free", "size_t"]),
    "string": ("", ["memcpy", "memset", "size_t"]),
}
# What nvcc gives a source that includes nothing.
_IMPLIED = {"math.h": list(_CONSTANTS), "stdint.h": _INTEGERS, "sys/types.h": ["uint", "ushort", "ulong"]}


def _guarded(name: str, text: str) -> bytes:
    return f"#ifndef __core_{name}\n#define __core_{name}\n{text}#endif\n".encode()


def stand_ins() -> dict[str, bytes]:
    headers = {"sys/types.h": b"typedef unsigned int uint; typedef unsigned short ushort; typedef unsigned long ulong;"}
    for name, (text, in_std) in _HEADERS.items():
        members = _using("", in_std)
        headers[f"{name}.h"] = _guarded(f"{name}_h", text)
        headers[f"c{name}"] = headers[f"{name}.h"] + _guarded(f"c{name}", f"namespace std {{\n{members}}}\n")
    return headers


def is_missed(log: str) -> bool:
    return any(f'open source file "{name}"' in log for name in stand_ins())


def implied_by(log: str) -> list[str]:
    """The headers that define what the log calls undefined."""
    return [header for header, names in _IMPLIED.items() if any(f'"{name}" is undefined' in log for name in names)]
