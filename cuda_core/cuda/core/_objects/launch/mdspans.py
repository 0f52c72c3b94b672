"""Fits an array's shape and strides to a `cuda::std::mdspan`."""

from __future__ import annotations

from cuda.core._objects.exchange.layout import StridedLayout
from cuda.core._objects.launch.signature import UINT, Parameter

_ADDRESS_SIZE = 8


def mdspan_fields(parameter: Parameter, layout: StridedLayout, lanes: int, size: int) -> list[tuple[int, int]]:
    """The offset and the value of each extent and stride. With `lanes` over 1, the last axis makes up an element."""
    layout = _of_whole_elements(layout, lanes)
    shape, wanted = layout.shape, parameter.extents
    if len(shape) != len(wanted) or any(fixed not in (None, given) for fixed, given in zip(wanted, shape, strict=True)):
        raise ValueError(f"the array's shape is {shape}")
    # The stride of an axis that has one element is never used, and may be anything.
    strides = [step if extent > 1 else 1 for extent, step in zip(shape, layout.explicit_strides, strict=True)]
    if parameter.layout == "stride":
        if layout.volume and min(strides, default=1) < 1:
            raise ValueError(f"the array's strides, {layout.strides}, are not all positive")
    elif not (layout.is_contiguous_c if parameter.layout == "right" else layout.is_contiguous_f):
        raise ValueError(f"the array has shape {shape} and strides {layout.explicit_strides}, which need layout_stride")
    code, bits = parameter.index
    if (span := layout.offset_bounds[1] + 1) >= 2 ** (bits - (code != UINT)):
        raise OverflowError(f"the array spans {span} elements, which is too many for the index type")

    step = bits // 8
    dynamic = [given for fixed, given in zip(wanted, shape, strict=True) if fixed is None]
    fields = [(_ADDRESS_SIZE + axis * step, extent) for axis, extent in enumerate(dynamic)]
    if parameter.layout == "stride":
        fields += [(_ADDRESS_SIZE + axis * step, max(stride, 1)) for axis, stride in enumerate(strides, len(dynamic))]
    padding = size - _ADDRESS_SIZE - len(fields) * step
    # Padding moves the strides, to where not even `sizeof` tells. The extents always follow the address.
    if padding < 0 or (padding >= _ADDRESS_SIZE and parameter.layout == "stride"):
        raise TypeError("the compiler has padded its members, as CUDA 12's does in C++20: use C++17, or CUDA 13")
    return fields


def _of_whole_elements(layout: StridedLayout, lanes: int) -> StridedLayout:
    if lanes == 1:
        return layout
    shape, strides = layout.shape, layout.explicit_strides
    is_split = any(extent > 1 and stride % lanes for extent, stride in zip(shape[:-1], strides, strict=False))
    if shape[-1:] != (lanes,) or strides[-1] != 1 or is_split:
        raise ValueError(f"the last axis of the array, of shape {shape} and strides {strides}, is not one element")
    return StridedLayout(shape[:-1], tuple(stride // lanes for stride in strides[:-1]), layout.itemsize * lanes)
