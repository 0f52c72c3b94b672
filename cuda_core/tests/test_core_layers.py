"""Imports go one way: to a lower layer, or within a layer and never in a circle. docs/architecture.md has the rule."""

import graphlib
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only

ROOT = Path(__file__).resolve().parents[1] / "cuda" / "core"
# By a module's first name under cuda.core. The package's own modules, which hold only tables, are layer 0.
LAYERS = [
    {"", "_aliases", "_build_info", "_lazy", "_version"},
    {"_base", "typing"},
    {"_compile", "_objects"},
    {"_features", "checkpoint", "graph", "system", "texture", "utils"},
    {"_everyday"},
    {"_tools"},
]
STATEMENT = re.compile(r"^ *(?:from ([\w.]+) c?import (\([^)]*\)|.*)|c?import (cuda\.core[\w.]*))", re.MULTILINE)
FOR_TYPES_ONLY = re.compile(r"^( *)if TYPE_CHECKING:\n(?:\1 .*\n|\n)*", re.MULTILINE)
DYNAMIC = re.compile(r"(?:__import__|import_module|ImportModule|resolve_name|modules\.get|modules\[)\(?f?\"cuda\.core")


def read_sources():
    sources = {}
    for path in sorted(ROOT.rglob("*")):
        if path.suffix in (".py", ".pyx", ".pxd"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            sources[name] = sources.get(name, "") + FOR_TYPES_ONLY.sub("", path.read_text("utf-8"))
    return sources


SOURCES = read_sources()
MODULES = {name.removesuffix("__init__").rstrip(".") for name in SOURCES} | {"_build_info"}


def imports_of(name, source):
    """The modules of cuda.core that the source imports or cimports, inside functions too."""
    for origin, names, plain in STATEMENT.findall(source):
        if origin.startswith("."):
            origin = ".".join(["cuda.core", *name.split(".")[:-1], origin[1:]]).rstrip(".")
        if (origin or plain).startswith("cuda.core"):
            package = (origin or plain).removeprefix("cuda.core").lstrip(".")
            for each in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0]) or [""]:
                module = f"{package}.{each}".strip(".")
                yield module if module in MODULES else package


IMPORTS = {name.removesuffix("__init__").rstrip("."): set(imports_of(name, text)) for name, text in SOURCES.items()}


def layer_of(module):
    (layer,) = (index for index, names in enumerate(LAYERS) if module.partition(".")[0] in names)
    return layer


def reaches(start, goal):
    seen, pending = set(), [start]
    while pending:
        module = pending.pop()
        pending += IMPORTS.get(module, set()) - seen
        seen |= IMPORTS.get(module, set())
    return goal in seen


def test_every_form_of_import_is_seen():
    source = """
from cuda.core._base.ownership cimport (
    Holder,
)
from cuda.core._base import upward, versions as v
from . import job
if TYPE_CHECKING:
    from cuda.core.graph import Graph

def late():
    import cuda.core.system
    from .linker import Linker
"""
    found = set(imports_of("_compile.program", FOR_TYPES_ONLY.sub("", source)))
    assert found == {"_base.ownership", "_base.upward", "_base.versions", "_compile.job", "_compile.linker", "system"}
    assert len(IMPORTS) > 130 and "_base.captures" in IMPORTS["_objects.launch.launcher"]


def test_no_module_imports_from_a_higher_layer():
    assert not [(name, other) for name in IMPORTS for other in IMPORTS[name] if layer_of(other) > layer_of(name)]


def test_compiling_needs_only_the_base():
    used = {other for name in IMPORTS if name.startswith("_compile") for other in IMPORTS[name]}
    assert not {other for other in used if other.startswith("_objects")}


def test_there_is_no_circle():
    graphlib.TopologicalSorter({name: others - {name} for name, others in IMPORTS.items()}).prepare()


def test_nothing_goes_around_the_imports():
    """An alias, or a package that exports lazily, would hide where a name comes from."""
    lazy = {name.removesuffix("__init__").rstrip(".") for name, text in SOURCES.items() if "export_lazily(" in text}
    hidden = {(name, other) for name in IMPORTS for other in IMPORTS[name] if other in lazy or other not in MODULES}
    assert {other for _, other in hidden} == {"_base.upward", "_lazy"}
    # The first raises for every Cython module, and imports from the base.
    assert {name for name, text in SOURCES.items() if DYNAMIC.search(text)} == {"_base.status", "_lazy"}


def test_each_upward_name_exists_and_could_not_be_imported():
    from cuda.core._base import upward

    home_of = {name: home for home, names in upward.HOMES.items() for name in names.split()}
    for name, home in home_of.items():
        getattr(upward, name)
        users = [user for user, text in SOURCES.items() if re.search(rf'(?:upward\.|\("){name}\b', text)]
        assert any(
            layer_of(user) < layer_of(home) or user.startswith("_compile") or reaches(home, user) for user in users
        ), name
    used = {name for text in SOURCES.values() for name in re.findall(r"\bupward\.(\w+)", text)}
    assert used - {"name"} <= set(home_of)
