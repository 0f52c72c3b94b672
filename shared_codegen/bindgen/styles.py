"""The two ways a library looks from Python. A library's TOML file picks one with `style`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import ClassVar

from bindgen import GeneratorError
from bindgen.model import Enum
from bindgen.overrides import LibrarySpec
from bindgen.spelling import safe_name


@dataclass
class Style:
    """C names, classes for handles, and `(status, *outputs)`."""

    spec: LibrarySpec

    has_handle_classes: ClassVar[bool] = True
    # Whether a `bytes` object may be written in place, as NVIDIA's bindings of this style allow.
    writes_bytes: ClassVar[bool] = True
    # Whether results are plain: `int` for an enum, and `str` for text.
    plain_results: ClassVar[bool] = False

    def function_name(self, name: str) -> str:
        return name

    def parameter_name(self, name: str) -> str:
        return self.spec.rename.get(name, safe_name(name))

    def class_name(self, name: str) -> str:
        return name

    def constant_name(self, name: str) -> str:
        short = name.removeprefix(self.spec.enumerator_prefix)
        return short if short.isidentifier() else name

    def enumerators(self, enum: Enum) -> list[tuple[str, int]]:
        return list(enum.enumerators)

    def module_setup(self, status_row: str, status_class: str) -> list[str]:
        return [
            f"cdef tuple ONLY_SUCCESS = failure(&{status_row}, 0, 0)",
            "cdef object SUCCESS = ONLY_SUCCESS[0]",
            "",
            'include "_internal/sizeof.pxi"',
        ]

    def module_stub(self) -> list[str]:
        return ["def sizeof(objType: type[Handle | Struct]) -> int: ..."]

    def leave_on_failure(self, status_row: str, outputs: Sequence[str | None], status: list[str]) -> list[str]:
        """`outputs` has code for those that explain a failure, and `status` for the status and its details."""
        if any(outputs):
            return ["if status:", f"    return from_c(&{status_row}, &status), {', '.join(map(str, outputs))}"]
        return ["if status:", f"    return failure(&{status_row}, status, {len(outputs)})"]

    def result_code(self, results: list[str]) -> str:
        return f"SUCCESS, {', '.join(results)}" if results else "ONLY_SUCCESS"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join([status_class, *results])}]"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def short_names(named: Iterable[tuple[str, int]], prefixes: list[str]) -> list[tuple[str, int]]:
    """Each name without each prefix that it has. A CamelCase one follows its spelling in capitals."""
    members: dict[str, int] = {}
    for name, value in named:
        for short in (name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)):
            is_camel_case = "_" not in short and not short.isupper()
            members |= dict.fromkeys([snake_case(short).upper()] * is_camel_case + [short], value)
    return list(members.items())


class RaisingStyle(Style):
    """snake_case names without the prefix, integers for handles, and exceptions."""

    has_handle_classes = False
    writes_bytes = False
    plain_results = True

    def _without_prefix(self, name: str) -> str:
        """The prefix counts in any case, but not where it ends inside a word."""
        return re.sub(f"^(?i:{re.escape(self.spec.prefix)})(?![a-z])", "", name)

    def function_name(self, name: str) -> str:
        return self.spec.rename.get(name, snake_case(self._without_prefix(name)))

    def parameter_name(self, name: str) -> str:
        return self.spec.rename.get(name, safe_name(snake_case(name)))

    def class_name(self, name: str) -> str:
        return self.spec.rename.get(name, self._without_prefix(name).removesuffix("_t"))

    def enumerators(self, enum: Enum) -> list[tuple[str, int]]:
        words = zip(*(name.split("_")[:-1] for name, _ in enum.enumerators), strict=False)
        shared = "_".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, words))
        is_usable = bool(shared) and all(n.removeprefix(f"{shared}_").isidentifier() for n, _ in enum.enumerators)
        prefixes = [f"{shared}_"] * is_usable + [self.spec.enumerator_prefix] * bool(self.spec.enumerator_prefix)
        return short_names(enum.enumerators, prefixes) if prefixes else list(enum.enumerators)

    def module_setup(self, status_row: str, status_class: str) -> list[str]:
        if self.spec.error_factory:
            return []
        return [
            "from cuda.bindings._internal.errors import StatusError as _StatusError",
            "",
            "",
            f"class {self.spec.error}(_StatusError):",
            f'    """A call into {self.spec.title} failed. `status` is the `{status_class}` that it returned."""',
            "",
            f'    _statuses = globals()["{status_class}"]',
        ]

    def module_stub(self) -> list[str]:
        return [] if self.spec.error_factory else [f"class {self.spec.error}(StatusError): ..."]

    def leave_on_failure(self, status_row: str, outputs: Sequence[str | None], status: list[str]) -> list[str]:
        details = ", ".join(f"<long long>{part}" for part in status)
        return [f"if {status[0]}:", f"    raise {self.spec.error_factory or self.spec.error}({details})"]

    def result_code(self, results: list[str]) -> str:
        return ", ".join(results) or "None"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join(results)}]" if len(results) > 1 else "".join(results) or "None"


def style_of(spec: LibrarySpec) -> Style:
    styles = {"status": Style, "raising": RaisingStyle}
    if spec.style not in styles:
        raise GeneratorError(f"{spec.name}.toml: style must be one of {', '.join(styles)}, not `{spec.style}`")
    if spec.style == "raising" and not (spec.error or spec.error_factory):
        raise GeneratorError(f"{spec.name}.toml: the raising style needs `error`, a name for its exception")
    return styles[spec.style](spec)
