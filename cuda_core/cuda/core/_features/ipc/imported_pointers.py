"""Counts the users of each imported pool allocation.

The driver maps an allocation once. Importing it again gives the same address from a device's pool, and fails for a
pinned one. The first free unmaps it for every user.
"""

import threading
from collections import Counter

from cuda.bindings import driver
from cuda.core._base.contexts import required_context
from cuda.core._base.deferred import collect, drop_soon
from cuda.core._base.errors import handle_return
from cuda.core._base.keeping import wait_for_backlogs
from cuda.core._base.ownership import Resource, own

_lock = threading.Lock()
_users: Counter[int] = Counter()
# By the pool's handle and the descriptor's payload.
_addresses: dict[tuple[int, bytes], int] = {}
_keys: dict[int, list[tuple[int, bytes]]] = {}


def import_pointer(pool: Resource, payload: bytes) -> Resource:
    """The allocation stays mapped, in the current context, for as long as the result lives."""
    context = required_context()
    collect()
    status, address = _add_user(pool.handle, payload)
    # The exporter has reused the memory of a buffer that was dropped here, which queued work still keeps.
    if status == driver.CUresult.CUDA_ERROR_ALREADY_MAPPED and wait_for_backlogs():
        status, address = _add_user(pool.handle, payload)
    handle_return((status,))
    return own(_remove_user, address, pool, context=context)


def _add_user(pool: int, payload: bytes) -> tuple[driver.CUresult, int]:
    exported, key = driver.CUmemPoolPtrExportData(), (pool, payload)
    exported.reserved = payload
    with _lock:
        if key not in _addresses:
            status, pointer = driver.cuMemPoolImportPointer(pool, exported)
            if status:
                return status, 0
            _addresses[key] = int(pointer)
            _keys.setdefault(int(pointer), []).append(key)
        _users[_addresses[key]] += 1
        return driver.CUresult.CUDA_SUCCESS, _addresses[key]


def _remove_user(address: int, pool: Resource) -> None:
    # The collector can drop a buffer on a thread that has the lock.
    if not _lock.acquire(blocking=False):
        drop_soon(own(_remove_user, address, pool, context=required_context()))
        return
    try:
        _users[address] -= 1
        if not _users[address]:
            del _users[address]
            for key in _keys.pop(address):
                del _addresses[key]
            handle_return(driver.cuMemFree(address))
    finally:
        _lock.release()
