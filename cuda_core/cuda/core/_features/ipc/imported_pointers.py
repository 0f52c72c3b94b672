"""Counts the users of each imported pool allocation.

The driver maps an allocation once. Importing it again gives the same address from a device's pool, and fails for a
pinned one. The first free unmaps it for every user.
"""

import threading
from collections import Counter

from cuda.core._base import driver
from cuda.core._base.contexts import required_context
from cuda.core._base.deferred import collect, drop_soon
from cuda.core._base.errors import CUDAError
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
    try:
        return own(_remove_user, _add_user(pool.handle, payload), pool, context=context)
    except CUDAError as error:
        # The exporter has reused the memory of a buffer that was dropped here, which queued work still keeps.
        if error._status != driver.Result.ERROR_ALREADY_MAPPED or not wait_for_backlogs():
            raise
    return own(_remove_user, _add_user(pool.handle, payload), pool, context=context)


def _add_user(pool: int, payload: bytes) -> int:
    exported, key = driver.MemPoolPtrExportData_v1.from_buffer(bytearray(payload)), (pool, payload)
    with _lock:
        if key not in _addresses:
            _addresses[key] = driver.mem_pool_import_pointer(pool, exported)
            _keys.setdefault(_addresses[key], []).append(key)
        _users[_addresses[key]] += 1
        return _addresses[key]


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
            driver.mem_free_v2(address)
    finally:
        _lock.release()
