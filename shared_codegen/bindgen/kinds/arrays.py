"""Parameters that point at a counted run of values."""

from dataclasses import dataclass

from bindgen.kinds.base import Kind, flags
from bindgen.model import Pointer
from bindgen.values import Value


@dataclass
class _Counted(Kind):
    stage = 1
    count: str = ""

    @property
    def element(self) -> Value:
        return self.value_of(self.target)

    def sizes(self) -> list[str]:
        return [self.count] if self.count else []


@dataclass
class InputArray(_Counted):
    """A sequence of at least `count` items. A lone handle or struct stands for a list of one."""

    name = "array"
    optional: bool = False  # may be None or empty, whatever the count
    address: bool = False  # an integer is the address of a C array
    writes: bool = False  # the library updates the structs
    source: bool = False  # strings that are program text

    def accepts(self) -> str:
        items = "Text" if self.source else self.element.accepts
        single = f" | {self.element.name}" if self.element.kind in ("handle", "struct") else ""
        return f"Sequence[{items}]{single}{' | int' if self.address else ''} | None"

    def note(self) -> str:
        return f"At least `{self.count}` items{', or none' if self.optional else ''}.{' Written to.' * self.writes}"

    def prepare(self) -> list[str]:
        allowed = flags(
            ALLOW_NULL=self.optional, ALLOW_ADDRESS=self.address, ALLOW_WRITE=self.writes, SKIP_BOM=self.source
        )
        arguments = f"{self.argument_name}, {self.row(self.element)}, {self.size_code(self.count)}, {allowed}"
        return [f"{self.local} = {self.cast}to_array(&scratch, {arguments}, {self.label})"]

    def finish(self) -> list[str]:
        arguments = f"{self.argument_name}, {self.row(self.element)}, {self.local}, {self.size_code(self.count)}"
        return [f"write_back({arguments})"] if self.writes else []


@dataclass
class Buffers(_Counted):
    """A sequence of addresses or buffers. Each buffer is checked against the list named by `sizes_in`."""

    name = "buffers"
    stage = 2
    sizes_in: str = ""
    writes: bool = False

    def accepts(self) -> str:
        return "Sequence[Memory] | None"

    def note(self) -> str:
        return f"At least `{self.count}` items. Each buffer must hold its entry of `{self.sizes_in}`."

    def prepare(self) -> list[str]:
        sizes = f"{self.size_code(self.count)}, {self.call.sibling(self.sizes_in).local}"
        arguments = f"{self.argument_name}, {sizes}, {flags(ALLOW_WRITE=self.writes)}, {self.label}"
        return [f"{self.local} = {self.cast}to_buffers(&scratch, {arguments})"]


@dataclass
class OutputArray(_Counted):
    """A list with as many items as the caller made room for. With no room, the library gets NULL."""

    name = "out_array"
    sized_by: str = ""  # a function that reports the count

    def gives(self) -> str:
        return f"list[{self.element.gives}]"

    def declare(self) -> list[str]:
        return [f"{super().declare()[0]} = NULL", f"cdef size_t count_of_{self.local} = 0"]

    def prepare(self) -> list[str]:
        count = f"count_of_{self.local}"
        ask = (
            self.call.size_query(self.sized_by, count) if self.sized_by else [f"{count} = {self.size_code(self.count)}"]
        )
        return [
            *ask,
            f"if {count}:",
            f"    {self.local} = {self.cast}allocate(&scratch, {count}, sizeof({self.local}[0]))",
        ]

    def result(self) -> str:
        return f"from_c_array({self.row(self.element)}, {self.local}, count_of_{self.local})"


@dataclass
class BorrowedArray(_Counted):
    """An array that the library owns and points us at. The result is a copy."""

    name = "borrowed_array"
    stage = 0

    @property
    def element(self) -> Value:
        return self.value_of(self.target.target if isinstance(self.target, Pointer) else self.target)

    def gives(self) -> str:
        return f"list[{self.element.gives}]"

    def declare(self) -> list[str]:
        return [f"cdef void* {self.local} = NULL"]

    def argument(self) -> str:
        return f"{self.cast}&{self.local}"

    def result(self) -> str:
        return f"from_c_array({self.row(self.element)}, {self.local}, {self.size_code(self.count)})"
