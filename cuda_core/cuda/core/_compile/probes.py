"""Asks NVRTC for the types of kernels and variables, during the compilation that is needed anyway.

A probe is a name expression whose mangled form spells out the types, with typedefs resolved. A mangled name cannot tell
an enum from a struct, or give a struct's size, so the probe adds those facts.
"""

from __future__ import annotations

from .demangle import CType, class_arguments

FILE_NAME = "type probes"
# C++11, with names that no macro of the user's can have.
SOURCE = (
    f"""

#line 1 "{FILE_NAME}"
""".encode()
    + b"""
template <class...> struct __core_probe { static const char __byte; };
template <class... __Facts> const char __core_probe<__Facts...>::__byte = 0;
template <class __T, int __size, int __alignment, class __Underlying, int __extents_size> struct __core_facts;
template <class __T, bool = __is_enum(__T)> struct __core_enum { typedef void __type; };
template <class __T> struct __core_enum<__T, true> { typedef __underlying_type(__T) __type; };

// What a pointer, an array or an mdspan holds. Anything else is its own element.
template <class __T> struct __core_bare { typedef __T __type; };
template <class __T> struct __core_bare<__T[]> : __core_bare<__T> {};
template <class __T, decltype(sizeof(0)) __n> struct __core_bare<__T[__n]> : __core_bare<__T> {};
template <class __T, class = char> struct __core_element : __core_bare<__T> { enum { __extents_size = 0 }; };
template <class __T> struct __core_element<__T*, char> : __core_bare<__T> { enum { __extents_size = 0 }; };
template <class __T> struct __core_element<__T, decltype(char(sizeof(typename __T::mapping_type::extents_type)))>
    : __core_bare<typename __T::element_type> { enum { __extents_size = sizeof(typename __T::extents_type) }; };

template <class __T, class __E = typename __core_element<__T>::__type>
__device__ __core_facts<__T, sizeof(__E), alignof(__E), typename __core_enum<__E>::__type,
                        __core_element<__T>::__extents_size>* __core_describe(int);
template <class __T> __device__ __core_facts<__T, 0, 0, void, 0>* __core_describe(...);
template <class... __T> __device__ __core_probe<decltype(__core_describe<__T>(0))...> __core_kernel(void (*)(__T...));
template <class __T> __device__ __core_probe<decltype(__core_describe<__T*>(0))> __core_variable(__T&);
"""
)


class Facts:
    """A type, and what is known of its element.

    size, alignment: 0 if they are unknown.
    underlying: an enum's integer type, or None.
    extents_size: of an mdspan's `extents`.
    """

    __slots__ = ("alignment", "extents_size", "size", "type", "underlying")

    def __init__(self, described: CType, *facts: CType) -> None:
        self.type = described
        self.size, self.alignment, self.extents_size = (int(facts[at].name) if facts else 0 for at in (0, 1, 3))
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


def likely_probes(source: bytes) -> list[str]:
    """Guesses the kernels and variables from the text. A miss or a wrong guess costs only another compilation."""
    import re

    noise = r"""//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    attribute = r"\b(?:__launch_bounds__|__cluster_dims__|__maxnreg__|__align__|alignas)\s*\([^()]*\)"
    text = re.sub(f"{noise}|{attribute}", " ", source.decode(errors="replace"), flags=re.DOTALL | re.MULTILINE)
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
