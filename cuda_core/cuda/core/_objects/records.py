"""The named tuples that queries return."""

from typing import NamedTuple


class ComputeCapability(NamedTuple):
    """A GPU's architecture, as the version `major`.`minor`. It compares like a tuple."""

    major: int
    minor: int


# numba-cuda pickles it into its kernel cache, which must open under NVIDIA's package and under this one.
ComputeCapability.__module__ = "cuda.core._utils.cuda_utils"


class ParamInfo(NamedTuple):
    """Where a kernel's parameter lies: its `offset` from the first, and its `size`, both in bytes."""

    offset: int
    size: int


class MaxPotentialBlockSizeOccupancyResult(NamedTuple):
    """A launch that fills the device.

    min_grid_size: the fewest blocks that do so.
    max_block_size: the threads in each.
    """

    min_grid_size: int
    max_block_size: int
