"""What a function does with its status. A face picks one way with `failures`."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass

from bindgen.overrides import FaceSpec


@dataclass(frozen=True)
class Status:
    """A library's status type, as the generated code knows it."""

    row: str
    class_name: str
    members: list[tuple[str, int]]
    c_names: dict[int, str]
    parts: list[str]  # the members of the struct that functions return in its place, if there is one


@dataclass
class ReturnsStatus:
    """Each call returns `(status, *outputs)`."""

    face: FaceSpec

    def class_names(self, status: Status) -> dict[int, str]:
        """The exception for each failure, where each has its own."""
        return {}

    def setup(self, status: Status, title: str) -> list[str]:
        return [f"cdef tuple ONLY_SUCCESS = failure(&{status.row}, 0, 0)", "cdef object SUCCESS = ONLY_SUCCESS[0]"]

    def last_setup(self, status: Status) -> list[str]:
        """What follows the hand-written code."""
        return []

    def stub(self, status: Status) -> list[str]:
        return []

    def leave(self, status: Status, outputs: Sequence[str], explaining: dict[str, str]) -> list[str]:
        """`explaining` has code for the outputs that say why a call failed, by name."""
        if any(name in explaining for name in outputs):
            results = ", ".join(explaining.get(name, "None") for name in outputs)
            return ["if status:", f"    return from_c(&{status.row}, &status), {results}"]
        return ["if status:", f"    return failure(&{status.row}, status, {len(outputs)})"]

    def result_code(self, results: list[str]) -> str:
        return f"SUCCESS, {', '.join(results)}" if results else "ONLY_SUCCESS"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join([status_class, *results])}]"


class Raises(ReturnsStatus):
    """Each call returns its outputs, or raises."""

    def class_names(self, status: Status) -> dict[int, str]:
        names: dict[int, str] = {}
        for member, number in status.members if self.face.error_classes else ():
            words = member.removeprefix("ERROR_").removesuffix("_ERROR").split("_")
            name = "".join(map(str.capitalize, words)) + "Error"
            if number:
                names.setdefault(
                    number, self.face.error.removesuffix("Error") + name if hasattr(builtins, name) else name
                )
        return names

    def setup(self, status: Status, title: str) -> list[str]:
        lines = ["from cuda.bindings._internal.errors import StatusError as _StatusError"]
        if not self.face.error_factory:
            lines += ["", "", f"class {self.face.error}(_StatusError):"]
            lines.append(
                f'    """A call into {title} failed. `status` is the `{status.class_name}` that it returned."""'
            )
            lines += ["", f'    _statuses = globals()["{status.class_name}"]']
        if self.face.error_classes:
            lines += ["", "", "cdef dict error_classes", "", "", "cdef object error_for(long long status):"]
            lines.append(f"    return error_classes.get(status, {self.face.error})(status)")
        return lines

    def last_setup(self, status: Status) -> list[str]:
        if not (names := self.class_names(status)):
            return []
        # One string is far less code than a dictionary.
        rows = [f'    "{number} {name} {status.c_names[number]} "' for number, name in names.items()]
        return [f"error_classes = {self.face.error}._add_subclasses(globals(), (", *rows, "))"]

    def stub(self, status: Status) -> list[str]:
        lines = [] if self.face.error_factory else [f"class {self.face.error}(StatusError): ..."]
        for number, name in self.class_names(status).items():
            lines += [
                f"class {name}({self.face.error}):",
                f'    """The status was {status.c_names[number]} ({number})."""',
            ]
        return lines

    def leave(self, status: Status, outputs: Sequence[str], explaining: dict[str, str]) -> list[str]:
        parts = [f"status.{part}" for part in status.parts] or ["status"]
        factory = "error_for" if self.face.error_classes else self.face.error_factory or self.face.error
        error = f"{factory}({', '.join(f'<long long>{part}' for part in parts)})"
        if explaining:
            error += f"._explained({', '.join(f'{name}={code}' for name, code in explaining.items())})"
        return [f"if {parts[0]}:", f"    raise {error}"]

    def result_code(self, results: list[str]) -> str:
        return ", ".join(results) or "None"

    def result_type(self, status_class: str, results: list[str]) -> str:
        return f"tuple[{', '.join(results)}]" if len(results) > 1 else "".join(results) or "None"
