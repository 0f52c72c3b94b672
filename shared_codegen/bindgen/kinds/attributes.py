"""Parameters whose type depends on the value of the parameter named by `key`."""

from dataclasses import dataclass

from bindgen.choices import Choices
from bindgen.kinds.base import Kind, Sized, flags
from bindgen.model import Pointer


@dataclass
class Keyed(Kind):
    stage = 2
    key: str = ""

    @property
    def choices(self) -> Choices:
        ctype = self.call.sibling(self.key).variable.type
        return self.call.choices(self.value_of(ctype.target if isinstance(ctype, Pointer) else ctype))

    @property
    def lookup(self) -> str:
        return f"&{self.choices.symbol}, {self.call.sibling(self.key).local}"

    @property
    def key_label(self) -> str:
        return self.call.sibling(self.key).label

    def note(self) -> str:
        return f"Its type depends on `{self.call.sibling(self.key).argument_name}`."


@dataclass
class _KeyedValue(Keyed):
    length: str = ""  # the parameter that carries the value's size in bytes

    @property
    def size_local(self) -> str:
        return self.call.sibling(self.length).local if self.length else f"size_of_{self.local}"

    def declare(self) -> list[str]:
        return super().declare() + ([] if self.length else [f"cdef size_t {self.size_local} = SIZE_MAX"])


@dataclass
class AttributeOutput(_KeyedValue):
    name = "out_attribute"

    def gives(self) -> str:
        return "Any"

    def prepare(self) -> list[str]:
        return [f"{self.local} = attribute_space(&scratch, {self.lookup}, &{self.size_local}, {self.key_label})"]

    def result(self) -> str:
        return f"from_attribute({self.lookup}, {self.local}, {self.size_local})"


@dataclass
class AttributeInput(_KeyedValue):
    name = "attribute"
    by_address: bool = False  # the caller says where the value is

    def note(self) -> str:
        return super().note() + (" An integer is its address, not its value." if self.by_address else "")

    def accepts(self) -> str:
        if self.by_address:
            return "Memory"
        kinds = {"bytes | str" if choice.shape == "text" else choice.value.accepts for choice in self.choices.rows}
        return " | ".join(sorted({part for kind in kinds for part in kind.split(" | ")}))

    def prepare(self) -> list[str]:
        allowed = flags(ALLOW_ADDRESS=self.by_address)
        arguments = f"{self.lookup}, {self.argument_name}, &{self.size_local}, {allowed}, {self.label}"
        return [f"{self.local} = to_attribute(&scratch, {arguments})"]


@dataclass
class _KeyedList(Keyed, Sized):
    """One value for each key in a list."""


@dataclass
class AttributeOutputs(_KeyedList):
    name = "out_attributes"
    sizes_in: str = ""  # the array of each value's size in bytes

    @property
    def _arguments(self) -> str:
        return f"{self.lookup}, {self.call.sibling(self.sizes_in).local if self.sizes_in else 'NULL'}"

    def gives(self) -> str:
        return "list[Any]"

    def prepare(self) -> list[str]:
        arguments = f"{self._arguments}, {self.size_code(self.length)}, {self.key_label}"
        return [f"{self.local} = {self.cast}attribute_spaces(&scratch, {arguments})"]

    def result(self) -> str:
        return f"from_attributes({self._arguments}, {self.local}, {self.size_code(self.length)})"


@dataclass
class OptionValues(_KeyedList):
    """One pointer-sized slot per option."""

    name = "option_values"
    kept_by: str = ""  # the handle through which the library writes to these later

    def accepts(self) -> str:
        return "Sequence[Any] | int | None" if self.call.values.style.takes_addresses else "Sequence[Any] | None"

    def prepare(self) -> list[str]:
        keys, rest = self.call.sibling(self.key), f"{self.size_code(self.length)}, {self.argument_name}, {self.label}"
        if not self.call.values.style.takes_addresses:
            return [f"{self.local} = {self.cast}to_option_values(&scratch, {self.lookup}, {rest})"]
        known = f"NULL if is_number({keys.argument_name}) else {keys.local}"
        return [
            f"if is_number({self.argument_name}):",
            f"    {self.local} = {self.cast}to_address({self.argument_name}, {self.label})",
            "else:",
            f"    {self.local} = {self.cast}to_option_values(&scratch, &{self.choices.symbol}, {known}, {rest})",
        ]

    def finish(self) -> list[str]:
        return self.keep_for(self.kept_by)
