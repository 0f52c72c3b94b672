"""The description by which the tensor memory accelerator (TMA) copies between global and shared memory."""

import ctypes
from typing import Any, Self

from cuda.core._base import checks, driver
from cuda.core._base.contexts import required_context
from cuda.core._base.errors import CUDAError
from cuda.core._base.options import read_options
from cuda.core._base.ownership import ContextScope, Resource
from cuda.core._base.versions import require_cuda
from cuda.core._features.tensor_map.geometry import (
    Geometry,
    bytes_reached,
    checked_address,
    element_steps,
    geometry_of,
    tile_extents,
)
from cuda.core._features.tensor_map.options import TensorMapDescriptorOptions, TensorMapIm2ColWideMode, TensorMapSwizzle
from cuda.core._objects.device import Device
from cuda.core._objects.exchange.view import StridedMemoryView


class _Encoding(ctypes.Structure):
    """A `CUtensorMap` that never changes. A graph that keeps it keeps the memory that it describes."""

    _fields_ = (("opaque", ctypes.c_uint64 * driver.CU_TENSOR_MAP_NUM_QWORDS),)
    view: StridedMemoryView


def _snapshot(tensor_map: driver.TensorMap, view: StridedMemoryView) -> _Encoding:
    encoding = _Encoding.from_buffer_copy(tensor_map)
    encoding.view = view
    return encoding


def _check_device(view: StridedMemoryView, context: Resource) -> None:
    if view._is_on_device and view.device_id != context.device_id:
        raise ValueError(
            f"the tensor is on device {view.device_id}, and the tensor map is for device {context.device_id}"
        )


