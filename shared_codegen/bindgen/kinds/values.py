"""Parameters that carry one value, in or out."""

from dataclasses import dataclass

from bindgen.kinds.base import Kind, flags
from bindgen.model import CType, Pointer, without_const
from bindgen.primitives import PRIMITIVES
from bindgen.spelling import in_api
from bindgen.values import Value


@dataclass
class _OneValue(Kind):
    destroys: bool = False  # let go of what is kept for this handle
    by_address: bool = False  # the caller says where the struct, or the value that goes both ways, is

    def prepare(self) -> list[str]:
        return [f"_held = take_from_handle(<uint64_t>{self.local})"] if self.destroys else []

    def conversion(self, ctype: CType) -> str:
        value, source = self.value_of(ctype), self.argument_name
        if value.kind in ("enum", "handle"):
            return f"<{in_api(without_const(ctype))}>to_{value.kind}({source}, {self.row(value)}, {self.label})"
        if value.is_struct:
            arguments = f"{source}, {self.row(value)}, {flags(ALLOW_ADDRESS=self.by_address)}, {self.label}"
            return f"(<{in_api(without_const(ctype))}*>to_struct({arguments}))[0]"
        if value.kind == "address":
            return f"<{in_api(without_const(ctype))}>to_address({source}, {self.label})"
        converter = PRIMITIVES[value.name].converter
        if value.signed and self.call.is_count(self.variable.name):
            converter = "to_count64" if converter in ("to_int64", "to_long") else "to_count32"
        return f"{converter}({source}, {self.label})"


@dataclass
class ByValue(_OneValue):
    """A number, an enum, a handle, a struct or a bare address."""

    name = "value"
    omittable: bool = False  # Python may leave it out, for zero

    def default(self) -> str | None:
        return "0" if self.omittable else None

    def accepts(self) -> str:
        value = self.value_of(self.variable.type)
        if value.kind == "address":
            return "Address"
        return self.call.values.accepts(value) + (" | int" if self.by_address else "")

    def declare(self) -> list[str]:
        return [f"{super().declare()[0]} = {self.conversion(self.variable.type)}"]


@dataclass
class BareAddress(Kind):
    """A pointer that the library may use after the call returns, so no buffer can stand for it."""

    name = "address"

    def accepts(self) -> str:
        return "Address"

    def declare(self) -> list[str]:
        return [f"{super().declare()[0]} = {self.cast}to_address({self.argument_name}, {self.label})"]


@dataclass
class Output(_OneValue):
    """A value that the library stores."""

    name = "out"
    type: str = ""  # what a `void *` really points at
    after_failure: bool = False  # it says why a call failed, so it is returned then too
    returned: bool = True
    raw: bool = False  # text that is `bytes` in every face

    def explains_failure(self) -> bool:
        return self.after_failure

    @property
    def value(self) -> Value:
        return self.call.values.named(self.type, self.where) if self.type else self.value_of(self.target)

    def gives(self) -> str | None:
        if not self.returned:
            return None
        return "bytes" if self.raw else self.call.values.gives(self.value)

    def declare(self) -> list[str]:
        if self.value.is_struct:
            made = f"cdef object made_{self.local} = new_output({self.row(self.value)})"
            return [made, f"{super().declare()[0]} = {self.cast}box_data(made_{self.local})"]
        ctype = self.value.ctype if self.type else self.target
        zero = "NULL" if self.call.values.is_pointer(self.value) else "0"
        return [f"cdef {in_api(ctype, self.local)} = {f'<{in_api(ctype)}>0' if self.value.kind == 'enum' else zero}"]

    def argument(self) -> str:
        if self.value.is_struct:
            return self.local
        return f"{self.cast if self.type and isinstance(self.target, Pointer) else ''}&{self.local}"

    def result(self) -> str:
        if self.value.is_struct:
            return f"made_{self.local}"
        if self.raw:
            return f'(<bytes>{self.local} if {self.local} != NULL else b"")'
        return self.call.values.to_python(self.value, self.local)


@dataclass
class InOut(Output):
    """A value that the library reads, then replaces."""

    name = "inout"
    omittable: bool = False  # Python may leave it out, for zero
    optional: bool = False  # for None, the library gets NULL

    def accepts(self) -> str:
        if self.by_address:
            return "Memory"
        return "Address" if self.value.kind == "address" else self.value.accepts

    def default(self) -> str | None:
        return "0" if self.omittable else None

    def declare(self) -> list[str]:
        if self.by_address:
            return [f"cdef {in_api(self.target, self.local)}", f"cdef void* place_of_{self.local}"]
        ctype = self.value.ctype if self.type else self.target
        lines = [f"cdef {in_api(ctype, self.local)} = {self.conversion(ctype)}"]
        if self.optional:
            lines.append(f"cdef bint is_given_{self.local} = {self.argument_name} is not None")
        return lines

    def prepare(self) -> list[str]:
        if not self.by_address:
            return super().prepare()
        place, size = f"place_of_{self.local}", f"sizeof({self.local})"
        return [
            f"{place} = to_buffer(&scratch, {self.argument_name}, {size}, ALLOW_WRITE | REFUSE_BYTES, {self.label})",
            f"if {place} == NULL:",
            f'    raise ValueError("{self.argument_name}: the address is null")',
            f"memcpy(&{self.local}, {place}, {size})",
        ]

    def argument(self) -> str:
        return f"&{self.local} if is_given_{self.local} else NULL" if self.optional else super().argument()

    def finish(self) -> list[str]:
        return [f"memcpy(place_of_{self.local}, &{self.local}, sizeof({self.local}))"] if self.by_address else []


@dataclass
class StructPointer(Kind):
    """The caller's own struct, or None."""

    name = "struct"

    def accepts(self) -> str:
        address = " | int" if self.call.values.style.takes_addresses else ""
        return f"{self.call.values.accepts(self.value_of(self.target))}{address} | None"

    def declare(self) -> list[str]:
        style, row = self.call.values.style, self.row(self.value_of(self.target))
        allowed = flags(ALLOW_NULL=True, ALLOW_WRITE=not self.target.const, ALLOW_ADDRESS=style.takes_addresses)
        return [f"{super().declare()[0]} = {self.cast}to_struct({self.argument_name}, {row}, {allowed}, {self.label})"]


@dataclass
class HandlePointer(Kind):
    """A handle that the library reads or replaces where it is stored."""

    name = "handle_pointer"
    returned: bool = False

    def accepts(self) -> str:
        return self.gives() or self.value_of(self.target).accepts

    def gives(self) -> str | None:
        return f"{self.value_of(self.target).gives} | None" if self.returned else None

    def note(self) -> str:
        return "" if self.returned else "An integer is the address of a handle, not its value."

    def declare(self) -> list[str]:
        # What is returned is a counter, and an integer given for it would be followed as an address.
        converter, allowed = ("to_struct", "ALLOW_NULL, ") if self.returned else ("to_handle_pointer", "")
        arguments = f"{self.argument_name}, {self.row(self.value_of(self.target))}, {allowed}{self.label}"
        return [f"{super().declare()[0]} = {self.cast}{converter}({arguments})"]

    def result(self) -> str:
        return f"from_c({self.row(self.value_of(self.target))}, {self.local}) if {self.local} != NULL else None"


@dataclass
class Supplied(Kind):
    """A size that the bindings fill in, where the caller could only get it wrong."""

    name = "supplied_size"

    def declare(self) -> list[str]:
        return [f"cdef size_t {self.local} = SIZE_MAX"]

    def argument(self) -> str:
        return f"&{self.local}"
