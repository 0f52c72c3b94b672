"""Counts the users of each imported pool allocation.

Importing an allocation again gives the same address, and the driver unmaps it at the first free, for every user.
"""

import threading
from collections import Counter, deque

from cuda.bindings import driver
from cuda.core._utils.cuda_utils import handle_return

_lock = threading.Lock()
_users: Counter[int] = Counter()
_dropped: deque[int] = deque()


def import_pointer(pool: int, payload: bytes) -> int:
    """Pass the address to `drop_pointer`, once."""
    exported = driver.CUmemPoolPtrExportData()
    exported.reserved = payload
    try:
        with _lock:
            address = int(handle_return(driver.cuMemPoolImportPointer(pool, exported)))
            _users[address] += 1
            return address
    finally:
        _free_unused()


def drop_pointer(address: int) -> None:
    _dropped.append(address)
    _free_unused()


def _free_unused() -> None:
    # The collector can drop a buffer on a thread that has the lock. So nobody waits, and whoever has it does the work.
    while _dropped and _lock.acquire(blocking=False):
        try:
            while _dropped:
                address = _dropped.popleft()
                _users[address] -= 1
                if not _users[address]:
                    del _users[address]
                    handle_return(driver.cuMemFree(address))
        finally:
            _lock.release()
