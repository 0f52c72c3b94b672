"""`_internal/<library>`: one table of function pointers, and the names that fill it."""

from bindgen import GeneratorError
from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import Pointer, Signature
from bindgen.releases import versions_in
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


def _releases(library: Library) -> dict[str, int]:
    """By symbol, as `find_entry_points` takes them. They are 0 in a library that has no `look_up`."""
    symbols = [name for function in library.loaded_functions for name in (function.symbol, function.per_thread_symbol)]
    if not library.spec.load.look_up:
        return dict.fromkeys(symbols, 0)
    versions = list(versions_in(library.include))
    releases = {version.symbol: version.release for version in versions}
    names = {version.name for version in versions}
    for symbol in symbols:
        if symbol not in releases and ("_" in symbol or symbol in names):
            raise GeneratorError(f"{symbol}: no `PFN_` typedef says which release has this version of the function")
    return dict.fromkeys(symbols, -library.model.numbers["CUDA_VERSION"]) | releases


def render_pyx(library: Library) -> str:
    load = library.spec.load
    description = {
        "name": library.name,
        "title": library.spec.title,
        "release": library.toolkit.release,
        "pathfinder": load.pathfinder,
        "extra": load.extra,
        "linux": load.system.get("linux", ""),
        "windows": load.system.get("windows", ""),
        "static_module": f"_{library.name}_static" if load.static_archive else "",
        "look_up": " ".join(load.look_up),
        "version_function": load.version_function,
    }
    cells = {symbol: f'{{"{symbol}", {release}}}' for symbol, release in _releases(library).items()}
    rows = [f"{{{cells[found.symbol]}, {cells[found.per_thread_symbol]}}}," for found in library.loaded_functions]
    array = ["typedef struct { const char *name; int release; } Symbol;"]
    array += ["static const Symbol symbol_rows[][2] = {", *indent(rows), "};"]
    declarations = ["ctypedef struct Symbol:", "    const char* name", "    int release"]
    declarations.append(f"const Symbol symbol_rows[{len(rows)}][2]")
    lines = [f'"""Loads {library.spec.title} at the first call."""', ""]
    lines += ["# For each slot of the table: its symbol, and its symbol for the per-thread default stream."]
    lines += ["cdef extern from *:", *indent(['"""', *array, '"""', *declarations]), ""]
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
