"""Reads C++ names and types from symbols, which NVRTC and nvcc mangle by the Itanium ABI.

It covers what appears in the signatures of kernels and variables. Anything else, such as a lambda's type or an
expression, gives None.
"""

from __future__ import annotations

DYNAMIC_EXTENT = str(2**64 - 1)
_BUILTINS = {
    "v": "void",
    "b": "bool",
    "c": "char",
    "a": "signed char",
    "h": "unsigned char",
    "s": "short",
    "t": "unsigned short",
    "i": "int",
    "j": "unsigned int",
    "l": "long",
    "m": "unsigned long",
    "x": "long long",
    "y": "unsigned long long",
    "n": "__int128",
    "o": "unsigned __int128",
    "f": "float",
    "d": "double",
    "e": "long double",
    "g": "__float128",
    "w": "wchar_t",
    "Du": "char8_t",
    "Ds": "char16_t",
    "Di": "char32_t",
    "Dn": "decltype(nullptr)",
    "DF16_": "_Float16",
    "DF16b": "__bf16",
}
_INDIRECTIONS = {"P": "*", "R": "&", "O": "&&"}
_QUALIFIERS = {"r": "", "V": "volatile ", "K": "const "}


class CType:
    """A type, or an argument of a template.

    kind        name                        parts
    "name"      qualified, with no `<...>`  a template's arguments
    "pointer"   `*`, `&` or `&&`            the target
    "array"     the extent                  the element
    "function"                              the result, then the parameters
    "value"     as C++ spells it
    "pack"                                  its members
    """

    __slots__ = ("is_template", "kind", "name", "parts", "qualifiers")

    def __init__(
        self, kind: str, name: str, parts: tuple[CType, ...] = (), qualifiers: str = "", is_template: bool = False
    ) -> None:
        self.kind = kind
        self.name = name
        self.parts = parts
        self.qualifiers = qualifiers
        self.is_template = is_template

    def qualified(self, qualifiers: str) -> CType:
        if self.kind in ("pack", "array"):
            return CType(self.kind, self.name, tuple(part.qualified(qualifiers) for part in self.parts))
        merged = "".join(word for word in ("const ", "volatile ") if word in qualifiers + self.qualifiers)
        return CType(self.kind, self.name, self.parts, merged, self.is_template)

    def spell(self, declarator: str = "") -> str:
        if self.kind == "pointer":
            declarator = f"{self.name}{f' {self.qualifiers}'.rstrip()}{declarator}"
            return self.parts[0].spell(
                f" ({declarator})" if self.parts[0].kind in ("array", "function") else declarator
            )
        if self.kind == "array":
            return self.parts[0].spell(f"{declarator}[{self.name}]")
        if self.kind == "function":
            return self.parts[0].spell(f"{declarator}({listed(self.parts[1:])})")
        return f"{self.qualifiers}{self._spell_name()}{declarator}"

    def _spell_name(self) -> str:
        """An mdspan is spelled as people write it, and not in the 200 characters that it comes to."""
        name, parts = self.name, self.parts
        if not self.is_template:
            return name
        if name == "cuda::std::extents" and len(parts) > 1 and all(part.name == DYNAMIC_EXTENT for part in parts[1:]):
            return f"cuda::std::dextents<{parts[0]}, {len(parts) - 1}>"
        if name == "cuda::std::mdspan" and parts[-1].name == "cuda::std::default_accessor":
            parts = parts[:2] if parts[2].name == "cuda::std::layout_right" else parts[:3]
        text = f"{name}<{listed(parts)}>"
        return text.replace(DYNAMIC_EXTENT, "cuda::std::dynamic_extent") if name.startswith("cuda::std::") else text

    def __str__(self) -> str:
        return self.spell()


def listed(types: tuple[CType, ...]) -> str:
    return ", ".join(map(str, types))


def _flattened(types: list[CType]) -> tuple[CType, ...]:
    return tuple(each for item in types for each in (item.parts if item.kind == "pack" else [item]))


def _is_unwritten(scope: str) -> bool:
    """Unnamed namespaces, and the inline ones that carry a library's version."""
    if scope.startswith(("THRUST_", "CUB_", "_V_")):
        return "_SM_" in scope or scope.endswith("_NS")
    return scope.startswith(("_GLOBAL__N", "_INTERNAL_")) or (scope.startswith("__") and scope[2:].isdecimal())


