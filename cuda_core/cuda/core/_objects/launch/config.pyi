from typing import TypeAlias

_Extents: TypeAlias = int | tuple[int, ...] | list[int]

class LaunchConfig:
    shmem_size: int
    is_cooperative: bool
    programmatic_stream_serialization: bool
    cluster_scheduling_policy_preference: str | None
    priority: int
    def __init__(
        self,
        grid: _Extents | None = None,
        cluster: _Extents | None = None,
        block: _Extents | None = None,
        shmem_size: int | None = None,
        is_cooperative: bool = False,
        programmatic_stream_serialization: bool = False,
        cluster_scheduling_policy_preference: str | None = None,
        priority: int | None = None,
    ) -> None: ...
    @property
    def grid(self) -> tuple[int, int, int]: ...
    @grid.setter
    def grid(self, value: _Extents) -> None: ...
    @property
    def cluster(self) -> tuple[int, int, int] | None: ...
    @cluster.setter
    def cluster(self, value: _Extents | None) -> None: ...
    @property
    def block(self) -> tuple[int, int, int]: ...
    @block.setter
    def block(self, value: _Extents) -> None: ...
