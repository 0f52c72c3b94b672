"""The pickled forms of what processes share. Stored pickles name `restore`, so it can never move or be renamed.

A form whose fields change takes the next version, and keeps the reader of each earlier one. docs/sharing.md lists them.
"""

import pkgutil
from typing import Any

# For each form, the readers of version 1, version 2 and so on, as "module under cuda.core:callable".
_READERS = {
    "allocation_handle": ("_ipc.handles:receive_handle",),
    "buffer": ("_ipc.buffers:receive_buffer",),
    "event": ("_event:Event.from_ipc_descriptor",),
    "event_descriptor": ("_ipc.events:IPCEventDescriptor",),
    "fabric_descriptor": ("_memory.virtual.descriptors:VirtualMemoryFabricBufferDescriptor",),
    "fd_descriptor": ("_memory.virtual.descriptors:VirtualMemoryFdBufferDescriptor",),
    "pool": ("_ipc.pools:receive_pool",),
    "pool_buffer_descriptor": ("_ipc.pools:PoolBufferDescriptor",),
    "registered_pool": ("_ipc.pools:receive_registered_pool",),
    "virtual_resource": ("_memory.virtual.resource:receive_resource",),
}


def pickled(form: str, *fields: object) -> tuple[Any, ...]:
    """What `__reduce__` returns for the newest version of `form`."""
    return restore, (form, len(_READERS[form]), *fields)


def restore(form: str, version: int, *fields: object) -> object:
    readers = _READERS.get(form, ())
    if not 1 <= version <= len(readers):
        from pickle import UnpicklingError

        known = f"reads that form up to version {len(readers)}" if readers else "does not know that form"
        raise UnpicklingError(
            f"the pickle holds version {version} of {form!r}, and this cuda.core {known}: "
            "use the same release in both processes"
        )
    return pkgutil.resolve_name(f"cuda.core.{readers[version - 1]}")(*fields)
