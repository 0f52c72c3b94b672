"""Parameters that point at records: the structs of libraries in the raising style."""

from dataclasses import dataclass, field

from bindgen import GeneratorError
from bindgen.kinds.arrays import InputArray
from bindgen.kinds.base import Kind
from bindgen.members import Member
from bindgen.model import Variable
from bindgen.values import Value


@dataclass
class _Records(Kind):
    type: str = ""  # the version of the struct to use, where it is not the one in the prototype

    @property
    def value(self) -> Value:
        value = self.call.values.named(self.type, self.where) if self.type else self.value_of(self.target)
        if value.kind != "record":
            raise GeneratorError(
                f'{self.where}: the kind `{self.name}` needs a pointer to a struct, and structs = "records"'
            )
        return value


@dataclass
class RecordInput(_Records, InputArray):
    """The caller's structs: one of our classes, a list of them, a buffer, an address or None."""

    name = "record"
    length: str = "1"
    address: bool = True
    stamps: bool = False  # set the struct's version for the caller

    def __post_init__(self) -> None:
        self.writes |= self.stamps

    @property
    def element(self) -> Value:
        return self.value

    def accepts(self) -> str:
        forms = [self.value.public]
        if self.length != "1" and not self.writes:
            forms.append(f"Sequence[{self.value.public}]")
        if self.takes_address:
            forms.append("Address | NDArray[Any] | bytearray | memoryview")
        return " | ".join(forms)

    def note(self) -> str:
        if self.length == "1":
            return "Written to." if self.writes else ""
        return super().note()

    def prepare(self) -> list[str]:
        lines = [
            f"{self.local} = NULL",
            f"if {self.argument_name} is not None:",
            f"    {self.local} = {self.conversion}",
        ]
        if self.stamps:
            lines.append(f"stamp_version({self.row(self.value)}, {self.local})")
        return lines


@dataclass
class MemberArgument(Kind):
    """A Python argument that travels in a member of a request."""

    name = "member"
    member: Member = field(kw_only=True)

    @property
    def argument_name(self) -> str:
        return self.variable.name

    def accepts(self) -> str:
        return "Address" if self.member.shape == "buffer" else self.member.accepts


@dataclass
class Request(_Records):
    """A struct that the bindings make, with its version set, and that the library reads or fills."""

    name = "request"
    takes: dict[str, str] = field(default_factory=dict)  # Python argument: the member that it goes into
    returns: list[str] | None = None  # members, where the result is not the whole struct
    fetches: str = ""  # a list member, for which the library says how much room it needs
    grows: bool = False  # it ends in a blob, and has as many bytes as the `room` parameter says
    optional: bool = False  # the caller may pass one with its inputs filled in

    def member(self, name: str) -> Member:
        for found in self.call.members(self.value):
            if found.variable.name == name:
                return found
        raise GeneratorError(f"{self.where}: `{name}` is not a member of {self.value.name}")

    @property
    def made(self) -> str:
        return f"made_{self.local}"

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
        row = self.row(self.value)
        if self.optional:
            return [
                f"{self.made} = new_request({row}, 0) if {self.argument_name} is None else {self.argument_name}",
                f"{self.local} = {self.cast}to_struct({self.made}, {row}, ALLOW_WRITE, {self.label})",
                f"stamp_version({row}, {self.local})",
            ]
        lines = [f"{self.made} = new_request({row}, {'room' if self.grows else 0})"]
        lines.append(f"{self.local} = {self.cast}box_data({self.made})")
        for argument, name in self.takes.items():
            lines.append(f'set_field({self.made}, b"{self.member(name).name}", {argument}, "{argument}")')
        if self.fetches:
            lines.append(f'make_room({self.made}, b"{self.member(self.fetches).name}", room)')
        return lines

    def initial_room(self) -> int | None:
        return 0 if self.fetches else None

    def room_wanted(self) -> str:
        return self.fetches and f'count_in({self.made}, b"{self.member(self.fetches).name}")'

    def result(self) -> str:
        if self.returns is None:
            return self.made
        return f"({', '.join(f'{self.made}.{self.member(name).name}' for name in self.returns)})"
