"""A C library with the real one's symbols, which hands each call to a test. It is never committed.

It is compiled against the real headers, so the widths that it reports do not come from the bindings.
"""

from bindgen.library import Library
from bindgen.model import VOID, Enum, Function, Record
from bindgen.render.common import c_file
from bindgen.spelling import declare

_RECORDER = """
#include <string.h>

typedef struct { const void *address; size_t size; } Argument;
static void (*recorder)(const char *symbol, const Argument *arguments, size_t count, void *result, size_t result_size);

void standin_set_recorder(void *function) { *(void **)&recorder = function; }

#define ARGUMENT(name) {&name, sizeof(name)}
"""


def _definition(function: Function, symbol: str, library: Library) -> list[str]:
    def spell(name: str) -> str:
        declared = library.model.types[name]
        if isinstance(declared, Enum | Record) and declared.tagged:
            return f"{'enum' if isinstance(declared, Enum) else declared.keyword} {name}"
        return name

    parameters = ", ".join(declare(parameter.type, parameter.name, spell) for parameter in function.parameters)
    arguments = "".join(f"ARGUMENT({parameter.name}), " for parameter in function.parameters)
    has_result = function.result != VOID
    # A name of its own avoids the header's macros and prototypes.
    heading = declare(function.result, f"standin_{symbol}({parameters or 'void'})", spell)
    result = "&standin_result, sizeof standin_result" if has_result else "NULL, 0"
    return [
        f'{heading} __asm__("{symbol}");',
        f"{heading} {{",
        f"    const Argument standin_arguments[] = {{{arguments}{{0}}}};",
        *([f"    {declare(function.result, 'standin_result', spell)} = {{0}};"] if has_result else []),
        f'    if (recorder) recorder("{symbol}", standin_arguments, {len(function.parameters)}, {result});',
        *(["    return standin_result;"] if has_result else []),
        "}",
    ]


def render(library: Library) -> str:
    lines = [library.spec.prelude, *(f"#include <{header}>" for header in library.spec.headers), _RECORDER]
    for function in library.loaded_functions:
        for symbol in dict.fromkeys([function.symbol, function.per_thread_symbol]):
            lines += _definition(function, symbol, library)
    return c_file(library, lines)
