"""Compiling through the cache on disk, whatever state the disk is in."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import cuda.core as core
from cuda.core.utils import FileStreamProgramCache


def compiled(cache, number=0):
    source = f'extern "C" __global__ void store(int* out) {{ *out = {1000 + number}; }}'
    code = core.Program(source, "c++", {"arch": "sm_80"}).compile("ptx", cache=cache).code
    assert str(1000 + number).encode() in code and code.rstrip(b"\0\n").endswith(b"}")
    return code


def cut_short():
    cache = FileStreamProgramCache("folder")
    code = compiled(cache)
    (entry,) = Path("folder").rglob("*.entry")
    size = entry.stat().st_size
    for end in (0, 20, size // 2, size - 1):
        os.truncate(entry, end)
        assert compiled(cache) == code and entry.stat().st_size == size


def killed_writers():
    """Eight writers at once, each killed wherever it happens to be."""
    cache, size = FileStreamProgramCache("folder", max_size_bytes=5 << 20), 1 << 20
    for _ in range(3):
        writers, (reading, writing) = [], os.pipe()
        for number in range(8):
            if (pid := os.fork()) == 0:
                try:
                    cache["0"] = bytes([number]) * size
                    os.write(writing, b".")
                    while True:
                        cache.update((key, bytes([number]) * size) for key in "01234567")
                finally:
                    os._exit(1)
            writers.append(pid)
        for _ in writers:
            os.read(reading, 1)
        for pid in writers:
            time.sleep(0.003)
            os.kill(pid, signal.SIGKILL)
        assert [os.waitpid(pid, 0)[1] for pid in writers] == [signal.SIGKILL] * 8
        # No entry is torn, so none is lost to the check on reading.
        count, entries = len(cache), [data for key in "01234567" if (data := cache.get(key))]
        assert len(entries) == count > 0 and all(data == data[:1] * size for data in entries)
    assert compiled(cache) == compiled(cache)


def on_a_small_disk(state):
    """A mount of its own is the only way to a disk that is full, or read-only for root too."""
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-c"]
    subprocess.run([*command, f"import caching; caching.mounted({state!r})"], check=True)


def mounted(state):
    os.mkdir("disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", "disk"], check=True)
    cache = FileStreamProgramCache("disk/cache")
    compiled(cache)
    if state == "read-only":
        subprocess.run(["mount", "-o", "remount,ro", "disk"], check=True)
    try:
        Path("disk/filler").write_bytes(bytes(1 << 20))
        raise AssertionError("the disk took the write")
    except OSError as error:
        assert error.errno == (errno.EROFS if state == "read-only" else errno.ENOSPC)
    compiled(cache, 1), compiled(FileStreamProgramCache("disk/another"), 1)
    with mock.patch.object(core.Program, "_run", side_effect=AssertionError("it was not a hit")):
        compiled(cache)
    assert len(cache) == 1 and not list(Path("disk").rglob("*.draft"))
    if state == "full":
        os.unlink("disk/filler")
        compiled(cache, 1)
        assert len(cache) == 2
