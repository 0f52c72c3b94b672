"""How a type is written in C and in Cython."""

import keyword
from collections.abc import Callable

from bindgen.model import Array, CType, Named, Pointer, Primitive, Signature

_CYTHON_WORDS = {"include", "cdef", "cpdef", "ctypedef", "cimport", "sizeof", "NULL", "print", "exec", "DEF", "IF"}
# Cython's own `bool` is Python's.
C_BOOL = "c_bool"


def safe_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in _CYTHON_WORDS else name


def declare(ctype: CType, name: str, spell: Callable[[str], str], *, cython: bool = False) -> str:
    """Declare `name`, which may be empty. `spell` gives the text for each named type."""
    match ctype:
        case Primitive() | Named():
            word = ctype.name if isinstance(ctype, Primitive) else spell(ctype.name)
            base = ("const " if ctype.const else "") + (spell(C_BOOL) if cython and word == "bool" else word)
            stars = len(name) - len(name.lstrip("*"))
            return f"{base}{name[:stars]} {name[stars:].strip()}".rstrip()
        case Pointer():
            inner = f"*const {name}" if ctype.const else f"*{name}"
            inner = f"({inner})" if isinstance(ctype.target, Array | Signature) else inner
            return declare(ctype.target, inner, spell, cython=cython)
        case Array():
            return declare(ctype.element, f"{name}[{ctype.length}]", spell, cython=cython)
        case Signature():
            parameters = ", ".join(declare(part, "", spell, cython=cython) for part in ctype.parameters)
            call = f"{name}({parameters}) noexcept nogil" if cython else f"{name}({parameters or 'void'})"
            return declare(ctype.result, call, spell, cython=cython)


def plain(ctype: CType, name: str = "") -> str:
    """As people write it, for docs and messages."""
    return declare(ctype, name, str)


def in_pxd(ctype: CType, name: str = "") -> str:
    return declare(ctype, name, str, cython=True)


def in_api(ctype: CType, name: str = "") -> str:
    """As the Python layer writes it, where the C types sit behind `cy.`."""
    return declare(ctype, name, "cy.{}".format, cython=True)


def parse_type(text: str, is_named: Callable[[str], bool]) -> CType:
    """Read the simple types of the override files: `[const] name [*...]`."""
    base = text.rstrip("* ")
    name = base.removeprefix("const ")
    ctype: CType = (Named if is_named(name) else Primitive)(name, const=name != base)
    for _ in range(text.count("*")):
        ctype = Pointer(ctype)
    return ctype
