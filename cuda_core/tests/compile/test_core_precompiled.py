"""Headers that `compile_module` precompiles unasked. The toolkit is a small one of our own, so that they are quick."""

import io
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import compile_support as support
import pytest
from compile_support import ARCH, NVRTC_VERSION, storing

pytestmark = [
    support.ours_only,
    pytest.mark.no_driver,
    pytest.mark.skipif(NVRTC_VERSION < (12, 8) or sys.platform != "linux", reason="needs NVRTC 12.8, on Linux"),
]

INCLUDE = "// A note.\n#include <outer.h>\n"
SOURCE = INCLUDE + storing("value() + __LINE__")


class Project:
    def __init__(self, folder, monkeypatch):
        from cuda.core._compile import nvrtc, precompiled, toolchain

        self.folder, self.module, self.nvrtc, self.steps = folder, precompiled, nvrtc, []
        self.write("toolkit/outer.h", "#pragma once\n#include <deep/inner.h>\n")
        self.set_value("1")
        monkeypatch.chdir(folder)
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        (folder / "temporary").mkdir()
        monkeypatch.setattr(tempfile, "tempdir", str(folder / "temporary"))
        monkeypatch.setattr(toolchain, "header_folders", lambda: [str(folder / "toolkit")])
        monkeypatch.setattr(toolchain, "has_core_headers", lambda: True)
        for name, value in {"SLOW_SECONDS": 0, "_headers": {}, "_slow_compiles": {}}.items():
            monkeypatch.setattr(precompiled, name, value)
        compile_program = nvrtc.compile_program

        def watched(program, flags):
            kinds = [flag[2:].partition(b"-pch=")[0].decode() for flag in flags if flag.startswith((b"--use", b"--cr"))]
            self.steps += kinds or ["plain"] * (b"--minimal" not in flags)
            compile_program(program, flags)

        monkeypatch.setattr(nvrtc, "compile_program", watched)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def set_value(self, value, folder="toolkit"):
        self.write(f"{folder}/deep/inner.h", f"__device__ inline int value() {{ return {value}; }}\n")

    def build(self, source=SOURCE, cache=False, **options):
        """The code, the types and the log."""
        from cuda.core import compile_module

        logs = io.StringIO()
        (unit,) = compile_module(source, {"arch": ARCH, **options}, cache=cache, logs=logs)._units
        return unit.code.code, [symbol.answer for symbol in unit.symbols], logs.getvalue()

    def warm(self, source=SOURCE, **options):
        for _ in range(2):
            self.build(source, **options)

    def check(self, source=SOURCE, **options):
        """What NVRTC was asked to do, for a result that must be that of a plain compile."""
        expected = self.build(source, pch=False, **options)
        self.steps.clear()
        assert self.build(source, **options) == expected
        return " ".join(self.steps)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    yield project
    for header in project.module._headers.values():
        header.close()


@pytest.mark.parametrize("options", [{}, {"lineinfo": True}, {"debug": True}, {"relocatable_device_code": True}])
def test_edits_give_what_a_plain_compile_does(project, options):
    sources = [SOURCE + f"static __device__ void f() {{ int unused{edit}; }}" for edit in range(3)]
    assert [project.check(source, **options) for source in sources] == ["plain", "create", "use"]
    assert not os.listdir(project.folder / "temporary")


def test_the_cache_is_shared_with_plain_compiles(project):
    from cuda.core.utils import InMemoryProgramCache

    project.warm()
    project.steps.clear()
    cache = InMemoryProgramCache()
    # A hit has no log, and NVRTC keeps logging remarks once any compile has asked for them.
    assert project.build(cache=cache)[:2] == project.build(cache=cache, pch=False)[:2]
    assert project.steps == ["use"]


def test_a_quick_compile_is_left_alone(project, monkeypatch):
    monkeypatch.setattr(project.module, "SLOW_SECONDS", float("inf"))
    project.warm()
    assert project.check() == "plain"


def test_an_indirect_header_changes_but_keeps_its_size_and_date(project):
    project.warm()
    before, path = project.build(), project.folder / "toolkit/deep/inner.h"
    date = path.stat().st_mtime_ns
    project.set_value("2")
    os.utime(path, ns=(date, date))
    assert [project.check(), project.check()] == ["create", "use"]
    assert project.build() != before


def test_a_new_header_of_the_users_hides_the_toolkits(project):
    project.warm(include_path="mine")
    assert project.check(include_path="mine") == "use"
    project.set_value("2", "mine")
    assert project.check(include_path="mine") == "plain"


def test_the_users_header_is_read_each_time(project):
    source = INCLUDE + '#include "mine.h"\n' + storing("MINE")
    for value, step in enumerate(["plain", "create", "use"]):
        project.write("mine.h", f"#define MINE {value}\n")
        assert project.check(source) == step


def test_macros_and_options_choose_the_header(project):
    project.set_value("N")
    project.warm("#define N 1\n" + SOURCE)
    project.warm(define_macro="N=1")
    assert project.check("#define N 1\n" + SOURCE) == project.check(define_macro="N=1") == "use"
    assert project.check("#define N 2\n" + SOURCE) == project.check(define_macro="N=2") == "plain"


@pytest.mark.parametrize(
    "start",
    [
        "#if 1\n#include <outer.h>\n#endif\n",
        "// \\\n#include <outer.h>\n#include <outer.h>\n",
        "/*\n#include <outer.h>\n*/ int __device__ first;\n#include <outer.h>\n",
        '#define CONFIG "mine.h"\n#include <outer.h>\n',
    ],
)
def test_a_start_that_is_not_plain_is_not_precompiled(project, start):
    project.warm(start + storing("value()"))
    assert project.check(start + storing("value()")) == "plain"


def test_stand_ins_are_precompiled_too(project):
    source = "#include <math.h>\n" + INCLUDE + storing("value() * M_PI")
    project.warm(source)
    assert project.check(source) == "plain use"


def test_an_error_is_that_of_a_plain_compile(project):
    from cuda.core import NVRTCError

    project.warm()
    logs = []
    for pch in (False, None):
        with pytest.raises(NVRTCError, match=r"\(3\): error") as caught:
            project.build(INCLUDE + storing("missing"), pch=pch)
        logs.append(caught.value.log)
    assert logs[0] == logs[1]
    assert project.check() == "use"


def test_a_damaged_header_is_made_again(project):
    project.warm()
    (header,) = project.module._headers.values()
    os.truncate(header.path, header.size // 2)
    assert [project.check(), project.check()] == ["create", "use"]


def test_someone_resizes_the_heap(project):
    project.warm()
    project.nvrtc.set_pch_heap_size(1 << 26)
    assert [project.check() for _ in range(4)][-1] == "use"


def test_a_full_disk_is_tried_less_and_less(project):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        steps = [project.check() for _ in range(4)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert steps == ["plain", "create plain", "create plain", "plain"]
    assert not os.listdir(project.folder / "temporary")


def test_the_least_recently_used_header_goes(project, monkeypatch):
    project.warm()
    (header,) = project.module._headers.values()
    monkeypatch.setattr(project.module, "MOST_BYTES", header.size * 3 // 2)
    project.warm(ftz=True)
    assert not header.is_intact()
    assert project.check(ftz=True) == "use"


def test_threads(project):
    project.warm()
    sources = [INCLUDE + storing(f"value() + {edit}") for edit in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(project.build, sources)) == [project.build(source, pch=False) for source in sources]
    assert project.check() == "use"
