"""`<library>.pyx`: the Python API."""

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import Typedef
from bindgen.render.common import STDINT_CIMPORT, python_file


def enum_aliases(library: Library) -> dict[str, str]:
    """A second typedef of an enum names the same class."""
    return {
        alias: value.public
        for name, value in library.values.by_name.items()
        if value.kind == "enum" and isinstance(library.model.types[name], Typedef)
        if (alias := library.values.style.class_name(name)) != value.public
    }


def render(library: Library) -> str:
    name = library.name
    lines = [f'"""{library.spec.title}. See {library.spec.manual}"""', ""]
    lines += [STDINT_CIMPORT, "from libc.string cimport memcpy, memset", ""]
    lines += [f"cimport cuda.bindings.cy{name} as cy", f"from cuda.bindings._internal.{name} cimport require, table"]
    lines += ["from cuda.bindings._internal.marshal_api cimport *"]
    records = library.values.records
    lines += ["from cuda.bindings._internal.records cimport *"] * bool(records)
    lines += ["from libc.errno cimport errno"] * any(binding.sets_errno for binding in library.bindings)
    lines += ["", f'cdef extern from "{name}_tables.h":']
    lines += [*(f"    RecordRow {row}" for row in records), "    RecordRow* all_records[]"] * bool(records)
    lines += [f"    Type {row}" for row in library.values.used]
    lines += [f"    const Choices {choices.symbol}" for choices in library.choice_tables.values()]
    lines += [
        "    Type* all_types[]",
        "    const Constant all_constants[]",
        "    int add_functions(object names) except -1",
    ]
    lines += ["", "import_marshal()", "add_functions(globals())"]
    lines.append(f"add_types(globals(), all_types, {len(library.values.used)})")
    lines.append(f"add_constants(globals(), all_constants, {len(library.constants)})")
    # The table holds signed numbers.
    lines += [f"{constant} = {number}" for constant, number in library.constants if number >= 2**63]
    lines += [f"{constant} = {text!r}" for constant, text in library.texts]
    lines += [f"cdef dict lazy_names = add_records(globals(), all_records, {len(records)})"] * bool(records)
    lines += [f'{alias} = globals()["{target}"]' for alias, target in enum_aliases(library).items()]
    lines += ["", *library.values.style.module_setup(library.status.row, library.status.public)]
    for binding in library.bindings:
        for definitions in filter(None, (kind.definitions() for kind in binding.kinds)):
            lines += ["", "", *definitions]
        parameters = ", ".join(f"object {kind.argument_name}" for kind in binding.inputs)
        lines += ["", "", f'cdef object {binding.name} "body_{binding.name}"({parameters}):', *indent(binding.body)]
    text = python_file(library, lines, f"{name}.pyx")
    for value in library.values.used.values():
        for override in library.values.overrides(value.name) if value.is_class else ():
            for method in override.methods:
                text += f'\n\nadd_method(globals()["{value.name}"], "{method}", _{method})\n'
    return text
