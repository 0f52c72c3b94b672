"""A device's attributes, each named after its `CU_DEVICE_ATTRIBUTE_` constant.

They are listed by number, because a driver can answer for attributes that an older major's bindings do not name.
"""

from collections.abc import Callable
from typing import Generic, NoReturn, TypeVar

_Value = TypeVar("_Value", int, bool)

# The lowest attribute that each CUDA added beyond all earlier ones. To ask an older driver is an error.
_FIRST_OF_RELEASE = {144: 13000, 136: 12080, 135: 12050, 133: 12020, 130: 12010}
# Clocks and modes can be set while a process runs, and restoring a checkpoint can move it to another bus.
_CHANGING = {13, 17, 20, 33, 34, 36, 50, 87, 131, 133, 134}


class _Attribute(Generic[_Value]):
    def __init__(self, number: int, kind: type[_Value], if_unknown: int = 0) -> None:
        """`if_unknown` is the answer of a driver that is older than the attribute."""
        self.number = number
        self.kind: type[_Value] = kind
        self.if_unknown = if_unknown
        self.since = next((release for first, release in _FIRST_OF_RELEASE.items() if number >= first), 0)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, properties: "DeviceProperties | None", owner: type) -> _Value:
        if properties is None:
            return self  # type: ignore[return-value]
        value = self.kind(properties._ask(properties._device_id, self.number, self.if_unknown, self.since))
        if self.number not in _CHANGING:
            vars(properties)[self.name] = value
        return value


