"""The options of streams, events and pools. Wherever one is taken, so is a dict of its fields."""

from dataclasses import dataclass

from cuda.core.typing import ManagedMemoryLocationType


@dataclass
class StreamOptions:
    """`nonblocking` frees the stream from the legacy default stream. A lower `priority` goes first."""

    nonblocking: bool = True
    priority: int | None = None


@dataclass
class EventOptions:
    """`blocking_sync` makes `sync()` sleep instead of spinning. `ipc_enabled` rules out `timing_enabled`."""

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False


@dataclass
class DeviceMemoryResourceOptions:
    """`max_size` is in bytes, and 0 leaves it to the driver."""

    ipc_enabled: bool = False
    max_size: int = 0


@dataclass
class PinnedMemoryResourceOptions:
    """Without `numa_id` the system places the memory, or with `ipc_enabled` it goes near the current device."""

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None


@dataclass
class ManagedMemoryResourceOptions:
    """`preferred_location` is an ordinal or a NUMA node, as its type says. With no type, -1 means the host."""

    preferred_location: int | None = None
    preferred_location_type: ManagedMemoryLocationType | str | None = None
