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
    cdef public bint programmatic_stream_serialization
    cdef object __weakref__

    cdef int fill(self, NativeConfig* native, cydriver.CUstream stream) except -1
    cdef tuple fields(self)


cdef inline LaunchConfig as_config(config):
    if not isinstance(config, LaunchConfig):
        raise TypeError(f"config must be a LaunchConfig, not {type(config).__name__}")
    return <LaunchConfig>config
