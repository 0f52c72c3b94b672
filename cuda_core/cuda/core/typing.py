"""The enums, protocols and aliases in cuda.core's signatures. An enum member's string is accepted in its place."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    from cuda.bindings.driver import CUdeviceptr
    from cuda.core._features.partition import SMResource, WorkqueueResource

    DevicePointerType: TypeAlias = CUdeviceptr | int | None
    """An address in memory. None is the null address."""
else:

    def __getattr__(name: str) -> object:
        """The alias names a class of `cuda.bindings.driver`, which most programs never need to load."""
        if name == "__all__":
            return [each for each in __dir__() if not each.startswith("_")]
        if name != "DevicePointerType":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
        from cuda.bindings.driver import CUdeviceptr

        return globals().setdefault(name, CUdeviceptr | int | None)

    def __dir__() -> list[str]:
        return sorted({*globals(), "DevicePointerType"})


DeviceResourcesType: TypeAlias = Sequence["SMResource | WorkqueueResource"]
"""The hardware that a green context is made from."""
ProcessStateType: TypeAlias = Literal["running", "locked", "checkpointed", "failed"]
"""The states that a `checkpoint.Process` rests in."""


class IsStreamType(Protocol):
    """Any library's stream."""

    def __cuda_stream__(self) -> tuple[int, int]:
        """Return the protocol's version, which is 0, and the stream's address."""


class AddressModeType(StrEnum):
    """What a texture returns for a coordinate outside it."""

    WRAP = "wrap"
    CLAMP = "clamp"
    MIRROR = "mirror"
    BORDER = "border"


class ArrayFormatType(StrEnum):
    """The element type of an opaque array."""

    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    FLOAT16 = "float16"
    FLOAT32 = "float32"


class CompilerBackendType(StrEnum):
    """The library that compiles or links."""

    NVRTC = "NVRTC"
    NVVM = "NVVM"
    NVJITLINK = "nvJitLink"
    DRIVER = "driver"


class FilterModeType(StrEnum):
    """How a texture is sampled between texels."""

    POINT = "point"
    LINEAR = "linear"


class GraphConditionalType(StrEnum):
    """The kind of a conditional graph node."""

    IF = "if"
    WHILE = "while"
    SWITCH = "switch"


class GraphMemoryType(StrEnum):
    """Where a graph's allocation node puts its memory."""

    DEVICE = "device"
    HOST = "host"
    MANAGED = "managed"


class ManagedMemoryLocationType(StrEnum):
    """The kind of place that managed memory prefers."""

    DEVICE = "device"
    HOST = "host"
    HOST_NUMA = "host_numa"


class ObjectCodeFormatType(StrEnum):
    """The format of compiled code."""

    PTX = "ptx"
    CUBIN = "cubin"
    LTOIR = "ltoir"
    FATBIN = "fatbin"
    OBJECT = "object"
    LIBRARY = "library"


class PCHStatusType(StrEnum):
    """What came of creating a precompiled header."""

    CREATED = "created"
    NOT_ATTEMPTED = "not_attempted"
    FAILED = "failed"


class ReadModeType(StrEnum):
    """Whether a texture's integers are read as they are, or scaled to floats."""

    ELEMENT_TYPE = "element_type"
    NORMALIZED_FLOAT = "normalized_float"


class SourceCodeType(StrEnum):
    """The language of a program's source."""

    CXX = "c++"
    PTX = "ptx"
    NVVM = "nvvm"


class VirtualMemoryAccessType(StrEnum):
    """What a device may do with a mapping."""

    READ_WRITE = "rw"
    READ = "r"


class VirtualMemoryAllocationType(StrEnum):
    """The kind of memory behind a mapping."""

    PINNED = "pinned"
    MANAGED = "managed"


class VirtualMemoryGranularityType(StrEnum):
    """The unit that a mapping's size is rounded up to."""

    MINIMUM = "minimum"
    RECOMMENDED = "recommended"


class VirtualMemoryHandleType(StrEnum):
    """The kind of handle that shares a mapping's memory."""

    POSIX_FD = "posix_fd"
    WIN32_KMT = "win32_kmt"
    FABRIC = "fabric"


class VirtualMemoryLocationType(StrEnum):
    """Where the memory behind a mapping lives."""

    DEVICE = "device"
    HOST = "host"
    HOST_NUMA = "host_numa"
    HOST_NUMA_CURRENT = "host_numa_current"


class WorkqueueSharingScopeType(StrEnum):
    """Which contexts share a work queue."""

    DEVICE_CTX = "device_ctx"
    GREEN_CTX_BALANCED = "green_ctx_balanced"
