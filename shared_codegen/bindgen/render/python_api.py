"""`<library>.pyx`: the Python API of one face."""

import re

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.render.common import STDINT_CIMPORT, join, python_file

# What a function's body may call, and so must not be named after.
_TAKEN = ("memcpy", "memset", "allocate", "require", "table", "failure", "error_for", "cy")
_IN_RECORDS = re.compile(r"FETCH_ATTEMPTS|\b(count_items|items_in|copy_items|text_in)\(")


def path_of(library: Library) -> str:
    """Below `cuda/bindings`, without a suffix."""
    return library.module.replace(".", "/")


def _functions(library: Library) -> list[str]:
    lines = []
    for binding in library.bindings:
        for definitions in filter(None, (kind.definitions() for kind in binding.kinds)):
            lines += ["", "", *definitions]
        name = f"{binding.name}_" if binding.name in _TAKEN else binding.name
        parameters = ", ".join(f"object {kind.argument_name}" for kind in binding.inputs)
        lines += ["", "", f'cdef object {name} "body_{binding.name}"({parameters}):', *indent(binding.body)]
    return lines


def _heading(library: Library, functions: list[str]) -> list[str]:
    name = library.name
    lines = [f'"""{library.spec.title}. See {library.spec.manual}"""', ""]
    lines += [STDINT_CIMPORT, "from libc.string cimport memcpy, memset", ""]
    lines += [f"cimport cuda.bindings.cy{name} as cy", f"from cuda.bindings._internal.{name} cimport require, table"]
    lines.append("from cuda.bindings._internal.marshal_api cimport *")
    if library.values.records or any(map(_IN_RECORDS.search, functions)):
        lines.append("from cuda.bindings._internal.records cimport *")
    if any(binding.sets_errno for binding in library.bindings):
        lines.append("from libc.errno cimport errno")
    lines += ["", f'cdef extern from "{path_of(library)}_tables.h":']
    lines += [f"    Type {row}" for row in library.values.used]
    lines += [f"    const Choices {choices.symbol}" for choices in library.choice_tables.values()]
    lines += ["    Type* all_types[]", "    const Constant all_constants[]"]
    return [*lines, "    int add_functions(object names) except -1"]


def _setup(library: Library) -> list[str]:
    lines = ["", "import_marshal()", "add_functions(globals())"]
    lines.append(f"add_types(globals(), all_types, {len(library.values.used)})")
    lines.append(f"add_constants(globals(), all_constants, {len(library.constants)})")
    # The table holds signed numbers.
    lines += [f"{constant} = {number}" for constant, number in library.constants if number >= 2**63]
    lines += [f"{constant} = {text!r}" for constant, text in library.texts]
    if library.values.records:
        lines.append(f"cdef dict lazy_names = add_dtypes(globals(), all_types, {len(library.values.used)})")
    lines += ["", *library.style.failures.setup(library.failure, library.spec.title)]
    if not library.style.has_records:
        lines += ["", 'include "cuda/bindings/_internal/sizeof.pxi"']
    return lines


def _last_setup(library: Library) -> list[str]:
    lines = library.style.failures.last_setup(library.failure)
    lines += [f'globals()["{alias}"] = globals()["{target}"]' for alias, target in library.aliases.items()]
    for value in library.values.used.values():
        for override in library.values.overrides(value.name) if value.kind == "struct" else ():
            lines += [f'add_method(globals()["{value.public}"], "{method}", _{method})' for method in override.methods]
    return lines


def render(library: Library) -> str:
    functions = _functions(library)
    lines = [*_heading(library, functions), *_setup(library), *functions]
    text = python_file(library, lines, f"{library.name}.pxi", f"{path_of(library)}.pyx")
    return join([text, "", *_last_setup(library)])


def render_alias(library: Library) -> str:
    """Importing it gives the face's own module."""
    package, _, name = f"cuda.bindings.{library.module}".rpartition(".")
    return python_file(
        library, ["import sys", "", f"from {package} import {name}", "", f"sys.modules[__name__] = {name}"]
    )
