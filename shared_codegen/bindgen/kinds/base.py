"""What every kind of parameter provides."""

import re
from dataclasses import dataclass
from typing import ClassVar, Protocol

from bindgen import GeneratorError
from bindgen.choices import Choices
from bindgen.expressions import Size
from bindgen.members import Member
from bindgen.model import CType, Function, Pointer, Variable, without_const
from bindgen.spelling import in_api, plain
from bindgen.values import Value, Values


class Call(Protocol):
    """The function that a parameter belongs to."""

    function: Function
    values: Values
    kinds: list["Kind"]

    def python_name(self, name: str) -> str: ...
    def sibling(self, name: str) -> "Kind": ...
    def is_count(self, name: str) -> bool: ...
    def choices(self, key_type: Value) -> Choices: ...
    def members(self, struct: Value) -> list[Member]: ...
    def room_wanted(self) -> str: ...
    def size_query(self, function_name: str, target: str) -> list[str]:
        """Code that stores what another function reports in `target`, and leaves if that fails."""


def flags(**wanted: bool) -> str:
    """The `ALLOW_*` flags of `marshal.h`."""
    return " | ".join(name for name, on in wanted.items() if on) or "0"


@dataclass
class Kind:
    """One way to pass a C parameter: its conversion, its checks and its stub type.

    The fields that a subclass adds are the options that an override may give it.
    """

    call: Call
    variable: Variable

    name: ClassVar[str]  # in override files
    # Conversions run in order of stage, so sizes and keys are known before what depends on them.
    # From stage 1 on, they may use `scratch`.
    stage: ClassVar[int] = 0

    @property
    def argument_name(self) -> str:
        return self.call.python_name(self.variable.name)

    @property
    def local(self) -> str:
        return f"c_{self.variable.name}"

    @property
    def label(self) -> str:
        """What an error calls this argument, as a literal."""
        return f'"{self.argument_name}"'

    @property
    def where(self) -> str:
        return f"{self.call.function.name}({self.variable.name})"

    @property
    def cast(self) -> str:
        return f"<{in_api(without_const(self.variable.type))}>"

    @property
    def target(self) -> CType:
        if not isinstance(self.variable.type, Pointer):
            raise GeneratorError(f"{self.where}: the kind `{self.name}` needs a pointer")
        return self.variable.type.target

    def value_of(self, ctype: CType) -> Value:
        value = self.call.values.find(ctype)
        if value is None:
            raise GeneratorError(f"{self.where}: the kind `{self.name}` cannot carry `{plain(ctype)}`")
        return value

    def row(self, value: Value) -> str:
        return f"&{self.call.values.use(value).row}"

    def size_code(self, text: str) -> str:
        def spell(name: str) -> str:
            return f"cy.{name}" if name in self.call.values.model.enumerators else self.call.sibling(name).local

        return Size(text).code(spell) if text else "0"

    def keep_for(self, handle: str) -> list[str]:
        """Code that keeps what the scratch holds until the handle in that parameter, if any, is destroyed."""
        return [f"keep_for_handle(&scratch, <uint64_t>{self.call.sibling(handle).local})"] if handle else []

    def sizes(self) -> list[str]:
        """The size expressions among this kind's options."""
        return []

    def accepts(self) -> str | None:
        """The stub type of the Python argument, or None where there is none."""
        return None

    def inputs(self) -> list["Kind"]:
        """The Python arguments that feed this parameter."""
        return [self] if self.accepts() else []

    def default(self) -> str | None:
        return None

    def gives(self) -> str | None:
        """The stub type of the result, or None where there is none."""
        return None

    def note(self) -> str:
        """What the docstring says beyond the types."""
        return ""

    def declare(self) -> list[str]:
        return [f"cdef {in_api(without_const(self.variable.type), self.local)}"]

    def prepare(self) -> list[str]:
        return []

    def initial_room(self) -> int | None:
        """What the variable `room` starts as, for the kind that decides it."""
        return None

    def make_room(self) -> list[str]:
        """Code that runs before each attempt at the call."""
        return []

    def room_wanted(self) -> str:
        """Code for the room that the library asked for, if this parameter is how it asks."""
        return ""

    def argument(self) -> str:
        return self.local

    def definitions(self) -> list[str]:
        """Code at the top of the module, before the function."""
        return []

    def before_call(self) -> list[str]:
        """Code that runs once nothing else can raise before the call."""
        return []

    def on_failure(self) -> list[str]:
        """Code that runs after a call that failed."""
        return []

    def explains_failure(self) -> bool:
        """Whether the result is returned even if the call fails."""
        return False

    def finish(self) -> list[str]:
        """Code that runs after a call that succeeded."""
        return []

    def adjust_returned(self, target: str) -> list[str]:
        """Code that runs on the Python form of what the C function returned."""
        return []

    def result(self) -> str:
        raise NotImplementedError


@dataclass
class Sized(Kind):
    """A pointer to `length` items, which for `void` and `char` are bytes."""

    length: str = ""

    def sizes(self) -> list[str]:
        return [self.length] if self.length else []

    def length_for_readers(self) -> str:
        """With Python's names for the parameters, or nothing where the bindings supply the length."""
        kinds = {kind.variable.name: kind for kind in self.call.kinds}
        if self.length in kinds and kinds[self.length].name == "measured":
            return ""
        return re.sub(r"\w+", lambda word: kinds[word[0]].argument_name if word[0] in kinds else word[0], self.length)