class DeviceProperties:
    """What `Device.properties` returns. Each attribute is the `CU_DEVICE_ATTRIBUTE_` constant of the same name.

    Sizes of memory are in bytes, clock rates in kHz, and the extents of textures and surfaces in elements. An attribute
    that is newer than the driver is 0 or False, except `host_numa_id`, which is -1. The driver is asked once for what
    cannot change, and each time for the rest. Setting one raises `AttributeError`.
    """

    _ask: Callable[[int, int, int, int], int]
    _device_id: int

    def __init__(self, ask: Callable[[int, int, int, int], int], device_id: int) -> None:
        vars(self).update(_ask=ask, _device_id=device_id)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a device's properties are read-only, so {name} cannot be set")

    max_threads_per_block = _Attribute(1, int)
    max_block_dim_x = _Attribute(2, int)
    max_block_dim_y = _Attribute(3, int)
    max_block_dim_z = _Attribute(4, int)
    max_grid_dim_x = _Attribute(5, int)
    max_grid_dim_y = _Attribute(6, int)
    max_grid_dim_z = _Attribute(7, int)
    max_shared_memory_per_block = _Attribute(8, int)
    total_constant_memory = _Attribute(9, int)
    warp_size = _Attribute(10, int)
    max_pitch = _Attribute(11, int)
    max_registers_per_block = _Attribute(12, int)
    clock_rate = _Attribute(13, int)
    texture_alignment = _Attribute(14, int)
    gpu_overlap = _Attribute(15, bool)
    multiprocessor_count = _Attribute(16, int)
    kernel_exec_timeout = _Attribute(17, bool)
    integrated = _Attribute(18, bool)
    can_map_host_memory = _Attribute(19, bool)
    compute_mode = _Attribute(20, int)
    maximum_texture1d_width = _Attribute(21, int)
    maximum_texture2d_width = _Attribute(22, int)
    maximum_texture2d_height = _Attribute(23, int)
    maximum_texture3d_width = _Attribute(24, int)
    maximum_texture3d_height = _Attribute(25, int)
    maximum_texture3d_depth = _Attribute(26, int)
    maximum_texture2d_layered_width = _Attribute(27, int)
    maximum_texture2d_layered_height = _Attribute(28, int)
    maximum_texture2d_layered_layers = _Attribute(29, int)
    surface_alignment = _Attribute(30, int)
    concurrent_kernels = _Attribute(31, bool)
    ecc_enabled = _Attribute(32, bool)
    pci_bus_id = _Attribute(33, int)
    pci_device_id = _Attribute(34, int)
    tcc_driver = _Attribute(35, bool)
    memory_clock_rate = _Attribute(36, int)
    global_memory_bus_width = _Attribute(37, int)
    l2_cache_size = _Attribute(38, int)
    max_threads_per_multiprocessor = _Attribute(39, int)
    async_engine_count = _Attribute(40, int)
    unified_addressing = _Attribute(41, bool)
    maximum_texture1d_layered_width = _Attribute(42, int)
    maximum_texture1d_layered_layers = _Attribute(43, int)
    can_tex2d_gather = _Attribute(44, bool)
    maximum_texture2d_gather_width = _Attribute(45, int)
    maximum_texture2d_gather_height = _Attribute(46, int)
    maximum_texture3d_width_alternate = _Attribute(47, int)
    maximum_texture3d_height_alternate = _Attribute(48, int)
    maximum_texture3d_depth_alternate = _Attribute(49, int)
    pci_domain_id = _Attribute(50, int)
    texture_pitch_alignment = _Attribute(51, int)
    maximum_texturecubemap_width = _Attribute(52, int)
    maximum_texturecubemap_layered_width = _Attribute(53, int)
    maximum_texturecubemap_layered_layers = _Attribute(54, int)
    maximum_surface1d_width = _Attribute(55, int)
    maximum_surface2d_width = _Attribute(56, int)
    maximum_surface2d_height = _Attribute(57, int)
    maximum_surface3d_width = _Attribute(58, int)
    maximum_surface3d_height = _Attribute(59, int)
    maximum_surface3d_depth = _Attribute(60, int)
    maximum_surface1d_layered_width = _Attribute(61, int)
    maximum_surface1d_layered_layers = _Attribute(62, int)
    maximum_surface2d_layered_width = _Attribute(63, int)
    maximum_surface2d_layered_height = _Attribute(64, int)
    maximum_surface2d_layered_layers = _Attribute(65, int)
    maximum_surfacecubemap_width = _Attribute(66, int)
    maximum_surfacecubemap_layered_width = _Attribute(67, int)
    maximum_surfacecubemap_layered_layers = _Attribute(68, int)
    maximum_texture1d_linear_width = _Attribute(69, int)
    maximum_texture2d_linear_width = _Attribute(70, int)
    maximum_texture2d_linear_height = _Attribute(71, int)
    maximum_texture2d_linear_pitch = _Attribute(72, int)
    maximum_texture2d_mipmapped_width = _Attribute(73, int)
    maximum_texture2d_mipmapped_height = _Attribute(74, int)
    compute_capability_major = _Attribute(75, int)
    compute_capability_minor = _Attribute(76, int)
    maximum_texture1d_mipmapped_width = _Attribute(77, int)
    stream_priorities_supported = _Attribute(78, bool)
    global_l1_cache_supported = _Attribute(79, bool)
    local_l1_cache_supported = _Attribute(80, bool)
    max_shared_memory_per_multiprocessor = _Attribute(81, int)
    max_registers_per_multiprocessor = _Attribute(82, int)
    managed_memory = _Attribute(83, bool)
    multi_gpu_board = _Attribute(84, bool)
    multi_gpu_board_group_id = _Attribute(85, int)
    host_native_atomic_supported = _Attribute(86, bool)
    single_to_double_precision_perf_ratio = _Attribute(87, int)
    pageable_memory_access = _Attribute(88, bool)
    concurrent_managed_access = _Attribute(89, bool)
    compute_preemption_supported = _Attribute(90, bool)
    can_use_host_pointer_for_registered_mem = _Attribute(91, bool)
    cooperative_launch = _Attribute(95, bool)
    max_shared_memory_per_block_optin = _Attribute(97, int)
    can_flush_remote_writes = _Attribute(98, bool)
    host_register_supported = _Attribute(99, bool)
    pageable_memory_access_uses_host_page_tables = _Attribute(100, bool)
    direct_managed_mem_access_from_host = _Attribute(101, bool)
    virtual_memory_management_supported = _Attribute(102, bool)
    handle_type_posix_file_descriptor_supported = _Attribute(103, bool)
    handle_type_win32_handle_supported = _Attribute(104, bool)
    handle_type_win32_kmt_handle_supported = _Attribute(105, bool)
    max_blocks_per_multiprocessor = _Attribute(106, int)
    generic_compression_supported = _Attribute(107, bool)
    max_persisting_l2_cache_size = _Attribute(108, int)
    max_access_policy_window_size = _Attribute(109, int)
    gpu_direct_rdma_with_cuda_vmm_supported = _Attribute(110, bool)
    reserved_shared_memory_per_block = _Attribute(111, int)
    sparse_cuda_array_supported = _Attribute(112, bool)
    read_only_host_register_supported = _Attribute(113, bool)
    timeline_semaphore_interop_supported = _Attribute(114, bool)
    memory_pools_supported = _Attribute(115, bool)
    gpu_direct_rdma_supported = _Attribute(116, bool)
    gpu_direct_rdma_flush_writes_options = _Attribute(117, int)
    gpu_direct_rdma_writes_ordering = _Attribute(118, int)
    mempool_supported_handle_types = _Attribute(119, int)
    cluster_launch = _Attribute(120, bool)
    deferred_mapping_cuda_array_supported = _Attribute(121, bool)
    can_use_64_bit_stream_mem_ops = _Attribute(122, bool)
    can_use_stream_wait_value_nor = _Attribute(123, bool)
    dma_buf_supported = _Attribute(124, bool)
    ipc_event_supported = _Attribute(125, bool)
    mem_sync_domain_count = _Attribute(126, int)
    tensor_map_access_supported = _Attribute(127, bool)
    handle_type_fabric_supported = _Attribute(128, bool)
    unified_function_pointers = _Attribute(129, bool)
    numa_config = _Attribute(130, int)
    numa_id = _Attribute(131, int)
    multicast_supported = _Attribute(132, bool)
    mps_enabled = _Attribute(133, bool)
    host_numa_id = _Attribute(134, int, if_unknown=-1)
    d3d12_cig_supported = _Attribute(135, bool)
    mem_decompress_algorithm_mask = _Attribute(136, int)
    mem_decompress_maximum_length = _Attribute(137, int)
    vulkan_cig_supported = _Attribute(138, bool)
    gpu_pci_device_id = _Attribute(139, int)
    gpu_pci_subsystem_id = _Attribute(140, int)
    host_numa_virtual_memory_management_supported = _Attribute(141, bool)
    host_numa_memory_pools_supported = _Attribute(142, bool)
    host_numa_multinode_ipc_supported = _Attribute(143, bool)
    host_memory_pools_supported = _Attribute(144, bool)
    host_virtual_memory_management_supported = _Attribute(145, bool)
    host_alloc_dma_buf_supported = _Attribute(146, bool)
    only_partial_host_native_atomic_supported = _Attribute(147, bool)