class _Reader:
    """Raises `ValueError` or `IndexError` at what it does not know."""

    def __init__(self, symbol: str) -> None:
        self._text = symbol.encode()
        self._at = 0
        self._substitutions: list[CType] = []
        self._last_arguments: list[CType] = []
        self._template_arguments: list[CType] = []

    def take(self, prefix: str) -> bool:
        found = self._text.startswith(prefix.encode(), self._at)
        self._at += found * len(prefix)
        return found

    def _peek(self) -> str:
        return self._text[self._at : self._at + 1].decode()

    def _until(self, end: bytes) -> str:
        start, self._at = self._at, self._text.index(end, self._at) + 1
        return self._text[start : self._at - 1].decode()

    def _remember(self, found: CType) -> CType:
        self._substitutions.append(found)
        return found

    def _identifier(self) -> str:
        start = self._at
        while self._peek().isdecimal():
            self._at += 1
        start, self._at = self._at, self._at + int(self._text[start : self._at])
        return self._text[start : self._at].decode()

    def _reference(self, table: list[CType], base: int) -> CType:
        number = self._until(b"_")
        return table[int(number, base) + 1 if number else 0]

    def _component(self, scope: CType | None) -> tuple[CType, bool]:
        """The name so far, and whether a later substitution can stand for it."""
        if scope is None and self.take("St"):
            scope = CType("name", "std")
        elif scope is None and self.take("S"):
            return self._reference(self._substitutions, 36), False
        elif scope is None and self.take("T"):
            return self._reference(self._template_arguments, 10), True
        elif scope is not None and self.take("I"):
            arguments = self._last_arguments = self._arguments()
            return CType("name", scope.name, _flattened(arguments), is_template=True), True
        self.take("L")  # Internal linkage.
        word = self._identifier()
        while self.take("B"):  # An ABI tag.
            self._identifier()
        words = ["" if scope is None else str(scope), "" if _is_unwritten(word) else word]
        return CType("name", "::".join(filter(None, words))), True

    def name(self, *, is_type: bool) -> CType:
        is_nested = self.take("N")
        found, is_new = self._component(None)
        while not self.take("E") if is_nested else self._peek() == "I" and not found.is_template:
            if is_new:
                self._remember(found)
            found, is_new = self._component(found)
        return self._remember(found) if is_new and is_type else found

    def _arguments(self) -> list[CType]:
        found = []
        while not self.take("E"):
            found.append(self._argument())
        return found

    def _argument(self) -> CType:
        if self.take("J"):
            return CType("pack", "", _flattened(self._arguments()))
        if self.take("XT"):
            found = self._reference(self._template_arguments, 10)
            if not self.take("E"):
                raise ValueError
            return found
        if not self.take("L"):
            return self.type()
        kind, number = self.type(), self._until(b"E").replace("n", "-")
        if kind.name == "bool":
            return CType("value", "false" if number == "0" else "true")
        return CType("value", number if kind.name in _BUILTINS.values() else f"({kind}){number}")

    def type(self) -> CType:
        for code, name in _BUILTINS.items():
            if self.take(code):
                return CType("name", name)
        if self._peek() in _QUALIFIERS:
            qualifiers = "".join(word for code, word in _QUALIFIERS.items() if self.take(code))
            return self._remember(self.type().qualified(qualifiers))
        for code, mark in _INDIRECTIONS.items():
            if self.take(code):
                target = self.type()
                if target.kind == "pack":
                    return self._remember(CType("pack", "", tuple(CType("pointer", mark, (t,)) for t in target.parts)))
                return self._remember(CType("pointer", mark, (target,)))
        if self.take("A"):
            extent = self._argument_reference() if self._peek() == "T" else self._until(b"_")
            return self._remember(CType("array", extent, (self.type(),)))
        if self.take("F"):
            self.take("Y")
            result, *parameters = self._arguments()
            return self._remember(CType("function", "", (result, *_without_void(parameters))))
        if self.take("Dp"):
            return self._remember(self.type())
        return self.name(is_type=True)

    def _argument_reference(self) -> str:
        self.take("T")
        extent = self._reference(self._template_arguments, 10).name
        self._until(b"_")
        return extent

    def parameters(self, function: CType) -> tuple[CType, ...]:
        if function.is_template:
            self._template_arguments = self._last_arguments
            self.type()  # Only a template's symbol has the result.
        found = []
        while self._peek():
            found.append(self.type())
        return _without_void(found)


def _without_void(parameters: list[CType]) -> tuple[CType, ...]:
    return tuple(each for each in _flattened(parameters) if (each.kind, each.name) != ("name", "void"))


def demangle(symbol: str) -> tuple[CType | None, tuple[CType, ...] | None]:
    """The name, and a function's parameters. Either is None where the symbol does not tell."""
    reader, name = _Reader(symbol), None
    if not reader.take("_Z"):
        return CType("name", symbol), None
    try:
        name = reader.name(is_type=False)
        return name, reader.parameters(name)
    except (ValueError, IndexError, RecursionError):
        return name, None


def class_arguments(symbol: str) -> tuple[CType, ...] | None:
    """The arguments of a class template at global scope, given the symbol of one of its members."""
    reader = _Reader(symbol)
    try:
        return reader.name(is_type=True).parts if reader.take("_ZN") else None
    except (ValueError, IndexError, RecursionError):
        return None


def same_function(symbol: str, other: str) -> bool:
    """Whether two symbols of one name have the same parameters."""
    if symbol == other:
        return True
    first, second = demangle(symbol)[1], demangle(other)[1]
    return first is not None and second is not None and listed(first) == listed(second)
