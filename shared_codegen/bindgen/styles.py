"""The two ways a library looks from Python. A library's TOML file picks one with `style`."""

import os.path
import re
from dataclasses import dataclass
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

    def leave_on_failure(self, status_row: str, output_count: int) -> list[str]:
        return ["if status:", f"    return failure(&{status_row}, status, {output_count})"]

    def result_code(self, results: list[str]) -> str:
        return f"SUCCESS, {', '.join(results)}" if results else "ONLY_SUCCESS"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join([status_class, *results])}]"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


class RaisingStyle(Style):
    """snake_case names without the prefix, integers for handles, and exceptions."""

    has_handle_classes = False
    writes_bytes = False
    plain_results = True

    def function_name(self, name: str) -> str:
        return self.spec.rename.get(name, snake_case(name.removeprefix(self.spec.prefix)))

    def parameter_name(self, name: str) -> str:
        return self.spec.rename.get(name, safe_name(snake_case(name)))

    def class_name(self, name: str) -> str:
        return self.spec.rename.get(name, name.removeprefix(self.spec.prefix).removesuffix("_t"))

    def enumerators(self, enum: Enum) -> list[tuple[str, int]]:
        shared = os.path.commonprefix([name for name, _ in enum.enumerators]).rpartition("_")[0]
        return [(name.removeprefix(f"{shared}_"), value) for name, value in enum.enumerators]

    def module_setup(self, status_row: str, status_class: str) -> list[str]:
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
        return [f"class {self.spec.error}(StatusError): ..."]

    def leave_on_failure(self, status_row: str, output_count: int) -> list[str]:
        return ["if status:", f"    raise {self.spec.error}(<long long>status)"]

    def result_code(self, results: list[str]) -> str:
        return ", ".join(results) or "None"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join(results)}]" if len(results) > 1 else "".join(results) or "None"


def style_of(spec: LibrarySpec) -> Style:
    styles = {"status": Style, "raising": RaisingStyle}
    if spec.style not in styles:
        raise GeneratorError(f"{spec.name}.toml: style must be one of {', '.join(styles)}, not `{spec.style}`")
    return styles[spec.style](spec)
