"""The key covers everything that the result depends on, and nothing is compiled twice."""

import dataclasses
import os
import sys
from unittest.mock import Mock

import compile_support as support
import pytest
from compile_support import STORE, build, needs_headers, options, ours_only, run_python, storing

import cuda.core
from cuda import pathfinder
from cuda.core import ObjectCode, ProgramOptions
from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache, make_program_cache_key

pytestmark = [support.needs_nvrtc, pytest.mark.no_driver]


class CountingCache(InMemoryProgramCache):
    writes = 0

    def __setitem__(self, key, value):
        self.writes += 1
        super().__setitem__(key, value)


def key(code=STORE, target="cubin", *, code_type="c++", names=(), digest=None, **settings):
    return make_program_cache_key(
        code=code,
        code_type=code_type,
        options=options(**settings),
        target_type=target,
        name_expressions=names,
        extra_digest=digest,
    )


def test_keys():
    assert key() == key() and len(key()) == 32
    assert key(names=["a", "b"]) == key(names=["b", "a"])
    different = [
        key(),
        key(storing(43)),
        key(target="ptx"),
        key(names=["a"]),
        key(names=[b"a"]),
        key(digest=b"1"),
        key(arch="sm_90"),
        key(name="other"),
        key(ftz=False),
        key(ftz=True),
        key(define_macro=["A", "B"]),
        key(define_macro=("A", "B")),
    ]
    assert len(set(different)) == len(different)


@pytest.mark.parametrize("name", ["create_pch", "time", "fdevice_time_trace"])
def test_side_effects_cannot_be_cached(name):
    with pytest.raises(ValueError, match=name):
        key(digest=b"1", **{name: "file"})


def test_a_precompiled_header_needs_a_digest():
    assert key(use_pch="file", digest=b"1") != key(use_pch="file", digest=b"2")
    with pytest.raises(ValueError, match="extra_digest"):
        build(STORE, use_pch="file", cache=InMemoryProgramCache())


@pytest.mark.parametrize(
    ("source", "code_type", "target"),
    [
        pytest.param(STORE, "c++", "cubin", id="c++"),
        pytest.param(support.PTX_STORE, "ptx", "cubin", id="ptx", marks=support.needs_nvjitlink),
        pytest.param(support.IR_STORE, "nvvm", "ptx", id="nvvm", marks=support.needs_nvvm),
    ],
)
def test_the_second_compile_is_a_hit(source, code_type, target):
    cache = CountingCache()
    first, second = (build(source, target, code_type=code_type, name="mine", cache=cache) for _ in range(2))
    assert (cache.writes, second.code, second.name, second.code_type) == (1, first.code, "mine", target)
    assert cache[key(source, target, code_type=code_type, name="mine")] == first.code


@ours_only
def test_every_option_is_in_the_key():
    samples = {
        "bool": True,
        "int": 2,
        "Integers": 2,
        "str": "x",
        "Texts": "x",
        "Macros": "x",
        "Path": "x",
        "Paths": "x",
    }
    fields = [field for field in dataclasses.fields(ProgramOptions) if field.name not in ("arch", "extra_sources")]
    fields = [field for field in fields if ProgramOptions._rows[field.name].cache != "writes"]
    keys = {key(digest=b"", **{field.name: samples[field.type.split()[0]]}) for field in fields}
    assert len(keys | {key(digest=b"")}) == len(fields) + 1


@ours_only
@support.needs_nvvm
def test_extra_sources_are_in_the_key():
    assert len({key("main", "ptx", code_type="nvvm", extra_sources=[("more", source)]) for source in "ab"}) == 2


@ours_only
def test_a_hit_knows_the_name_expressions():
    cache, names = CountingCache(), ["ops::store<2>", b"ops::store<1>"]
    first = build(support.TEMPLATE, names=names, cache=cache)
    second = build(support.TEMPLATE, names=names[::-1], cache=cache)
    assert (cache.writes, second.code, second.symbol_mapping) == (1, first.code, first.symbol_mapping)


@ours_only
@pytest.mark.parametrize(
    "culprit",
    [
        'Program(source, "c++", {"arch": "sm_80", "restrict": True}).compile("ptx")',
        'nvrtc.nvrtcCompileProgram(nvrtc.nvrtcCreateProgram(source, "other", 0, [], [])[1], 1, [b"--restrict"])',
    ],
    ids=["this library", "another library"],
)
def test_restrict_left_on_in_nvrtc_never_reaches_the_disk(tmp_path, culprit):
    source = "__global__ void copy(int *to, int *from) { *to = *from; }"
    script = f"""if True:
        import sys, warnings
        from cuda.bindings import nvrtc
        from cuda.core import Program
        from cuda.core.utils import FileStreamProgramCache
        source = sys.argv[1]
        {culprit}
        with warnings.catch_warnings(record=True) as warned:
            code = Program(source, "c++", dict(arch="sm_80")).compile("ptx", cache=FileStreamProgramCache(sys.argv[2]))
        print(b"ld.global.nc" in code.code, [warning.filename for warning in warned])
    """
    assert run_python(script, source, tmp_path) in ("True ['<string>']", "False []")
    assert b"ld.global.nc" not in build(source, "ptx", cache=FileStreamProgramCache(tmp_path)).code


