"""What the generator makes of the first draft of a library's file."""

import pytest

from bindgen import GeneratorError
from bindgen.library import Library
from bindgen.overrides import load_spec
from bindgen.toolkits import load_toolkits

HEADER = "#include <stddef.h>\ntypedef enum { TOY_OK, TOY_FAILED } toyCompileResult;\n"
TOP = 'title = "Toy"\nmanual = "https://example.org/toy"\nheaders = ["toy.h"]\nstatus = "toyCompileResult"\n'
RAISING = 'style = "raising"\nprefix = "toyCompiler"\n'
ERROR = 'error = "ToyError"\n'
LOAD = '[load]\npathfinder = "toy"\n'


def draft(folder, declarations="", keys=RAISING + ERROR + LOAD):
    (folder / "toy.h").write_text(HEADER + declarations)
    (folder / "toy.toml").write_text(TOP + keys)
    return Library(load_spec(folder / "toy.toml"), load_toolkits()[-1], folder)


def test_a_prefix_is_not_cut_from_the_middle_of_a_word(tmp_path):
    library = draft(tmp_path, "toyCompileResult toyCompilerRun(void), toyCompilersReset(void);")
    assert library.status.public == "toyCompileResult"
    assert [binding.name for binding in library.bindings] == ["run", "toy_compilers_reset"]


@pytest.mark.parametrize("number", ["float", "unsigned int", "unsigned long long"])
def test_numbers_with_a_size_need_a_kind(tmp_path, number):
    declaration = f"toyCompileResult toyFill({number} *values, size_t count);"
    with pytest.raises(GeneratorError, match=r"toyFill\(values\): a size follows it"):
        draft(tmp_path, declaration)
    override = '[[function]]\nnames = ["toyFill"]\nwhy = "One number."\nparameters.values = { kind = "out" }'
    (binding,) = draft(tmp_path, declaration, RAISING + ERROR + LOAD + override).bindings
    assert [kind.variable.name for kind in binding.outputs] == ["values"]


def test_an_allocation_and_its_pitch_are_outputs(tmp_path):
    declarations = "toyCompileResult toyAlloc(void **at, size_t size), toyPitch(size_t *pitch, size_t width);"
    assert [binding.outputs[0].variable.name for binding in draft(tmp_path, declarations).bindings] == ["at", "pitch"]


@pytest.mark.parametrize("load", ["", '[load]\nsystem = { linux = "libtoy.so" }', LOAD + 'static_archive = "toy"'])
def test_a_library_needs_one_way_to_load(tmp_path, load):
    with pytest.raises(GeneratorError, match=r"toy\.toml: \[load\] needs exactly one"):
        draft(tmp_path, keys=load)


def test_the_raising_style_needs_an_error(tmp_path):
    with pytest.raises(GeneratorError, match=r"toy\.toml: the raising style needs `error`"):
        draft(tmp_path, keys=RAISING + LOAD)
