"""Copies between views of any strides, as two-dimensional copies by the driver."""

import itertools
import types
from typing import Any, NamedTuple

import numpy

from cuda.core._base import driver
from cuda.core._objects.device import Device
from cuda.core._objects.exchange.view import StridedMemoryView
from cuda.core._objects.memory.buffer import MemoryResource
from cuda.core._objects.stream import StreamScope

_MAX_PITCH = 2**31 - 1
# By whether the target, and the source, is on a device.
_LINEAR_COPIES = {
    (True, True): driver.memcpy_dtod_async_v2,
    (True, False): driver.memcpy_htod_async_v2,
    (False, True): driver.memcpy_dtoh_async_v2,
    (False, False): driver.memcpy_async,
}


class _Axis(NamedTuple):
    """Steps are in bytes."""

    extent: int
    target_step: int
    source_step: int


def _byte_strides(view: StridedMemoryView) -> tuple[int, ...]:
    return tuple(stride * view._layout.itemsize for stride in view._layout.explicit_strides)


def host_array(view: StridedMemoryView) -> Any:
    """Of opaque elements, so that no dtype needs to be known to NumPy."""
    interface = {
        "version": 3,
        "data": (view.ptr, view.readonly),
        "shape": view.shape,
        "strides": _byte_strides(view),
        "typestr": f"|V{view._layout.itemsize}",
    }
    return numpy.asarray(types.SimpleNamespace(__array_interface__=interface, view=view))


def _overlap(*views: StridedMemoryView) -> bool:
    starts = [view.ptr + view._layout.offset_bounds[0] * view._layout.itemsize for view in views]
    lasts = [view.ptr + view._layout.offset_bounds[1] * view._layout.itemsize for view in views]
    return max(starts) < min(lasts) + views[0]._layout.itemsize


def _merged_axes(target: StridedMemoryView, source: StridedMemoryView) -> list[_Axis]:
    """The fastest first. The first is a run of bytes that is dense on both sides."""
    merged = [_Axis(target._layout.itemsize, 1, 1)]
    axes = map(_Axis, target.shape, _byte_strides(target), _byte_strides(source))
    for axis in sorted((axis for axis in axes if axis.extent > 1), key=lambda axis: abs(axis.target_step)):
        inner = merged[-1]
        if axis[1:] == (inner.extent * inner.target_step, inner.extent * inner.source_step):
            merged[-1] = inner._replace(extent=inner.extent * axis.extent)
        else:
            merged.append(axis)
    return merged


def _queue_copies(target: StridedMemoryView, source: StridedMemoryView, stream: int) -> None:
    run, *axes = _merged_axes(target, source)
    pitched = [axis for axis in axes if run.extent <= min(axis[1:]) and max(axis[1:]) <= _MAX_PITCH]
    rows = max(pitched, default=None)
    plane = driver.MemCpy2d_v2()
    # Unless it is told, the driver takes an address that it does not know, such as a graph's, for the host's.
    copy: Any = _LINEAR_COPIES[target._is_on_device, source._is_on_device]
    if rows:
        axes.remove(rows)
        plane.dst_memory_type, plane.src_memory_type = (
            driver.MemoryType.DEVICE if view._is_on_device else driver.MemoryType.UNIFIED for view in (target, source)
        )
        plane.width_in_bytes = run.extent
        plane.height, plane.dst_pitch, plane.src_pitch = rows
    for index in itertools.product(*(range(axis.extent) for axis in axes)):
        to = target.ptr + sum(at * axis.target_step for at, axis in zip(index, axes, strict=True))
        start = source.ptr + sum(at * axis.source_step for at, axis in zip(index, axes, strict=True))
        if rows:
            plane.dst_device, plane.src_device = to, start
            driver.memcpy_2d_async_v2(plane, stream)
        else:
            copy(to, start, run.extent, stream)


def _check_views(target: object, source: object) -> None:
    if not isinstance(target, StridedMemoryView) or not isinstance(source, StridedMemoryView):
        other = source if isinstance(target, StridedMemoryView) else target
        raise TypeError(f"other must be a StridedMemoryView, not {type(other).__name__}")
    if any(view.dtype is not None and view.dtype.hasobject for view in (target, source)):
        raise TypeError("a view of Python objects cannot be copied as bytes")
    if target.readonly:
        raise ValueError("the destination is read-only")
    if target.shape != source.shape:
        raise ValueError(f"the destination has the shape {target.shape}, and the source {source.shape}")
    if target._layout.itemsize != source._layout.itemsize or (
        target.dtype is not None and source.dtype is not None and target.dtype != source.dtype
    ):
        raise ValueError(f"the destination and the source have different element types: {target} and {source}")


def copy_view(
    target: StridedMemoryView,
    source: StridedMemoryView,
    stream: Any,
    allocator: MemoryResource | None,
    blocking: bool | None,
) -> None:
    _check_views(target, source)
    if not target.size:
        return
    if stream is None and not target.is_device_accessible and not source.is_device_accessible:
        host_array(target)[...] = host_array(source)
        return
    with StreamScope(stream) as scope:
        scope.keep(target._use, source._use)
        if _overlap(target, source):
            itemsize = source._layout.itemsize
            with (allocator or Device().memory_resource).allocate(source.size * itemsize, stream=stream) as buffer:
                scratch = StridedMemoryView.from_buffer(buffer, source.shape, itemsize=itemsize)
                scope.keep(buffer)
                _queue_copies(scratch, source, scope.handle)
                _queue_copies(target, scratch, scope.handle)
        else:
            _queue_copies(target, source, scope.handle)
    if blocking or (blocking is None and not (target._is_on_device and source._is_on_device)):
        scope.sync()
