"""The C types that no CUDA header declares. The C compiler supplies their sizes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PrimitiveInfo:
    kind: str  # integer, boolean or real
    converter: str  # a function of `fast_paths.h`
    signed: bool = False


def _signed(converter: str) -> PrimitiveInfo:
    return PrimitiveInfo("integer", converter, signed=True)


def _unsigned(converter: str) -> PrimitiveInfo:
    return PrimitiveInfo("integer", converter)


PRIMITIVES = {
    "bool": PrimitiveInfo("boolean", "to_uint8"),
    "float": PrimitiveInfo("real", "to_float"),
    "double": PrimitiveInfo("real", "to_double"),
    "char": _signed("to_int8"),
    "signed char": _signed("to_int8"),
    "short": _signed("to_int16"),
    "int": _signed("to_int32"),
    "long": _signed("to_long"),
    "long long": _signed("to_int64"),
    "unsigned char": _unsigned("to_uint8"),
    "unsigned short": _unsigned("to_uint16"),
    "unsigned int": _unsigned("to_uint32"),
    "unsigned long": _unsigned("to_ulong"),
    "unsigned long long": _unsigned("to_uint64"),
    "size_t": _unsigned("to_uint64"),
    "ssize_t": _signed("to_int64"),
    "intptr_t": _signed("to_int64"),
    "uintptr_t": _unsigned("to_uint64"),
    **{f"int{bits}_t": _signed(f"to_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": _unsigned(f"to_uint{bits}") for bits in (8, 16, 32, 64)},
}
