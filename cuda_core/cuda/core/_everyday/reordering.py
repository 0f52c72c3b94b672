"""Copies between host arrays whose axes lie in different orders."""

from typing import Any

import numpy
from numpy.typing import NDArray

_TILE_BYTES = 128 << 10
_LEAST_COLUMNS = 256


def _is_transposed(array: NDArray[Any]) -> bool:
    """Whether an earlier axis runs through memory in shorter steps than the last."""
    steps = [abs(stride) for stride, extent in zip(array.strides, array.shape, strict=True) if extent > 1 and stride]
    return bool(steps) and min(steps) < steps[-1]


def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """They have one shape. NumPy would miss the cache at every element of a large transpose, so that goes in tiles."""
    if source.nbytes <= _TILE_BYTES or not (_is_transposed(source) or _is_transposed(target)):
        numpy.copyto(target, source)
        return
    width = max(_LEAST_COLUMNS, _TILE_BYTES * source.shape[-1] // source.nbytes)
    for start in range(0, source.shape[-1], width):
        tile = source[..., start : start + width]
        # Gathered first, as strides that are powers of two would all compete for the same lines of the cache.
        target[..., start : start + width] = tile.copy("K") if tile.nbytes <= 8 * _TILE_BYTES else tile
