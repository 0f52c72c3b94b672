"""The generator, on small made-up headers."""

import textwrap

import pytest

from bindgen import GeneratorError
from bindgen.expressions import Size
from bindgen.library import Library
from bindgen.model import Primitive
from bindgen.overrides import load_spec
from bindgen.package import library_files, load_specs
from bindgen.parse import parse
from bindgen.render import report
from bindgen.toolkits import CODEGEN, load_toolkits

HEADER = """
#include <stddef.h>
typedef enum { TOY_OK, TOY_FAILED } toyStatus;
typedef struct toyWidget_st *toyWidget;
"""
SPEC = """
title = "Toy"
manual = "https://example.org/toy"
headers = ["toy.h"]
includes = ["toy.h"]
status = "toyStatus"
[load]
pathfinder = "toy"
"""


@pytest.fixture
def bind(tmp_path):
    def make(declarations, overrides="", encoding="utf-8", newline="\n"):
        folder = tmp_path / "a folder"
        folder.mkdir(exist_ok=True)
        (folder / "toy.h").write_text(HEADER + textwrap.dedent(declarations), encoding, newline=newline)
        (folder / "toy.toml").write_text(SPEC + textwrap.dedent(overrides), encoding, newline=newline)
        return Library(load_spec(folder / "toy.toml"), load_toolkits()[-1], folder)

    return make


def test_size_t_is_not_read_as_int(bind):
    (function,) = bind("toyStatus toyResize(toyWidget widget, size_t size);").model.functions
    assert function.parameters[1].type == Primitive("size_t")


def test_an_error_in_a_header_stops_it(bind):
    with pytest.raises(GeneratorError, match="unknown type name 'mystery_t'"):
        bind("toyStatus toyUse(mystery_t value);")


def test_macros_pick_the_symbol(tmp_path):
    (tmp_path / "toy.h").write_text(
        """
        #ifdef PER_THREAD
        #define toyCopy toyCopy_v2_ptds
        #else
        #define toyCopy toyCopy_v2
        #endif
        int toyCopy(void);
        int toyQuery(void);
        int toyQuery_v2(void);
        """
    )
    functions = parse(tmp_path, ["toy.h"], per_thread_define="PER_THREAD").functions
    assert [(function.name, function.symbol, function.per_thread_symbol) for function in functions] == [
        ("toyCopy", "toyCopy_v2", "toyCopy_v2_ptds"),
        ("toyQuery", "toyQuery", "toyQuery"),
        ("toyQuery_v2", "toyQuery_v2", "toyQuery_v2"),
    ]


def test_the_compiler_evaluates_constants_and_the_rest_are_reported(bind):
    library = bind(
        """
        #define TOY_MASK (1u << 31 | 2)
        #define TOY_ALL (~0ULL)
        #define TOY_NONE ((int)-1)
        #define TOY_DEFAULT ((toyWidget)0x2)
        #define TOY_FORMAT "%04X"
        #define TOY_SQUARE(x) ((x) * (x))
        toyStatus toyHidden(void);
        """,
        """
        [[omit]]
        names = ["toyHidden"]
        why = "Python cannot use it."
        """,
    )
    values = {constant.name: constant.value for constant in library.model.constants}
    assert values == {"TOY_MASK": 2**31 + 2, "TOY_ALL": 2**64 - 1, "TOY_NONE": -1, "TOY_DEFAULT": 2}
    assert library.texts == [("TOY_FORMAT", "%04X")]
    text = report.render([library])
    assert "`TOY_SQUARE`" in text and "- Python cannot use it.\n  - `toyHidden`" in text


def test_what_no_rule_covers_stops_it_and_is_all_listed(bind):
    with pytest.raises(GeneratorError) as raised:
        bind(
            "typedef struct { int *values; } toyPlan; toyStatus toyFill(void *data);\n"
            "toyStatus toySum(const int *terms);"
        )
    assert all(place in str(raised.value) for place in ("toyPlan.values", "toyFill(data)", "toySum(terms)"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('kind = "bufer"', "there is no kind `bufer`"),
        ('kind = "buffer", sise = "size"', "sise"),
        ('kind = "buffer", length = "length"', "`length`, which is not a parameter"),
        ('kind = "buffer", length = "open(size)"', "not allowed in the size expression"),
    ],
)
def test_a_faulty_override_stops_it(bind, options, message):
    overrides = f'[[function]]\nnames = ["toyFill"]\nwhy = "A buffer."\nparameters.data = {{ {options} }}'
    with pytest.raises(GeneratorError, match=message):
        bind("toyStatus toyFill(void *data, size_t size);", overrides)


