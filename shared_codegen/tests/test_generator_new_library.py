"""What the generator makes of the first draft of a library's file."""

import itertools
import shutil

import pytest

from bindgen import GeneratorError
from bindgen.library import Library
from bindgen.overrides import load_spec
from bindgen.package import library_files, load_libraries
from bindgen.render import report
from bindgen.styles import CHOICES
from bindgen.toolkits import CODEGEN, fetch_headers, load_toolkits

HEADER = "#include <stddef.h>\ntypedef enum { TOY_OK, TOY_FAILED } toyCompileResult;\n"
TOP = 'title = "Toy"\nmanual = "https://example.org/toy"\nheaders = ["toy.h"]\nstatus = "toyCompileResult"\n'
RAISING = 'style = "raising"\nprefix = "toyCompiler"\n'
ERROR = 'error = "ToyError"\n'
LOAD = '[load]\npathfinder = "toy"\n'


def draft(folder, declarations="", keys=RAISING + ERROR + LOAD, review=""):
    (folder / "reviewed").mkdir(exist_ok=True)
    (folder / "reviewed" / "toy.toml").write_text(review)
    (folder / "toy.h").write_text(HEADER + declarations)
    (folder / "toy.toml").write_text(TOP + keys)
    return Library(load_spec(folder / "toy.toml"), load_toolkits()[-1], folder)


def test_a_prefix_is_not_cut_from_the_middle_of_a_word(tmp_path):
    library = draft(tmp_path, "toyCompileResult toyCompilerRun(void), toyCompilersReset(void);")
    assert library.status.public == "toyCompileResult"
    assert [binding.name for binding in library.bindings] == ["run", "toy_compilers_reset"]


def refusal(*arguments, **named):
    with pytest.raises(GeneratorError) as raised:
        draft(*arguments, **named)
    return str(raised.value)


def test_each_pointer_that_nothing_settles_is_listed_with_its_direction(tmp_path):
    declarations = """
        /** @param[in] samples The input.
         *  \\param [in, out] state Any. */
        toyCompileResult toyRun(float *samples, int *state, double *total);
    """
    lines = refusal(tmp_path, declarations).splitlines()
    assert [line.split(": ")[1] for line in lines] == ["toyRun(samples)", "toyRun(state)", "toyRun(total)"]
    assert "says [in];" in lines[0] and "says [in,out];" in lines[1] and "gives no direction" in lines[2]
    assert 'add "total" to `toyRun = [...]` in reviewed/toy.toml' in lines[2]


def test_an_override_or_a_review_settles_a_pointer_and_the_report_shows_it(tmp_path):
    override = """
        [[function]]
        names = ["toyFill"]
        why = "A list."
        parameters.values = { kind = "out_array", length = "count" }
    """
    declaration = "toyCompileResult toyFill(float *values, int count, int *filled);"
    library = draft(tmp_path, declaration, RAISING + ERROR + LOAD + override, 'toyFill = ["filled", "gone"]')
    assert report.render_parameters([library]).splitlines()[-5:-1] == [
        "toy_fill",
        '  float* values: out_list, length = "count"',
        "  int count: value",
        "  int* filled: out",
    ]
    assert list(library.spec.unused()) == ["reviewed/toy.toml: toyFill(gone) matches nothing"]


def test_a_release_with_a_new_array_output_stops_it(tmp_path):
    toolkit = load_toolkits()[-1]
    header = shutil.copy(fetch_headers(toolkit) / "nvrtc.h", tmp_path)
    spec = load_spec(CODEGEN / "libraries" / "nvrtc.toml")
    assert Library(spec, toolkit, tmp_path).bindings
    with open(header, "a") as file:
        file.write("/** \\param [out] targets */\nnvrtcResult nvrtcGetTargets(int count, int *targets);\n")
    with pytest.raises(GeneratorError, match=r"^nvrtc\.toml, CUDA [\d.]+: nvrtcGetTargets\(targets\): .*\[out\].*$"):
        Library(spec, toolkit, tmp_path)


@pytest.mark.parametrize(
    ("declarations", "names"),
    [
        ("typedef struct { int on : 1; } toyBits; toyCompileResult toySet(const toyBits *bits);", "toyBits toySet"),
        ("struct toyOuter { struct { int on : 1; } inner; };", "toyOuter"),
        ("struct toyBlob { int size; char data[]; };", "toyBlob"),
        ("typedef long double toyWide; toyCompileResult toyScale(toyWide by);", "toyWide toyScale"),
        ("toyCompileResult toyLog(const char *format, ...), toyTurn(float _Complex by);", "toyLog toyTurn"),
    ],
)
def test_what_has_no_model_is_refused_by_name_until_it_is_omitted(tmp_path, declarations, names):
    assert [line.split(": ")[1] for line in refusal(tmp_path, declarations).splitlines()] == names.split()
    omission = f'[[omit]]\nnames = {names.split()}\nwhy = "No model."'
    library = draft(tmp_path, declarations, RAISING + ERROR + LOAD + omission)
    assert library_files(library) and list(library.model.left_out) == names.split()