class TensorMapDescriptor:
    """A kernel's `const __grid_constant__ CUtensorMap` argument, from `StridedMemoryView.as_tensor_map`.

    It keeps its array alive.
    """

    _context: Resource
    _options: TensorMapDescriptorOptions
    _encoding: _Encoding
    _bytes_reached: int
    _encoder: str
    _geometry: Geometry

    def __init__(self) -> None:
        raise RuntimeError("TensorMapDescriptor cannot be made directly: use StridedMemoryView.as_tensor_map()")

    @classmethod
    def _encode(
        cls, encoder: str, view: StridedMemoryView, options: TensorMapDescriptorOptions, *box: object, mode: Any = ()
    ) -> Self:
        """`box` and `mode` are the arguments in which the driver's encoders differ. A tiled map's box is in options."""
        geometry = geometry_of(view, options, 3 if box else 1)
        arguments = (*geometry, *(box or [tile_extents(options, geometry)]), element_steps(options, geometry.rank))
        self = cls.__new__(cls)
        self._context = required_context()
        _check_device(view, self._context)
        if mode:
            require_cuda(12080, "a tensor map of the Im2colWide kind")
        encode = getattr(driver, f"tensor_map_encode_{encoder}")
        settings = options.interleave, *mode, options.swizzle, options.l2_promotion, options.oob_fill
        try:
            self._encoding = _snapshot(encode(*arguments, *settings), view)
        except CUDAError as error:
            error.add_note("A tensor map needs compute capability 9.0 or later, and a box that fits in shared memory.")
            raise
        self._options, self._bytes_reached = options, bytes_reached(view)
        self._encoder, self._geometry = encoder, geometry
        return self

    @classmethod
    def _from_tiled(
        cls, view: StridedMemoryView, box_dim: Any = None, *, options: object = None, **fields: Any
    ) -> Self:
        given = {name: value for name, value in {"box_dim": box_dim, **fields}.items() if value is not None}
        if options is None and box_dim is None:
            raise TypeError("box_dim is required unless options is given")
        if options is not None and (clashes := [name for name, value in given.items() if not _is_default(value)]):
            raise TypeError(f"give either options or its fields, not both: {', '.join(clashes)} came with options")
        return cls._encode("tiled", view, read_options(TensorMapDescriptorOptions, options or given))

    @classmethod
    def _from_im2col(
        cls,
        view: StridedMemoryView,
        pixel_box_lower_corner: tuple[int, ...],
        pixel_box_upper_corner: tuple[int, ...],
        channels_per_pixel: int,
        pixels_per_column: int,
        **fields: Any,
    ) -> Self:
        """For convolutions. The view's axes are the batch, one to three of space, and the channels."""
        spatial_axes = checks.integer(len(view.shape), "the tensor's rank", 3, 5) - 2
        limit = {1: 2**15, 2: 2**7, 3: 2**4}[spatial_axes]
        return cls._encode(
            "im2col",
            view,
            TensorMapDescriptorOptions((), **fields),
            checks.integers(pixel_box_lower_corner, "pixel_box_lower_corner", spatial_axes, -limit, limit - 1)[::-1],
            checks.integers(pixel_box_upper_corner, "pixel_box_upper_corner", spatial_axes, -limit, limit - 1)[::-1],
            *_column(channels_per_pixel, pixels_per_column),
        )

    @classmethod
    def _from_im2col_wide(
        cls,
        view: StridedMemoryView,
        pixel_box_lower_corner_width: int,
        pixel_box_upper_corner_width: int,
        channels_per_pixel: int,
        pixels_per_column: int,
        *,
        mode: TensorMapIm2ColWideMode = TensorMapIm2ColWideMode.W,
        swizzle: TensorMapSwizzle = TensorMapSwizzle.SWIZZLE_128B,
        **fields: Any,
    ) -> Self:
        """The same along the width alone, for compute capability 10.0 or later."""
        return cls._encode(
            "im2col_wide",
            view,
            TensorMapDescriptorOptions((), swizzle=swizzle, **fields),
            checks.integer(pixel_box_lower_corner_width, "pixel_box_lower_corner_width", -(2**15), 2**15 - 1),
            checks.integer(pixel_box_upper_corner_width, "pixel_box_upper_corner_width", -(2**15), 2**15 - 1),
            *_column(channels_per_pixel, pixels_per_column),
            mode=[checks.instance(mode, TensorMapIm2ColWideMode, "mode")],
        )

    @property
    def device(self) -> "Device":
        """The device that was current when the map was made."""
        return Device(self._context.device_id)

    def replace_address(self, tensor: object) -> None:
        """Describe another array of the same layout. Launches and graphs that already took the map keep the old one.

        tensor: a view, or any library's array.

        Raises `ValueError` if it is too small, misaligned, on another device or in ordinary host memory.
        """
        view = tensor if isinstance(tensor, StridedMemoryView) else StridedMemoryView.from_any_interface(tensor, -1)
        address = checked_address(view, self._options)
        _check_device(view, self._context)
        if bytes_reached(view) < self._bytes_reached:
            raise ValueError(f"tensor spans {bytes_reached(view)} bytes, and the map reaches {self._bytes_reached}")
        tensor_map = driver.TensorMap()  # It has the alignment that the driver needs.
        memoryview(tensor_map).cast("B")[:] = bytes(self._encoding)
        with ContextScope(self._context):
            driver.tensor_map_replace_address(tensor_map, address)
        self._encoding = _snapshot(tensor_map, view)

    def _kernel_argument(self) -> _Encoding:
        return self._encoding

    def __reduce__(self) -> Any:
        raise TypeError("a TensorMapDescriptor belongs to this process, and cannot be pickled or copied")

    def __repr__(self) -> str:
        geometry, tile = self._geometry, f", box={self._options.box_dim}" if self._encoder == "tiled" else ""
        kind = self._encoder.replace("_", "")
        return f"TensorMapDescriptor({kind}, {geometry.rank}D, {geometry.data_type.name}{tile})"


def _is_default(value: object) -> bool:
    return getattr(value, "name", None) == "NONE"


def _column(channels_per_pixel: int, pixels_per_column: int) -> tuple[int, int]:
    return (
        checks.integer(channels_per_pixel, "channels_per_pixel", 1, 256),
        checks.integer(pixels_per_column, "pixels_per_column", 1, 1024),
    )
