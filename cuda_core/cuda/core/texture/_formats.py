"""The formats of texels, as users and as the driver name them."""

from typing import Any

import numpy

from cuda.bindings.driver import CUarray_format
from cuda.core._base.checks import number_of
from cuda.core.typing import ArrayFormatType

DRIVER_FORMATS = {
    ArrayFormatType.UINT8: CUarray_format.CU_AD_FORMAT_UNSIGNED_INT8,
    ArrayFormatType.UINT16: CUarray_format.CU_AD_FORMAT_UNSIGNED_INT16,
    ArrayFormatType.UINT32: CUarray_format.CU_AD_FORMAT_UNSIGNED_INT32,
    ArrayFormatType.INT8: CUarray_format.CU_AD_FORMAT_SIGNED_INT8,
    ArrayFormatType.INT16: CUarray_format.CU_AD_FORMAT_SIGNED_INT16,
    ArrayFormatType.INT32: CUarray_format.CU_AD_FORMAT_SIGNED_INT32,
    ArrayFormatType.FLOAT16: CUarray_format.CU_AD_FORMAT_HALF,
    ArrayFormatType.FLOAT32: CUarray_format.CU_AD_FORMAT_FLOAT,
}


def read_format(format: Any) -> ArrayFormatType:
    try:
        # A dtype with its bytes swapped prints as a code, such as ">f4", and so is refused.
        return ArrayFormatType(format if isinstance(format, str) else str(numpy.dtype(format)))
    except (TypeError, ValueError):
        names = ", ".join(ArrayFormatType)
        raise ValueError(f"format must be an ArrayFormatType, name or dtype among {names}, not {format!r}") from None


def read_channels(num_channels: int) -> int:
    count = number_of(num_channels, "num_channels")
    if count not in (1, 2, 4):
        raise ValueError(f"num_channels must be 1, 2, or 4, not {num_channels!r}")
    return count


def format_from_driver(code: CUarray_format) -> ArrayFormatType:
    for format, known in DRIVER_FORMATS.items():
        if known == code:
            return format
    raise NotImplementedError(f"the array's format is {code!r}, which has no ArrayFormatType")


def texel_bytes(format: ArrayFormatType, num_channels: int) -> int:
    return int(numpy.dtype(format.value).itemsize) * num_channels