def test_the_choices_of_a_face_are_independent(tmp_path):
    declarations = """
        typedef struct toyPlan_st *toyPlan;
        typedef struct { float x, y; toyPlan plan; char name[8]; } toyPoint;
        toyCompileResult toyCompilerMove(toyPoint by, const toyPoint *from, toyPoint *to, toyPlan *plan);
    """
    combinations = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
    faces = "".join(
        f'[faces.f{index}]\n{ERROR}prefix = "toyCompiler"\n'
        + "".join(f'{key} = "{value}"\n' for key, value in chosen.items())
        for index, chosen in enumerate(combinations)
    )
    library = draft(tmp_path, declarations, LOAD + faces, 'toyCompilerMove = ["to", "plan"]')
    files = {path.as_posix(): text for path, text in library_files(library).items()}
    for index, chosen in enumerate(combinations):
        stub = files[f"cuda/bindings/f{index}/toy.pyi"]
        assert ("def toyCompilerMove(" if chosen["names"] == "c" else "def move(") in stub
        assert ("class ToyError" in stub) == (chosen["failures"] == "raise")
        assert ("(Handle)" in stub) == (chosen["handles"] == "classes")
        assert ("(Record)" in stub) == (chosen["structs"] == "records")


def test_a_library_can_be_limited_to_some_majors(tmp_path):
    (tmp_path / "nvrtc.toml").write_text("majors = [13]\n" + (CODEGEN / "libraries" / "nvrtc.toml").read_text())
    shutil.copytree(CODEGEN / "libraries" / "reviewed", tmp_path / "reviewed")
    spec = load_spec(tmp_path / "nvrtc.toml")
    assert {toolkit.major: len(load_libraries(toolkit, [spec])) for toolkit in load_toolkits()} == {12: 0, 13: 1}


def test_the_first_releases_words_for_a_length_are_read(tmp_path):
    overrides = """
        [[function]]
        names = ["toyCopy"]
        why = "Sizes."
        parameters.data = { kind = "buffer", size = "n" }
        parameters.items = { kind = "array", count = "n" }
        [[type]]
        names = ["toyList"]
        why = "Counts."
        members.items = { count = "n" }
        members.memory = { count = "n", address = true }
    """
    declarations = "typedef struct { int n, *items, *memory; } toyList;"
    declarations += "toyCompileResult toyCopy(void *data, const int *items, int n);"
    library = draft(tmp_path, declarations, RAISING + ERROR + LOAD + overrides)
    assert [kind.length for kind in library.bindings[0].kinds[:2]] == ["n", "n"]
    members = [(found.shape, found.options.length, found.options.reads_address) for found in library.members["toyList"]]
    assert members[1:] == [("list", "n", False), ("list", "n", True)]


@pytest.mark.parametrize("load", ["", '[load]\nsystem = { linux = "libtoy.so" }', LOAD + 'static_archive = "toy"'])
def test_a_library_needs_one_way_to_load(tmp_path, load):
    with pytest.raises(GeneratorError, match=r"toy\.toml: \[load\] needs exactly one"):
        draft(tmp_path, keys=load)


def test_the_raising_style_needs_an_error(tmp_path):
    with pytest.raises(GeneratorError, match=r"toy\.toml: the raising style needs `error`"):
        draft(tmp_path, keys=RAISING + LOAD)


def test_bit_fields_are_left_out_only_where_their_union_holds_the_bits_anyway(tmp_path):
    declaration = "typedef struct {{ union {{ {} whole; struct {{ int low : 4; }} parts; }} flags; }} toyRecord;"
    library = draft(tmp_path, declaration.format("int"))
    assert [member.name for member in library.members["toyRecord_flags"]] == ["whole"]
    assert "`toyRecord_flags.parts`" in report.render([library])
    assert "toyRecord: the generator has no model for the bit field" in refusal(tmp_path, declaration.format("char"))


def test_an_omitted_struct_takes_its_nameless_ones_with_it(tmp_path):
    omit = '[[omit]]\nnames = ["toyOld"]\nwhy = "Old."\n'
    declarations = "typedef struct { struct { int x; } inner; } toyOld; typedef struct { int async; } toyNew;"
    library = draft(tmp_path, declarations, RAISING + ERROR + LOAD + omit)
    assert {name: [member.name for member in members] for name, members in library.members.items()} == {
        "toyNew": ["async_"]
    }
