from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver


cdef enum:
    MAX_LAUNCH_ATTRIBUTES = 5

cdef struct Extents:
    unsigned int x
    unsigned int y
    unsigned int z

# `config.attrs` points at `attributes`, so this must not be moved once filled.
cdef struct NativeConfig:
    cydriver.CUlaunchConfig config
    cydriver.CUlaunchAttribute[MAX_LAUNCH_ATTRIBUTES] attributes


cdef class LaunchConfig:
    cdef Extents grid_extents
    cdef Extents cluster_extents  # All 0 if there are no clusters.
    cdef Extents block_extents
    cdef unsigned int shared_bytes
    cdef int policy               # -1 if left to the kernel.
    cdef int launch_priority
    cdef public bint is_cooperative
    """Whether all blocks run at once, so that the whole grid can synchronize."""
    cdef public bint programmatic_stream_serialization
    """Whether the kernel may start before the previous one on its stream has finished."""
    cdef object __weakref__

    cdef int add_attributes(self, NativeConfig* native) except -1
    cdef tuple fields(self)


cdef inline int fill_config(NativeConfig* native, config, uintptr_t stream) except -1:
    if not isinstance(config, LaunchConfig):
        raise TypeError(f"config must be a LaunchConfig, not {type(config).__name__}")
    cdef LaunchConfig source = <LaunchConfig>config
    cdef Extents grid = source.grid_extents, block = source.block_extents
    native.config.gridDimX, native.config.gridDimY, native.config.gridDimZ = grid.x, grid.y, grid.z
    native.config.blockDimX, native.config.blockDimY, native.config.blockDimZ = block.x, block.y, block.z
    native.config.sharedMemBytes = source.shared_bytes
    native.config.hStream = <cydriver.CUstream>stream
    native.config.attrs = NULL
    native.config.numAttrs = 0
    if (
        source.cluster_extents.x
        or source.is_cooperative
        or source.programmatic_stream_serialization
        or source.policy >= 0
        or source.launch_priority
    ):
        source.add_attributes(native)
    return 0