@ours_only
class TestHeaders:
    @pytest.fixture(autouse=True)
    def project(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        self.folder, self.cache = tmp_path, CountingCache()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (0, 0))  # Dates must not be what gives a change away.

    def stores(self, value, prelude, **settings):
        return b" %d;" % value in build(f"{prelude}\n{storing('VALUE')}", "ptx", cache=self.cache, **settings).code

    @pytest.mark.parametrize(
        ("prelude", "settings"),
        [
            ('#include "inc/value.h"', {}),
            ("#include<value.h>", {"include_path": "inc"}),
            ('#include "value.h"', {"name": "inc/main.cu"}),
            ("#include <outer.h>", {"include_path": ["absent", "inc"]}),
            ("", {"pre_include": "inc/outer.h"}),
            ('/* a */ # /* b */ include "inc/value.h"', {}),
            ('\t#  inc\\\nlude "inc/value.h"', {}),
            ("#include <value.h>", {"include_path": ["wrapper", "inc"]}),
        ],
    )
    def test_an_edit_is_noticed(self, prelude, settings):
        self.write("inc/outer.h", '#pragma once\n#include "../inc/outer.h"\n#include "value.h"\n')
        self.write("wrapper/value.h", "#include_next <value.h>\n")
        for value in (11, 22, 11):
            self.write("inc/value.h", f"#define VALUE {value}\n")
            assert self.stores(value, prelude, **settings)
        assert self.cache.writes == 2

    def test_a_new_header_that_hides_the_old_one(self):
        for folder, value in ("second", 11), ("first", 22):
            self.write(f"{folder}/value.h", f"#define VALUE {value}\n")
            assert self.stores(value, "#include <value.h>", include_path=["first", "second"])

    def test_a_header_that_is_only_asked_about(self):
        prelude = '#if __has_include("flag.h")\n#define VALUE 22\n#else\n#define VALUE 11\n#endif'
        assert self.stores(11, prelude)
        self.write("flag.h", "")
        assert self.stores(22, prelude)

    @pytest.mark.parametrize(
        ("test", "settings"),
        [
            ('#define HAS __has_include\n#if HAS("flag.h")', {}),
            ("#if HAS", {"define_macro": ("HAS", '__has_include("flag.h")')}),
        ],
    )
    def test_a_header_that_a_macro_asks_about(self, test, settings):
        prelude = f"{test}\n#define VALUE 22\n#else\n#define VALUE 11\n#endif"
        assert self.stores(11, prelude, **settings)
        self.write("flag.h", "")
        assert self.stores(22, prelude, **settings)

    def test_a_header_behind_a_trigraph(self):
        for value in (11, 22):
            self.write("value.h", f"#define VALUE {value}\n")
            assert self.stores(value, '??=include "value.h"', std="c++14")

    def test_a_header_named_by_a_macro_is_never_cached(self):
        prelude = '#define HEADER "value.h"\n#include HEADER'
        for value in (11, 22):
            self.write("value.h", f"#define VALUE {value}\n")
            assert self.stores(value, prelude)
        assert self.cache.writes == 0
        with pytest.raises(ValueError, match=r"macro.*extra_digest"):
            key(prelude)

    def test_prose_is_not_a_directive(self):
        assert self.stores(11, "// We #include nothing, and\n/* include less. */\n#define VALUE 11")
        assert self.cache.writes == 1

    def test_a_header_saved_during_the_compile(self):
        self.write("value.h", "#define VALUE 11\n")
        self.cache.get = lambda _: self.write("value.h", "#define VALUE 22\n")  # Runs after the key is made.
        assert self.stores(22, '#include "value.h"')
        assert self.cache.writes == 0

    @needs_headers
    def test_the_toolkit_folder_may_be_passed(self):
        folders = [pathfinder.find_nvidia_header_directory(part) for part in ("cudart", "cccl")]
        for _ in range(2):
            assert self.stores(11, "#include <cuda/std/version>\n#define VALUE 11", include_path=folders)
        assert self.cache.writes == 1

    def test_toolkit_headers_and_the_users_files_that_they_include(self, monkeypatch):
        monkeypatch.setattr("cuda.core._compile.toolchain.header_folders", lambda: [str(self.folder / "toolkit")])
        self.write("toolkit/outer.h", "#include <sub/value.h>\n")
        self.write("toolkit/sub/value.h", "#define VALUE 11\n")
        assert self.stores(11, "#include <outer.h>", include_path="inc")
        self.write("inc/sub/value.h", "#define VALUE 22\n")
        assert self.stores(22, "#include <outer.h>", include_path="inc")
        self.write("toolkit/outer.h", "#define VALUE 333\n")
        assert self.stores(333, "#include <outer.h>", include_path="inc")


