"""Tables from an attribute or option to the type of its value."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.model import Enum
from bindgen.overrides import ValueOverride
from bindgen.values import Value, Values


@dataclass(frozen=True)
class Choice:
    key: str
    value: Value
    shape: str
    length: int
    sized_by: str

    @property
    def gives(self) -> str:
        return {"text": "bytes", "list": f"list[{self.value.gives}]"}.get(self.shape, self.value.gives)


@dataclass(frozen=True)
class Choices:
    key_type: Value
    rows: tuple[Choice, ...]

    @property
    def symbol(self) -> str:
        return f"C_{self.key_type.name}"


def build_choices(key_type: Value, overrides: list[ValueOverride], values: Values) -> Choices:
    """Every enumerator needs an override, so that a new attribute is never read with a guessed width."""
    enum = values.model.declaration(key_type.ctype)
    if not isinstance(enum, Enum):
        raise GeneratorError(f"{key_type.name} picks the type of another parameter, so it must be an enum")
    rows = []
    for key, _ in enum.enumerators:
        found = [override for override in overrides if override.matches(key)]
        if len(found) != 1:
            raise GeneratorError(f"{key_type.name}.{key} needs exactly one [[value]] override, and has {len(found)}")
        if found[0].type:
            value = values.named(found[0].type, key)
            rows.append(Choice(key, value, found[0].shape, found[0].length, found[0].sized_by))
    return Choices(key_type, tuple(rows))
