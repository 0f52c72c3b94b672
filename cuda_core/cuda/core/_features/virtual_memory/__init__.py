"""Buffers whose addresses are reserved apart from their memory, so that they can grow without a copy."""

from cuda.core._lazy import export_lazily as _export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core._features.virtual_memory.options import VirtualMemoryResourceOptions as VirtualMemoryResourceOptions
    from cuda.core._features.virtual_memory.resource import VirtualMemoryBuffer as VirtualMemoryBuffer
    from cuda.core._features.virtual_memory.resource import VirtualMemoryResource as VirtualMemoryResource
else:
    _export_lazily(
        globals(),
        {
            "_features.virtual_memory.options": "VirtualMemoryResourceOptions",
            "_features.virtual_memory.resource": "VirtualMemoryBuffer VirtualMemoryResource",
        },
    )
