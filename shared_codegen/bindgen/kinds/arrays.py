"""Parameters that point at a counted run of values."""

from dataclasses import dataclass

from bindgen.kinds.base import Sized, flags
from bindgen.model import VOID, CType, Pointer, Primitive, without_const
from bindgen.values import Value


@dataclass
class Counted(Sized):
    stage = 1

    @property
    def element(self) -> Value:
        return self.value_of(self.target)


@dataclass
class InputArray(Counted):
    """A sequence of at least `length` items. A lone handle or struct stands for a list of one."""

    name = "array"
    optional: bool = False  # may be None or empty, whatever the count
    address: bool = False  # an integer is the address of a C array
    writes: bool = False  # the library updates the structs
    source: bool = False  # strings that are program text
    omittable: bool = False  # Python may leave it out, for None

    def default(self) -> str | None:
        return "None" if self.omittable else None

    @property
    def takes_address(self) -> bool:
        """Not where we read the list ourselves, to learn a length, a size or a type."""
        name = self.variable.name
        for kind in self.call.kinds:
            is_key = kind.name == "out_attributes" and getattr(kind, "key", "") == name
            if (
                is_key
                or getattr(kind, "sizes_in", "") == name
                or (kind.name, kind.variable.name) == ("measured", self.length)
            ):
                return False
        return self.address or self.call.values.style.takes_addresses

    def accepts(self) -> str:
        element = self.element
        forms = [f"Sequence[{'Text' if self.source else element.accepts}]"]
        if element.is_class and element.kind != "enum":
            forms.append(element.public)
        if self.call.values.style.takes_addresses and element.kind != "string":
            forms.append("Buffer")
        if self.takes_address:
            forms.append("int")
        return " | ".join([*forms, "None"])

    def note(self) -> str:
        count = self.length_for_readers()
        least = count and f"At least `{count}` items{', or none' if self.optional else ''}."
        return f"{least} Written to.".lstrip() if self.writes else least

    @property
    def conversion(self) -> str:
        allowed = flags(
            ALLOW_NULL=self.optional, ALLOW_ADDRESS=self.takes_address, ALLOW_WRITE=self.writes, SKIP_BOM=self.source
        )
        arguments = f"{self.argument_name}, {self.row(self.element)}, {self.size_code(self.length)}, {allowed}"
        return f"{self.cast}to_array(&scratch, {arguments}, {self.label})"

    def prepare(self) -> list[str]:
        return [f"{self.local} = {self.conversion}"]

    def finish(self) -> list[str]:
        arguments = f"{self.argument_name}, {self.row(self.element)}, {self.local}, {self.size_code(self.length)}"
        return [f"write_back({arguments})"] if self.writes else []


@dataclass
class Buffers(Counted):
    """A sequence of addresses or buffers. Each buffer is checked against the list named by `sizes_in`."""

    name = "buffers"
    stage = 2
    sizes_in: str = ""
    writes: bool = False

    def accepts(self) -> str:
        return "Sequence[Memory] | None"

    def note(self) -> str:
        sizes = self.call.sibling(self.sizes_in).argument_name
        return f"At least `{self.length_for_readers()}` items. Each buffer must hold its entry of `{sizes}`."

    def prepare(self) -> list[str]:
        sizes = f"{self.size_code(self.length)}, {self.call.sibling(self.sizes_in).local}"
        arguments = f"{self.argument_name}, {sizes}, {flags(ALLOW_WRITE=self.writes)}, {self.label}"
        return [f"{self.local} = {self.cast}to_buffers(&scratch, {arguments})"]


@dataclass
class OutputArray(Counted):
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
            self.call.size_query(self.sized_by, count)
            if self.sized_by
            else [f"{count} = {self.size_code(self.length)}"]
        )
        return [
            *ask,
            f"if {count}:",
            f"    {self.local} = {self.cast}allocate(&scratch, {count}, sizeof({self.local}[0]))",
        ]

    def result(self) -> str:
        return f"from_c_array({self.row(self.element)}, {self.local}, count_of_{self.local})"


@dataclass
class BorrowedArray(Counted):
    """An array that the library owns and points us at. The result is a copy."""

    name = "borrowed_array"
    stage = 0

    @property
    def _item(self) -> CType:
        return self.target.target if isinstance(self.target, Pointer) else self.target

    @property
    def is_bytes(self) -> bool:
        return without_const(self._item) == VOID

    @property
    def element(self) -> Value:
        return self.value_of(Primitive("unsigned char") if self.is_bytes else self._item)

    def gives(self) -> str:
        if self.is_bytes:
            return "bytes"
        return "NDArray[Any]" if self.call.values.style.has_records else f"list[{self.element.gives}]"

    def declare(self) -> list[str]:
        return [f"cdef void* {self.local} = NULL"]

    def argument(self) -> str:
        return f"{self.cast}&{self.local}"

    def result(self) -> str:
        count = self.size_code(self.length)
        if self.is_bytes:
            return f'((<char*>{self.local})[:{count}] if {self.local} != NULL else b"")'
        arguments = f"{self.row(self.element)}, {self.local}, {count}"
        return (
            f"as_ndarray(copy_items({arguments}))"
            if self.call.values.style.has_records
            else f"from_c_array({arguments})"
        )
