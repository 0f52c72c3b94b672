"""What each C++ type takes from Python. It runs on a cache hit, so it imports little."""

from __future__ import annotations

import os

from cuda.core._compile.demangle import DYNAMIC_EXTENT, CType, demangle, listed
from cuda.core._compile.probes import Facts, read_answer

# DLPack's type codes. Plain `char` has one of ours, as its sign depends on the platform.
INT, UINT, FLOAT, BFLOAT, COMPLEX, BOOL, E4M3, E5M2, E8M0, CHAR, OPAQUE = 0, 1, 2, 4, 5, 6, 10, 12, 14, 254, 255
# The forms of a parameter, as in declared.pxd. An UNKNOWN one is checked by its size alone.
UNKNOWN, NUMBER, STRUCT, POINTER, MDSPAN = range(5)

_LONG, _WIDE_CHAR = (32, (UINT, 16)) if os.name == "nt" else (64, (CHAR, 32))
_SCALARS = {
    "bool": (BOOL, 8),
    "char": (CHAR, 8),
    "signed char": (INT, 8),
    "unsigned char": (UINT, 8),
    **{name: (INT, bits) for name, bits in (("short", 16), ("int", 32), ("long", _LONG), ("long long", 64))},
    **{f"unsigned {n}": (UINT, bits) for n, bits in (("short", 16), ("int", 32), ("long", _LONG), ("long long", 64))},
    "__int128": (INT, 128),
    "unsigned __int128": (UINT, 128),
    "wchar_t": _WIDE_CHAR,
    **{f"char{bits}_t": (UINT, bits) for bits in (8, 16, 32)},
    "float": (FLOAT, 32),
    "double": (FLOAT, 64),
    "__half": (FLOAT, 16),
    "_Float16": (FLOAT, 16),
    "__nv_bfloat16": (BFLOAT, 16),
    "__bf16": (BFLOAT, 16),
    "__nv_fp8_e4m3": (E4M3, 8),
    "__nv_fp8_e5m2": (E5M2, 8),
    "__nv_fp8_e8m0": (E8M0, 8),
}
_VECTOR_STEMS = {
    **{name: name for name in ("short", "int", "long", "float", "double")},
    **{f"u{name}": f"unsigned {name}" for name in ("char", "short", "int", "long")},
    "char": "signed char",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
}
# The scalar and the number of lanes.
_VECTORS = {
    **{f"{stem}{lanes}": (scalar, lanes) for stem, scalar in _VECTOR_STEMS.items() for lanes in (1, 2, 3, 4)},
    **{f"__nv_fp8x{n}_{kind}": (f"__nv_fp8_{kind}", n) for kind in ("e4m3", "e5m2", "e8m0") for n in (2, 4)},
    "__half2": ("__half", 2),
    "__nv_bfloat162": ("__nv_bfloat16", 2),
    "dim3": ("unsigned int", 3),
}
_COMPLEX_TEMPLATES = ("cuda::std::complex", "cuda::complex", "thrust::complex", "std::complex")
_LAYOUTS = {f"cuda::std::layout_{name}": name for name in ("right", "left", "stride")}


class Element:
    """A number, a vector of `lanes` numbers, or something else of `size` bytes. A size of 0 is unknown."""

    __slots__ = ("alignment", "bits", "code", "is_complex", "is_const", "lanes", "shape", "size")

    def __init__(self, described: CType, facts: Facts) -> None:
        self.shape: tuple[int, ...] = ()  # Of the C array that it is in.
        while described.kind == "array":
            self.shape += (int(described.name or 0),)
            described = described.parts[0]
        self.is_const = "const" in described.qualifiers
        self.is_complex = described.name in _COMPLEX_TEMPLATES
        name = "unsigned long long" if described.kind == "pointer" else (facts.underlying or described).name
        stem = name.removesuffix("_16a").removesuffix("_32a")
        scalar, self.lanes = (described.parts[0].name, 2) if self.is_complex else _VECTORS.get(stem, (name, 1))
        self.code, self.bits = _SCALARS.get(scalar, (OPAQUE, 0))
        self.size = self.bits // 8 * self.lanes
        natural_alignment = 32 if name.endswith("_32a") else self.bits // 8 if self.lanes == 3 else min(self.size, 16)
        # A type of the user's may have the name of one of CUDA's.
        if self.code == OPAQUE or facts.size not in (0, self.size):
            self.code, self.bits, self.lanes, self.size, self.is_complex = OPAQUE, 0, 1, facts.size, False
        if described.kind == "pointer":
            self.code = CHAR
        self.alignment = facts.alignment or natural_alignment or 1


class Parameter:
    """One parameter of a kernel. For a pointer or an mdspan, `element` is what it holds."""

    __slots__ = ("element", "extents", "form", "index", "is_void", "layout", "text")

    def __init__(self, facts: Facts) -> None:
        described = facts.type
        self.text = str(described)
        self.is_void = False
        if described.kind == "pointer":
            target = described.parts[0]
            self.form, self.element = POINTER, Element(target, facts)
            self.is_void = target.kind == "function" or target.name == "void"
        elif _is_plain_mdspan(described):
            self._read_mdspan(facts)
        else:
            self.element = Element(described, facts)
            self.form = NUMBER if self.element.code != OPAQUE else STRUCT if facts.size else UNKNOWN
            if self.form == STRUCT or self.form == UNKNOWN:
                self.element.size = 0  # The driver knows it.

    def _read_mdspan(self, facts: Facts) -> None:
        """It holds the address, the dynamic extents and then any strides."""
        element, extents, layout, _ = facts.type.parts
        index, *static = extents.parts
        self.form, self.element, self.layout = MDSPAN, Element(element, facts), _LAYOUTS[layout.name]
        self.index = _SCALARS[index.name]
        self.extents = tuple(None if extent.name == DYNAMIC_EXTENT else int(extent.name) for extent in static)


def _is_plain_mdspan(described: CType) -> bool:
    if described.name != "cuda::std::mdspan" or len(described.parts) != 4:
        return False
    _, extents, layout, accessor = described.parts
    is_known = extents.name == "cuda::std::extents" and extents.parts[0].name in _SCALARS
    return is_known and layout.name in _LAYOUTS and accessor.name == "cuda::std::default_accessor"


class Signature:
    __slots__ = ("parameters", "text")

    def __init__(self, name: str, parameters: list[Facts]) -> None:
        self.text = f"{name}({listed(tuple(facts.type for facts in parameters))})"
        self.parameters = [Parameter(facts) for facts in parameters]


def signature_of(symbol: str, answer: str = "", label: str = "") -> Signature | None:
    """From the answer to a type probe, or else from the symbol. None if neither tells."""
    name, declared = demangle(symbol)
    parameters = read_answer(answer)
    if parameters is None and declared is not None:
        parameters = [Facts(each) for each in declared]
    return None if parameters is None else Signature(label or str(name or symbol), parameters)
