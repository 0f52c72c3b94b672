"""The pickled forms of what processes share. Stored pickles name `restore`, so its name is fixed.

A form whose fields change takes the next version, and keeps the reader of each earlier one. docs/sharing.md lists them.
"""

from typing import Any

from cuda.core._base import upward

# For each form, the readers of version 1, version 2 and so on, by their names in `upward`.
_READERS = {
    "allocation_handle": ("receive_handle",),
    "buffer": ("receive_buffer",),
    "event": ("receive_event",),
    "event_descriptor": ("IPCEventDescriptor",),
    "fabric_descriptor": ("VirtualMemoryFabricBufferDescriptor",),
    "fd_descriptor": ("VirtualMemoryFdBufferDescriptor",),
    "module": ("receive_module",),
    "pool": ("receive_pool",),
    "pool_buffer_descriptor": ("PoolBufferDescriptor",),
    "registered_pool": ("receive_registered_pool",),
    "virtual_resource": ("receive_resource",),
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
    return getattr(upward, readers[version - 1])(*fields)


restore.__module__ = "cuda.core._pickling"