@ours_only
class TestCompileKernel:
    """Up to the point of loading, which needs a GPU."""

    SCRIPT = """if True:
        import sys
        before = set(sys.modules)
        from cuda.core import compile_kernel
        sys.modules[compile_kernel.__module__].initialize = lambda: 1 / 0
        try:
            print(compile_kernel(sys.argv[1], "ops::store<1>", {"arch": "sm_80"}).signature)
        except RuntimeError as error:
            print(type(error).__name__)
        heavy = {"dataclasses", "enum", "hashlib", "re", "typing", "cuda.bindings.v2.nvrtc"} & set(sys.modules) - before
        print("libnvrtc" in open("/proc/self/maps").read(), sorted(heavy))
    """

    @pytest.fixture(autouse=True)
    def no_loading(self, tmp_path, monkeypatch):
        monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.delenv("CUDA_CORE_DISABLE_CACHE", raising=False)
        monkeypatch.setattr(sys.modules[cuda.core.compile_kernel.__module__], "initialize", lambda: None)
        monkeypatch.setattr(ObjectCode, "get_kernel", lambda code, name: Mock(code=code.code, code_type=code.code_type))

    def compile(self, source=STORE, name="store", settings=None, **arguments):
        return cuda.core.compile_kernel(source, name, options(**settings or {}), **arguments)

    def test_a_hit_in_a_new_process_loads_no_compiler(self):
        assert run_python(self.SCRIPT, support.TEMPLATE).startswith("ops::store<1>(int*)\nTrue")
        assert run_python(self.SCRIPT, support.TEMPLATE) == "ops::store<1>(int*)\nFalse []"

    def test_another_compiler_is_a_miss(self, tmp_path):
        run_python(self.SCRIPT, support.TEMPLATE)
        major = support.NVRTC_VERSION[0]
        wheel = tmp_path / "site" / "nvidia" / ("cuda_nvrtc" if major == 12 else f"cu{major}") / "lib"
        wheel.mkdir(parents=True)
        (wheel / f"libnvrtc.so.{major}").write_text("A compiler that fails to load shows that it was needed.")
        path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
        assert run_python(self.SCRIPT, support.TEMPLATE, PYTHONPATH=path).startswith("DynamicLibNotFoundError")

    def test_a_damaged_entry_costs_a_compile(self, tmp_path):
        good = self.compile().code
        code, types = (tmp_path / "cache").rglob("*.entry")
        for entry in (code, types):
            whole = entry.read_bytes()
            entry.write_bytes(whole[:-20])
            assert self.compile().code == good and entry.read_bytes() == whole

    def test_an_unusable_cache_folder_costs_a_compile(self, tmp_path):
        (tmp_path / "cache").write_text("a file")
        assert self.compile().code == self.compile(cache=False).code

    def test_ways_round_the_cache(self, tmp_path, monkeypatch):
        other = InMemoryProgramCache()
        self.compile(cache=other)
        self.compile(cache=False)
        self.compile(settings={"time": tmp_path / "phases.csv"})
        monkeypatch.setenv("CUDA_CORE_DISABLE_CACHE", "1")
        self.compile()
        assert (len(other), len(FileStreamProgramCache())) == (2, 0)  # The code, and its types.
        monkeypatch.setenv("CUDA_CORE_DISABLE_CACHE", "0")
        self.compile()
        assert len(FileStreamProgramCache()) == 2

    @support.needs_nvvm
    @support.needs_nvjitlink
    @pytest.mark.parametrize(
        ("suffix", "source"),
        [("cu", STORE), ("ptx", support.PTX_STORE), ("ll", support.IR_STORE)],
        ids=["c++", "ptx", "nvvm"],
    )
    def test_the_suffix_tells_the_language(self, tmp_path, suffix, source):
        (tmp_path / f"store.{suffix}").write_text(source, encoding="utf-8-sig", newline="\r\n")
        code = self.compile(tmp_path / f"store.{suffix}")
        assert code.code.startswith(support.ELF_MAGIC) and b"store" in code.code

    def test_a_virtual_arch_gives_ptx(self):
        assert self.compile(settings={"arch": "compute_80"}).code_type == "ptx"

    def test_a_wrong_name_is_explained(self):
        with pytest.raises(cuda.core.NVRTCError, match='"stor" is undefined'):
            self.compile(name="stor")
        with pytest.raises(TypeError, match="name must be"):
            self.compile(name=None)
