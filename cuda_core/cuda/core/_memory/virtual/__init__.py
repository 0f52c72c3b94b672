"""Buffers whose addresses are reserved apart from their memory, so that they can grow without a copy."""

from cuda.core._memory.virtual.options import VirtualMemoryResourceOptions
from cuda.core._memory.virtual.resource import VirtualMemoryBuffer, VirtualMemoryResource

__all__ = ["VirtualMemoryBuffer", "VirtualMemoryResource", "VirtualMemoryResourceOptions"]
