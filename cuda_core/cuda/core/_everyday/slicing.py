"""NumPy's basic indexing, on a layout."""

import operator
from typing import Any

from cuda.core._objects.exchange.layout import StridedLayout


def sliced(layout: StridedLayout, index: Any) -> tuple[int, StridedLayout]:
    """The offset of the first element, and the layout from there."""
    items = list(index) if isinstance(index, tuple) else [index]
    ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
    named = sum(item is not None and item is not Ellipsis for item in items)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if named > layout.ndim:
        raise IndexError(f"the index names {named} axes, and the array has {layout.ndim}")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * (layout.ndim - named)
    axes = enumerate(zip(layout.shape, layout.explicit_strides, strict=True))
    offset, kept = 0, []
    for item in items:
        if item is None:
            kept.append((1, 1))
            continue
        axis, (extent, stride) = next(axes)
        if isinstance(item, slice):
            chosen = range(extent)[item]
            offset += chosen.start * stride if chosen else 0
            kept.append((len(chosen), stride * chosen.step if len(chosen) > 1 else abs(stride)))
        elif isinstance(item, bool) or not hasattr(item, "__index__") or getattr(item, "ndim", 0) > 0:
            raise TypeError(
                f"an index takes integers, slices, None and ..., not {type(item).__name__}: use CuPy for more"
            )
        elif -extent <= (position := operator.index(item)) < extent:
            offset += position % extent * stride
        else:
            raise IndexError(f"index {position} is out of range for axis {axis}, whose extent is {extent}")
    shape, strides = tuple(extent for extent, _ in kept), tuple(stride for _, stride in kept)
    return offset if all(shape) else 0, StridedLayout(shape, strides, layout.itemsize)


def forward_slices(layout: StridedLayout) -> tuple[slice, ...]:
    """The index that makes every stride positive."""
    return tuple(slice(None, None, -1 if stride < 0 else 1) for stride in layout.explicit_strides)
