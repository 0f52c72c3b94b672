"""Parameters that point at records: the structs of libraries in the raising style."""

from dataclasses import dataclass, field

from bindgen import GeneratorError
from bindgen.kinds.base import Kind
from bindgen.model import Variable
from bindgen.records import Field
from bindgen.values import Value


@dataclass
class _Records(Kind):
    type: str = ""  # the version of the struct to use, where it is not the one in the prototype

    @property
    def value(self) -> Value:
        value = self.call.values.named(self.type, self.where) if self.type else self.value_of(self.target)
        if value.kind != "record":
            raise GeneratorError(f"{self.where}: the kind `{self.name}` needs a pointer to a struct")
        return value

    @property
    def made(self) -> str:
        return f"made_{self.local}"

    def point(self, records: str) -> list[str]:
        return [f"{self.made} = {records}", f"{self.local} = {self.cast}data_of({self.made})"]


@dataclass
class RecordInput(_Records):
    """The caller's structs: one of our classes, a buffer or an address."""

    name = "record"
    count: str = "1"
    writes: bool = False
    stamps: bool = False  # set the struct's version for the caller
    measured_in: str = ""  # the parameter that is given the number of structs

    def sizes(self) -> list[str]:
        return [self.count]

    def accepts(self) -> str:
        sequence = "" if self.writes or self.stamps else f" | Sequence[{self.value.public}]"
        return self.value.public + sequence * (self.count != "1" or bool(self.measured_in)) + self._memory

    @property
    def _memory(self) -> str:
        return "" if self.measured_in else " | Address | NDArray[Any] | bytearray | memoryview"

    def note(self) -> str:
        return f"At least `{self.count}` items. " * (self.count != "1") + "Written to." * self.writes

    def prepare(self) -> list[str]:
        given, lines, count = f"&{self.value.row}, {self.argument_name}", [], self.size_code(self.count)
        if self.measured_in:
            count = self.call.sibling(self.measured_in).local
            lines.append(f"{count} = count_records({given}, {self.label})")
        lines += self.point(f"to_records({given}, {count}, {self.writes or self.stamps}, {self.label})")
        return lines + [f"stamp_version({self.made})"] * self.stamps


@dataclass
class Measured(Kind):
    """The length of another argument, which fills it in."""

    name = "measured"


@dataclass
class MemberArgument(Kind):
    """A Python argument that travels in a member of a request."""

    name = "member"
    member: Field = field(kw_only=True)

    @property
    def argument_name(self) -> str:
        return self.variable.name

    def accepts(self) -> str:
        return "Address" if self.member.shape == "address" else self.member.accepts


@dataclass
class Request(_Records):
    """A struct that the bindings make, with its version set, and that the library reads or fills."""

    name = "request"
    takes: dict[str, str] = field(default_factory=dict)  # Python argument: the member that it goes into
    returns: list[str] | None = None  # members, where the result is not the whole struct
    fetches: str = ""  # a list member, for which the library says how much room it needs
    grows: bool = False  # it ends in a blob, and has as many bytes as the `room` parameter says
    optional: bool = False  # the caller may pass one with its inputs filled in

    def member(self, name: str) -> Field:
        for found in self.call.fields(self.value):
            if found.variable.name == name:
                return found
        raise GeneratorError(f"{self.where}: `{name}` is not a member of {self.value.name}")

    def inputs(self) -> list[Kind]:
        if self.optional:
            return [self]
        members = {argument: self.member(name) for argument, name in self.takes.items()}
        return [
            MemberArgument(self.call, Variable(argument, member.variable.type), member=member)
            for argument, member in members.items()
        ]

    def accepts(self) -> str | None:
        return f"{self.value.public} | None" if self.optional else None

    def default(self) -> str | None:
        return "None" if self.optional else None

    def gives(self) -> str | None:
        if self.returns is None:
            return self.value.public
        parts = [self.member(name).gives for name in self.returns]
        return f"tuple[{', '.join(parts)}]" if len(parts) > 1 else "".join(parts) or None

    def make_room(self) -> list[str]:
        row = f"&{self.value.row}"
        if self.optional:
            return self.point(f"to_request({row}, {self.argument_name}, {self.label})")
        lines = self.point(f"new_request({row}, {'room' if self.grows else 0})")
        for argument, name in self.takes.items():
            lines.append(f'set_field({self.made}, "{self.member(name).name}", {argument}, "{argument}")')
        if self.fetches:
            lines.append(f'make_room({self.made}, "{self.member(self.fetches).name}", room)')
        return lines

    def initial_room(self) -> int | None:
        return 0 if self.fetches else None

    def room_wanted(self) -> str:
        return self.fetches and f'count_in({self.made}, "{self.member(self.fetches).name}")'

    def result(self) -> str:
        if self.returns is None:
            return self.made
        return f"({', '.join(f'{self.made}.{self.member(name).name}' for name in self.returns)})"
