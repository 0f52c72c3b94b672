"""`cy<library>.pxd` and `.pyx`: the C API for Cython callers."""

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import VOID, Constant, Enum, Function, Named, Pointer, Primitive, TypeDeclaration, Typedef, Variable
from bindgen.render.c_types import LOADING_ERROR, MEMBER_TYPE_MACRO, CTypes
from bindgen.render.common import STDINT_CIMPORT, python_file
from bindgen.spelling import C_BOOL, in_pxd, safe_name


def _named(name: str, c_name: str) -> str:
    return name if name == c_name else f'{name} "{c_name}"'


def _for_any_callback(declaration: str) -> str:
    """A function pointer that is not `nogil` takes callbacks of both sorts."""
    return declaration.replace(" noexcept nogil", " noexcept")


def _declaration(declared: TypeDeclaration, library: Library, c_types: CTypes) -> list[str]:
    name = _named(declared.name, c_types.identifier(declared))
    if isinstance(declared, Typedef):
        return [f"ctypedef {_for_any_callback(in_pxd(declared.target, name))}"]
    lead = "cdef" if declared.tagged else "ctypedef"
    if isinstance(declared, Enum):
        body = [_named(member, c_types.identifier(declared, member)) for member, _ in declared.enumerators]
        return [f"{lead} enum {name}:", *indent(body)]
    if declared.members is not None and declared.name not in library.values.by_name:
        return []
    if declared.inside:
        name = _named(declared.name, c_types.spell(declared.name))
    members = library.model.flat_members(declared)
    body = [in_pxd(member.type, _named(safe_name(member.name), member.name)) for member in members]
    return [f"{lead} {declared.keyword} {name}:", *indent([*map(_for_any_callback, body)] or ["pass"])]


def _parameters(function: Function) -> str:
    return ", ".join(in_pxd(parameter.type, safe_name(parameter.name)) for parameter in function.parameters)


def _all_parameters(library: Library) -> list[Variable]:
    return [parameter for function in library.model.functions for parameter in function.parameters]


def _require(function: Function, library: Library) -> list[str]:
    """Cython cannot compare a struct with an error value, but callers built for NVIDIA's bindings do so in C++."""
    slot = f"table._{function.symbol}"
    if function.result != Named(library.spec.status_struct):
        return [f"if {slot} == NULL:", f"    require(&{slot})"]
    return [f"if {slot} == NULL and try_require(&{slot}) < 0:", "    return loading_error"]


def _loading_error(library: Library) -> list[str]:
    """A struct of -1s, and a way to return it while the exception stays set."""
    return [
        "from libc.string cimport memset",
        "",
        "ctypedef int (*Unchecked)(void* slot) noexcept nogil",
        "cdef Unchecked try_require = <Unchecked><void*>require",
        f"cdef {library.spec.status_struct} loading_error",
        "memset(&loading_error, 0xFF, sizeof(loading_error))",
    ]


def _heading(function: Function, library: Library) -> str:
    if library.values.find(function.result) == library.status:
        on_error = f"except? {library.spec.loading_error or f'<{library.spec.status}>{LOADING_ERROR}'}"
    else:
        on_error = "except? NULL" if isinstance(function.result, Pointer) else "except *"
    return f"cdef {in_pxd(function.result, f'{function.name}({_parameters(function)})')} {on_error} nogil"


def _constant(constant: Constant) -> list[str]:
    """MSVC cuts an enumerator down to an `int`, so a wider constant is a literal of its own type."""
    if -(2**31) <= constant.value < 2**31:
        return [f"cdef enum: {constant.name} = {constant.value}"]
    kind, suffix = ("unsigned int", "U") if 0 < constant.value < 2**32 else ("unsigned long long", "ULL")
    if constant.value < 0:
        kind, suffix = "long long", "LL"
    return ["cdef extern from *:", f'    const {kind} {constant.name} "({constant.value}{suffix})"']


def render_pxd(library: Library) -> str:
    c_types = CTypes(library)
    lines = ["", STDINT_CIMPORT, ""]
    for header in library.spec.includes:
        lines += [f'cdef extern from "{header}":', "    pass", ""]
    guard = f"CUDA_BINDINGS_CY{library.name.upper()}_TYPES"
    verbatim = [
        f"#ifndef {guard}",
        f"#define {guard}",
        "#include <stdbool.h>",
        "#include <stddef.h>",
        "#include <stdint.h>",
    ]
    verbatim += [*MEMBER_TYPE_MACRO, *c_types.own_declarations(), "#endif"]
    lines += ["cdef extern from *:", *indent(['"""', *verbatim, '"""'])]
    if any(Primitive("bool") in (part.type, getattr(part.type, "target", None)) for part in _all_parameters(library)):
        lines += ["", f'    ctypedef bint {C_BOOL} "bool"']
    for declared in library.model.types.values():
        if declaration := _declaration(declared, library, c_types):
            lines += ["", *indent(declaration)]
    for function in library.model.functions:
        if function.inline:
            name = f'inline_{function.name} "{function.name}"({_parameters(function)})'
            lines += ["", f"    {in_pxd(function.result, name)} nogil"]
    lines += ["", *(line for constant in library.model.constants for line in _constant(constant)), ""]
    lines += [_heading(function, library) for function in library.model.functions]
    return python_file(library, lines, f"cy{library.name}.pxd")


def render_pyx(library: Library) -> str:
    lines = [f'"""{library.spec.title}, for Cython callers."""', ""]
    lines.append(f"from cuda.bindings._internal.{library.name} cimport require, table")
    lines += _loading_error(library) if library.spec.status_struct else []
    for function in library.model.functions:
        arguments = ", ".join(safe_name(parameter.name) for parameter in function.parameters)
        callee = f"inline_{function.name}" if function.inline else f"table._{function.symbol}"
        body = [] if function.inline else _require(function, library)
        body.append(f"{'' if function.result == VOID else 'return '}{callee}({arguments})")
        lines += ["", "", f"{_heading(function, library)}:", *indent(body)]
    return python_file(library, lines, f"cy{library.name}.pyx")


def render_stub(library: Library) -> str:
    """From Python there is only the table of capsules."""
    return python_file(library, ["__pyx_capi__: dict[str, object]"])
