"""NumPy's dtypes, and DLPack's `(code, bits)` for them."""

import functools
from typing import Any

import numpy

_NUMPY_NAMES = {
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    **{(5, bits): f"complex{bits}" for bits in (64, 128)},
    (6, 8): "bool",
}
_FLOAT8_FORMATS = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_ML_DTYPES_NAMES = {
    (4, 16): "bfloat16",
    **{(code, 8): f"float8_{name}" for code, name in enumerate(_FLOAT8_FORMATS, start=7)},
}
_CODES = {name: key for key, name in (_NUMPY_NAMES | _ML_DTYPES_NAMES).items()}


@functools.cache
def from_dlpack(code: int, bits: int, lanes: int) -> numpy.dtype[Any]:
    if lanes == 1 and (code, bits) in _NUMPY_NAMES:
        return numpy.dtype(_NUMPY_NAMES[code, bits])
    name = _ML_DTYPES_NAMES.get((code, bits))
    if lanes != 1 or name is None:
        raise NotImplementedError(f"NumPy has no dtype for DLPack's type {code} of {bits} bits and {lanes} lanes")
    try:
        dtype: numpy.dtype[Any] = numpy.dtype(getattr(__import__("ml_dtypes"), name))
    except (ImportError, AttributeError):
        raise NotImplementedError(f"NumPy has no {name} of its own: install a recent ml_dtypes") from None
    return dtype


def from_name(name: str) -> numpy.dtype[Any]:
    return from_dlpack(*_CODES[name], 1) if name in _CODES else numpy.dtype(name)


def name_of(code: int, bits: int, lanes: int) -> str:
    """It needs no ml_dtypes."""
    name = (_NUMPY_NAMES | _ML_DTYPES_NAMES).get((code, bits), f"of DLPack's type {code} with {bits} bits")
    return name if lanes == 1 else f"{name} in {lanes} lanes"


@functools.lru_cache(maxsize=256)  # NumPy takes microseconds to name a dtype.
def to_dlpack(dtype: numpy.dtype[Any]) -> tuple[int, int]:
    if not dtype.isnative or dtype.name not in _CODES:
        raise BufferError(f"DLPack cannot describe the dtype {dtype}")
    return _CODES[dtype.name]


def from_interface(interface: dict[str, Any]) -> numpy.dtype[Any]:
    """The dtype of an `__array_interface__` or a `__cuda_array_interface__`."""
    dtype: numpy.dtype[Any] = numpy.dtype(interface["typestr"])
    if dtype.kind == "V" and any(field[0] for field in interface.get("descr") or ()):
        dtype = numpy.lib.format.descr_to_dtype(interface["descr"])  # type: ignore[no-untyped-call, unused-ignore]
    return dtype
