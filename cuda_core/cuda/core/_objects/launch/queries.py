"""What the driver can say about a kernel."""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.versions import require_cuda
from cuda.core._objects.device import Device
from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.records import MaxPotentialBlockSizeOccupancyResult
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.bindings.driver import CUoccupancyB2DSize
    from cuda.core._objects.launch.kernel import Kernel

_INT_MAX = 2**31 - 1

_Value = TypeVar("_Value", int, bool)


class _Attribute(Generic[_Value]):
    def __init__(self, kind: type[_Value], since: int = 0) -> None:
        self.kind: type[_Value] = kind
        self.since = since

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.attribute = driver.FunctionAttribute.__members__.get(name.upper())

    def __get__(self, attributes: "KernelAttributes | None", owner: type) -> _Value:
        if attributes is None:
            return self  # type: ignore[return-value]
        if self.since:
            require_cuda(self.since, f"The kernel attribute {self.name}")
        assert self.attribute is not None
        device_id = Device(attributes._device).device_id
        return self.kind(driver.kernel_get_attribute(self.attribute, attributes._kernel._address, device_id))


class KernelAttributes:
    """What the driver says of a kernel on one device. `attributes[device]` is for another. Each read asks the driver.

    max_threads_per_block: the largest block that it can be launched with.
    shared_size_bytes: a block's static shared memory.
    const_size_bytes: its constant memory.
    local_size_bytes: a thread's local memory.
    num_regs: a thread's registers.
    ptx_version: the virtual architecture that it was compiled for, such as 90.
    binary_version: the architecture of its machine code, in the same form.
    cache_mode_ca: whether it was compiled with `-Xptxas --dlcm=ca`.
    max_dynamic_shared_size_bytes: the dynamic shared memory that a block may have now. A launch raises it as needed.
    preferred_shared_memory_carveout: the percentage of the L1 cache that it wants as shared memory, or -1.
    cluster_size_must_be_set: whether it runs only in clusters.
    required_cluster_width: the blocks that a cluster must have along x, or 0 for any number.
    required_cluster_height: the same along y.
    required_cluster_depth: the same along z.
    non_portable_cluster_size_allowed: whether its clusters may be larger than every GPU supports.
    cluster_scheduling_policy_preference: a `CUclusterSchedulingPolicy`.
    device_node_update_supported: whether it supports updates of graph nodes from the device. Needs CUDA 13.3.
    """

    __slots__ = ("__weakref__", "_device", "_kernel")

    def __init__(self, kernel: "Kernel", device: Device | None = None) -> None:
        self._kernel = kernel
        self._device = device

    def __getitem__(self, device: Device | int) -> "KernelAttributes":
        return KernelAttributes(self._kernel, Device(device))

    max_threads_per_block = _Attribute(int)
    shared_size_bytes = _Attribute(int)
    const_size_bytes = _Attribute(int)
    local_size_bytes = _Attribute(int)
    num_regs = _Attribute(int)
    ptx_version = _Attribute(int)
    binary_version = _Attribute(int)
    cache_mode_ca = _Attribute(bool)
    max_dynamic_shared_size_bytes = _Attribute(int)
    preferred_shared_memory_carveout = _Attribute(int)
    cluster_size_must_be_set = _Attribute(bool)
    required_cluster_width = _Attribute(int)
    required_cluster_height = _Attribute(int)
    required_cluster_depth = _Attribute(int)
    non_portable_cluster_size_allowed = _Attribute(bool)
    cluster_scheduling_policy_preference = _Attribute(int)
    device_node_update_supported = _Attribute(bool, since=13030)


def _is_function(value: object) -> bool:
    from cuda.bindings.driver import CUoccupancyB2DSize

    return isinstance(value, CUoccupancyB2DSize)


def _function_address(callback: Any) -> int:
    """One that was made with `_ptr=` keeps its value outside itself, and stands for that address."""
    place: int = callback.getPtr()
    return int(callback) if 0 <= place - id(callback) < type(callback).__basicsize__ else place


class KernelOccupancy:
    """How well launches of a kernel would fill a device. Shared memory is dynamic, in bytes per block."""

    __slots__ = ("__weakref__", "_kernel")

    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel

    def max_active_blocks_per_multiprocessor(self, block_size: int, dynamic_shared_memory_size: int) -> int:
        """How many blocks of `block_size` threads and `dynamic_shared_memory_size` a multiprocessor runs at once."""
        query = driver.occupancy_max_active_blocks_per_multiprocessor
        size = integer(dynamic_shared_memory_size, "dynamic_shared_memory_size")
        return query(self._kernel._address, integer(block_size, "block_size", 0, _INT_MAX), size)

    def max_potential_block_size(
        self, dynamic_shared_memory_needed: "int | CUoccupancyB2DSize", block_size_limit: int
    ) -> MaxPotentialBlockSizeOccupancyResult:
        """The largest block, and the smallest grid, that fill the device.

        dynamic_shared_memory_needed: a number of bytes, or a C function that gives it for a block size.
        block_size_limit: the most threads in a block. 0 means no limit.
        """
        needed = dynamic_shared_memory_needed
        is_function = not isinstance(needed, int) and _is_function(needed)
        function = _function_address(needed) if is_function else None
        size = 0 if is_function else integer(needed, "dynamic_shared_memory_needed")
        limit = integer(block_size_limit, "block_size_limit", 0, _INT_MAX)
        result = driver.occupancy_max_potential_block_size(self._kernel._address, function, size, limit)
        return MaxPotentialBlockSizeOccupancyResult(*result)

    def available_dynamic_shared_memory_per_block(self, num_blocks_per_multiprocessor: int, block_size: int) -> int:
        """The shared memory that each block of `block_size` threads can have, at `num_blocks_per_multiprocessor`."""
        query = driver.occupancy_available_dynamic_smem_per_block
        blocks = integer(num_blocks_per_multiprocessor, "num_blocks_per_multiprocessor", 0, _INT_MAX)
        return query(self._kernel._address, blocks, integer(block_size, "block_size", 0, _INT_MAX))

    def max_potential_cluster_size(self, config: LaunchConfig, *, stream: IsStreamType) -> int:
        """The most blocks that a cluster could have, in a launch with `config` on `stream`."""
        return self._kernel._cluster_occupancy(config, stream, False)

    def max_active_clusters(self, config: LaunchConfig, *, stream: IsStreamType) -> int:
        """How many clusters the device runs at once, in a launch with `config` on `stream`."""
        return self._kernel._cluster_occupancy(config, stream, True)
