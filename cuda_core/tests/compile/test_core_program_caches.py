"""The caches as stores of bytes, and the one on disk under whatever can happen to a folder."""

import hashlib
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from compile_support import ours_only, python_command, run_python
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.core import ObjectCode
from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache, ProgramCacheResource

OPEN_CACHE = """if True:
    import os, sys
    from cuda.core.utils import FileStreamProgramCache
    cache = FileStreamProgramCache(sys.argv[1], max_size_bytes=1 << 20)
"""


@pytest.fixture(params=["memory", "disk"])
def make_cache(request, tmp_path):
    if request.param == "memory":
        return InMemoryProgramCache
    return lambda **limit: FileStreamProgramCache(tmp_path / "my cache", **limit)


def entries(folder):
    return list(folder.glob("v1/*.entry"))


def drafts(folder):
    return list(folder.glob("v1/staging/*"))


def test_mapping(make_cache, tmp_path):
    (tmp_path / "code").write_bytes(b"from a file")
    with make_cache() as cache:
        assert isinstance(cache, ProgramCacheResource)
        cache["é"] = bytearray(b"first")
        cache.update({"../../outside": memoryview(b"second")})
        cache.update([(b"\0" * 999, ObjectCode.from_cubin(str(tmp_path / "code")))])
        assert (cache["é".encode()], cache.get("../../outside"), cache[b"\0" * 999]) == (
            b"first",
            b"second",
            b"from a file",
        )
        del cache["é"]
        assert (len(cache), cache.get("é"), cache.get("é", b"default")) == (2, None, b"default")
        for missing in cache.__getitem__, cache.__delitem__:
            with pytest.raises(KeyError):
                missing("é")
        cache.clear()
        assert len(cache) == 0


def test_bad_arguments(make_cache):
    with pytest.raises(ValueError, match="max_size_bytes"):
        make_cache(max_size_bytes=0)
    with pytest.raises(TypeError, match="key"):
        make_cache()[3]
    with pytest.raises(TypeError, match="value"):
        make_cache()["key"] = "text"
    with pytest.raises(TypeError, match="abstract"):
        ProgramCacheResource()


def test_the_least_recently_used_entry_goes(make_cache):
    cache = make_cache(max_size_bytes=250)
    for step in lambda: cache.update({"a": b"a" * 100}), lambda: cache.update({"b": b"b" * 100}), lambda: cache["a"]:
        step()
        time.sleep(0.02)  # Longer than a tick of the file system's clock.
    cache["c"] = b"c" * 100
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


def test_threads(make_cache):
    cache = make_cache(max_size_bytes=3000)

    def work(number):
        key = str(number % 5)
        cache[key] = key.encode() * 1000
        return cache.get(key) in (None, key.encode() * 1000)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(100)))


