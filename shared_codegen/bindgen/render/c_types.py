"""C names for the model's types, and C declarations for those whose header callers do not need."""

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import Array, CType, Enum, Named, Record, TypeDeclaration, Typedef
from bindgen.spelling import declare

# What a function returns when it has raised, unless its library names a status for that. It is part of the
# ABI: extensions built against NVIDIA's bindings test for this value.
LOADING_ERROR = -42

# Cython needs a name for each struct that has none in C.
MEMBER_TYPE_MACRO = [
    "#ifndef CUDA_BINDINGS_TYPEOF",
    "#if defined(__cplusplus) && defined(_MSC_VER)",
    "#include <type_traits>",
    "#define CUDA_BINDINGS_TYPEOF(member) std::remove_reference<decltype(member)>::type",
    "#else",
    "#define CUDA_BINDINGS_TYPEOF(member) __typeof__(member)",
    "#endif",
    "#endif",
]

# MSVC packs a region of the source, and other compilers one struct.
_PACKING_MACROS = [
    "#ifndef CUDA_BINDINGS_PACKED",
    "#ifdef _MSC_VER",
    "#define CUDA_BINDINGS_PACKED(keyword, alignment) __pragma(pack(push, 1)) keyword __declspec(align(alignment))",
    "#define CUDA_BINDINGS_END_PACKED __pragma(pack(pop))",
    "#else",
    "#define CUDA_BINDINGS_PACKED(keyword, alignment) keyword __attribute__((packed, aligned(alignment)))",
    "#define CUDA_BINDINGS_END_PACKED",
    "#endif",
    "#endif",
]


def _keyword(record: Record) -> str:
    alignment = record.packed_alignment
    return f"CUDA_BINDINGS_PACKED({record.keyword}, {alignment})" if alignment else record.keyword


def _unpacking(declared: TypeDeclaration) -> list[str]:
    return ["CUDA_BINDINGS_END_PACKED"] if isinstance(declared, Record) and declared.packed_alignment else []


class CTypes:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._types = library.model.types
        module = f"cy{library.name}"
        # Cython's own prefix for a type declared in this module. Capsule signatures contain it.
        self._prefix = f"__pyx_t_4cuda_8bindings_{len(module)}{module}_" if library.spec.mangle_own_types else ""

    def is_own(self, declared: TypeDeclaration) -> bool:
        return declared.header not in self._library.included_files

    def identifier(self, declared: TypeDeclaration, name: str = "") -> str:
        """The C name of a type, or of one of its enumerators."""
        is_opaque = isinstance(declared, Record) and declared.members is None
        is_plain = is_opaque or not all(found.mangle for found in self._library.values.overrides(declared.name))
        return (self._prefix if self.is_own(declared) and not is_plain else "") + (name or declared.name)

    def spell(self, name: str) -> str:
        declared = self._types[name]
        if isinstance(declared, Record) and declared.inside:
            return f"CUDA_BINDINGS_TYPEOF((({self.spell(declared.inside[0])}*)0)->{declared.inside[1]})"
        if isinstance(declared, Typedef) or not declared.tagged:
            return self.identifier(declared)
        return f"{'enum' if isinstance(declared, Enum) else declared.keyword} {self.identifier(declared)}"

    def declare(self, ctype: CType, name: str = "") -> str:
        return declare(ctype, name, self.spell)

    def own_declarations(self) -> list[str]:
        own = [declared for declared in self._types.values() if self.is_own(declared)]
        macros = _PACKING_MACROS if any(map(_unpacking, own)) else []
        return macros + [line for declared in own for line in self._declaration(declared)]

    def _declaration(self, declared: TypeDeclaration) -> list[str]:
        if isinstance(declared, Typedef):
            return [f"typedef {self.declare(declared.target, self.identifier(declared))};"]
        if isinstance(declared, Enum):
            keyword = "enum"
            body = [f"{self.identifier(declared, name)} = {value}," for name, value in declared.enumerators]
            if declared == self._library.model.declaration(self._library.status.ctype):
                # C++ may assume that an enum holds no value outside its enumerators' range.
                body.append(f"CUDA_BINDINGS_{declared.name}_LOADING_ERROR = {LOADING_ERROR},")
        elif declared.inside:
            return []
        elif declared.members is None:
            tag = f"{declared.keyword} {declared.name}"
            return [f"{tag};" if declared.tagged else f"typedef {tag} {declared.name};"]
        else:
            keyword, body = _keyword(declared), self._members(declared)
        if declared.tagged:
            return [f"{keyword} {self.identifier(declared)} {{", *indent(body), "};", *_unpacking(declared)]
        return [f"typedef {keyword} {{", *indent(body), f"}} {self.identifier(declared)};", *_unpacking(declared)]

    def _members(self, record: Record) -> list[str]:
        lines = []
        for member in record.members or ():
            element = member.type.element if isinstance(member.type, Array) else member.type
            inner = self._types[element.name] if isinstance(element, Named) else None
            if isinstance(inner, Record) and inner.inside:
                closing = declare(member.type, member.name, lambda _: "}")
                lines += [f"{_keyword(inner)} {{", *indent(self._members(inner)), f"{closing};", *_unpacking(inner)]
            else:
                lines.append(f"{self.declare(member.type, member.name)};")
        return lines