def test_an_override_needs_a_reason(bind):
    with pytest.raises(GeneratorError, match="why"):
        bind("", '[[omit]]\nnames = ["toyStatus"]')


def test_an_override_that_matches_nothing_is_found(bind):
    overrides = '[[function]]\nnames = ["toyReset", "toyGone"]\nwhy = "Stale."\nparameters.data = { kind = "buffer" }'
    assert list(bind("toyStatus toyReset(void);", overrides).spec.unused()) == [
        "toy.toml: [[function]] toyGone matches nothing",
        "toy.toml: [[function]] toyReset.data matches nothing",
    ]


def test_a_new_attribute_needs_its_type(bind):
    overrides = """
        [[function]]
        names = ["toyGet"]
        why = "The attribute sets the type."
        parameters.value = { kind = "out_attribute", key = "attribute" }
        [[value]]
        names = ["TOY_OLD"]
        why = "A count."
        type = "int"
    """
    with pytest.raises(GeneratorError, match=r"toyAttribute\.TOY_NEW needs exactly one"):
        bind(
            "typedef enum { TOY_OLD, TOY_NEW } toyAttribute; toyStatus toyGet(toyAttribute attribute, void *value);",
            overrides,
        )


def test_files_with_a_bom_and_crlf_give_the_same_output(bind):
    declarations = "toyStatus toyCreate(toyWidget *widget, int from);"
    overrides = '[[function]]\nnames = ["toyCreate"]\nwhy = "One output."\nparameters.widget = { kind = "out" }'
    plain = library_files(bind(declarations, overrides))
    assert library_files(bind(declarations, overrides, encoding="utf-8-sig", newline="\r\n")) == plain
    assert any("def toyCreate(from_: Integer) -> tuple[toyStatus, toyWidget]" in text for text in plain.values())
    assert not any("a folder" in text or " \n" in text for text in plain.values())


def test_size_arithmetic_saturates():
    assert (
        Size("rows(pitch, x + width, 2 * n)").code(str.upper)
        == "size_rows(PITCH, size_add(X, WIDTH), size_multiply(2, N))"
    )


def test_the_generator_names_no_function():
    source = "".join(path.read_text() for path in (CODEGEN / "bindgen").rglob("*.py"))
    named = {name for spec in load_specs() for override in spec.function for name in override.names if "*" not in name}
    assert len(named) > 100
    assert {name for name in named if name in source} == set()


def test_a_per_thread_variant_that_is_inline_is_not_looked_up(tmp_path):
    declarations = """
        toyStatus toyWait(void), toyWait_ptsz(void), toyFind(void);
        #ifdef PER_THREAD
        static inline toyStatus toyFind_ptsz(void) { return toyFind(); }
        #define toyFind toyFind_ptsz
        #define toyWait toyWait_ptsz
        #endif
    """
    (tmp_path / "toy.h").write_text(HEADER + declarations)
    symbols = {found.name: found.per_thread_symbol for found in parse(tmp_path, ["toy.h"], "", "PER_THREAD").functions}
    assert (symbols["toyWait"], symbols["toyFind"]) == ("toyWait_ptsz", "toyFind")


def test_an_enum_with_no_shared_prefix_keeps_its_names(tmp_path):
    (tmp_path / "toy.h").write_text(HEADER + "typedef enum { MAJOR_VERSION, PATCH_LEVEL } toyProperty;")
    (tmp_path / "toy.toml").write_text('style = "raising"\nprefix = "toy"\nerror = "ToyError"' + SPEC)
    values = Library(load_spec(tmp_path / "toy.toml"), load_toolkits()[-1], tmp_path).values
    assert values.enumerators(values.by_name["toyProperty"]) == [("MAJOR_VERSION", 0), ("PATCH_LEVEL", 1)]
