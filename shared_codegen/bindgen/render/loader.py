"""`_internal/<library>`: one table of function pointers, and the names that fill it."""

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import Pointer, Signature
from bindgen.render.common import STDINT_CIMPORT, c_file, python_file
from bindgen.spelling import in_pxd


def render_pxd(library: Library) -> str:
    slots = [
        in_pxd(
            Pointer(Signature(function.result, tuple(part.type for part in function.parameters))), f"_{function.symbol}"
        )
        for function in library.loaded_functions
    ]
    lines = ["", STDINT_CIMPORT, "", f"from cuda.bindings.cy{library.name} cimport *", ""]
    lines += ["ctypedef struct Table:", *indent(slots), "", "cdef Table table", ""]
    return python_file(library, [*lines, "cdef int require(void* slot) except -1 with gil"])


def render_pyx(library: Library) -> str:
    load = library.spec.load
    description = {
        "name": library.name,
        "title": library.spec.title,
        "release": library.toolkit.release,
        "pathfinder": load.pathfinder,
        "linux": load.system.get("linux", ""),
        "windows": load.system.get("windows", ""),
        "static_module": f"_{library.name}_static" if load.static_archive else "",
        "version_function": load.version_function,
    }
    rows = [f'{{"{function.symbol}", "{function.per_thread_symbol}"}},' for function in library.loaded_functions]
    array = ["static const char *const symbol_names[][2] = {", *indent(rows), "};"]
    lines = [f'"""Loads {library.spec.title} at the first call."""', ""]
    lines += ["# For each slot of the table: its symbol, and its symbol for the per-thread default stream."]
    lines += ["cdef extern from *:", *indent(['"""', *array, '"""', f"const char* symbol_names[{len(rows)}][2]"]), ""]
    lines += ["cdef dict description = {", *(f'    "{key}": "{value}",' for key, value in description.items()), "}", ""]
    return python_file(library, [*lines, 'include "table.pxi"'])


def render_stub(library: Library) -> str:
    lines = [
        "def _inspect_function_pointers() -> dict[str, int]: ...",
        "def _inspect_function_pointer(name: str) -> int: ...",
        "def _rebind(library: int | None) -> None: ...",
    ]
    return python_file(library, lines)


def render_static(library: Library) -> str:
    """The extension that holds a statically linked library, and only hands out its addresses."""
    lines = ["#define SYMBOLS(X) \\"]
    only_linux = ["#define LINUX_SYMBOLS(X) \\"]
    for function in library.loaded_functions:
        symbols = dict.fromkeys([function.symbol, function.per_thread_symbol])
        target = only_linux if function.header in library.spec.linux_only_headers else lines
        target += [f"    X({symbol}) \\" for symbol in symbols]
    lines += ["", *only_linux, "", f"#define MODULE _{library.name}_static", '#include "static_library.h"']
    return c_file(library, lines)
