"""The named tuples that queries return."""

from typing import NamedTuple


class ComputeCapability(NamedTuple):
    major: int
    minor: int


# numba-cuda pickles it into its kernel cache, which must open under NVIDIA's package and under this one.
ComputeCapability.__module__ = "cuda.core._utils.cuda_utils"


class ParamInfo(NamedTuple):
    """Where a kernel's parameter lies, in bytes."""

    offset: int
    size: int


class MaxPotentialBlockSizeOccupancyResult(NamedTuple):
    min_grid_size: int
    max_block_size: int
