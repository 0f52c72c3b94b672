"""File descriptors of GPU memory, and their way to another process."""

import os
import weakref
from multiprocessing import context, reduction
from typing import Any, NoReturn, Self
from uuid import UUID

from cuda.core._base.checks import integer
from cuda.core._base.ownership import Resource, own, release_now
from cuda.core._base.pickling import pickled

# A new process inherits its arguments' files only after they have been pickled, so they must stay open until then.
_inherited: "weakref.WeakKeyDictionary[Any, list[IPCAllocationHandle]]" = weakref.WeakKeyDictionary()


class IPCAllocationHandle:
    """Owns the file descriptor of a pool, or of a piece of virtual memory. `multiprocessing` can send it.

    fd: the file descriptor, which this object closes.
    uuid: what names the pool in every process, or None.
    """

    def __init__(self, fd: int, uuid: UUID | None = None) -> None:
        self._fd = integer(fd, "fd")
        self._file: Resource | None = own(os.close, self._fd, is_host_only=True, is_duplicated_by_fork=True)
        self.uuid = uuid

    @classmethod
    def _copy_of(cls, source: "int | IPCAllocationHandle", name: str) -> Self:
        if isinstance(source, IPCAllocationHandle):
            return cls(os.dup(int(source)), source.uuid)
        try:
            return cls(os.dup(integer(source, name)))
        except OSError as error:
            raise OSError(error.errno, f"{name} ({source}) cannot be duplicated: {error.strerror}") from None

    def close(self) -> None:
        """Close the file descriptor. Closing again does nothing."""
        file, self._file = self._file, None
        if file is not None:
            release_now(file)

    @property
    def is_closed(self) -> bool:
        """Whether `close()` has been called."""
        return self._file is None

    @property
    def handle(self) -> int:
        """The file descriptor, which is -1 once closed."""
        return -1 if self.is_closed else self._fd

    def __int__(self) -> int:
        if self.is_closed:
            raise RuntimeError("this IPCAllocationHandle has been closed")
        return self._fd

    def __reduce__(self) -> NoReturn:
        raise TypeError("plain pickle cannot carry a file descriptor: send it through multiprocessing")

    def __repr__(self) -> str:
        return f"<IPCAllocationHandle fd={self.handle} uuid={self.uuid}>"


def _send_handle(handle: IPCAllocationHandle) -> tuple[Any, ...]:
    if (child := context.get_spawning_popen()) is not None:
        _inherited.setdefault(child, []).append(handle)
    return pickled("allocation_handle", reduction.DupFd(int(handle)), handle.uuid and handle.uuid.hex)


def receive_handle(duplicate: Any, uuid: str | None) -> IPCAllocationHandle:
    fd = duplicate.detach()
    # A program that this process runs would otherwise keep the memory from being freed.
    os.set_inheritable(fd, False)
    return IPCAllocationHandle(fd, None if uuid is None else UUID(uuid))


# A pickler copies the reducers when it is made, so whatever can export must import this module beforehand.
reduction.register(IPCAllocationHandle, _send_handle)
