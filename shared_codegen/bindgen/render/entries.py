"""The part of `<library>_tables.h` through which Python enters the functions of `<library>.pyx`.

Cython would write a parser of keywords into each `def`, and count a reference to each argument. One shared parser
makes the modules smaller and the calls quicker.
"""

import json

from bindgen.binding import Binding
from bindgen.library import Library
from bindgen.render.common import prototype
from bindgen.sections import page_of


def _docstring(binding: Binding) -> str:
    """It starts with the signature, which `inspect` and the shared parser read."""
    parameters = [kind.argument_name + (f"={kind.default()}" if kind.default() else "") for kind in binding.inputs]
    function, library = binding.function, binding.library
    header = library.include / function.header  # It is no file for what the prelude declares.
    origin = f" of {header.name}" if header.is_file() else ""
    lines = [f"{binding.name}({', '.join(parameters)})", "--", "", f"Call `{prototype(function)}`{origin}.", ""]
    lines += [f"{kind.argument_name}: {kind.accepts()}. {kind.note()}".rstrip() for kind in binding.inputs]
    outputs = ", ".join(kind.argument_name for kind in binding.outputs)
    result = binding.result_type([str(kind.gives()) for kind in binding.outputs])
    lines.append(f"Returns {result}{outputs and f', with the outputs {outputs}'}.")
    page = page_of(header, function.name, function.symbol) if origin and library.spec.manual_has_group_pages else ""
    return "\n".join([*lines, "", f"See {library.spec.manual}{page}{origin and ', or `utils.describe`.'}"])


def render(library: Library) -> list[str]:
    lines = [
        '#include "_internal/marshal/entries.h"',
        "",
        f"static PyMethodDef all_functions[{len(library.bindings) + 1}];",
    ]
    for index, binding in enumerate(library.bindings):
        count = len(binding.inputs)
        types = ", ".join(["PyObject *"] * count) or "void"
        arguments = ", ".join(f"given[{position}]" for position in range(count))
        lines.append(f"ENTRY({index}, {binding.name}, {count}, ({types}), ({arguments}))")
    lines += ["", "static PyMethodDef all_functions[] = {"]
    lines += [f"    FUNCTION({binding.name}, {json.dumps(_docstring(binding))})," for binding in library.bindings]
    return [*lines, "};", "", "#define add_functions(names) add_function_table(names, all_functions)", ""]
