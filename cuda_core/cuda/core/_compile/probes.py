"""Asks NVRTC for the types of kernels and variables, during the compilation that is needed anyway.

A probe is a name expression whose mangled form spells out the types, with typedefs resolved. A mangled name cannot tell
an enum from a struct, or give a struct's size, so the probe adds those facts.
"""

from __future__ import annotations

from .demangle import CType, class_arguments, demangle, listed

FILE_NAME = "type probes"
# C++11, with names that no macro of the user's can have.
SOURCE = (
    f"""

#line 1 "{FILE_NAME}"
""".encode()
    + b"""
template <class...> struct __core_probe { static const char __byte; };
template <class... __Facts> const char __core_probe<__Facts...>::__byte = 0;
template <class __T, int __size, int __alignment, class __Underlying> struct __core_facts;
template <class __T, bool = __is_enum(__T)> struct __core_enum { typedef void __type; };
template <class __T> struct __core_enum<__T, true> { typedef __underlying_type(__T) __type; };

// What a pointer, an array or an mdspan holds. Anything else is its own element.
template <class __T> struct __core_bare { typedef __T __type; };
template <class __T> struct __core_bare<__T[]> : __core_bare<__T> {};
template <class __T, decltype(sizeof(0)) __n> struct __core_bare<__T[__n]> : __core_bare<__T> {};
template <class __T, class = char> struct __core_element : __core_bare<__T> {};
template <class __T> struct __core_element<__T*, char> : __core_bare<__T> {};
template <class __T> struct __core_element<__T, decltype(char(sizeof(typename __T::mapping_type::extents_type)))>
    : __core_bare<typename __T::element_type> {};

template <class __T, class __E = typename __core_element<__T>::__type>
__device__ __core_facts<__T, sizeof(__E), alignof(__E), typename __core_enum<__E>::__type>* __core_describe(int);
template <class __T> __device__ __core_facts<__T, 0, 0, void>* __core_describe(...);
template <class... __T> __device__ __core_probe<decltype(__core_describe<__T>(0))...> __core_kernel(void (*)(__T...));
template <class __T> __device__ __core_probe<decltype(__core_describe<__T*>(0))> __core_variable(__T&);
"""
)


class Facts:
    """A type, and what is known of its element.

    size, alignment: 0 if they are unknown.
    underlying: an enum's integer type, or None.
    """

    __slots__ = ("alignment", "size", "type", "underlying")

    def __init__(self, described: CType, *facts: CType) -> None:
        self.type = described
        self.size, self.alignment = (int(facts[0].name), int(facts[1].name)) if facts else (0, 0)
        self.underlying = facts[2] if facts and facts[2].name != "void" else None


def kernel_probe(name: str) -> str:
    return f"&decltype(__core_kernel({name}))::__byte"


def variable_probe(name: str) -> str:
    """Its one answer describes a pointer to the variable."""
    return f"&decltype(__core_variable({name}))::__byte"


def subject(probe: str) -> str:
    return probe.split("(", 2)[2].removesuffix("))::__byte")


def read_answer(symbol: str) -> list[Facts] | None:
    pointers = class_arguments(symbol)
    return None if pointers is None else [Facts(*pointer.parts[0].parts) for pointer in pointers]


def _bare(source: bytes) -> str:
    """With no comments, literals, directives or attributes."""
    import re

    noise = r"""//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    attribute = r"\b(?:__launch_bounds__|__cluster_dims__|__maxnreg__|__align__|alignas)\s*\([^()]*\)|__grid_constant__"
    return re.sub(f"{noise}|{attribute}", " ", source.decode(errors="replace"), flags=re.DOTALL | re.MULTILINE)


def overload_probe(name: str, symbol: str, source: bytes) -> str | None:
    """For a kernel that shares its name. A cast picks it, by the parameters in its symbol or else in the text."""
    import re

    if (parameters := demangle(symbol)[1]) is not None:
        return kernel_probe(f"(void (*)({listed(parameters)})){name}")
    written = re.findall(rf"__global__[\w\s]*\b{re.escape(symbol)}\s*\(([^;{{}}]*)\)\s*{{", _bare(source))
    if len(written) != 1:
        return None
    return kernel_probe(f"(void (*)({' '.join(re.sub('=[^,]*', '', written[0]).split())})){name}")


def is_local_constant(symbol: str, source: bytes) -> bool:
    """No probe reaches a function's `static` variable, so only the text can say that it is a constant."""
    import re

    if not symbol.startswith("_ZZ"):
        return False
    declarations = re.findall(r"\bstatic\b([^;=(){}\[]*?)(\w+)\s*[\[=;{]", _bare(source))
    types = [words for words, name in declarations if re.search(rf"E{len(name)}{name}(?:_\d+_?)?$", symbol)]
    return bool(types) and all(re.search(r"\bconstexpr\b|\bconst\b[^*]*$", words) for words in types)


def likely_probes(source: bytes) -> list[str]:
    """Guesses the kernels and variables from the text. A miss or a wrong guess costs only another compilation."""
    import re

    text = _bare(source)
    scopes: list[str | None] = []  # None for the braces of a function, a class or an initializer.
    probes = []
    for statement, mark in re.findall(r"([^;{}]*)([;{}]|\Z)", text):
        words = statement.split()
        if (
            None not in scopes
            and mark != "}"
            and not re.search(r"\b(?:template|typedef|using|__shared__)\b", statement)
        ):
            prefix = "".join(f"{scope}::" for scope in scopes if scope)
            found = re.search(r"(\w+)\s*([(=\[]|\Z)", statement)
            if found and found[2] == "(" and "__global__" in statement:
                probes.append(kernel_probe(prefix + found[1]))
            elif (
                found
                and found[2] != "("
                and re.search(r"\b(?:__(?:device|constant|managed)__|const(?:expr)?)\b", statement)
            ):
                probes.append(variable_probe(prefix + found[1]))
        if mark == "{" and "namespace" in words:
            scopes.append("".join(words[words.index("namespace") + 1 :]))
        elif mark == "{":
            scopes.append("" if words == ["extern"] else None)
        elif mark == "}" and scopes:
            scopes.pop()
    return list(dict.fromkeys(probes))
