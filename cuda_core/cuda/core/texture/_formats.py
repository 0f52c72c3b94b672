"""The formats of texels, as users and as the driver name them."""

from typing import Any

import numpy

from cuda.core._base.checks import number_of
from cuda.core._base.driver import ArrayFormat
from cuda.core.typing import ArrayFormatType

DRIVER_FORMATS = {
    ArrayFormatType.UINT8: ArrayFormat.UNSIGNED_INT8,
    ArrayFormatType.UINT16: ArrayFormat.UNSIGNED_INT16,
    ArrayFormatType.UINT32: ArrayFormat.UNSIGNED_INT32,
    ArrayFormatType.INT8: ArrayFormat.SIGNED_INT8,
    ArrayFormatType.INT16: ArrayFormat.SIGNED_INT16,
    ArrayFormatType.INT32: ArrayFormat.SIGNED_INT32,
    ArrayFormatType.FLOAT16: ArrayFormat.HALF,
    ArrayFormatType.FLOAT32: ArrayFormat.FLOAT,
}
_BY_NAME = {format.value: format for format in DRIVER_FORMATS}
_BY_CODE: dict[int, ArrayFormatType] = {code: format for format, code in DRIVER_FORMATS.items()}
_CHANNEL_BYTES = {format: numpy.dtype(format.value).itemsize for format in DRIVER_FORMATS}


def read_format(format: Any) -> ArrayFormatType:
    try:
        # A dtype with its bytes swapped prints as a code, such as ">f4", and so is refused.
        return _BY_NAME[format if isinstance(format, str) else str(numpy.dtype(format))]
    except (KeyError, TypeError, ValueError):
        names = ", ".join(ArrayFormatType)
        raise ValueError(f"format must be an ArrayFormatType, name or dtype among {names}, not {format!r}") from None


def read_channels(num_channels: int) -> int:
    count = number_of(num_channels, "num_channels")
    if count not in (1, 2, 4):
        raise ValueError(f"num_channels must be 1, 2, or 4, not {num_channels!r}")
    return count


def format_from_driver(code: int) -> ArrayFormatType:
    if code in _BY_CODE:
        return _BY_CODE[code]
    from cuda.bindings.driver import CUarray_format

    named = CUarray_format(code) if code in CUarray_format else code
    raise NotImplementedError(f"the array's format is {named!r}, which has no ArrayFormatType")


def texel_bytes(format: ArrayFormatType, num_channels: int) -> int:
    return _CHANNEL_BYTES[format] * num_channels
