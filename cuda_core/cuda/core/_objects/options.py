"""The options of streams, events and pools. Wherever one is taken, so is a dict of its fields."""

from dataclasses import dataclass

from cuda.core.typing import ManagedMemoryLocationType


@dataclass
class StreamOptions:
    """Options for `Device.create_stream`.

    nonblocking: whether the stream runs independently of the legacy default stream.
    priority: a lower number goes first. By default, 0.
    """

    nonblocking: bool = True
    priority: int | None = None


@dataclass
class EventOptions:
    """Options for `Device.create_event` and `Stream.record`.

    timing_enabled: records the time, so that events can be subtracted.
    blocking_sync: makes `sync()` sleep instead of spinning.
    ipc_enabled: lets other processes open the event. It rules out `timing_enabled`.
    """

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False


@dataclass
class DeviceMemoryResourceOptions:
    """Options for a new pool of device memory.

    ipc_enabled: lets other processes open its buffers. Linux only.
    max_size: the pool's limit, in bytes. 0 leaves it to the driver.
    """

    ipc_enabled: bool = False
    max_size: int = 0


@dataclass
class PinnedMemoryResourceOptions:
    """Options for a new pool of page-locked host memory.

    ipc_enabled: lets other processes open its buffers. Linux only.
    max_size: the pool's limit, in bytes. 0 leaves it to the driver.
    numa_id: the memory's NUMA node. By default the system places it, or with `ipc_enabled` it goes near the current
        device.
    """

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None


@dataclass
class ManagedMemoryResourceOptions:
    """Options for a new pool of managed memory. By default, the driver decides where the pages are.

    preferred_location: a device's ordinal or a NUMA node, as its type says. With no type, it is an ordinal, or -1 for
        the host.
    preferred_location_type: "device", "host" or "host_numa". The last defaults to the node nearest the current device.
    """

    preferred_location: int | None = None
    preferred_location_type: ManagedMemoryLocationType | str | None = None
