"""Buffers whose addresses are reserved apart from their memory, so that they can grow without a copy."""

from cuda.core._lazy import export_lazily as _export_lazily

_export_lazily(
    globals(),
    {
        "_features.virtual_memory.options": "VirtualMemoryResourceOptions",
        "_features.virtual_memory.resource": "VirtualMemoryBuffer VirtualMemoryResource",
    },
)
