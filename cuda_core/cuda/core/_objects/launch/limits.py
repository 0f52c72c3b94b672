"""Says which of the device's limits a refused launch broke."""

import math
from typing import TYPE_CHECKING

from cuda.core._base import driver

if TYPE_CHECKING:
    from cuda.core._objects.launch.config import LaunchConfig
    from cuda.core._objects.launch.kernel import Kernel

_PORTABLE_CLUSTER_SIZE = 8


def is_about_limits(status: int) -> bool:
    names = ("INVALID_VALUE", "LAUNCH_OUT_OF_RESOURCES", "INVALID_CLUSTER_SIZE")
    return any(status == driver.Result[f"ERROR_{name}"] for name in names)


def explain(error: Exception, kernel: "Kernel", config: "LaunchConfig", device_id: int) -> None:
    error.args = (f"{error} {_broken_limit(kernel, config, device_id)}".rstrip(),)


def _broken_limit(kernel: "Kernel", config: "LaunchConfig", device_id: int) -> str:
    """A sentence, or nothing if the launch is within them all."""

    def of_device(name: str) -> int:
        return driver.device_get_attribute(driver.DeviceAttribute[name], device_id)

    def of_kernel(name: str) -> int:
        if kernel._is_function:
            return driver.func_get_attribute(driver.FunctionAttribute[name], kernel._address)
        return driver.kernel_get_attribute(driver.FunctionAttribute[name], kernel._address, device_id)

    threads, cluster = math.prod(config.block), config.cluster or (1, 1, 1)
    if threads > (most := of_device("MAX_THREADS_PER_BLOCK")):
        return f"The block has {threads} threads, and the device allows {most}."
    grid = [clusters * blocks for clusters, blocks in zip(config.grid, cluster, strict=True)]
    for name, extents in (("block", config.block), ("grid", grid)):
        for axis, extent in zip("xyz", extents, strict=True):
            if extent > (most := of_device(f"MAX_{name}_DIM_{axis}".upper())):
                return f"The {name} is {extent} long in {axis}, and the device allows {most}."
    if threads > (most := of_kernel("MAX_THREADS_PER_BLOCK")):
        return (
            f"The block has {threads} threads, and this kernel allows {most}, by its __launch_bounds__ or its "
            f"{of_kernel('NUM_REGS')} registers for each thread."
        )
    static = of_kernel("SHARED_SIZE_BYTES")
    if static + config.shmem_size > (most := of_device("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")):
        return (
            f"A block has {config.shmem_size} dynamic and {static} static bytes of shared memory, "
            f"and the device allows {most}."
        )
    if config.shmem_size > (most := of_kernel("MAX_DYNAMIC_SHARED_SIZE_BYTES")):
        return f"A block has {config.shmem_size} bytes of dynamic shared memory, and this kernel was limited to {most}."
    required = tuple(of_kernel(f"REQUIRED_CLUSTER_{name}") for name in ("WIDTH", "HEIGHT", "DEPTH"))
    if any(size and extent % size for extent, size in zip(grid, required, strict=True)):
        return f"The grid, {tuple(grid)}, is not a multiple of this kernel's __cluster_dims__, {required}."
    if math.prod(cluster) > _PORTABLE_CLUSTER_SIZE:
        return f"A cluster has {math.prod(cluster)} blocks, and a device need not allow over {_PORTABLE_CLUSTER_SIZE}."
    return ""