@ours_only
class TestOnDisk:
    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(st.sampled_from("abcde"), st.none() | st.binary(max_size=14)), max_size=25))
    def test_agrees_with_the_one_in_memory(self, tmp_path_factory, steps):
        folder, model = tmp_path_factory.mktemp("cache"), InMemoryProgramCache(max_size_bytes=12)
        for key, value in steps:
            cache = FileStreamProgramCache(folder, max_size_bytes=12)
            if value is None:
                assert cache.get(key) == model.get(key)
            else:
                cache[key] = model[key] = value
            assert len(cache) == len(model)

    def test_the_documented_format(self, tmp_path):
        def digest(*parts):
            framed = b"".join(len(part).to_bytes(8, "little") + part for part in parts)
            return hashlib.blake2b(framed, digest_size=32).digest()

        FileStreamProgramCache(tmp_path)["key"] = b"code"
        entry = tmp_path / "v1" / f"{digest(b'key').hex()}.entry"
        assert entry.read_bytes() == b"CUDACORE\1\0\0\0" + digest(b"key", b"code") + b"code"

    def test_any_damage_is_a_miss(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path)
        cache["key"] = b"code"
        (entry,) = entries(tmp_path)
        whole = entry.read_bytes()
        cut = [whole[:end] for end in range(len(whole))]
        flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
        for damaged in [*cut, *flipped, whole + b"\0"]:
            entry.write_bytes(damaged)
            assert cache.get("key") is None
        cache["key"] = b"again"
        assert cache["key"] == b"again"

    def test_another_keys_entry_is_a_miss(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path)
        cache.update({"a": b"first", "b": b"second"})
        shutil.copy(*entries(tmp_path))
        assert [cache.get("a"), cache.get("b")] in ([b"first", None], [None, b"second"])

    @pytest.mark.parametrize("ledger", [b"", b"\xff\0junk\n", b"+1\n"])
    def test_the_limit_outlasts_a_damaged_ledger(self, tmp_path, ledger):
        cache = FileStreamProgramCache(tmp_path, max_size_bytes=20)
        cache.update({"a": b"a" * 10, "b": b"b" * 10})
        (tmp_path / "v1" / "ledger").write_bytes(ledger)
        cache["c"] = b"c" * 10
        assert len(cache) == 2

    def test_a_large_cache_keeps_to_its_limit(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path, max_size_bytes=300)
        cache.update((str(number), b"x") for number in range(400))
        assert 270 <= len(cache) <= 300 and cache["399"] == b"x"

    def test_other_files_are_left_alone(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path, max_size_bytes=1)
        others = [tmp_path / "notes.entry", tmp_path / "v1" / "notes.txt"]
        for path in others:
            path.write_text("mine")
        cache.update({"a": b"a", "b": b"b"})
        cache.clear()
        assert [path.read_text() for path in others] == ["mine", "mine"]
        with pytest.raises(NotADirectoryError, match="path"):
            FileStreamProgramCache(others[0])

    def test_the_folder_can_be_deleted(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path / "cache")
        shutil.rmtree(tmp_path / "cache")
        assert (len(cache), cache.get("key")) == (0, None)
        cache["key"] = b"code"
        assert cache["key"] == b"code"

    def test_default_folder(self, tmp_path, monkeypatch):
        monkeypatch.delenv("CUDA_CORE_CACHE_DIR", raising=False)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        FileStreamProgramCache()["key"] = b"code"
        (entry,) = entries(tmp_path / "cuda-python" / "program-cache")
        assert entry.parent.stat().st_mode & 0o077 == 0

    def test_killed_during_a_write(self, tmp_path):
        cache = FileStreamProgramCache(tmp_path)
        cache["key"] = b"old"
        script = (
            OPEN_CACHE
            + """
    import resource, signal
    # The kernel stops the write half way, and the process gets no chance to tidy up.
    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    cache["key"] = b"n" * 100_000
"""
        )
        assert subprocess.run(python_command(script, tmp_path)).returncode == -9
        (draft,) = drafts(tmp_path)
        assert (draft.stat().st_size, cache["key"], len(cache)) == (50_000, b"old", 1)
        os.utime(draft, (0, 0))
        cache["key"] = b"new"
        assert (cache["key"], drafts(tmp_path)) == (b"new", [])

    def test_full_disk(self, tmp_path):
        FileStreamProgramCache(tmp_path).update({"key": b"old", "other": b"kept"})
        script = (
            OPEN_CACHE
            + """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    cache["key"] = b"n" * 100_000
    print(cache.get("key"), cache["other"])
"""
        )
        assert run_python(script, tmp_path) == "None b'kept'"
        assert drafts(tmp_path) == []

    def test_read_only_folder(self, tmp_path):
        FileStreamProgramCache(tmp_path)["key"] = b"code"
        folders = [tmp_path, tmp_path / "v1", tmp_path / "v1" / "staging"]
        script = (
            OPEN_CACHE
            + """
    if os.getuid() == 0:  # Root can write anywhere, until it gives up its capabilities.
        import ctypes
        assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
    unmade = FileStreamProgramCache(sys.argv[1] + "/unmade")
    cache["new"] = unmade["new"] = b"dropped"
    print(cache["key"], cache.get("new"), len(unmade))
"""
        )
        for folder in folders:
            folder.chmod(0o555)
        try:
            assert run_python(script, tmp_path) == "b'code' None 0"
        finally:
            for folder in folders:
                folder.chmod(0o755)

    def test_eight_writers(self, tmp_path):
        script = (
            OPEN_CACHE
            + """
    sys.stdin.read()
    hits = 0
    for step in range(120):
        cache[str(step % 24)] = bytes([step % 24, int(sys.argv[2])]) * 40_000
        if data := cache.get(str((step - 1) % 24)):
            assert data == bytes([(step - 1) % 24, data[1]]) * 40_000
            hits += 1
    assert hits
"""
        )
        writers = [subprocess.Popen(python_command(script, tmp_path, n), stdin=subprocess.PIPE) for n in range(8)]
        for writer in writers:
            writer.stdin.close()
        assert [writer.wait(120) for writer in writers] == [0] * 8
        cache = FileStreamProgramCache(tmp_path)
        kept = [data for key in range(24) if (data := cache.get(str(key)))]
        assert 0 < sum(map(len, kept)) <= 1 << 20 and len(kept) == len(cache) and drafts(tmp_path) == []
