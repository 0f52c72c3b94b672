"""Copies large arrays of ordinary memory through page-locked chunks, on several threads.

The driver does the same on one thread, whose `memcpy` is several times slower than the bus.
"""

import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.typing import NDArray

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.ownership import ContextScope, Resource
from cuda.core._everyday.reordering import copy_into
from cuda.core._objects.stream import create_stream

CHUNK_BYTES = 4 << 20
MAX_THREADS = 8
_PAGE_BYTES = 1 << 16
_FOR_EVERY_CONTEXT = 1  # CU_MEMHOSTREGISTER_PORTABLE
_Piece = tuple[int, NDArray[Any]]  # A device address, and the part of the array that belongs there.

# There is one set of chunks, and so one staged copy at a time.
_lock = threading.Lock()


@functools.cache
def _chunks_of(thread: int) -> NDArray[Any]:
    """Two chunks. They are NumPy's own memory, so they stay valid when a reset of the device unlocks them."""
    memory = numpy.empty(2 * CHUNK_BYTES + _PAGE_BYTES, "u1")
    start = -memory.ctypes.data % _PAGE_BYTES
    chunks = memory[start : start + 2 * CHUNK_BYTES]
    driver.mem_host_register_v2(chunks.ctypes.data, chunks.size, _FOR_EVERY_CONTEXT)
    return chunks.reshape(2, CHUNK_BYTES)


def _pieces(address: int, host: NDArray[Any]) -> Iterator[_Piece]:
    """Each fits a chunk, and is dense on the device."""
    row_bytes = host.nbytes // len(host)
    rows = CHUNK_BYTES // row_bytes
    for first in range(0, len(host), rows or 1):
        if rows:
            yield address + first * row_bytes, host[first : first + rows]
        else:
            yield from _pieces(address + first * row_bytes, host[first])


def _copy_pieces(pieces: list[_Piece], chunks: NDArray[Any], is_upload: bool, context: Resource) -> None:
    """While the bus fills or empties one chunk, this thread does the other."""
    with create_stream(context, None) as first, create_stream(context, None) as second:
        streams = [stream.__cuda_stream__()[1] for stream in (first, second)]
        arriving: list[tuple[NDArray[Any], NDArray[Any]] | None] = [None, None]
        side = 0
        try:
            while (piece := _next(pieces)) or any(arriving):
                driver.stream_synchronize(streams[side])
                if arrived := arriving[side]:
                    copy_into(*arrived)
                    arriving[side] = None
                if piece:
                    address, part = piece
                    staged = chunks[side, : part.nbytes].view(part.dtype).reshape(part.shape)
                    if is_upload:
                        copy_into(staged, part)
                        driver.memcpy_htod_async_v2(address, staged.ctypes.data, part.nbytes, streams[side])
                    else:
                        driver.memcpy_dtoh_async_v2(staged.ctypes.data, address, part.nbytes, streams[side])
                        arriving[side] = part, staged
                side = 1 - side
        finally:
            for stream in streams:
                driver.stream_synchronize(stream)


def _next(pieces: list[_Piece]) -> _Piece | None:
    try:
        return pieces.pop()
    except IndexError:
        return None


def copy_staged(address: int, host: NDArray[Any], is_upload: bool, context: Resource) -> bool:
    """Copy between dense device memory, which must be idle, and a host array of any strides, or say that it cannot."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if host.itemsize > CHUNK_BYTES or not _lock.acquire(blocking=False):
        return False
    try:
        pieces = list(_pieces(address, host.reshape(-1) if host.flags.c_contiguous else host))[::-1]
        with ContextScope(context), RelaxedCapture():
            chunks = [_chunks_of(thread) for thread in range(min(MAX_THREADS, cores, len(pieces)))]
        _run_on_threads(pieces, chunks, is_upload, context)
    finally:
        _lock.release()
    return True


def _run_on_threads(pieces: list[_Piece], chunks: list[NDArray[Any]], is_upload: bool, context: Resource) -> None:
    errors: list[BaseException] = []

    def work(own_chunks: NDArray[Any]) -> None:
        try:
            with ContextScope(context), RelaxedCapture():
                _copy_pieces(pieces, own_chunks, is_upload, context)
        except BaseException as error:
            errors.append(error)
            pieces.clear()

    started = []
    try:
        for own_chunks in chunks[1:]:
            thread = threading.Thread(target=work, args=(own_chunks,))
            try:
                thread.start()
            except RuntimeError:  # As at exit. Those that have started do it all.
                break
            started.append(thread)
        work(chunks[0])
    finally:
        pieces.clear()
        for thread in started:
            thread.join()
    if errors:
        raise errors[0]
