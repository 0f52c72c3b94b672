"""The shape and the attributes of a launch."""

cimport cython
from libc.stdint cimport UINT32_MAX, uint64_t

from cuda.core._base.checks cimport as_bounded

# In the order of CUclusterSchedulingPolicy.
cdef tuple POLICIES = ("DEFAULT", "SPREAD", "LOAD_BALANCING")
cdef tuple FIELD_NAMES = (
    "grid",
    "cluster",
    "block",
    "shmem_size",
    "is_cooperative",
    "programmatic_stream_serialization",
    "cluster_scheduling_policy_preference",
    "priority",
)


cdef inline unsigned int as_count(value, str name, unsigned int least) except? 0:
    return <unsigned int>as_bounded(value, name, least, UINT32_MAX)


cdef Extents as_extents(value, str name) except *:
    cdef Py_ssize_t length
    if isinstance(value, (tuple, list)):
        length = len(value)
        if length <= 3:
            return Extents(
                as_count(value[0], name, 1) if length > 0 else 1,
                as_count(value[1], name, 1) if length > 1 else 1,
                as_count(value[2], name, 1) if length > 2 else 1,
            )
    elif value is not None:
        return Extents(as_count(value, name, 1), 1, 1)
    raise ValueError(f"{name} takes one to three integers, not {value!r}")


cdef tuple as_tuple(Extents extents):
    return extents.x, extents.y, extents.z


cdef unsigned int blocks(uint64_t clusters, uint64_t blocks_per_cluster) except 0:
    if clusters * blocks_per_cluster > UINT32_MAX:
        raise ValueError(f"LaunchConfig.grid: {clusters} clusters of {blocks_per_cluster} blocks are too many")
    return <unsigned int>(clusters * blocks_per_cluster)


cdef cydriver.CUlaunchAttributeValue* add_attribute(NativeConfig* native, cydriver.CUlaunchAttributeID kind) noexcept:
    cdef cydriver.CUlaunchAttribute* attribute = &native.attributes[native.config.numAttrs]
    native.config.numAttrs += 1
    native.config.attrs = native.attributes
    attribute.id = kind
    return &attribute.value


@cython.freelist(4)
cdef class LaunchConfig:
    """LaunchConfig(grid=None, cluster=None, block=None, shmem_size=None, is_cooperative=False,
    programmatic_stream_serialization=False, cluster_scheduling_policy_preference=None, priority=None)\n--\n
    The shape and the attributes of a launch. Each extent is an int, or a tuple of up to three.

    grid: the number of blocks or, given `cluster`, of clusters. Required.
    cluster: the number of blocks in a cluster.
    block: the number of threads in a block. Required.
    shmem_size: a block's dynamic shared memory, in bytes.
    is_cooperative: runs all blocks at once, so that the whole grid can synchronize.
    programmatic_stream_serialization: lets the kernel start before the previous one on its stream has finished.
    cluster_scheduling_policy_preference: "DEFAULT", "SPREAD" or "LOAD_BALANCING". By default, the kernel's own.
    priority: a lower number goes first. By default, the stream's.

    Raises `ValueError` for a missing extent, one below 1, an unknown policy, or a priority that the device lacks.
    """

    def __cinit__(self):
        self.policy = -1

    def __init__(
        self,
        grid=None,
        cluster=None,
        block=None,
        shmem_size=None,
        is_cooperative=False,
        programmatic_stream_serialization=False,
        cluster_scheduling_policy_preference=None,
        priority=None,
    ):
        self.grid_extents = as_extents(grid, "LaunchConfig.grid")
        self.block_extents = as_extents(block, "LaunchConfig.block")
        self.is_cooperative = is_cooperative
        self.programmatic_stream_serialization = programmatic_stream_serialization
        if shmem_size is not None:
            self.shared_bytes = as_count(shmem_size, "LaunchConfig.shmem_size", 0)
        if cluster is not None:
            self.cluster = cluster
        if cluster_scheduling_policy_preference is not None:
            self.cluster_scheduling_policy_preference = cluster_scheduling_policy_preference
        if priority is not None:
            self.priority = priority

    cdef int add_attributes(self, NativeConfig* native) except -1:
        cdef Extents cluster = self.cluster_extents
        cdef cydriver.CUlaunchAttributeValue* value
        if cluster.x:
            native.config.gridDimX = blocks(native.config.gridDimX, cluster.x)
            native.config.gridDimY = blocks(native.config.gridDimY, cluster.y)
            native.config.gridDimZ = blocks(native.config.gridDimZ, cluster.z)
            value = add_attribute(native, cydriver.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            value.clusterDim.x, value.clusterDim.y, value.clusterDim.z = cluster.x, cluster.y, cluster.z
        if self.is_cooperative:
            add_attribute(native, cydriver.CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1
        if self.programmatic_stream_serialization:
            value = add_attribute(native, cydriver.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            value.programmaticStreamSerializationAllowed = 1
        if self.policy >= 0:
            value = add_attribute(native, cydriver.CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
            value.clusterSchedulingPolicyPreference = <cydriver.CUclusterSchedulingPolicy>self.policy
        if self.launch_priority:
            add_attribute(native, cydriver.CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = self.launch_priority
        return 0

    @property
    def grid(self):
        """The number of blocks, or of clusters, along x, y and z."""
        return as_tuple(self.grid_extents)

    @grid.setter
    def grid(self, value):
        self.grid_extents = as_extents(value, "LaunchConfig.grid")

    @property
    def cluster(self):
        """The number of blocks in a cluster, or None."""
        return as_tuple(self.cluster_extents) if self.cluster_extents.x else None

    @cluster.setter
    def cluster(self, value):
        self.cluster_extents = Extents(0, 0, 0) if value is None else as_extents(value, "LaunchConfig.cluster")

    @property
    def block(self):
        """The number of threads in a block."""
        return as_tuple(self.block_extents)

    @block.setter
    def block(self, value):
        self.block_extents = as_extents(value, "LaunchConfig.block")

    @property
    def shmem_size(self):
        """A block's dynamic shared memory, in bytes."""
        return self.shared_bytes

    @shmem_size.setter
    def shmem_size(self, value):
        self.shared_bytes = as_count(value, "LaunchConfig.shmem_size", 0)

    @property
    def cluster_scheduling_policy_preference(self):
        """`"DEFAULT"`, `"SPREAD"`, `"LOAD_BALANCING"`, or None for the kernel's own."""
        return None if self.policy < 0 else POLICIES[self.policy]

    @cluster_scheduling_policy_preference.setter
    def cluster_scheduling_policy_preference(self, value):
        if value is not None and value not in POLICIES:
            raise ValueError(f"cluster_scheduling_policy_preference must be None or in {POLICIES}, not {value!r}")
        self.policy = -1 if value is None else POLICIES.index(value)

    @property
    def priority(self):
        """A lower number goes first. 0 means the stream's priority."""
        return self.launch_priority

    @priority.setter
    def priority(self, value):
        from cuda.core._objects.stream import checked_priority

        self.launch_priority = checked_priority(value) if value else 0

    cdef tuple fields(self):
        return tuple([getattr(self, name) for name in FIELD_NAMES])

    def __eq__(self, other):
        if not isinstance(other, LaunchConfig):
            return NotImplemented
        return self.fields() == (<LaunchConfig>other).fields()

    def __hash__(self):
        return hash(self.fields())

    def __reduce__(self):
        return type(self), self.fields()

    def __repr__(self):
        fields = [f"{name}={getattr(self, name)!r}" for name in FIELD_NAMES]
        return f"LaunchConfig({', '.join(fields)})"
