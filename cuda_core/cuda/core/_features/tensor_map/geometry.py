"""Checks an array against the rules of the tensor memory accelerator, since the driver does not say which one broke."""

from typing import NamedTuple

from cuda.core._base import checks
from cuda.core._features.tensor_map.options import (
    TensorMapDataType,
    TensorMapDescriptorOptions,
    TensorMapInterleave,
    TensorMapOOBFill,
    element_bytes,
    element_type,
)
from cuda.core._objects.exchange.view import StridedMemoryView


class Geometry(NamedTuple):
    """The first arguments of each of the driver's encoders. Its axes go from the innermost outwards."""

    data_type: TensorMapDataType
    rank: int
    address: int
    extents: tuple[int, ...]
    outer_strides: tuple[int, ...]


def _alignment(options: TensorMapDescriptorOptions) -> int:
    return 32 if options.interleave is TensorMapInterleave.INTERLEAVE_32B else 16


def checked_address(view: StridedMemoryView, options: TensorMapDescriptorOptions) -> int:
    if not view.is_device_accessible:
        raise ValueError("the tensor must be device-accessible, and it is in ordinary host memory")
    if view.ptr % (alignment := _alignment(options)):
        raise ValueError(f"the tensor's address must be {alignment}-byte aligned, and it is {view.ptr:#x}")
    return view.ptr


def bytes_reached(view: StridedMemoryView) -> int:
    """From the first element to the end of the last."""
    layout = view._layout
    return (layout.offset_bounds[1] + 1) * layout.itemsize


def _outer_strides(view: StridedMemoryView, alignment: int) -> tuple[int, ...]:
    *outer, innermost = view._layout.explicit_strides
    if innermost != 1 and view.shape[-1] > 1:
        raise ValueError(f"the tensor's last axis must be contiguous, and its stride is {innermost} elements")
    strides = []
    for axis, elements in enumerate(outer):
        stride = elements * view._layout.itemsize
        if stride % alignment or not 0 <= stride < 2**40:
            if view.shape[axis] > 1:
                raise ValueError(
                    f"the stride of axis {axis} must be a multiple of {alignment} bytes in [0, 2**40), not {stride}"
                )
            # No step is ever taken along this axis, and producers give it any stride.
            stride = -(-bytes_reached(view) // alignment) * alignment
        strides.append(stride)
    # The driver refuses a null list, even where it has no stride to read.
    return tuple(strides) or (0,)


def geometry_of(view: StridedMemoryView, options: TensorMapDescriptorOptions, lowest_rank: int) -> Geometry:
    address = checked_address(checks.instance(view, StridedMemoryView, "view"), options)
    lowest_rank = lowest_rank if options.interleave == TensorMapInterleave.NONE else 3
    rank = checks.integer(len(view.shape), "the tensor's rank", lowest_rank, 5)
    data_type = element_type(view.dtype if options.data_type is None else options.data_type)
    # A type of another size divides each row's bytes anew.
    row = view.shape[-1] * view._layout.itemsize // element_bytes(data_type)
    extents = checks.integers((*view.shape[:-1], row), "the tensor's shape", rank, 1, 2**32)
    if options.oob_fill != TensorMapOOBFill.NONE and "FLOAT" not in data_type.name:
        raise ValueError(f"oob_fill can be a NaN only for floats, not for {data_type.name}")
    return Geometry(data_type, rank, address, extents[::-1], _outer_strides(view, _alignment(options))[::-1])


def element_steps(options: TensorMapDescriptorOptions, rank: int) -> tuple[int, ...]:
    steps = (1,) * rank if options.element_strides is None else options.element_strides
    return checks.integers(steps, "element_strides", rank, 1, 8)[::-1]


def tile_extents(options: TensorMapDescriptorOptions, geometry: Geometry) -> tuple[int, ...]:
    extents = checks.integers(options.box_dim, "box_dim", geometry.rank, 1, 256)[::-1]
    if options.interleave == TensorMapInterleave.NONE:
        row = extents[0] * element_bytes(geometry.data_type)
        if row % 16:
            raise ValueError(f"box_dim[-1] must span a multiple of 16 bytes, not {row}")
        if options.swizzle and row > (span := 16 << options.swizzle):
            raise ValueError(f"box_dim[-1] spans {row} bytes, and {options.swizzle.name} allows at most {span}")
    return extents
