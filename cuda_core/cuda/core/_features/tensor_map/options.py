"""The options of a tensor map. The enums have the driver's values."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

import numpy
from numpy.typing import DTypeLike

from cuda.core._base import checks


class TensorMapDataType(IntEnum):
    """The type of an element. The last three also convert a float32 as it is copied."""

    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    INT32 = 3
    UINT64 = 4
    INT64 = 5
    FLOAT16 = 6
    FLOAT32 = 7
    FLOAT64 = 8
    BFLOAT16 = 9
    FLOAT32_FTZ = 10
    TFLOAT32 = 11
    TFLOAT32_FTZ = 12


class TensorMapInterleave(IntEnum):
    """How channels are grouped in global memory."""

    NONE = 0
    INTERLEAVE_16B = 1
    INTERLEAVE_32B = 2


class TensorMapSwizzle(IntEnum):
    """The span within which 16-byte chunks are shuffled across the banks of shared memory."""

    NONE = 0
    SWIZZLE_32B = 1
    SWIZZLE_64B = 2
    SWIZZLE_128B = 3


class TensorMapL2Promotion(IntEnum):
    """How much the L2 cache fetches at a time."""

    NONE = 0
    L2_64B = 1
    L2_128B = 2
    L2_256B = 3


class TensorMapOOBFill(IntEnum):
    """What a tile holds outside the array: zero, or for floats a NaN."""

    NONE = 0
    NAN_REQUEST_ZERO_FMA = 1


class TensorMapIm2ColWideMode(IntEnum):
    """Whether a wide im2col copy takes `pixels_per_column` pixels, or always 128."""

    W = 0
    W128 = 1


@dataclass
class TensorMapDescriptorOptions:
    """Options for `StridedMemoryView.as_tensor_map`.

    box_dim: a tile's shape, in the order of the view's `shape`. Its last axis spans a multiple of 16 bytes.
    element_strides: the steps within a tile, in the same order. By default, all 1.
    data_type: the type of an element. By default, the view's dtype.
    interleave: how channels are grouped in global memory.
    swizzle: how a tile is shuffled across the banks of shared memory.
    l2_promotion: how much the L2 cache fetches at a time.
    oob_fill: what a tile holds outside the array.

    Raises `TypeError` unless each of the last four is a member of its enum.
    """

    box_dim: tuple[int, ...]
    element_strides: tuple[int, ...] | None = None
    data_type: TensorMapDataType | DTypeLike | None = None
    interleave: TensorMapInterleave = TensorMapInterleave.NONE
    swizzle: TensorMapSwizzle = TensorMapSwizzle.NONE
    l2_promotion: TensorMapL2Promotion = TensorMapL2Promotion.NONE
    oob_fill: TensorMapOOBFill = TensorMapOOBFill.NONE

    def __post_init__(self) -> None:
        self.box_dim = checks.sequence(self.box_dim, "box_dim")
        if self.element_strides is not None:
            self.element_strides = checks.sequence(self.element_strides, "element_strides")
        if self.data_type is not None and not isinstance(self.data_type, TensorMapDataType):
            try:
                self.data_type = numpy.dtype(self.data_type)
            except TypeError:
                raise TypeError(f"data_type must be a TensorMapDataType or a dtype, not {self.data_type!r}") from None
        checks.instance(self.interleave, TensorMapInterleave, "interleave")
        checks.instance(self.swizzle, TensorMapSwizzle, "swizzle")
        checks.instance(self.l2_promotion, TensorMapL2Promotion, "l2_promotion")
        checks.instance(self.oob_fill, TensorMapOOBFill, "oob_fill")


def element_type(data_type: Any) -> TensorMapDataType:
    if isinstance(data_type, TensorMapDataType):
        return data_type
    if data_type is None:
        raise ValueError("data_type must be given, because the view has no dtype")
    return _type_for(numpy.dtype(data_type))


@lru_cache(maxsize=256)  # NumPy takes microseconds to name a dtype.
def _type_for(dtype: numpy.dtype[Any]) -> TensorMapDataType:
    if dtype.isnative and dtype.name.upper() in TensorMapDataType.__members__:
        return TensorMapDataType[dtype.name.upper()]
    # The hardware has no such types, and copies their bits unchanged.
    if dtype.isnative and (dtype.name in ("bool", "int8", "int16") or dtype.name.startswith("float8_")):
        return TensorMapDataType[f"UINT{8 * dtype.itemsize}"]
    raise ValueError(f"Unsupported dtype {dtype} for a tensor map: give a data_type of the same size")


@cache
def element_bytes(data_type: TensorMapDataType) -> int:
    return int("".join(filter(str.isdigit, data_type.name))) // 8
