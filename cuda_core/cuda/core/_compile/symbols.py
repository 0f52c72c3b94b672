"""Lists the kernels and variables of a cubin or of PTX, leaving out those of the toolkit's own headers."""

from __future__ import annotations

from .demangle import demangle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

KERNEL, CONSTANT, DEVICE = "kernel", "constant", "device"
_SPACES = {".nv.global": DEVICE, ".nv.global.init": DEVICE, ".nv.constant3": CONSTANT}
_TOOLKIT_SCOPES = ("cuda", "cub", "thrust", "nv", "nvcuda", "cooperative_groups", "std")
_TOOLKIT_PREFIXES = ("$", "__core_", "__cccl", "__cr_", "__nv", "__unnamed", "__cudart", "precalc_xorwow", "mrg32k3a")
_TOOLKIT_MANGLED = ("_ZT", "_ZZN4cuda", "_ZZNK4cuda", "_ZN12__core_probe")
_OBJECTS = (1, 13)  # The second is that of relocatable code.
_FUNCTION, _IS_ENTRY = 2, 0x10
_SYMBOL_TABLE, _RELOCATIONS_WITH_ADDENDS, _RELOCATIONS = 2, 4, 9


class Symbol:
    """A kernel or a variable.

    name: as the source spells it, or the symbol if it has no such name.
    holds_address: whether a variable starts out with the address of a function or of another variable.
    answer: to its type probe: nothing if there was none, and "-" if it failed.
    """

    __slots__ = ("answer", "holds_address", "kind", "name", "symbol")

    def __init__(self, kind: str, symbol: str, name: str, holds_address: bool = False, answer: str = "") -> None:
        self.kind = kind
        self.symbol = symbol
        self.name = name
        self.holds_address = holds_address
        self.answer = answer


def write_table(symbols: list[Symbol]) -> bytes:
    """Caches and pickles store this. docs/caching.md has the format."""
    rows = ((each.kind, each.symbol, each.name, "1" if each.holds_address else "0", each.answer) for each in symbols)
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def read_table(table: bytes) -> list[Symbol]:
    rows = (line.split("\t") for line in table.decode().split("\n")[:-1])
    return [Symbol(kind, symbol, name, flag == "1", answer) for kind, symbol, name, flag, answer in rows]


def symbols_in(code: bytes, declared: Iterable[str] = ()) -> list[Symbol]:
    """`declared` are names that are known to be the user's, whatever their namespace."""
    found, declared = [], set(declared)
    own_scopes = {name.partition("::")[0] for name in declared}
    foreign_scopes = tuple(f"_ZN{len(scope)}{scope}" for scope in _TOOLKIT_SCOPES if scope not in own_scopes)
    for kind, symbol, holds_address in _in_cubin(code) if code.startswith(b"\x7fELF") else _in_ptx(code):
        if kind != KERNEL and symbol.startswith(foreign_scopes):  # CUB brings hundreds, too many to demangle.
            continue
        name = str(demangle(symbol)[0] or symbol)
        scope, separator, _ = name.partition("::")
        # A member of a class template can only be a constant.
        is_foreign = (separator and scope in _TOOLKIT_SCOPES) or ">::" in name or name.startswith(_TOOLKIT_PREFIXES)
        if kind == KERNEL:
            is_foreign = "::EmptyKernel<" in name  # CUB puts one in every program.
        if name in declared or not (is_foreign or symbol.startswith(_TOOLKIT_MANGLED)):
            found.append(Symbol(kind, symbol, name, holds_address))
    return found


def _in_cubin(image: bytes) -> list[tuple[str, str, bool]]:
    import struct

    start, step, count, names_index = struct.unpack_from("<Q10xHHH", image, 0x28)
    # The name, type, offset, size, link, info and entry size of each.
    sections = [struct.unpack_from("<II16xQQII8xQ", image, start + index * step) for index in range(count)]

    def text(section: int, offset: int) -> str:
        at = sections[section][2] + offset
        return image[at : image.index(0, at)].decode()

    relocated: dict[int, list[int]] = {}
    for _, kind, offset, size, _, target, step in sections:
        if kind in (_RELOCATIONS, _RELOCATIONS_WITH_ADDENDS):
            places = (struct.unpack_from("<Q", image, at)[0] for at in range(offset, offset + size, step))
            relocated.setdefault(target, []).extend(places)
    _, _, offset, size, strings, _, _ = next(section for section in sections if section[1] == _SYMBOL_TABLE)
    found = []
    for name, info, other, section, at, length in struct.iter_unpack("<IBBHQQ", image[offset : offset + size]):
        if not 0 < section < count:
            continue
        space = _SPACES.get(text(names_index, sections[section][0]))
        if info & 0xF == _FUNCTION and other & _IS_ENTRY:
            found.append((KERNEL, text(strings, name), False))
        elif info & 0xF in _OBJECTS and space:
            holds_address = any(at <= place < at + length for place in relocated.get(section, ()))
            found.append((space, text(strings, name), holds_address))
    return found


def _in_ptx(code: bytes) -> list[tuple[str, str, bool]]:
    import re

    text = code.decode(errors="replace")
    kernels = re.findall(r"^(?:\.\w+\s+)*\.entry\s+([\w$]+)", text, re.MULTILINE)
    variable = r"^(?:\.visible |\.weak |\.common )?\.(global|const)\s[^;=]*?([\w$]+)(?:\[\d*\])*\s*(=[^;]*)?;"
    return [(KERNEL, name, False) for name in kernels] + [
        (CONSTANT if space == "const" else DEVICE, name, bool(re.search(r"(?<![\w.])[A-Za-z_$]", initial)))
        for space, name, initial in re.findall(variable, text, re.MULTILINE)
    ]
