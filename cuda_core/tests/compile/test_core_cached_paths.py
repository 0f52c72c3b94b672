"""The cache key finds the files that NVRTC does, however their paths are spelled."""

import pytest
from compile_support import build, needs_nvrtc, options, ours_only, storing

from cuda.core.utils import InMemoryProgramCache, make_program_cache_key

pytestmark = [needs_nvrtc, ours_only]
MARK = "\N{BYTE ORDER MARK}"


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")


def check_follows(header, source, **settings):
    cache = InMemoryProgramCache()
    for value in (1111, 2222, 1111):
        write(header, f"#define VALUE {value}\n")
        assert b"%d" % value in build(source + storing("VALUE"), "ptx", cache=cache, **settings).code
    assert len(cache) == 2


@pytest.mark.parametrize("space", ["\n", " ", "\t", "\r\n", "\v\f"])
def test_white_space_after_a_path_is_dropped(tmp_path, space):
    check_follows(tmp_path / "value.h", "#include <value.h>\n", include_path=f"{tmp_path}{space}")
    check_follows(tmp_path / "value.h", "", pre_include=[f"{tmp_path}/value.h{space}"])


@pytest.mark.parametrize("folder", [" first", "last\N{NO-BREAK SPACE}", "last\x1c", '"quoted"', "one,two"])
def test_anything_else_is_part_of_the_path(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    check_follows(tmp_path / folder / "value.h", "#include <value.h>\n", include_path=folder)


def test_a_path_of_only_white_space_is_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_follows(tmp_path / "value.h", "#include <value.h>\n", include_path=" ")


@pytest.mark.parametrize(
    ("mark", "used", "decoy"),
    [("", "linked", "real"), (MARK, "linked", "real"), (MARK, "linked", None), (MARK, "real", None)],
)
def test_the_neighbours_of_a_linked_header(tmp_path, mark, used, decoy):
    write(tmp_path / "real" / "outer.h", f'{mark}#pragma once\n#include "value.h"\nstruct Once {{}};\n')
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "outer.h").symlink_to(tmp_path / "real" / "outer.h")
    if decoy:
        write(tmp_path / decoy / "value.h", "#define VALUE 3333\n")
    source = "#include <linked/outer.h>\n#include <real/outer.h>\n" if decoy else "#include <linked/outer.h>\n"
    check_follows(tmp_path / used / "value.h", source, include_path=tmp_path)


def test_a_link_that_moves_between_folders_that_are_both_included(tmp_path):
    for value in ("1111", "2222"):
        write(tmp_path / value / "value.h", f"#undef VALUE\n#define VALUE {value}\n")
    source = "".join(f"#include <{folder}/value.h>\n" for folder in ("1111", "2222", "current")) + storing("VALUE")
    cache, link = InMemoryProgramCache(), tmp_path / "current"
    for value in ("1111", "2222"):
        link.unlink(missing_ok=True)
        link.symlink_to(value)
        assert value.encode() in build(source, "ptx", cache=cache, include_path=tmp_path).code


def test_an_option_that_is_off_has_the_key_of_one_that_is_left_out():
    def key(**settings):
        return make_program_cache_key(code=storing(1), code_type="c++", options=options(**settings), target_type="ptx")

    assert key(time=False, create_pch=False, use_pch=False, pre_include=False, include_path=False) == key()
